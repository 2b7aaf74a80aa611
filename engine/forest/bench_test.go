package forest

import (
	"fmt"
	"testing"
)

func BenchmarkFit(b *testing.B) {
	d := noisy(1, 20_000, make([]int, 20)...)
	for b.Loop() {
		fit(b, Defaults(), d)
	}
}

func BenchmarkVotes(b *testing.B) {
	d := noisy(1, 20_000, make([]int, 20)...)
	f := fit(b, Defaults(), d)
	for _, rows := range []int{1, 10_000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			out := make([]Vote, rows)
			for i := 0; b.Loop(); i++ {
				f.Votes(out, d.X[i%10_000*f.Columns():])
			}
		})
	}
}
