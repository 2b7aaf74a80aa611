package classify

import (
	"fmt"
	"math"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
)

// MaxInputs is the most inputs of a model: one per numeric column and one per code
// of each categorical column.
const MaxInputs = 1024

// farthest is where a standardised value is cut off, so that its square stays finite.
const farthest = 1e6

// An encoding turns a row into a vector of inputs, whose input 0 is the constant 1.
type encoding struct {
	columns []column
	width   int
}

type column struct {
	first       int // its first input
	levels      int
	mean, scale float64 // scale is 1/deviation, or 0 for a constant
}

func checkLevels(levels []int) error {
	inputs := 0
	for j, n := range levels {
		if n < 0 || max(n, 1) > MaxInputs-inputs {
			return fmt.Errorf("column %d, of %d levels, does not fit in the limit of %d inputs", j, n, MaxInputs)
		}
		inputs += max(n, 1)
	}
	return nil
}

func newEncoding(levels []int) encoding {
	e := encoding{make([]column, len(levels)), 1}
	for j, n := range levels {
		e.columns[j] = column{first: e.width, levels: n}
		e.width += max(n, 1)
	}
	return e
}

// fitEncoding takes each column's weighted mean and deviation over the values present.
func fitEncoding(d learn.Data, rows []int32) encoding {
	// Sums are taken about a column's first value, so that a constant's are exactly 0.
	sums := make([]struct{ origin, mass, first, second float64 }, len(d.Levels))
	for _, i := range rows {
		weight := float64(d.WeightOf(int(i)))
		for j, v := range d.Row(int(i)) {
			if s := &sums[j]; !math.IsNaN(float64(v)) {
				if s.mass == 0 {
					s.origin = float64(v)
				}
				offset := float64(v) - s.origin
				s.mass += weight
				s.first += weight * offset
				s.second += weight * offset * offset
			}
		}
	}
	e := newEncoding(d.Levels)
	for j, s := range sums {
		offset := s.first / s.mass
		if variance := s.second/s.mass - offset*offset; variance > 0 {
			e.columns[j].mean, e.columns[j].scale = s.origin+offset, 1/math.Sqrt(variance)
		}
	}
	return e
}

// encode returns the one input that a value of the column sets, and what it sets it to.
func (c *column) encode(v float32) (input int, z float64) {
	if c.levels > 0 {
		return c.first + learn.Code(v, c.levels), 1
	}
	switch z = (float64(v) - c.mean) * c.scale; {
	case z > farthest:
		z = farthest
	case z < -farthest:
		z = -farthest
	case z != z:
		z = 0
	}
	return c.first, z
}

// Columns implements learn.Model.
func (e *encoding) Columns() int { return len(e.columns) }

func (e *encoding) row(x []float32, i int) []float32 { return x[i*len(e.columns):][:len(e.columns)] }

// dot returns the product of the coefficients and the row's inputs.
func (e *encoding) dot(coefficients, row []float32) float64 {
	sum := float64(coefficients[0])
	for j, v := range row {
		input, z := e.columns[j].encode(v)
		sum += float64(coefficients[input]) * z
	}
	return sum
}

func (e *encoding) save(a archive.Archive, kind uint8) {
	var levels []int32
	var means, scales []float64
	for _, c := range e.columns {
		levels, means, scales = append(levels, int32(c.levels)), append(means, c.mean), append(scales, c.scale)
	}
	archive.Put(a, "kind", []uint8{kind})
	archive.Put(a, "levels", levels)
	archive.Put(a, "means", means)
	archive.Put(a, "scales", scales)
}

// loadEncoding need not check the means and scales: encode is finite whatever they are.
func loadEncoding(a archive.Archive) encoding {
	var levels []int
	for _, n := range archive.Get[int32](a, "levels") {
		levels = append(levels, int(n))
	}
	means, scales := archive.GetN[float64](a, "means", len(levels)), archive.GetN[float64](a, "scales", len(levels))
	if !a.Require(len(levels) > 0 && checkLevels(levels) == nil, "levels: want 1 to %d inputs", MaxInputs) {
		return encoding{}
	}
	e := newEncoding(levels)
	for j := range e.columns {
		e.columns[j].mean, e.columns[j].scale = means[j], scales[j]
	}
	return e
}
