package table

import (
	"errors"
	"fmt"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

var barSchema = schema{
	roles:    []role{roleTime, roleClock, roleSymbol, roleOpen, roleHigh, roleLow, roleClose, roleAdjClose, roleSplit, roleVolume, roleSide},
	required: []role{roleTime, roleClose},
	payload:  roleClose,
}

// ReadBars reads one history for each symbol, in alphabetical order. Bars with no
// symbol belong to the unnamed one. Prices are adjusted where the files say how.
func ReadBars(paths []string, o Options) ([]*pb.Bars, string, error) {
	f, acc, err := read(paths, o, barSchema)
	if err != nil {
		return nil, "", err
	}
	histories, err := f.histories(acc)
	if err != nil {
		return nil, "", err
	}
	rows := histories[0]
	if len(histories) > 1 {
		rows = slices.Concat(histories...)
	}
	f.keep(rows)

	var all []*pb.Bars
	start := 0
	for _, history := range histories {
		all = append(all, f.bars(start, start+len(history), acc))
		start += len(history)
	}
	if o.StampedAtClose {
		if err := stampAtStart(all); err != nil {
			return nil, "", err
		}
		acc.say("times moved from the close to the start")
	}
	summary := count(len(rows), "bar")
	if len(all) > 1 {
		summary += " of " + count(len(all), "symbol")
	} else if all[0].Symbol != "" {
		summary += fmt.Sprintf(" of %q", all[0].Symbol)
	}
	return all, acc.line(summary + span(f.times())), nil
}

// bars returns the rows from lo up to hi, which are one symbol's.
func (f *frame) bars(lo, hi int, acc *account) *pb.Bars {
	values := func(r role) []float64 {
		all := f.get(r).values
		if len(all) == 0 || !slices.ContainsFunc(all[lo:hi], isPresent) {
			return nil
		}
		return all[lo:hi:hi]
	}
	b := &pb.Bars{
		Time: f.times()[lo:hi:hi], Open: values(roleOpen), High: values(roleHigh), Low: values(roleLow),
		Close: values(roleClose), Volume: values(roleVolume), Columns: f.extras(lo, hi),
	}
	if symbols := values(roleSymbol); symbols != nil {
		b.Symbol = f.words.text(symbols[0])
	}
	if all := f.get(roleSide).values; all != nil {
		b.Side = sides(all[lo:hi])
	}
	if undoSplits(b, values(roleSplit)) {
		acc.say("prices and volumes adjusted by the split column")
	}
	return b
}

// adjust scales each bar's prices so that its close is the adjusted close.
func (f *frame) adjust(acc *account) error {
	closes := f.get(roleClose).values
	prices := [][]float64{f.get(roleOpen).values, f.get(roleHigh).values, f.get(roleLow).values}
	adjusted, changed := f.get(roleAdjClose).values, false
	if !slices.ContainsFunc(adjusted, isPresent) {
		adjusted = nil
	}
	for i, target := range adjusted {
		if target == closes[i] {
			continue
		}
		factor := target / closes[i]
		if !(factor > 0) || math.IsInf(factor, 0) {
			return fmt.Errorf("line %d: the adjusted close is %v where the close is %v; mend it, or do without with --column adj_close=",
				f.lines[i], target, closes[i])
		}
		for _, column := range prices {
			switch {
			case column == nil:
			case column[i] == closes[i]: // Rounding must not lift the close above the high.
				column[i] = target
			default:
				column[i] *= factor
			}
		}
		closes[i], changed = target, true
	}
	if changed {
		acc.say("prices scaled to the adjusted close")
	}
	f.columns = slices.DeleteFunc(f.columns, func(c column) bool { return c.role == roleAdjClose })
	return nil
}

// undoSplits rescales the bars before each split, given as new shares for each
// old one, and reports whether there was any. Vendors also list splits beside
// prices that they have adjusted, so one counts only if the price shows it.
func undoSplits(b *pb.Bars, ratios []float64) (found bool) {
	factor := 1.0
	for i := len(ratios) - 1; i > 0; i-- {
		fall := math.Log(b.Close[i-1] / (b.Close[i] * factor))
		if ratio := ratios[i]; ratio > 0 && math.Abs(fall-math.Log(ratio)) < math.Abs(fall) {
			factor, found = factor*ratio, true
		}
		for _, prices := range [][]float64{b.Open, b.High, b.Low, b.Close} {
			if prices != nil {
				prices[i-1] /= factor
			}
		}
		if b.Volume != nil {
			b.Volume[i-1] *= factor
		}
	}
	return found
}

// stampAtStart moves times from the ends of bars to their starts. An intraday bar
// moves back by the commonest spacing. A longer one gets the date on which it
// closed, unless dates are all that it has.
func stampAtStart(all []*pb.Bars) error {
	var gaps []int64
	timed := false
	for _, b := range all {
		for i, t := range b.Time {
			if timed = timed || t%day != 0; i > 0 {
				gaps = append(gaps, t-b.Time[i-1])
			}
		}
	}
	interval := commonest(gaps, func(gap int64) int64 { return gap })
	if interval == 0 {
		return errors.New("--stamped-at-close needs two bars of a symbol, to tell how long one is")
	}
	for _, b := range all {
		for i, t := range b.Time {
			switch {
			case interval < second:
				b.Time[i] = t - interval
			case interval < day: // 09:59:59.999 ends the same bar as 10:00.
				b.Time[i] = floor(t+second-1, second) - interval
			case timed:
				b.Time[i] = floor(t-1, day)
			}
		}
	}
	return nil
}

func floor(t, unit int64) int64 { return t - (t%unit+unit)%unit }
