package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// fitsAtOnce bounds the fits that run side by side, and so the memory.
const fitsAtOnce = 2

// trainGate fits a gate before each walk-forward window and scores it there. Only
// those scores are reported. The gate that is stored is fitted to all the history.
func trainGate(ctx context.Context, spec *pb.Spec, data *pb.Dataset, o TrainOptions) (*training, error) {
	o.Progress("checking the data", 0)
	h, err := newHistory(spec, data, 0)
	if err != nil {
		return nil, err
	}
	windows := planWindows(spec, h)
	feeds, err := loadSources(spec, o.Sources)
	if err != nil {
		return nil, err
	}
	if len(windows) > 0 {
		if err := feeds.checkUnseen(spec, windows[0].start); err != nil {
			return nil, err
		}
	}
	if err := feeds.attach(ctx, spec, h, data, func(symbol string) string { return symbol }); err != nil {
		return nil, err
	}
	tried := specDigest(spec)
	if err := settle(spec, h); err != nil {
		return nil, err
	}
	attempt, tries := o.Tries.add(tried, ownInputsOf(spec, h), windows)

	var (
		final *fitted
		mu    sync.Mutex
		steps int
		slots = make(chan struct{}, fitsAtOnce)
	)
	step := func(stage string) {
		mu.Lock()
		defer mu.Unlock()
		steps++
		o.Progress(stage, 0.9*float64(steps)/float64(fitSteps*(len(windows)+1)))
	}
	err = parallel.Each(ctx, len(windows)+1, func(i int) (err error) {
		slots <- struct{}{}
		defer func() { <-slots }()
		if i == 0 { // the longest fits start first
			final, err = fit(ctx, spec, h, false, step)
			return err
		}
		w := &windows[len(windows)-i]
		w.fitted, err = fit(ctx, spec, h.before(w.start), true, step)
		if errors.Is(err, errTooLittleHistory) || errors.Is(err, learn.ErrOneClass) {
			w.skipped = err
			return nil
		} else if err != nil {
			return err
		}
		// Left out, open trades would flatter a strategy that holds on to its losers.
		marked := *h
		marked.marksOpen = true
		return w.score(ctx, &marked)
	})
	if err != nil {
		return nil, err
	}

	o.Progress("writing the report", 0.9)
	e := newEvidence(h, final, windows)
	report, err := e.report(ctx, tries, data.GetFactors())
	if err != nil {
		return nil, err
	}
	final.watched = final.watch(final.sample)
	t := &training{spec: final.spec, predictor: final.gate, probes: final.probes(h)}
	t.Report, t.Profile = report, profileOf(h, final, report)
	t.Profile.Attempt = attempt
	if o.Trades {
		t.Trades = e.scoredTrades()
	}
	return t, nil
}

// settle fills in the parts of a spec that depend on the data, and checks that the
// two agree.
func settle(spec *pb.Spec, h *history) error {
	hasSide := func(s *symbol) bool { return len(s.Side) > 0 }
	if spec.GetPrimary() == pb.Primary_PRIMARY_UNSPECIFIED {
		if spec.Primary = pb.Primary_PRIMARY_FOREST; h.trades != nil || h.any(hasSide) {
			spec.Primary = pb.Primary_PRIMARY_OWN
		}
	}
	switch search := spec.GetSearch(); {
	case h.clock.Interval <= 0:
		return invalid("%w: %d bars", errTooLittleHistory, h.bars())
	case h.trades != nil && !ownSide(spec):
		return invalid("spec: trades are their own primary, so primary cannot be %v", spec.GetPrimary())
	case h.givenOutcomes() && len(search.GetAlpha()) > 0:
		return invalid("spec: search.alpha has nothing to change, since the trades come with their outcomes")
	}
	if ownSide(spec) && h.trades == nil {
		if err := h.needSides(); err != nil {
			return err
		}
	}
	for _, c := range wantedColumns(spec) {
		if filled, err := c.learn(h); err != nil {
			return err
		} else if !filled {
			return invalid("column %q is empty in every row", c.Name)
		}
	}
	if spec.MaxBarAge == nil {
		spec.MaxBarAge = durationpb.New(defaultBarAge(h.clock))
	}
	return checkTouches(spec, h)
}

func (h *history) needSides() error {
	for i := range h.symbols {
		if s := &h.symbols[i]; len(s.Side) == 0 {
			return invalid("%s: the primary is your own strategy, so it needs the column side, or trades", where(&s.Series))
		}
	}
	return nil
}

// defaultBarAge is two bars of trading time. Daily bars with no session get five
// days, to outlast a long weekend.
func defaultBarAge(c bars.Clock) time.Duration {
	age := 2 * min(c.Interval, math.MaxInt64/2)
	switch {
	case c.Intraday():
		return age
	case c.Session == nil:
		return max(age, 5*bars.Day)
	}
	opens, closes := c.Session.Hours(0)
	return age / bars.Day * time.Duration(closes-opens)
}

// planWindows cuts the last part of the history into windows with equally many orders.
func planWindows(spec *pb.Spec, h *history) (windows []window) {
	var times []int64
	for i := range h.symbols {
		s := &h.symbols[i]
		for _, o := range s.orders {
			times = append(times, s.Time[o.Bar])
		}
	}
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	count, share := int(spec.GetEvaluation().GetWindows()), spec.GetEvaluation().GetShare()
	for i := range count {
		start := times[int(float64(len(times)-1)*(1-share+share*float64(i)/float64(count)))]
		if i > 0 {
			windows[i-1].end = start
		}
		windows = append(windows, window{number: i + 1, start: start, end: math.MaxInt64})
	}
	return windows
}

func profileOf(h *history, f *fitted, report *pb.Report) *pb.Profile {
	first, last := h.span()
	p := &pb.Profile{
		Verdict: report.GetVerdict(), ExpectedPrecision: report.GetGate().GetFiltered().GetPrecision(),
		Data: &pb.DataSummary{Fingerprint: h.fingerprint(&f.layout), Rows: int32(h.bars()), StartTime: timestamp(first), EndTime: timestamp(last)},
		Contract: &pb.Contract{
			Lookback: int32(f.set.Lookback()), Interval: durationpb.New(h.clock.Interval), Columns: f.needs(),
			OwnSide: ownSide(f.spec), MaxBarAge: f.spec.GetMaxBarAge(), Session: f.spec.GetSession(),
			Categorical: f.spec.GetCategorical(), Headlines: f.sources.sentiment != nil,
		},
	}
	for _, name := range f.sources.contract().GetColumns() {
		if !slices.Contains(p.Contract.Columns, name) {
			p.Contract.Columns = append(p.Contract.Columns, name)
		}
	}
	if len(h.symbols) > 1 || h.symbols[0].Symbol != "" {
		p.Contract.Symbols = each(h.symbols, func(s *symbol) string { return s.Symbol })
	}
	switch leaks := report.GetGate().GetSuspectedLeaks(); {
	case len(leaks) > 0:
		p.Objection = fmt.Sprintf("column %q is a likely leak: it seems to know the future", leaks[0])
	case p.GetVerdict() == pb.Verdict_VERDICT_TOO_LITTLE_DATA:
		p.Objection = "there is too little data to show an edge"
	case p.GetVerdict() != pb.Verdict_VERDICT_EDGE:
		p.Objection = "it shows no edge"
	}
	return p
}
