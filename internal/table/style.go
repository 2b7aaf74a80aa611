package table

import (
	"fmt"
	"strings"
	"time"
)

// A reading is a way to read numbers or dates, or what a cell shows about it.
type reading uint8

const (
	none       reading = iota
	either             // 1.234 or 01/02/2024
	point              // 1,234.5
	comma              // 1.234,5
	ungrouped          // 12345
	monthFirst         // 01/31/2024
	dayFirst           // 31/01/2024
	yearFirst          // 24/01/31
	shortYear          // any date with a year of two digits
	zoneless           // a time of day with no zone
	readings
)

var readingNames = [readings]string{
	point: "a decimal point", comma: "a decimal comma",
	monthFirst: "the month first", dayFirst: "the day first", yearFirst: "the year first",
}

// A clue is the first cell of a column that shows a reading.
type clue struct {
	line int // 0 if no cell does
	cell string
}

type clues [readings]clue

func (c *clues) note(shows reading, line int, cell []byte) {
	if c[shows].line == 0 {
		c[shows] = clue{line, quote(cell)}
	}
}

func (c *clues) has(shows reading) bool { return c[shows].line > 0 }

// merge takes in the clues of later rows.
func (c *clues) merge(later *clues) {
	for i := range c {
		if c[i].line == 0 {
			c[i] = later[i]
		}
	}
}

// settle decides each field's decimal mark or date order from the clues of the
// whole file. It reports whether some cells were misread, so that the file has
// to be scanned again.
func (s *scan) settle() (again bool, err error) {
	for i := range s.fields {
		f := &s.fields[i]
		style, err := s.style(f, &s.clues[i])
		switch {
		case err != nil && f.optional, s.demoted[i]:
			f.kind, again = category, true
		case err != nil:
			return false, err
		case style != f.style:
			// Until now, a point was taken for decimal and the month for first.
			again = again || s.clues[i].has(either) && style != point && style != monthFirst
			f.style = style
		}
	}
	return again, nil
}

func (s *scan) style(f *field, c *clues) (reading, error) {
	a, b, flag, choices := point, comma, "--decimal", `"." or ","`
	if f.kind == temporal {
		a, b, flag, choices = monthFirst, dayFirst, "--date-order", "dmy or mdy"
	}
	style := f.style
	for _, shown := range []reading{a, b} {
		switch {
		case !c.has(shown) || shown == style:
		case f.style != none:
			return none, fmt.Errorf("line %d: %s in column %q has %s, against %s",
				c[shown].line, c[shown].cell, f.title, readingNames[shown], flag)
		case style != none:
			return none, fmt.Errorf("column %q mixes two styles: %s on line %d has %s, and %s on line %d has %s",
				f.title, c[a].cell, c[a].line, readingNames[a], c[b].cell, c[b].line, readingNames[b])
		default:
			style = shown
		}
	}
	if f.style == none && c.has(shortYear) && f.role == roleTime && yearsJump(s.frame.times()) {
		return none, fmt.Errorf("line %d: %s in column %q may begin or end with its year; say which with --date-order ymd, dmy or mdy",
			c[shortYear].line, c[shortYear].cell, f.title)
	}
	if style == none && c.has(either) {
		if style = s.fileStyle(f, a, b, c[either].cell); style == none {
			return none, fmt.Errorf("line %d: %s in column %q could have %s or %s, and no other row tells; say which with %s %s",
				c[either].line, c[either].cell, f.title, readingNames[a], readingNames[b], flag, choices)
		}
	}
	return style, nil
}

// fileStyle settles a field that does not tell its own style, from the others.
func (s *scan) fileStyle(f *field, a, b reading, cell string) reading {
	shown := func(r reading) bool {
		for i, other := range s.fields {
			if s.clues[i].has(r) && (f.optional || !other.optional) { // Junk must not sway the wanted columns.
				return true
			}
		}
		return false
	}
	switch {
	case shown(a) && !shown(b):
		return a
	case shown(b) && !shown(a):
		return b
	case a == point && !shown(b) && strings.Contains(cell, ".") && (s.sep == ',' || shown(ungrouped)):
		return point // The file keeps commas for its columns, or does not group thousands.
	}
	return none
}

// yearsJump reports whether the year changes from row to row more often than the
// day does, as when 24/01/31 is read with the year last.
func yearsJump(times []int64) bool {
	balance := 0
	for i := 1; i < len(times); i++ {
		a, b := time.Unix(0, times[i-1]).UTC(), time.Unix(0, times[i]).UTC()
		if a.Year() != b.Year() && a.Day() == b.Day() {
			balance++
		} else if a.Year() == b.Year() && a.Day() != b.Day() {
			balance--
		}
	}
	return balance > 0
}
