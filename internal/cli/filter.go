package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/engine/bars"
)

// orderFlags describe one order.
type orderFlags struct {
	side, symbol, at string
	features         []string
	threshold        float64
	explain, reduce  bool
}

func (a *app) filter() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "filter FILE... --model NAME",
		Short: "Decide whether one order should go out",
		Long: `Decide whether one order should go out, as of the last bar's close. A refusal is an
answer, so its exit code is 0: a program should read "approved".` + filesHelp,
		Example: "  metagate filter eurusd.csv --model eurusd --side buy --explain",
	}
	a.versionFlags(cmd)
	var o orderFlags
	flags := cmd.Flags()
	flags.StringVar(&o.side, "side", "", "the order's `side`: buy or sell (default the primary model's)")
	flags.StringVar(&o.symbol, "symbol", "", "the order's `symbol` (default that of the bars)")
	flags.StringVar(&o.at, "at", "", "the order's `time`, in RFC 3339 or \"now\"; bars that close later are left out")
	flags.StringArrayVar(&o.features, "feature", nil, "an extra column's value for this order, as `name=value`")
	flags.Float64Var(&o.threshold, "threshold", 0, "the `probability` to exceed (default the version's)")
	flags.BoolVar(&o.explain, "explain", false, "show the models' inputs")
	flags.BoolVar(&o.reduce, "reduce", false, "the order reduces a position, so it passes and needs no file")
	in := a.inputFlags(cmd)
	in.headlinesFlag(cmd)
	cmd.Args = cobra.ArbitraryArgs
	a.clientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		side, ok := map[string]int32{"": 0, "buy": 1, "sell": -1}[strings.ToLower(o.side)]
		if !ok {
			return usageError("--side is %q; it must be buy or sell", o.side)
		}
		order := &pb.FilterRequest{Model: a.model, Symbol: o.symbol, Side: side, Explain: o.explain}
		if flags.Changed("threshold") {
			order.Threshold = &o.threshold
		}
		d, err := o.decide(cmd.Context(), in, paths, order)
		if err != nil {
			return err
		}
		s := newSheet("approved,reason,signal,primary_signal,primary_probability,meta_probability,threshold,size," +
			"profit_price,stop_price,max_holding,model,version,verdict")
		s.add(d.Approved, d.Reason, d.Signal, d.PrimarySignal, d.PrimaryProbability, d.MetaProbability, d.Threshold, d.Size,
			d.ProfitPrice, d.StopPrice, d.MaxHolding, d.Model, d.Version, d.Verdict)
		return a.print(result{d, s, decisionLines(order, d)})
	}
	return cmd
}

