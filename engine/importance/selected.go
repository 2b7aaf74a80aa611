package importance

import (
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
)

// Selected is a model that takes full rows, and shows some of their columns to an
// inner model.
type Selected struct {
	inner   learn.Model
	columns int
	kept    []int
	buffers sync.Pool // of *[]float32
}

func newSelected(inner learn.Model, columns int, kept []int) *Selected {
	return &Selected{inner, columns, kept, sync.Pool{New: func() any { return new([]float32) }}}
}

// LoadSelected reads what Selected.Save wrote, given the loader of the inner model.
func LoadSelected(a archive.Archive, load func(archive.Archive) (learn.Model, error)) (learn.Model, error) {
	isKept := archive.Get[uint8](a, "kept")
	var kept []int
	for j, is := range isKept {
		if is != 0 {
			kept = append(kept, j)
		}
	}
	inner, err := load(a.Sub("inner"))
	if err != nil {
		return nil, err
	}
	if !a.Require(len(kept) == inner.Columns(), "kept: %d columns for a model of %d", len(kept), inner.Columns()) {
		return nil, a.Err()
	}
	return newSelected(inner, len(isKept), kept), nil
}

// Save implements learn.Model.
func (m *Selected) Save(a archive.Archive) {
	isKept := make([]uint8, m.columns)
	for _, j := range m.kept {
		isKept[j] = 1
	}
	archive.Put(a, "kept", isKept)
	m.inner.Save(a.Sub("inner"))
}

// Inner returns the model of the kept columns.
func (m *Selected) Inner() learn.Model { return m.inner }

// Kept returns the columns that the inner model sees, in increasing order.
func (m *Selected) Kept() []int { return slices.Clone(m.kept) }

// Columns implements learn.Model.
func (m *Selected) Columns() int { return m.columns }

// Narrow appends to dst the kept columns of each row in x: the inner model's rows.
func (m *Selected) Narrow(dst, x []float32) []float32 {
	for row := range slices.Chunk(x, m.columns) {
		dst = appendColumns(dst, row, m.kept)
	}
	return dst
}

// Predict implements learn.Model.
func (m *Selected) Predict(p, x []float32) {
	narrow, _ := m.buffers.Get().(*[]float32)
	defer m.buffers.Put(narrow)
	for lo := 0; lo < len(p); lo += blockRows {
		hi := min(lo+blockRows, len(p))
		*narrow = m.Narrow((*narrow)[:0], x[lo*m.columns:hi*m.columns])
		m.inner.Predict(p[lo:hi], *narrow)
	}
}
