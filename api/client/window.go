package client

import (
	"errors"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A window is a stream's own copy of one symbol's latest bars.
type window struct {
	bars *pb.Bars
	// unsent is the time from which the server's copy may differ, or the least time if it has none.
	unsent int64
}

// add puts fresh bars in place of any in their span of time, and keeps the last keep.
// After an error the window is of no use.
func (w *window) add(fresh *pb.Bars, keep int) error {
	rows := length(fresh)
	if len(fresh.Time) != rows || len(fresh.Close) != rows {
		return errors.New("every bar needs a time and a close")
	}
	for i := 1; i < rows; i++ {
		if fresh.Time[i] <= fresh.Time[i-1] {
			return errors.New("their times must increase")
		}
	}
	from, _ := slices.BinarySearch(w.bars.Time, fresh.Time[0])
	to, repeated := slices.BinarySearch(w.bars.Time, fresh.Time[rows-1])
	if repeated {
		to++
	}
	e := &edit{held: len(w.bars.Time), fresh: rows, from: from, to: to, keep: keep}
	if to-from == e.held { // they replace all, so they may have other columns
		*e, w.bars = edit{fresh: rows, keep: keep}, Slice(fresh, 0, 0)
	}
	b := w.bars
	splice(e, &b.Time, fresh.Time)
	splice(e, &b.Open, fresh.Open)
	splice(e, &b.High, fresh.High)
	splice(e, &b.Low, fresh.Low)
	splice(e, &b.Close, fresh.Close)
	splice(e, &b.Volume, fresh.Volume)
	splice(e, &b.Side, fresh.Side)
	for _, c := range b.Columns {
		var next *pb.Column
		if i := slices.IndexFunc(fresh.Columns, func(f *pb.Column) bool { return f.GetName() == c.GetName() }); i >= 0 {
			next = fresh.Columns[i]
		}
		splice(e, &c.Numbers, next.GetNumbers())
		splice(e, &c.Texts, next.GetTexts())
	}
	if e.mismatch || len(b.Columns) != len(fresh.Columns) {
		return errors.New("they must have the same columns as the earlier ones, each with a value for every bar")
	}
	w.unsent = min(w.unsent, fresh.Time[0])
	return nil
}

// An edit puts fresh rows in place of rows from to to-1 of those held, and keeps the last keep.
type edit struct {
	held, fresh, from, to, keep int
	mismatch                    bool // some column does not have those rows
}

// splice makes a new column, since gRPC may still be reading the old one.
func splice[T any](e *edit, column *[]T, fresh []T) {
	switch {
	case len(*column) == 0 && len(fresh) == 0:
	case len(*column) != e.held || len(fresh) != e.fresh:
		e.mismatch = true
	default:
		all := slices.Concat((*column)[:e.from], fresh[max(0, len(fresh)-e.keep):], (*column)[e.to:])
		*column = all[max(0, len(all)-e.keep):]
	}
}

// take returns the bars that the server lacks, and counts them as sent.
func (w *window) take() *pb.Bars {
	from, _ := slices.BinarySearch(w.bars.Time, w.unsent)
	w.unsent = math.MaxInt64
	return Slice(w.bars, from, len(w.bars.Time))
}

// skips reports whether bars that the server lacks have already left the window. Its
// copy would then have a hole, which a version with a longer lookback would read.
func (w *window) skips() bool { return w.unsent != math.MinInt64 && w.unsent < w.bars.Time[0] }

// forget counts every bar as unsent.
func (w *window) forget() { w.unsent = math.MinInt64 }
