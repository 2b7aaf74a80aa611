package classify

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

const (
	// blockRows keeps a block in the fastest cache, and its float32 sums accurate.
	blockRows = 256
	// shards is how many parts a sum over the blocks has, at any number of threads.
	shards = 16
)

// A design is the encoded train rows.
type design struct {
	encoding
	blocks []block
	rows   int
}

// A block is up to blockRows rows, stored one input after another.
type block struct {
	z      []float32
	y      []uint8
	weight []float32 // averages 1 over the design
}

// newDesign encodes the given rows of d, whose weights must be above 0.
func newDesign(d learn.Data, rows []int32) *design {
	m := &design{fitEncoding(d, rows), make([]block, (len(rows)+blockRows-1)/blockRows), len(rows)}
	var meanWeight float64
	for _, i := range rows {
		meanWeight += float64(d.WeightOf(int(i))) / float64(len(rows))
	}
	parallel.Ranges(len(rows), blockRows, func(lo, hi int) {
		n := hi - lo
		b := block{make([]float32, m.width*n), make([]uint8, n), make([]float32, n)}
		for at, i := range rows[lo:hi] {
			b.z[at], b.y[at], b.weight[at] = 1, d.Y[i], float32(float64(d.WeightOf(int(i)))/meanWeight)
		}
		for j, c := range m.columns {
			for at, i := range rows[lo:hi] {
				input, z := c.encode(d.X[int(i)*len(d.Levels)+j])
				b.z[input*n+at] = float32(z)
			}
		}
		m.blocks[lo/blockRows] = b
	})
	return m
}

func (b block) input(k int) []float32 { return b.z[k*len(b.y):][:len(b.y)] }

// scores returns the product of the coefficients and each row.
func (b block) scores(coefficients []float64) []float32 {
	scores := make([]float32, len(b.y))
	for k, c := range coefficients {
		kernel.AddScaled(scores, b.input(k), float32(c))
	}
	return scores
}

// moments is Σc, Σa·z and Σb·zzᵀ over the rows z of a design.
type moments struct {
	total  float64
	first  []float64
	second *mat.SymDense
}

// sum adds up the moments, given a function that fills in a and b for each row of a
// block and returns the block's Σc.
func (m *design) sum(ctx context.Context, factors func(rows block, a, b []float32) float64) (moments, error) {
	parts := make([]moments, min(shards, len(m.blocks)))
	err := parallel.Each(ctx, len(parts), func(shard int) error {
		part := moments{0, make([]float64, m.width), mat.NewSymDense(m.width, nil)}
		second, scratch := part.second.RawSymmetric().Data, make([]float32, 3*blockRows)
		for _, rows := range m.blocks[shard*len(m.blocks)/len(parts) : (shard+1)*len(m.blocks)/len(parts)] {
			n := len(rows.y)
			a, b, scaled := scratch[:n], scratch[n:][:n], scratch[2*n:][:n]
			part.total += factors(rows, a, b)
			for k := range m.width {
				part.first[k] += float64(kernel.Dot(a, rows.input(k)))
				for i, z := range rows.input(k)[:n] {
					scaled[i] = b[i] * z
				}
				for l := k; l < m.width; l++ {
					second[k*m.width+l] += float64(kernel.Dot(scaled, rows.input(l)))
				}
			}
		}
		parts[shard] = part
		return nil
	})
	if err != nil {
		return moments{}, err
	}
	whole := parts[0]
	for _, part := range parts[1:] {
		whole.total += part.total
		floats.Add(whole.first, part.first)
		whole.second.AddSym(whole.second, part.second)
	}
	return whole, nil
}
