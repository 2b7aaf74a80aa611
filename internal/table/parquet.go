package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetText presents a Parquet file as CSV, so that one set of rules reads both.
// Columns of lists are left empty.
type parquetText struct {
	rows    parquet.RowReader
	batch   []parquet.Row
	formats []func([]byte, parquet.Value) []byte
	text    bytes.Buffer
	done    int64
}

func openParquet(src source) (_ stream, err error) {
	defer catchDamage(&err)
	file, err := parquet.OpenFile(src, src.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return stream{}, err
	}
	p := &parquetText{rows: parquet.MultiRowGroup(file.RowGroups()...).Rows(), batch: make([]parquet.Row, 256)}
	var header []byte
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		format := parquetFormat(leaf.Node.Type())
		if leaf.MaxRepetitionLevel > 0 {
			format = func(text []byte, _ parquet.Value) []byte { return text }
		}
		header, p.formats = append(appendQuoted(header, []byte(strings.Join(path, "."))), ','), append(p.formats, format)
	}
	p.text.Write(append(header, '\n'))
	return stream{p, func() float64 { return float64(p.done) / float64(max(file.NumRows(), p.done, 1)) }}, nil
}

// catchDamage turns the library's panic on a damaged file into an error.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("invalid Parquet: %v", cause)
	}
}

func (p *parquetText) Read(buf []byte) (_ int, err error) {
	defer catchDamage(&err)
	if p.text.Len() == 0 {
		n, err := p.rows.ReadRows(p.batch)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for _, row := range p.batch[:n] {
			line := p.text.AvailableBuffer()
			row.Range(func(column int, values []parquet.Value) bool {
				if !values[0].IsNull() {
					line = p.formats[column](line, values[0])
				}
				line = append(line, ',')
				return true
			})
			p.text.Write(append(line, '\n'))
		}
		p.done += int64(n)
	}
	return p.text.Read(buf)
}

// parquetFormat returns the function that appends a value of a type as a cell.
func parquetFormat(t parquet.Type) func([]byte, parquet.Value) []byte {
	const zoneless = "2006-01-02T15:04:05.999999999"
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	moment := func(unit time.Duration, layout string) func([]byte, parquet.Value) []byte {
		return func(text []byte, v parquet.Value) []byte {
			perSecond := int64(time.Second / unit)
			return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit)).UTC().AppendFormat(text, layout)
		}
	}
	switch l := logical.(type) {
	case *format.TimestampType:
		if l.IsAdjustedToUTC {
			return moment(l.Unit.Value.Duration(), time.RFC3339Nano)
		}
		return moment(l.Unit.Value.Duration(), zoneless)
	case *format.TimeType:
		return moment(l.Unit.Value.Duration(), "15:04:05.999999999")
	case *format.DateType:
		return func(text []byte, v parquet.Value) []byte {
			return time.Unix(int64(v.Int32())*(day/second), 0).UTC().AppendFormat(text, time.DateOnly)
		}
	case *format.DecimalType:
		return func(text []byte, v parquet.Value) []byte { return fmt.Appendf(text, "%de%d", unscaled(v), -l.Scale) }
	}
	return appendParquet
}

// unscaled returns the digits of a decimal.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	default: // big-endian two's complement
		data := v.ByteArray()
		n := new(big.Int).SetBytes(data)
		if len(data) > 0 && data[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		return n
	}
}

func appendParquet(text []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Double:
		return strconv.AppendFloat(text, v.Double(), 'f', -1, 64)
	case parquet.Float:
		return strconv.AppendFloat(text, float64(v.Float()), 'f', -1, 64)
	case parquet.Int64:
		return strconv.AppendInt(text, v.Int64(), 10)
	case parquet.Int96: // nanoseconds into a Julian day
		const julianEpoch = 2440588
		parts := v.Int96()
		return time.Unix((int64(parts[2])-julianEpoch)*(day/second), parts.Int64()).UTC().AppendFormat(text, time.RFC3339Nano)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return appendQuoted(text, v.ByteArray())
	default:
		return append(text, v.String()...)
	}
}

func appendQuoted(text, cell []byte) []byte {
	return append(append(append(text, '"'), bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...), '"')
}
