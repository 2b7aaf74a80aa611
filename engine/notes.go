package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// summary puts the verdict in a sentence.
func (e *evidence) summary(verdict pb.Verdict, g *pb.GateReport) string {
	if verdict == pb.Verdict_VERDICT_TOO_LITTLE_DATA {
		return fmt.Sprintf("Too little data: the walk-forward windows hold %d opportunities, and a verdict needs %d.", len(e.all), minOpportunities)
	}
	if g.GetFiltered().GetTrades() == 0 {
		return fmt.Sprintf("No edge: the gate approved none of %d walk-forward opportunities.", len(e.all))
	}
	finding, beyond := "No edge", "no more than luck and the market's drift explain"
	if verdict == pb.Verdict_VERDICT_EDGE {
		finding, beyond = "Edge", "more than luck and the market's drift explain"
		if len(g.GetSuspectedLeaks()) > 0 {
			finding = "Edge, but likely from a leak"
		}
	}
	return fmt.Sprintf("%s: the %d approved walk-forward trades averaged %s after costs, %s (t = %.1f, p = %.2g; an edge needs p < %.2g).",
		finding, g.GetFiltered().GetTrades(), e.amount(g.GetFiltered().GetMeanReturn()), beyond,
		g.GetEdge().GetTStatistic(), max(g.GetEdge().GetPValue(), 1e-99), g.GetEdge().GetRequiredPValue())
}

// amount writes a return in the units that traders use for it.
func (e *evidence) amount(r float64) string {
	if e.difference {
		return fmt.Sprintf("%.4g price units", r)
	}
	return fmt.Sprintf("%.1f bps", r*1e4)
}

type notes []string

