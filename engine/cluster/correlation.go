package cluster

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// Spearman returns the rank correlations of d's columns over the given rows.
//
// Ties share their average rank, a missing value takes the middle rank, and
// categories are ranked by code. A constant column has correlation 0 with every
// column, itself included.
func Spearman(d learn.Data, rows []int32) [][]float64 {
	ranks := make([][]float64, len(d.Levels))
	parallel.Ranges(len(ranks), 1, func(j, _ int) { ranks[j] = centredRanks(d, rows, j) })

	c := zeros(len(ranks), len(ranks))
	for i := range c {
		c[i][i] = floats.Dot(ranks[i], ranks[i])
		for j := range i {
			if squares := c[i][i] * c[j][j]; squares > 0 {
				c[i][j] = floats.Dot(ranks[i], ranks[j]) / math.Sqrt(squares)
				c[j][i] = c[i][j]
			}
		}
	}
	for i := range c {
		if c[i][i] > 0 {
			c[i][i] = 1
		}
	}
	return c
}

// centredRanks returns the ranks of a column's values, less their mean.
func centredRanks(d learn.Data, rows []int32, column int) []float64 {
	type cell struct {
		value float32
		at    int32
	}
	cells := make([]cell, 0, len(rows))
	for at, i := range rows {
		if v := d.Row(int(i))[column]; !math.IsNaN(float64(v)) {
			cells = append(cells, cell{v, int32(at)})
		}
	}
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.value, b.value) })

	ranks := make([]float64, len(rows))
	for lo, hi := 0, 0; lo < len(cells); lo = hi {
		for hi < len(cells) && cells[hi].value == cells[lo].value {
			hi++
		}
		for _, tied := range cells[lo:hi] {
			ranks[tied.at] = float64(lo+hi-len(cells)) / 2
		}
	}
	return ranks
}

// Distances returns 1 − |correlation| between each pair of the given columns.
func Distances(correlation [][]float64, columns []int) [][]float64 {
	distances := zeros(len(columns), len(columns))
	for a, i := range columns {
		for b, j := range columns {
			distances[a][b] = 1 - math.Abs(correlation[i][j])
		}
	}
	return distances
}

// PCA returns the centred points' coordinates on the fewest principal axes, at
// least one, that hold the given share of their variance. An axis's sign is arbitrary.
func PCA(points [][]float64, share float64) ([][]float64, error) {
	x := mat.NewDense(len(points), len(points[0]), slices.Concat(points...))
	var components stat.PC
	if !components.PrincipalComponents(x, nil) {
		return nil, errors.New("the principal components did not converge")
	}
	held := components.VarsTo(nil)
	floats.CumSum(held, held)
	kept := 1
	for kept < len(held) && held[kept-1] < share*held[len(held)-1] {
		kept++
	}

	var axes mat.Dense
	components.VectorsTo(&axes)
	centre, centred := make([]float64, len(points[0])), make([]float64, len(points[0]))
	for _, point := range points {
		floats.AddScaled(centre, 1/float64(len(points)), point)
	}
	projected := zeros(len(points), kept)
	for k := range kept {
		axis := mat.Col(nil, k, &axes)
		for i, point := range points {
			projected[i][k] = floats.Dot(axis, floats.SubTo(centred, point, centre))
		}
	}
	return projected, nil
}
