package forest

// A ballot is a leaf's whole vote as three integers in one word: from the top, its
// probability, its stability, and 1 if it is for class 1. One addition counts all
// three, and the sum is the same in any order.
type ballot = uint64

const (
	sideBits        = 14 // hold MaxTrees
	stabilityBits   = 24
	probabilityBits = 26
)

// A scale turns votes into ballots whose sum over a forest cannot overflow.
type scale struct {
	trees                  int
	probability, stability float64 // what 1 is written as
}

func newScale(trees int, greatestStability float64) scale {
	share := func(bits int) float64 { return float64((1<<bits - 1) / trees &^ 1) }
	return scale{trees, share(probabilityBits), share(stabilityBits) / max(1, greatestStability)}
}

// mark gives the leaves of t their ballots, given the stability of each column.
func (s scale) mark(t tree, stability []float64) {
	type path struct{ sum, splits float64 }
	paths := make([]path, len(t))
	for i := range t {
		n, p := &t[i], paths[i]
		if n.child != 0 {
			below := path{p.sum + stability[n.column], p.splits + 1}
			paths[n.child], paths[n.child+1] = below, below
			continue
		}
		n.ballot = ballot(float64(n.probability)*s.probability+0.5)<<(stabilityBits+sideBits) |
			ballot(p.sum/max(1, p.splits)*s.stability+0.5)<<sideBits | ballot(bit(n.probability > 0.5))
	}
}

// count returns the vote of a forest from the sum of its ballots.
func (s scale) count(sum ballot) Vote {
	trees := float64(s.trees)
	p := float32(float64(sum>>(stabilityBits+sideBits)) / (s.probability * trees))
	stability := float64(sum>>sideBits&(1<<stabilityBits-1)) / (s.stability * trees)
	up := float64(sum & (1<<sideBits - 1))
	agreeing := [2]float64{trees - up, up}[bit(p > 0.5)]
	return Vote{p, float32(agreeing / trees), float32(stability)}
}
