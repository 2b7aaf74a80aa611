package cli

import (
	"context"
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
of your trades, exactly as it would live.` + filesHelp,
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
		data, err := in.dataset(v.GetSpec(), paths)
		if err != nil {
			return err
		}
		r, err := c.Models.Predict(ctx, &pb.PredictRequest{Model: a.model, Version: number(v.GetVersion()), Data: data})
		if err != nil {
			return err
		}
		s, err := a.predictions(r, v.GetSpec().GetKind())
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
	rows, inSample := 0, 0
	for _, d := range g.GetDecisions() {
		s.addRows(len(d.Time), func(i int) []any {
			return []any{
				instant(d.Time[i]), d.Symbol, d.PrimarySignal[i], d.PrimaryProbability[i], d.MetaProbability[i],
				d.Signal[i], d.InSample[i], d.Reason[i], at(d.TradeId, i),
			}
		})
		for _, seen := range d.InSample {
			if rows++; seen {
				inSample++
			}
		}
	}
	a.noteUnmatched(g.GetUnmatchedTrades())
	if inSample > 0 {
		a.note("%d of %s are in sample: the version was trained on that period, so they flatter it.", inSample, count(rows, "row"))
	}
	return s
}
