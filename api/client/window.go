package client

import (
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/metagate/metagate/api/client/splice"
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
	var ok bool
	if w.bars, ok = splice.Bars(w.bars, fresh, keep); !ok {
		return errors.New("they must have the same columns as the earlier ones, each with a value for every bar")
	}
	w.unsent = min(w.unsent, fresh.Time[0])
	return nil
}

// take returns the bars that the server lacks, and counts them as sent. They are a
// copy, since gRPC may still be reading them when add changes the window.
func (w *window) take() *pb.Bars {
	from, _ := slices.BinarySearch(w.bars.Time, w.unsent)
	w.unsent = math.MaxInt64
	return proto.CloneOf(Slice(w.bars, from, len(w.bars.Time)))
}

// skips reports whether bars that the server lacks have already left the window. Its
// copy would then have a hole, which a version with a longer lookback would read.
func (w *window) skips() bool { return w.unsent != math.MinInt64 && w.unsent < w.bars.Time[0] }

// forget counts every bar as unsent.
func (w *window) forget() { w.unsent = math.MinInt64 }
