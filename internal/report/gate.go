package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot/plotter"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A gate is the evidence for one, and the units of its returns.
type gate struct {
	*pb.GateReport
	units
}

func (g gate) headlines() []headline {
	if g.GetUnfiltered().GetTrades() == 0 {
		return nil
	}
	approved, all := g.results(g.GetFiltered()), g.results(g.GetUnfiltered())
	return []headline{
		{"Trades approved", approved.trades, "of " + all.trades + " proposed"},
		{"Share that paid", approved.paid, all.paid + " taking every trade"},
		{"Mean after costs", approved.mean, all.mean + " taking every trade"},
		{"Annual Sharpe ratio", approved.annual, all.annual + " taking every trade"},
		{"Break-even cost", g.breakEven(), g.amount(g.charged()) + " charged"},
	}
}

// sections leaves out the walk-forward evidence if there were no such trades.
func (g gate) sections() (sections []section) {
	if g.GetUnfiltered().GetTrades() > 0 {
		sections = []section{
			newSection("Did it make money?",
				"Every result is after costs, on walk-forward trades: each was decided by a model fitted only to what came before it.",
				g.equity(), g.comparison(), g.edgeTest(), g.costs()),
			attribution(g.GetAttribution()),
			g.thresholds(),
			newSection("Where did it work?", "", g.breakdowns()...),
			classification("How good is the meta-model?", "It gives the probability that a proposed trade pays.",
				g.GetMeta(), outcomes{"Approved", "Refused", "Paid", "Did not pay"}),
			classification("How good is the primary model?", "It gives the probability of a rising trend, and so picks the side.",
				g.GetPrimary(), outcomes{"Said rise", "Said fall", "Rose", "Fell"}),
			plans(g.GetPlan()),
			importance("What does the meta-model rely on?", g.GetMetaImportance()),
			importance("What does the primary model rely on?", g.GetPrimaryImportance()),
		}
	}
	return append(sections, newSection("How was the stored model fitted?", fittedLast,
		regimePath(g.GetRegimePath()), losses(g.GetLosses()), search(g.GetSearch())))
}

// results is a Performance in writing.
type results struct{ trades, paid, recall, f1, mean, sharpe, annual string }

func (u units) results(p *pb.Performance) results {
	if p.GetTrades() == 0 {
		return results{"0", none, none, none, none, none, none}
	}
	return results{
		count(p.GetTrades()), percent(p.GetPrecision()), percent(p.GetRecall()), fixed(p.GetF1(), 2),
		u.amount(p.GetMeanReturn()), fixed(p.GetSharpe(), 3), fixed(p.GetAnnualSharpe(), 2),
	}
}

// charged is the mean cost of the approved trades, if there are any. An estimated
// cost varies by window and symbol, so theirs can differ from that of all trades.
func (g gate) charged() float64 {
	if g.GetFiltered().GetTrades() == 0 || g.GetCost() == 0 {
		return g.GetCost()
	}
	return g.GetEdge().GetBreakEvenCost() - g.GetFiltered().GetMeanReturn()
}

func (g gate) breakEven() string {
	if g.GetFiltered().GetTrades() == 0 || g.GetEdge().GetBreakEvenCost() <= 0 {
		return none
	}
	return g.amount(g.GetEdge().GetBreakEvenCost())
}

func (g gate) equity() figure {
	e, c := g.GetEquity(), newTimeChart("gain, in multiples of the stake")
	if g.ofPrice {
		c.Y.Label.Text = "gain, in price units"
	}
	c.line("taking every trade", grey, points(e.GetTime(), e.GetUnfiltered()))
	c.line("approved by the gate", blue, points(e.GetTime(), e.GetFiltered()))
	c.across("", ink, 0)
	return c.figure(full, "Equity", "The running sum of returns, with the same stake in every trade and no compounding. "+
		"Trades overlap, so many stakes are at risk at once, and fewer with the filter: compare steadiness, not only height.")
}

func (g gate) comparison() figure {
	t := newTable("Trades taken", "Number", "Precision", "Recall", "F1", "Mean return", "Annual Sharpe", "Sharpe per opportunity")
	add := func(label cell, p *pb.Performance) {
		r := g.results(p)
		t.add(label, number(r.trades), number(r.paid), number(r.recall), number(r.f1), number(r.mean), number(r.annual),
			bar(r.sharpe, p.GetSharpe(), p.GetSharpe(), p.GetSharpe()))
	}
	add(chosenIf(true, "this gate: "+g.GetFiltered().GetName()), g.GetFiltered())
	if g.GetLate() != nil {
		add(text("this gate, "+g.GetLate().GetName()), g.GetLate())
	}
	simple := append([]*pb.Performance{g.GetUnfiltered()}, g.GetBaselines()...)
	for _, p := range simple {
		add(text(p.GetName()), p)
	}

	best := slices.MaxFunc(simple, func(a, b *pb.Performance) int { return cmp.Compare(a.GetSharpe(), b.GetSharpe()) })
	title := "This gate did at least as well as every simpler choice"
	if best.GetSharpe() > g.GetFiltered().GetSharpe() {
		title = fmt.Sprintf("A simpler choice, “%s”, did better than this gate", best.GetName())
	}
	if max(best.GetSharpe(), g.GetFiltered().GetSharpe()) <= 0 {
		title += ", and none made money"
	}
	return t.figure(full, title, "Each row chose among the same proposed trades. Precision is the share of its trades that paid, "+
		"and recall its share of all that would have. The last column ranks them, counting a refused trade as a return of 0.")
}

