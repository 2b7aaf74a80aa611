package vsn

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/metagate/metagate/engine/learn"
)

// table returns rows of 16 numeric and 2 categorical columns. The class depends
// weakly on the first three columns and the last.
func table(rows int) learn.Data {
	random := rand.New(rand.NewPCG(1, 2))
	d := learn.Data{Levels: append(make([]int, 16), 4, 6), X: make([]float32, rows*18), Y: make([]uint8, rows)}
	for i := range rows {
		row := d.Row(i)
		for j, levels := range d.Levels {
			if row[j] = float32(random.NormFloat64()); levels > 0 {
				row[j] = float32(1 + random.IntN(levels-1))
			}
		}
		logit := float64(row[0] + row[1]*row[2] + 0.3*(row[17]-3))
		if random.Float64()*(1+math.Exp(-logit)) < 1 {
			d.Y[i] = 1
		}
	}
	return d
}

func fit(tb testing.TB, o Options, d learn.Data, train, validation []int32) *Model {
	tb.Helper()
	fitter, err := o.Prepare(d)
	if err != nil {
		tb.Fatal(err)
	}
	model, err := fitter(tb.Context(), train, validation, 1)
	if err != nil {
		tb.Fatal(err)
	}
	return model.(*Model)
}

func BenchmarkNetwork(b *testing.B) {
	const rows = 1 << 15
	o, d, all := Defaults(), table(rows), learn.Span(0, rows)
	o.Epochs = 1
	model, p := fit(b, o, d, all, nil), make([]float32, rows)
	run := func(name string, rows int, do func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	run("fit", rows, func() { fit(b, o, d, all, nil) })
	run("batch", rows, func() { model.Predict(p, d.X) })
	run("row", 1, func() { model.Predict(p[:1], d.X) })
}
