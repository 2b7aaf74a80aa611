package forest

import "github.com/metagate/metagate/engine/learn"

type layout struct{ stability []float64 }

func (l *layout) build(_ []int, _ []tree, stability []float64) { l.stability = stability }

// Predict writes to p the probability of class 1 for each of the len(p) rows in x.
func (f *Forest) Predict(p, x []float32) {
	for i := range p {
		p[i] = f.vote(x[i*len(f.levels):]).Probability
	}
}

// Votes is Predict with the trees' agreement and stability beside the probability.
func (f *Forest) Votes(out []Vote, x []float32) {
	for i := range out {
		out[i] = f.vote(x[i*len(f.levels):])
	}
}

func (f *Forest) vote(x []float32) Vote {
	var p, up, stability float64
	for _, t := range f.trees {
		n, sum, depth := &t[0], 0.0, 0.0
		for n.child != 0 {
			v := x[n.column]
			right := bit(v > n.threshold || v != v && n.missingRight)
			if n.rightCodes != nil {
				right = has(n.rightCodes, learn.Code(v, f.levels[n.column]))
			}
			n, sum, depth = &t[int(n.child)+right], sum+f.stability[n.column], depth+1
		}
		p, up, stability = p+float64(n.probability), up+float64(bit(n.probability > 0.5)), stability+sum/max(depth, 1)
	}
	n := float64(len(f.trees))
	if p/n <= 0.5 {
		up = n - up
	}
	return Vote{float32(p / n), float32(up / n), float32(stability / n)}
}
