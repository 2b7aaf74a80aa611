package sentiment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/archive"
)

var (
	verbs   = [Classes][]string{{"fell", "sank", "slid", "dropped"}, {"stands", "remains", "is", "stays"}, {"rose", "grew", "gained", "jumped"}}
	fillers = strings.Fields("the group said sales orders profit in a quarter north south unit today report")
	quick   = Options{States: 2, Smoothing: 1, Width: 8, Epochs: 12}
)

// corpus draws sentences of fillers around one verb that tells their class.
func corpus(n int, seed uint64) (texts []string, classes []int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range n {
		class, words := random.IntN(Classes), make([]string, 4+random.IntN(4))
		for i := range words {
			words[i] = fillers[random.IntN(len(fillers))]
		}
		words[random.IntN(len(words))] = verbs[class][random.IntN(4)]
		texts, classes = append(texts, strings.Join(words, " ")), append(classes, class)
	}
	return texts, classes
}

// pretrained puts each class's verbs, and one that no corpus has, in a corner of their own.
func pretrained() Vectors {
	random, v := rand.New(rand.NewPCG(1, 0)), Vectors{Dimensions: 6}
	for corner, words := range [][]string{append([]string{"Plunged"}, verbs[0]...), verbs[1], append([]string{"soared"}, verbs[2]...), fillers} {
		for _, word := range words {
			v.Words = append(v.Words, word)
			for j := range v.Dimensions {
				v.Values = append(v.Values, float32(indicator(j == corner)+0.1*random.NormFloat64()))
			}
		}
	}
	return v
}

func mustFit(t testing.TB, texts []string, classes []int, o Options) (*Model, *Evidence, archive.Archive) {
	t.Helper()
	m, e, err := Fit(t.Context(), texts, classes, o)
	if err != nil {
		t.Fatal(err)
	}
	a := archive.New()
	m.Save(a)
	loaded, err := Load(a)
	if err != nil {
		t.Fatal(err)
	}
	if texts = texts[:min(len(texts), 20)]; !slices.Equal(loaded.Predict(texts), m.Predict(texts)) {
		t.Error("the loaded model answers otherwise")
	}
	return loaded, e, a
}

func accuracy(m *Model, texts []string, classes []int) (share float64) {
	for i, p := range m.Predict(texts) {
		share += indicator(Likeliest(p) == classes[i]) / float64(len(texts))
	}
	return share
}

func TestEveryClassifierLearnsWithAndWithoutVectors(t *testing.T) {
	texts, classes := corpus(500, 1)
	tests, answers := corpus(100, 2)
	for c := NGrams; c <= Blend; c++ {
		for _, vectors := range []Vectors{{}, pretrained()} {
			o := quick
			o.Classifier, o.Vectors = c, vectors
			m, e, _ := mustFit(t, texts, classes, o)
			if got := accuracy(m, tests, answers); got < 0.93 || e.Chosen.Classifier != c {
				t.Errorf("classifier %d with %d vectors: accuracy %v by classifier %d", c, len(vectors.Words), got, e.Chosen.Classifier)
			}
			for i, p := range m.Predict(tests[:20]) {
				if alone := m.Predict(tests[i : i+1])[0]; alone != p {
					t.Errorf("classifier %d: %v alone, %v among others", c, alone, p)
				}
			}
			if len(vectors.Words) > 0 && (c == GaussianHMM || c == LSTM) && accuracy(m, []string{"the sales plunged today", "the sales soared today"}, []int{Negative, Positive}) < 1 {
				t.Errorf("classifier %d does not know words by their vectors", c)
			}
		}
	}
}

func TestRandomLabelsShowNoSkillThoughTextsRepeat(t *testing.T) {
	texts, _ := corpus(500, 3)
	_, classes := corpus(500, 4)
	_, e, _ := mustFit(t, slices.Repeat(texts, 2), slices.Repeat(classes, 2), quick)
	for _, r := range e.Results {
		if gain := floats.Sum(r.Gains); gain > 20 || math.Abs(r.LogLoss-math.Log(3)) > 0.1 {
			t.Errorf("classifier %d: %v more right of %d, log loss %v", r.Classifier, gain, len(r.Gains), r.LogLoss)
		}
	}
}

func TestLSTMLearnsAsWellFromTextsSortedByClass(t *testing.T) {
	texts, classes := corpus(600, 9)
	var all []text
	for i, s := range texts {
		all = append(all, text{words: tokens(s), class: classes[i]})
	}
	l := &lesson{Options: quick, lexicon: newLexicon(all, quick), train: all[:500], heldOut: all[500:]}
	l.Epochs = 4
	loss := func() float64 {
		if _, err := fitLSTM(t.Context(), l); err != nil {
			t.Fatal(err)
		}
		return slices.Min(l.losses.Validation)
	}
	mixed := loss()
	slices.SortFunc(l.train, func(a, b text) int { return a.class - b.class })
	if sorted := loss(); sorted > 1.2*mixed {
		t.Errorf("log loss %v from sorted texts, and %v from mixed ones", sorted, mixed)
	}
}

