package table

import (
	"bytes"
	"math"
	"time"
)

// serialEpoch is the spreadsheet serial number of 1970-01-01.
const serialEpoch = 25569

// The units of a column of times written as bare numbers, beside those of epochs.
const (
	written  = 0  // The times are not bare numbers.
	calendar = -1 // YYYYMMDD, perhaps with HHMM or HHMMSS
)

// parseCount reads a time written as a number: of the unit's nanoseconds since
// 1970, of spreadsheet days, or with the digits of the calendar.
func parseCount(cell []byte, unit int64) (stamp, bool) {
	whole, fraction, ok := splitCount(cell)
	switch {
	case !ok:
		return stamp{}, false
	case unit == calendar:
		return calendarDigits(whole, fraction)
	case unit == day:
		clock := int64(math.Round(fraction*float64(day/second))) * second
		return stamp{wall: (whole-serialEpoch)*day + clock, hasDate: true, hasClock: clock != 0}, 0 < whole && whole < 1e5
	case epochUnit(whole) < second: // Only small counts need their column to tell their unit.
		unit = epochUnit(whole)
	}
	wall := whole*unit + int64(math.Round(fraction*float64(unit)))
	return stamp{wall: wall, zone: time.UTC, hasDate: true, hasClock: true}, math.Abs(float64(whole))*float64(unit) < 9.2e18
}

// epochUnit returns the coarsest unit in which a count since 1970 ends before 2286.
func epochUnit(count int64) int64 {
	unit := second
	for count = max(count, -count); count >= 1e10; count /= 1000 {
		unit /= 1000
	}
	return unit
}

// splitCount reads a number whose whole part may be too long for a float.
func splitCount(cell []byte) (whole int64, fraction float64, ok bool) {
	n := 0
	for ; n < len(cell) && isDigit(cell[n]) && whole < math.MaxInt64/10; n++ {
		whole = whole*10 + int64(cell[n]-'0')
	}
	if n == len(cell) {
		return whole, 0, n > 0
	}
	value, _, ok := parseNumber(cell, point)
	if n > 3 && cell[n] == '.' && !bytes.ContainsAny(cell, "eE") {
		fraction, _, _ = parseNumber(cell[n:], point)
		return whole, fraction, ok
	}
	return int64(math.Floor(value)), value - math.Floor(value), ok && math.Abs(value) < 9e18
}

func calendarDigits(digits int64, fraction float64) (stamp, bool) {
	var p stampParser
	ok := fraction == 0
	if digits >= 1e8 {
		if digits < 1e12 {
			digits *= 100
		}
		ok = ok && p.setClock(int(digits/1e4%100), int(digits/100%100), int(digits%100))
		digits /= 1e6
	}
	p.wall, p.hasDate = midnight(int(digits/1e4), int(digits/100%100), int(digits%100))
	p.wall += p.clock
	return p.stamp, ok && p.hasDate
}
