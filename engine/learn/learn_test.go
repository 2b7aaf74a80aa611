package learn_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/metagate/metagate/engine/learn"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func table() learn.Data {
	return learn.Data{
		X:      []float32{1.5, 2, nan, nan, -3, 0},
		Levels: []int{0, 3},
		Y:      []uint8{0, 1, 1},
		Weight: []float32{1, 2, 0},
	}
}

func TestCheckNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*learn.Data){
		"<nil>":                                 func(*learn.Data) {},
		"no columns to learn from":              func(d *learn.Data) { d.Levels = nil },
		"5 values for 3 rows of 2 columns":      func(d *learn.Data) { d.X = d.X[1:] },
		"2 weights for 3 rows":                  func(d *learn.Data) { d.Weight = d.Weight[1:] },
		"row 1: class 2 with weight 1":          func(d *learn.Data) { d.Y[1], d.Weight = 2, nil },
		"row 2: class 1 with weight -1":         func(d *learn.Data) { d.Weight[2] = -1 },
		"row 2: class 1 with weight NaN":        func(d *learn.Data) { d.Weight[2] = nan },
		"row 2: class 1 with weight +Inf":       func(d *learn.Data) { d.Weight[2] = inf },
		"row 1, column 0: -Inf is out of range": func(d *learn.Data) { d.Row(1)[0] = -inf },
		"row 2, column 1: 3 is out of range":    func(d *learn.Data) { d.Row(2)[1] = 3 },
		"row 2, column 1: -1 is out of range":   func(d *learn.Data) { d.Row(2)[1] = -1 },
		"row 2, column 1: 1.5 is out of range":  func(d *learn.Data) { d.Row(2)[1] = 1.5 },
	} {
		d := table()
		spoil(&d)
		if got := fmt.Sprint(d.Check()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCheckRowsCountsOnlyRowsWithWeight(t *testing.T) {
	for _, c := range []struct {
		rows []int32
		want string
	}{
		{learn.Span(0, 3), "<nil>"},
		{nil, learn.ErrNoRows.Error()},
		{[]int32{2}, learn.ErrNoRows.Error()},
		{[]int32{0, 2}, learn.ErrOneClass.Error()},
		{[]int32{0, 1, 3}, "row 3 of 3 does not exist"},
		{[]int32{-1}, "row -1 of 3 does not exist"},
	} {
		if got := fmt.Sprint(table().CheckRows(c.rows)); got != c.want {
			t.Errorf("rows %v: got %s, want %s", c.rows, got, c.want)
		}
	}
}

func ExampleCode() {
	for _, v := range []float32{1, 2, 3, -1, float32(math.NaN())} {
		fmt.Print(learn.Code(v, 3), " ")
	}
	// Output: 1 2 0 0 0
}
