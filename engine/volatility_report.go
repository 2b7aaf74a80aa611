package engine

import (
	"context"
	"fmt"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/tft"
)

// report scores a fit on the origins of a longer history from start on, beside the
// simpler forecasters.
func (f *volatilityFit) report(ctx context.Context, h *history, start int64) (*pb.Report, error) {
	tracks, err := f.tracksOf(h)
	if err != nil {
		return nil, err
	}
	origins := f.examples(tracks, func(t int64) bool { return t >= start })
	regression := *f.volatility
	regression.network = nil
	naive := regression
	if naive.har, err = f.naiveHAR(ctx, f.origins); err != nil {
		return nil, err
	}
	names, models := []string{"TFT", "HAR", "moving average"}, []*volatility{f.volatility, &regression, &naive}
	if f.network == nil {
		names, models = names[1:], models[1:]
	}

	r := &pb.VolatilityReport{Origins: int32(len(origins)), StartTime: timestamp(start)}
	forecasts := make([][]float32, len(models))
	for i, model := range models {
		if forecasts[i], err = model.forecastAll(ctx, origins); err != nil {
			return nil, err
		}
		r.Scores = append(r.Scores, f.score(names[i], forecasts[i], origins))
	}
	r.Fans = f.fans(origins, forecasts[0], forecasts[len(models)-2])
	if f.network != nil {
		f.explain(r, thin(origins, 1024))
	}
	return &pb.Report{Summary: volatilitySummary(r), Details: &pb.Report_Volatility{Volatility: r}}, nil
}

func (v *volatility) score(name string, quantiles []float32, origins []origin) *pb.VolatilityScore {
	var all spread
	losses, below, steps := make([]spread, quantileCount), make([]spread, quantileCount), make([]spread, v.horizon)
	for at, forecast := range quantiles {
		k, step := at%quantileCount, at/quantileCount%v.horizon
		if outcome := origins[at/quantileCount/v.horizon].outcome(step); !isMissing(outcome) {
			q, miss := float64(tft.Quantiles[k]), float64(outcome-forecast)
			for _, mean := range []*spread{&all, &losses[k], &steps[step]} {
				mean.add(max(q*miss, (q-1)*miss))
			}
			below[k].add(float64(bit(miss < 0)))
		}
	}
	mean := func(s *spread) float64 { return s.mean }
	return &pb.VolatilityScore{
		Name: name, Loss: all.mean, QuantileLosses: each(losses, mean), Coverage: each(below, mean), StepLosses: each(steps, mean),
	}
}

// gainOver is the share of another forecaster's loss that the model saved. Where
// both are exact, as on a constant, it is 0.
func gainOver(r *pb.VolatilityReport, other int) float64 {
	const exact = 1e-4
	return 1 - max(exact, r.GetScores()[0].GetLoss())/max(exact, r.GetScores()[other].GetLoss())
}

func volatilitySummary(r *pb.VolatilityReport) string {
	model, text := r.GetScores()[0], ""
	for i := len(r.GetScores()) - 1; i > 0; i-- {
		gain, side := gainOver(r, i), "below"
		if gain < 0 {
			gain, side = -gain, "above"
		}
		text += fmt.Sprintf(", %.1f%% %s the %s's", 100*gain, side, r.GetScores()[i].GetName())
	}
	return fmt.Sprintf("On %d origins from %s, out of sample, the %s's quantile loss was %.4f%s; %.0f%% of outcomes fell between P10 and P90, which should hold 80%%.",
		r.GetOrigins(), bars.Format(r.GetStartTime().AsTime().UnixNano()), model.GetName(), model.GetLoss(), text,
		100*(model.GetCoverage()[2]-model.GetCoverage()[0]))
}

// fans returns the latest forecasts of the first and the last step, for a few symbols.
func (v *volatility) fans(origins []origin, model, regression []float32) (fans []*pb.Fan) {
	const symbols, points = 4, 250
	var ends []int // of each symbol's origins
	for i, o := range origins {
		if i+1 == len(origins) || origins[i+1].track != o.track {
			ends = append(ends, i)
		}
	}
	for _, end := range thin(ends, symbols) {
		for _, step := range slices.Compact([]int{0, v.horizon - 1}) {
			f := &pb.Fan{Symbol: origins[end].Symbol, Step: int32(step + 1)}
			for i := max(0, end+1-points); i <= end; i++ {
				if o, at := origins[i], (i*v.horizon+step)*quantileCount; o.track == origins[end].track && !isMissing(o.outcome(step)) {
					f.Time, f.Outcome = append(f.Time, o.Time[o.row+1+step]), append(f.Outcome, o.variance[o.row+1+step])
					f.P10, f.P90 = append(f.P10, varianceOf(model[at])), append(f.P90, varianceOf(model[at+2]))
					f.P50, f.Har = append(f.P50, varianceOf(model[at+1])), append(f.Har, varianceOf(regression[at+1]))
				}
			}
			fans = append(fans, f)
		}
	}
	return fans
}

// explain adds what the network read at some origins.
func (v *volatility) explain(r *pb.VolatilityReport, origins []origin) {
	weigh := func(inputs []networkInput, weights []float64) (list []*pb.SelectionWeight) {
		for i, in := range inputs {
			list = append(list, &pb.SelectionWeight{Name: in.name, Weight: weights[i]})
		}
		return list
	}
	e := v.network.Explain(v.source(origins), learn.Span(0, len(origins)))
	static, past, future := v.networkInputs()
	r.StaticInputs, r.PastInputs, r.FutureInputs = weigh(static, e.Static), weigh(past, e.Past), weigh(future, e.Future)
	r.Attention = narrow(e.Attention[:v.rows])
	slices.Reverse(r.Attention)
}

// annotate adds what the stored model's own fit found.
func (f *volatilityFit) annotate(report *pb.Report) {
	r := report.GetVolatility()
	if f.network != nil {
		r.Losses = lossesOf(f.losses)
	}
	var n notes
	var short []string
	for _, tr := range f.tracks {
		if tr.Len() < f.lookback()+f.horizon {
			short = append(short, tr.Symbol)
		}
	}
	for _, d := range slices.Concat(f.Observed, f.Known, f.Static) {
		n.addIf(d.Deviation == 0 && len(d.Codes) == 0, "Column %q is empty or constant, so it tells the model nothing.", d.Name)
	}
	missing, _, rows := f.unusable()
	estimated := f.spec.GetTarget() == ""
	n.addIf(estimated && f.HighLow, "There is no target, so each bar's variance was estimated from its range.")
	n.addIf(estimated && !f.HighLow, "There is no target, high or low, so a bar's variance is its squared return. That is noisy, and its median is under half the true variance.")
	n.addIf(missing > 0, "%d of %d variances are missing or not above 0. They were not scored, and look-backs repeat the one before.", missing, rows)
	n.addIf(len(short) > 0, "Too short to learn from: %s.", some(each(short, quote)))
	n.addIf(f.network != nil && gainOver(r, 1) <= 0, "The network did no better than HAR alone, which volatility.model can choose.")
	report.Notes = n
}
