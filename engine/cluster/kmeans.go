package cluster

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/sampleuv"
)

const (
	restarts      = 10
	maxIterations = 100
)

// BestKMeans returns the labels of KMeans for the K with the highest Silhouette.
// K runs from 2 to maxClusters, and beyond 2 stays below the number of points. The
// smallest K wins a tie.
func BestKMeans(ctx context.Context, points [][]float64, maxClusters int, random *rand.Rand) ([]int, error) {
	var best []int
	highest := math.Inf(-1)
	for k := 2; k <= max(2, min(maxClusters, len(points)-1)); k++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		labels := KMeans(points, k, random)
		if s := Silhouette(points, labels); s > highest {
			best, highest = labels, s
		}
	}
	return best, nil
}

// KMeans labels the points with k clusters, or with fewer if fewer points differ.
// It runs Lloyd's algorithm from ten k-means++ starts, and keeps the result with the
// least sum of squared distances to the centres.
func KMeans(points [][]float64, k int, random *rand.Rand) []int {
	var best []int
	least := math.Inf(1)
	for range restarts {
		if labels, inertia := lloyd(points, spreadCentres(points, k, random)); inertia < least {
			best, least = labels, inertia
		}
	}
	return best
}

// spreadCentres draws each centre from the points, in proportion to the squared
// distance to the nearest centre so far.
func spreadCentres(points [][]float64, k int, random *rand.Rand) [][]float64 {
	centres := [][]float64{slices.Clone(points[random.IntN(len(points))])}
	gaps := make([]float64, len(points))
	for len(centres) < k {
		for i, point := range points {
			_, gaps[i] = nearest(centres, point)
		}
		i, ok := sampleuv.NewWeighted(gaps, random).Take()
		if !ok {
			break
		}
		centres = append(centres, slices.Clone(points[i]))
	}
	return centres
}

// lloyd moves each centre to the mean of its points until no label changes.
func lloyd(points, centres [][]float64) (labels []int, inertia float64) {
	labels = slices.Repeat([]int{-1}, len(points))
	for range maxIterations {
		before := slices.Clone(labels)
		inertia = 0
		for i, point := range points {
			k, gap := nearest(centres, point)
			labels[i] = k
			inertia += gap
		}
		if slices.Equal(labels, before) {
			break
		}
		sizes := make([]float64, len(centres))
		for i, k := range labels {
			sizes[k]++
			floats.Scale(1-1/sizes[k], centres[k])
			floats.AddScaled(centres[k], 1/sizes[k], points[i])
		}
	}
	return labels, inertia
}

func nearest(centres [][]float64, point []float64) (index int, squaredDistance float64) {
	squaredDistance = math.Inf(1)
	for k, centre := range centres {
		if gap := squaredGap(centre, point); gap < squaredDistance {
			index, squaredDistance = k, gap
		}
	}
	return index, squaredDistance
}

func squaredGap(a, b []float64) float64 {
	var sum float64
	for j, v := range a {
		sum += (v - b[j]) * (v - b[j])
	}
	return sum
}

// Silhouette returns the mean over the points of (b − a) / max(a, b), where a is a
// point's mean distance to the rest of its cluster and b that to the nearest other
// cluster. A point scores 0 if it is alone in its cluster or there is no other.
func Silhouette(points [][]float64, labels []int) float64 {
	sizes := make([]float64, slices.Max(labels)+1)
	for _, k := range labels {
		sizes[k]++
	}
	var total float64
	for i, own := range labels {
		sums := make([]float64, len(sizes))
		for j, k := range labels {
			sums[k] += math.Sqrt(squaredGap(points[i], points[j]))
		}
		a, b := sums[own]/(sizes[own]-1), math.Inf(1)
		for k, size := range sizes {
			if k != own && size > 0 {
				b = min(b, sums[k]/size)
			}
		}
		if s := (b - a) / max(a, b); !math.IsNaN(s) {
			total += s
		}
	}
	return total / float64(len(points))
}
