package report

import (
	"fmt"

	"gonum.org/v1/plot/plotter"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// fittedLast leads the section on a stored model's own fit.
const fittedLast = "It was fitted last, to the whole history, so nothing here is out of sample."

// regimeColours run from the calmest regime.
var regimeColours = []colour{blue, orange, red, teal, 0x8a56c2, 0x8c6239, 0xe377c2, ink}

func regimePath(path *pb.RegimePath) figure {
	c := newTimeChart("close")
	prices, regimes := points(path.GetTime(), path.GetClose()), path.GetRegime()
	c.line("", faint, prices)
	for regime, hue := range regimeColours {
		var within plotter.XYs
		for i := range min(len(prices), len(regimes)) {
			if int(regimes[i]) == regime {
				within = append(within, prices[i])
			}
		}
		c.dots(fmt.Sprintf("regime %d", regime+1), hue, 1.8, within)
	}
	title := "Regimes over price"
	if path.GetSymbol() != "" {
		title += ": " + clip(path.GetSymbol(), longestName)
	}
	return c.figure(full, title, "Evenly spaced bars, each coloured by its likeliest regime given the bars up to it. Regime 1 is the calmest.")
}

func losses(l *pb.Losses) figure {
	c := newCountChart("epoch", "loss")
	c.dottedLine("training", grey, numbered(1, l.GetTraining()))
	c.dottedLine("validation", blue, numbered(1, l.GetValidation()))
	c.upright("weights kept", ink, float64(l.GetBestEpoch()))
	return c.figure(full, "Loss per epoch", "Once the validation loss rises while the training loss falls, the model is learning noise.")
}

func search(trials []*pb.Trial) figure {
	t := newTable("Settings", "Judged by", "Score")
	for _, trial := range trials {
		t.add(chosenIf(trial.GetChosen(), trial.GetSettings()), text(trial.GetMeasure()), number(fixed(trial.GetScore(), 4)))
	}
	return t.figure(full, "Settings tried", "Scored by purged cross-validation inside the fit. The chosen ones are in bold.")
}
