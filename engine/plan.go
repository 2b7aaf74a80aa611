package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/feature"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/transformer"
)

// This file holds what a Transformer primary adds to a gate: rows that carry earlier
// bars, targets that are plans, and the plans in Predict and the report. To the rest
// of the gate it is one more classifier, whose probability is its first step's.

// transformers has no learner, since a Transformer needs plans as well as classes.
var transformers = family{name: "Transformer", load: asModel(transformer.Load)}

func makesPlans(spec *pb.Spec) bool { return spec.GetPrimary() == pb.Primary_PRIMARY_TRANSFORMER }

func (c *specCheck) transformer(s *pb.Spec) {
	if !makesPlans(s) {
		c.require(s.Transformer == nil, "transformer goes with PRIMARY_TRANSFORMER, and only with it")
		return
	}
	t := section(&s.Transformer)
	setting(c, "transformer.bars", &t.Bars, 20, 1, transformer.MaxBars)
	setting(c, "transformer.steps", &t.Steps, 5, 1, transformer.MaxSteps)
	setting(c, "transformer.neutral_t", &t.NeutralT, 3, 0, 100)
	setting(c, "transformer.width", &t.Width, 16, 2, transformer.MaxWidth)
	setting(c, "transformer.heads", &t.Heads, 2, 1, t.GetWidth())
	setting(c, "transformer.layers", &t.Layers, 1, 1, transformer.MaxLayers)
	setting(c, "transformer.epochs", &t.Epochs, 2, 1, 1000)
	setting(c, "transformer.learning_rate", &t.LearningRate, 0.003, 1e-9, 1)
	c.require(t.GetWidth()%max(1, t.GetHeads()) == 0, "transformer.heads is %d; it must divide the width, %d", t.GetHeads(), t.GetWidth())
	c.require(s.GetSelection().GetMethod() == pb.Selection_SELECTION_UNSPECIFIED, "selection is not for PRIMARY_TRANSFORMER, which reads every feature")
}

// earlierBars is how many bars before an order's own have their patterns in its row.
func earlierBars(spec *pb.Spec) int { return max(0, int(spec.GetTransformer().GetBars())-1) }

// A past is the end of a row: the patterns of the earlier bars, oldest first. The
// user's columns are not among them, since an order may bring its own.
type past struct {
	patterns *feature.Set
	bars     int
}

// remember adds n earlier bars to the row, and to the start of the primary's inputs.
func (in *inputs) remember(n, span int, regimes *feature.Regimes) (err error) {
	var places []int
	for age := n; age > 0; age-- {
		for _, name := range in.Patterns {
			places = append(places, len(in.names))
			in.names, in.levels = append(in.names, fmt.Sprintf("%s[-%d]", name, age)), append(in.levels, 0)
		}
	}
	in.primary, in.past.bars = append(places, in.primary...), n
	in.past.patterns, err = feature.NewSet(in.Patterns, span, regimes)
	return err
}

// present returns those of the primary's inputs that are of the order's own bar.
func present[T any](in *inputs, primary []T) []T { return primary[in.past.bars*len(in.Patterns):] }

// fillPast writes the past of each order's row. Orders share the bars that they can.
func (in *inputs) fillPast(rows []float32, s *bars.Series, market *feature.Market, orders []Order) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	var ends [chunk]int
	var next int32
	w.bars = w.bars[:0]
	for i, o := range orders {
		for next = max(next, o.Bar-int32(in.past.bars)); next < o.Bar; next++ {
			w.bars = append(w.bars, next)
		}
		ends[i] = len(w.bars)
	}
	n := len(in.Patterns)
	in.past.patterns.Rows(resize(&w.rows, len(w.bars)*n), n, s, market, w.bars)
	for i, end := range ends[:len(orders)] {
		copy(rows[i*in.width()+in.side+1:], w.rows[(end-in.past.bars)*n:end*n])
	}
}

// positionsOf returns the position that each bar's trend label calls for, as far as
// the labels are resolved. The true plan at a bar is those from its own on.
func positionsOf(spec *pb.Spec, closes []float64) []transformer.Position {
	t, _ := trendOf(spec).Forward(closes)
	return each(t, func(t *float64) transformer.Position {
		return transformer.Position(sign(*t) * int32(bit(math.Abs(*t) > spec.GetTransformer().GetNeutralT())))
	})
}

