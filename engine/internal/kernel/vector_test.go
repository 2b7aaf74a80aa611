package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestExpAndLogAreWithinTwoUnitsInTheLastPlace(t *testing.T) {
	var exponents, positives []float32
	for i := range 4000 {
		exponents = append(exponents, -87+float32(i)*0.0438)
		positives = append(positives, math.Float32frombits(1+uint32(i)*534_773), 0.5+float32(i)/3000)
	}
	onEveryPath(t, func(t *testing.T) {
		check := func(f func(dst, x []float32), exact func(float64) float64, x []float32) {
			got := make([]float32, len(x))
			f(got, x)
			for i, v := range x {
				want := float32(exact(float64(v)))
				if d := int32(math.Float32bits(got[i]) - math.Float32bits(want)); d < -2 || d > 2 {
					t.Fatalf("at %v: got %v, want %v", v, got[i], want)
				}
			}
		}
		check(Exp, math.Exp, exponents)
		check(Log, math.Log, positives)
	})
}

func TestExpAndLogAtTheEdges(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	onEveryPath(t, func(t *testing.T) {
		exps, logs := []float32{-inf, -88, 0, 88.4, inf, nan}, []float32{-inf, -1, 0, 1, inf, nan}
		Exp(exps, exps)
		Log(logs, logs)
		if slices.Compare(exps, []float32{0, 0, 1, inf, inf, nan}) != 0 {
			t.Errorf("Exp gave %v", exps)
		}
		if slices.Compare(logs, []float32{nan, nan, -inf, 0, inf, nan}) != 0 {
			t.Errorf("Log gave %v", logs)
		}
	})
}

func TestAnElementsBitsDoNotDependOnItsPlace(t *testing.T) {
	x := normals(1, 50)
	onEveryPath(t, func(t *testing.T) {
		for _, f := range []func(dst, x []float32){Exp, Log} {
			whole := make([]float32, len(x))
			f(whole, x)
			for n := range len(x) {
				part := make([]float32, n+1)
				f(part, x[len(x)-n:])
				if slices.Compare(part[:n], whole[len(x)-n:]) != 0 || part[n] != 0 {
					t.Fatalf("the last %d elements gave %v, want %v and 0", n, part, whole[len(x)-n:])
				}
			}
		}
	})
}

func TestSumAndDotMatchTheirTwinsAtAnyAlignment(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for n := range 150 {
			x, y := normals(1, n+3)[3:], normals(2, n+1)[:n]
			got := []float32{Sum(x), Dot(x, y)}
			requireClose(t, "twin", got, []float32{sumGo(x), dotGo(x, y)}, 1e-5)
			x = slices.Clone(x)
			requireClose(t, "moved", got, []float32{Sum(x), Dot(x, y)}, 0)
		}
	})
}

func TestAKernelPanicsBeforeItLeavesItsSlices(t *testing.T) {
	x := make([]float32, 16)
	short, square := x[:15], Strides{0, 4, 1}
	for name, call := range map[string]func(){
		"Exp":       func() { Exp(short, x) },
		"Gate":      func() { Gate(x, x, x, short) },
		"Product":   func() { (&Product{1, 4, 4, 4, square, square, square}).Add(x, x, short) },
		"Pack":      func() { Pack(short, x, square.T(), 1, 4, 4) },
		"Lookup":    func() { Lookup(x, x, x, x, []int32{4}, 4) },
		"Normalize": func() { Normalize(x, x, x, x, nil, nil, 4) },
		"Softmax":   func() { Softmax(x, short, 4) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}
