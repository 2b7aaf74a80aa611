package report

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot"
)

// mostTicks bounds the ticks on an axis.
const mostTicks = 12

// roundTicks marks up to nine multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	least := (high - low) / 8
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < least {
			step *= factor
		}
	}
	places := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	for i := math.Ceil(low / step); i*step <= high && len(ticks) < mostTicks; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: fixed(i*step, places)})
	}
	return ticks
}

// wholeTicks is roundTicks for something counted.
func wholeTicks(low, high float64) []plot.Tick {
	ticks := roundTicks(low, max(high, low+5))
	return slices.DeleteFunc(ticks, func(t plot.Tick) bool { return t.Value > high })
}

// powerTicks marks an axis of logarithms to base 10 with the numbers that they stand for.
func powerTicks(low, high float64) []plot.Tick {
	ticks := wholeTicks(low, high)
	if len(ticks) < 2 {
		ticks = roundTicks(low, high)
	}
	return each(ticks, func(t plot.Tick) plot.Tick {
		return plot.Tick{Value: t.Value, Label: significant(math.Pow(10, t.Value))}
	})
}

// sparseCalendarTicks is calendarTicks with room for its labels in half a page.
func sparseCalendarTicks(low, high float64) []plot.Tick {
	ticks := calendarTicks(low, high)
	for i := range ticks {
		if i%(len(ticks)/6+1) != 0 {
			ticks[i].Label = ""
		}
	}
	return ticks
}

// calendarTicks marks round times in UTC, on an axis of Unix nanoseconds.
func calendarTicks(low, high float64) (ticks []plot.Tick) {
	const day = 24 * time.Hour
	from, to := time.Unix(int64(low/1e9), 0).UTC(), time.Unix(int64(high/1e9), 0).UTC()
	mark := func(t time.Time, layout string) {
		if at := float64(t.Unix()) * 1e9; low <= at && at <= high {
			ticks = append(ticks, plot.Tick{Value: at, Label: t.Format(layout)})
		}
	}
	for _, step := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, day, 2 * day, 7 * day} {
		if to.Sub(from) < mostTicks*step {
			layout := "2 Jan 2006"
			if step < day {
				layout = "2 Jan 15:04"
			}
			for t := from.Truncate(step); !t.After(to); t = t.Add(step) {
				mark(t, layout)
			}
			return ticks
		}
	}
	for _, months := range []int{1, 3, 6, 12, 24, 60, 120, 600} {
		if high-low < mostTicks*float64(months)*float64(30*day) {
			layout := "2006"
			if months < 12 {
				layout = "Jan 2006"
			}
			for t := time.Date(from.Year()/50*50, 1, 1, 0, 0, 0, 0, time.UTC); !t.After(to); t = t.AddDate(0, months, 0) {
				mark(t, layout)
			}
			break
		}
	}
	return ticks
}
