package cli

import (
	"math"

	"github.com/spf13/cobra"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func (a *app) bars() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bars FILE...",
		Short:   "Show price files as they are understood",
		Long:    "Show price files as every other command understands them. Times are in UTC." + filesHelp,
		Example: "  metagate bars export.csv --date-order dmy --output csv > clean.csv",
		Args:    needFiles,
	}
	a.outputFlag(cmd)
	in := a.inputFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		data, err := in.dataset(nil, paths)
		if err != nil {
			return err
		}
		s := newSheet("time,symbol,open,high,low,close,volume,side")
		s.abridged = true
		if data.GetBars()[0].GetSide() == nil {
			s.header = s.header[:len(s.header)-1]
		}
		for _, b := range data.GetBars() {
			s.addRows(len(b.Time), func(i int) []any {
				return []any{
					instant(b.Time[i]), b.Symbol, at(b.Open, i), at(b.High, i), at(b.Low, i), b.Close[i], at(b.Volume, i), at(b.Side, i),
				}[:len(s.header)]
			})
		}
		return a.print(result{message: data, sheet: s})
	}
	return cmd
}

func (a *app) label() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "label FILE...",
		Short: "Give each bar its trend and triple-barrier labels",
		Long: `Give each bar, or each of your trades, the labels that training learns from. Without
a side, the barriers are for a long trade. The return is before costs.` + filesHelp,
		Example: "  metagate label eurusd.csv --set barrier.alpha=3 --output csv > labels.csv",
		Args:    needFiles,
	}
	var settings specFlags
	settings.addTo(cmd)
	in := a.inputFlags(cmd)
	in.tradesFlag(cmd)
	a.clientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		spec, err := settings.spec()
		if err != nil {
			return err
		}
		data, err := in.dataset(spec, paths)
		if err != nil {
			return err
		}
		c, err := a.connect(cmd.Context(), noStore)
		if err != nil {
			return err
		}
		defer c.Close()
		r, err := c.Models.Label(cmd.Context(), &pb.LabelRequest{Spec: spec, Data: data})
		if err != nil {
			return err
		}
		a.noteUnmatched(r.GetUnmatchedTrades())
		return a.print(result{message: r, sheet: labelSheet(r)})
	}
	return cmd
}

func labelSheet(r *pb.LabelResponse) *sheet {
	s := newSheet("time,symbol,close,trend,t_value,horizon,sigma,exit_time,exit_reason,return,meta_label,trade_id")
	s.abridged = true
	for _, l := range r.GetLabels() {
		s.addRows(len(l.Time), func(i int) []any {
			scanned, ended := !math.IsNaN(l.TValue[i]), l.MetaLabel[i] >= 0
			return []any{
				instant(l.Time[i]), l.Symbol, l.Close[i], only(scanned, l.Trend[i]), l.TValue[i], only(scanned, l.Horizon[i]), l.Sigma[i],
				only(ended, instant(l.ExitTime[i])), l.ExitReason[i], l.GrossReturn[i], only(ended, l.MetaLabel[i]), at(l.TradeId, i),
			}
		})
	}
	return s
}
