package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The shapes of a walk, as in package kernel.
const (
	walkRowLimit = 256
	crownDepth   = 6
	walkLanes    = 8
)

// descend takes depth steps from each of the places, in lock step. Lane k reads the
// keys of the row k·spread.
func descend(v *vec, places []reg.GPVirtual, depth register, steps, keys mem, spread int) {
	v.countDown(depth, func() {
		for k, at := range places {
			key := v.GP64()
			v.MOVL(steps.Idx(at, 8).Offset(4), key.As32())
			v.MOVL(steps.Idx(at, 8), at.As32())
			v.MOVBLZX(keys.Idx(key, 1).Offset(k*spread), key.As32())
			v.ADDL(key.As32(), at.As32())
			v.SHRL(operand.U8(8), at.As32())
		}
	})
}

func walkTrees(v *vec) {
	keys, steps, sum, i := v.slice("keys"), v.slice("steps"), v.counter(), v.counter()
	total := v.AllocLocal(8)
	v.MOVQ(sum, total)
	v.steps(i, v.length("roots"), walkLanes, func() {
		depths, deepest, depth := v.at(v.slice("depths"), i), v.XMM(), v.GP64()
		v.VMOVDQU(depths, deepest)
		v.VPMAXUD(depths.Offset(16), deepest, deepest)
		for _, order := range []operand.U8{0x4e, 0xb1} {
			swapped := v.XMM()
			v.VPSHUFD(order, deepest, swapped)
			v.VPMAXUD(swapped, deepest, deepest)
		}
		v.VMOVD(deepest, depth.As32())
		roots, places := v.at(v.slice("roots"), i), make([]reg.GPVirtual, walkLanes)
		for k := range places {
			places[k] = v.GP64()
			v.MOVL(roots.Offset(4*k), places[k].As32())
		}
		descend(v, places, depth, steps, keys, 0)
		values, sum := v.slice("values"), v.GP64()
		v.MOVQ(total, sum)
		for _, at := range places {
			v.ADDQ(values.Idx(at, 8), sum)
		}
		v.MOVQ(sum, total)
	})
	v.MOVQ(total, sum)
	v.Store(sum, v.ReturnIndex(0))
}

func walkRows(v *vec) {
	exits, steps := v.AllocLocal(walkRowLimit), v.slice("steps")
	eachBlock := func(rows int, body func(keys mem, i register)) {
		keys, i, loop := v.slice("keys"), v.counter(), v.label("loop")
		v.mark(loop)
		body(keys, i)
		v.ADDQ(operand.U8(rows), keys.Base)
		v.ADDQ(operand.U8(rows), i)
		v.CMPQ(i, v.argument("n"))
		v.JLT(loop)
	}
	top, lasts := v.GP64(), mem{Base: v.integer("crown")}
	v.LEAQ(steps.Idx(v.integer("root"), 8), top)
	eachBlock(v.bytes, func(keys mem, i register) {
		v.set(exits.Idx(i, 1), crossCrown(v, mem{Base: top}, lasts, keys))
	})
	eachBlock(walkLanes, func(keys mem, i register) {
		root, places := v.integer("root"), make([]reg.GPVirtual, walkLanes)
		for k := range places {
			places[k] = v.GP64()
			v.MOVBLZX(exits.Idx(i, 1).Offset(k), places[k].As32())
			v.ADDQ(root, places[k])
		}
		depth := v.integer("depth")
		v.SUBQ(operand.U8(crownDepth), depth)
		descend(v, places, depth, steps, keys, 1)
		values, sums := v.slice("values"), mem{Base: v.integer("sums")}
		for k, at := range places {
			v.MOVQ(values.Idx(at, 8), at)
			v.ADDQ(at, sums.Idx(i, 8).Offset(8*k))
		}
	})
}

// crossCrown returns, for a vector of rows, the step below the crown that each one
// reaches, counted from the root.
func crossCrown(v *vec, steps, lasts, keys mem) op {
	var lefts []register // for each level so far, the rows that went left

	// follow blends part(first) to part(first + 2^depth − 1) by the first depth turns.
	var follow func(turns []register, first int, part func(int) op) op
	follow = func(turns []register, first int, part func(int) op) op {
		if len(turns) == 0 {
			return part(first)
		}
		r := v.hold(follow(turns[1:], 2*first+1, part))
		left := follow(turns[1:], 2*first, part)
		if v.wide() {
			v.VPBLENDMB(left, r, turns[0], r)
		} else {
			v.VPBLENDVB(turns[0], left, r, r)
		}
		return r
	}

	one := v.bits(0x01010101)
	place := v.zero() // within the level
	for level := range crownDepth {
		key := v.hold(follow(lefts, 0, func(i int) op {
			column := v.GP64()
			v.MOVL(steps.Offset(8*(1<<level-1+i)+4), column.As32())
			return keys.Idx(column, 1)
		}))
		// A shuffle looks up 16 bytes, by the last four turns.
		last := follow(lefts[:max(0, level-4)], 0, func(i int) op {
			table := v.fresh()
			if v.wide() {
				v.VBROADCASTI32X4(lasts.Offset(1<<level+16*i), table)
			} else {
				v.VBROADCASTI128(lasts.Offset(1<<level+16*i), table)
			}
			v.VPSHUFB(place, table, table)
			return table
		})
		v.VPADDB(place, place, place)
		v.VPADDB(one, place, place)
		if v.wide() {
			left := v.K()
			v.VPCMPUB(operand.U8(2), last, key, left)
			v.VPSUBB(one, place, left, place)
			lefts = append(lefts, left)
		} else {
			left := v.fresh()
			v.VPMINUB(last, key, left)
			v.VPCMPEQB(left, key, left)
			v.VPADDB(left, place, place)
			lefts = append(lefts, left)
		}
	}
	v.VPADDB(v.bits((1<<crownDepth-1)*0x01010101), place, place)
	return place
}
