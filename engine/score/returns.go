package score

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Sharpe is the mean of the returns over their sample deviation, per period. It
// is 0 for fewer than two returns, and for returns that do not vary.
func Sharpe(returns []float64) float64 {
	if len(returns) < 2 {
		return 0
	}
	mean, deviation := stat.MeanStdDev(returns, nil)
	if !(deviation > 1e-12*math.Abs(mean)) {
		return 0
	}
	return mean / deviation
}

// MeanAboveZero is Student's one-sided test on uncorrelated values: it returns t
// and the chance of one as large if the true mean were 0. A series with a Sharpe
// ratio of 0 gives 0 and 0.5.
func MeanAboveZero(series []float64) (t, p float64) {
	n := float64(len(series))
	if t = Sharpe(series) * math.Sqrt(n); t == 0 {
		return 0, 0.5
	}
	return t, distuv.StudentsT{Sigma: 1, Nu: n - 1}.CDF(-t)
}

// DeflatedSharpe is the confidence that the true Sharpe ratio is above 0, when
// these returns are the best of that many tries (Bailey and López de Prado, "The
// Deflated Sharpe Ratio", 2014):
//
//	Φ((SR − SR₀)·√(n−1) / √(1 − skew·SR + (kurtosis−1)/4·SR²))
//
// SR₀ is the best ratio to expect of as many independent tries with no skill,
// whose ratios have the variance 1/(n−1). It is 0 for one try.
func DeflatedSharpe(returns []float64, tries int) float64 {
	sharpe := Sharpe(returns)
	if sharpe == 0 {
		return distuv.UnitNormal.CDF(-expectedMax(tries))
	}
	variance := stat.Moment(2, returns, nil)
	skew := stat.Moment(3, returns, nil) / math.Pow(variance, 1.5)
	kurtosis := stat.Moment(4, returns, nil) / (variance * variance)
	spread := math.Sqrt(max(1-skew*sharpe+(kurtosis-1)/4*sharpe*sharpe, 1e-12))
	return distuv.UnitNormal.CDF((sharpe*math.Sqrt(float64(len(returns)-1)) - expectedMax(tries)) / spread)
}

// expectedMax approximates the mean of the largest of n standard normal draws.
func expectedMax(n int) float64 {
	if n < 2 {
		return 0
	}
	const eulerGamma = 0.5772156649015329
	quantile := distuv.UnitNormal.Quantile
	return -(1-eulerGamma)*quantile(1/float64(n)) - eulerGamma*quantile(1/(float64(n)*math.E))
}

// Rate is an estimated share with its central 95% credible interval.
type Rate struct {
	Mean, Low, High float64
}

// HitRate smooths hits out of trials with a Beta prior, the Dirichlet of two
// outcomes, that is worth strength trials at the rate prior. Counts may be
// fractions. The prior adds at least half a hit and half a miss, as Jeffreys's does.
func HitRate(hits, trials, prior, strength float64) Rate {
	posterior := distuv.Beta{
		Alpha: hits + max(strength*prior, 0.5),
		Beta:  trials - hits + max(strength*(1-prior), 0.5),
	}
	return Rate{posterior.Mean(), posterior.Quantile(0.025), posterior.Quantile(0.975)}
}
