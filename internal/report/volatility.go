package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A volatility is the evidence for a volatility model.
type volatility struct{ *pb.VolatilityReport }

func (v volatility) headlines() []headline {
	scores := v.GetScores()
	if len(scores) < 2 || len(scores[0].GetCoverage()) != 3 {
		return nil
	}
	model, rival := scores[0], scores[1]
	return []headline{
		{"Quantile loss", fixed(model.GetLoss(), 4), fmt.Sprintf("%s for the %s", fixed(rival.GetLoss(), 4), rival.GetName())},
		{"Between P10 and P90", percent(model.GetCoverage()[2] - model.GetCoverage()[0]), "of outcomes; 80% is ideal"},
		{"Origins scored", count(v.GetOrigins()), "from " + date(v.GetStartTime())},
	}
}

func (v volatility) sections() []section {
	return []section{
		newSection("How good are its forecasts?",
			"Each forecaster is scored on the same, latest origins, after a fit only to what came before them. The one in bold is this model.",
			v.scores(), v.stepLosses()),
		newSection("What did it forecast?", "The latest of those forecasts, for the first and the last step, each at the time of its outcome.",
			each(v.GetFans(), fan)...),
		newSection("What does the network rely on?", "These are means over the scored origins. They show what it reads, useful or not.",
			selection("Static inputs", "Each one's share of what is read of the symbol.", v.GetStaticInputs()),
			selection("Past inputs", "Each one's share of what is read over the look-back.", v.GetPastInputs()),
			selection("Future inputs", "Each one's share of what is read over the steps ahead.", v.GetFutureInputs()),
			v.attention()),
		newSection("How was the stored model fitted?", fittedLast, losses(v.GetLosses())),
	}
}

func (v volatility) scores() figure {
	t := newTable("Forecaster", "Loss", "P10 loss", "P50 loss", "P90 loss", "Below P10", "Below P50", "Below P90")
	for i, s := range v.GetScores() {
		row := slices.Concat([]cell{chosenIf(i == 0, s.GetName()), number(fixed(s.GetLoss(), 4))},
			each(s.GetQuantileLosses(), func(loss float64) cell { return number(fixed(loss, 4)) }),
			each(s.GetCoverage(), func(share float64) cell { return number(percent(share)) }))
		if len(row) == len(t.head) {
			t.add(row...)
		}
	}
	return t.figure(full, "Loss and coverage", "Losses are pinball losses on the logarithm of the variance; lower is better. "+
		"Of the outcomes, 10%, 50% and 90% should fall below P10, P50 and P90.")
}

func (v volatility) stepLosses() figure {
	c := newCountChart("steps ahead", "quantile loss")
	for i, s := range v.GetScores() {
		hue := grey
		if i == 0 {
			hue = blue
		} else if s.GetName() == "HAR" {
			hue = orange
		}
		c.dottedLine(s.GetName(), hue, numbered(1, s.GetStepLosses()))
	}
	return c.figure(full, "Loss by step", "The lowest line is the best forecaster at that distance.")
}

func fan(f *pb.Fan) figure {
	c := newTimeChart("variance")
	c.Y.Tick.Marker, c.X.Tick.Marker = plot.TickerFunc(powerTicks), plot.TickerFunc(sparseCalendarTicks)
	c.band("P10 to P90", pale, points(f.GetTime(), logs(f.GetP10())), points(f.GetTime(), logs(f.GetP90())))
	if !slices.Equal(f.GetHar(), f.GetP50()) {
		c.line("HAR's P50", orange, points(f.GetTime(), logs(f.GetHar())))
	}
	c.line("P50", blue, points(f.GetTime(), logs(f.GetP50())))
	c.dots("outcome", ink, 1.3, points(f.GetTime(), logs(f.GetOutcome())))
	title := fmt.Sprintf("Step %d", f.GetStep())
	if f.GetSymbol() != "" {
		title += ": " + clip(f.GetSymbol(), longestName)
	}
	return c.figure(half, title, "Four outcomes in five should lie in the band. The scale is logarithmic.")
}

func selection(title, reading string, weights []*pb.SelectionWeight) figure {
	t := newTable("Input", "Selection weight")
	for _, w := range slices.SortedStableFunc(slices.Values(weights), func(a, b *pb.SelectionWeight) int { return cmp.Compare(b.GetWeight(), a.GetWeight()) }) {
		t.add(name(w.GetName()), spread(percent, w.GetWeight(), 0))
	}
	return t.figure(third, title, reading)
}

func (v volatility) attention() figure {
	c := newCountChart("rows before the origin", "share of attention")
	c.Y.Min = 0
	c.line("", blue, numbered(0, v.GetAttention()))
	return c.figure(full, "Attention by lag",
		"A peak is a lag that the forecasts look back to; a flat line is an average of the whole look-back. The rest, up to 1, went to the steps ahead.")
}
