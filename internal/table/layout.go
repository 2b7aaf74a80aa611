package table

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

const (
	headRecords = 300 // looked at to find a file's layout
	maxColumns  = 10000
)

// percentTitle matches titles that put a table's values in percent: in so many
// words, or by the line with which the Fama-French library opens its files.
var percentTitle = regexp.MustCompile(`(?i)\bin percent\b|created .*using the \d{6} \w+ database`)

// A layout is where the table lies in a file.
type layout struct {
	dialect
	names   []string   // of the columns; their numbers if there is no header
	header  [][]byte   // nil if there is none
	least   int        // cells that a row must have
	start   int        // the offset of the first row of data
	titles  int        // lines above the data, other than the header
	percent bool       // the titles say that values are in percent
	sample  [][][]byte // the first rows of data
}

// A record is a row near the top of a file, with a count of its kinds of cell.
type record struct {
	cells      [][]byte
	start, end int
	values     int // numbers, times and labels
	texts      int // other cells that are filled
	known      int // names of roles and of wanted columns
}

// findLayout finds the separator, the header and the first row of data in the
// first lines of a file. The names are those of columns that the caller wants.
func findLayout(head []byte, eol byte, names map[string]bool) (*layout, error) {
	if bytes.Count(head, []byte{0}) > len(head)/8 {
		return nil, errEncoding
	}
	d, records := findDialect(head, eol, names)
	if len(records) == 0 {
		if len(trim(head)) > 0 && bytes.IndexByte(head, '"') >= 0 {
			return nil, errOpenQuote
		}
		return nil, errors.New("the file is empty")
	}
	l := &layout{dialect: d}
	width := commonest(records, func(r record) int { return len(r.cells) * min(r.values, 1) })
	header := findHeader(records, width)
	if header >= 0 {
		l.header = records[header].cells
		for i, name := range l.header {
			if l.names = append(l.names, string(name)); len(name) > 0 {
				l.least = i + 1
			}
		}
		l.percent = percentTitle.Match(head[:records[header].start])
		l.start = records[header].end
	} else {
		for l.least < width {
			l.least++
			l.names = append(l.names, strconv.Itoa(l.least))
		}
	}

	if len(l.names) > maxColumns {
		return nil, fmt.Errorf("the table has more than %d columns", maxColumns)
	}

	// Under a header may come units or tickers; without one, titles.
	data := records[header+1:]
	if slices.ContainsFunc(data, record.dated) && len(l.names) > 1 {
		for len(data) > 1 && (data[0].values == 0 || header < 0 && data[0].values == 1 && len(data[0].cells) < width) {
			l.start, data = data[0].end, data[1:]
		}
	}
	l.titles = len(records) - len(data) - min(header+1, 1)
	for _, r := range data {
		if len(r.cells) >= l.least {
			l.sample = append(l.sample, r.cells)
		}
	}
	return l, nil
}

// findHeader returns the likeliest header above the first full row of data, or -1.
func findHeader(records []record, width int) int {
	values := commonest(records, func(r record) int { return r.values })
	header, best := -1, []int{}
	for i, r := range records {
		if r.values >= values && len(r.cells) == width {
			break
		}
		merit := []int{r.known, min(len(r.cells), width), r.texts}
		if (r.known > 0 || 2*r.texts >= width && len(r.cells) >= width-1) && slices.Compare(merit, best) > 0 {
			header, best = i, merit
		}
	}
	return header
}

// dated reports whether a record has what may be a time: a date or a long count.
func (r record) dated() bool {
	return slices.ContainsFunc(r.cells, func(cell []byte) bool {
		count, _, ok := splitCount(cell)
		return ok && count >= 1e7 || isDate(cell)
	})
}

func isDate(cell []byte) bool {
	s, ok := parseStamp(cell, none)
	return ok && s.hasDate
}

func isNumber(cell []byte) bool {
	_, _, ok := parseNumber(cell, point)
	return ok
}

func isClock(cell []byte) bool {
	s, ok := parseStamp(cell, none)
	return ok && !s.hasDate
}

func isLabel(cell []byte) bool {
	label, _ := lookUp(labelWords, cell)
	return label
}

func isValue(cell []byte) bool {
	_, stamped := parseStamp(cell, none)
	return stamped || isLabel(cell) || isNumber(cell)
}

// findDialect picks the separator that yields the most cells that mean
// something, and returns the records that it makes.
func findDialect(head []byte, eol byte, names map[string]bool) (best dialect, records []record) {
	most, columns := -1, 0
	for _, sep := range []byte{',', '\t', ';', '|', labelSeparator, ' '} {
		if sep == ' ' && columns > 1 {
			break
		}
		d := dialect{sep, eol}
		found := d.records(head, names)
		width := commonest(found, func(r record) int { return len(r.cells) * min(r.values+r.known, 1) })
		rows, meant := 0, 0
		for _, r := range found {
			if len(r.cells) == width {
				rows, meant = rows+1, meant+r.values+r.known
			}
		}
		// Sentences have spaces too, so spaces must make a regular table of values.
		if meant > most && (sep != ' ' || 4*rows > 3*len(found) && 2*meant > rows*width) {
			best, records, most, columns = d, found, meant, width
		}
	}
	return best, records
}

// records returns the first records of head that are not blank.
func (d dialect) records(head []byte, names map[string]bool) []record {
	var records []record
	for rest := head; len(rest) > 0 && len(records) < headRecords; {
		var ok bool
		r := record{start: len(head) - len(rest)}
		if r.cells, rest, ok = d.split(nil, rest); !ok {
			break
		}
		r.end = len(head) - len(rest)
		for _, cell := range r.cells {
			switch {
			case isMissing(cell):
			case isValue(cell):
				r.values++
			default:
				if r.texts++; len(cell) < 64 && names[key(string(cell))] {
					r.known++
				}
			}
		}
		if r.values+r.texts > 0 {
			records = append(records, r)
		}
	}
	return records
}

// commonest returns the positive measure that most items have, the largest on a
// tie, or 0 if there is none.
func commonest[T any, N int | int64](items []T, measure func(T) N) (best N) {
	counts := map[N]int{}
	for _, item := range items {
		if m := measure(item); m > 0 {
			if counts[m]++; counts[m] > counts[best] || counts[m] == counts[best] && m > best {
				best = m
			}
		}
	}
	return best
}

// cells returns the sampled cells of a column that are not missing.
func (l *layout) cells(column int) [][]byte {
	var cells [][]byte
	for _, row := range l.sample {
		if column < len(row) && !isMissing(row[column]) {
			cells = append(cells, row[column])
		}
	}
	return cells
}

// mostly reports whether at least half of a column's sampled cells pass a test.
func (l *layout) mostly(column int, test func([]byte) bool) bool {
	cells := l.cells(column)
	passed := 0
	for _, cell := range cells {
		if test(cell) {
			passed++
		}
	}
	return passed > 0 && 2*passed >= len(cells)
}
