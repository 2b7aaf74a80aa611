package sentiment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/nn"
)

// MaxTexts is the most texts that Fit takes.
const MaxTexts = 200_000

const maxWidth = 256

// Options say how to fit a model.
type Options struct {
	Classifier Classifier
	// States is the number of hidden states in each hidden Markov model.
	States int
	// Smoothing is added to the count of every word in each discrete state.
	Smoothing float64
	// Width is the size of the LSTM's state, and Epochs the most that it trains for.
	Width, Epochs int
	// Vectors are pre-trained. If there are none, they are learned from the texts.
	Vectors Vectors
	Seed    uint64
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Classifier < Best || o.Classifier > Blend:
		return fmt.Errorf("classifier %d is not known", o.Classifier)
	case o.Width < 1 || o.Width > maxWidth || o.Epochs < 1:
		return fmt.Errorf("width %d and %d epochs: each must be at least 1, and the width at most %d", o.Width, o.Epochs, maxWidth)
	}
	return errors.Join(o.discrete(1).Check(), o.Vectors.check())
}

func (o Options) discrete(symbols int) hmm.DiscreteOptions {
	return hmm.DiscreteOptions{States: o.States, Iterations: rounds, Tolerance: tolerance, Symbols: symbols, Smoothing: o.Smoothing, Seed: o.Seed}
}

// A lesson is what a classifier is fitted to.
type lesson struct {
	Options
	lexicon        *lexicon
	train, heldOut []text
	losses         nn.Losses // which fitLSTM fills in
}

// A Result is how a classifier did on the held-out texts.
type Result struct {
	Classifier Classifier
	// Confusion counts the texts by true class, and then by the class given.
	Confusion [Classes][Classes]int
	LogLoss   float64
	// Gains holds 1 for each text that only the classifier got right, -1 for each that
	// only the commonest class of the training texts did, and 0 for the others.
	Gains []float64
}

// Evidence is how a model was chosen.
type Evidence struct {
	Results []Result
	Chosen  Result
	Losses  nn.Losses // the LSTM's
	// Coverage is the share of the texts' words that have a vector.
	Coverage float64
}

// Fit learns the classes of texts, of which there must be at least two. A fifth of
// the distinct texts are held out to judge the classifiers, and to calibrate them.
func Fit(ctx context.Context, texts []string, classes []int, o Options) (*Model, *Evidence, error) {
	if err := o.Check(); err != nil {
		return nil, nil, err
	}
	if len(texts) > MaxTexts {
		return nil, nil, fmt.Errorf("there are %d texts; the limit is %d", len(texts), MaxTexts)
	}
	if len(classes) != len(texts) || slices.ContainsFunc(classes, func(c int) bool { return c < 0 || c >= Classes }) {
		return nil, nil, errors.New("each text needs one of the three classes")
	}
	var all []text
	for i, s := range texts {
		if words := tokens(s); len(words) > 0 {
			all = append(all, text{words: words, class: classes[i]})
		}
	}
	prior := priorOf(all)
	if !(slices.Max(prior[:]) < 1) {
		return nil, nil, errors.New("the texts that have words must be of at least two classes")
	}
	l := &lesson{Options: o, lexicon: newLexicon(all, o)}
	e := &Evidence{Coverage: l.lexicon.coverage(all)}
	l.train, l.heldOut = holdOut(all, o.Seed)
	scorers, err := l.fit(ctx, o.Classifier)
	if err != nil {
		return nil, nil, err
	}
	m := &Model{lexicon: l.lexicon, prior: prior}
	m.blend = l.choose(e, scorers)
	m.classifier, e.Losses = e.Chosen.Classifier, l.losses

	l.train, l.heldOut, l.Epochs = all, nil, l.losses.Best+1
	if m.scorers, err = l.fit(ctx, m.classifier); err != nil {
		return nil, nil, err
	}
	if m.classifier == NGrams || m.classifier == DiscreteHMM {
		m.lexicon.dropVectors()
	}
	return m, e, nil
}

func priorOf(texts []text) (shares Scores) {
	for _, t := range texts {
		shares[t.class]++
	}
	for c := range shares {
		shares[c] /= float64(len(texts))
	}
	return shares
}

// holdOut sets aside one copy of a random fifth of the distinct texts. No other copy
// of those is trained on.
func holdOut(all []text, seed uint64) (train, heldOut []text) {
	copies, groups := map[string]int{}, [][]text{}
	for _, t := range all {
		key := strings.Join(t.words, " ")
		if _, seen := copies[key]; !seen {
			copies[key], groups = len(groups), append(groups, nil)
		}
		groups[copies[key]] = append(groups[copies[key]], t)
	}
	for i, g := range rand.New(rand.NewPCG(seed, 0)).Perm(len(groups)) {
		if i < len(groups)/5 {
			heldOut = append(heldOut, groups[g][0])
		} else {
			train = append(train, groups[g]...)
		}
	}
	return train, heldOut
}

func (l *lesson) fit(ctx context.Context, c Classifier) ([]scorer, error) {
	parts := c.parts()
	scorers := make([]scorer, len(parts))
	return scorers, parallel.Each(ctx, len(parts), func(i int) (err error) {
		i = len(parts) - 1 - i // the slowest starts first
		scorers[i], err = families[parts[i]].fit(ctx, l)
		return err
	})
}

// choose judges each scorer and their blend, and returns the blend of the chosen one.
func (l *lesson) choose(e *Evidence, scorers []scorer) (chosen blend) {
	var all [][]Scores
	prior := priorOf(l.train)
	try := func(c Classifier, scores [][]Scores) {
		r := l.judge(c, prior, scores)
		if e.Results = append(e.Results, r); chosen == nil || c == l.Classifier || r.LogLoss < e.Chosen.LogLoss {
			e.Chosen, chosen = r, fitBlend(prior, scores, l.heldOut, -1)
		}
	}
	for i, c := range l.Classifier.parts() {
		var scores []Scores
		for texts := range slices.Chunk(l.heldOut, bundleSize) {
			scores = append(scores, scorers[i].score(texts)...)
		}
		all = append(all, scores)
		try(c, all[i:])
	}
	if len(all) > 1 {
		try(Blend, all)
	}
	return chosen
}

// judge scores each fold of the held-out texts with a blend fitted to the others.
func (l *lesson) judge(c Classifier, prior Scores, scores [][]Scores) Result {
	r, naive := Result{Classifier: c}, Likeliest(prior)
	for fold := range blendFolds {
		b := fitBlend(prior, scores, l.heldOut, fold)
		for i := fold; i < len(l.heldOut); i += blendFolds {
			p, class := b.probabilities(prior, scores, i), l.heldOut[i].class
			r.Confusion[class][Likeliest(p)]++
			r.LogLoss += surprise(p[class]) / float64(len(l.heldOut))
			r.Gains = append(r.Gains, indicator(Likeliest(p) == class)-indicator(naive == class))
		}
	}
	return r
}

func surprise(p float64) float64 { return -math.Log(max(p, 1e-15)) }

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
