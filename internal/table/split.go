package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	chunkSize = 256 << 10 // bytes of text parsed as one piece
	maxRecord = 16 << 20  // bytes in one row
)

var errOpenQuote = errors.New("a quote is opened and never closed")

// A dialect says how text is cut into records and cells.
type dialect struct {
	sep, eol byte
}

// labelSeparator stands between a bare sentence and its label. It cuts a line
// only where it last occurs, and quotes mean nothing.
const labelSeparator = '@'

// split appends the trimmed, unquoted cells of the first record of data to
// cells, and returns the text after it. It fails on a quote that is not closed.
func (d dialect) split(cells [][]byte, data []byte) (_ [][]byte, rest []byte, ok bool) {
	line, rest := cut(data, d.eol)
	if d.sep == labelSeparator {
		if i := bytes.LastIndexByte(line, d.sep); i >= 0 {
			cells, line = append(cells, trim(line[:i])), line[i+1:]
		}
		return append(cells, trim(line)), rest, true
	}
	if d.sep == ' ' || bytes.IndexByte(line, '"') >= 0 {
		return d.splitQuoted(cells, data)
	}
	for {
		i := bytes.IndexByte(line, d.sep)
		if i < 0 {
			return append(cells, trim(line)), rest, true
		}
		cells, line = append(cells, trim(line[:i])), line[i+1:]
	}
}

func (d dialect) splitQuoted(cells [][]byte, data []byte) (_ [][]byte, rest []byte, ok bool) {
	for {
		data = bytes.TrimLeft(data, " ")
		start := 0
		if len(data) > 0 && data[0] == '"' {
			if start = closingQuote(data); start < 0 {
				return cells, nil, false
			}
		}
		end := start
		for end < len(data) && data[end] != d.sep && data[end] != d.eol {
			end++
		}
		cell := trim(data[:end])
		if start > 0 && len(cell) == start+1 {
			if cell = trim(cell[1:start]); bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
		} else if bytes.IndexByte(cell, d.eol) >= 0 { // Quotes may be part of a text, but must not swallow rows.
			return cells, nil, false
		}
		if d.sep != ' ' || len(cell) > 0 || start > 0 || len(cells) == 0 { // Spaces may end a line.
			cells = append(cells, cell)
		}
		if end == len(data) || data[end] == d.eol {
			return cells, data[min(end+1, len(data)):], true
		}
		data = data[end+1:]
	}
}

// closingQuote returns the place of the quote that closes data[0], or -1.
func closingQuote(data []byte) int {
	for i := 1; ; i += 2 {
		next := bytes.IndexByte(data[i:], '"')
		if next < 0 {
			return -1
		}
		if i += next; i+1 == len(data) || data[i+1] != '"' {
			return i
		}
	}
}

func cut(data []byte, at byte) (before, after []byte) {
	if i := bytes.IndexByte(data, at); i >= 0 {
		return data[:i], data[i+1:]
	}
	return data, nil
}

// trim takes spaces and control characters off both ends.
func trim(cell []byte) []byte {
	for len(cell) > 0 && cell[0] <= ' ' {
		cell = cell[1:]
	}
	for len(cell) > 0 && cell[len(cell)-1] <= ' ' {
		cell = cell[:len(cell)-1]
	}
	return cell
}

// wholeRecords returns the length of the finished records at the start of data.
func (d dialect) wholeRecords(data []byte) int {
	data = data[:bytes.LastIndexByte(data, d.eol)+1]
	if bytes.IndexByte(data, '"') < 0 {
		return len(data)
	}
	var cells [][]byte
	for rest := data; len(rest) > 0; {
		var ok bool
		done := len(data) - len(rest)
		if cells, rest, ok = d.split(cells[:0], rest); !ok {
			return done
		}
	}
	return len(data)
}

func (d dialect) lines(data []byte) int { return bytes.Count(data, []byte{d.eol}) }

// A chunker cuts a stream into runs of whole records.
type chunker struct {
	dialect
	stream
	pending []byte // read but not yet handed out
	line    int    // of the first pending byte
	ended   bool
}

// fill appends more of the stream to buf.
func (c *chunker) fill(buf []byte) ([]byte, error) {
	if !c.ended {
		buf = slices.Grow(buf, max(chunkSize, len(buf)))
	}
	for len(buf) < cap(buf) && !c.ended {
		n, err := c.Read(buf[len(buf):cap(buf)])
		buf, c.ended = buf[:len(buf)+n], errors.Is(err, io.EOF)
		if err != nil && !c.ended {
			return nil, fmt.Errorf("the file is damaged or cut short: %w", err)
		}
	}
	return buf, nil
}

// next returns the next chunk in buf's memory, or an empty one at the end.
func (c *chunker) next(buf []byte) (chunk []byte, err error) {
	buf = append(buf[:0], c.pending...)
	for {
		if buf, err = c.fill(buf); err != nil {
			return nil, err
		}
		end := len(buf)
		if !c.ended {
			end = c.wholeRecords(buf)
		}
		if end > 0 || c.ended {
			c.pending = append(c.pending[:0], buf[end:]...)
			c.line += c.lines(buf[:end])
			return buf[:end], nil
		}
		if len(buf) > maxRecord {
			return nil, fmt.Errorf("line %d: the row is longer than %d MiB, or %w", c.line, maxRecord>>20, errOpenQuote)
		}
	}
}
