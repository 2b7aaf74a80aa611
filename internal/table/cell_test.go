package table

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestNumbers(t *testing.T) {
	for cell, want := range map[string]float64{
		"1,234.5": 1234.5, "1.234,5": 1234.5, "1'234.5": 1234.5, "57,77,575": 5777575, "1.234.567": 1234567,
		"-$3.5": -3.5, "$-3.5": -3.5, "(3.5)": -3.5, "−3,5 €": -3.5, "+.5": 0.5, "0,123": 0.123,
		"188.96K": 188960, "1.1B": 1.1e9, "1.1%": 0.011, "1.234E-05": 1.234e-5, "1,234e2": 123.4,
	} {
		if got, _, ok := parseNumber([]byte(cell), none); !ok || got != want {
			t.Errorf("%s: got %v, %v", cell, got, ok)
		}
	}
	for _, cell := range []string{"", "-", ".", "$", "K", "1.2.3", "12,34,5", "1,234,56", "1 2", "0x10", "1.5_0", "1e", "--1", "(-1)", "1.5x"} {
		if got, _, ok := parseNumber([]byte(cell), none); ok {
			t.Errorf("%q was read as %v", cell, got)
		}
	}
}

func TestStamps(t *testing.T) {
	const want = "2024-09-13T14:30:00Z"
	for _, cell := range []string{
		"2024-09-13T14:30:00.000000000Z", "2024.09.13 14:30", "20240913T143000Z", "20240913 1430", "9/13/2024 2:30 PM",
		"13-SEP-2024 20:00+05:30", "Sept 13th, 2024 10:30am EDT", "Fri, 13 Sep 2024 14:30:00 +0000", "13.09.2024 16:30:00.000 GMT+0200",
		"Fri Sep 13 14:30:00 UTC 2024", "13. September 2024 14:30",
	} {
		if s, ok := parseStamp([]byte(cell), none); !ok || formatTime(s.wall) != want {
			t.Errorf("%s: got %s, %v", cell, formatTime(s.wall), ok)
		}
	}
	for _, cell := range []string{"", "2024", "2024-09", "2023-02-29", "2024-13-01", "9999-01-01", "2024-09-13 25:00", "2024-09-13 13:00 PM", "2024-09-13 soon"} {
		if s, ok := parseStamp([]byte(cell), none); ok {
			t.Errorf("%q was read as %s", cell, formatTime(s.wall))
		}
	}
}

// FuzzCells checks the parsers against the standard library's, and that what the
// Writer writes reads back.
func FuzzCells(f *testing.F) {
	f.Add("-0.30000000000000004", 1e-7, int64(1705069800123456789))
	f.Add("123456789.012345", -1234.567, int64(-1))
	f.Fuzz(func(t *testing.T, cell string, value float64, nanos int64) {
		got, _, ok := parseNumber([]byte(cell), point)
		if want, err := strconv.ParseFloat(cell, 64); ok && err == nil && math.Float64bits(got) != math.Float64bits(want) {
			t.Errorf("%q: got %v, want %v", cell, got, want)
		}
		parseStamp([]byte(cell), none)

		if year := time.Unix(0, nanos).UTC().Year(); year < firstYear || year > lastYear || math.IsNaN(value) || math.IsInf(value, 0) {
			return
		}
		var text strings.Builder
		w := NewWriter(&text, "time", "close")
		w.Time(nanos)
		w.Float(value)
		w.EndRow()
		_ = w.Flush()
		bars, _, err := ReadBars(stdin, from(text.String(), Options{}))
		if err != nil || bars[0].Time[0] != nanos || math.Float64bits(bars[0].Close[0]) != math.Float64bits(value) {
			t.Errorf("%q was read as %v, %v", text.String(), bars, err)
		}
	})
}

func TestWriterKeepsTextFromBecomingAFormula(t *testing.T) {
	var got strings.Builder
	w := NewWriter(&got, "=name")
	for _, text := range []string{"=1+1", " @SUM(A1)", "-2+3", "+inf", "-1.5", "a;=b", `say "x"`, "GC=F"} {
		w.Text(text)
	}
	w.EndRow()
	w.Float(-0.25)
	w.Float(math.NaN())
	w.Int(-1)
	w.Bool(true)
	w.Empty()
	w.EndRow()
	expect(t, w.Flush(), "'=name\n"+`'=1+1,' @SUM(A1),'-2+3,'+inf,-1.5,"a;=b","say ""x""",GC=F`+"\n-0.25,,-1,true,", got.String())
}
