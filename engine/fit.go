package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/feature"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/score"
	"github.com/metagate/metagate/engine/split"
)

// minExamples is the fewest labelled examples that a model is fitted to.
const minExamples = 50

var errTooLittleHistory = errors.New("too little history")

// A fitted gate comes with what its fit found on the way, for the report.
type fitted struct {
	*gate
	spec        *pb.Spec
	costs       map[string]cost
	baselines   []baseline
	contest     *contest
	f1Threshold float64
	losses      *pb.Losses
	trials      []*pb.Trial
	// The ROC-AUC of each model on rows that it was trained on.
	primaryAUC, metaAUC float64
	// sample is some of the examples' rows, spread over the history.
	sample []float32
}

// A baseline is a simpler judge of the same trades.
type baseline struct {
	name string
	judge
}

// fit learns a gate from a history, which holds nothing that the gate may not know.
// It calls step after each of its fitSteps stages.
func fit(ctx context.Context, spec *pb.Spec, h *history, withBaselines bool, step func(stage string)) (*fitted, error) {
	f := &fitted{spec: spec}
	if err := f.studyMarkets(ctx, h); err != nil {
		return nil, err
	}
	ex, err := f.examples(ctx, h)
	if err != nil {
		return nil, err
	}
	for _, i := range thin(ex.byTime, sampleRows) {
		f.sample = append(f.sample, ex.row(i)...)
	}
	step("growing the primary model")

	votes, err := f.fitPrimary(ctx, ex)
	if err != nil {
		return nil, err
	}
	if withBaselines && makesPlans(spec) {
		if f.contest, err = f.newContest(ctx, ex); err != nil {
			return nil, err
		}
	}
	step("training the meta-model")

	signals := make([]signal, ex.len())
	for i, vote := range votes {
		row := ex.row(int32(i))
		signals[i] = signal{f.sideOf(row, vote), row[f.sigma]}
	}
	f.searchBarrier(ex, signals)
	trades, err := f.metaLabel(ex, votes, signals)
	if err != nil {
		return nil, err
	}
	if err := f.fitMeta(ctx, trades, withBaselines); err != nil {
		return nil, err
	}
	step("scoring")
	return f, nil
}

const (
	fitSteps   = 3
	sampleRows = 4096
)

// studyMarkets learns what needs no labels: each symbol's habits and cost, the
// regimes, and the categories of the user's columns.
func (f *fitted) studyMarkets(ctx context.Context, h *history) error {
	if !h.any(func(s *symbol) bool { return s.Len() > minExamples }) {
		return invalid("%w: %d bars", errTooLittleHistory, h.bars())
	}
	l, err := layoutFor(f.spec, h)
	if err != nil {
		return err
	}
	f.gate = &gate{exits: exitsOf(f.spec, h.clock.Intraday()), clock: h.clock, sources: h.sources, markets: map[string]*feature.Market{}}
	f.costs = map[string]cost{}
	series := each(h.symbols, func(s *symbol) *bars.Series { return &s.Series })
	markets := each(h.symbols, func(s *symbol) *feature.Market {
		m := &feature.Market{Clock: h.clock, Difference: inDifferences(f.spec), HighLow: l.HighLow}
		m.Habits = feature.Study(&s.Series, m)
		f.markets[s.Symbol], f.costs[s.Symbol] = m, givenCost(f.spec)
		if estimatesCost(f.spec, h) {
			f.costs[s.Symbol] = estimateSpread(s, m.Difference)
		}
		return m
	})
	regimes := f.spec.GetRegimes()
	if f.hidden, err = feature.FitRegimes(ctx, series, markets, int(regimes.GetStates()), int(regimes.GetWindow())); err != nil {
		return fmt.Errorf("regimes: %w", err)
	}
	f.inputs, err = newInputs(f.spec, l, f.hidden)
	return err
}

func estimatesCost(spec *pb.Spec, h *history) bool {
	return spec.CostBps == nil && spec.CostPerUnit == nil && !h.givenOutcomes()
}

// A lesson is labelled examples in time order, ready for a learner.
type lesson struct {
	learn.Data
	// Row i is decided at start[i], and its label reads bars up to end[i].
	start, end []int64
	// distinct is how many rows that did not overlap would teach as much.
	distinct float64
}

