package parallel

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestRangesCoverEachIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 7, 8, 1000} {
		seen := make([]int, n)
		Ranges(n, 8, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				seen[i]++
			}
		})
		for i, count := range seen {
			if count != 1 {
				t.Fatalf("n = %d: index %d was visited %d times", n, i, count)
			}
		}
	}
}

func TestEachReturnsTheLowestFailure(t *testing.T) {
	err := Each(t.Context(), 100, func(i int) error {
		if i >= 40 {
			return fmt.Errorf("piece %d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "piece 40" {
		t.Fatalf("got %v, want piece 40", err)
	}
}

func TestEachStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := Each(ctx, 10, func(int) error { return errors.New("ran") })
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want context.Canceled", err)
	}
}

func TestEachRaisesAPanicInTheCaller(t *testing.T) {
	defer func() {
		if p := recover(); p != "broken" {
			t.Fatalf("recovered %v", p)
		}
	}()
	_ = Each(t.Context(), 10, func(int) error { panic("broken") })
}
