package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/cluster"
	"github.com/metagate/metagate/engine/learn"
)

type fixture struct {
	X                   []float32
	Correlation, Points [][]float64
	Labels              [][]int // for K from 2
	Silhouettes         []float64
	Mixture             struct {
		Points, Means, Membership [][]float64
		Labels                    []int
		Weights                   []float64
		Covariances               [][][]float64
	}
}

func readFixture(t *testing.T) (f fixture) {
	file, err := os.ReadFile("testdata/sklearn.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(file, &f); err != nil {
		t.Fatal(err)
	}
	return f
}

func table(columns int, x ...float32) (learn.Data, []int32) {
	rows := len(x) / columns
	return learn.Data{X: x, Levels: make([]int, columns), Y: make([]uint8, rows)}, learn.Span(0, rows)
}

// planted returns a table whose column j is a noisy copy of the hidden factor numbered
// |factors[j]|, negated if that is negative. Factor 0 makes a constant.
func planted(seed uint64, rows int, factors ...int) (learn.Data, []int32) {
	random := rand.New(rand.NewPCG(seed, 1))
	hidden := make([]float64, len(factors)+1)
	var x []float32
	for range rows {
		for k := range hidden {
			hidden[k] = random.NormFloat64()
		}
		for _, k := range factors {
			x = append(x, float32(k)*float32(hidden[max(k, -k)]+0.3*random.NormFloat64()))
		}
	}
	return table(len(factors), x...)
}

func wantClose(t *testing.T, what string, got, want [][]float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b []float64) bool { return floats.EqualApprox(a, b, tolerance) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// partition names each point's cluster by its first point.
func partition(labels []int) (firsts []int) {
	for _, label := range labels {
		firsts = append(firsts, slices.Index(labels, label))
	}
	return firsts
}

func TestSpearmanAgreesWithSciPy(t *testing.T) {
	f := readFixture(t)
	wantClose(t, "correlation", cluster.Spearman(table(11, f.X...)), f.Correlation, 1e-11)
}

// The centred ranks are −1.5, 0, −0.5, 0.5, 1.5 and −2, −1, 0, 1, 2.
func TestAMissingValueTakesTheMiddleRank(t *testing.T) {
	nan := float32(math.NaN())
	r := 6.5 / math.Sqrt(5*10)
	got := cluster.Spearman(table(3, 1, 1, nan, nan, 2, nan, 2, 3, nan, 3, 4, nan, 4, 5, nan))
	wantClose(t, "correlation", got, [][]float64{{1, r, 0}, {r, 1, 0}, {0, 0, 0}}, 1e-12)
}

func TestTiesShareTheirRankAndAConstantIsSetAside(t *testing.T) {
	d, rows := table(3, 0, 7, 0, 0, 7, 0, 0, 7, 1, 1, 7, 1)
	c, err := cluster.Columns(t.Context(), d, rows, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	phi := 1 / math.Sqrt(3)
	wantClose(t, "correlation", c.Correlation, [][]float64{{1, 0, phi}, {0, 0, 0}, {phi, 0, 1}}, 1e-12)
	if fmt.Sprint(c.Groups, c.Order, c.Membership[1]) != "[[0] [2]] [0 2 1] [0 0]" {
		t.Errorf("got %+v", c)
	}
}

func TestPCAAgreesWithScikitLearn(t *testing.T) {
	f := readFixture(t)
	points, err := cluster.PCA(cluster.Distances(f.Correlation, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}), 0.95)
	if err != nil || len(points[0]) != len(f.Points[0]) {
		t.Fatalf("got %v and %v, want %d axes", points, err, len(f.Points[0]))
	}
	signs := floats.DivTo(slices.Clone(points[0]), points[0], f.Points[0])
	for _, point := range points {
		floats.Mul(point, signs)
	}
	wantClose(t, "points", points, f.Points, 1e-8)
}

func TestKMeansAndSilhouetteAgreeWithScikitLearn(t *testing.T) {
	f, random := readFixture(t), rand.New(rand.NewPCG(1, 2))
	for i, want := range f.Labels {
		if got := cluster.KMeans(f.Points, i+2, random); !slices.Equal(partition(got), partition(want)) {
			t.Errorf("K = %d: labels %v, want %v", i+2, got, want)
		}
		if got := cluster.Silhouette(f.Points, want); math.Abs(got-f.Silhouettes[i]) > 1e-7 {
			t.Errorf("K = %d: silhouette %v, want %v", i+2, got, f.Silhouettes[i])
		}
	}
	got, err := cluster.BestKMeans(t.Context(), f.Points, 6, random)
	if want := f.Labels[floats.MaxIdx(f.Silhouettes)]; err != nil || !slices.Equal(partition(got), partition(want)) {
		t.Errorf("best labels %v and %v, want %v", got, err, want)
	}
}

func TestMixtureAgreesWithScikitLearn(t *testing.T) {
	want := readFixture(t).Mixture
	m, err := cluster.FitMixture(t.Context(), want.Points, want.Labels, 0.01)
	if err != nil {
		t.Fatal(err)
	}
	// scikit-learn takes one more step after it converges.
	const tolerance = 2e-3
	wantClose(t, "membership", m.Membership, want.Membership, tolerance)
	for k, c := range m.Components {
		wantClose(t, "weight and mean",
			[][]float64{{c.Weight}, c.Mean}, [][]float64{{want.Weights[k]}, want.Means[k]}, tolerance)
		wantClose(t, "covariance",
			[][]float64{mat.Row(nil, 0, c.Covariance), mat.Row(nil, 1, c.Covariance)}, want.Covariances[k], tolerance)
	}
}

func TestAMixtureOfThreeFitsSixPointsInFourDimensions(t *testing.T) {
	points := [][]float64{{1, 0, 0, 0}, {1, 0.1, 0, 0}, {0, 0, 1, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}, {0, 0.2, 0, 1}}
	labels := []int{0, 0, 1, 1, 2, 2}
	m, err := cluster.FitMixture(t.Context(), points, labels, 1e-6)
	if err != nil {
		t.Fatal(err)
	}
	wantClose(t, "membership", m.Membership,
		[][]float64{{1, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 1}}, 1e-9)
	if got := m.Parameters(); got != 2+12+30 {
		t.Errorf("%d parameters, want 2 weights, 12 means and 30 covariances", got)
	}
	if _, err := cluster.FitMixture(t.Context(), points, labels, 0); err == nil {
		t.Error("no error for singular covariances without a ridge")
	}
}

func TestColumnsRecoversPlantedClusters(t *testing.T) {
	for _, c := range []struct {
		factors []int
		want    string // the groups, then the order
	}{
		{[]int{0}, "[] [0]"},
		{[]int{1}, "[[0]] [0]"},
		{[]int{1, -1}, "[[0 1]] [0 1]"},
		{[]int{1, 2}, "[[0] [1]] [0 1]"},
		{[]int{1, 1, 1}, "[[0 1 2]] [0 1 2]"},
		{[]int{1, 2, -1}, "[[0 2] [1]] [0 2 1]"},
		{[]int{1, 2, 0, 3, -1, 2, 3, 1, -3}, "[[0 4 7] [1 5] [3 6 8]] [0 4 7 1 5 3 6 8 2]"},
		{[]int{1, 1, 1, 2, 2, 2, 3, 4, 5, 6}, "[[0 1 2] [3 4 5] [6 7 8 9]] [0 1 2 3 4 5 6 7 8 9]"},
	} {
		for seed := range uint64(10) {
			d, rows := planted(seed, 1000, c.factors...)
			got, err := cluster.Columns(t.Context(), d, rows, cluster.Options{MaxRows: 500, Seed: seed})
			if err != nil || fmt.Sprint(got.Groups, got.Order) != c.want {
				t.Fatalf("factors %v, seed %d: got %v %v and %v, want %s", c.factors, seed, got.Groups, got.Order, err, c.want)
			}
			for g, group := range got.Groups {
				for _, j := range group {
					if p := got.Membership[j]; floats.MaxIdx(p) != g || !(math.Abs(floats.Sum(p)-1) < 1e-12) {
						t.Errorf("column %d of group %d has memberships %v", j, g, p)
					}
				}
			}
		}
	}
}

// Tiny tables of zeros and ones are full of constants, copies and equal distances.
func TestColumnsOrdersEveryColumnOfAnyTableTheSameWayTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		columns := 1 + random.IntN(8)
		x := make([]float32, columns*(1+random.IntN(5)))
		for i := range x {
			x[i] = float32(random.IntN(2))
		}
		d, rows := table(columns, x...)
		first, err := cluster.Columns(t.Context(), d, rows, cluster.Options{})
		second, _ := cluster.Columns(t.Context(), d, rows, cluster.Options{})
		distinct := len(slices.Compact(slices.Sorted(slices.Values(first.Order))))
		if err != nil || len(first.Order) != columns || distinct != columns || !reflect.DeepEqual(first, second) {
			t.Fatalf("%v in %d columns: got %+v and %v, then %+v", x, columns, first, err, second)
		}
	}
}