func (g gate) edgeTest() figure {
	t, e := newTable(), g.GetEdge()
	if g.GetFiltered().GetTrades() > 0 {
		t.fact("t-statistic", fixed(e.GetTStatistic(), 2))
		t.fact("p-value", chance(e.GetPValue()))
		t.fact("Deflated Sharpe ratio", percent(e.GetDeflatedSharpe()))
	}
	t.fact("Tries under this name", count(e.GetTries()))
	t.fact("An edge needs a p-value below", chance(e.GetRequiredPValue()))
	return t.figure(half, "The test of an edge", "The p-value is the chance that luck would do this well, after costs and the market's drift. "+
		"The deflated Sharpe ratio is the probability that the result beats the luckiest of that many tries.")
}

func (g gate) costs() figure {
	t, source := newTable(), "given in the spec"
	if g.GetCostEstimated() {
		source = "the spread, estimated from the bars"
	}
	t.fact("Charged for a round trip", g.amount(g.charged()))
	t.fact("Source of that cost", source)
	t.fact("Break-even cost", g.breakEven())
	t.fact("Annual Sharpe gained by filtering", fixed(g.GetEdge().GetGainOverPrimary(), 2))
	t.fact("Suspected leaks", cmp.Or(list(g.GetSuspectedLeaks()), "none"))
	return t.figure(half, "The margin of safety", "If fees, spread and slippage together reach the break-even cost, nothing is left. "+
		"There is none if the trades lose even for free. A leak is a column that seems to know the future.")
}

func (g gate) thresholds() section {
	tried := g.GetThresholds()
	if lowest := min(g.GetThreshold(), g.GetF1Threshold()); len(tried) > 0 && lowest < tried[0].GetThreshold() {
		// The first point approves every trade, and so does any lower threshold.
		tried = append([]*pb.ThresholdPoint{{Threshold: lowest, Performance: tried[0].GetPerformance()}}, tried...)
	}
	curve := func(of func(*pb.Performance) float64) plotter.XYs {
		return points(each(tried, (*pb.ThresholdPoint).GetThreshold),
			each(tried, func(p *pb.ThresholdPoint) float64 { return of(p.GetPerformance()) }))
	}
	rates, sharpe := newChart("threshold", ""), newChart("threshold", "")
	rates.Y.Min, rates.Y.Max = 0, 1
	rates.line("precision", blue, curve((*pb.Performance).GetPrecision))
	rates.line("recall", grey, curve((*pb.Performance).GetRecall))
	rates.line("F1", teal, curve((*pb.Performance).GetF1))
	sharpe.line("Sharpe per opportunity", blue, curve((*pb.Performance).GetSharpe))
	sharpe.Y.Min, sharpe.Y.Max = min(0, sharpe.Y.Min), max(0, sharpe.Y.Max)
	for _, c := range []*chart{rates, sharpe} {
		c.upright("chosen, "+fixed(g.GetThreshold(), 3), ink, g.GetThreshold())
		c.upright("F1's choice, "+fixed(g.GetF1Threshold(), 3), orange, g.GetF1Threshold())
	}
	sharpe.across("", grey, 0)
	return newSection("What would another threshold have done?",
		"A trade is approved when its probability is above the threshold. The marks are the stored model's; each window chose its own.",
		rates.figure(half, "Precision, recall and F1",
			"A higher threshold should take fewer and better trades. The right end rests on very few."),
		sharpe.figure(half, "Sharpe ratio",
			"A broad hill is safer than a spike. Its peak is known only in hindsight, so do not tune to it."))
}

// mostSymbols is the most that the page lists.
const mostSymbols = 500

func (g gate) breakdowns() []figure {
	figures := []figure{
		g.breakdown("By window", g.GetWindows(), "An edge should show in most windows. Sharpe is per opportunity. The hit rate is the share of approved "+
			"trades that paid, drawn towards the overall share where trades are few; its 95% interval allows for overlapping trades."),
		g.breakdown("By regime", g.GetRegimes(), "Regime 1 is the calmest. A useful gate approves more where the proposed trades do better."),
	}
	if len(g.GetSymbols()) < 2 {
		return figures
	}
	symbols := slices.SortedStableFunc(slices.Values(g.GetSymbols()), func(a, b *pb.Slice) int {
		return cmp.Compare(b.GetFiltered().GetSharpe(), a.GetFiltered().GetSharpe())
	})
	reading := "From the highest Sharpe ratio to the lowest. Among many symbols, some lead by luck."
	if n := len(symbols); n > mostSymbols {
		symbols = slices.Delete(symbols, mostSymbols/2, n-mostSymbols/2)
		reading += fmt.Sprintf(" The middle %s of %s are left out.", count(n-mostSymbols), count(n))
	}
	return append(figures, g.breakdown("By symbol", symbols, reading))
}

func (g gate) breakdown(title string, parts []*pb.Slice, reading string) figure {
	t := newTable("", "From", "To", "Proposed", "Their mean", "Approved", "Their mean", "Sharpe", "Hit rate (95% interval)")
	for _, s := range parts {
		approved, all, hitRate := g.results(s.GetFiltered()), g.results(s.GetUnfiltered()), number(none)
		if s.GetFiltered().GetTrades() > 0 {
			label := fmt.Sprintf("%.0f%% (%.0f–%.0f)", 100*s.GetHitRate(), 100*s.GetHitRateLow(), 100*s.GetHitRateHigh())
			hitRate = bar(label, s.GetHitRate(), s.GetHitRateLow(), s.GetHitRateHigh())
		}
		t.add(name(s.GetName()), number(date(s.GetStartTime())), number(date(s.GetEndTime())),
			number(all.trades), number(all.mean), number(approved.trades), number(approved.mean), number(approved.sharpe), hitRate)
	}
	return t.figure(full, title, reading)
}
