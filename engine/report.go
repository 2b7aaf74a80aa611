package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/score"
)

// How many points the report's lines have, whatever the size of the data.
const (
	curvePoints  = 100
	seriesPoints = 1000
)

// evidence is all that training a gate has found.
type evidence struct {
	*ledger
	final   *fitted
	windows []window
	all     []opportunity // in time order
}

func newEvidence(h *history, final *fitted, windows []window) *evidence {
	e := &evidence{final: final, windows: windows}
	e.all = slices.Concat(each(windows, func(w *window) []opportunity { return w.opportunities })...)
	e.ledger = newLedger(h, e.all, final.exits.Difference)
	rest := e.all
	for i := range windows {
		n := len(windows[i].opportunities)
		w := &windows[i]
		if w.opportunities, rest = rest[:n], rest[n:]; n > 0 {
			// Each fit numbers its regimes by itself. The report uses the stored gate's.
			like := w.hidden.Match(final.hidden)
			for j := range w.opportunities {
				w.opportunities[j].regime = like[w.opportunities[j].regime]
			}
		}
	}
	return e
}

func always(*opportunity) bool     { return true }
func approved(o *opportunity) bool { return o.Approved() }

func (e *evidence) report(ctx context.Context, tries int, factors *pb.Rows) (*pb.Report, error) {
	g := &pb.GateReport{
		CostEstimated: estimatesCost(e.final.spec, e.history), Threshold: e.final.meta.threshold, F1Threshold: e.final.f1Threshold,
		SuspectedLeaks: e.leaks(), Search: e.final.trials, Losses: e.final.losses, Thresholds: e.thresholds(), RegimePath: e.regimePath(),
		Plan: e.planReport(),
	}
	r := &pb.Report{Details: &pb.Report_Gate{Gate: g}}

	var unfiltered, filtered, excess []float64
	g.Unfiltered, unfiltered, _ = e.perform("taking every trade", e.all, always)
	g.Filtered, filtered, excess = e.perform(metas[e.final.spec.GetMeta()].name, e.all, approved)
	g.Equity = e.equity(unfiltered, filtered)
	if !e.givenOutcomes() && !e.final.exits.Late {
		late := e.enteredLate()
		g.Late, _, _ = newLedger(e.history, late, e.difference).perform("entered one bar late", late, approved)
	}
	if i := slices.IndexFunc(e.windows, func(w window) bool { return w.fitted != nil }); i >= 0 {
		for b, baseline := range e.windows[i].baselines {
			p, _, _ := e.perform(baseline.name, e.all, func(o *opportunity) bool { return o.baselines>>b&1 == 1 })
			g.Baselines = append(g.Baselines, p)
		}
	}

	r.Verdict, g.Edge = verdictOn(filtered, excess, len(e.all), tries)
	g.Edge.GainOverPrimary = g.GetFiltered().GetAnnualSharpe() - g.GetUnfiltered().GetAnnualSharpe()
	for i := range e.all {
		o := &e.all[i]
		if g.Cost += (o.gross - o.net) / float64(len(e.all)); o.Approved() {
			g.Edge.BreakEvenCost += o.gross / float64(g.GetFiltered().GetTrades())
		}
	}

	g.Primary, g.Meta = e.classifications()
	g.Windows, g.Symbols, g.Regimes = e.slices(g.GetFiltered().GetPrecision())
	if err := e.importances(ctx, g); err != nil {
		return nil, err
	}
	r.Summary, r.Notes = e.summary(r.GetVerdict(), g), e.notes(g)
	if factors != nil {
		var err error
		if g.Attribution, err = attribute(e.periods, filtered, factors); err != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("The returns could not be put down to factors: %v.", err))
		}
	}
	return r, nil
}

// perform reports on the taken trades, and returns what mark gives for them.
func (l *ledger) perform(name string, trades []opportunity, taken func(*opportunity) bool) (p *pb.Performance, net, excess []float64) {
	var t tally
	for i := range trades {
		t.add(&trades[i], taken(&trades[i]))
	}
	net, excess = l.mark(trades, taken)
	p = t.performance()
	p.Name, p.AnnualSharpe = name, l.annualSharpe(net)
	return p, net, excess
}

func (t *tally) add(o *opportunity, taken bool) {
	if t.offer(o.paid()); taken {
		t.take(o.net)
	}
}

func (t *tally) performance() *pb.Performance {
	c := t.confusion()
	return &pb.Performance{
		Trades: int32(t.taken), Precision: c.Precision(), Recall: c.Recall(), F1: c.F1(),
		MeanReturn: t.sum / float64(max(1, t.taken)), Sharpe: t.sharpe(),
	}
}

