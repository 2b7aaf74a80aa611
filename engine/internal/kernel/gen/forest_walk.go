package main

import (
	"github.com/mmcloughlin/avo/operand"
)

// The shapes of a walk, as in package kernel.
const (
	crownDepth = 6
	walkLanes  = 8
)

func descendRows(v *vec) {
	sums := v.slice("sums")
	descend(v, 1, func(i register, k int, value mem) {
		r := v.GP64()
		v.MOVQ(value, r)
		v.ADDQ(r, sums.Idx(i, 8).Offset(8*k))
	})
}

func descendTrees(v *vec) {
	sum := v.counter()
	descend(v, 0, func(_ register, _ int, value mem) { v.ADDQ(value, sum) })
	v.Store(sum, v.ReturnIndex(0))
}

// descend moves all the places down a level at a time, place i by the keys of row
// i·spread. Then it hands arrive the value of each place i+k.
func descend(v *vec, spread int, arrive func(i register, k int, value mem)) {
	places, n, steps, values := v.slice("places"), v.length("places"), v.slice("steps"), v.slice("values")
	v.countDown(v.integer("depth"), func() {
		keys, i := v.slice("keys"), v.counter()
		v.steps(i, n, walkLanes, func() {
			for k := range walkLanes {
				place, step, key := v.at(places, i).Offset(4*k), v.GP64(), v.GP64()
				v.MOVL(place, step.As32())
				v.MOVQ(steps.Idx(step, 8), step)
				v.MOVQ(step, key)
				v.SHRQ(operand.U8(32), key)
				v.MOVBLZX(keys.Idx(key, 1).Offset(k*spread), key.As32())
				v.ADDL(key.As32(), step.As32())
				v.SHRL(operand.U8(8), step.As32())
				v.MOVL(step.As32(), place)
			}
			if spread > 0 {
				v.ADDQ(operand.U8(walkLanes*spread), keys.Base)
			}
		})
	})
	i := v.counter()
	v.steps(i, n, walkLanes, func() {
		for k := range walkLanes {
			leaf := v.GP64()
			v.MOVL(v.at(places, i).Offset(4*k), leaf.As32())
			arrive(i, k, values.Idx(leaf, 8))
		}
	})
}

// crossCrown fills whole vectors of rows, and so may pass the length of places.
func crossCrown(v *vec) {
	places, keys, steps, lasts := v.slice("places"), v.slice("keys"), v.slice("steps"), mem{Base: v.integer("lasts")}
	exits, first, n, i := v.AllocLocal(v.bytes), v.GP64(), v.length("places"), v.counter()
	v.MOVL(v.argument("root"), first.As32())
	v.LEAQ(steps.Idx(first, 8), steps.Base)
	v.ADDQ(operand.U32(v.bytes-1), n)
	v.steps(i, n, v.bytes, func() {
		v.set(exits, crownExits(v, steps, lasts, keys))
		root := v.scalar("root")
		for k := 0; k < v.bytes; k += v.lanes() {
			place := v.fresh()
			v.VPMOVZXBD(exits.Offset(k), place)
			v.VPADDD(root, place, place)
			v.set(v.at(places, i).Offset(4*k), place)
		}
		v.ADDQ(operand.U8(v.bytes), keys.Base)
	})
}

// crownExits returns, for a vector of rows, the step below the crown that each one
// reaches, counted from the root.
func crownExits(v *vec, steps, lasts, keys mem) op {
	var lefts []register // for each level so far, the rows that went left

	// follow blends the 2^len(turns) parts below first, so that each row has its own.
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
