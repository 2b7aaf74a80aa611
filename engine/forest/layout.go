package forest

import (
	"encoding/binary"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/learn"
)

// maxSets is the most distinct sets of categories that a layout tests each row against.
const maxSets = 1 << 13

// A layout is a forest as trees over columns of bytes, called keys. They are:
//
//   - for each column, its bin among the thresholds that the forest uses, 0 if missing;
//   - the same less 1, in which missing is 255, for splits that send it right;
//   - for each set of categories, 1 if the row's code is in it.
type layout struct {
	levels []int
	bounds kernel.Bounds
	sets   []set // by column
	trees  *kernel.Trees
}

// A set is the codes of a column that some split sends right.
type set struct {
	column int32
	codes  []uint8
}

func (s set) compare(t set) int {
	if s.column != t.column {
		return int(s.column - t.column)
	}
	return slices.Compare(s.codes, t.codes)
}

// newLayout returns nil if the trees have too many nodes, levels, thresholds or sets.
func newLayout(levels []int, trees []tree) *layout {
	l, used := &layout{levels: levels}, make([]edges, len(levels))
	for _, t := range trees {
		for _, n := range t {
			if n.rightCodes != nil {
				l.sets = append(l.sets, set{n.column, n.rightCodes})
			} else if n.child != 0 && !used[n.column].insert(n.threshold) {
				return nil
			}
		}
	}
	slices.SortFunc(l.sets, set.compare)
	if l.sets = slices.CompactFunc(l.sets, func(s, t set) bool { return s.compare(t) == 0 }); len(l.sets) > maxSets {
		return nil
	}
	translate := func(n node) kernel.Node {
		switch {
		case n.child == 0:
			return kernel.Node{Value: n.ballot}
		case n.rightCodes != nil:
			k, _ := slices.BinarySearchFunc(l.sets, set{n.column, n.rightCodes}, set.compare)
			return kernel.Node{Child: n.child, Column: uint16(2*len(levels) + k)}
		}
		edge, _ := slices.BinarySearch(used[n.column], n.threshold)
		less := bit(n.missingRight)
		return kernel.Node{Child: n.child, Column: uint16(less*len(levels) + int(n.column)), Last: uint8(edge + 1 - less)}
	}
	l.bounds = boundsOf(used)
	if l.trees = kernel.NewTrees(collect(trees, func(t tree) []kernel.Node { return collect(t, translate) })); l.trees == nil {
		return nil
	}
	return l
}

// insert adds an edge unless it is there, and reports whether a byte still holds a bin.
func (e *edges) insert(edge float32) bool {
	if at, found := slices.BinarySearch(*e, edge); !found {
		*e = slices.Insert(*e, at, edge)
	}
	return len(*e) <= MaxBins
}

// walk sums the ballots of a block of rows.
func (l *layout) walk(b *block, rows int, x []float32) {
	const stride = kernel.WalkRows
	size := len(l.levels) * stride
	b.keys = resize(b.keys, 2*size+len(l.sets)*stride)
	bins, lessOne, inSet := b.keys[:size], b.keys[size:2*size], b.keys[2*size:]

	l.bounds.Bin(bins, 1, stride, x)
	for i := 0; i < rows; i += 8 {
		for at := i; at < size; at += stride {
			const ones, tops = 0x0101010101010101, 0x8080808080808080
			eight := binary.LittleEndian.Uint64(bins[at:])
			binary.LittleEndian.PutUint64(lessOne[at:], ((eight|tops)-ones)^(^eight&tops)) // no byte borrows from the next
		}
	}
	codes, column := b.codes[:rows], -1
	for k, s := range l.sets {
		if int(s.column) != column {
			column = int(s.column)
			for i := range codes {
				codes[i] = uint16(learn.Code(x[i*len(l.levels)+column], l.levels[column]))
			}
		}
		keys := inSet[k*stride:][:len(codes)]
		for i, code := range codes {
			keys[i] = uint8(has(s.codes, int(code)))
		}
	}
	l.trees.Walk(&b.sums, rows, b.keys)
}
