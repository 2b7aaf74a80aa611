// Package splice holds the rule by which both ends of a FilterStream keep a symbol's latest bars.
package splice

import (
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// Bars puts fresh bars in place of any held ones in their span of time, and returns the last keep
// of them all. Fresh must have at least one bar, and times that increase; held may be nil.
//
// It reuses held's memory and none of fresh's. It fails, and spoils held, if a column of fresh lacks
// a value for some bar, or if fresh has other columns than held and does not replace all of it.
func Bars(held, fresh *pb.Bars, keep int) (merged *pb.Bars, ok bool) {
	from, _ := slices.BinarySearch(held.GetTime(), fresh.Time[0])
	to, repeated := slices.BinarySearch(held.GetTime(), fresh.Time[len(fresh.Time)-1])
	if repeated {
		to++
	}
	if to-from == len(held.GetTime()) {
		held, from, to = &pb.Bars{Symbol: fresh.Symbol}, 0, 0
		for _, c := range fresh.Columns {
			held.Columns = append(held.Columns, &pb.Column{Name: c.GetName()})
		}
	}
	e := &edit{held: len(held.Time), fresh: len(fresh.Time), from: from, to: to, keep: keep}
	apply(e, &held.Time, fresh.Time)
	apply(e, &held.Open, fresh.Open)
	apply(e, &held.High, fresh.High)
	apply(e, &held.Low, fresh.Low)
	apply(e, &held.Close, fresh.Close)
	apply(e, &held.Volume, fresh.Volume)
	apply(e, &held.Side, fresh.Side)
	for _, c := range held.Columns {
		var next *pb.Column
		if i := slices.IndexFunc(fresh.Columns, func(f *pb.Column) bool { return f.GetName() == c.Name }); i >= 0 {
			next = fresh.Columns[i]
		}
		apply(e, &c.Numbers, next.GetNumbers())
		apply(e, &c.Texts, next.GetTexts())
	}
	return held, !e.mismatch && len(held.Columns) == len(fresh.Columns)
}

// An edit puts fresh rows in place of rows from to to-1 of those held, and keeps the last keep.
type edit struct {
	held, fresh, from, to, keep int
	mismatch                    bool // some column does not have those rows
}

func apply[T any](e *edit, column *[]T, fresh []T) {
	switch {
	case len(*column) == 0 && len(fresh) == 0:
	case len(*column) != e.held || len(fresh) != e.fresh:
		e.mismatch = true
	default:
		all := slices.Replace(*column, e.from, e.to, fresh[max(0, len(fresh)-e.keep):]...)
		*column = all[max(0, len(all)-e.keep):]
	}
}
