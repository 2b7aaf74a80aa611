package forest

import (
	"math"
	"slices"
	"testing"

	"github.com/metagate/metagate/engine/learn"
)

func TestGiniStumpsOfThreeBootstraps(t *testing.T) {
	points := [][2]float32{{0, 5}, {4, 1}, {1, 2}, {4, 2}, {0, 3}, {1, 8}, {9, 0}, {6, 5}, {8, 6}, {5, 7}}
	classes := []uint8{1, 0, 1, 0, 1, 1, 0, 0, 0, 1}
	for _, c := range []struct {
		drawn     []int
		column    int
		threshold float32
	}{
		{[]int{1, 2, 4, 4, 6, 7, 8, 9, 9, 10}, 1, 6.5},
		{[]int{1, 2, 3, 4, 5, 5, 6, 7, 7, 9}, 1, 1.5},
		{[]int{1, 1, 4, 5, 5, 5, 6, 9, 9, 9}, 0, 2.5},
	} {
		d := learn.Data{Levels: []int{0}}
		for _, i := range c.drawn {
			d.X, d.Y = append(d.X, points[i-1][c.column]), append(d.Y, classes[i-1])
		}
		if got := fit(t, stump, d).trees[0][0].threshold; got != c.threshold {
			t.Errorf("rows %v are split at %v, want %v", c.drawn, got, c.threshold)
		}
	}
}

// impurityOf is the weighted impurity of the two sides that the rows go to.
func impurityOf(c Criterion, d learn.Data, right func(row []float32) bool) (sum float64) {
	var sides [2][2]float64
	for i, y := range d.Y {
		sides[bit(right(d.Row(i)))][y] += float64(d.Weight[i])
	}
	for _, w := range sides {
		if p := w[1] / (w[0] + w[1]); p > 0 && p < 1 {
			sum += (w[0] + w[1]) * [...]float64{2 * p * (1 - p), -p*math.Log2(p) - (1-p)*math.Log2(1-p), min(p, 1-p)}[c]
		}
	}
	return sum
}

func TestStumpIsTheBestOfEveryPossibleSplit(t *testing.T) {
	for seed := range uint64(60) {
		// More numeric columns than are counted at once.
		o, d := stump, noisy(seed, 40, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
		o.Criterion = Criterion(seed % 3)
		best := math.Inf(1)
		for codes := range 1 << 7 {
			best = min(best, impurityOf(o.Criterion, d, func(row []float32) bool { return codes>>learn.Code(row[0], 7)&1 == 1 }))
		}
		for at, v := range d.X {
			if j := at % len(d.Levels); j > 0 {
				best = min(best,
					impurityOf(o.Criterion, d, func(row []float32) bool { return row[j] > v }),
					impurityOf(o.Criterion, d, func(row []float32) bool { return !(row[j] <= v) }))
			}
		}
		f := fit(t, o, d)
		got := impurityOf(o.Criterion, d, func(row []float32) bool { return predict(f, row...)[0] > f.trees[0][0].probability })
		if math.Abs(got-best) > 1e-4 {
			t.Errorf("seed %d: impurity %v, and the best is %v", seed, got, best)
		}
	}
}

func TestWhereMissingAndUnseenValuesGo(t *testing.T) {
	for name, c := range map[string]struct {
		levels      int
		x           []float32
		y           []uint8
		asked, want []float32
	}{
		"learned left":         {0, []float32{nan, 1, 2, 3, 4}, []uint8{1, 1, 0, 0, 0}, []float32{nan, 1, 2}, []float32{1, 1, 0}},
		"learned right":        {0, []float32{1, 2, 3, 4, nan}, []uint8{0, 0, 0, 1, 1}, []float32{nan, 3, 4}, []float32{1, 0, 1}},
		"apart from numbers":   {0, []float32{1, 2, nan}, []uint8{0, 0, 1}, []float32{nan, -infinity, infinity}, []float32{1, 0, 0}},
		"none, left heavier":   {0, []float32{1, 2, 3}, []uint8{1, 1, 0}, []float32{nan}, []float32{1}},
		"none, right heavier":  {0, []float32{1, 2, 3}, []uint8{0, 1, 1}, []float32{nan}, []float32{1}},
		"codes, left heavier":  {4, []float32{1, 1, 2}, []uint8{0, 0, 1}, []float32{0, 3, 9, 2}, []float32{0, 0, 0, 1}},
		"codes, right heavier": {4, []float32{1, 1, 2}, []uint8{1, 1, 0}, []float32{0, 3, 9, 2}, []float32{1, 1, 1, 0}},
		"code 0 seen":          {4, []float32{1, 1, nan}, []uint8{0, 0, 1}, []float32{0, nan, 3}, []float32{1, 1, 0}},
	} {
		f := fit(t, stump, learn.Data{X: c.x, Levels: []int{c.levels}, Y: c.y})
		if got := predict(f, c.asked...); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v give %v, want %v", name, c.asked, got, c.want)
		}
	}
}

