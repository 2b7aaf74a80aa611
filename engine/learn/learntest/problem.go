package learntest

import (
	"math"
	"math/rand/v2"

	"github.com/metagate/metagate/engine/learn"
)

// The columns of the problem.
const (
	signal   = iota // tells the class; now and then missing
	twin            // a copy of signal
	noise           // far from 0, on a large scale
	category        // noise, whose last code never occurs
	constant
	empty // always missing
	columns
)

const (
	levels   = 6
	trainEnd = 1200
	validEnd = 1500
	rows     = 1803 // leaves a ragged tail to any block size
)

var (
	train      = learn.Span(0, trainEnd)
	validation = learn.Span(trainEnd, validEnd)
	nan        = float32(math.NaN())
)

// problem returns a table that any classifier gets nine rows in ten of right.
func problem() learn.Data {
	random := rand.New(rand.NewPCG(1, 2))
	d := learn.Data{X: make([]float32, rows*columns), Levels: make([]int, columns), Y: make([]uint8, rows)}
	d.Levels[category] = levels
	for i := range rows {
		d.Y[i] = uint8(random.IntN(2))
		row := d.Row(i)
		row[signal] = 4*float32(d.Y[i]) + float32(random.NormFloat64())
		row[noise] = 1e4 + 1e3*float32(random.NormFloat64())
		row[category] = float32(random.IntN(levels - 1))
		if random.IntN(25) == 0 {
			row[signal], row[category] = nan, nan
		}
		row[twin], row[constant], row[empty] = row[signal], 7, nan
	}
	return d
}

// unseen returns the rows of d that are neither for training nor for validation.
func unseen(d learn.Data) []float32 { return d.X[validEnd*len(d.Levels):] }

// strangeRows returns rows that each hold a value unlike any in training, in one
// column or in all.
func strangeRows() []float32 {
	var x []float32
	usual := problem().Row(0)
	for _, v := range []float32{nan, 0, -1, 0.5, levels - 1, levels, 1e9, math.MaxFloat32, -math.MaxFloat32} {
		for changed := range columns + 1 {
			for j := range columns {
				if j == changed || changed == columns {
					x = append(x, v)
				} else {
					x = append(x, usual[j])
				}
			}
		}
	}
	return x
}