// primaryReach is how many bars after its own an example's primary targets read.
func primaryReach(spec *pb.Spec) int {
	return trendOf(spec).MaxHorizon + max(0, int(spec.GetTransformer().GetSteps())-1)
}

// planTargets returns the examples' true plans, in time order. It stretches their
// trend targets, which are for the first step, to the last bar that any step reads.
func (ex *examples) planTargets(spec *pb.Spec, targets []target) (plans []transformer.Position) {
	steps := int(spec.GetTransformer().GetSteps())
	byExample := make([]transformer.Position, ex.len()*steps)
	for i, orders := range ex.orders {
		s := &ex.symbols[i]
		positions := positionsOf(spec, s.Close)
		for j, o := range orders {
			at, last := ex.starts[i]+j, int(o.Bar)+steps-1
			targets[at].known = s.Time[min(int(o.Bar)+primaryReach(spec), s.Len()-1)]
			if last < len(positions) {
				copy(byExample[at*steps:], positions[o.Bar:last+1])
			} else {
				targets[at].weight = 0
			}
		}
	}
	for _, i := range ex.byTime {
		plans = append(plans, byExample[int(i)*steps:][:steps]...)
	}
	return plans
}

// primaryLesson returns what the primary model learns, with the plans if it makes any.
func (f *fitted) primaryLesson(ex *examples, places []int) (l *lesson, plans []transformer.Position) {
	targets := ex.trendTargets(trendOf(f.spec))
	if makesPlans(f.spec) {
		plans = ex.planTargets(f.spec, targets)
	}
	return newLesson(ex, ex.byTime, targets, appendAt(nil, f.levels, places), func(x []float32, i int32) []float32 {
		return appendAt(x, ex.row(i), places)
	}), plans
}

// preparePrimary returns the fitter of the primary model.
func (f *fitted) preparePrimary(ctx context.Context, l *lesson, plans []transformer.Position) (learn.Fitter, error) {
	if !makesPlans(f.spec) {
		return f.search(ctx, "primary", f.spec, l, primaryFamily(f.spec))
	}
	const minSteps = 256 // in an epoch, so that a small table is not learned in a few jumps
	s, batch := f.spec.GetTransformer(), min(max(len(l.Y)/minSteps, 16), 64)
	return transformer.Options{
		Shape: transformer.Shape{
			Bars: int(s.GetBars()), Features: len(f.Patterns), Steps: int(s.GetSteps()),
			Width: int(s.GetWidth()), Heads: int(s.GetHeads()), Layers: int(s.GetLayers()),
		},
		Options: nn.Options{Epochs: int(s.GetEpochs()), BatchSize: batch, LearningRate: s.GetLearningRate(), ClipNorm: 1, Average: 0.99},
	}.Prepare(l.Data, plans)
}

// newPlans returns empty plans for that many decisions, or nil if the gate makes none.
func (g *gate) newPlans(decisions int) *pb.Plans {
	model, ok := g.first.(*transformer.Model)
	if !ok {
		return nil
	}
	n := decisions * model.Shape().Steps
	return &pb.Plans{
		Steps: int32(model.Shape().Steps), Position: make([]int32, n),
		LongProbability: make([]float32, n), ShortProbability: make([]float32, n), NeutralProbability: make([]float32, n),
	}
}

// plan returns the steps of the plans behind a workspace's decisions. The first step
// is the side, and so is never left to chance.
func (g *gate) plan(spec *pb.Spec, w *workspace) []transformer.Step {
	var sampling *transformer.Sampling
	if spec.GetTransformer().GetSample() {
		sampling = &transformer.Sampling{Seed: uint64(spec.GetSeed()), From: 1}
	}
	model := g.first.(*transformer.Model)
	steps := make([]transformer.Step, len(w.rows)/g.width()*model.Shape().Steps)
	model.Plan(steps, w.primaryX, sampling)
	return steps
}

