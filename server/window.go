package server

import (
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/decisions"
)

// mergeBars puts fresh bars among the held ones, which may be nil, and returns the
// last keep of them. The fresh bars replace any held ones in their span of time,
// and must have the same columns unless they replace all. It reuses held's memory.
func mergeBars(held, fresh *pb.Bars, keep int) (*pb.Bars, error) {
	if err := engine.CheckBars(fresh); err != nil {
		return nil, err
	}
	fresh = lastBars(fresh, keep)
	for _, c := range fresh.Columns {
		if tooLong(c.Name) || slices.ContainsFunc(c.Texts, tooLong) {
			return nil, invalid("column %.64q: names and texts are limited to %d bytes", c.Name, decisions.MaxText)
		}
	}
	from, _ := slices.BinarySearch(held.GetTime(), fresh.Time[0])
	to, repeated := slices.BinarySearch(held.GetTime(), fresh.Time[len(fresh.Time)-1])
	if repeated {
		to++
	}
	if to-from == len(held.GetTime()) {
		held, from, to = &pb.Bars{Symbol: fresh.Symbol}, 0, 0
		for _, c := range fresh.Columns {
			held.Columns = append(held.Columns, &pb.Column{Name: c.Name})
		}
	}
	e := &edit{from: from, to: to, keep: keep, empty: len(held.Time) == 0, mismatch: len(held.Columns) != len(fresh.Columns)}
	splice(e, &held.Time, fresh.Time)
	splice(e, &held.Open, fresh.Open)
	splice(e, &held.High, fresh.High)
	splice(e, &held.Low, fresh.Low)
	splice(e, &held.Close, fresh.Close)
	splice(e, &held.Volume, fresh.Volume)
	splice(e, &held.Side, fresh.Side)
	for _, c := range held.Columns {
		var next *pb.Column
		if i := slices.IndexFunc(fresh.Columns, func(f *pb.Column) bool { return f.Name == c.Name }); i >= 0 {
			next = fresh.Columns[i]
		}
		splice(e, &c.Numbers, next.GetNumbers())
		splice(e, &c.Texts, next.GetTexts())
	}
	if e.mismatch {
		return nil, invalid("they do not have the same columns as the earlier ones")
	}
	return held, nil
}

func tooLong(text string) bool { return len(text) > decisions.MaxText }

// An edit replaces rows from to to-1 of each column, and keeps the last keep.
type edit struct {
	from, to, keep int
	empty          bool // there are no rows yet
	mismatch       bool // some column is on one side only
}

func splice[T any](e *edit, column *[]T, fresh []T) {
	if !e.empty && (len(*column) == 0) != (len(fresh) == 0) {
		e.mismatch = true
	} else if len(fresh) > 0 {
		*column = last(slices.Replace(*column, e.from, e.to, fresh...), e.keep)
	}
}

func last[T any](column []T, n int) []T { return column[max(0, len(column)-n):] }

// lastBars returns at most the last n bars of b, in b's memory.
func lastBars(b *pb.Bars, n int) *pb.Bars {
	if len(b.GetTime()) <= n {
		return b
	}
	tail := &pb.Bars{
		Symbol: b.Symbol, Time: last(b.Time, n), Open: last(b.Open, n), High: last(b.High, n), Low: last(b.Low, n),
		Close: last(b.Close, n), Volume: last(b.Volume, n), Side: last(b.Side, n),
	}
	for _, c := range b.Columns {
		tail.Columns = append(tail.Columns, &pb.Column{Name: c.Name, Numbers: last(c.Numbers, n), Texts: last(c.Texts, n)})
	}
	return tail
}

// windowBytes is what a window with b's columns holds once it has keep bars, with
// the spare room that appending leaves.
func windowBytes(b *pb.Bars, keep int) int64 {
	perBar := 7 * 8
	for _, c := range b.Columns {
		if perBar += 8; len(c.Texts) > 0 {
			perBar += decisions.MaxText
		}
	}
	return int64(perBar) * int64(keep) * 3 / 2
}
