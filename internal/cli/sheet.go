package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/metagate/metagate/internal/table"
)

// A sheet is a table to print. Rows are made on demand, since there may be millions.
//
// A cell is a string, a bool, an int32, a float64, an instant, a figure, an enum's
// value, or nil for "unknown".
type sheet struct {
	header []string
	parts  []part
	// abridged shows people only a stretch of rows at the start, the middle and the end.
	abridged bool
}

const stretch = 5

type part struct {
	rows int
	row  func(i int) []any
}

type (
	instant int64  // Unix nanoseconds
	figure  string // a number that is already written for people
)

// newSheet takes the header as it is in CSV.
func newSheet(header string) *sheet { return &sheet{header: strings.Split(header, ",")} }

func (s *sheet) addRows(rows int, row func(i int) []any) { s.parts = append(s.parts, part{rows, row}) }

func (s *sheet) add(cells ...any) *sheet {
	s.addRows(1, func(int) []any { return cells })
	return s
}

// at returns a cell of a column that may be absent.
func at[T any](column []T, i int) any {
	if i >= len(column) {
		return nil
	}
	return column[i]
}

// timeAt is at for a column of times.
func timeAt(times []int64, i int) any {
	if i >= len(times) {
		return nil
	}
	return instant(times[i])
}

// only returns a cell if it is known.
func only[T any](known bool, cell T) any {
	if !known {
		return nil
	}
	return cell
}

func (s *sheet) writeCSV(out io.Writer) error {
	w, terminal := table.NewWriter(out, s.header...), isTerminal(out)
	for _, p := range s.parts {
		for i := range p.rows {
			for _, cell := range p.row(i) {
				if text, ok := cell.(string); ok && terminal {
					cell = printable(text)
				}
				writeCell(w, cell)
			}
			w.EndRow()
		}
	}
	return w.Flush()
}

func writeCell(w *table.Writer, cell any) {
	switch v := cell.(type) {
	case float64:
		w.Float(v)
	case int32:
		w.Int(int64(v))
	case instant:
		w.Time(int64(v))
	case string:
		w.Text(v)
	case bool:
		w.Bool(v)
	case nil:
		w.Empty()
	case protoreflect.Enum:
		if v.Number() == 0 {
			w.Empty()
		} else {
			w.Text(fmt.Sprint(v))
		}
	default:
		w.Text(fmt.Sprint(v))
	}
}

// lines lays the sheet out for people, without the columns that are empty.
func (s *sheet) lines() []string {
	rows, total := s.shown()
	if total == 0 {
		return []string{"None."}
	}
	lines := make([]string, 1+len(rows))
	for j, name := range s.header {
		cells := make([]any, len(rows))
		for i, row := range rows {
			cells[i] = row[j]
		}
		for i, text := range layOut(name, cells) {
			lines[i] += text + "  "
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	if len(rows) == total {
		return lines
	}
	gap := []string{"..."}
	return slices.Concat(lines[:1+stretch], gap, lines[1+stretch:1+2*stretch], gap, lines[1+2*stretch:],
		line("%d rows; --output csv prints them all.", total))
}

// shown returns the rows that people see, and how many there are in all.
func (s *sheet) shown() (rows [][]any, total int) {
	for _, p := range s.parts {
		total += p.rows
	}
	whole, n := !s.abridged || total <= 5*stretch, 0
	for _, p := range s.parts {
		for i := range p.rows {
			if whole || n < stretch || n >= total/2 && n < total/2+stretch || n >= total-stretch {
				rows = append(rows, p.row(i))
			}
			n++
		}
	}
	return rows, total
}

// layOut returns a column's name and cells at one width, or nothing if it is empty.
func layOut(name string, cells []any) []string {
	texts, numeric := []string{name}, false
	decimals, layout := decimalsFor(cells), layoutFor(cells)
	for _, cell := range cells {
		text := ""
		switch v := cell.(type) {
		case nil:
		case float64:
			if numeric = true; !math.IsNaN(v) {
				text = strconv.FormatFloat(v, 'f', decimals, 64)
			}
		case int32, figure:
			text, numeric = fmt.Sprint(v), true
		case instant:
			text = time.Unix(0, int64(v)).UTC().Format(layout)
		case bool:
			text = map[bool]string{true: "yes", false: "no"}[v]
		case protoreflect.Enum:
			text = words(v)
		default:
			text = printable(fmt.Sprint(v))
		}
		texts = append(texts, text)
	}
	if strings.Join(texts[1:], "") == "" {
		return nil
	}
	width := 0
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	if !numeric {
		width = -width
	}
	for i, text := range texts {
		texts[i] = fmt.Sprintf("%*s", width, text)
	}
	return texts
}

// decimalsFor returns the decimals that show a column's numbers exactly, or else the
// largest of them to six digits, or to four if it is below 1.
func decimalsFor(cells []any) int {
	exact, largest := 0, 0.0
	for _, cell := range cells {
		if v, ok := cell.(float64); ok && !math.IsNaN(v) && !math.IsInf(v, 0) && v != 0 {
			_, fraction, _ := strings.Cut(strconv.FormatFloat(v, 'f', -1, 64), ".")
			exact, largest = max(exact, len(fraction)), max(largest, math.Abs(v))
		}
	}
	if exact <= 6 {
		return exact
	}
	whole := int(math.Floor(math.Log10(largest))) + 1
	if whole <= 0 {
		return 4 - whole
	}
	return max(2, 6-whole)
}

// layoutFor returns the shortest layout that shows a column's times.
func layoutFor(cells []any) string {
	finer := func(unit time.Duration) bool {
		return slices.ContainsFunc(cells, func(cell any) bool {
			t, ok := cell.(instant)
			return ok && time.Duration(t)%unit != 0
		})
	}
	switch {
	case finer(time.Minute):
		return "2006-01-02 15:04:05.999999999"
	case finer(24 * time.Hour):
		return "2006-01-02 15:04"
	}
	return time.DateOnly
}

// when writes one time for people, in UTC.
func when(t time.Time) string {
	return t.UTC().Format(layoutFor([]any{instant(t.UnixNano())}))
}
