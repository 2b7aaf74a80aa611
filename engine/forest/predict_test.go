package forest

import (
	"errors"
	"slices"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
)

func votes(f *Forest, x []float32) []Vote {
	out := make([]Vote, len(x)/f.Columns())
	f.Votes(out, x)
	return out
}

// voteByDefinition returns the three parts of a Vote.
func voteByDefinition(f *Forest, row []float32) []float32 {
	mean, deviation := f.Importance()
	var p, up, stability float64
	for _, t := range f.trees {
		n, sum, splits := t[0], 0.0, 0.0
		for n.child != 0 {
			v := row[n.column]
			right := bit(v > n.threshold || v != v && n.missingRight)
			if levels := f.levels[n.column]; levels > 0 {
				right = has(n.rightCodes, learn.Code(v, levels))
			}
			sum, splits = sum+min(mean[n.column]/deviation[n.column], maxStability), splits+1
			n = t[int(n.child)+right]
		}
		p, up, stability = p+float64(n.probability), up+float64(bit(n.probability > 0.5)), stability+sum/max(1, splits)
	}
	trees := float64(len(f.trees))
	if p/trees <= 0.5 {
		up = trees - up
	}
	return []float32{float32(p / trees), float32(up / trees), float32(stability / trees)}
}

func TestVotesFollowTheirDefinitionOnEveryRoute(t *testing.T) {
	for name, c := range map[string]struct {
		trees, depth int
		levels       []int
	}{
		"one tree":       {1, 7, []int{0, 0}},
		"many stumps":    {700, 1, []int{0, 0, 0}},
		"no depth limit": {13, 0, make([]int, 40)},
		"categories":     {30, 9, []int{0, 5, 0, 300}},
	} {
		o := Defaults()
		o.Trees, o.MaxDepth, o.MinLeaf, o.Bins = c.trees, c.depth, 2, MaxBins
		train, test := noisy(1, 1000, c.levels...), noisy(2, 700, c.levels...)
		copy(test.X, []float32{infinity, -infinity, -infinity, infinity})
		x := slices.Concat(test.X, train.X)
		f := fit(t, o, train)
		batch, p := votes(f, x), predict(f, x...)
		for i, v := range batch {
			row := x[i*len(c.levels):][:len(c.levels)]
			wantClose(t, name+": part", []float32{v.Probability, v.Agreement, v.Stability}, voteByDefinition(f, row), 1e-4)
			if alone := votes(f, row)[0]; alone != v || p[i] != v.Probability {
				t.Fatalf("%s: row %d gets %v alone, %v in a batch and %v from Predict", name, i, alone, v, p[i])
			}
		}
		if f.fast == nil {
			t.Fatalf("%s: no fast layout", name)
		}
		if f.fast = nil; !slices.Equal(votes(f, x), batch) {
			t.Errorf("%s: the votes differ without the fast layout", name)
		}
	}
}

func TestTheLargestForestCanBeUnanimous(t *testing.T) {
	o := stump
	o.Trees = MaxTrees
	f := fit(t, o, learn.Data{X: []float32{1, 2}, Levels: []int{0}, Y: []uint8{0, 1}})
	if got := votes(f, []float32{1, 2}); !slices.Equal(got, []Vote{{0, 1, maxStability}, {1, 1, maxStability}}) {
		t.Errorf("got %v", got)
	}
}

// stored is a tree that splits on a number and then, on the left, on a category.
func stored() archive.Archive {
	a := archive.New()
	archive.Put(a, "levels", []int32{0, 3})
	archive.Put(a, "sizes", []int32{5})
	archive.Put(a, "child", []int32{1, 3, 0, 0, 0})
	archive.Put(a, "column", []int32{0, 1, 0, 0, 0})
	archive.Put(a, "threshold", []float32{1.5, 0, 0, 0, 0})
	archive.Put(a, "missing_right", []uint8{1, 0, 0, 0, 0})
	archive.Put(a, "probability", []float32{0.5, 0.25, 1, 0, 0.5})
	archive.Put(a, "gain", []float32{3, 1, 0, 0, 0})
	archive.Put(a, "right_codes", []uint8{0b100})
	return a
}

