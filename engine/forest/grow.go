package forest

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// A grower grows one tree at a time, and keeps its memory for the next.
type grower struct {
	*trainer
	random            *rand.Rand
	tree              tree
	picks, sparePicks []uint32
	drawn, spare      []sample
	columns           []int
	histogram         [MaxBins + 2]mass
	byCode, ranked    []mass
	seen              []uint16
}

func newGrower(t *trainer) *grower {
	return &grower{trainer: t, columns: make([]int, len(t.levels)), byCode: make([]mass, slices.Max(t.levels))}
}

// A mass holds, for each class, a number of rows in its high 32 bits and their
// weight in its low 32 bits.
type mass [2]uint64

func (m mass) plus(n mass) mass     { return mass{m[0] + n[0], m[1] + n[1]} }
func (m mass) minus(n mass) mass    { return mass{m[0] - n[0], m[1] - n[1]} }
func (m mass) rows() int            { return int((m[0] + m[1]) >> 32) }
func (m mass) weight(y int) float64 { return float64(uint32(m[y])) }
func (m mass) total() float64       { return m.weight(0) + m.weight(1) }
func (m mass) share() float64       { return m.weight(1) / m.total() }
func (s sample) mass() uint64       { return 1<<32 | uint64(s.weight) }

// A split is a way to divide a node.
type split struct {
	column       int
	bin          int // the last that goes left
	missingRight bool
	rightCodes   []uint8
	left         mass
	impurity     float64 // of both sides
}

func (g *grower) growTree(s samples) tree {
	for j := range g.columns {
		g.columns[j] = j
	}
	var all mass
	for y := range s {
		for _, one := range s[y] {
			all[y] += one.mass()
		}
	}
	g.tree = append(g.tree[:0], node{})
	g.grow(0, 1, s, all)
	return slices.Clone(g.tree)
}

func (g *grower) impurity(m mass) float64 { return g.Criterion.impurity(m.weight(0), m.weight(1)) }

func (g *grower) canSplit(m mass, level int) bool {
	return (g.MaxDepth == 0 || level <= g.MaxDepth) && m.rows() >= max(g.MinSplit, 2*g.MinLeaf) && m[0] > 0 && m[1] > 0
}

func (g *grower) grow(at, level int, s samples, all mass) {
	g.tree[at] = node{probability: float32(all.share())}
	if !g.canSplit(all, level) {
		return
	}
	best := g.bestSplit(s, all)
	gain := g.impurity(all) - best.impurity
	if best.left.rows() == 0 || gain <= 1e-12*all.total() {
		return
	}
	child := len(g.tree)
	g.tree = append(g.tree, node{}, node{})
	n := &g.tree[at]
	n.child, n.column, n.gain = int32(child), int32(best.column), float32(gain)
	if n.rightCodes = best.rightCodes; n.rightCodes == nil {
		n.threshold, n.missingRight = g.edges[best.column][best.bin-1], best.missingRight
	}
	var left, right samples
	if g.canSplit(best.left, level+1) || g.canSplit(all.minus(best.left), level+1) {
		for y := range s {
			left[y], right[y] = g.partition(s[y], &best)
		}
	}
	g.grow(child, level+1, left, best.left)
	g.grow(child+1, level+1, right, all.minus(best.left))
}

func (g *grower) bestSplit(s samples, all mass) (best split) {
	for k := range g.columns {
		if k >= g.splitFeatures(len(g.columns)) && best.left.rows() > 0 {
			break
		}
		other := k + g.random.IntN(len(g.columns)-k)
		g.columns[k], g.columns[other] = g.columns[other], g.columns[k]
		if j := g.columns[k]; g.levels[j] > 0 {
			g.tryCategories(&best, j, s, all)
		} else {
			g.tryThresholds(&best, j, s, all)
		}
	}
	return best
}

func (g *grower) scan(best *split, column int, bins []mass, all mass) (at int) {
	at = -1
	var left mass
	for b, m := range bins {
		left = left.plus(m)
		if right := all.minus(left); min(left.rows(), right.rows()) >= g.MinLeaf {
			if impurity := g.impurity(left) + g.impurity(right); best.left.rows() == 0 || impurity < best.impurity {
				*best, at = split{column: column, left: left, impurity: impurity}, b
			}
		}
	}
	return at
}

func (g *grower) tryThresholds(best *split, j int, s samples, all mass) {
	h, n := &g.histogram, len(g.edges[j])
	clear(h[:n+1])
	cells, stride := g.cells[j:], len(g.levels)
	for y := range s {
		for _, one := range s[y] {
			h[cells[int(one.row)*stride]][y] += one.mass()
		}
	}
	if at := g.scan(best, j, h[1:n+1], all); at >= 0 {
		best.bin, best.missingRight = at+1, h[0].rows() > 0 || 2*best.left.total() < all.total()
	}
	if h[0].rows() > 0 {
		h[1] = h[1].plus(h[0])
		if at := g.scan(best, j, h[1:n+1], all); at >= 0 {
			best.bin = at + 1
		}
	}
}

func (g *grower) tryCategories(best *split, j int, s samples, all mass) {
	g.seen, g.ranked = g.seen[:0], g.ranked[:0]
	for y := range s {
		for _, one := range s[y] {
			code := g.codes[j][one.row]
			if g.byCode[code] == (mass{}) {
				g.seen = append(g.seen, code)
			}
			g.byCode[code][y] += one.mass()
		}
	}
	slices.SortFunc(g.seen, func(a, b uint16) int {
		return cmp.Or(cmp.Compare(g.byCode[a].share(), g.byCode[b].share()), cmp.Compare(a, b))
	})
	for _, code := range g.seen {
		g.ranked, g.byCode[code] = append(g.ranked, g.byCode[code]), mass{}
	}
	at := g.scan(best, j, g.ranked, all)
	if at < 0 {
		return
	}
	light, fill := g.seen[at+1:], uint8(0)
	if 2*best.left.total() < all.total() {
		light, fill = g.seen[:at+1], 0xff
	}
	best.rightCodes = slices.Repeat([]uint8{fill}, setBytes(g.levels[j]))
	for _, code := range light {
		best.rightCodes[code/8] ^= 1 << (code % 8)
	}
}

func (g *grower) partition(s []sample, by *split) (left, right []sample) {
	l, r := 0, 0
	cells, stride := g.cells[by.column:], len(g.levels)
	for _, one := range s {
		var goes int
		if by.rightCodes != nil {
			goes = has(by.rightCodes, int(g.codes[by.column][one.row]))
		} else {
			goes = bit(int(cells[int(one.row)*stride]-uint8(bit(by.missingRight))) > by.bin-bit(by.missingRight))
		}
		s[l], g.spare[r] = one, one
		l, r = l+1-goes, r+goes
	}
	copy(s[l:], g.spare[:r])
	return s[:l], s[l:]
}