// enteredLate returns the opportunities with the outcomes of entering a bar later.
func (e *evidence) enteredLate() []opportunity {
	late := slices.Clone(e.all)
	groups := map[[2]int32][]*opportunity{}
	for i := range late {
		key := [2]int32{late[i].symbol, int32(late[i].window)}
		groups[key] = append(groups[key], &late[i])
	}
	for key, group := range groups {
		s, w := &e.symbols[key[0]], &e.windows[key[1]]
		rules := w.exits
		rules.Late = true
		orders := each(group, func(o **opportunity) Order { return (*o).Order })
		signals := each(group, func(o **opportunity) signal { return signal{(*o).Primary, (*o).Sigma} })
		for i, o := range rules.outcomes(e.history, s, w.costs[s.Symbol], orders, signals) {
			group[i].outcome = o
		}
	}
	return slices.DeleteFunc(late, func(o opportunity) bool { return !o.ended() })
}

func (e *evidence) equity(unfiltered, filtered []float64) *pb.Equity {
	total := func(gains []float64) []float32 {
		var sum float64
		return thin(each(gains, func(gain *float64) float32 { sum += *gain; return float32(sum) }), seriesPoints)
	}
	return &pb.Equity{Time: thin(e.periods, seriesPoints), Unfiltered: total(unfiltered), Filtered: total(filtered)}
}

// thresholds returns what a range of thresholds would have approved.
func (e *evidence) thresholds() (points []*pb.ThresholdPoint) {
	if len(e.all) == 0 {
		return nil
	}
	var t tally
	low, high := 1.0, 0.0
	for i := range e.all {
		t.offer(e.all[i].paid())
		low, high = min(low, float64(e.all[i].MetaProbability)), max(high, float64(e.all[i].MetaProbability))
	}
	// Band b holds the probabilities above threshold b, up to the next.
	low, step := low-1e-6, (high-low+1e-6)/curvePoints
	var bands [curvePoints][]float64
	for i := range e.all {
		b := min(int(math.Ceil((float64(e.all[i].MetaProbability)-low)/step))-1, curvePoints-1)
		bands[b] = append(bands[b], e.all[i].net)
	}
	for b, returns := range slices.Backward(bands[:]) {
		for _, net := range returns {
			t.take(net)
		}
		points = append(points, &pb.ThresholdPoint{Threshold: low + float64(b)*step, Performance: t.performance()})
	}
	slices.Reverse(points)
	return points
}

// classifications scores the primary model, if there is one, and the meta-model.
func (e *evidence) classifications() (primary, meta *pb.Classification) {
	var t tally
	for i := range e.all {
		t.add(&e.all[i], e.all[i].Approved())
	}
	p, y := each(e.all, func(o *opportunity) float32 { return o.MetaProbability }), each(e.all, func(o *opportunity) uint8 { return bit(o.paid()) })
	meta = classification(p, y, t.confusion(), e.trainingAUC(func(f *fitted) float64 { return f.metaAUC }))
	if e.final.first == nil {
		return nil, meta
	}
	p, y = p[:0], y[:0]
	for i := range e.all {
		if o := &e.all[i]; o.trend != 0 {
			p, y = append(p, o.PrimaryProbability), append(y, bit(o.trend > 0))
		}
	}
	return classification(p, y, score.Confuse(p, y, 0.5), e.trainingAUC(func(f *fitted) float64 { return f.primaryAUC })), meta
}

// trainingAUC averages a score over the windows' gates, by their opportunities.
func (e *evidence) trainingAUC(of func(*fitted) float64) (mean float64) {
	for _, w := range e.windows {
		if len(w.opportunities) > 0 {
			mean += of(w.fitted) * float64(len(w.opportunities)) / float64(len(e.all))
		}
	}
	return mean
}

func classification(p []float32, y []uint8, c score.Confusion, trainingAUC float64) *pb.Classification {
	curve := func(points []score.Point) *pb.Curve {
		return &pb.Curve{
			X: each(points, func(p *score.Point) float32 { return float32(p.X) }),
			Y: each(points, func(p *score.Point) float32 { return float32(p.Y) }),
		}
	}
	ranking := score.Rank(p, y)
	return &pb.Classification{
		RocAuc: ranking.AUC(), PrAuc: ranking.AveragePrecision(), LogLoss: score.LogLoss(p, y), Accuracy: c.Accuracy(), TrainingRocAuc: trainingAUC,
		Roc: curve(ranking.ROC(curvePoints)), PrecisionRecall: curve(ranking.PrecisionRecall(curvePoints)), Calibration: curve(score.Reliability(p, y, 10)),
		Confusion: &pb.Confusion{
			TruePositive: int32(c.TruePositives), FalsePositive: int32(c.FalsePositives),
			FalseNegative: int32(c.FalseNegatives), TrueNegative: int32(c.TrueNegatives),
		},
	}
}

