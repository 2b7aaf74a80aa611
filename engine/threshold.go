package engine

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/score"
)

// A payoff is a trade's net return, and the σ of the bar on which it began.
type payoff struct{ net, sigma float64 }

// validation is the trades on which a threshold is chosen.
type validation struct {
	p       []float32
	y       []uint8
	payoffs []payoff
	// How the uncalibrated model did on them.
	logitMean, logitDeviation float64
	losses                    *pb.Losses // if it is a network
}

// A threshold must keep this many of the validation trades, and this share of them.
const (
	minKept      = 30
	minKeptShare = 0.05
)

// A tally adds up the trades that are taken, out of some opportunities.
type tally struct {
	opportunities, paying int
	taken, paid           int
	sum, squares          float64
}

func (t *tally) offer(paid bool) {
	t.opportunities, t.paying = t.opportunities+1, t.paying+int(bit(paid))
}

func (t *tally) take(net float64) {
	t.taken, t.paid, t.sum, t.squares = t.taken+1, t.paid+int(bit(net > 0)), t.sum+net, t.squares+net*net
}

func (t *tally) confusion() score.Confusion {
	return score.Confusion{
		TruePositives: t.paid, FalsePositives: t.taken - t.paid,
		FalseNegatives: t.paying - t.paid, TrueNegatives: t.opportunities - t.paying - (t.taken - t.paid),
	}
}

// sharpe is the mean over the deviation of the return per opportunity, where one
// that is not taken returns 0.
func (t *tally) sharpe() float64 {
	spread := float64(t.opportunities)*t.squares - t.sum*t.sum
	if spread <= 0 {
		return 0
	}
	return t.sum / math.Sqrt(spread)
}

// threshold returns the probability above which trades best meet an objective.
func (v *validation) threshold(spec *pb.ThresholdSpec) float64 {
	if spec.GetObjective() == pb.Objective_OBJECTIVE_FIXED {
		return spec.GetValue()
	}
	var t tally
	for _, y := range v.y {
		t.offer(y == 1)
	}
	ranked := learn.Span(0, len(v.p))
	slices.SortFunc(ranked, func(a, b int32) int { return cmp.Or(cmp.Compare(v.p[b], v.p[a]), cmp.Compare(a, b)) })

	expected, sumExpected := v.expectedReturn(), 0.0
	best, threshold := math.Inf(-1), 0.0
	for k, i := range ranked {
		t.take(v.payoffs[i].net)
		sumExpected += expected(i)
		last := k == len(ranked)-1
		if !last && (t.taken < minKept || float64(t.taken) < minKeptShare*float64(len(ranked)) || v.p[ranked[k+1]] == v.p[i]) {
			continue
		}
		var merit float64
		switch spec.GetObjective() {
		case pb.Objective_OBJECTIVE_F1:
			merit = t.confusion().F1()
		case pb.Objective_OBJECTIVE_MIN_PRECISION:
			// The most trades that reach the precision or, if none do, the best precision.
			if merit = t.confusion().Precision(); merit >= spec.GetMinPrecision() {
				merit = float64(1 + t.taken)
			}
		default:
			merit = sumExpected / math.Sqrt(t.squares)
		}
		if merit > best {
			if best, threshold = merit, math.Nextafter(float64(v.p[i]), 0); !last {
				threshold = (float64(v.p[i]) + float64(v.p[ranked[k+1]])) / 2
			}
		}
	}
	return threshold
}

// expectedReturn fits a line to the trades' returns, in units of σ, against their
// probabilities. The Sharpe ratio of the returns themselves peaks wherever luck puts
// it; that of the line's moves smoothly with the threshold.
func (v *validation) expectedReturn() func(i int32) float64 {
	p := each(v.p, func(p *float32) float64 { return float64(*p) })
	returns := each(v.payoffs, func(r *payoff) float64 { return r.net / r.sigma })
	intercept, slope := stat.LinearRegression(p, returns, nil, false)
	if !(slope > 0) || math.IsInf(slope, 0) {
		intercept, slope = stat.Mean(returns, nil), 0
	}
	return func(i int32) float64 { return v.payoffs[i].sigma * (intercept + slope*p[i]) }
}
