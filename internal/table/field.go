package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A kind is how the cells of a column are parsed.
type kind uint8

const (
	numeric  kind = iota
	sided         // -1, 0, 1 or a word for one
	temporal      // a time
	textual       // any text
	category      // text in which the usual words for "missing" mean that
)

var roleKinds = map[role]kind{
	roleTime: temporal, roleExitTime: temporal, roleSide: sided,
	roleSymbol: textual, roleID: textual, roleText: textual, roleLabel: category,
}

// A field says how to read one wanted column of a file.
type field struct {
	role   role   // empty for an extra column
	name   string // in the result
	title  string // in the file
	column int
	kind   kind
	// optional marks a column that nobody asked for by name. It becomes text
	// rather than fail the read.
	optional bool
	// style reads the cells that show either decimal mark or date order.
	style  reading
	format timeFormat
}

// fields lists the columns to read, the time first.
func (r *reader) fields(l *layout, s schema, columns map[role]int) []field {
	var fields []field
	taken := map[int]bool{}
	add := func(f field) {
		if f.column < 0 || slices.ContainsFunc(fields, func(g field) bool { return g.name == f.name && g.role.byName() }) {
			return
		}
		f.title, f.style = l.names[f.column], r.mark
		if f.kind == temporal {
			f.style, f.format = r.order, l.timeFormat(f.column)
		}
		fields, taken[f.column] = append(fields, f), true
	}
	for _, role := range s.roles {
		column, ok := columns[role]
		switch {
		case ok && role == roleClock && len(fields) > 0 && fields[0].role == roleTime:
			fields[0].format.addClock(l, column)
			taken[column] = true
		case ok && role != roleClock:
			add(field{role: role, name: string(role), column: column, kind: roleKinds[role]})
		}
	}
	for _, name := range r.Categorical {
		add(field{name: name, column: l.find(name), kind: category})
	}
	for _, name := range r.Extra {
		add(field{name: name, column: l.find(name)})
	}
	for column, name := range l.names {
		if r.AllExtra && !taken[column] && name != "" {
			f := field{name: strings.ToValidUTF8(name, "\ufffd"), column: column, optional: true}
			if l.mostly(column, func(cell []byte) bool { _, _, err := f.number(cell); return err != nil }) {
				f.kind = category
			}
			add(f)
		}
	}
	return fields
}

// number parses a cell of a numeric or sided field. A missing value is NaN.
func (f *field) number(cell []byte) (value float64, shows reading, err error) {
	value, shows, ok := parseNumber(cell, f.style)
	switch {
	case ok:
	case isMissing(cell):
		return math.NaN(), none, nil
	case f.kind == sided:
		value, ok = lookUp(sideWords, cell)
	case f.role == "":
		value, ok = lookUp(numberWords, cell)
	}
	switch {
	case f.kind == sided && (!ok || value != 0 && math.Abs(value) != 1):
		return 0, none, errors.New("is not a side: -1, 0, 1, buy, sell, long or short")
	case f.kind == sided:
		return value, none, nil
	case ok:
		return value, shows, nil
	case f.role == "":
		return 0, none, errors.New("is not a number; a column of categories belongs in the spec's categorical list")
	}
	return 0, none, errors.New("is not a finite number")
}

// A timeFormat is how a column writes its times.
type timeFormat struct {
	unit  int64 // written, calendar, or the nanoseconds in one step of a count
	timed bool  // Some rows are not at midnight, so a bare date is a midnight too.
	// clock is the column of the time of day, or 0 for none, counted from 1.
	// clockDigits is its width, where it is a bare HH, HHMM or HHMMSS.
	clock, clockDigits int
}

// timeFormat judges a column's format from its sampled cells.
func (l *layout) timeFormat(column int) (f timeFormat) {
	inCalendar := func(cell []byte) bool { _, ok := parseCount(cell, calendar); return ok }
	lowest, highest, counts, calendars := int64(math.MaxInt64), int64(0), 0, 0
	cells := l.cells(column)
	for _, cell := range cells {
		if count, _, ok := splitCount(cell); ok {
			lowest, highest, counts = min(lowest, count), max(highest, count, -count), counts+1
			if inCalendar(cell) {
				calendars++
			}
		}
	}
	switch {
	case 2*counts < len(cells) || counts == 0:
		f.unit = written
	case 2*calendars > counts:
		f.unit = calendar
	case 1e4 <= lowest && highest < 6e4: // 1927 to 2064
		f.unit = day
	case 1e4 <= lowest && highest < 1e6: // YYYYMM or YYMMDD: better refused than put in 1970
		f.unit = written
	default:
		f.unit = epochUnit(highest)
	}
	f.timed = slices.ContainsFunc(cells, func(cell []byte) bool {
		s, _ := f.parse(cell, none)
		return s.wall%day != 0
	})
	return f
}

func (f *timeFormat) addClock(l *layout, column int) {
	f.clock = column + 1
	for _, cell := range l.cells(column) {
		f.timed = f.timed || len(bytes.Trim(cell, "0:.")) > 0
		if isNumber(cell) {
			f.clockDigits = max(f.clockDigits, (len(cell)+1)/2*2)
		}
	}
}

func (f *timeFormat) parse(cell []byte, order reading) (stamp, bool) {
	if f.unit != written {
		return parseCount(cell, f.unit)
	}
	return parseStamp(cell, order)
}

// parseClock reads a cell that holds only a time of day.
func (f *timeFormat) parseClock(cell []byte) (stamp, bool) {
	digits, fraction, bare := splitCount(cell)
	if !bare {
		s, ok := parseStamp(cell, none)
		return s, ok && !s.hasDate
	}
	for n := f.clockDigits; n < 6; n += 2 {
		digits *= 100
	}
	var p stampParser
	ok := 0 <= digits && digits <= 240000 && fraction == 0 && p.setClock(int(digits/1e4), int(digits/100%100), int(digits%100))
	return stamp{wall: p.clock, hasClock: true}, ok
}

// stamp parses the time in a row, from one cell or two.
func (f *field) stamp(cells [][]byte) (stamp, error) {
	s, ok := f.format.parse(cells[f.column], f.style)
	if !ok || !s.hasDate {
		return s, fmt.Errorf("is not a date or time that is understood; see --date-order and --column %s=NAME", f.role)
	}
	if f.format.clock > 0 {
		cell := cells[f.format.clock-1]
		clock, ok := f.format.parseClock(cell)
		if !ok && len(cell) > 0 {
			return s, fmt.Errorf("has %s beside it, which is not a time of day; see --column clock=NAME", quote(cell))
		}
		s.wall, s.zone, s.hasClock, s.oddZone = s.wall+clock.wall, clock.zone, clock.hasClock, clock.oddZone
	}
	return s, nil
}
