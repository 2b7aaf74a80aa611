package kernel

import "math"

const (
	// WalkRows is the most rows that Walk takes at once.
	WalkRows = 256

	crownDepth = 6       // levels that are complete in every tree
	walkLanes  = 8       // walks that go on side by side
	maxSteps   = 1 << 24 // that a step can address
)

// A Node is part of a decision tree over rows of bytes, called keys. A tree is its
// nodes, the root first and each child after its parent.
type Node struct {
	Value  uint64 // of a leaf
	Child  int32  // the left one, with the right one after it; 0 in a leaf
	Column uint16
	Last   uint8 // the greatest key that goes left
}

// A step is a node that is followed without branching. The row's key is added to
// next, whose low byte carries into the child's index if the row goes right. A leaf
// never carries and is its own child, so walks of any length can go in lock step.
//
// The low half is next, child<<8 | 255−last; the high half is where the keys of its
// column start.
type step = uint64

// Trees are decision trees laid out for Walk.
//
// Each is stored level by level, and its first levels, the crown, are made complete
// by splits that send every row left. So a vector of rows crosses the crown by
// blending whole columns and shuffling bytes. Below it, each row follows its steps.
type Trees struct {
	steps         []step
	values        []uint64                 // of each step
	crowns        [][1 << crownDepth]uint8 // of each tree: Last of its step i, at i+1
	roots, depths []uint32                 // of each tree, padded to whole lanes with step 0
	columns       int
}

// NewTrees lays out the trees. It returns nil if they have too many nodes.
func NewTrees(trees [][]Node) *Trees {
	size := 1
	for _, nodes := range trees {
		size += len(nodes) + 2<<crownDepth
	}
	if size > maxSteps {
		return nil
	}
	padded := (len(trees) + walkLanes - 1) / walkLanes * walkLanes
	t := &Trees{
		steps: make([]step, 1, size), values: make([]uint64, 1, size), crowns: make([][1 << crownDepth]uint8, len(trees)),
		roots: make([]uint32, padded), depths: make([]uint32, padded), columns: 1,
	}
	var queue []Node
	for i, nodes := range trees {
		root, levelEnd := len(t.steps), 1
		t.roots[i], queue = uint32(root), append(queue[:0], nodes[0])
		for at := 0; at < len(queue); at++ {
			if at == levelEnd {
				t.depths[i], levelEnd = t.depths[i]+1, len(queue)
			}
			n, child, inCrown := queue[at], root+len(queue), t.depths[i] < crownDepth
			switch {
			case n.Child != 0:
				queue = append(queue, nodes[n.Child], nodes[n.Child+1])
			case inCrown:
				queue, n.Last = append(queue, n, n), math.MaxUint8
			default:
				child, n.Last = root+at, math.MaxUint8
			}
			if inCrown {
				t.crowns[i][at+1] = n.Last
			}
			t.steps = append(t.steps, step(n.Column)*WalkRows<<32|step(child)<<8|step(^n.Last))
			t.values, t.columns = append(t.values, n.Value), max(t.columns, int(n.Column)+1)
		}
	}
	return t
}

// Walk sets sums[i] to the sum of the values of the leaves that row i reaches, for
// the first n rows, and may write anything to the other sums. The key of row i in
// column j is keys[j·WalkRows + i].
func (t *Trees) Walk(sums *[WalkRows]uint64, n int, keys []uint8) {
	_, _ = sums[:n], keys[t.columns*WalkRows-1]
	if n < walkLanes {
		for i := range n {
			sums[i] = walkTrees(keys[i:], t.steps, t.values, t.roots, t.depths)
		}
		return
	}
	clear(sums[:])
	for i := range t.crowns {
		walkRows(sums, n, keys, t.steps, t.values, &t.crowns[i], int(t.roots[i]), int(t.depths[i]))
	}
}

func follow(s step, keys []uint8, row int) uint32 {
	return (uint32(s) + uint32(keys[int(s>>32)+row])) >> 8
}

// walkRowsGo adds to sums what one tree gives each of n rows.
func walkRowsGo(sums *[WalkRows]uint64, n int, keys []uint8, steps []step, values []uint64, _ *[1 << crownDepth]uint8, root, depth int) {
	var places [WalkRows]uint32
	at := places[:n]
	for i := range at {
		at[i] = follow(steps[root], keys, i)
	}
	for range depth - 1 {
		for i, s := range at {
			at[i] = follow(steps[s], keys, i)
		}
	}
	for i, s := range at {
		sums[i] += values[s]
	}
}

// walkTreesGo returns the sum of what all the trees give one row.
func walkTreesGo(keys []uint8, steps []step, values []uint64, roots, depths []uint32) (sum uint64) {
	for i := 0; i < len(roots); i += 4 {
		a, b, c, d := roots[i], roots[i+1], roots[i+2], roots[i+3]
		for range max(depths[i], depths[i+1], depths[i+2], depths[i+3]) {
			a, b, c, d = follow(steps[a], keys, 0), follow(steps[b], keys, 0), follow(steps[c], keys, 0), follow(steps[d], keys, 0)
		}
		sum += values[a] + values[b] + values[c] + values[d]
	}
	return sum
}
