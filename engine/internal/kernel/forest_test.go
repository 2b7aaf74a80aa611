package kernel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomBytes(rng *rand.Rand, n int) []uint8 {
	b := make([]uint8, n)
	for i := range b {
		b[i] = uint8(rng.Uint32())
	}
	return b
}

func TestBinCountsTheBoundsReached(t *testing.T) {
	var columns [][]float32
	for _, n := range []int{0, 1, 15, 16, 17, 64, 255} {
		columns = append(columns, slices.Sorted(slices.Values(normals(1, n))))
	}
	var x []float32
	values := append(normals(1, 270), float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)))
	want := make([]uint8, len(values)*len(columns))
	for i, v := range values {
		for j, bounds := range columns {
			x = append(x, v)
			for _, bound := range bounds {
				want[j*len(values)+i] += bit(v >= bound)
			}
		}
	}
	onEveryPath(t, func(t *testing.T) {
		got := make([]uint8, len(want))
		if NewBounds(columns).Bin(got, 1, len(values), x); !bytes.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestSamplesAreCountedAndDivided(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 0))
		for n := range CountOffsets + 1 {
			size := SampleAlignment * (1 + n%3)
			s, offsets := Samples{randomBytes(rng, size*(n*7%40)), size}, rng.Perm(size)[:n]
			first, last := uint8(n%2*30), uint8(255-20*n)
			var got, want [CountOffsets][256]uint64
			var sides [2][]uint8
			for sample := range slices.Chunk(s.Bytes, size) {
				for k, offset := range offsets {
					want[k][sample[offset]] += Mass(sample)
				}
				side := bit(sample[5] < first || sample[5] > last)
				sides[side] = append(sides[side], sample...)
			}
			if s.Count(&got, offsets); got != want {
				t.Errorf("the histograms of %d offsets differ", n)
			}
			dst := make([]uint8, len(s.Bytes))
			if s.Divide(dst, 5, first, last, len(sides[0])/size); !bytes.Equal(dst, slices.Concat(sides[:]...)) {
				t.Errorf("samples of %d bytes are not divided at %d and %d", size, first, last)
			}
		}
	})
}

func TestImpurityOfEvenAndPureNodes(t *testing.T) {
	for criterion, even := range map[int]float64{Gini: 0.5, Entropy: 1, Misclassification: 0.5} {
		if got, pure := Impurity(criterion, 5, 5)/10, Impurity(criterion, 5, 0); math.Abs(got-even) > 1e-15 || pure != 0 {
			t.Errorf("criterion %d gives %v and %v, want %v and 0", criterion, got, pure, even)
		}
	}
}

func TestCutsAddTheImpuritiesOfBothSides(t *testing.T) {
	const all0, all1 = 1 << 30, 1 << 29
	onEveryPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 0))
		left0, left1 := []int32{0, 1 << 28, all0}, []int32{1 << 27, 0, 1 << 27}
		for n := range 40 {
			left0, left1 = append(left0, rng.Int32N(all0)), append(left1, rng.Int32N(all1))
			for criterion := range 3 {
				got, want := make([]float32, n), make([]float32, n)
				least := Cuts(got, criterion, left0, left1, all0, all1)
				cutsGo(want, criterion, left0[:n], left1[:n], all0, all1)
				requireClose(t, "impurity", got, want, 1e-6)
				if least != slices.Min(append(got, float32(math.Inf(1)))) {
					t.Fatalf("%v is not the least of %v", least, got)
				}
			}
		}
	})
}

func TestWalkSumsTheLeavesReached(t *testing.T) {
	const columns = 5
	rng := rand.New(rand.NewPCG(1, 0))
	keys, want := randomBytes(rng, columns*WalkRows), make([]uint64, WalkRows)
	var trees [][]Node
	for _, splits := range []int{0, 1, 5, 40, 63, 200, 300, 2, 9} {
		nodes := []Node{{Value: rng.Uint64()}}
		for len(nodes) < 2*splits {
			if n := &nodes[rng.IntN(len(nodes))]; n.Child == 0 {
				n.Child, n.Column, n.Last = int32(len(nodes)), uint16(rng.IntN(columns)), uint8(rng.Uint32())
				nodes = append(nodes, Node{Value: rng.Uint64()}, Node{Value: rng.Uint64()})
			}
		}
		for i := range want {
			n := nodes[0]
			for n.Child != 0 {
				n = nodes[n.Child+int32(bit(keys[int(n.Column)*WalkRows+i] > n.Last))]
			}
			want[i] += n.Value
		}
		trees = append(trees, nodes)
	}
	laidOut := NewTrees(trees)
	onEveryPath(t, func(t *testing.T) {
		var sums [WalkRows]uint64
		for _, n := range []int{0, 1, 7, 8, 33, 65, WalkRows - 1, WalkRows} {
			if laidOut.Walk(&sums, n, keys); !slices.Equal(sums[:n], want[:n]) {
				t.Errorf("%d rows: got %v, want %v", n, sums[:n], want[:n])
			}
		}
	})
}
