// Package sentiment classifies short financial texts as negative, neutral or
// positive.
//
// Four classifiers each give a text a score per class:
//
//	ngrams.go  a linear model on words, pairs of words and parts of words
//	markov.go  per class, a hidden Markov model of the words, and one of their vectors
//	lstm.go    an LSTM over the vectors
//
// A blend turns the scores of one or all of them into probabilities. Fit picks the
// blend on held-out texts, and then fits its classifiers again to every text. The
// same texts and options give the same model at any number of threads.
package sentiment

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/parallel"
)

// The classes, and their number.
const (
	Negative = iota
	Neutral
	Positive
	Classes
)

// Names are those of the classes.
var Names = [Classes]string{"negative", "neutral", "positive"}

// Scores holds a number for each class.
type Scores = [Classes]float64

// A Classifier is a way to score texts.
type Classifier int

// The classifiers.
const (
	Best Classifier = iota // whichever of the others has the least held-out log loss
	NGrams
	DiscreteHMM
	GaussianHMM
	LSTM
	Blend // of the four above
)

// parts returns the single classifiers that c needs.
func (c Classifier) parts() []Classifier {
	if c == Best || c == Blend {
		return []Classifier{NGrams, DiscreteHMM, GaussianHMM, LSTM}
	}
	return []Classifier{c}
}

// A scorer is a fitted single classifier. A text's scores depend on it alone.
type scorer interface {
	score(texts []text) []Scores
	save(a archive.Archive)
}

var families = [Blend]struct {
	name string
	fit  func(context.Context, *lesson) (scorer, error)
	load func(archive.Archive, *lexicon) scorer // records any error in the archive
}{
	NGrams:      {"ngrams", fitNGrams, loadNGrams},
	DiscreteHMM: {"discrete", fitWordHMMs, loadWordHMMs},
	GaussianHMM: {"gaussian", fitVectorHMMs, loadVectorHMMs},
	LSTM:        {"lstm", fitLSTM, loadLSTM},
}

// Model is a fitted classifier. It is immutable and safe for concurrent use.
type Model struct {
	classifier Classifier
	lexicon    *lexicon
	scorers    []scorer // of the classifier's parts
	blend      blend
	prior      Scores // each class's share of the training texts
}

// Predict returns each text's probability of each class. A text with no known word,
// such as an empty one, gets the classes' shares of the training texts.
func (m *Model) Predict(texts []string) []Scores {
	p := make([]Scores, len(texts))
	parallel.Ranges(len(texts), bundleSize, func(lo, hi int) {
		var read []text
		for _, s := range texts[lo:hi] {
			read = append(read, m.lexicon.read(tokens(s)))
		}
		var scores [][]Scores
		for _, s := range m.scorers {
			scores = append(scores, s.score(read))
		}
		for i, t := range read {
			if p[lo+i] = m.prior; slices.ContainsFunc(t.ids, func(id int32) bool { return id != unknown }) {
				p[lo+i] = m.blend.probabilities(m.prior, scores, i)
			}
		}
	})
	return p
}

// Likeliest returns the class of the highest probability, and Neutral on a tie.
func Likeliest(p Scores) int {
	if best := floats.MaxIdx(p[:]); p[best] > p[Neutral] {
		return best
	}
	return Neutral
}

// Save writes the arrays that Load reads.
func (m *Model) Save(a archive.Archive) {
	archive.Put(a, "classifier", []int32{int32(m.classifier)})
	archive.Put(a, "prior", m.prior[:])
	archive.Put(a, "blend", m.blend)
	m.lexicon.save(a.Sub("lexicon"))
	for i, c := range m.classifier.parts() {
		m.scorers[i].save(a.Sub(families[c].name))
	}
}

// Load reads a model that Save wrote.
func Load(a archive.Archive) (*Model, error) {
	id := archive.GetN[int32](a, "classifier", 1)
	if !a.Require(id != nil && Classifier(id[0]) > Best && Classifier(id[0]) <= Blend, "classifier: it is not known") {
		return nil, a.Err()
	}
	m := &Model{classifier: Classifier(id[0]), lexicon: loadLexicon(a.Sub("lexicon"))}
	m.blend = bounded[float64](a, "blend", Classes+len(m.classifier.parts()))
	copy(m.prior[:], archive.GetN[float64](a, "prior", Classes))
	if !a.Require(floats.Min(m.prior[:]) >= 0 && math.Abs(floats.Sum(m.prior[:])-1) < 1e-6, "prior: it is not a distribution") {
		return nil, a.Err()
	}
	for _, c := range m.classifier.parts() {
		m.scorers = append(m.scorers, families[c].load(a.Sub(families[c].name), m.lexicon))
	}
	if a.Err() != nil {
		return nil, a.Err()
	}
	return m, nil
}

// bounded reads n weights, too small to make any score overflow.
func bounded[T float32 | float64](a archive.Archive, name string, n int) []T {
	values := archive.GetN[T](a, name, n)
	a.Require(!slices.ContainsFunc(values, func(v T) bool { return !(-1e6 < v && v < 1e6) }), "%s: a value is out of range", name)
	return values
}
