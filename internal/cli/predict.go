package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
)

func (a *app) predict() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "predict FILE... --model NAME",
		Short: "Run a model over a history",
		Long: `Run a model over a history. A gate decides every bar that has a full lookback, or each
of your trades, exactly as it would live. A volatility model forecasts from each such bar
or row, a factor model predicts each row, and a sentiment model labels each text.` + filesHelp,
		Example: "  metagate predict eurusd.csv --model eurusd --output csv > signals.csv",
		Args:    needFiles,
	}
	a.versionFlags(cmd)
	in := a.inputFlags(cmd)
	in.sideFlags(cmd)
	return a.calling(cmd, func(ctx context.Context, c *client.Client, paths []string) error {
		v, err := a.version(ctx, c, true)
		if err != nil {
			return err
		}
		if err := in.readFor(v.GetVersion().GetProfile().GetContract()); err != nil {
			return err
		}
		data, err := in.dataset(v.GetSpec(), paths)
		if err != nil {
			return err
		}
		r, err := c.Models.Predict(ctx, &pb.PredictRequest{Model: a.model, Version: number(v.GetVersion()), Data: data})
		if err != nil {
			return err
		}
		s, err := a.predictions(r, v.GetSpec().GetKind(), data)
		if err != nil {
			return err
		}
		s.abridged = true
		return a.print(result{message: r, sheet: s})
	})
}

// number names a version in a request, so that a moving alias cannot change it.
func number(v *pb.Version) string { return strconv.Itoa(int(v.GetVersion())) }

func (a *app) decisions(g *pb.GatePredictions) *sheet {
	s := newSheet("time,symbol,primary_signal,primary_probability,meta_probability,signal,in_sample,reason,trade_id")
	var inSample [][]bool
	steps := 0
	for _, d := range g.GetDecisions() {
		s.addRows(len(d.Time), func(i int) []any {
			return appendPlan([]any{
				instant(d.Time[i]), d.Symbol, d.PrimarySignal[i], d.PrimaryProbability[i], d.MetaProbability[i],
				d.Signal[i], d.InSample[i], d.Reason[i], at(d.TradeId, i),
			}, d.GetPlans(), i)
		})
		inSample, steps = append(inSample, d.InSample), max(steps, int(d.GetPlans().GetSteps()))
	}
	names := []string{"position", "long_probability", "short_probability", "neutral_probability"}
	if a.format == asText { // People see the positions alone.
		names = names[:1]
	}
	for _, name := range names {
		for step := range steps {
			s.header = append(s.header, fmt.Sprintf("plans_%s_%d", name, step+1))
		}
	}
	a.noteUnmatched(g.GetUnmatchedTrades())
	a.noteInSample(inSample)
	return s
}

// appendPlan appends the positions of decision i's plan, and then their probabilities.
func appendPlan(row []any, p *pb.Plans, i int) []any {
	steps := int(p.GetSteps())
	for _, position := range p.GetPosition()[i*steps:][:steps] {
		row = append(row, position)
	}
	for _, column := range [][]float32{p.GetLongProbability(), p.GetShortProbability(), p.GetNeutralProbability()} {
		for _, probability := range column[i*steps:][:steps] {
			row = append(row, float64(probability))
		}
	}
	return row
}

func (a *app) forecasts(v *pb.VolatilityForecasts) *sheet {
	s := newSheet("time,symbol,step,p10,p50,p90,in_sample")
	var inSample [][]bool
	var short []string
	for _, f := range v.GetSymbols() {
		s.addRows(len(f.Time), func(i int) []any {
			return []any{instant(f.Time[i]), f.Symbol, f.Step[i], f.P10[i], f.P50[i], f.P90[i], f.InSample[i]}
		})
		if inSample = append(inSample, f.InSample); len(f.Time) == 0 {
			short = append(short, f.Symbol)
		}
	}
	if len(short) > 0 {
		a.note("Left out %s for want of a full lookback: %s.", count(len(short), "symbol"), some(short))
	}
	a.noteInSample(inSample)
	return s
}

// noteInSample takes each symbol's column in_sample.
func (a *app) noteInSample(columns [][]bool) {
	rows, inSample := 0, 0
	for _, column := range columns {
		for _, seen := range column {
			if rows++; seen {
				inSample++
			}
		}
	}
	if inSample > 0 {
		a.note("%d of %s are in sample: the version was trained on that period, so they flatter it.", inSample, count(rows, "row"))
	}
}

func factorSheet(p *pb.FactorPredictions) *sheet {
	s := newSheet("time,symbol,prediction")
	s.addRows(len(p.Prediction), func(i int) []any { return []any{timeAt(p.Time, i), at(p.Symbol, i), p.Prediction[i]} })
	return s
}

// sentimentSheet gives each answer with the row that it is about.
func sentimentSheet(p *pb.SentimentPredictions, rows *pb.Rows) *sheet {
	s := newSheet("label,negative,neutral,positive,time,symbol,text")
	text := rows.Columns[slices.IndexFunc(rows.Columns, func(c *pb.Column) bool { return c.Name == "text" })]
	s.addRows(len(p.Label), func(i int) []any {
		return []any{p.Label[i], p.Negative[i], p.Neutral[i], p.Positive[i], timeAt(rows.Time, i), at(rows.Symbol, i), at(text.Texts, i)}
	})
	return s
}
