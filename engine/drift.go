package engine

import (
	"math"
	"slices"
)

// An Input is one of the values that a gate decides from, and how it was spread in
// training, against which live values can be watched for drift.
type Input struct {
	Name string `json:"name"`
	// Edges are ascending quantiles. An input that is not worth watching has none.
	Edges []float32 `json:"edges,omitempty"`
	// Shares holds the share of the training values in each of the len(Edges)+1
	// bins. A value's bin is the number of edges below it; NaN is in none.
	Shares []float32 `json:"shares,omitempty"`
}

// Inputs describes each of the features that Filter gives. Only a gate has any. The
// caller must not change them.
func (m *Model) Inputs() []Input {
	if g, ok := m.predictor.(*gate); ok {
		return g.watched
	}
	return nil
}

// watch describes a sample of rows by the deciles of each of the models' inputs.
func (in *inputs) watch(rows []float32) []Input {
	const bins = 10
	watched := each(in.names, func(name *string) Input { return Input{Name: *name} })
	for j := range watched[:in.side] {
		// The calendar always looks drifted over less than a week.
		if calendar := j < in.columns && in.levels[j] > 0; calendar || !slices.Contains(slices.Concat(in.primary, in.conditions, in.aligned), j) {
			continue
		}
		var values []float32
		for row := range slices.Chunk(rows, in.width()) {
			if !math.IsNaN(float64(row[j])) {
				values = append(values, row[j])
			}
		}
		if len(values) == 0 {
			continue
		}
		slices.Sort(values)
		input := &watched[j]
		for k := 1; k < bins; k++ {
			input.Edges = append(input.Edges, values[k*len(values)/bins])
		}
		input.Edges = slices.Compact(input.Edges)
		input.Shares = make([]float32, len(input.Edges)+1)
		for _, v := range values {
			bin, _ := slices.BinarySearch(input.Edges, v)
			input.Shares[bin]++
		}
		for bin := range input.Shares {
			input.Shares[bin] /= float32(len(values))
		}
	}
	return watched
}