// slices returns the results by window, symbol and regime.
func (e *evidence) slices(precision float64) (windows, symbols, regimes []*pb.Slice) {
	numbered := func(what string) func(int) string {
		return func(i int) string { return fmt.Sprintf("%s %d", what, i+1) }
	}
	return e.sliceBy(precision, len(e.windows), numbered("window"), func(o *opportunity) int { return int(o.window) }),
		e.sliceBy(precision, len(e.symbols), func(i int) string { return e.symbols[i].Symbol }, func(o *opportunity) int { return int(o.symbol) }),
		e.sliceBy(precision, len(e.final.regimes), numbered("regime"), func(o *opportunity) int { return int(o.regime) })
}

// priorTrades is the weight of the overall hit rate in that of a slice.
const priorTrades = 10

func (e *evidence) sliceBy(precision float64, n int, name func(int) string, group func(*opportunity) int) (out []*pb.Slice) {
	type part struct {
		all, approved tally
		first, last   int64
		// independent counts the approved trades that overlap no earlier one counted.
		independent int
		busyUntil   map[int32]int32
	}
	parts := make([]part, n)
	for i := range e.all {
		o := &e.all[i]
		p := &parts[group(o)]
		if p.last = o.time; p.busyUntil == nil {
			p.first, p.busyUntil = o.time, map[int32]int32{}
		}
		p.all.add(o, true)
		if p.approved.add(o, o.Approved()); o.Approved() && o.entry >= p.busyUntil[o.symbol] {
			p.independent, p.busyUntil[o.symbol] = p.independent+1, o.exit
		}
	}
	for i, p := range parts {
		s := &pb.Slice{Name: name(i), Unfiltered: p.all.performance(), Filtered: p.approved.performance()}
		if p.all.taken > 0 {
			s.StartTime, s.EndTime = timestamp(p.first), timestamp(p.last)
		}
		rate := score.HitRate(s.GetFiltered().GetPrecision()*float64(p.independent), float64(p.independent), precision, priorTrades)
		s.HitRate, s.HitRateLow, s.HitRateHigh = rate.Mean, rate.Low, rate.High
		out = append(out, s)
	}
	return out
}

func (h *history) longest() *symbol {
	longest := &h.symbols[0]
	for i := range h.symbols {
		if h.symbols[i].Len() > longest.Len() {
			longest = &h.symbols[i]
		}
	}
	return longest
}

// regimePath returns the stored gate's view of the longest symbol's history.
func (e *evidence) regimePath() *pb.RegimePath {
	s, g := e.longest(), e.final
	at := thin(learn.Span(g.set.Lookback()-1, s.Len()), seriesPoints)
	rows := make([]float32, len(at)*g.width())
	g.set.Rows(rows, g.width(), &s.Series, g.market(s.Symbol), at)
	path := &pb.RegimePath{Symbol: s.Symbol}
	for i, bar := range at {
		path.Time, path.Close = append(path.Time, s.Time[bar]), append(path.Close, float32(s.Close[bar]))
		path.Regime = append(path.Regime, int32(g.regime(rows[i*g.width():])))
	}
	return path
}

func (e *evidence) scoredTrades() *pb.ScoredTrades {
	return &pb.ScoredTrades{
		Time:            each(e.all, func(o *opportunity) int64 { return o.time }),
		Symbol:          each(e.all, func(o *opportunity) string { return e.symbols[o.symbol].Symbol }),
		Side:            each(e.all, func(o *opportunity) int32 { return o.Primary }),
		MetaProbability: each(e.all, func(o *opportunity) float64 { return float64(o.MetaProbability) }),
		Approved:        each(e.all, approved),
		ExitTime:        each(e.all, func(o *opportunity) int64 { return e.symbols[o.symbol].Time[o.exit] }),
		NetReturn:       each(e.all, func(o *opportunity) float64 { return o.net }),
		Window:          each(e.all, func(o *opportunity) int32 { return int32(o.window) + 1 }),
		TradeId:         e.tradeIDs(each(e.all, func(o *opportunity) Order { return o.Order })),
	}
}
