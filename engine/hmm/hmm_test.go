package hmm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/hmm"
)

// regimes returns n bars whose deviation goes round 1, 3 and 9, every 100 bars.
func regimes(seed uint64, n int) hmm.Sequence {
	rng, x := rand.New(rand.NewPCG(seed, 0)), make(hmm.Sequence, 2)
	for t := range n {
		for j := range x {
			x[j] = append(x[j], float32(rng.NormFloat64()*math.Pow(3, float64(t/100%3))))
		}
	}
	return x
}

func fit(t *testing.T, o hmm.Options, sequences ...hmm.Sequence) *hmm.Gaussian {
	t.Helper()
	g, err := hmm.Fit(t.Context(), sequences, o)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// filter returns the state probabilities for every window of the bars lo to hi-1.
func filter(g *hmm.Gaussian, x hmm.Sequence, lo, hi, window int) []float32 {
	var part hmm.Sequence
	for _, column := range x {
		part = append(part, column[lo:hi])
	}
	densities, p := make([]float32, g.States()*(hi-lo)), make([]float32, g.States()*(hi-lo-window+1))
	g.Densities(densities, part)
	g.Filter(p, densities, window)
	return p
}

func Example() {
	x := regimes(1, 3000)
	g, err := hmm.Fit(context.Background(), []hmm.Sequence{x}, hmm.Defaults())
	if err != nil {
		fmt.Println(err)
		return
	}
	const window = 64
	densities, p := make([]float32, g.States()*window), make([]float32, g.States())
	g.Densities(densities, hmm.Sequence{x[0][:window], x[1][:window]})
	g.Filter(p, densities, window)
	fmt.Printf("%.1f\n", p)
	// Output: [1.0 0.0 0.0]
}

func TestAgreesWithHmmlearn(t *testing.T) {
	var f struct {
		Sequences          []hmm.Sequence
		Iterations, Window int
		Cases              []struct {
			Start, Want   hmm.Params
			LogLikelihood float64
			Filtered      []float64
		}
	}
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &f); err != nil {
		t.Fatal(err)
	}
	for _, c := range f.Cases {
		g := fit(t, hmm.Options{States: len(c.Filtered), Iterations: f.Iterations, Start: &c.Start}, f.Sequences...)
		var filtered []float64
		for _, p := range filter(g, f.Sequences[0], 0, f.Window, f.Window) {
			filtered = append(filtered, float64(p))
		}
		got := g.Params()
		for name, pair := range map[string][2][]float64{
			"initial":        {got.Initial, c.Want.Initial},
			"transition":     {got.Transition, c.Want.Transition},
			"means":          {got.Means, c.Want.Means},
			"covariances":    {got.Covariances, c.Want.Covariances},
			"filter":         {filtered, c.Filtered},
			"log-likelihood": {{g.LogLikelihood(f.Sequences[0])}, {c.LogLikelihood}},
		} {
			if !floats.EqualApprox(pair[0], pair[1], 5e-5) {
				t.Errorf("%d states, %s: got %v, want %v", g.States(), name, pair[0], pair[1])
			}
		}
	}
}

func TestFindsRegimesInOrderOfVariance(t *testing.T) {
	for seed := range uint64(2) {
		p := fit(t, hmm.Defaults(), regimes(seed, 4000), hmm.Sequence{nil, nil}, regimes(seed+9, 1), regimes(seed+5, 2000)).Params()
		for s, want := range []float64{1, 9, 81} {
			if variance, stay := p.Covariances[4*s], p.Transition[4*s]; math.Abs(variance/want-1) > 0.15 || math.Abs(stay-0.99) > 0.003 {
				t.Errorf("seed %d, state %d: variance %v, persistence %v", seed, s, variance, stay)
			}
		}
	}
}

func TestDegenerateDataGivesAUsableModel(t *testing.T) {
	noise := regimes(1, 500)[0]
	for name, value := range map[string]func(t int) float32{
		"zero":            func(int) float32 { return 0 },
		"constant":        func(int) float32 { return 1e9 },
		"nearly constant": func(t int) float32 { return 5 + 1e-7*noise[t] },
		"one spike":       func(t int) float32 { return noise[t] + float32(t/499)*1e12 },
		"two values":      func(t int) float32 { return float32(t / 250) },
		"tiny":            func(t int) float32 { return 1e-30 * noise[t] },
	} {
		column := make([]float32, len(noise))
		for t := range column {
			column[t] = value(t)
		}
		for _, o := range []hmm.Options{hmm.Defaults(), {States: 5, Iterations: 20}} {
			for _, x := range []hmm.Sequence{{column}, {column, column, noise}, {column[:2], noise[:2]}} {
				g, n := fit(t, o, x), len(x[0])
				var sum float32
				for _, p := range filter(g, x, 0, n, n) {
					sum += p
				}
				if l := g.LogLikelihood(x); !(math.Abs(float64(sum)-1) < 1e-6) || l-l != 0 {
					t.Errorf("%s: probabilities sum to %v, log-likelihood %v", name, sum, l)
				}
			}
		}
	}
}

