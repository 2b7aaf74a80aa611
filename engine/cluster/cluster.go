// Package cluster groups the columns of a table that carry the same information,
// so that their importance can be judged together.
//
// Columns runs the whole chain: Spearman correlation C, the distance 1 − |C|, PCA
// of the distance matrix, k-means with K chosen by silhouette, and a Gaussian
// mixture that starts from the k-means clusters. Each step is also usable alone.
//
// The steps take points as a slice of at least one row, all finite and of one
// length, and labels that number the points' clusters from 0.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/learn"
)

const (
	keptVariance = 0.95
	// ridge widens each component by 0.1 of correlation along every axis. A cluster
	// has fewer columns than dimensions, so it is also what makes memberships soft.
	ridge = 0.01
	// alike is the distance below which two columns share half of their variance.
	alike = 1 - math.Sqrt2/2
)

// Options configures Columns. A zero takes the default.
type Options struct {
	// MaxClusters is the largest K tried, at least 2. The default is 10.
	MaxClusters int
	// MaxRows caps the random sample of rows that is correlated. The default is 4,096.
	MaxRows int
	// Seed decides the sample and the starts of k-means.
	Seed uint64
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.MaxClusters < 0 || o.MaxClusters == 1:
		return fmt.Errorf("at most %d clusters: want 2 or more", o.MaxClusters)
	case o.MaxRows < 0:
		return fmt.Errorf("a sample of %d rows: want 1 or more", o.MaxRows)
	}
	return nil
}

// Clustering is how the columns of a table group. Columns that are constant in the
// sample are set aside: they are in no group, and their memberships are all 0.
type Clustering struct {
	// Correlation is the Spearman matrix of the columns.
	Correlation [][]float64
	// Membership is each column's probability of belonging to each group.
	Membership [][]float64
	// Groups lists the columns that most probably belong to each cluster. No group
	// is empty, and they are in the order of their first columns.
	Groups [][]int
	// Order is all the columns, group by group, with those set aside last.
	Order []int
}

// Columns clusters the columns of d by their values in the given rows. It reads
// neither classes nor weights, and expects a d that passes its Check. Time grows
// with the cube of the number of columns.
func Columns(ctx context.Context, d learn.Data, rows []int32, o Options) (Clustering, error) {
	if err := o.Check(); err != nil {
		return Clustering{}, err
	}
	if len(rows) == 0 {
		return Clustering{}, learn.ErrNoRows
	}
	if lo, hi := slices.Min(rows), slices.Max(rows); lo < 0 || int(hi) >= len(d.Y) {
		return Clustering{}, fmt.Errorf("rows %d to %d are not all in a table of %d", lo, hi, len(d.Y))
	}
	random := rand.New(rand.NewPCG(o.Seed, 0))
	sample := make([]int32, min(len(rows), cmp.Or(o.MaxRows, 4096)))
	for i, at := range random.Perm(len(rows))[:len(sample)] {
		sample[i] = rows[at]
	}
	c := Clustering{Correlation: Spearman(d, sample)}

	var varying, constant []int
	for j, row := range c.Correlation {
		if row[j] == 0 {
			constant = append(constant, j)
		} else {
			varying = append(varying, j)
		}
	}
	membership, err := memberships(ctx, Distances(c.Correlation, varying), cmp.Or(o.MaxClusters, 10), random)
	if err != nil {
		return Clustering{}, err
	}
	c.assign(varying, membership)
	c.Order = append(slices.Concat(c.Groups...), constant...)
	return c, nil
}

// memberships runs the chain from the distance matrix on. The silhouette cannot
// choose a single cluster, so that is the answer when every pair is alike.
func memberships(ctx context.Context, distances [][]float64, maxClusters int, random *rand.Rand) ([][]float64, error) {
	if !slices.ContainsFunc(distances, func(row []float64) bool { return floats.Max(row) > alike }) {
		return slices.Repeat([][]float64{{1}}, len(distances)), nil
	}
	points, err := PCA(distances, keptVariance)
	if err != nil {
		return nil, err
	}
	labels, err := BestKMeans(ctx, points, maxClusters, random)
	if err != nil {
		return nil, err
	}
	mixture, err := FitMixture(ctx, points, labels, ridge)
	return mixture.Membership, err
}

// assign puts each of the columns in its likeliest component, and drops the
// components that get none.
func (c *Clustering) assign(columns []int, membership [][]float64) {
	var components []int
	for i, j := range columns {
		likeliest := floats.MaxIdx(membership[i])
		if !slices.Contains(components, likeliest) {
			components, c.Groups = append(components, likeliest), append(c.Groups, nil)
		}
		g := slices.Index(components, likeliest)
		c.Groups[g] = append(c.Groups[g], j)
	}
	c.Membership = zeros(len(c.Correlation), len(components))
	for i, j := range columns {
		for g, k := range components {
			c.Membership[j][g] = membership[i][k]
		}
		floats.Scale(1/floats.Sum(c.Membership[j]), c.Membership[j])
	}
}

func zeros(rows, columns int) [][]float64 {
	m := make([][]float64, rows)
	for i := range m {
		m[i] = make([]float64, columns)
	}
	return m
}
