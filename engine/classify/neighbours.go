package classify

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/learn"
)

const maxNeighbours = 512

// Neighbours is k-nearest neighbours by Euclidean distance; of rows equally far, the
// first stored is nearer. If a share v of the neighbours' weight is in class 1, the
// probability is (Kv + 1)/(K + 2), so that a unanimous vote is not a certainty.
type Neighbours struct {
	// K is the number of neighbours, at most 512 and cut to the number of rows. The
	// default is 50.
	K int
	// MaxRows caps the rows stored, which are a random sample if there are more.
	// Predicting takes time in proportion. The default is 4,096 and the limit 1,000,000.
	MaxRows int
}

// Prepare implements learn.Learner.
func (o Neighbours) Prepare(d learn.Data) (learn.Fitter, error) {
	err := cmp.Or(checkRange("k", o.K, 1, maxNeighbours), checkRange("the cap on rows", o.MaxRows, 1, 1_000_000))
	if err != nil {
		return nil, err
	}
	return prepareSampled(d, cmp.Or(o.MaxRows, 4096), func(_ context.Context, m *design) (learn.Model, error) {
		var stored block
		for _, b := range m.blocks {
			stored.y, stored.weight = append(stored.y, b.y...), append(stored.weight, b.weight...)
		}
		for k := range m.width {
			for _, b := range m.blocks {
				stored.z = append(stored.z, b.input(k)...)
			}
		}
		return newNeighbours(m.encoding, stored, min(cmp.Or(o.K, 50), m.rows)), nil
	})
}

type neighbours struct {
	encoding
	block
	k       int
	squares []float32 // each stored row's squared length
	scratch sync.Pool // of *[]float32, a value for each stored row
}

func newNeighbours(e encoding, stored block, k int) *neighbours {
	m := &neighbours{encoding: e, block: stored, k: k, squares: make([]float32, len(stored.y))}
	for input := range m.width {
		for i, z := range m.input(input) {
			m.squares[i] += z * z
		}
	}
	m.scratch.New = func() any { return new(make([]float32, len(m.y))) }
	return m
}

func loadNeighbours(a archive.Archive, e encoding) learn.Model {
	y, k := archive.Get[uint8](a, "classes"), archive.GetN[int32](a, "k", 1)
	stored := block{getFinite(a, "inputs", e.width*len(y)), y, getFinite(a, "weights", len(y))}
	if a.Err() != nil ||
		!a.Require(k[0] >= 1 && int(k[0]) <= min(len(y), maxNeighbours), "k: %d of %d rows", k[0], len(y)) ||
		!a.Require(slices.Max(y) <= 1 && slices.Min(stored.weight) >= 0, "a class or a weight is out of range") {
		return nil
	}
	return newNeighbours(e, stored, int(k[0]))
}

func (m *neighbours) Save(a archive.Archive) {
	m.save(a, kindNeighbours)
	archive.Put(a, "k", []int32{int32(m.k)})
	archive.Put(a, "inputs", m.z)
	archive.Put(a, "classes", m.y)
	archive.Put(a, "weights", m.weight)
}

func (m *neighbours) Predict(p, x []float32) {
	distances, _ := m.scratch.Get().(*[]float32)
	defer m.scratch.Put(distances)
	for i := range p {
		// |r|² − 2r·z orders the stored rows r as |r − z|² does.
		copy(*distances, m.squares)
		for j, v := range m.row(x, i) {
			input, z := m.columns[j].encode(v)
			kernel.AddScaled(*distances, m.input(input), float32(-2*z))
		}
		p[i] = m.vote(*distances)
	}
}

// vote returns the probability that the k stored rows of least distance give.
func (m *neighbours) vote(distances []float32) float32 {
	type neighbour struct {
		distance float32
		row      int32
	}
	var room [maxNeighbours]neighbour
	nearest := room[:m.k] // in order of distance
	bound := float32(math.MaxFloat32)
	for at := range nearest {
		nearest[at].distance = bound
	}
	for row, distance := range distances {
		if distance >= bound {
			continue
		}
		at := len(nearest) - 1
		for ; at > 0 && nearest[at-1].distance > distance; at-- {
			nearest[at] = nearest[at-1]
		}
		nearest[at] = neighbour{distance, int32(row)}
		bound = nearest[len(nearest)-1].distance
	}
	var mass [2]float64
	for _, n := range nearest {
		mass[m.y[n.row]] += float64(m.weight[n.row])
	}
	k := float64(m.k)
	return float32((k*mass[1]/cmp.Or(mass[0]+mass[1], 1) + 1) / (k + 2))
}