func (n *notes) addIf(holds bool, format string, args ...any) {
	if holds {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

// notes returns what a reader should know before trusting the figures, gravest first.
func (e *evidence) notes(g *pb.GateReport) []string {
	var n notes
	for _, name := range g.GetSuspectedLeaks() {
		n.addIf(true, "Column %q is a likely leak: it foretells returns too well to have been known at its bar's close.", name)
	}
	for _, w := range e.windows {
		n.addIf(w.skipped != nil, "Walk-forward window %d was not scored: %v.", w.number, w.skipped)
	}
	n.addIf(g.GetCostEstimated(), "No cost was given, so each round trip was charged the spread that the prices suggest, %s on average. "+
		"That leaves out fees and slippage: set cost_bps to your own.", e.amount(g.GetCost()))
	if len(e.all) >= minOpportunities {
		e.diagnose(&n, g)
	}
	if e.sources.sentiment != nil {
		e.noteNews(&n)
	}
	var unscored []string
	for _, s := range g.GetSymbols() {
		if s.GetUnfiltered().GetTrades() == 0 && len(e.all) > 0 {
			unscored = append(unscored, quote(&s.Name))
		}
	}
	n.addIf(len(unscored) > 0, "The verdict says nothing of %s, which had no walk-forward trades. The gate answers for them all the same.", some(unscored))
	e.noteTrades(&n)
	e.noteBars(&n)
	return n
}

func (e *evidence) diagnose(n *notes, g *pb.GateReport) {
	best := slices.MaxFunc(append([]*pb.Performance{g.GetUnfiltered()}, g.GetBaselines()...), func(a, b *pb.Performance) int {
		return int(sign(a.GetSharpe() - b.GetSharpe()))
	})
	n.addIf(best.GetSharpe() > g.GetFiltered().GetSharpe(), "On the same trades, %s did better than the %s: a Sharpe ratio of %.3f per opportunity, against %.3f.",
		best.GetName(), g.GetFiltered().GetName(), best.GetSharpe(), g.GetFiltered().GetSharpe())
	n.addIf(g.GetFiltered().GetMeanReturn() > 0 && g.GetLate() != nil && g.GetLate().GetMeanReturn() < g.GetFiltered().GetMeanReturn()/2,
		"Entering one bar late leaves %s a trade, of %s: the result depends on trading at the signal's own close.",
		e.amount(g.GetLate().GetMeanReturn()), e.amount(g.GetFiltered().GetMeanReturn()))

	fit := func(model string, c *pb.Classification) {
		train, test := c.GetTrainingRocAuc(), c.GetRocAuc()
		scores := fmt.Sprintf("ROC-AUC %.2f in training, %.2f out of sample", train, test)
		switch {
		case train > test+0.1:
			n.addIf(true, "The %s over-fits (%s): much of what it learned was noise.", model, scores)
		case test > train+0.05:
			n.addIf(true, "The %s does suspiciously better on new data than on its own (%s): look for a leak, or a lucky period.", model, scores)
		case train < 0.55:
			n.addIf(true, "The %s under-fits (%s): it is too simple, or its inputs say little.", model, scores)
		}
	}
	if g.GetPrimary() != nil {
		fit("primary model", g.GetPrimary())
	}
	fit("meta-model", g.GetMeta())
}

func (e *evidence) noteNews(n *notes) {
	quiet := 0
	for i := range e.symbols {
		for _, silence := range e.symbols[i].silences() {
			quiet += int(bit(silence == NewsBars))
		}
	}
	n.addIf(10*quiet > e.bars(), "%d of %d bars have no headline in the %d before them. The gate learned from them as from a quiet market.", quiet, e.bars(), NewsBars)
	limit := e.final.MaxSilence
	n.addIf(limit > 0, "After more than %d bars with no headline, the gate takes the feed to have stopped, and refuses orders.", limit)
	n.addIf(limit == 0, "The news is too sparse for the gate to tell a feed that has stopped from a quiet market, so watch the feed yourself.")
}

func (e *evidence) noteTrades(n *notes) {
	unmatched := e.unmatched(e.final.set.Lookback())
	n.addIf(len(unmatched) > 0, "%d of %d trades were left out, since their symbol has no bars then, or fewer than %d closed ones: %s.",
		len(unmatched), len(e.trades.GetTime()), e.final.set.Lookback(), some(each(unmatched, quote)))
	open := 0
	for _, net := range e.trades.GetNetReturn() {
		open += int(bit(math.IsNaN(net)))
	}
	n.addIf(open > 0, "%d trades are still open. Nothing was learned from them, and those in the walk-forward windows were valued at the last close.", open)
	var unused []string
	for _, c := range e.columns {
		if !slices.ContainsFunc(e.final.Columns, func(used column) bool { return used.Name == c.Name }) {
			unused = append(unused, c.Name)
		}
	}
	n.addIf(len(unused) > 0, "The trades' columns %s were not used; to learn from one, list it under meta_features.", some(each(unused, quote)))
}

// splitLike is the fall in one bar, or its inverse, that could be a 3-for-2 split.
const splitLike = 0.7

func (e *evidence) noteBars(n *notes) {
	var (
		jumps                                []string
		noOpen, noVolume, flat, inconsistent int
	)
	for i := range e.symbols {
		s := &e.symbols[i]
		usual := float64(e.final.markets[s.Symbol].Scale)
		for bar := 1; bar < s.Len() && !e.difference; bar++ {
			from, to := s.Close[bar-1], s.Close[bar]
			if ratio := min(from, to) / max(from, to); ratio < splitLike && 1-ratio > 10*usual {
				jumps = append(jumps, strings.TrimSpace(fmt.Sprintf("%s %s (%.6g to %.6g)", quoteIfAny(s.Symbol), bars.Format(s.Time[bar]), from, to)))
			}
		}
		for _, v := range s.Open {
			noOpen += int(bit(v == 0 || math.IsNaN(v)))
		}
		for _, v := range s.Volume {
			noVolume += int(bit(!(v > 0)))
		}
		for bar := range min(len(s.High), len(s.Low)) {
			flat += int(bit(s.High[bar] == s.Low[bar]))
			inconsistent += int(bit(s.High[bar] < s.Close[bar] || s.Low[bar] > s.Close[bar]))
		}
	}
	n.addIf(len(jumps) > 0, "The close jumps as it would in a split, and was left as it is: %s. If that was a split, use adjusted prices.", some(jumps))
	var faults notes
	faults.addIf(noOpen > 0, "%d have no open", noOpen)
	faults.addIf(noVolume > 0, "%d have no volume", noVolume)
	faults.addIf(flat > 0, "%d have a high equal to the low", flat)
	faults.addIf(inconsistent > 0, "%d close outside their range", inconsistent)
	n.addIf(len(faults) > 0, "Of %d bars, %s. They were kept.", e.bars(), strings.Join(faults, ", "))
}

func quote(text *string) string { return fmt.Sprintf("%q", *text) }

func quoteIfAny(text string) string {
	if text == "" {
		return ""
	}
	return quote(&text)
}

// some lists the first few items, and counts the rest.
func some(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
