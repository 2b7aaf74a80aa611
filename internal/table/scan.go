package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A scan is one pass over the rows of a file.
type scan struct {
	*reader
	*layout
	schema
	fields []field
	where  map[int][]byte // the value that a column must have

	tally
	frame *frame
}

// A tally is what rows say besides their values.
type tally struct {
	clues   []clues // by field
	demoted []bool  // optional fields found not to be numeric
	folds   []fold

	empty, filtered, notes int
	// note is why the first line after the last row of data is not a row. It
	// becomes the error if more data follows.
	note error
}

func newTally(fields int) tally {
	return tally{clues: make([]clues, fields), demoted: make([]bool, fields)}
}

// readFile reads the columns of one file that the schema and options call for.
func (r *reader) readFile(src source, sch schema, acc *account) (*frame, error) {
	s := &scan{reader: r, schema: sch}
	for again := true; again; {
		text, err := r.open(src)
		if err != nil {
			return nil, err
		}
		if err := s.run(text); err != nil {
			return nil, err
		}
		if again, err = s.settle(); err != nil {
			return nil, err
		}
	}
	if len(s.frame.lines) == 0 {
		acc.say("nothing kept from %s", src.name)
	}
	s.frame.files = []extent{{src.name, len(s.frame.lines)}}
	if err := s.unfold(); err != nil {
		return nil, err
	}
	if s.percent && s.payload == "" {
		s.frame.fromPercent()
		acc.say("values in percent, made fractions")
	}
	s.describe(acc)
	return s.frame, s.frame.adjust(acc)
}

// plan finds what to read from the first chunk of the file.
func (s *scan) plan(c *chunker) (err error) {
	head, eol := c.pending, byte('\n')
	if bytes.IndexByte(head, '\r') >= 0 && bytes.IndexByte(bytes.TrimRight(head, "\n"), '\n') < 0 {
		eol = '\r'
	}
	if !c.ended {
		head = head[:bytes.LastIndexByte(head, eol)+1]
	}
	if len(head) == 0 && !c.ended {
		return fmt.Errorf("line 1 is longer than %d KiB, so this is not a table", chunkSize>>10)
	}
	if s.layout, err = findLayout(bytes.Clone(head), eol, s.knownNames(s.schema)); err != nil {
		return err
	}
	columns, err := s.bind(s.layout, s.schema)
	if err != nil {
		return err
	}
	if s.fields = s.reader.fields(s.layout, s.schema, columns); len(s.fields) == 0 {
		return fmt.Errorf("none of the wanted columns is among %.20q", s.names[:min(len(s.names), 30)])
	}
	s.where = map[int][]byte{}
	for name, value := range s.Where {
		if s.where[s.find(name)] = []byte(value); s.find(name) < 0 {
			return fmt.Errorf("--where %s=%s: no such column among %q", name, value, s.names)
		}
	}
	return nil
}

// run parses chunks side by side, and adds them to the frame in order.
func (s *scan) run(text stream) (err error) {
	c := &chunker{stream: text}
	if c.pending, err = c.fill(nil); err != nil {
		return err
	}
	if s.layout == nil {
		if err := s.plan(c); err != nil {
			return err
		}
	}
	c.dialect, c.line, c.pending = s.dialect, 1+s.lines(c.pending[:s.start]), c.pending[s.start:]
	s.tally, s.frame = newTally(len(s.fields)), s.newFrame()

	idle := make(chan *block, runtime.GOMAXPROCS(0)+2)
	for range cap(idle) {
		idle <- &block{scan: s, rows: s.newFrame(), codes: map[string]float64{}}
	}
	group, failed := errgroup.WithContext(context.Background())
	previous := make(chan bool, 1) // whether all earlier chunks were added
	previous <- true
	for failed.Err() == nil {
		b, line := <-idle, c.line
		if b.text, err = c.next(b.text); len(b.text) == 0 {
			break
		}
		turn, done, progress := previous, make(chan bool, 1), text.progress()
		previous = done
		group.Go(func() error {
			err := b.parse(line)
			inTurn := <-turn
			if !inTurn {
				err = nil // An earlier line has failed.
			} else if err == nil {
				err = s.add(b, progress)
			}
			done <- inTurn && err == nil
			idle <- b
			return err
		})
	}
	return errors.Join(group.Wait(), err)
}

// add appends a parsed block, which ends a share of the way through the file.
func (s *scan) add(b *block, progress float64) error {
	if s.note != nil && len(b.rows.lines) > 0 {
		return s.note
	}
	for _, f := range b.folds {
		f.row += len(s.frame.lines)
		s.folds = append(s.folds, f)
	}
	for i := range s.fields {
		s.clues[i].merge(&b.clues[i])
		s.demoted[i] = s.demoted[i] || b.demoted[i]
	}
	s.empty, s.filtered, s.notes = s.empty+b.empty, s.filtered+b.filtered, s.notes+b.notes
	if s.note == nil {
		s.note = b.note
	}
	return s.frame.extend(b.rows, progress)
}

// describe adds what was understood about the file to the account.
func (s *scan) describe(acc *account) {
	var names []string
	for _, f := range s.fields {
		name := f.name
		if key(f.title) != key(f.name) {
			name += fmt.Sprintf("=%q", f.title)
		}
		if f.format.clock > 0 {
			name += fmt.Sprintf("+%q", s.names[f.format.clock-1])
		}
		names = append(names, name)
	}
	if s.header == nil {
		acc.say("no header")
	}
	acc.say("columns %s", strings.Join(names, ", "))
	units := map[int64]string{
		day: "spreadsheet days", second: "epoch seconds",
		1e6: "epoch milliseconds", 1e3: "epoch microseconds", 1: "epoch nanoseconds",
	}
	for _, f := range s.fields {
		switch {
		case f.kind == temporal && units[f.format.unit] != "":
			acc.say("times in %s", units[f.format.unit])
		case f.kind == temporal && f.style != none:
			acc.say("dates with %s", readingNames[f.style])
		case f.kind == numeric && f.style == comma:
			acc.say("numbers with %s", readingNames[f.style])
		}
	}
	if slices.ContainsFunc(s.clues, func(c clues) bool { return c.has(zoneless) }) {
		acc.say("times with no zone taken as %s", s.zone)
	}
	acc.drop("title line", s.titles)
	acc.drop("footer or repeated header line", s.notes)
	acc.drop("empty row", s.empty)
	acc.drop("filtered row", s.filtered)
}
