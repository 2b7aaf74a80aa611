package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// instants returns the first and last instants that a stamp can mean, given the
// zone of stamps that state none. Dates stay dates, at midnight UTC.
func (s stamp) instants(zone *time.Location, timed bool) (first, last int64, err error) {
	switch {
	case s.zone != nil:
		zone = s.zone
	case s.oddZone && zone == nil:
		return 0, 0, errors.New("has an abbreviation that does not tell its zone; name the zone with --time-zone")
	case zone == nil || !timed && s.wall%day == 0:
		zone = time.UTC
	}
	if zone == time.UTC {
		return s.wall, s.wall, nil
	}
	first, last, ok := instants(s.wall, zone)
	if !ok {
		return 0, 0, fmt.Errorf("is skipped by a clock change in %s; check --time-zone", zone)
	}
	return first, last, nil
}

// instants returns the first and last instants at which a zone's clocks show a
// wall time. They differ in the hour that is repeated when clocks go back, and
// there are none in the hour that is skipped.
func instants(wall int64, zone *time.Location) (first, last int64, ok bool) {
	offset := func(t int64) int64 {
		_, seconds := time.Unix(0, t).In(zone).Zone()
		return int64(seconds) * second
	}
	first, last = wall-offset(wall-day), wall-offset(wall+day)
	if first == last {
		return first, last, true
	}
	if first+offset(first) != wall {
		first = last
	}
	if last+offset(last) != wall {
		last = first
	}
	return first, last, first+offset(first) == wall
}

// A fold is a row whose local time occurs twice, as clocks go back. The row holds
// the later instant.
type fold struct {
	row     int
	earlier int64
}

// unfold tells the two passes through a repeated hour apart by the order of a
// symbol's rows: the wall time has to step back exactly once.
func (s *scan) unfold() error {
	type night struct{ symbol, day int64 }
	times, nights := s.frame.times(), map[night][]fold{}
	for _, f := range s.folds {
		n := night{int64(s.frame.symbol(f.row)), f.earlier / day}
		nights[n] = append(nights[n], f)
	}
	for _, folds := range slices.SortedFunc(maps.Values(nights), func(a, b []fold) int { return a[0].row - b[0].row }) {
		if times[0] > times[len(times)-1] {
			slices.Reverse(folds)
		}
		var steps []int
		for i := 1; i < len(folds); i++ {
			if folds[i].earlier <= folds[i-1].earlier {
				steps = append(steps, i)
			}
		}
		if len(steps) != 1 {
			return fmt.Errorf("line %d: %s occurs twice as clocks go back, and the order of rows does not tell which is meant; "+
				"give times with offsets, or a fixed --time-zone such as Etc/GMT+5",
				s.frame.lines[folds[0].row], time.Unix(0, folds[0].earlier).In(s.zone).Format(time.DateTime))
		}
		for _, f := range folds[:steps[0]] {
			times[f.row] = f.earlier
		}
	}
	return nil
}
