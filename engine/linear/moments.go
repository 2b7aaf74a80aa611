package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/internal/parallel"
)

// blockRows is how many rows are worked on at once, so that they stay in the cache.
const blockRows = 256

// moments are all that squared error needs of some rows. The target is column p.
type moments struct {
	n    float64 // the rows' weight
	mean []float64
	// cross[i*(p+1)+j], for j ≤ i, is the sum of (column i − mean)·(column j − mean).
	cross []float64
}

func newMoments(p int) *moments {
	return &moments{mean: make([]float64, p+1), cross: make([]float64, (p+1)*(p+1))}
}

// momentsOf sums rows, whose weights may be nil. Unless centred, the means stay 0,
// and models pass through the origin.
func momentsOf(d Data, weights []float64, centred bool) *moments {
	const mostPieces = 8
	columns, size := append(slices.Clip(d.X), d.Y), blockRows*(1+len(d.Y)/(mostPieces*blockRows))
	pieces := make([]*moments, (len(d.Y)+size-1)/size)
	parallel.Ranges(len(d.Y), size, func(lo, hi int) {
		sum, block := newMoments(len(d.X)), newMoments(len(d.X))
		scratch, roots := make([]float64, len(columns)*blockRows), slices.Repeat([]float64{1}, blockRows)
		for at := lo; at < hi; at += blockRows {
			rows := min(blockRows, hi-at)
			w := roots[:rows]
			if weights != nil {
				w = weights[at:][:rows]
				for i, v := range w {
					roots[i] = math.Sqrt(v)
				}
			}
			block.n = floats.Sum(w)
			for i, column := range columns {
				values, z := column[at:][:rows], scratch[i*blockRows:][:rows]
				if centred {
					block.mean[i] = floats.Dot(w, values) / block.n
				}
				mean := block.mean[i]
				for row, root := range roots[:rows] {
					z[row] = root * (values[row] - mean)
				}
				for j := range i + 1 {
					block.cross[i*len(columns)+j] = floats.Dot(z, scratch[j*blockRows:][:rows])
				}
			}
			sum.add(block)
		}
		pieces[lo/size] = sum
	})
	return sumOf(pieces)
}

// add takes in other rows, by the update of Chan, Golub and LeVeque.
func (m *moments) add(other *moments) {
	share := other.n / (m.n + other.n)
	shift := floats.SubTo(make([]float64, len(m.mean)), other.mean, m.mean)
	floats.Add(m.cross, other.cross)
	for i, v := range shift {
		floats.AddScaled(m.cross[i*len(shift):][:i+1], m.n*share*v, shift[:i+1])
	}
	floats.AddScaled(m.mean, share, shift)
	m.n += other.n
}

func sumOf(parts []*moments) *moments {
	sum := newMoments(len(parts[0].mean) - 1)
	for _, part := range parts {
		sum.add(part)
	}
	return sum
}

func (m *moments) at(i, j int) float64 { return m.cross[max(i, j)*len(m.mean)+min(i, j)] }

// meanSquare returns a model's mean squared error on the rows.
func (m *moments) meanSquare(model Model) float64 {
	w := append(slices.Clip(model.Slopes), -1)
	sum, bias := 0.0, model.Intercept+floats.Dot(w, m.mean)
	for i, v := range w {
		if row := m.cross[i*len(w):]; v != 0 {
			sum += v * (2*floats.Dot(row[:i], w[:i]) + v*row[i])
		}
	}
	return max(sum, 0)/m.n + bias*bias
}

// A system is the normal equations gram·b = rhs for the features z = (x − mean)·scale.
// A constant feature has the scale 0.
type system struct {
	*moments
	gram       *mat.SymDense // both triangles are filled
	rhs, scale []float64
}

func (m *moments) system(standardize bool) *system {
	p := len(m.mean) - 1
	s := &system{m, mat.NewSymDense(p, nil), make([]float64, p), make([]float64, p)}
	for j := range p {
		if deviation := math.Sqrt(m.at(j, j) / m.n); deviation > 1e-13*math.Abs(m.mean[j]) {
			if s.scale[j] = 1; standardize {
				s.scale[j] /= deviation
			}
		}
	}
	for i := range p {
		s.rhs[i] = m.at(i, p) * s.scale[i]
		for j := range p {
			s.row(i)[j] = m.at(i, j) * s.scale[i] * s.scale[j]
		}
	}
	return s
}

func (s *system) row(i int) []float64 { return s.gram.RawSymmetric().Data[i*len(s.rhs):][:len(s.rhs)] }

// line returns the model with these slopes that passes through the means.
func (m *moments) line(slopes []float64) Model {
	return Model{m.mean[len(slopes)] - floats.Dot(slopes, m.mean[:len(slopes)]), slopes}
}

// model returns the model whose slopes on z are b.
func (s *system) model(b []float64) Model {
	return s.line(floats.MulTo(make([]float64, len(b)), b, s.scale))
}

// eigen returns the eigenvalues of gram in ascending order, and the eigenvectors
// as rows. If the data was not finite, neither are they.
func (s *system) eigen() (values []float64, vectors *mat.Dense) {
	p := len(s.rhs)
	var e mat.EigenSym
	if math.IsNaN(0*mat.Sum(s.gram)) || !e.Factorize(s.gram, true) {
		return slices.Repeat([]float64{math.NaN()}, p), mat.NewDense(p, p, nil)
	}
	vectors = &mat.Dense{}
	e.VectorsTo(vectors)
	return e.Values(nil), mat.DenseCopyOf(vectors.T())
}

// inverse returns the pseudo-inverse of the features' cross-products, and the
// features that are constant or depend on others. The rank is judged on
// correlations, so that units do not matter.
func (m *moments) inverse() (inverse *mat.Dense, dependent []int) {
	const negligible = 1e-13 // of an eigenvalue beside the largest, and of a squared share in its vector
	s, p := m.system(true), len(m.mean)-1
	values, vectors := s.eigen()
	var null [][]float64 // an orthonormal basis of the changes in β that change no prediction
	project := func(v []float64) {
		for _, u := range null {
			floats.AddScaled(v, -floats.Dot(u, v), u)
		}
	}
	inverse = mat.NewDense(p, p, nil)
	for k, value := range values {
		v, isNull := vectors.RawRowView(k), value <= negligible*values[p-1]
		for j, scale := range s.scale {
			switch {
			case isNull && v[j]*v[j] < negligible:
				v[j] = 0
				continue
			case isNull:
				dependent = append(dependent, j)
			}
			if scale > 0 || !isNull {
				v[j] *= scale
			}
		}
		if project(v); isNull {
			floats.Scale(1/floats.Norm(v, 2), v)
			null = append(null, v)
			continue
		}
		for j := range p {
			floats.AddScaled(inverse.RawRowView(j), v[j]/value, v)
		}
	}
	slices.Sort(dependent)
	return inverse, slices.Compact(dependent)
}

func (m *moments) leastSquares() Model {
	inverse, _ := m.inverse()
	p := len(m.mean) - 1
	slopes := make([]float64, p)
	for j := range slopes {
		slopes[j] = floats.Dot(inverse.RawRowView(j), m.cross[p*(p+1):][:p])
	}
	return m.line(slopes)
}
