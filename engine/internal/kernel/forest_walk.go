package kernel

import "math"

const (
	// WalkRows is the most rows that Walk takes at once. An odd number of cache lines
	// keeps the columns of keys from evicting one another.
	WalkRows = 5 * 64

	crownDepth = 6       // levels that are complete in every tree
	walkLanes  = 8       // walks that go on side by side
	maxSteps   = 1 << 24 // that a step can address
	maxDepth   = 128     // beyond which walking all trees in lock step is a waste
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
	steps            []step
	values           []uint64                 // of each step
	crowns           [][1 << crownDepth]uint8 // of each tree: Last of its step i, at i+1
	roots            []uint32                 // of each tree, padded to whole lanes with step 0, a leaf worth nothing
	depths           []int                    // of each tree
	deepest, columns int
}

// NewTrees lays out the trees. It returns nil if they are too large or too deep.
func NewTrees(trees [][]Node) *Trees {
	size := 1
	for _, nodes := range trees {
		size += len(nodes) + 2<<crownDepth
	}
	if size > maxSteps {
		return nil
	}
	t := &Trees{
		steps: make([]step, 1, size), values: make([]uint64, 1, size), crowns: make([][1 << crownDepth]uint8, len(trees)),
		roots: make([]uint32, wholeLanes(len(trees))), depths: make([]int, len(trees)), columns: 1,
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
		t.deepest = max(t.deepest, t.depths[i])
	}
	if t.deepest > maxDepth {
		return nil
	}
	return t
}

// Walk sets sums[i] to the sum of the values of the leaves that row i reaches, for
// the first n rows, and may write anything to the other sums. The key of row i in
// column j is keys[j·WalkRows + i].
func (t *Trees) Walk(sums *[WalkRows]uint64, n int, keys []uint8) {
	_ = keys[t.columns*WalkRows-1]
	var places [WalkRows]uint32
	clear(sums[:n])
	if n < walkLanes {
		for i := range n {
			for first := 0; first < len(t.roots); first += len(places) {
				sums[i] += descendTrees(places[:copy(places[:], t.roots[first:])], keys[i:], t.steps, t.values, t.deepest)
			}
		}
		return
	}
	n = wholeLanes(n)
	for i, depth := range t.depths {
		crossCrown(places[:n], keys, t.steps, &t.crowns[i], t.roots[i])
		descendRows(sums[:n], places[:n], keys, t.steps, t.values, depth-crownDepth)
	}
}

func wholeLanes(n int) int { return (n + walkLanes - 1) / walkLanes * walkLanes }

// crossCrownGo sets the place of each row to where it leaves the crown at root.
func crossCrownGo(places []uint32, keys []uint8, steps []step, _ *[1 << crownDepth]uint8, root uint32) {
	for i := range places {
		places[i] = root
	}
	descend(places, keys, 1, steps, crownDepth)
}

// descendRowsGo takes each row down from its place, and adds the value there to its sum.
func descendRowsGo(sums []uint64, places []uint32, keys []uint8, steps []step, values []uint64, depth int) {
	descend(places, keys, 1, steps, depth)
	for i, place := range places {
		sums[i] += values[place]
	}
}

// descendTreesGo takes one row down from all the places, and sums the values there.
func descendTreesGo(places []uint32, keys []uint8, steps []step, values []uint64, depth int) (sum uint64) {
	descend(places, keys, 0, steps, depth)
	for _, place := range places {
		sum += values[place]
	}
	return sum
}

// descend moves the places down by depth levels, place i by the keys of row i·spread.
func descend(places []uint32, keys []uint8, spread int, steps []step, depth int) {
	for range depth {
		for i, place := range places {
			s := steps[place]
			places[i] = (uint32(s) + uint32(keys[int(s>>32)+i*spread])) >> 8
		}
	}
}
