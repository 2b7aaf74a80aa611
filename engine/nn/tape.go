// Package nn is a small toolkit for neural networks: float32 matrices, gradients
// by reverse-mode differentiation, layers, and a training loop.
//
// A network declares its layers against a [Params], which lays all their weights
// out in one flat vector. Layers hold places in that vector, not values, so one
// network serves any number of goroutines and sets of weights. Its forward pass
// runs on a [Tape], which gives it the weights and its memory. [Fit] runs that pass
// on a tape that also records, and then walks the record backwards.
//
// A [Tensor] has one row per example. A grouped layer is several layers side by
// side, each with its own weights and its own run of every row's columns. A row
// gets the same bits whatever rows are beside it.
//
// A batch of sequences is stored step after step: step s of sequence b is row
// s·batch + b.
//
// A new operation takes its output from Tape.output, naming its inputs and a
// function that adds to their gradients. That function captures no variables, or
// it would be allocated; what else it needs goes in the output's saved fields. It
// may overwrite the output's gradient, and hand it to an input with Tape.passOn.
package nn

import "math/rand/v2"

// A Tensor is a matrix, stored row after row. It lives until its tape is reset.
type Tensor struct {
	Rows, Cols int
	Data       []float32

	grad     []float32 // nil until something adds to it
	constant bool      // nothing needs its gradient

	back  func(t *Tape, y *Tensor)
	in    [3]*Tensor
	saved struct {
		values []float32
		index  []int32
		n      int
		rate   float32
	}
}

// A Tape holds the tensors of one forward pass, in memory that the next pass
// reuses. The zero value is ready for Reset. It is not safe for concurrent use.
type Tape struct {
	weights  *Weights
	gradient *gradient // nil unless training
	random   rand.PCG  // for dropout

	tensors []*Tensor
	live    int // how many of tensors are in use
	floats  arena[float32]
	ints    arena[int32]
}

// Reset ends the life of the tape's tensors, and starts a pass with the weights w.
func (t *Tape) Reset(w *Weights) {
	t.weights, t.live, t.floats.used, t.ints.used = w, 0, 0, 0
}

// Input returns a tensor for the caller to fill, which needs no gradient. Its
// values start out arbitrary.
func (t *Tape) Input(rows, cols int) *Tensor {
	x := t.tensor(rows, cols, t.floats.take(rows*cols))
	x.constant = true
	return x
}

// Use returns the current value of a parameter.
func (t *Tape) Use(p *Param) *Tensor {
	x := t.tensor(p.rows, p.cols, t.weights.of(p))
	if t.training() {
		x.grad = t.gradient.use(p)
	}
	return x
}

func (t *Tape) training() bool { return t.gradient != nil }

func (t *Tape) tensor(rows, cols int, data []float32) *Tensor {
	if t.live == len(t.tensors) {
		t.tensors = append(t.tensors, new(Tensor))
	}
	x := t.tensors[t.live]
	t.live++
	x.Rows, x.Cols, x.Data, x.grad, x.constant, x.back = rows, cols, data, nil, false, nil
	return x
}

// output returns the result of an operation, for the operation to fill.
func (t *Tape) output(rows, cols int, back func(t *Tape, y *Tensor), in ...*Tensor) *Tensor {
	y := t.tensor(rows, cols, t.floats.take(rows*cols))
	if t.training() {
		y.back = back
		copy(y.in[:], in)
	}
	return y
}

// grad returns the gradient of x so far, to add to.
func (t *Tape) grad(x *Tensor) []float32 {
	if x.grad == nil {
		x.grad = t.floats.take(len(x.Data))
		clear(x.grad)
	}
	return x.grad
}

// backward passes every gradient on to the tensors that it came from.
func (t *Tape) backward() {
	for i := t.live - 1; i >= 0; i-- {
		if y := t.tensors[i]; y.back != nil && y.grad != nil {
			y.back(t, y)
		}
	}
}

// An arena hands out uncleared memory, in whole cache lines. It stops allocating
// once it has grown to hold a whole pass.
type arena[T float32 | int32] struct {
	memory []T
	used   int
}

func (a *arena[T]) take(n int) []T {
	start := a.used
	if a.used += wholeLines(n); a.used > len(a.memory) {
		a.memory = make([]T, 2*a.used)
	}
	return a.memory[start : start+n : start+n]
}

// wholeLines rounds a number of 4-byte elements up to whole cache lines.
func wholeLines(n int) int { return (n + 15) &^ 15 }
