package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// A block parses one chunk at a time. It only reads its scan.
type block struct {
	*scan
	tally
	text  []byte
	rows  *frame
	codes map[string]float64 // the part of the dictionary that this block has met
}

// parse reads the block's text, which starts on a line.
func (b *block) parse(line int) error {
	b.tally = newTally(len(b.fields))
	b.rows.truncate(0)
	var cells [][]byte
	multiline := bytes.IndexByte(b.text, '"') >= 0
	for text := b.text; len(text) > 0; line++ {
		var rest []byte
		var ok bool
		if cells, rest, ok = b.split(cells[:0], text); !ok {
			return fmt.Errorf("line %d: %w", line, errOpenQuote)
		}
		record := text[:len(text)-len(rest)]
		for len(cells) >= b.least && len(cells) < len(b.names) {
			cells = append(cells, nil) // Unnamed columns at the end may be left off.
		}
		if err := b.record(cells, record, line); err != nil {
			return err
		}
		if text = rest; multiline {
			line += b.lines(record) - 1
		}
	}
	return nil
}

var errNoData = errors.New("the row has no data")

// record adds a row, or counts it as dropped.
func (b *block) record(cells [][]byte, record []byte, line int) error {
	filled := func(cell []byte) bool { return len(cell) > 0 }
	if !slices.ContainsFunc(cells, filled) && (len(b.names) > 1 || len(trim(record)) == 0) {
		b.empty += min(len(trim(record)), 1)
		return nil
	}
	var err error
	ragged := len(cells) < len(b.names) || slices.ContainsFunc(cells[len(b.names):], filled)
	switch {
	case ragged:
		err = fmt.Errorf("line %d: %s has %s, where the table has %d", line, quote(trim(record)), count(len(cells), "cell"), len(b.names))
	case !b.passes(cells):
		b.filtered++
		return nil
	default:
		rows, folds := len(b.rows.lines), len(b.folds)
		if err = b.row(cells, line); err == nil {
			return b.note
		}
		b.rows.truncate(rows)
		b.folds = b.folds[:folds]
	}
	return b.excuse(cells, ragged, err)
}

// excuse counts a line that failed as a row, if it was never meant as one.
// Otherwise it returns the failure.
func (b *block) excuse(cells [][]byte, ragged bool, err error) error {
	present := func(cell []byte) bool { return !isMissing(cell) }
	switch {
	case errors.Is(err, errNoData) || !slices.ContainsFunc(cells, present) ||
		!ragged && !slices.ContainsFunc(b.fields, func(f field) bool { return present(cells[f.column]) }):
		b.empty++
	case slices.EqualFunc(cells, b.header, bytes.Equal):
		b.notes++
	case b.isNote(cells, ragged):
		if b.notes++; b.note == nil {
			b.note = err
		}
	default:
		return err
	}
	return nil
}

func (b *block) passes(cells [][]byte) bool {
	if len(b.where) == 0 {
		return true
	}
	for column, value := range b.where {
		if !bytes.Equal(cells[column], value) {
			return false
		}
	}
	return true
}

// isNote reports whether a line that is not a row could be a footer, such as a
// copyright or totals: it begins with a word, and has no time where one belongs.
func (b *block) isNote(cells [][]byte, ragged bool) bool {
	f := &b.fields[0]
	if f.kind != temporal {
		return len(cells) == 1 && ragged && b.sep != labelSeparator && !isValue(cells[0])
	}
	if len(cells[0]) == 0 || isValue(cells[0]) {
		return false
	}
	if f.column >= len(cells) {
		return len(cells) == 1
	}
	if _, dated := f.format.parse(cells[f.column], f.style); dated {
		return false
	}
	alone := !slices.ContainsFunc(cells[1:], func(cell []byte) bool { return len(cell) > 0 })
	return ragged || alone || f.column > 0 && isNumber(cells[f.column]) || !slices.ContainsFunc(cells[f.column], isDigit)
}

// row appends the values of one row.
func (b *block) row(cells [][]byte, line int) error {
	var lacking *field
	hasData := false
	for i := range b.fields {
		f, column := &b.fields[i], &b.rows.columns[i]
		cell := cells[f.column]
		var value float64
		var shows reading
		var err error
		switch f.kind {
		case temporal:
			var t int64
			t, shows, err = b.time(i, cells, line)
			column.times = append(column.times, t)
		case numeric, sided:
			value, shows, err = f.number(cell)
			hasData = hasData || value > 0 || value < 0
		case textual, category:
			value, err = b.code(f, cell)
		}
		if err != nil && !f.optional {
			return fmt.Errorf("line %d: %s in column %q %w", line, quote(cell), f.title, err)
		}
		if err != nil {
			b.demoted[i] = true
		}
		if shows != none && !b.clues[i].has(shows) {
			b.clues[i].note(shows, line, cell)
		}
		if f.kind != temporal {
			column.values = append(column.values, value)
		}
		if math.IsNaN(value) && f.role != "" && f.role == b.payload {
			lacking = f
		}
	}
	switch {
	case lacking == nil:
		b.rows.lines = append(b.rows.lines, int32(min(line, math.MaxInt32)))
		return nil
	case hasData || lacking.kind == sided:
		return fmt.Errorf("line %d: the %s is missing (%s in column %q) from a row that has other data; mend or remove the row",
			line, lacking.role, quote(cells[lacking.column]), lacking.title)
	}
	return errNoData
}

// time parses the cell of a temporal field. A trade that is still open exits at 0.
func (b *block) time(i int, cells [][]byte, line int) (int64, reading, error) {
	f := &b.fields[i]
	if f.role == roleExitTime && isMissing(cells[f.column]) {
		return 0, none, nil
	}
	s, err := f.stamp(cells)
	if err != nil {
		return 0, none, err
	}
	if s.shortYear {
		b.clues[i].note(shortYear, line, cells[f.column])
	}
	news := b.payload == roleText
	timed := f.format.timed && (s.hasClock || !news)
	if timed && s.zone == nil {
		b.clues[i].note(zoneless, line, cells[f.column])
	}
	if news {
		hasClock := b.rows.get(roleHasClock)
		if hasClock.values = append(hasClock.values, 0); timed {
			hasClock.values[len(b.rows.lines)] = 1
		}
	}
	first, last, err := s.instants(b.zone, timed)
	switch {
	case first == last || news: // For news, the later instant is the safe one.
	case b.payload == roleSide || s.zone != nil:
		err = errors.New("occurs twice as clocks go back; give it with its offset from UTC")
	default:
		b.folds = append(b.folds, fold{len(b.rows.lines), first})
	}
	return last, s.shows, err
}

// code returns the number of a text in the dictionary, or NaN if it is missing.
func (b *block) code(f *field, cell []byte) (float64, error) {
	if len(cell) == 0 || f.kind == category && isMissing(cell) {
		return math.NaN(), nil
	}
	code, ok := b.codes[string(cell)]
	if ok {
		return code, nil
	}
	if !utf8.Valid(cell) {
		if !f.optional {
			return 0, fmt.Errorf("cannot be read: %w", errEncoding)
		}
		return b.words.code(string(bytes.ToValidUTF8(cell, []byte("\ufffd")))), nil
	}
	word := string(cell)
	b.codes[word] = b.words.code(word)
	return b.codes[word], nil
}
