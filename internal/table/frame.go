package table

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"
)

// A dictionary numbers texts, so that a column of them is stored like any other.
type dictionary struct {
	mu    sync.Mutex
	codes map[string]float64
	texts []string
}

// code is safe for concurrent use.
func (d *dictionary) code(text string) float64 {
	text = norm.NFC.String(text)
	d.mu.Lock()
	defer d.mu.Unlock()
	code, ok := d.codes[text]
	if !ok {
		if d.codes == nil {
			d.codes = map[string]float64{}
		}
		code, d.texts = float64(len(d.texts)), append(d.texts, text)
		d.codes[text] = code
	}
	return code
}

func (d *dictionary) text(code float64) string {
	if math.IsNaN(code) {
		return ""
	}
	return d.texts[int(code)]
}

// A column holds times, or else numbers or the codes of texts, with NaN for missing.
type column struct {
	role   role
	name   string
	kind   kind
	times  []int64
	values []float64
}

func (c *column) isText() bool { return c.kind == textual || c.kind == category }

// An extent is the run of a frame's rows that came from one file.
type extent struct {
	name string
	rows int
}

// A frame is a table in memory. Until it is sorted, it knows where each row came from.
type frame struct {
	columns []column
	words   *dictionary
	lines   []int32
	files   []extent
}

func (s *scan) newFrame() *frame {
	f := &frame{words: &s.words}
	for _, field := range s.fields {
		f.columns = append(f.columns, column{role: field.role, name: field.name, kind: field.kind})
	}
	if s.payload == roleText {
		f.columns = append(f.columns, column{role: roleHasClock, name: string(roleHasClock)})
	}
	return f
}

// get returns the column with a role, or an empty one.
func (f *frame) get(r role) *column {
	if i := slices.IndexFunc(f.columns, func(c column) bool { return c.role == r }); i >= 0 {
		return &f.columns[i]
	}
	return &column{}
}

func (f *frame) times() []int64 { return f.get(roleTime).times }

// symbol returns the code of a row's symbol, or -1 for the unnamed one.
func (f *frame) symbol(row int) int { return codeAt(f.get(roleSymbol).values, row) }

func codeAt(codes []float64, row int) int {
	if len(codes) == 0 || math.IsNaN(codes[row]) {
		return -1
	}
	return int(codes[row])
}

func (f *frame) truncate(rows int) {
	f.lines = f.lines[:rows]
	for i := range f.columns {
		c := &f.columns[i]
		c.times, c.values = c.times[:min(rows, len(c.times))], c.values[:min(rows, len(c.values))]
	}
}

// extend appends the rows of a frame with the same columns, after which a share
// of all rows is in. That tells how much room to make, so that columns are
// seldom moved.
func (f *frame) extend(more *frame, progress float64) error {
	rows := len(f.lines) + len(more.lines)
	if rows > math.MaxInt32 {
		return fmt.Errorf("more than %d rows", math.MaxInt32)
	}
	expected := int(float64(rows) * min(1.1/progress, 64))
	f.lines = extend(f.lines, more.lines, expected)
	for i := range f.columns {
		c, d := &f.columns[i], &more.columns[i]
		c.times, c.values = extend(c.times, d.times, expected), extend(c.values, d.values, expected)
	}
	return nil
}

func extend[T any](s, more []T, expected int) []T {
	if len(s)+len(more) > cap(s) {
		s = append(make([]T, 0, max(expected, len(s)*5/4)), s...)
	}
	return append(s, more...)
}

// join puts the rows of several files in one frame. A column that a file lacks
// is missing in its rows.
func join(frames []*frame, acc *account) (*frame, error) {
	if len(frames) == 1 {
		return frames[0], nil
	}
	all := &frame{words: frames[0].words}
	same := func(c column) func(column) bool {
		return func(d column) bool { return c.role == d.role && c.name == d.name }
	}
	for _, f := range frames {
		all.lines, all.files = append(all.lines, f.lines...), append(all.files, f.files...)
		for _, c := range f.columns {
			if !slices.ContainsFunc(all.columns, same(c)) {
				all.columns = append(all.columns, column{role: c.role, name: c.name, kind: c.kind})
			}
		}
	}
	for i := range all.columns {
		c := &all.columns[i]
		for _, f := range frames {
			part := column{kind: c.kind}
			if j := slices.IndexFunc(f.columns, same(*c)); j >= 0 {
				part, f.columns[j].times, f.columns[j].values = f.columns[j], nil, nil
			} else if c.kind == temporal || c.kind == sided {
				return nil, fmt.Errorf("%s: no %s column, which other files have", f.files[0].name, c.name)
			} else {
				part.values = slices.Repeat([]float64{math.NaN()}, len(f.lines))
				acc.say("only some files have %q", c.name)
			}
			if part.kind != c.kind { // Only a column that nobody asked for can differ.
				acc.say("left out %q, which is text in only some files", c.name)
				*c = column{}
				break
			}
			c.times, c.values = extend(c.times, part.times, len(all.lines)), extend(c.values, part.values, len(all.lines))
		}
	}
	all.columns = slices.DeleteFunc(all.columns, func(c column) bool { return c.name == "" })
	return all, nil
}

