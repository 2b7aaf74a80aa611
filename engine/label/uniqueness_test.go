package label_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/metagate/metagate/engine/label"
)

func TestUniquenessMatchesCounting(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	var start, end []int32
	events := map[int32]float64{}
	for i := range 200 {
		start = append(start, 1000+rng.Int32N(900))
		end = append(end, start[i]+rng.Int32N(15))
		for bar := start[i]; bar <= end[i]; bar++ {
			events[bar]++
		}
	}
	for i, got := range label.Uniqueness(start, end) {
		want := 0.0
		for bar := start[i]; bar <= end[i]; bar++ {
			want += 1 / events[bar] / float64(end[i]-start[i]+1)
		}
		if math.Abs(float64(got)-want) > 1e-7 {
			t.Fatalf("event %d: got %v, want %v", i, got, want)
		}
	}
	if got := label.Uniqueness(nil, nil); got != nil {
		t.Errorf("no events have the weights %v", got)
	}
}

// Counting bar by bar would take 10¹¹ steps.
func TestUniquenessOfAMillionLongEvents(t *testing.T) {
	const n, length = 1_000_000, 100_000
	start, end := make([]int32, n), make([]int32, n)
	for i := range int32(n) {
		start[i], end[i] = i, i+length-1
	}
	if got := label.Uniqueness(start, end)[n/2]; math.Abs(float64(got)*length-1) > 1e-6 {
		t.Errorf("got %v, want 1/%d", got, length)
	}
}
