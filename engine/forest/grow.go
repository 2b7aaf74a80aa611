package forest

import (
	"math/rand/v2"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// A grower grows one tree at a time, and keeps its memory for the next.
type grower struct {
	*trainer
	drawer
	searcher
	source *rand.PCG
	random *rand.Rand // on source
	size   int        // of a sample
	tree   tree
}

func newGrower(t *trainer) *grower {
	const align = kernel.SampleAlignment
	g := &grower{trainer: t, searcher: newSearcher(t.levels), source: new(rand.PCG)}
	g.random, g.size = rand.New(g.source), (weightBytes+t.width+align-1)/align*align
	return g
}

// A mass holds, for each class, a number of rows in its high 32 bits and their
// weight in its low 32 bits.
type mass [2]uint64

func (m mass) minus(n mass) mass    { return mass{m[0] - n[0], m[1] - n[1]} }
func (m mass) count(y int) int      { return int(m[y] >> 32) }
func (m mass) rows() int            { return m.count(0) + m.count(1) }
func (m mass) weight(y int) float64 { return float64(uint32(m[y])) }
func (m mass) total() float64       { return m.weight(0) + m.weight(1) }
func (m mass) share() float64       { return m.weight(1) / m.total() }

func (g *grower) impurity(m mass) float64 {
	return kernel.Impurity(int(g.Criterion), m.weight(0), m.weight(1))
}

func (g *grower) growTree(s samples, all mass) tree {
	for j := range g.columns {
		g.columns[j] = j
	}
	g.spare = resize(g.spare, len(s[0])+len(s[1]))
	g.tree = append(g.tree[:0], node{})
	g.grow(0, 0, all, s, samples{g.spare[:len(s[0])], g.spare[len(s[0]):]})
	return slices.Clone(g.tree)
}

func (g *grower) canSplit(m mass, depth int) bool {
	return (g.MaxDepth == 0 || depth < g.MaxDepth) && m.rows() >= max(g.MinSplit, 2*g.MinLeaf) && m[0] > 0 && m[1] > 0
}

// grow makes node at, and all below it, from the samples s. Each level moves them
// between s and spare, which is of the same size.
func (g *grower) grow(at, depth int, all mass, s, spare samples) {
	g.tree[at] = node{probability: float32(all.share())}
	if !g.canSplit(all, depth) {
		return
	}
	best := g.bestSplit(s, all)
	left, right := best.left, all.minus(best.left)
	gain := g.impurity(all) - g.impurity(left) - g.impurity(right)
	if gain <= 1e-12*all.total() { // only rounding, or no split at all
		return
	}
	child := len(g.tree)
	g.tree = append(g.tree, node{}, node{})
	n := &g.tree[at]
	n.child, n.column, n.gain = int32(child), int32(best.column), float32(gain)
	if n.rightCodes = best.rightCodes; n.rightCodes == nil {
		n.threshold, n.missingRight = g.edges[best.column][best.bin-1], best.missingRight
	}
	if g.canSplit(left, depth+1) || g.canSplit(right, depth+1) {
		for y := range s {
			g.divide(spare[y], s[y], &best, left.count(y))
		}
	}
	n0, n1 := left.count(0)*g.size, left.count(1)*g.size
	g.grow(child, depth+1, left, samples{spare[0][:n0], spare[1][:n1]}, samples{s[0][:n0], s[1][:n1]})
	g.grow(child+1, depth+1, right, samples{spare[0][n0:], spare[1][n1:]}, samples{s[0][n0:], s[1][n1:]})
}

// divide copies to dst the samples that go left, of which there are lefts, and then
// the others.
func (g *grower) divide(dst, samples []uint8, by *split, lefts int) {
	if by.rightCodes == nil {
		first := uint8(bit(by.missingRight))
		kernel.Samples{Bytes: samples, Size: g.size}.Divide(dst, weightBytes+by.column, first, uint8(by.bin), lefts)
		return
	}
	next := [2]int{0, lefts * g.size}
	for sample := range slices.Chunk(samples, g.size) {
		side := has(by.rightCodes, g.code(sample, by.column))
		next[side] += copy(dst[next[side]:], sample)
	}
}