func TestStoredFormKeepsItsMeaning(t *testing.T) {
	f, err := Load(stored())
	if err != nil {
		t.Fatal(err)
	}
	mean, _ := f.Importance()
	wantClose(t, "importance", mean, []float64{0.75, 0.25}, 0)
	wantClose(t, "probability", predict(f, 1.5, 1, 1.5, 2, 1.6, 1, nan, 1), []float32{0, 0.5, 1, 1}, 0)
}

func TestLoadRefusesWhatIsNotAForest(t *testing.T) {
	ints := func(name string, v ...int32) func(archive.Archive) {
		return func(a archive.Archive) { archive.Put(a, name, v) }
	}
	floats := func(name string, v ...float32) func(archive.Archive) {
		return func(a archive.Archive) { archive.Put(a, name, v) }
	}
	for name, spoil := range map[string]func(archive.Archive){
		"no columns":           ints("levels"),
		"negative levels":      ints("levels", -1, 3),
		"no trees":             ints("sizes"),
		"an empty tree":        ints("sizes", 0, 5),
		"too few nodes":        ints("sizes", 6),
		"a child in no tree":   ints("sizes", 4, 1),
		"a cycle":              ints("child", 1, 1, 0, 0, 0),
		"a shared child":       ints("child", 1, 3, 3, 0, 0),
		"an orphan":            ints("child", 3, 3, 0, 0, 0),
		"a child past the end": ints("child", 1, 4, 0, 0, 0),
		"a negative child":     ints("child", 1, -3, 0, 0, 0),
		"an unknown column":    ints("column", 0, 1, 2, 0, 0),
		"too few sets":         ints("column", 1, 1, 0, 0, 0),
		"too many sets":        ints("column", 0, 0, 0, 0, 0),
		"a NaN threshold":      floats("threshold", nan, 0, 0, 0, 0),
		"a probability of 2":   floats("probability", 0, 0, 2, 0, 0),
		"an infinite gain":     floats("gain", infinity, 1, 0, 0, 0),
	} {
		a := stored()
		spoil(a)
		if _, err := Load(a); !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("%s: got %v, want %v", name, err, archive.ErrDamaged)
		}
	}
}

func TestThresholdsBeyondAByteStillPredict(t *testing.T) {
	for _, n := range []int{MaxBins, MaxBins + 1} {
		trees, x, want := make([]tree, n), make([]float32, n), make([]float32, n)
		for i := range trees {
			trees[i] = tree{{child: 1, threshold: float32(i), missingRight: i%2 == 0}, {}, {probability: 1}}
			x[i], want[i] = float32(i+1), float32(i+1)/float32(n)
		}
		x[0], want[0] = nan, float32((n+1)/2)/float32(n)
		wantClose(t, "probability", predict(newForest([]int{0}, trees), x...), want, 1e-6)
	}
}

func TestAVeryDeepTreeIsWalkedPlainly(t *testing.T) {
	var chain tree
	for i := range 200 {
		chain = append(chain, node{child: int32(2*i + 1), threshold: float32(i)}, node{probability: float32(i) / 200})
	}
	f := newForest([]int{0}, []tree{append(chain, node{probability: 1})})
	wantClose(t, "probability", predict(f, 0, 150, 200), []float32{0, 0.75, 1}, 1e-6)
	if f.fast != nil {
		t.Error("the tree is walked in lock step")
	}
}

// FuzzLoad changes the numbers in a sound file.
func FuzzLoad(f *testing.F) {
	file := stored().Encode("")
	f.Add(file[len(file)-98:])
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > len(file) {
			t.Skip()
		}
		a, _, err := archive.Decode(slices.Concat(file[:len(file)-len(data)], data))
		if err != nil {
			t.Skip()
		}
		if forest, err := Load(a); err == nil {
			for _, v := range votes(forest, slices.Repeat([]float32{nan, 2, -infinity}, 4*forest.Columns())) {
				if !(v.Probability >= 0 && v.Probability <= 1 && v.Agreement <= 1 && v.Stability <= maxStability) {
					t.Errorf("got %v", v)
				}
			}
		}
	})
}

func TestVotesDoNotAllocate(t *testing.T) {
	d := noisy(1, 500, 0, 0, 6)
	f, out := fit(t, Defaults(), d), make([]Vote, 1)
	if got := testing.AllocsPerRun(1000, func() { f.Votes(out, d.X) }); got > 0 {
		t.Errorf("%v allocations", got)
	}
}
