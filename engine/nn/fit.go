package nn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// ErrDiverged says that training left the finite numbers.
var ErrDiverged = errors.New("training diverged; lower the learning rate")

// A Task is a network and what it should learn.
type Task struct {
	Params *Params
	// Loss runs the network on some rows, and returns the 1×1 weighted sum of their
	// losses and the sum of their weights. It is called from several goroutines.
	Loss func(t *Tape, rows []int32) (loss *Tensor, weight float64)
	// PassRows is the most rows that Loss is given at once. It is best when the
	// tensors of one pass fit in the processor's cache.
	PassRows int
	// Train and Validation name rows, in whatever way Loss understands.
	Train, Validation []int32
	// Regroup, unless nil, is called before each shuffle of the train rows. A task
	// whose rows are groups of examples deals the examples out afresh in it.
	Regroup func(random *rand.Rand)
	// Seed fixes the starting weights, the order of the rows and the dropout.
	Seed uint64
	// Start, unless nil, takes the place of the starting weights that Seed gives.
	Start []float32
}

// Losses is the weighted mean loss of each epoch.
type Losses struct {
	// Train is taken as the epoch goes, with dropout.
	Train []float64
	// Validation is taken at the epoch's end. It is empty if there are no validation
	// rows, or none with any weight.
	Validation []float64
	// Best is the epoch, from 0, whose weights were kept.
	Best int
}

// Fit trains a network by mini-batch gradient descent. It returns the weights of
// the epoch with the lowest validation loss, or of the last if there is none.
//
// A batch is cut into shards by its size alone, and their gradients are summed in
// order, so the weights do not depend on the number of threads.
func Fit(ctx context.Context, task Task, o Options) (*Weights, Losses, error) {
	if err := o.Check(); err != nil {
		return nil, Losses{}, err
	}
	tr := newTrainer(task, o)
	defer tr.crew.close()
	var losses Losses
	best := make([]float32, task.Params.Len())
	for epoch := 0; epoch < o.Epochs && (o.Patience == 0 || epoch-losses.Best <= o.Patience); epoch++ {
		train, validation := tr.epoch(ctx), tr.validate(ctx)
		if err := ctx.Err(); err != nil {
			return nil, Losses{}, err
		}
		if !finite(train.loss+validation.loss) || !Finite(tr.optimizer.result) {
			return nil, Losses{}, fmt.Errorf("epoch %d: %w", epoch+1, ErrDiverged)
		}
		losses.Train = append(losses.Train, train.mean())
		if validation.weight > 0 {
			losses.Validation = append(losses.Validation, validation.mean())
		}
		if validation.weight == 0 || epoch == 0 || validation.mean() < losses.Validation[losses.Best] {
			losses.Best = epoch
			copy(best, tr.optimizer.result)
		}
	}
	return task.Params.Bind(best), losses, nil
}

func finite[T float32 | float64](v T) bool { return math.Abs(float64(v)) <= math.MaxFloat64 }

// Finite reports whether no value is NaN or infinite.
func Finite(values []float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return !finite(v) })
}

// A tally is a weighted sum of losses.
type tally struct{ loss, weight float64 }

func (t *tally) add(other tally) { t.loss, t.weight = t.loss+other.loss, t.weight+other.weight }

func (t *tally) mean() float64 { return t.loss / max(t.weight, math.SmallestNonzeroFloat64) }

const (
	maxShards   = 16 // in a batch, which bounds the memory for their gradients
	shardPasses = 2  // the fewest passes that are worth a gradient of their own
)

type trainer struct {
	Task
	optimizer *optimizer
	crew      *crew
	random    *rand.Rand
	order     []int32 // the train rows, shuffled
	unseen    []int32 // the end of order, which this shuffle has yet to give

	current, averaged *Weights
	deriving          Tape // computes the derived parameters, and holds the whole gradient

	// What the crew is working on.
	weights *Weights
	learn   bool
	shards  [maxShards]shard
}

type shard struct {
	rows     []int32
	seed     uint64
	gradient *gradient
	tally
}

