package report

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A factor is the evidence for a factor model.
type factor struct{ *pb.FactorReport }

func (f factor) headlines() []headline {
	alpha := headline{"Alpha, per row", significant(f.GetAlpha().GetEstimate()), "t = " + fixed(f.GetAlpha().GetTStatistic(), 1)}
	if f.GetTestRows() == 0 {
		return []headline{alpha}
	}
	return []headline{
		{"Out-of-sample R²", fixed(f.GetOutOfSampleR2(), 3), fixed(f.GetTrainingR2(), 3) + " in training"},
		{"Root mean squared error", significant(f.GetRmse()), significant(f.GetBaselineRmse()) + " for the baseline"},
		alpha,
	}
}

func (f factor) sections() []section {
	test, fit := newTable(), newTable()
	if f.GetTestRows() > 0 {
		test.fact("Walk-forward rows", count(f.GetTestRows()))
		test.fact("Out-of-sample R²", fixed(f.GetOutOfSampleR2(), 3))
		test.fact("p-value", chance(f.GetPValue()))
	}
	if f.GetPenalty() > 0 {
		fit.fact("Penalty", significant(f.GetPenalty()))
	}
	fit.fact("Newey-West lags", count(f.GetLags()))
	fit.fact("Dependent features", list(f.GetDependent()))
	return []section{
		newSection("What explains the target?", "The target is alpha, plus each loading times its factor, plus an error.",
			loadings("Alpha and loadings", f.GetAlpha(), f.GetLoadings()),
			test.figure(half, "The test against the baseline", "Each row was predicted from earlier ones, and the baseline is their mean. "+
				"R² is the share of its squared error that the model saved. Production needs a p-value below 0.05."),
			fit.figure(half, "The fit", "A penalty shrinks the loadings, which moves part of their return into alpha. "+
				"Dependent features are constant or combine into each other, so their loadings cannot be told apart.")),
		newSection("How was the stored model fitted?", fittedLast, f.penalties(), losses(f.GetLosses())),
	}
}

func (f factor) penalties() figure {
	c := newChart("penalty", "root mean squared error")
	c.X.Tick.Marker = plot.TickerFunc(powerTicks)
	c.line("validation", blue, points(logs(f.GetPenaltyErrors().GetX()), f.GetPenaltyErrors().GetY()))
	c.upright("chosen, "+significant(f.GetPenalty()), ink, math.Log10(f.GetPenalty()))
	return c.figure(full, "Error against the penalty", "A dip means that shrinking helps. If the right end is lowest, the factors predict nothing.")
}

func loadings(title string, alpha *pb.Loading, slopes []*pb.Loading) figure {
	t := newTable("", "Estimate", "Standard error", "t", "Part of the mean")
	for _, l := range append([]*pb.Loading{alpha}, slopes...) {
		t.add(name(l.GetName()), spread(significant, l.GetEstimate(), 1.96*l.GetStandardError()), number(significant(l.GetStandardError())),
			number(fixed(l.GetTStatistic(), 1)), spread(significant, l.GetContribution(), 0))
	}
	return t.figure(full, title, "Errors are Newey and West's, and whiskers span 95% intervals: a t between −2 and 2 could well be luck. "+
		"A part of the mean is a loading times its factor's mean.")
}

// attribution shows how much of a gate's return its factors explain.
func attribution(a *pb.Attribution) section {
	if a == nil {
		return section{}
	}
	return newSection("Is it alpha, or exposure?",
		fmt.Sprintf("On %s days, the approved trades gained %s a day, of which %s is alpha. The same day's factors explain %s of the gain's variance.",
			count(a.GetDays()), significant(a.GetMeanReturn()), significant(a.GetAlpha().GetEstimate()), percent(a.GetR2())),
		loadings("Alpha and exposures", a.GetAlpha(), a.GetExposures()))
}
