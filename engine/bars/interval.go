package bars

import "time"

// Spacings counts the gaps between consecutive bars, over any number of symbols.
type Spacings map[time.Duration]int

// Add counts the gaps in times.
func (s Spacings) Add(times []int64) {
	for i := 1; i < len(times); {
		gap, start := times[i]-times[i-1], i
		for i < len(times) && times[i]-times[i-1] == gap {
			i++
		}
		s[nominal(gap)] += i - start
	}
}

// Commonest returns the commonest gap, the shortest on a tie, or 0 if there is none.
func (s Spacings) Commonest() time.Duration {
	var best time.Duration
	for gap, count := range s {
		if count > s[best] || count == s[best] && gap < best {
			best = gap
		}
	}
	return best
}

// nominal gives one length to gaps that the calendar stretches: days across a
// clock change, and months.
func nominal(gap int64) time.Duration {
	d := time.Duration(gap)
	if d < Day-time.Hour {
		return d
	}
	if d = d.Round(time.Hour); d >= 28*Day-time.Hour && d <= 31*Day+time.Hour {
		return 31 * Day
	}
	if days := d.Round(Day); (d - days).Abs() <= time.Hour {
		return days
	}
	return d
}

// HasInterval reports whether bars at these times could be of the given interval:
// it is one of their gaps, and shorter gaps are no commoner. Unlike the commonest
// gap, this holds for a thinly traded stretch.
func HasInterval(times []int64, interval time.Duration) bool {
	equal, shorter := 0, 0
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap == int64(interval) || nominal(gap) == interval {
			equal++
		} else if gap < int64(interval) {
			shorter++
		}
	}
	return equal > 0 && equal >= shorter
}
