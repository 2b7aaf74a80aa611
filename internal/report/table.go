package report

import (
	"math"
	"slices"
)

// A cell is some text, perhaps with a bar beside it or a shade behind it.
type cell struct {
	Text, Class, Link string
	Bar               *extent
	// Shade is from -1, for the deepest red, to 1, for the deepest blue.
	Shade float64
	// blank cells alone do not make a column worth showing.
	blank bool
}

// An extent is a bar from From to To, with a whisker from Low to High.
type extent struct{ From, To, Low, High float64 }

func text(s string) cell   { return cell{Text: s, Class: "text", blank: s == ""} }
func name(s string) cell   { return text(clip(s, longestName)) }
func number(s string) cell { return cell{Text: s, blank: s == none} }

// chosenIf returns a text that may put its row in bold.
func chosenIf(chosen bool, s string) cell {
	c := text(s)
	if chosen {
		c.Class += " chosen"
	}
	return c
}

// bar returns a cell that draws a value and its interval, on its column's scale.
func bar(label string, value, low, high float64) cell {
	c := cell{Text: label, Bar: &extent{min(0, value), max(0, value), low, high}, blank: low == 0 && high == 0}
	if value < 0 {
		c.Class = "loss"
	}
	return c
}

// shaded returns a cell that is coloured by its value, on its table's scale.
func shaded(label string, value float64) cell {
	return cell{Text: label, Shade: value, blank: value == 0}
}

// A table is rows of cells, all of one length, under a head if it has one.
type table struct {
	head []string
	rows [][]cell
}

func newTable(head ...string) *table { return &table{head: head} }

func (t *table) add(row ...cell) { t.rows = append(t.rows, row) }

// fact adds a row of a label and its value, unless the value is empty.
func (t *table) fact(label, value string) {
	if value != "" {
		t.add(cell{Text: label, Class: "label"}, text(value))
	}
}

// figure scales the table's bars and shades, and leaves out its blank columns.
func (t *table) figure(w width, title, reading string) figure {
	f := figure{Width: w, Title: title, Reading: reading, Rows: make([][]cell, len(t.rows))}
	if len(t.rows) == 0 {
		return f
	}
	deepest := math.SmallestNonzeroFloat64
	for _, c := range slices.Concat(t.rows...) {
		deepest = max(deepest, math.Abs(c.Shade))
	}
	for j, first := range t.rows[0] {
		column := each(t.rows, func(row []cell) cell { return row[j] })
		if !slices.ContainsFunc(column, func(c cell) bool { return !c.blank }) {
			continue
		}
		if t.head != nil {
			f.Head = append(f.Head, cell{Text: t.head[j], Class: first.Class})
		}
		scaleBars(column)
		for i, c := range column {
			c.Shade = math.Round(100*c.Shade/deepest) / 100
			f.Rows[i] = append(f.Rows[i], c)
		}
	}
	return f
}

// scaleBars turns a column's extents into percentages of the room that they span.
func scaleBars(column []cell) {
	low, high := 0.0, math.SmallestNonzeroFloat64
	for _, c := range column {
		if c.Bar != nil {
			low, high = min(low, c.Bar.Low), max(high, c.Bar.High)
		}
	}
	at := func(v float64) float64 { return math.Round(100 * (v - low) / (high - low)) }
	for _, c := range column {
		if b := c.Bar; b != nil {
			*b = extent{at(b.From), at(b.To), at(b.Low), at(b.High)}
		}
	}
}
