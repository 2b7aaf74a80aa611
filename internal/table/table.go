// Package table reads users' files into the API's messages, and writes CSV.
//
// Every Read function takes paths (files, folders, or "-" for standard input;
// plain text, gzip or Parquet) and returns a message with a one-line account of
// what was understood and what was dropped. An error names the file, the line,
// the value and, where there is one, the command-line flag that settles it.
//
// A file goes through four steps. Its first rows give the separator and the
// header (layout.go) and the role of each column (bind.go). Its chunks are then
// parsed in parallel (scan.go). Each cell that could be read in more than one
// way, such as 01/02/2024 or 1.234, is settled from its whole column (style.go).
// Last, the files are joined and put in order (frame.go).
package table

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Time zones work on machines that have no zone database.

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options settles what a file leaves open. The zero value reads most files.
type Options struct {
	// Columns maps a role to the name, or the number from 1, of its column
	// (--column). The roles are time, clock, symbol, open, high, low, close,
	// adj_close, split, volume, side, id, exit_time, net_return, text and label.
	// An empty name says that no column has the role.
	Columns map[string]string
	// DateOrder is "dmy", "mdy" or "ymd" (--date-order).
	DateOrder string
	// Decimal is the decimal mark, "." or "," (--decimal).
	Decimal string
	// TimeZone is the IANA zone of times that state none (--time-zone); UTC by default.
	TimeZone string
	// Encoding is that of text with no byte-order mark (--encoding); UTF-8 by default.
	Encoding string
	// StampedAtClose says that a bar's time is its end (--stamped-at-close).
	StampedAtClose bool
	// Where keeps only the rows that have these values in these columns (--where).
	Where map[string]string

	// Extra names further columns to read, as numbers. One that a file lacks is
	// left out, since it may be in another table.
	Extra []string
	// Categorical names further columns to read as text.
	Categorical []string
	// AllExtra reads every other named column too: as numbers if it can, else as text.
	AllExtra bool

	// Stdin is what the path "-" reads.
	Stdin io.Reader
}

// A reader holds checked options and what the files of one call share.
type reader struct {
	Options
	order, mark reading // none unless an option gives them
	zone        *time.Location
	charset     encoding.Encoding
	words       dictionary
}

func newReader(o Options) (*reader, error) {
	r := &reader{Options: o, charset: encoding.Nop}
	for name := range o.Columns {
		if _, ok := aliases[role(name)]; !ok {
			return nil, fmt.Errorf("--column: no role is called %q; the roles are %v", name, slices.Sorted(maps.Keys(aliases)))
		}
	}
	var ok bool
	orders := map[string]reading{"": none, "dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst}
	if r.order, ok = orders[strings.ToLower(o.DateOrder)]; !ok {
		return nil, fmt.Errorf("--date-order is %q; it must be dmy, mdy or ymd", o.DateOrder)
	}
	if r.mark, ok = map[string]reading{"": none, ".": point, ",": comma}[o.Decimal]; !ok {
		return nil, fmt.Errorf(`--decimal is %q; it must be "." or ","`, o.Decimal)
	}
	var err error
	if o.TimeZone != "" {
		if r.zone, err = time.LoadLocation(o.TimeZone); err != nil {
			return nil, fmt.Errorf("--time-zone takes a name such as America/New_York: %w", err)
		}
	}
	if o.Encoding != "" {
		if r.charset, err = htmlindex.Get(o.Encoding); err != nil {
			return nil, fmt.Errorf("--encoding takes a name such as latin1, utf-16le or shift_jis, not %q: %w", o.Encoding, err)
		}
	}
	return r, nil
}

// An account collects what was understood and dropped, over all files.
type account struct {
	facts   []string
	dropped map[string]int // rows, by reason
}

func (a *account) say(format string, args ...any) {
	if fact := fmt.Sprintf(format, args...); !slices.Contains(a.facts, fact) {
		a.facts = append(a.facts, fact)
	}
}

func (a *account) drop(reason string, rows int) {
	if rows == 0 {
		return
	}
	if a.dropped == nil {
		a.dropped = map[string]int{}
	}
	a.dropped[reason] += rows
}

// line returns the account, after a summary of the result.
func (a *account) line(summary string) string {
	parts := append([]string{summary}, a.facts...)
	for _, reason := range slices.Sorted(maps.Keys(a.dropped)) {
		parts = append(parts, "dropped "+count(a.dropped[reason], reason))
	}
	return strings.Join(parts, "; ")
}

// count writes n things: "1 empty row", "2 empty rows".
func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}

// quote shows a cell in a message: on one line, and not at any length.
func quote(cell []byte) string {
	const most = 60
	if len(cell) > most {
		return fmt.Sprintf("%.*q...", most, cell)
	}
	return fmt.Sprintf("%q", cell)
}
