package report

import (
	"fmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// regimeColours run from the calmest regime.
var regimeColours = []colour{blue, orange, red, teal, 0x8a56c2, 0x8c6239, 0xe377c2, ink}

func regimePath(path *pb.RegimePath) figure {
	c := newTimeChart("close")
	c.line("", faint, points(path.GetTime(), path.GetClose()))
	for regime, hue := range regimeColours {
		var within plotter.XYs
		for i, r := range path.GetRegime()[:min(len(path.GetRegime()), len(path.GetTime()), len(path.GetClose()))] {
			if int(r) == regime {
				within = append(within, points(path.GetTime()[i:i+1], path.GetClose()[i:i+1])...)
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
	byEpoch := func(loss []float32) plotter.XYs {
		epochs := make([]float32, len(loss))
		for i := range epochs {
			epochs[i] = float32(i + 1)
		}
		return points(epochs, loss)
	}
	c := newChart("epoch", "loss")
	c.X.Tick.Marker = plot.TickerFunc(wholeTicks)
	c.line("training", grey, byEpoch(l.GetTraining()))
	c.dots("", grey, 2.5, byEpoch(l.GetTraining()))
	c.line("validation", blue, byEpoch(l.GetValidation()))
	c.dots("", blue, 2.5, byEpoch(l.GetValidation()))
	c.upright("weights kept", ink, float64(l.GetBestEpoch()))
	return c.figure(half, "Loss per epoch", "Once the validation loss rises while the training loss falls, the network is learning noise.")
}

func search(trials []*pb.Trial) figure {
	t := newTable("Settings", "Judged by", "Score")
	for _, trial := range trials {
		settings := text(trial.GetSettings())
		if trial.GetChosen() {
			settings.Class += " chosen"
		}
		t.add(settings, text(trial.GetMeasure()), number(fixed(trial.GetScore(), 4)))
	}
	return t.figure(half, "Settings tried", "Scored by purged cross-validation inside the fit. The chosen ones are in bold.")
}