// newLesson gathers the chosen examples, given a way to append each one's inputs.
func newLesson(ex *examples, chosen []int32, targets []target, levels []int, inputs func(x []float32, i int32) []float32) *lesson {
	n := len(chosen)
	l := &lesson{start: make([]int64, n), end: make([]int64, n)}
	l.Data = learn.Data{X: make([]float32, 0, n*len(levels)), Levels: levels, Y: make([]uint8, n), Weight: make([]float32, n)}
	var labelled float64
	for row, i := range chosen {
		t := targets[i]
		l.X, l.Y[row], l.Weight[row], l.start[row], l.end[row] = inputs(l.X, i), t.class, t.weight, ex.times[i], t.known
		l.distinct, labelled = l.distinct+float64(t.weight), labelled+float64(bit(t.weight > 0))
	}
	for row := range l.Weight { // to a mean of 1, so that a penalty means the same whatever the overlap
		l.Weight[row] *= float32(labelled / max(l.distinct, math.SmallestNonzeroFloat32))
	}
	return l
}

// labelled returns those of the rows that have a label.
func (l *lesson) labelled(rows []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(rows), func(i int32) bool { return l.Weight[i] == 0 })
}

func (l *lesson) all() []int32 { return learn.Span(0, len(l.Y)) }

// gather returns the inputs and the classes of some rows.
func (l *lesson) gather(rows []int32) (x []float32, y []uint8) {
	x = make([]float32, 0, len(rows)*len(l.Levels))
	for _, i := range rows {
		x, y = append(x, l.Row(int(i))...), append(y, l.Y[i])
	}
	return x, y
}

// auc returns a model's ROC-AUC on a sample of the rows.
func (l *lesson) auc(model learn.Model, rows []int32) float64 {
	x, y := l.gather(thin(rows, sampleRows))
	p := make([]float32, len(y))
	model.Predict(p, x)
	return score.Rank(p, y).AUC()
}

func (f *fitted) folds(l *lesson) []split.Fold {
	e := f.spec.GetEvaluation()
	embargo := min(float64(e.GetEmbargo())*float64(f.clock.Interval), 1<<60)
	return split.Folds(l.start, l.end, int(e.GetFolds()), int64(embargo))
}

// outOfFold returns a vote on each row by a model that was fitted without the row's
// fold, or any row whose label overlaps it.
func (f *fitted) outOfFold(ctx context.Context, l *lesson, fitter learn.Fitter) ([]forest.Vote, error) {
	votes, folds := make([]forest.Vote, len(l.Y)), f.folds(l)
	return votes, parallel.Each(ctx, len(folds), func(k int) error {
		model, err := fitter(ctx, l.labelled(folds[k].Train), nil, f.seed(2+k))
		if err != nil {
			return err
		}
		lo, hi := int(folds[k].Test[0]), int(folds[k].Test[0])+len(folds[k].Test)
		new(workspace).vote(votes[lo:hi], model, l.X[lo*len(l.Levels):hi*len(l.Levels)])
		return nil
	})
}

// seed returns the seed of one of a fit's models.
func (f *fitted) seed(model int) uint64 { return uint64(f.spec.GetSeed())<<8 + uint64(model) }

// fitPrimary fits the primary model to trend labels, and returns a vote on each
// example that is out of fold. In-sample votes would teach the meta-model that the
// primary is nearly always right.
func (f *fitted) fitPrimary(ctx context.Context, ex *examples) ([]forest.Vote, error) {
	votes := make([]forest.Vote, ex.len())
	if ownSide(f.spec) {
		for i := range votes {
			votes[i] = ownVote(ex.row(int32(i))[f.side])
		}
		return votes, nil
	}
	l, plans := f.primaryLesson(ex, f.primary)
	train := l.labelled(l.all())
	if len(train) < minExamples {
		return nil, f.tooFew(ex, len(train), "have a trend label, which a flat window does not", primaryReach(f.spec))
	}
	fitter, err := f.preparePrimary(ctx, l, plans)
	if err != nil {
		return nil, unlearnable("trend labels", err)
	}
	if f.first, err = fitter(ctx, train, nil, f.seed(0)); err != nil {
		return nil, unlearnable("trend labels", err)
	}
	f.primaryAUC = l.auc(f.first, train)
	inTime, err := f.outOfFold(ctx, l, fitter)
	for row, i := range ex.byTime {
		votes[i] = inTime[row]
	}
	return votes, unlearnable("trend labels of a fold", err)
}

func (f *fitted) tooFew(ex *examples, n int, what string, reach int) error {
	return invalid("%w: of %d bars, %d %s, and a fit needs %d; each symbol's first %d bars only fill the lookback, and its last %d are unresolved",
		errTooLittleHistory, ex.bars(), n, what, minExamples, f.set.Lookback()-1, reach)
}

// unlearnable blames the data for labels that nothing can be learned from.
func unlearnable(labels string, err error) error {
	switch {
	case errors.Is(err, learn.ErrOneClass):
		return invalid("the %s are of %w, so there is nothing to learn", labels, learn.ErrOneClass)
	case errors.Is(err, learn.ErrNoRows):
		return invalid("%w: purging leaves none of the %s", errTooLittleHistory, labels)
	}
	return err
}