func TestShockChangesNoEarlierProbability(t *testing.T) {
	x := regimes(1, 3000)
	g, before := fit(t, hmm.Defaults(), x), make([][]float32, 31)
	for w := range before {
		before[w] = filter(g, x, w, w+20, 20)
	}
	x[0][50] = 1e6
	all := filter(g, x, 0, 51, 20)
	for w, want := range before {
		if got := []float32{all[w], all[32+w], all[64+w]}; !slices.Equal(got, want) {
			t.Fatalf("window %d: got %v, want %v", w, got, want)
		}
	}
	if wild := all[95]; !(wild > 0.99) {
		t.Errorf("the wildest state has probability %v after the shock", wild)
	}
}

func TestBarThatIsNotFiniteSaysNothing(t *testing.T) {
	densities := make([]float32, 6)
	fit(t, hmm.Defaults(), regimes(1, 600)).Densities(densities, hmm.Sequence{{float32(math.NaN()), 0}, {0, float32(math.Inf(-1))}})
	if !slices.Equal(densities, slices.Repeat([]float32{1}, 6)) {
		t.Errorf("densities %v", densities)
	}
}

func TestServingDoesNotAllocate(t *testing.T) {
	x := regimes(1, 128)
	g, densities, p := fit(t, hmm.Defaults(), x), make([]float32, 3*128), make([]float32, 3*65)
	if n := testing.AllocsPerRun(10, func() {
		g.Densities(densities, x)
		g.Filter(p, densities, 64)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFitIsTheSameOnOneThreadAndOnFour(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := fit(t, hmm.Defaults(), regimes(1, 5000), regimes(2, 3000)).Params()
	runtime.GOMAXPROCS(4)
	if got := fit(t, hmm.Defaults(), regimes(1, 5000), regimes(2, 3000)).Params(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFitNamesWhatIsWrong(t *testing.T) {
	good, two := []hmm.Sequence{regimes(1, 50)}, fit(t, hmm.Options{States: 2, Iterations: 1}, regimes(1, 50)).Params()
	for want, c := range map[string]struct {
		sequences []hmm.Sequence
		options   hmm.Options
	}{
		"no bars":                {[]hmm.Sequence{{nil}}, hmm.Defaults()},
		"1: 1 dimensions":        {[]hmm.Sequence{{{1}, {2}}, {{3}}}, hmm.Defaults()},
		"dimension 1: 1 bars":    {[]hmm.Sequence{{{1, 2}, {3}}}, hmm.Defaults()},
		"bar 1: NaN":             {[]hmm.Sequence{{{1, float32(math.NaN())}}}, hmm.Defaults()},
		"17 hidden states":       {good, hmm.Options{States: 17, Iterations: 1}},
		"0 iterations":           {good, hmm.Options{States: 1}},
		"tolerance -1":           {good, hmm.Options{States: 1, Iterations: 1, Tolerance: -1}},
		"floor 2":                {good, hmm.Options{States: 1, Iterations: 1, Floor: 2}},
		"start: the parameters'": {good, hmm.Options{States: 1, Iterations: 1, Start: &hmm.Params{}}},
		"start: 2 states":        {good, hmm.Options{States: 3, Iterations: 1, Start: &two}},
	} {
		if _, err := hmm.Fit(t.Context(), c.sequences, c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := hmm.Fit(ctx, good, hmm.Defaults()); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit gives %v", err)
	}
}

func TestLoadGivesTheSameBitsAndRefusesDamage(t *testing.T) {
	x := regimes(1, 600)
	g, saved := fit(t, hmm.Defaults(), x), archive.New()
	g.Save(saved)
	loaded, err := hmm.Load(saved)
	if err != nil || !slices.Equal(filter(loaded, x, 0, 600, 64), filter(g, x, 0, 600, 64)) {
		t.Fatalf("the loaded model differs, with error %v", err)
	}
	for _, name := range []string{"initial", "transition", "means", "covariances"} {
		values := archive.Get[float64](saved, name)
		for _, damaged := range [][]float64{nil, values[1:], slices.Concat([]float64{math.NaN()}, values[1:]), slices.Concat([]float64{-1e300}, values[1:])} {
			a := archive.New()
			g.Save(a)
			archive.Put(a, name, damaged)
			if _, err := hmm.Load(a); !errors.Is(err, archive.ErrDamaged) {
				t.Errorf("%s of %v: got %v", name, damaged, err)
			}
		}
	}
}
