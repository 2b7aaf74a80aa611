package split_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/metagate/metagate/engine/split"
)

// daily returns n events, one a day, whose targets read that many days further.
func daily(n, reach int64) (start, end []int64) {
	for day := range n {
		start, end = append(start, day), append(end, day+reach)
	}
	return start, end
}

func ExampleFolds() {
	start, end := daily(10, 2)
	for _, fold := range split.Folds(start, end, 2, 1) {
		fmt.Println("test", fold.Test, "train", fold.Train)
	}
	// Output:
	// test [0 1 2 3 4] train [8 9]
	// test [5 6 7 8 9] train [0 1 2]
}

func TestPurgeReachesTheLatestEndNotTheLastEvents(t *testing.T) {
	start, end := daily(10, 1)
	end[1] = 7
	want := []split.Fold{{Train: []int32{8, 9}, Test: []int32{0, 1, 2, 3, 4}}, {Train: []int32{0, 2, 3}, Test: []int32{5, 6, 7, 8, 9}}}
	if got := split.Folds(start, end, 2, 0); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHoldoutPurgesEveryRowThatReadsIntoIt(t *testing.T) {
	start, end := daily(20, 10)
	for share, want := range map[float64][2]int{0: {20, 0}, 0.25: {5, 5}, 0.5: {0, 10}, 1: {0, 20}} {
		if got := split.Holdout(start, end, share); len(got.Train) != want[0] || len(got.Test) != want[1] {
			t.Errorf("share %v: got %v, want sizes %v", share, got, want)
		}
	}
}

func TestFoldsOfPooledSymbols(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SliceOf(rapid.Int64Range(-20, 20)).Draw(t, "start")
		slices.Sort(start)
		var end []int64
		for _, s := range start {
			end = append(end, s+rapid.Int64Range(0, 6).Draw(t, "reach"))
		}
		k, embargo := rapid.IntRange(1, 6).Draw(t, "k"), rapid.Int64Range(0, 3).Draw(t, "embargo")
		folds, tested := split.Folds(start, end, k, embargo), 0
		for _, fold := range folds {
			first := int(fold.Test[0])
			if first != tested || first > 0 && start[first-1] == start[first] {
				t.Fatalf("the test set %v leaves a gap or parts an instant", fold.Test)
			}
			tested += len(fold.Test)
			for i := range start {
				free := end[i] < start[first] || start[i] > slices.Max(end[first:tested])+embargo
				if slices.Contains(fold.Train, int32(i)) != free {
					t.Fatalf("event %d is wrongly placed in %v", i, fold)
				}
			}
		}
		if tested != len(start) || len(folds) > k {
			t.Fatalf("%d folds test %d of %d events", len(folds), tested, len(start))
		}
	})
}