func TestColumnsRefusesBadInputAndStopsWhenCancelled(t *testing.T) {
	d, rows := planted(1, 50, 1, 2, 3)
	for _, o := range []cluster.Options{{MaxClusters: 1}, {MaxRows: -1}} {
		if _, err := cluster.Columns(t.Context(), d, rows, o); err == nil {
			t.Errorf("no error for %+v", o)
		}
	}
	for _, rows := range [][]int32{nil, {-1}, {50}} {
		if _, err := cluster.Columns(t.Context(), d, rows, cluster.Options{}); err == nil {
			t.Errorf("no error for rows %v", rows)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := cluster.Columns(ctx, d, rows, cluster.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func ExampleColumns() {
	d := learn.Data{
		X: []float32{
			1, 5, -1, 0,
			2, 9, -4, 0,
			3, 2, -9, 0,
			4, 7, -16, 0,
		},
		Levels: make([]int, 4),
		Y:      make([]uint8, 4),
	}
	c, err := cluster.Columns(context.Background(), d, learn.Span(0, 4), cluster.Options{})
	fmt.Println(c.Groups, c.Order, err)
	// Output: [[0 2] [1]] [0 2 1 3] <nil>
}

func BenchmarkColumns(b *testing.B) {
	for _, columns := range []int{25, 250} {
		b.Run(fmt.Sprint(columns), func(b *testing.B) {
			factors := make([]int, columns)
			for j := range factors {
				factors[j] = 1 + j/3
			}
			d, rows := planted(1, 10_000, factors...)
			for b.Loop() {
				if _, err := cluster.Columns(b.Context(), d, rows, cluster.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