func newTrainer(task Task, o Options) *trainer {
	tr := &trainer{Task: task, random: rand.New(rand.NewPCG(task.Seed, 1)), order: slices.Clone(task.Train)}
	start := task.Params.Initial(task.Seed)
	copy(start, task.Start)
	tr.optimizer = newOptimizer(o, start)
	tr.current, tr.averaged = task.Params.Bind(tr.optimizer.weights), task.Params.Bind(tr.optimizer.result)
	tr.deriving.gradient = task.Params.newGradient()
	tr.crew = newCrew(tr.shardsFor(o.BatchSize), tr.runShard)
	return tr
}

func (tr *trainer) shardsFor(rows int) int {
	return min(maxShards, (rows-1)/(shardPasses*tr.PassRows)+1)
}

// epoch trains for one epoch, or until ctx ends.
func (tr *trainer) epoch(ctx context.Context) (total tally) {
	left := len(tr.order)
	if limit := tr.optimizer.EpochRows; limit > 0 {
		left = min(left, limit)
	}
	for left > 0 && ctx.Err() == nil {
		if len(tr.unseen) == 0 {
			if tr.Regroup != nil {
				tr.Regroup(tr.random)
			}
			tr.random.Shuffle(len(tr.order), func(i, j int) { tr.order[i], tr.order[j] = tr.order[j], tr.order[i] })
			tr.unseen = tr.order
		}
		// Batches are of nearly equal size: a last one of a few rows would be a step of noise.
		rows := min(left, len(tr.unseen))
		n := (rows-1)/((rows-1)/tr.optimizer.BatchSize+1) + 1
		batch := tr.differentiate(tr.unseen[:n])
		if batch.weight > 0 {
			tr.optimizer.step(tr.deriving.gradient.Values(), 1/batch.weight)
		}
		total.add(batch)
		tr.unseen, left = tr.unseen[n:], left-n
	}
	return total
}

// differentiate leaves the gradient of the rows' summed loss in tr.deriving.
func (tr *trainer) differentiate(rows []int32) tally {
	sum := tr.deriving.gradient
	sum.reset()
	for _, p := range tr.Params.list {
		sum.use(p) // clears it, even if this batch will not reach it
	}
	tr.Params.derive(&tr.deriving, tr.current)
	total := tr.run(tr.current, rows, true)
	for i := range tr.shardsFor(len(rows)) {
		sum.add(tr.shards[i].gradient, tr.Params)
	}
	tr.deriving.backward()
	return total
}

// validate returns the loss on the validation rows, or stops when ctx ends.
func (tr *trainer) validate(ctx context.Context) (total tally) {
	tr.Params.derive(&tr.deriving, tr.averaged)
	for rows := range slices.Chunk(tr.Validation, maxShards*shardPasses*tr.PassRows) {
		if ctx.Err() == nil {
			total.add(tr.run(tr.averaged, rows, false))
		}
	}
	return total
}

// run shares rows out among the crew, and returns their loss.
func (tr *trainer) run(w *Weights, rows []int32, learn bool) (total tally) {
	tr.weights, tr.learn = w, learn
	n := tr.shardsFor(len(rows))
	for i := range n {
		s := &tr.shards[i]
		s.rows = rows[i*len(rows)/n : (i+1)*len(rows)/n]
		if learn {
			s.seed = tr.random.Uint64()
		}
	}
	tr.crew.run(n)
	for i := range n {
		total.add(tr.shards[i].tally)
	}
	return total
}

func (tr *trainer) runShard(t *Tape, i int) {
	s := &tr.shards[i]
	s.tally, t.gradient = tally{}, nil
	if tr.learn {
		if s.gradient == nil {
			s.gradient = tr.Params.newGradient()
		}
		s.gradient.reset()
		t.gradient = s.gradient
		t.random.Seed(s.seed, 0)
	}
	for rows := range slices.Chunk(s.rows, tr.PassRows) {
		t.Reset(tr.weights)
		loss, weight := tr.Loss(t, rows)
		s.add(tally{float64(loss.Data[0]), weight})
		if tr.learn {
			t.grad(loss)[0] = 1
			t.backward()
		}
	}
}