// place names the file and line of a row.
func (f *frame) place(row int) string {
	file, rest := 0, row
	for ; rest >= f.files[file].rows; file++ {
		rest -= f.files[file].rows
	}
	return fmt.Sprintf("%s line %d", f.files[file].name, f.lines[row])
}

// histories returns the rows of each symbol in time order, the symbols in
// alphabetical order. The same row twice is one row, and two different rows for
// one time are an error.
func (f *frame) histories(acc *account) ([][]int32, error) {
	times, codes := f.times(), f.get(roleSymbol).values
	sizes := make([]int, len(f.words.texts)+1)
	for row := range times {
		sizes[codeAt(codes, row)+1]++
	}
	byCode, named := make([][]int32, len(sizes)), map[string]int{}
	for i, size := range sizes {
		if size > 0 {
			symbol := ""
			if i > 0 {
				symbol = f.words.texts[i-1]
			}
			byCode[i], named[symbol] = make([]int32, 0, size), i
		}
	}
	for row := range times {
		i := codeAt(codes, row) + 1
		byCode[i] = append(byCode[i], int32(row))
	}
	var histories [][]int32
	alike := map[string]string{}
	for _, symbol := range slices.Sorted(maps.Keys(named)) {
		plain := strings.ToLower(strings.TrimRight(norm.NFKC.String(symbol), "."))
		if other, ok := alike[plain]; ok {
			acc.say("warning: %q and %q are taken as different symbols", other, symbol)
		}
		alike[plain] = symbol
		rows := byCode[named[symbol]]
		slices.SortFunc(rows, func(a, b int32) int { return cmp.Or(cmp.Compare(times[a], times[b]), int(a-b)) })
		kept := rows[:1]
		for _, row := range rows[1:] {
			if last := kept[len(kept)-1]; times[row] != times[last] {
				kept = append(kept, row)
			} else if err := f.conflict(int(last), int(row), symbol); err != nil {
				return nil, err
			}
		}
		acc.drop("repeated row", len(rows)-len(kept))
		if histories = append(histories, kept); !slices.IsSorted(kept) {
			acc.say("put in time order")
		}
	}
	return histories, nil
}

// conflict returns an error if two rows for one time differ.
func (f *frame) conflict(a, b int, symbol string) error {
	for _, c := range f.columns {
		if c.kind == temporal || cmp.Compare(c.values[a], c.values[b]) == 0 {
			continue
		}
		values := fmt.Sprintf("%v and %v", c.values[a], c.values[b])
		if c.isText() {
			values = fmt.Sprintf("%q and %q", f.words.text(c.values[a]), f.words.text(c.values[b]))
		}
		if symbol != "" {
			symbol = fmt.Sprintf("%q at ", symbol)
		}
		return fmt.Errorf("%s and %s are different rows for %s%s (%q is %s); if a column tells them apart, keep one with "+
			"--where COLUMN=VALUE or both with --column symbol=COLUMN; if clocks went back, give --time-zone",
			f.place(a), f.place(b), symbol, formatTime(f.times()[a]), c.name, values)
	}
	return nil
}

// keep leaves only the rows listed, in that order.
func (f *frame) keep(rows []int32) {
	if len(rows) == len(f.lines) && slices.IsSorted(rows) {
		return
	}
	var spare []float64 // Each column moves into the memory of the one before.
	for i := range f.columns {
		if c := &f.columns[i]; c.kind == temporal {
			c.times = gather(nil, c.times, rows)
		} else {
			c.values, spare = gather(spare, c.values, rows), c.values
		}
	}
	f.lines, f.files = f.lines[:len(rows)], nil
}

func gather[T any](into, from []T, rows []int32) []T {
	into = slices.Grow(into[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		into[i] = from[row]
	}
	return into
}

func (f *frame) fromPercent() {
	for _, c := range f.columns {
		if c.kind == numeric {
			for i := range c.values {
				c.values[i] /= 100
			}
		}
	}
}

func formatTime(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339Nano) }
