package sentiment

import (
	"context"
	"slices"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/hmm"
)

// Baum-Welch ends after this many rounds, or one that adds less than this per word.
const rounds, tolerance = 10, 1e-3

// A density is a hidden Markov model of sequences of type X.
type density[X any] interface {
	LogLikelihood(X) float64
	Save(archive.Archive)
}

// generative scores a text by its log-likelihood under each class's own model.
type generative[X any, D density[X]] struct {
	observe func(ids []int32) X
	models  [Classes]D
}

// fit fits each class's model to the class's texts. Each also gets the lexicon's first
// entries, so that even a class with no texts has a model.
func (g *generative[X, D]) fit(l *lesson, fit func([]X) (D, error)) (_ scorer, err error) {
	for c := range Classes {
		sequences := []X{g.observe([]int32{unknown, 1})}
		for _, t := range l.train {
			if t.class == c {
				sequences = append(sequences, g.observe(t.ids))
			}
		}
		if g.models[c], err = fit(sequences); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *generative[X, D]) score(texts []text) []Scores {
	scores := make([]Scores, len(texts))
	for i, t := range texts {
		x := g.observe(t.ids)
		for c, model := range g.models {
			scores[i][c] = model.LogLikelihood(x)
		}
		// Only differences count. They are bounded, since a class with few texts gives
		// most words a density of nearly 0.
		best := slices.Max(scores[i][:])
		for c, score := range scores[i] {
			scores[i][c] = max(score-best, -50)
		}
	}
	return scores
}

func (g *generative[X, D]) save(a archive.Archive) {
	for c, model := range g.models {
		model.Save(ofClass(a, c))
	}
}

func (g *generative[X, D]) load(a archive.Archive, load func(archive.Archive) (D, error), fits func(D) bool) scorer {
	for c := range Classes {
		model, err := load(ofClass(a, c))
		g.models[c] = model
		a.Require(err == nil && fits(model), "%s: it does not fit the lexicon", Names[c])
	}
	return g
}

func ofClass(a archive.Archive, class int) archive.Archive { return a.Sub(Names[class]) }

func wordHMMs(l *lexicon) *generative[[]int32, *hmm.Discrete] {
	return &generative[[]int32, *hmm.Discrete]{observe: func(ids []int32) []int32 {
		symbols := make([]int32, len(ids))
		for i, id := range ids {
			symbols[i] = l.own(id)
		}
		return symbols
	}}
}

func fitWordHMMs(ctx context.Context, l *lesson) (scorer, error) {
	return wordHMMs(l.lexicon).fit(l, func(x [][]int32) (*hmm.Discrete, error) {
		return hmm.FitDiscrete(ctx, x, l.discrete(l.lexicon.common))
	})
}

func loadWordHMMs(a archive.Archive, l *lexicon) scorer {
	return wordHMMs(l).load(a, hmm.LoadDiscrete, func(d *hmm.Discrete) bool { return d.Symbols() == l.common })
}

func vectorHMMs(l *lexicon) *generative[hmm.Sequence, *hmm.Gaussian] {
	return &generative[hmm.Sequence, *hmm.Gaussian]{observe: func(ids []int32) hmm.Sequence {
		x, values := make(hmm.Sequence, l.Dimensions), make([]float32, l.Dimensions*len(ids))
		for j := range x {
			x[j] = values[j*len(ids):][:len(ids)]
			for i, id := range ids {
				x[j][i] = l.Values[int(id)*l.Dimensions+j]
			}
		}
		return x
	}}
}

func fitVectorHMMs(ctx context.Context, l *lesson) (scorer, error) {
	return vectorHMMs(l.lexicon).fit(l, func(x []hmm.Sequence) (*hmm.Gaussian, error) {
		return hmm.Fit(ctx, x, hmm.Options{States: l.States, Iterations: rounds, Tolerance: tolerance, Floor: 0.1})
	})
}

func loadVectorHMMs(a archive.Archive, l *lexicon) scorer {
	return vectorHMMs(l).load(a, hmm.Load, func(g *hmm.Gaussian) bool { return g.Dimensions() == l.Dimensions })
}