// putPlans writes steps to the plans, from that of the given decision on.
func putPlans(p *pb.Plans, decision int, steps []transformer.Step) {
	for i, step := range steps {
		at := decision*int(p.GetSteps()) + i
		p.Position[at], p.LongProbability[at], p.ShortProbability[at], p.NeutralProbability[at] = int32(step.Position), step.Long, step.Short, step.Neutral
	}
}

// A contest scores a window's plans beside a forest's.
type contest struct {
	// forests tells each position from the others, if training had both.
	forests map[transformer.Position]learn.Model

	mu           sync.Mutex
	ours, theirs planTally
}

var allPositions = []transformer.Position{transformer.Neutral, transformer.Short, transformer.Long}

// newContest fits the forests to the first step of the examples' plans.
func (f *fitted) newContest(ctx context.Context, ex *examples) (*contest, error) {
	c := &contest{forests: map[transformer.Position]learn.Model{}}
	l, plans := f.primaryLesson(ex, present(f.inputs, f.primary))
	for _, position := range allPositions {
		for row := range l.Y {
			l.Y[row] = bit(plans[row*len(plans)/len(l.Y)] == position)
		}
		fitter, err := forestOf(f.spec).Prepare(l.Data)
		if err != nil {
			return nil, err
		}
		if model, err := fitter(ctx, l.labelled(l.all()), nil, f.seed(0)); err == nil {
			c.forests[position] = model
		} else if !errors.Is(err, learn.ErrOneClass) {
			return nil, err
		}
	}
	return c, nil
}

// likeliest returns the position whose forest gives a bar the highest probability.
func (c *contest) likeliest(x []float32) (best transformer.Position) {
	var p, highest [1]float32
	for _, position := range allPositions {
		if model := c.forests[position]; model != nil {
			if model.Predict(p[:], x); p[0] > highest[0] {
				best, highest = position, p
			}
		}
	}
	return best
}

// scorePlans enters in the contest the decisions in a workspace, which are on
// consecutive bars from first.
func (f *fitted) scorePlans(w *workspace, s *symbol, first int) {
	c, planned, steps := f.contest, f.plan(f.spec, w), int(f.spec.GetTransformer().GetSteps())
	truth := positionsOf(f.spec, s.Close[first:min(s.Len(), first+len(planned)/steps+primaryReach(f.spec))])
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := 0; i+steps <= len(truth); i++ {
		held := c.likeliest(present(f.inputs, w.primaryX[i*len(f.primary):][:len(f.primary)]))
		c.ours.add(truth[i:i+steps], func(step int) transformer.Position { return planned[i*steps+step].Position })
		c.theirs.add(truth[i:i+steps], func(int) transformer.Position { return held })
	}
}

// A planTally counts plans, those that were wholly right, and those right at each step.
type planTally struct {
	plans, whole int
	right        [transformer.MaxSteps]int
}

func (t *planTally) add(truth []transformer.Position, planned func(step int) transformer.Position) {
	whole := 1
	for step, want := range truth {
		right := int(bit(planned(step) == want))
		t.right[step], whole = t.right[step]+right, whole*right
	}
	t.plans, t.whole = t.plans+1, t.whole+whole
}

// planReport returns the result of the windows' contests, or nil if they scored no plan.
func (e *evidence) planReport() *pb.PlanReport {
	var ours, theirs []planTally
	plans, steps := 0, int(e.final.spec.GetTransformer().GetSteps())
	for _, w := range e.windows {
		if w.fitted != nil && w.contest != nil {
			ours, theirs, plans = append(ours, w.contest.ours), append(theirs, w.contest.theirs), plans+w.contest.ours.plans
		}
	}
	if plans == 0 {
		return nil
	}
	accuracy := func(tallies []planTally) *pb.PlanAccuracy {
		a := &pb.PlanAccuracy{StepAccuracy: make([]float64, steps)}
		for _, t := range tallies {
			a.SequenceAccuracy += float64(t.whole) / float64(plans)
			for step, right := range t.right[:steps] {
				a.StepAccuracy[step] += float64(right) / float64(plans)
				a.Accuracy += float64(right) / float64(plans*steps)
			}
		}
		return a
	}
	return &pb.PlanReport{Plans: int32(plans), Transformer: accuracy(ours), Forest: accuracy(theirs)}
}
