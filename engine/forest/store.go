package forest

import (
	"math"
	"slices"

	"github.com/metagate/metagate/engine/archive"
)

// Save writes the forest as these arrays:
//
//	levels         for each column: 0, or its number of categories
//	sizes          for each tree: its number of nodes
//	child          for each node, tree after tree: 0 in a leaf, else the place in its
//	               tree of the left child, which the right child follows
//	column         for each node: the column that it tests
//	threshold      for each node: the greatest number that goes left
//	missing_right  for each node: 1 if a missing number goes right
//	probability    for each node: the share of its weight in class 1
//	gain           for each node: the fall in weighted impurity, on one scale per tree
//	right_codes    for each categorical split: whole bytes with a bit for each code,
//	               lowest first, set if the code goes right
func (f *Forest) Save(a archive.Archive) {
	nodes := slices.Concat(f.trees...)
	archive.Put(a, "levels", collect(f.levels, func(n int) int32 { return int32(n) }))
	archive.Put(a, "sizes", collect(f.trees, func(t tree) int32 { return int32(len(t)) }))
	archive.Put(a, "child", collect(nodes, func(n node) int32 { return n.child }))
	archive.Put(a, "column", collect(nodes, func(n node) int32 { return n.column }))
	archive.Put(a, "threshold", collect(nodes, func(n node) float32 { return n.threshold }))
	archive.Put(a, "missing_right", collect(nodes, func(n node) uint8 { return uint8(bit(n.missingRight)) }))
	archive.Put(a, "probability", collect(nodes, func(n node) float32 { return n.probability }))
	archive.Put(a, "gain", collect(nodes, func(n node) float32 { return n.gain }))
	archive.Put(a, "right_codes", slices.Concat(collect(nodes, func(n node) []uint8 { return n.rightCodes })...))
}

// Load reads a forest that Save wrote. It refuses any arrays that are not well
// formed trees.
func Load(a archive.Archive) (*Forest, error) {
	levels := collect(archive.Get[int32](a, "levels"), func(n int32) int { return int(n) })
	err := checkLevels(levels)
	a.Require(err == nil, "levels: %v", err)
	trees := loadTrees(a, loadNodes(a, levels))
	if err := a.Err(); err != nil {
		return nil, err
	}
	return newForest(levels, trees), nil
}

func loadNodes(a archive.Archive, levels []int) []node {
	var (
		child        = archive.Get[int32](a, "child")
		column       = archive.GetN[int32](a, "column", len(child))
		threshold    = archive.GetN[float32](a, "threshold", len(child))
		missingRight = archive.GetN[uint8](a, "missing_right", len(child))
		probability  = archive.GetN[float32](a, "probability", len(child))
		gain         = archive.GetN[float32](a, "gain", len(child))
		rightCodes   = archive.Get[uint8](a, "right_codes")
	)
	if a.Err() != nil {
		return nil
	}
	nodes := make([]node, len(child))
	for i := range nodes {
		n := node{
			child: child[i], column: column[i], threshold: threshold[i], missingRight: missingRight[i] != 0,
			probability: probability[i], gain: gain[i],
		}
		sound := n.column >= 0 && int(n.column) < len(levels) && n.threshold == n.threshold &&
			n.probability >= 0 && n.probability <= 1 && n.gain >= 0 && n.gain <= math.MaxFloat32
		if !sound {
			a.Require(false, "node %d: a value is out of range", i)
			return nil
		}
		if size := setBytes(levels[n.column]); size > 0 && n.child != 0 {
			if !a.Require(size <= len(rightCodes), "right_codes: too few") {
				return nil
			}
			n.rightCodes, rightCodes = rightCodes[:size], rightCodes[size:]
		}
		nodes[i] = n
	}
	a.Require(len(rightCodes) == 0, "right_codes: too many")
	return nodes
}

func loadTrees(a archive.Archive, nodes []node) []tree {
	sizes := archive.Get[int32](a, "sizes")
	if !a.Require(len(sizes) >= 1 && len(sizes) <= MaxTrees, "sizes: %d trees, want 1 to %d", len(sizes), MaxTrees) {
		return nil
	}
	trees := make([]tree, len(sizes))
	for i, size := range sizes {
		if !a.Require(size >= 1 && int(size) <= len(nodes) && tree(nodes[:size]).wellFormed(), "tree %d is malformed", i) {
			return nil
		}
		trees[i], nodes = nodes[:size], nodes[size:]
	}
	a.Require(len(nodes) == 0, "sizes: %d nodes are in no tree", len(nodes))
	return trees
}

// wellFormed reports whether each node but the first has one parent, before it.
func (t tree) wellFormed() bool {
	reached := make([]bool, len(t))
	reached[0] = true
	for i, n := range t {
		c := int(n.child)
		if !reached[i] || c != 0 && (c <= i || c >= len(t)-1 || reached[c] || reached[c+1]) {
			return false
		}
		if c != 0 {
			reached[c], reached[c+1] = true, true
		}
	}
	return true
}

func collect[T, U any](items []T, field func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = field(item)
	}
	return out
}
