package engine

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/tft"
)

// A calendar is a cycle of equal slots, in UTC. Dates and months are left out: each
// comes so seldom that a model would learn the crises that fell on it.
type calendar struct {
	name  string
	unit  int64 // the length of a slot
	slots int
}

const maxSlots = 24

func (v *volatility) calendar() calendar {
	if v.interval < bars.Day {
		return calendar{"hour", int64(time.Hour), maxSlots}
	}
	return calendar{"weekday", int64(bars.Day), 7}
}

// slot returns the place of a time in the cycle, from 0.
func (c calendar) slot(t int64) int {
	cycle := c.unit * int64(c.slots)
	return int((t%cycle + cycle) % cycle / c.unit)
}

// gap is the logarithm of the time between two rows, in intervals.
func (v *volatility) gap(from, to int64) float32 {
	if to-from == int64(v.interval) {
		return 0
	}
	return clamp(float32(math.Log(float64(uint64(to-from)) / float64(v.interval))))
}

// clamp keeps one wild value from swamping a forecast.
func clamp(x float32) float32 {
	const limit = 8
	switch {
	case x > limit:
		return limit
	case x < -limit:
		return -limit
	}
	return x
}

// An outlook is what the look-back of one origin says.
type outlook struct {
	origin
	first int // the look-back's first row
	// level is the mean log variance, or NaN if the look-back has none. roughness is
	// the mean size of its changes.
	level, roughness float32
	// For each row: the log variance less level, where a missing one repeats the one
	// before, and 1/σ over the month up to the row, relative to its value in training.
	centred, calm []float32
	// season is how far the rows of each slot lay above the month up to them.
	season [maxSlots]float32
	steps  []stepAhead
	terms  []float32 // the regression's, for one step after another

	amounts, scaled, falls []float32 // working space
}

// A stepAhead is a future row's place in the calendar, and its gap.
type stepAhead struct {
	slot int
	gap  float32
}

var outlooks = sync.Pool{New: func() any { return new(outlook) }}

// eachOutlook calls do with the outlook of each origin in turn.
func (v *volatility) eachOutlook(origins []origin, do func(i int, o *outlook)) {
	o := outlooks.Get().(*outlook)
	for i := range origins {
		o.origin, o.first = origins[i], origins[i].row+1-v.rows
		o.centre(v.rows)
		v.project(o, o.findSeasons(v.Level))
		v.harTerms(o)
		do(i, o)
	}
	o.track = nil // the pool must not keep the data alive
	outlooks.Put(o)
}

func isMissing(x float32) bool { return math.IsNaN(float64(x)) }

func (o *outlook) centre(rows int) {
	logs, y := o.log[o.first:][:rows], resize(&o.centred, rows)
	last := logs[max(0, slices.IndexFunc(logs, func(x float32) bool { return !isMissing(x) }))]
	var changes float32
	for i, x := range logs {
		if !isMissing(x) {
			changes, last = changes+float32(math.Abs(float64(x-last))), x
		}
		y[i] = last
	}
	o.level, o.roughness = kernel.Sum(y)/float32(rows), changes/float32(rows)
	for i := range y {
		y[i] -= o.level
	}
}

// findSeasons sets calm and season, and returns the number of rows in each slot.
func (o *outlook) findSeasons(trainingLevel float32) (counts [maxSlots]int) {
	const (
		month  = 2.0 / (22 + 1) // the newest row's share in an exponential mean
		shrink = 5              // rows of no effect that each slot starts with
	)
	calm, slots, local := resize(&o.calm, len(o.centred)), o.slot[o.first:], float32(0)
	clear(o.season[:])
	for i, y := range o.centred {
		local = (1-month)*local + month*y
		calm[i] = (trainingLevel - o.level - local) / 2
		o.season[int(slots[i])] += y - local
		counts[int(slots[i])]++
	}
	kernel.Exp(calm, calm)
	for slot, n := range counts {
		o.season[slot] /= float32(n + shrink)
	}
	return counts
}

// project expects the next rows one interval apart, but not in slots that the
// look-back shows to be closed, such as weekends. It never reads the rows that did
// follow, since a live forecast could not.
func (v *volatility) project(o *outlook, counts [maxSlots]int) {
	c, t, busiest := v.calendar(), o.Time[o.row], slices.Max(counts[:])
	wholeCycle := t-o.Time[o.first] >= c.unit*int64(c.slots)
	for i := range resize(&o.steps, v.horizon) {
		next := t + int64(v.interval)
		for wholeCycle && 4*counts[c.slot(next)] < busiest {
			next += c.unit
		}
		o.steps[i], t = stepAhead{c.slot(next), v.gap(t, next)}, next
	}
}

// A networkInput is one of the network's inputs, and its levels if it is a category.
type networkInput struct {
	name   string
	levels int
}

// networkInputs lists the inputs in the order in which source writes them.
func (v *volatility) networkInputs() (static, past, future []networkInput) {
	with := func(drivers []driver, builtIn ...networkInput) []networkInput {
		return append(builtIn, each(drivers, func(d *driver) networkInput { return networkInput{d.Name, d.levels()} })...)
	}
	slot, gap := networkInput{v.calendar().name, v.calendar().slots + 1}, networkInput{name: "gap"}
	return with(v.Static, networkInput{"symbol", len(v.Symbols) + 1}, networkInput{name: "roughness"}),
		with(slices.Concat(v.Observed, v.Known), slot, gap, networkInput{name: "log variance"}),
		with(v.Known, slot, gap, networkInput{name: "season"}, networkInput{name: "HAR forecast"})
}

func (v *volatility) shape() tft.Shape {
	levels := func(in *networkInput) int { return in.levels }
	static, past, future := v.networkInputs()
	return tft.Shape{
		Static: each(static, levels), Past: each(past, levels), Future: each(future, levels), Lookback: v.rows, Horizon: v.horizon,
		Width: int(v.spec.GetVolatility().GetWidth()), Heads: int(v.spec.GetVolatility().GetHeads()),
	}
}

// source gives the network the windows of some origins, by their index.
func (v *volatility) source(origins []origin) tft.Source {
	return func(id int32, w tft.Window) {
		v.eachOutlook(origins[id:id+1], func(_ int, o *outlook) {
			v.har.forecast(w.Base, o)
			appendDrivers(append(w.Static[:0], o.code, o.roughness), v.Static, o.static, o.row)

			past := w.Past[:0]
			for i, y := range o.centred {
				row := o.first + i
				past = appendDrivers(append(past, o.slot[row]+1, o.gap[row], y), v.Observed, o.observed, row)
				past = appendDrivers(past, v.Known, o.known, row)
			}
			w.Past[1] = 0 // the first gap began before the look-back

			future := w.Future[:0]
			for i, step := range o.steps {
				future = append(future, float32(step.slot+1), step.gap, o.season[step.slot], w.Base[i*quantileCount+1]-o.level)
				future, w.Target[i] = appendDrivers(future, v.Known, o.known, o.row+1+i), o.outcome(i)
			}
		})
	}
}

func appendDrivers(inputs []float32, drivers []driver, values [][]float32, row int) []float32 {
	for j := range drivers {
		x := values[j][row]
		if drivers[j].Codes == nil {
			x = clamp(x)
		}
		inputs = append(inputs, x)
	}
	return inputs
}

// outcome returns the log variance at a step, counted from 0, or NaN if it is unknown.
func (o origin) outcome(step int) float32 {
	if row := o.row + 1 + step; row < len(o.log) {
		return o.log[row]
	}
	return float32(math.NaN())
}