func TestOneSplitSeparatesTheMostCategories(t *testing.T) {
	d := learn.Data{Levels: []int{MaxLevels}}
	for code := range MaxLevels {
		d.X, d.Y = append(d.X, float32(code)), append(d.Y, uint8(code%7%2))
	}
	want := collect(d.Y, func(y uint8) float32 { return float32(y) })
	wantClose(t, "probability of code", predict(fit(t, stump, d), d.X...), want, 0)
}

func TestExtremeValuesAndWeightsAreToldApart(t *testing.T) {
	const tiny, huge = math.SmallestNonzeroFloat32, math.MaxFloat32
	o, negativeZero := stump, float32(math.Copysign(0, -1))
	o.MaxDepth = 0
	d := learn.Data{
		Levels: []int{0},
		X:      []float32{-huge, -tiny, negativeZero, 0, tiny, 1, math.Nextafter32(1, 2), huge},
		Y:      []uint8{0, 1, 0, 0, 1, 0, 1, 0},
	}
	for _, weight := range []float32{tiny, 1, huge} {
		d.Weight = slices.Repeat([]float32{weight}, len(d.Y))
		wantClose(t, "probability", predict(fit(t, o, d), d.X...), []float32{0, 1, 0, 0, 1, 0, 1, 0}, 0)
	}
}

func TestBinsAreOfEqualCountsBesideACommonValue(t *testing.T) {
	d := learn.Data{Levels: []int{0}, X: make([]float32, 3*edgeSample), Y: make([]uint8, 3*edgeSample)}
	for i := range d.X {
		d.X[i] = float32(i % 3 / 2 * i) // two rows in three are 0
	}
	counts := make([]float64, 10)
	for _, bin := range newTable(d, 9).cells {
		counts[bin] += 1.0 / edgeSample
	}
	wantClose(t, "size of bin", counts, append([]float64{0, 2}, slices.Repeat([]float64{1.0 / 8}, 8)...), 0.02)
}

func TestDrawsAreUniformWithReplacement(t *testing.T) {
	const rows, trees = 100, 4000
	for _, c := range []struct {
		share      float64
		cap, draws int
	}{{1, 0, 100}, {0.35, 0, 35}, {1, 10, 10}, {1e-9, 0, 1}} {
		o := Options{SampleShare: c.share, MaxSamples: c.cap}
		g := newGrower(&trainer{Options: o, table: &table{levels: []int{0}}})
		times, distinct := make([]float64, rows), 0.0
		for range trees {
			draws := 0
			for _, p := range g.pick(rows) {
				draws, distinct = draws+int(p.times), distinct+1.0/trees
				times[p.place] += float64(p.times) / trees
			}
			if draws != c.draws {
				t.Fatalf("%d draws, want %d", draws, c.draws)
			}
		}
		mean := float64(c.draws) / rows
		wantClose(t, "draws of row", times, slices.Repeat([]float64{mean}, rows), 4.5*math.Sqrt(mean/trees))
		wantClose(t, "distinct rows", []float64{distinct}, []float64{rows * (1 - math.Pow(1-1.0/rows, float64(c.draws)))}, 0.25)
	}
}

func TestSplitsDrawTheirColumnsEvenlyAndPassOverConstantOnes(t *testing.T) {
	o, d := stump, noisy(1, 200, 0, 0, 0, 0)
	o.Trees, o.SplitFeatures = 1000, 1
	for i := range d.Y {
		d.Row(i)[3] = 7
	}
	mean, _ := fit(t, o, d).Importance()
	wantClose(t, "share of stumps on column", mean, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3, 0}, 0.05)
}
