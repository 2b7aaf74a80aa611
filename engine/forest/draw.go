package forest

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// samples are the rows of a node, by class. A sample is a copy of a row of the table
// behind its weight, so that growing a tree reads memory in order.
//
// The weight counts each time the row was drawn. A tree's weights are scaled to
// integers of at least 1 whose sum is below 2³¹, so that sums of them are exact.
type samples [2][]uint8

const weightBytes = 4

// code returns a sample's code in a categorical column.
func (t *table) code(sample []uint8, j int) int {
	return int(sample[weightBytes+j]) | int(sample[weightBytes+t.high[j]])<<8
}

// A drawer is the memory that drawing samples needs.
type drawer struct {
	gaps         []float32
	picks        []pick
	drawn, spare []uint8
}

// A pick is a place among the training rows, and how many times it was drawn.
type pick struct{ place, times int32 }

// draw returns the samples of one tree and their mass, in time proportional to
// their number.
func (g *grower) draw(train []int32, classWeight [2]float64) (s samples, all mass) {
	picks := g.pick(len(train))
	labels, weights, cells, width, size := g.labels.Y, g.labels.Weight, g.cells, g.width, g.size
	weigh := func(p pick) (row, y int, weight float64) {
		row = int(train[p.place])
		y = int(labels[row] & 1)
		if weight = float64(p.times) * classWeight[y]; weights != nil {
			weight *= float64(weights[row])
		}
		return row, y, weight
	}
	total, ones := 0.0, 0
	for _, p := range picks {
		_, y, weight := weigh(p)
		total, ones = total+weight, ones+y
	}
	_, exponent := math.Frexp(total)
	scale := math.Ldexp(1, 30-exponent) // a power of two keeps whole weights in exact proportion

	g.drawn = resize(g.drawn, len(picks)*size)
	zeros := (len(picks) - ones) * size
	next := [2]int{0, zeros}
	for _, p := range picks {
		row, y, weight := weigh(p)
		sample := g.drawn[next[y]:]
		binary.LittleEndian.PutUint32(sample, uint32(max(1, int64(weight*scale+0.5))))
		all[y] += kernel.Mass(sample)
		next[y] += size
		copy(sample[weightBytes:], cells[row*width:][:width])
	}
	return samples{g.drawn[:zeros], g.drawn[zeros:]}, all
}

// pick draws from that many rows with replacement, in order and without sorting:
// the running sums of n+1 exponential gaps, over their total, are distributed as n
// sorted uniform numbers.
func (g *grower) pick(rows int) []pick {
	if g.AllRows {
		g.picks = resize(g.picks, rows)
		for i := range g.picks {
			g.picks[i] = pick{int32(i), 1}
		}
		return g.picks
	}
	n := g.draws(rows)
	g.gaps, g.picks = resize(g.gaps, n+2), resize(g.picks, n+1)
	gaps, picks := g.gaps, g.picks
	for i := 1; i < len(gaps); i += 2 {
		bits := g.source.Uint64()
		gaps[i-1], gaps[i] = float32(int32(bits>>41)*2+1)/(1<<24), float32(int32(uint32(bits)>>9)*2+1)/(1<<24)
	}
	gaps = gaps[:n+1]
	kernel.Log(gaps, gaps)
	var total, sum float64
	for _, gap := range gaps {
		total += float64(gap)
	}
	scale, last, distinct := float64(rows)/total, pick{place: -1}, 0
	for _, gap := range gaps[:n] {
		sum += float64(gap)
		place := int32(min(int(sum*scale), rows-1))
		fresh := bit(place != last.place)
		last, distinct = pick{place, last.times&int32(fresh-1) + 1}, distinct+fresh
		picks[distinct] = last
	}
	return picks[1 : distinct+1]
}

// resize returns a slice of length n, in the memory of s if it is large enough.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
