package table

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A binding assigns a file's columns to roles.
type binding struct {
	*layout
	keys    []string
	columns map[role]int // -1 where the user says that there is none
}

// bind finds each role's column: by the options, by name, by content, or, in a
// file with no header, by position.
func (r *reader) bind(l *layout, s schema) (map[role]int, error) {
	b := binding{l, roleKeys(l.names), map[role]int{}}
	for _, role := range s.roles {
		if name, ok := r.Columns[string(role)]; ok {
			if b.columns[role] = l.find(name); b.columns[role] < 0 && name != "" {
				return nil, fmt.Errorf("--column %s=%s: no such column among %q", role, name, l.names)
			}
		}
	}
	for _, role := range s.roles {
		if b.has(role) || role == roleTime || role == roleClock || role == roleLabel && !b.has(roleText) {
			continue
		}
		if err := b.byName(role, s); err != nil {
			return nil, err
		}
	}
	if !b.has(roleTime) {
		b.findTime(slices.Contains(s.required, roleTime))
	}
	if date, ok := b.columns[roleTime]; ok && date >= 0 && !b.has(roleClock) {
		b.findClock(date)
	}
	if l.header == nil {
		if err := b.byPosition(s); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(b.columns, func(_ role, column int) bool { return column < 0 })
	if b.has(roleAdjClose) {
		delete(b.columns, roleSplit) // The adjusted close has taken splits in.
		if !b.has(roleClose) {
			b.columns[roleClose] = b.columns[roleAdjClose]
			delete(b.columns, roleAdjClose)
		}
	}
	for _, role := range s.required {
		if !b.has(role) {
			return nil, fmt.Errorf("no %s column among %.20q; name or number it with --column %[1]s=NAME", role, l.names[:min(len(l.names), 30)])
		}
	}
	return b.columns, nil
}

// find returns the column with a name, in any spelling, or a number; or -1.
func (l *layout) find(name string) int {
	if key(name) == "" {
		return -1
	}
	column := slices.Index(l.names, name)
	if column < 0 {
		column = slices.IndexFunc(l.names, func(other string) bool { return key(other) == key(name) })
	}
	if n, err := strconv.Atoi(name); column < 0 && err == nil && 1 <= n && n <= len(l.names) {
		column = n - 1
	}
	return column
}

// roleKeys returns the keys of the names. Where the only close is called, say,
// "SPY.Close" or "4. close", the words beside it are left out of every name.
func roleKeys(names []string) []string {
	var closes [][]string
	for _, name := range names {
		parts := nameWords(name)
		other := slices.ContainsFunc(parts, func(word string) bool { return otherCloses[word] })
		if slices.Contains(parts, "close") && !other {
			closes = append(closes, parts)
		}
	}
	all := make([]string, len(names))
	for i, name := range names {
		parts := nameWords(name)
		if len(closes) == 1 && len(closes[0]) > 1 {
			numbered := isNumber([]byte(closes[0][0]))
			parts = slices.DeleteFunc(parts, func(word string) bool {
				return word != "close" && slices.Contains(closes[0], word) || numbered && isNumber([]byte(word))
			})
		}
		all[i] = strings.Join(parts, "")
		// Of "Volume BTC" and "Volume USDT", the volume is the first that is not money.
		switch {
		case !volumeInUnits.MatchString(name):
		case strings.Contains(name, "USD") || strings.Contains(name, "EUR") || slices.Contains(all[:i], "volumefrom"):
			all[i] = "volumeto"
		default:
			all[i] = "volumefrom"
		}
	}
	return all
}

var volumeInUnits = regexp.MustCompile(`^(?i:volume)[ _]*(\(.*\)|[A-Z]{3,5})$`)

// otherCloses are the words that make a "close" something other than the bar's last price.
var otherCloses = words("prev previous pre prior next adj adjusted time date change return to lag ma %")

func (b binding) has(r role) bool {
	_, ok := b.columns[r]
	return ok
}

// free returns the columns that have no role yet and pass a test.
func (b binding) free(test func(column int) bool) []int {
	taken := slices.Collect(maps.Values(b.columns))
	var columns []int
	for column := range b.names {
		if !slices.Contains(taken, column) && test(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// named returns the free columns that have one of a role's names, the likeliest first.
func (b binding) named(r role) []int {
	rank := func(column int) int { return slices.Index(aliases[r], b.keys[column]) }
	columns := b.free(func(column int) bool { return rank(column) >= 0 })
	slices.SortStableFunc(columns, func(x, y int) int { return rank(x) - rank(y) })
	return columns
}

func (b binding) byName(r role, s schema) error {
	columns := b.named(r)
	switch {
	case r == roleVolume: // Where there is no real volume, ticks stand in.
		zero := func(cell []byte) bool { return strings.Trim(string(cell), "0.,") == "" }
		if i := slices.IndexFunc(columns, func(c int) bool { return !b.mostly(c, zero) }); i > 0 {
			columns = columns[i:]
		}
	case r == roleClose: // In a header of several rows, "Price" may head the dates.
		columns = slices.DeleteFunc(columns, func(c int) bool { return b.mostly(c, isDate) && !b.mostly(c, isNumber) })
	case r == roleSide && s.payload == roleClose: // Beside bars, only a "side" is a strategy's.
		columns = slices.DeleteFunc(columns, func(c int) bool { return b.keys[c] != "side" })
	}
	if len(columns) > 1 && b.keys[columns[0]] == b.keys[columns[1]] {
		return fmt.Errorf("columns %d and %d are both called %q; choose one with --column %s=%[1]d",
			columns[0]+1, columns[1]+1, b.names[columns[0]], r)
	}
	if len(columns) > 0 {
		b.columns[r] = columns[0]
	}
	return nil
}

// findTime takes as the time the best-named column that tells the most rows
// apart, or else the first column of dates. A table that can do without times
// is searched only in its first column and in unnamed ones.
func (b binding) findTime(required bool) {
	named := slices.DeleteFunc(b.named(roleTime), func(c int) bool { return b.mostly(c, isClock) })
	slices.SortStableFunc(named, func(x, y int) int { return b.distinctDates(y) - b.distinctDates(x) })
	dated := b.free(func(c int) bool {
		return (required || c == 0 || b.keys[c] == "") && (b.header == nil || b.keys[c] == "" || b.mostly(c, isDate)) && b.distinctDates(c) > 0
	})
	switch {
	case len(named) > 0 && b.distinctDates(named[0]) > 0:
		b.columns[roleTime] = named[0]
	case len(dated) > 0:
		b.columns[roleTime] = dated[0]
	case len(named) > 0 && (required || b.keys[named[0]] == "time" || b.keys[named[0]] == "date"):
		b.columns[roleTime] = named[0] // Reading it will say what is wrong.
	}
}

// findClock looks for the time of day beside a column of bare dates.
func (b binding) findClock(date int) {
	clocks := slices.DeleteFunc(b.named(roleClock), func(c int) bool { return b.distinctDates(c) > 0 && b.timeFormat(c).unit != day })
	clocks = append(clocks, b.free(func(c int) bool { return c == date+1 && b.header == nil && b.mostly(c, isClock) })...)
	if len(clocks) > 0 && len(b.cells(clocks[0])) > 0 && !b.timeFormat(date).timed {
		b.columns[roleClock] = clocks[0]
	}
}

// distinctDates counts the different times among a column's sampled cells,
// leaving out counts too small to be a date.
func (l *layout) distinctDates(column int) int {
	format, seen := l.timeFormat(column), map[int64]bool{}
	for _, cell := range l.cells(column) {
		if s, ok := format.parse(cell, none); ok && s.hasDate && (s.zone == nil || max(s.wall, -s.wall) > 365*day) {
			seen[s.wall] = true
		}
	}
	return len(seen)
}

// byPosition reads a file with no header as its layout is commonest: a symbol
// before the time, then open, high, low, close and volume; or a text and its label.
func (b binding) byPosition(s schema) error {
	numeric := func(column int) bool { return b.mostly(column, isNumber) }
	texts := b.free(func(column int) bool { return !numeric(column) && len(b.cells(column)) > 0 })
	assign := func(columns []int, roles ...role) {
		for i, role := range roles[:min(len(roles), len(columns))] {
			if !b.has(role) && slices.Contains(s.roles, role) {
				b.columns[role] = columns[i]
			}
		}
	}
	if s.payload != roleClose {
		assign(b.free(func(column int) bool { return b.mostly(column, isLabel) }), roleLabel)
		if texts = b.free(func(column int) bool { return slices.Contains(texts, column) }); len(texts) == 1 {
			assign(texts, roleText)
		}
		return nil
	}
	assign(slices.DeleteFunc(texts, func(column int) bool { return b.mostly(column, isValue) }), roleSymbol)
	numbers := b.free(func(column int) bool { return column > b.columns[roleTime] && numeric(column) })
	sixDigits := func(cell []byte) bool { return len(cell) == len("HHMMSS") }
	switch {
	case b.has(roleClose) || !b.has(roleTime):
	case len(numbers) == 1:
		assign(numbers, roleClose)
	case len(numbers) >= 4 && b.boundsPrices(numbers):
		assign(numbers, roleOpen, roleHigh, roleLow, roleClose, roleVolume)
	case len(numbers) >= 5 && b.boundsPrices(numbers[1:]) && !b.has(roleClock) && b.mostly(numbers[0], sixDigits):
		assign(numbers, roleClock, roleOpen, roleHigh, roleLow, roleClose, roleVolume)
	default:
		return fmt.Errorf("there is no header, and the columns are not open, high, low and close; "+
			"number them, as in --column close=%d", len(b.names))
	}
	return nil
}

// boundsPrices reports whether, in most sampled rows, the second and third of
// the columns are the high and low of the first four.
func (l *layout) boundsPrices(columns []int) bool {
	wrong := 0
	for _, row := range l.sample {
		var p [4]float64
		for i := range p {
			p[i], _, _ = parseNumber(row[columns[i]], point)
		}
		if p[1] < max(p[0], p[3]) || p[2] > min(p[0], p[3]) {
			wrong++
		}
	}
	return wrong <= len(l.sample)/5
}
