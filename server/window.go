package server

import (
	"slices"

	"github.com/metagate/metagate/api/client/splice"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/decisions"
)

// mergeBars checks fresh bars, and then splices them into the held ones.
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
	merged, ok := splice.Bars(held, fresh, keep)
	if !ok {
		return nil, invalid("they do not have the same columns as the earlier ones")
	}
	return merged, nil
}

func tooLong(text string) bool { return len(text) > decisions.MaxText }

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
