package cluster

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// tolerance is the change in the mean log likelihood at which EM stops.
const tolerance = 1e-6

// A Component is one weighted Gaussian of a mixture.
type Component struct {
	Weight     float64
	Mean       []float64
	Covariance *mat.SymDense
}

// A Mixture is a Gaussian mixture with full covariances, fitted to some points.
type Mixture struct {
	Components []Component
	// Membership is each point's probability of coming from each component.
	Membership [][]float64
}

// Parameters is the number of free parameters of K components in d dimensions:
// K − 1 weights, Kd means and Kd(d+1)/2 covariances.
func (m Mixture) Parameters() int {
	k, d := len(m.Components), len(m.Components[0].Mean)
	return k - 1 + k*d + k*d*(d+1)/2
}

// FitMixture fits a mixture by expectation-maximisation, starting with a component
// for each label. It adds ridge to the diagonal of every covariance, which keeps it
// invertible when a component has fewer points than dimensions.
func FitMixture(ctx context.Context, points [][]float64, labels []int, ridge float64) (Mixture, error) {
	k := slices.Max(labels) + 1
	m := Mixture{make([]Component, k), zeros(len(points), k)}
	for i, label := range labels {
		m.Membership[i][label] = 1
	}
	previous := math.Inf(-1)
	for range maxIterations {
		if err := ctx.Err(); err != nil {
			return Mixture{}, err
		}
		m.maximise(points, ridge)
		likelihood, err := m.expect(points)
		if err != nil {
			return Mixture{}, err
		}
		if math.Abs(likelihood-previous) < tolerance {
			break
		}
		previous = likelihood
	}
	return m, nil
}

// maximise sets each component to the moments of the points, weighted by membership.
func (m Mixture) maximise(points [][]float64, ridge float64) {
	d := len(points[0])
	offset := make([]float64, d)
	for k := range m.Components {
		mass := 1e-15 // keeps a component with no points finite
		for i := range points {
			mass += m.Membership[i][k]
		}
		c := Component{mass / float64(len(points)), make([]float64, d), mat.NewSymDense(d, nil)}
		for i, point := range points {
			floats.AddScaled(c.Mean, m.Membership[i][k]/mass, point)
		}
		for j := range d {
			c.Covariance.SetSym(j, j, ridge)
		}
		for i, point := range points {
			floats.SubTo(offset, point, c.Mean)
			c.Covariance.SymRankOne(c.Covariance, m.Membership[i][k]/mass, mat.NewVecDense(d, offset))
		}
		m.Components[k] = c
	}
}

// expect sets the memberships by Bayes' rule, and returns the mean log likelihood.
func (m Mixture) expect(points [][]float64) (float64, error) {
	for k, c := range m.Components {
		var factor mat.Cholesky
		if !factor.Factorize(c.Covariance) {
			return 0, fmt.Errorf("component %d has a singular covariance: it needs a larger ridge", k)
		}
		d := len(c.Mean)
		peak := math.Log(c.Weight) - (float64(d)*math.Log(2*math.Pi)+factor.LogDet())/2
		for i, point := range points {
			distance := stat.Mahalanobis(mat.NewVecDense(d, point), mat.NewVecDense(d, c.Mean), &factor)
			m.Membership[i][k] = peak - distance*distance/2
		}
	}
	var likelihood float64
	for _, joint := range m.Membership {
		evidence := floats.LogSumExp(joint)
		for k := range joint {
			joint[k] = math.Exp(joint[k] - evidence)
		}
		likelihood += evidence / float64(len(points))
	}
	return likelihood, nil
}
