package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/internal/parallel"
)

// Inference says how well the rows that a model was fitted to determine it.
type Inference struct {
	// Errors holds the standard error of each coefficient.
	Errors Model
	Lags   int
	// Dependent lists the features that are constant or are linear combinations of
	// each other. Unless it is empty, the design is rank-deficient.
	Dependent []int
	// R2 is the share of the target's variance that the model explains.
	R2 float64
}

// Infer returns the errors of Newey and West (1987), which allow for changing
// variance and for autocorrelation up to some lags. Negative lags stand for
// 4(T/100)^(2/9), with T periods.
//
// Row t moves a least-squares β by h(t) = (XᵀX)⁺·x(t)·residual(t), and a
// coefficient's variance is Σ (1 − |s−t|/(lags+1))·h(s)·h(t) over the pairs of periods
// within lags of each other. Shrunk models get the same formula, which gives them no
// credit for shrinking.
func Infer(d Data, m Model, method Method, lags int) Inference {
	sums, scores, p := momentsOf(d, nil, true), m.Residuals(d), len(d.X)
	inverse, dependent := sums.inverse()
	in := Inference{Errors: Model{Slopes: make([]float64, p)}, Lags: lags, Dependent: dependent}
	if total := sums.at(p, p); total > 0 {
		in.R2 = 1 - floats.Dot(scores, scores)/total
	}
	if lags < 0 {
		in.Lags = int(4 * math.Pow(float64(len(d.ByPeriod(slices.Clone(scores))))/100, 2.0/9))
	}
	if method == LeastAbsolute {
		medianScores(scores)
	}
	errorOf := func(base float64, weights []float64) float64 {
		h := Model{base - floats.Dot(weights, sums.mean[:p]), weights}.Predict(d.X)
		floats.Mul(h, scores)
		h = d.ByPeriod(h)
		variance := floats.Dot(h, h)
		for lag := 1; lag <= min(in.Lags, len(h)); lag++ {
			variance += 2 * (1 - float64(lag)/float64(in.Lags+1)) * floats.Dot(h[lag:], h[:len(h)-lag])
		}
		return math.Sqrt(max(variance, 0))
	}
	parallel.Ranges(p, 1, func(j, _ int) { in.Errors.Slopes[j] = errorOf(0, inverse.RawRowView(j)) })
	weights := make([]float64, p) // α is the target's mean less β·mean
	for j := range weights {
		weights[j] = -floats.Dot(inverse.RawRowView(j), sums.mean[:p])
	}
	in.Errors.Intercept = errorOf(1/sums.n, weights)
	return in
}

// medianScores replaces each residual by what stands for it under absolute loss: its
// sign over twice the residuals' density at 0. That density comes from the quantiles
// around the median, at Hall and Sheather's bandwidth.
func medianScores(residuals []float64) {
	sorted := slices.Sorted(slices.Values(residuals))
	h := min(0.5, 0.97/math.Cbrt(float64(len(sorted))))
	size := (stat.Quantile(0.5+h, stat.LinInterp, sorted, nil) - stat.Quantile(0.5-h, stat.LinInterp, sorted, nil)) / (4 * h)
	for i, e := range residuals {
		residuals[i] = math.Copysign(size, e)
	}
}
