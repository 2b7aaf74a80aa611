package hmm

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/archive"
)

func TestDiscreteAgreesWithHmmlearn(t *testing.T) {
	var cases []struct {
		Sequences     [][]int32
		Options       DiscreteOptions
		Start, Want   DiscreteParams
		LogLikelihood float64
	}
	text, err := os.ReadFile("testdata/discrete.json")
	if err = errors.Join(err, json.Unmarshal(text, &cases)); err != nil {
		t.Fatal(err)
	}
	flat := func(p DiscreteParams) []float64 { return slices.Concat(p.Initial, p.Transition, p.Emissions) }
	for _, c := range cases {
		c.Options.Start = &c.Start
		d, err := FitDiscrete(t.Context(), c.Sequences, c.Options)
		if err != nil {
			t.Fatal(err)
		}
		a := archive.New()
		d.Save(a)
		if d, err = LoadDiscrete(a); err != nil {
			t.Fatal(err)
		}
		if got := d.LogLikelihood(c.Sequences[0]); !floats.EqualApprox(flat(d.params), flat(c.Want), 1e-5) || math.Abs(got-c.LogLikelihood) > 1e-3 {
			t.Errorf("got %v and %v, want %v and %v", d.params, got, c.Want, c.LogLikelihood)
		}
		archive.Put(a, "emissions", make([]float64, len(c.Want.Emissions)))
		if _, err := LoadDiscrete(a); !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("emissions of 0: %v", err)
		}
	}
}

func TestOneDiscreteStateIsLaplacesRule(t *testing.T) {
	o := DiscreteOptions{States: 1, Iterations: 1, Symbols: 3, Smoothing: 1}
	d, err := FitDiscrete(t.Context(), [][]int32{{0, 0}, {}, {1}}, o)
	if err != nil {
		t.Fatal(err)
	}
	if got := math.Exp(d.LogLikelihood([]int32{0, 2})); math.Abs(got-3.0/6*1/6) > 1e-7 || d.LogLikelihood(nil) != 0 {
		t.Errorf("got %v, want 1/12; and %v for no symbols", got, d.LogLikelihood(nil))
	}
	for _, sequences := range [][][]int32{nil, {{}}, {{3}}, {{-1}}} {
		if _, err := FitDiscrete(t.Context(), sequences, o); err == nil {
			t.Errorf("%v: no error", sequences)
		}
	}
}

func BenchmarkFitDiscrete(b *testing.B) {
	random, sequences := rand.New(rand.NewPCG(1, 0)), make([][]int32, 2000)
	for i := range sequences {
		for range 100 {
			sequences[i] = append(sequences[i], random.Int32N(1000))
		}
	}
	for b.Loop() {
		if _, err := FitDiscrete(b.Context(), sequences, DiscreteOptions{States: 4, Iterations: 20, Symbols: 1000, Smoothing: 1}); err != nil {
			b.Fatal(err)
		}
	}
}
