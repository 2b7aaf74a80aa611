package forest

import (
	"cmp"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// A split is a way to divide a node.
type split struct {
	column       int
	bin          int // the last that goes left
	missingRight bool
	rightCodes   []uint8
	left         mass    // nothing, if no split was found
	impurity     float32 // of both sides
}

// A searcher is the memory that the search for a split needs. Its pairs have one
// part for each class.
type searcher struct {
	columns    []int // all of them, shuffled as they are drawn
	histograms [2][kernel.CountOffsets][256]uint64
	byCode     []mass
	seen       []int
	ranked     [2][]uint64
	weights    [2][]int32
	scores     []float32
}

func newSearcher(levels []int) searcher {
	n := max(MaxBins, slices.Max(levels))
	return searcher{
		columns: make([]int, len(levels)), byCode: make([]mass, n), scores: make([]float32, n),
		ranked: [2][]uint64{make([]uint64, n), make([]uint64, n)}, weights: [2][]int32{make([]int32, n), make([]int32, n)},
	}
}

// bestSplit draws columns and returns the split of least impurity among them.
func (g *grower) bestSplit(s samples, all mass) split {
	best, wanted := split{impurity: infinity}, g.splitFeatures(len(g.columns))
	numeric := make([]int, 0, kernel.CountOffsets) // drawn, and waiting to be counted together
	for k := 0; k < len(g.columns) && (k < wanted || best.impurity == infinity); k++ {
		other := k + g.random.IntN(len(g.columns)-k)
		g.columns[k], g.columns[other] = g.columns[other], g.columns[k]
		if j := g.columns[k]; g.levels[j] > 0 {
			g.tryCategories(&best, j, s, all)
		} else {
			numeric = append(numeric, j)
		}
		if len(numeric) == cap(numeric) || k+1 >= wanted {
			g.tryThresholds(&best, numeric, s, all)
			numeric = numeric[:0]
		}
	}
	return best
}

// tryThresholds improves best with the numeric columns. Missing values are tried on
// both sides. If the node has none, they will follow the greater weight.
func (g *grower) tryThresholds(best *split, columns []int, s samples, all mass) {
	offsets := make([]int, 0, kernel.CountOffsets)
	for _, j := range columns {
		offsets = append(offsets, weightBytes+j)
	}
	for y := range s {
		kernel.Samples{Bytes: s[y], Size: g.size}.Count(&g.histograms[y], offsets)
	}
	for k, j := range columns {
		h0, h1 := g.histograms[0][k][:len(g.edges[j])+1], g.histograms[1][k][:len(g.edges[j])+1]
		missing := mass{h0[0], h1[0]}
		if n := g.tryCuts(best, j, mass{}, h0[1:], h1[1:], all); n > 0 {
			best.bin, best.missingRight = n, missing.rows() > 0 || 2*best.left.total() < all.total()
		}
		if missing.rows() > 0 {
			if n := g.tryCuts(best, j, missing, h0[1:], h1[1:], all); n > 0 {
				best.bin = n
			}
		}
		clear(h0)
		clear(h1)
	}
}

// tryCategories improves best with a categorical column. With two classes, the best
// of all subsets is a cut in the order of their share of class 1 (Breiman and
// others, 1984). Codes that the node has not seen will follow the greater weight.
func (g *grower) tryCategories(best *split, j int, s samples, all mass) {
	seen := g.seen[:0]
	for y := range s {
		for sample := range slices.Chunk(s[y], g.size) {
			code := g.code(sample, j)
			if g.byCode[code] == (mass{}) {
				seen = append(seen, code)
			}
			g.byCode[code][y] += kernel.Mass(sample)
		}
	}
	g.seen = seen
	slices.SortFunc(seen, func(a, b int) int {
		return cmp.Or(cmp.Compare(g.byCode[a].share(), g.byCode[b].share()), cmp.Compare(a, b))
	})
	for i, code := range seen {
		g.ranked[0][i], g.ranked[1][i], g.byCode[code] = g.byCode[code][0], g.byCode[code][1], mass{}
	}
	n := g.tryCuts(best, j, mass{}, g.ranked[0][:len(seen)], g.ranked[1][:len(seen)], all)
	if n == 0 {
		return
	}
	lighter, fill := seen[n:], uint8(0)
	if 2*best.left.total() < all.total() {
		lighter, fill = seen[:n], 0xff
	}
	best.rightCodes = slices.Repeat([]uint8{fill}, setBytes(g.levels[j]))
	for _, code := range lighter {
		best.rightCodes[code/8] ^= 1 << (code % 8)
	}
}

// tryCuts tries putting on the left start and the first n bins of the histograms of
// the two classes, for every n. If one of those beats best, it replaces best and
// returns n; otherwise it returns 0.
func (g *grower) tryCuts(best *split, column int, start mass, h0, h1 []uint64, all mass) int {
	h1, w0, w1 := h1[:len(h0)], g.weights[0][:len(h0)], g.weights[1][:len(h0)]
	fewest, most := uint64(g.MinLeaf)<<32, uint64(all.rows()-g.MinLeaf+1)<<32
	lo, hi, left0, left1 := 0, 0, start[0], start[1]
	for ; hi < len(h0); hi++ {
		if left0, left1 = left0+h0[hi], left1+h1[hi]; left0+left1 >= most {
			break
		}
		w0[hi], w1[hi], lo = int32(left0), int32(left1), lo+bit(left0+left1 < fewest)
	}
	scores := g.scores[lo:hi]
	least := kernel.Cuts(scores, int(g.Criterion), w0[lo:], w1[lo:], int32(all[0]), int32(all[1]))
	if least >= best.impurity {
		return 0
	}
	first := lo + slices.Index(scores, least)
	*best = split{column: column, left: start, impurity: least}
	for b := range first + 1 {
		best.left = mass{best.left[0] + h0[b], best.left[1] + h1[b]}
	}
	// Cuts with only empty bins between them are alike, and the middle one is safest.
	last := first
	for last+1 < hi && h0[last+1]|h1[last+1] == 0 {
		last++
	}
	if last+1 == len(h0) {
		return len(h0) // all numbers against the missing values
	}
	return (first+last)/2 + 1
}
