package forest

import (
	"math/rand/v2"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// A grower grows one tree at a time, and keeps its memory for the next.
type grower struct {
	*trainer
	searcher
	random            *rand.Rand
	tree              tree
	picks, sparePicks []uint32
	drawn, spare      []sample
}

func newGrower(t *trainer) *grower { return &grower{trainer: t, searcher: newSearcher(t.levels)} }

// A mass holds, for each class, a number of rows in its high 32 bits and their
// weight in its low 32 bits.
type mass [2]uint64

func massOf(s sample) uint64 { return 1<<32 | s>>32 }

func (m mass) minus(n mass) mass    { return mass{m[0] - n[0], m[1] - n[1]} }
func (m mass) rows() int            { return int((m[0] + m[1]) >> 32) }
func (m mass) weight(y int) float64 { return float64(uint32(m[y])) }
func (m mass) total() float64       { return m.weight(0) + m.weight(1) }
func (m mass) share() float64       { return m.weight(1) / m.total() }

func (g *grower) impurity(m mass) float64 {
	return kernel.Impurity(int(g.Criterion), m.weight(0), m.weight(1))
}

func (g *grower) growTree(s samples) tree {
	for j := range g.columns {
		g.columns[j] = j
	}
	var all mass
	for y := range s {
		for _, one := range s[y] {
			all[y] += massOf(one)
		}
	}
	g.tree = append(g.tree[:0], node{})
	g.grow(0, 0, all, s, samples{g.spare[:len(s[0])], g.spare[len(s[0]):][:len(s[1])]})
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
		g.divide(spare[0], s[0], &best)
		g.divide(spare[1], s[1], &best)
	}
	n0, n1 := left[0]>>32, left[1]>>32
	g.grow(child, depth+1, left, samples{spare[0][:n0], spare[1][:n1]}, samples{s[0][:n0], s[1][:n1]})
	g.grow(child+1, depth+1, right, samples{spare[0][n0:], spare[1][n1:]}, samples{s[0][n0:], s[1][n1:]})
}

// divide copies the samples that go left to the front of dst, and the others to its
// back. Writing each to both ends spares a branch that could not be predicted.
func (g *grower) divide(dst, samples []sample, by *split) {
	front, back := 0, len(dst)-1
	if by.rightCodes != nil {
		codes := g.codes[by.column]
		for _, s := range samples {
			right := has(by.rightCodes, int(codes[rowOf(s)]))
			dst[front], dst[back] = s, s
			front, back = front+1-right, back-right
		}
		return
	}
	// Taking 1 from every bin moves the missing values from bin 0 to 255.
	cells, width, shift := g.cells[by.column:], len(g.levels), uint8(bit(by.missingRight))
	last := uint8(by.bin) - shift
	for _, s := range samples {
		right := bit(cells[rowOf(s)*width]-shift > last)
		dst[front], dst[back] = s, s
		front, back = front+1-right, back-right
	}
}