func (o *orderFlags) decide(ctx context.Context, in *input, paths []string, order *pb.FilterRequest) (*pb.FilterResponse, error) {
	n := oldStore
	if o.reduce {
		order.Intent, n = pb.Intent_INTENT_REDUCE, noStore
	} else if len(paths) == 0 {
		return nil, usageError("name at least one file of bars")
	}
	c, err := in.connect(ctx, n)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if !o.reduce {
		if err := o.complete(ctx, c, in, paths, order); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // the model may have to be loaded
	defer cancel()
	return c.Filter(ctx, order)
}

// complete gives an order that adds risk its version, time, bars, features and news.
func (o *orderFlags) complete(ctx context.Context, c *client.Client, in *input, paths []string, order *pb.FilterRequest) error {
	v, err := in.version(ctx, c, false)
	if err != nil {
		return err
	}
	order.Version = number(v.GetVersion())
	profile := v.GetVersion().GetProfile()
	if kind := profile.GetKind(); kind != pb.Kind_KIND_GATE {
		return fmt.Errorf("%s is a %s model, and only a gate decides orders; use predict", order.Model, words(kind))
	}
	contract := profile.GetContract()
	reads := &pb.Spec{Features: slices.DeleteFunc(slices.Clone(contract.GetColumns()), isBuiltIn), Categorical: contract.GetCategorical()}
	if err := cmp.Or(o.addFeatures(order, reads), in.readFor(contract)); err != nil {
		return err
	}
	data, err := in.dataset(reads, paths)
	if err != nil {
		return err
	}
	b, err := barsOf(data.GetBars(), o.symbol)
	if err != nil {
		return err
	}
	end, now, err := o.moment(b.GetTime(), contract)
	if err != nil {
		return err
	}
	if end > 0 && b.GetTime()[end-1] <= profile.GetData().GetEndTime().AsTime().UnixNano() {
		in.note("The last bar is in sample: the version was trained on that period.")
	}
	order.Time = timestamppb.New(now)
	order.Bars = client.Slice(b, max(0, end-int(contract.GetLookback())), end)
	if contract.GetHeadlines() {
		order.Headlines = recentNews(data.GetHeadlines(), cmp.Or(o.symbol, b.GetSymbol()), b.Time[max(0, end-1-engine.NewsBars)], now.UnixNano())
	}
	return nil
}

func isBuiltIn(column string) bool { return column == "high" || column == "low" || column == "volume" }

// recentNews cuts an archive, which may be too long for an order, down to the headlines
// that can bear on a symbol between two times. The engine picks those that do.
func recentNews(all *pb.Headlines, symbol string, from, to int64) *pb.Headlines {
	recent := &pb.Headlines{}
	for i, t := range all.GetTime() {
		about, dateOnly, latest := "", i < len(all.DateOnly) && all.DateOnly[i], t
		if i < len(all.Symbol) {
			about = all.Symbol[i]
		}
		if dateOnly { // By then its date is over in every zone.
			latest += int64(2 * bars.Day)
		}
		if from <= latest && t <= to && (about == "" || symbol == "" || about == symbol) {
			recent.Time, recent.DateOnly = append(recent.Time, t), append(recent.DateOnly, dateOnly)
			recent.Text = append(recent.Text, all.Text[i])
		}
	}
	return recent
}

func (o *orderFlags) addFeatures(order *pb.FilterRequest, spec *pb.Spec) (err error) {
	known := spec.GetFeatures()
	order.Features, order.Categories = map[string]float64{}, map[string]string{}
	for _, pair := range o.features {
		switch name, value, ok := strings.Cut(pair, "="); {
		case !ok:
			return usageError("--feature takes name=value, not %q", pair)
		case !slices.Contains(known, name):
			return usageError("--feature: the version reads no column %q; its extra columns are: %s", name, cmp.Or(some(known), "none"))
		case slices.Contains(spec.GetCategorical(), name):
			order.Categories[name] = value
		default:
			if order.Features[name], err = strconv.ParseFloat(value, 64); err != nil {
				return usageError("--feature: %s is %q; it must be a number", name, value)
			}
		}
	}
	return nil
}

// moment returns the order's time, and how many of the bars have closed by then.
func (o *orderFlags) moment(times []int64, contract *pb.Contract) (closed int, now time.Time, err error) {
	clock := bars.Clock{Interval: contract.GetInterval().AsDuration()}
	if s := contract.GetSession(); s != nil {
		if clock.Session, err = bars.NewSession(s.GetZone(), s.GetOpen(), s.GetClose(), s.GetWeekends()); err != nil {
			return 0, now, err
		}
	}
	closeOf := func(i int) time.Time { return time.Unix(0, clock.Close(times[i])) }
	switch o.at {
	case "":
		now = closeOf(len(times) - 1)
	case "now":
		now = time.Now()
	default:
		if now, err = time.Parse(time.RFC3339, o.at); err != nil {
			return 0, now, usageError("--at is %q; it must be \"now\" or a time such as 2024-03-01T15:00:00Z", o.at)
		}
	}
	return sort.Search(len(times), func(i int) bool { return closeOf(i).After(now) }), now, nil
}

func sideName(side int32) string { return map[int32]string{1: "buy", -1: "sell", 0: "no side"}[side] }

func outcome(d *pb.FilterResponse) string {
	return map[bool]string{true: "Approved", false: "Refused"}[d.GetApproved()] + ": " + words(d.GetReason())
}

func decisionLines(order *pb.FilterRequest, d *pb.FilterResponse) []string {
	lines := []string{outcome(d) + "."}
	add := func(name, format string, args ...any) { lines = append(lines, field(name, format, args...)) }
	if d.GetVersion() == 0 {
		return lines
	}
	add("Model", "%s version %d (%s)", d.GetModel(), d.GetVersion(), words(d.GetVerdict()))
	add("As of", "%s UTC", order.GetTime().AsTime().Format(time.DateTime))
	if d.GetPrimarySignal() != 0 {
		add("Primary", "%s", sideName(d.GetPrimarySignal()))
		add("Chance to pay", "%.3f, against a threshold of %.3f", d.GetMetaProbability(), d.GetThreshold())
	}
	if d.GetApproved() {
		add("Size", "%.2f of a full position", d.GetSize())
		add("Exits", "profit at %.6g, stop at %.6g, or after %s", d.GetProfitPrice(), d.GetStopPrice(), count(int(d.GetMaxHolding()), "bar"))
	}
	return slices.Concat(lines, inputLines("meta-model's input", d.GetMetaInputs()), inputLines("primary's input", d.GetPrimaryInputs()))
}

// inputLines lists a model's inputs, the heaviest first.
func inputLines(title string, inputs []*pb.Input) []string {
	if len(inputs) == 0 {
		return nil
	}
	heavier := func(a, b *pb.Input) int { return cmp.Compare(b.GetSelectionWeight(), a.GetSelectionWeight()) }
	s := newSheet(title + ",value,weight")
	for _, input := range slices.SortedStableFunc(slices.Values(inputs), heavier) {
		s.add(input.GetName(), input.GetValue(), only(input.GetSelectionWeight() > 0, percent(input.GetSelectionWeight())))
	}
	return append([]string{""}, s.lines()...)
}

func percent(share float64) figure { return figure(fmt.Sprintf("%.1f%%", 100*share)) }

// field is one line of a list of names and values.
func field(name, format string, args ...any) string {
	return fmt.Sprintf("  %-15s%s", name, fmt.Sprintf(format, args...))
}
