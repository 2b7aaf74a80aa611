package table

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Writer writes CSV, a cell at a time. Flush reports the first failure.
type Writer struct {
	out   *bufio.Writer
	row   []byte
	cells int
}

// NewWriter returns a Writer that has written the header.
func NewWriter(out io.Writer, header ...string) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	for _, name := range header {
		w.Text(name)
	}
	w.EndRow()
	return w
}

// Empty writes the empty cell, which stands for an unknown value.
func (w *Writer) Empty() {
	if w.cells++; w.cells > 1 {
		w.row = append(w.row, ',')
	}
}

// Float writes the shortest digits that read back as v, and NaN as an empty cell.
func (w *Writer) Float(v float64) {
	w.Empty()
	switch size := math.Abs(v); {
	case v == 0 || 1e-6 <= size && size < 1e21:
		w.row = strconv.AppendFloat(w.row, v, 'f', -1, 64)
	case !math.IsNaN(v):
		w.row = strconv.AppendFloat(w.row, v, 'e', -1, 64)
	}
}

// Int writes a whole number.
func (w *Writer) Int(v int64) {
	w.Empty()
	w.row = strconv.AppendInt(w.row, v, 10)
}

// Bool writes true or false.
func (w *Writer) Bool(v bool) {
	w.Empty()
	w.row = strconv.AppendBool(w.row, v)
}

// Time writes Unix nanoseconds as RFC 3339 in UTC.
func (w *Writer) Time(nanos int64) {
	w.Empty()
	w.row = time.Unix(0, nanos).UTC().AppendFormat(w.row, time.RFC3339Nano)
}

// Text writes any text. Text that a spreadsheet would run as a formula gets an
// apostrophe before it; a signed number does not.
func (w *Writer) Text(s string) {
	w.Empty()
	if start := strings.TrimLeft(s, " \t\r\n"); start != "" && strings.IndexByte("=+-@", start[0]) >= 0 {
		if _, err := strconv.ParseFloat(s, 64); err != nil || !isDigit(s[len(s)-1]) {
			s = "'" + s
		}
	}
	// Some spreadsheets also split at semicolons and tabs.
	if strings.ContainsAny(s, "\",;\t\r\n") {
		s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
	}
	w.row = append(w.row, s...)
}

// EndRow ends the current row.
func (w *Writer) EndRow() {
	if len(w.row) == 0 {
		w.row = append(w.row, `""`...) // Readers skip a blank line.
	}
	w.row = append(w.row, '\n')
	_, _ = w.out.Write(w.row) // The buffer keeps a failure for Flush.
	w.row, w.cells = w.row[:0], 0
}

// Flush writes out the finished rows.
func (w *Writer) Flush() error { return w.out.Flush() }
