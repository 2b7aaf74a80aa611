package sentiment

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const blendFolds = 5

// A blend is a bias for each class, and then a weight for each classifier:
//
//	P(class) ∝ prior(class)·exp(bias(class) + Σ weight·score(class))
//
// For log-likelihoods with a weight of 1 and no bias, that is Bayes' rule. The weight
// tempers a model that takes its words for more independent than they are.
type blend []float64

// probabilities returns those of text i, given each classifier's scores of the texts.
func (b blend) probabilities(prior Scores, scores [][]Scores, i int) (p Scores) {
	for c := range p {
		p[c] = math.Log(prior[c]) + b[c]
		for k := range scores {
			p[c] += b[Classes+k] * scores[k][i][c]
		}
	}
	total := floats.LogSumExp(p[:])
	for c := range p {
		p[c] = math.Exp(p[c] - total)
	}
	return p
}

// fitBlend minimises the log loss of the texts outside a fold, plus half the squared
// distance from equal weights, by Newton's method.
func fitBlend(prior Scores, scores [][]Scores, texts []text, fold int) blend {
	const steps, tolerance = 50, 1e-5
	n := Classes + len(scores)
	centre := append(make(blend, Classes), slices.Repeat([]float64{1 / float64(len(scores))}, len(scores))...)
	measure := func(b blend) (loss float64, gradient []float64, hessian *mat.SymDense) {
		gradient, hessian = floats.SubTo(make([]float64, n), b, centre), mat.NewSymDense(n, nil)
		loss = floats.Dot(gradient, gradient) / 2
		x, mean := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
		for j := range n {
			hessian.SetSym(j, j, 1)
		}
		for i, t := range texts {
			if i%blendFolds == fold || prior[t.class] == 0 {
				continue
			}
			p := b.probabilities(prior, scores, i)
			loss += surprise(p[t.class])
			mean.Zero()
			for c := range p { // x is the slope of the class's logit in b, less the true class's
				x.Zero()
				x.SetVec(c, 1)
				x.SetVec(t.class, x.AtVec(t.class)-1)
				for k := range scores {
					x.SetVec(Classes+k, scores[k][i][c]-scores[k][i][t.class])
				}
				mean.AddScaledVec(mean, p[c], x)
				hessian.SymRankOne(hessian, p[c], x)
			}
			hessian.SymRankOne(hessian, -1, mean)
			floats.Add(gradient, mean.RawVector().Data)
		}
		return loss, gradient, hessian
	}
	b := make(blend, n)
	loss, gradient, hessian := measure(b)
	stride := 1.0
	for range steps {
		var step mat.VecDense
		if err := step.SolveVec(hessian, mat.NewVecDense(n, gradient)); err != nil || floats.Dot(step.RawVector().Data, gradient) < tolerance {
			break
		}
		next := floats.AddScaledTo(make([]float64, n), b, -stride, step.RawVector().Data)
		if l, g, h := measure(next); l < loss {
			b, loss, gradient, hessian, stride = next, l, g, h, 1
		} else {
			stride /= 2
		}
	}
	return b
}