func TestOddTextsGetSaneAnswers(t *testing.T) {
	texts, classes := corpus(100, 5)
	o := quick
	o.Classifier = Blend
	m, _, _ := mustFit(t, texts, classes, o)
	for i, p := range m.Predict([]string{"", " ?! ", "zzyzx qwfp", "利润上升", "прибыль выросла", "\xff\x00"}) {
		if p != m.prior {
			t.Errorf("text %d: %v, want the prior %v", i, p, m.prior)
		}
	}
	if p := m.Predict([]string{strings.Repeat("rose ", 1e6)})[0]; Likeliest(p) != Positive || math.Abs(floats.Sum(p[:])-1) > 1e-9 {
		t.Errorf("a very long text: %v", p)
	}

	// Two texts, in a script with no spaces, and a class that is never seen.
	m, _, _ = mustFit(t, []string{"利润上升", "利润下降"}, []int{Positive, Negative}, o)
	if p := m.Predict([]string{"上升"})[0]; p[Neutral] != 0 || math.Abs(floats.Sum(p[:])-1) > 1e-9 {
		t.Errorf("got %v", p)
	}
}

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		"Sales didn't rise in 2009, by 1,200.5%!": "sales did not rise in <year> by <number> %",
		"to 5 from 3":                 "to <number> from <number> <better>",
		"from 5 to 3":                 "from <number> to <number> <worse>",
		"EUR1 .87 vs EUR1 .89":        "eur <number> vs eur <number> <worse>",
		"a loss of 5 against 3":       "a loss of <number> against <number> <worse>",
		"-5 compared to 3":            "<number> compared to <number> <worse>",
		"loss 5 from a profit of 1":   "loss <number> from a profit of <number> <worse>",
		"up 50% to 6 from 4":          "up <number> % to <number> from <number> <better>",
		"5% from 7 shops, 10-12 June": "<number> % from <number> shops <number> <number> june",
		"Prés du 株価 €":                "prés du 株 価 €",
	} {
		if got := strings.Join(tokens(text), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("A loss of -1,2.3 mn from 0 to 1e9 \xff 株")
	f.Fuzz(func(t *testing.T, text string) {
		if words := tokens(text); len(words) > 2*maxWords || slices.ContainsFunc(words, func(w string) bool { return w == "" || strings.Contains(w, "\n") }) {
			t.Errorf("%q", words)
		}
	})
}

func TestFitIsTheSameOnOneThreadAndOnFour(t *testing.T) {
	texts, classes := corpus(200, 6)
	o := quick
	o.Classifier = Blend
	fileOn := func(threads int) []byte {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		_, _, a := mustFit(t, texts, classes, o)
		return a.Encode("")
	}
	if !bytes.Equal(fileOn(1), fileOn(4)) {
		t.Error("the files differ")
	}
}

func TestLoadRefusesDamage(t *testing.T) {
	texts, classes := corpus(50, 7)
	o := quick
	o.Classifier = Blend
	m, _, _ := mustFit(t, texts, classes, o)
	for i, damage := range []func(archive.Archive){
		func(a archive.Archive) { archive.Put(a, "classifier", []int32{9}) },
		func(a archive.Archive) { archive.Put(a, "prior", []float64{1, 1, -1}) },
		func(a archive.Archive) { archive.Put(a, "blend", slices.Repeat([]float64{math.NaN()}, 7)) },
		func(a archive.Archive) { archive.Put(a, "lexicon.words", []byte("one")) },
		func(a archive.Archive) { archive.Put(a, "lexicon.sizes", []uint16{2, maxDimensions}) },
		func(a archive.Archive) { archive.Put(a, "ngrams.buckets", []uint32{1}) },
		func(a archive.Archive) { archive.Put(a, "gaussian.neutral.means", []float64{1}) },
		func(a archive.Archive) { archive.Put(a, "lstm.width", []uint16{9}) },
	} {
		a := archive.New()
		m.Save(a)
		damage(a)
		if _, err := Load(a); !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("damage %d: %v", i, err)
		}
	}
}

func TestFitEndsWithItsContext(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	texts, classes := corpus(50, 8)
	if _, _, err := Fit(ended, texts, classes, quick); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func Example() {
	texts, classes := corpus(200, 1)
	m, _, _ := Fit(context.Background(), texts, classes, Options{States: 2, Smoothing: 1, Width: 8, Epochs: 5})
	fmt.Println(Names[Likeliest(m.Predict([]string{"Sales jumped in the north."})[0])])
	// Output: positive
}

func BenchmarkLSTM(b *testing.B) {
	random, o := rand.New(rand.NewPCG(1, 0)), Options{Width: 32, Epochs: 5, Vectors: Vectors{Dimensions: 25}}
	for i := range 2000 {
		o.Vectors.Words = append(o.Vectors.Words, fmt.Sprint(i))
		for range o.Vectors.Dimensions {
			o.Vectors.Values = append(o.Vectors.Values, float32(random.NormFloat64()))
		}
	}
	texts := make([]text, 2048)
	for i := range texts {
		for texts[i].class = i % Classes; len(texts[i].words) < 24; {
			texts[i].words = append(texts[i].words, o.Vectors.Words[random.IntN(2000)])
		}
	}
	l := &lesson{Options: o, lexicon: newLexicon(texts, o), train: texts}
	for b.Loop() {
		if _, err := fitLSTM(b.Context(), l); err != nil {
			b.Fatal(err)
		}
	}
}
