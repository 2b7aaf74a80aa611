package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

var stdin = []string{"-"}

func from(text string, o Options) Options {
	o.Stdin = strings.NewReader(text)
	return o
}

// show writes bars as "symbol time open high low close volume side", leaving out
// absent columns, with "|" between bars.
func show(all []*pb.Bars) string {
	var rows []string
	for _, b := range all {
		for i, t := range b.Time {
			row := b.Symbol + " " + strings.TrimSuffix(strings.TrimSuffix(formatTime(t), ":00Z"), "T00:00")
			for _, column := range [][]float64{b.Open, b.High, b.Low, b.Close, b.Volume} {
				if column != nil {
					row += fmt.Sprintf(" %.10g", column[i])
				}
			}
			if b.Side != nil {
				row += fmt.Sprint(" ", b.Side[i])
			}
			rows = append(rows, strings.TrimSpace(row))
		}
	}
	return strings.Join(rows, "|")
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return packed.String()
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

const (
	daily    = "2024-01-12 10 12 9 11 1500|2024-01-15 11 13 10 12.5 2500"
	intraday = "2024-01-12T14:30 10 12 9 11 1500|2024-01-12T14:31 11 13 10 12.5 2500"
	closes   = "2024-01-12 11|2024-01-15 12.5"
	plain    = "Date,Close\n2024-01-12,11\n2024-01-15,12.5\n"
)

var newYork = Options{TimeZone: "America/New_York"}

var readable = []struct {
	name, text, want string
	options          Options
	said             string
}{
	{name: "gzip", text: gzipped(plain), want: closes},
	{name: "UTF-16", text: utf16(strings.ReplaceAll(plain, ",", "\t")), want: closes},
	{name: "old Mac line ends", text: strings.ReplaceAll(plain, "\n", "\r"), want: closes},
	{name: "spaces between columns", text: "Date   Close\n2024-01-12  11 \n2024-01-15  12.5\n", want: closes},
	{name: "bars between columns", text: strings.ReplaceAll(plain, ",", "|"), want: closes},
	{name: "titles and totals", text: "My report,\n,\n" + plain + "Total,23.5\nSaved on 2024-02-01\n", want: closes, said: "2 footer"},
	{name: "units under the header", text: "Date,Close\nUTC,USD\n2024-01-12,11\n2024-01-15,12.5", want: closes, said: "1 title line"},
	{name: "files glued together", text: plain + plain, want: closes, said: "2 repeated rows"},
	{name: "newest first", text: "date,close\n2024-01-15,12.5\n2024-01-12,11\n", want: closes, said: "put in time order"},
	{name: "null rows", text: plain + "2024-01-16,null\n,\n", want: closes, said: "2 empty rows"},
	{name: "junk column", text: "date,junk,close\n2024-01-12,\"\xff,\n\"\"\",11\n2024-01-15,\"a\" b,12.5\n", want: closes},
	{name: "details above", want: closes, text: "Security,XYZ US Equity\nStart Date,1/12/2024\nPeriod,D\n\nDates,PX_LAST\n1/15/2024,12.5\n1/12/2024,11\n1/11/2024,#N/A N/A\n"},
	{name: "one-letter names", want: intraday, text: "v,vw,o,c,h,l,t,n\n1500,1,10,11,12,9,1705069800000,7\n2500,1,11,12.5,13,10,1705069860000,8\n"},
	{name: "nanosecond epochs", want: "LOW 2024-01-12T14:30 11", text: "ticker,close,window_start\nLOW,11,1705069800000000000\n"},
	{name: "microsecond epochs", want: intraday, said: "microseconds", text: "1705069800000000,10,12,9,11,1500,1705069859999999\n1705069860000000,11,13,10,12.5,2500,1705069919999999\n"},
	{name: "epochs around 1970", want: "1969-12-31 1|1970-01-02 2|1971-01-01 3", text: "time,close\n-86400000,1\n86400000,2\n31536000000,3\n"},
	{name: "zone names", want: intraday, text: ",date,open,high,low,close,volume,average,barCount\n" +
		"0,20240112 09:30:00 US/Eastern,10,12,9,11,1500,10.5,3\n1,20240112  09:31:00 US/Eastern,11,13,10,12.5,2500,11.5,4\n"},
	{name: "German", want: daily, text: "Datum;Er\xf6ffnung;Hoch;Tief;Schluss;Volumen\n12.01.2024;10,00 ;12,00;9,00;11,00;1.500\n15.01.2024;11,00;13,00;10,00;12,50;2.500\n"},
	{name: "French", want: daily, text: "Date;Ouverture;Plus haut;Plus bas;Clôture;Volume\n12 janv. 2024;10 €;12;9;11;1\u202f500\n15 janv. 2024;11;13;10;12,5 €;2 500\n"},
	{name: "no header, semicolons", want: intraday, text: "20240112 143000;10;12;9;11;1500\n20240112 143100;11;13;10;12,5;2500\n"},
	{name: "no header, a clock column", want: intraday, text: "01/12/2024,14:30,10,12,9,11,1500\n01/12/2024,14:31,11,13,10,12.5,2500\n", options: Options{DateOrder: "mdy"}},
	{name: "no header, a bare clock", want: intraday, text: "20240112,143000,10,12,9,11,1500\n20240112,143100,11,13,10,12.5,2500\n"},
	{name: "no header, a symbol", want: "LOW 2024-01-12 11|LOW 2024-01-15 12.5", text: "LOW,2024-01-12,11\nLOW,2024-01-15,12.5\n"},
	{name: "numbered columns", want: closes, text: "2024-01-12,1,11\n2024-01-15,2,12.5\n", options: Options{Columns: map[string]string{"close": "3"}}},
	{name: "a clock that lost its zeros", want: "2024-01-12T00:01 1|2024-01-12T09:30 2", text: "date,time,close\n20240112,100,1\n20240112,93000,2\n"},
	{name: "an unnamed index of dates", want: closes, text: ",close\n2024-01-12 00:00:00,11\n2024-01-15 00:00:00,12.5\n", options: newYork},
	{name: "prefixed names", want: daily, text: "Index,XY.Open,XY.High,XY.Low,XY.Close,XY.Volume\n2024-01-12,10,12,9,11,1.5K\n2024-01-15,11,13,10,12.5,2.5K\n"},
	{name: "numbered names", want: daily, text: "date,1. open,2. high,3. low,4. close,5. volume\n2024-01-12,10,12,9,11,1500\n2024-01-15,11,13,10,12.5,2500\n"},
	{name: "names with units", want: daily, text: "Date,Open (USD),High (USD),Low (USD),Close (USD),Volume (shares)\n2024-01-12,10,12,9,11,1500\n2024-01-15,11,13,10,12.5,2500\n"},
	{name: "a header in two rows", want: closes, text: "Price,Adj Close\nTicker,XY\nDate,\n2024-01-12,11\n2024-01-15,12.5\n"},
	{name: "a date and a timestamp", want: "2024-01-12T14:30 1|2024-01-12T14:31 2", text: "date,ts,close\n2024-01-12,1705069800,1\n2024-01-12,1705069860,2\n"},
	{name: "spreadsheet days", want: "2024-01-12T12:00 11", text: "date,close\n45303.5,11\n"},
	{name: "short years", want: closes, text: "date,close\n12-Jan-24,11\n15-Jan-24,12.5\n"},
	{name: "the year first", want: closes, text: "date,close\n24/01/12,11\n24/01/15,12.5\n", options: Options{DateOrder: "ymd"}},
	{name: "three decimals", want: "2024-01-12 4.255|2024-01-15 4.5", text: "date;close\n2024-01-12;$4.255\n2024-01-15;$4.5\n"},
	{name: "three decimals between commas", want: "2024-01-12 4.255", text: "date,close\n2024-01-12,4.255\n"},
	{name: "a stated decimal mark", want: "2024-01-12 4255", text: "date;close\n2024-01-12;4.255\n", options: Options{Decimal: ","}},
	{name: "junk has no say in the mark", want: "2024-01-12 4.255", text: "date,close,x\n2024-01-12,4.255,\"1,5\"\n", options: Options{AllExtra: true}},
	{name: "volume in two units", want: "2024-01-12 11 7", text: "date,close,Volume USDT,Volume BTC\n2024-01-12,11,77,7\n"},
	{name: "only junk on a row", want: "2024-01-12 11", said: "1 empty row", text: "date,close,x\n2024-01-12,11,a\n,,a\n"},
	{name: "ticks for volume", want: "2024-01-12 11 7", text: "date,close,tickvol,vol\n2024-01-12,11,7,0\n"},
	{name: "sides", want: "2024-01-12 1 1|2024-01-13 1 -1|2024-01-14 1 0|2024-01-15 1 -1", text: "date,close,side\n2024-01-12,1,Buy\n2024-01-13,1,short\n2024-01-14,1,\n2024-01-15,1,-1.0\n"},
	{name: "symbols", want: "A 2024-01-12 2|A 2024-01-15 4|NA 2024-01-12 1", text: "symbol,date,close\nNA,2024-01-12,1\nA,2024-01-15,4\nA,2024-01-12,2\n"},
	{name: "symbols that look alike", want: "A 2024-01-12 2|a 2024-01-12 1", said: "different symbols", text: "symbol,date,close\na,2024-01-12,1\nA,2024-01-12,2\n"},
	{name: "a filter", want: "2024-01-12 2", said: "1 filtered row", text: "date,venue,close\n2024-01-12,x,1\n2024-01-12,y,2\n", options: Options{Where: map[string]string{"venue": "y"}}},
	{name: "an adjusted close", want: "2024-01-12 5 6 4 5.5", said: "adjusted close", text: "date,open,high,low,close,adj close\n2024-01-12,10,12,8,11,5.5\n"},
	{name: "an adjusted close declined", want: "2024-01-12 11", text: "date,close,adj close\n2024-01-12,11,5.5\n", options: Options{Columns: map[string]string{"adj_close": ""}}},
	{name: "a split", want: "2024-01-12 24.15 20|2024-01-15 24.96 30", said: "split", text: "date,close,volume,split\n2024-01-12,48.30,10,1\n2024-01-15,24.96,30,2\n"},
	{name: "a split already taken in", want: "2024-01-12 24.15|2024-01-15 24.96", text: "date,close,Stock Splits\n2024-01-12,24.15,0\n2024-01-15,24.96,2\n"},
	{name: "a fall is never repaired", want: "2024-01-12 48.3|2024-01-15 24.96", text: "date,close\n2024-01-12,48.30\n2024-01-15,24.96\n"},
	{name: "offsets across a clock change", want: "2024-11-03T05:30 1|2024-11-03T06:30 2", text: "time,close\n2024-11-03 01:30:00-04:00,1\n2024-11-03T01:30-0500,2\n"},
	{name: "a repeated hour", want: "2024-11-03T05:00 1|2024-11-03T06:00 2|2024-11-03T07:00 3", options: newYork, text: "time,close\n2024-11-03 01:00,1\n2024-11-03 01:00,2\n2024-11-03 02:00,3\n"},
	{name: "a repeated hour, newest first", want: "2024-11-03T05:00 1|2024-11-03T06:00 2|2024-11-03T07:00 3", options: newYork, text: "time,close\n2024-11-03 02:00,3\n2024-11-03 01:00,2\n2024-11-03 01:00,1\n"},
	{name: "a bare date among times", want: "2024-01-12T05:00 1|2024-01-12T06:00 2", options: newYork, text: "time,close\n2024-01-12,1\n2024-01-12 1:00 AM,2\n"},
	{name: "stamped at the close", want: "2024-01-12T09:55 1|2024-01-12T10:00 2", options: Options{StampedAtClose: true}, text: "time,close\n2024-01-12 09:59:59.999,1\n2024-01-12 10:04:59.999,2\n"},
	{name: "days stamped at the close", want: closes, options: Options{StampedAtClose: true}, text: "time,close\n2024-01-12 16:00,11\n2024-01-15 16:00,12.5\n"},
}

func TestReadsBarsAsTheyCome(t *testing.T) {
	for _, c := range readable {
		t.Run(c.name, func(t *testing.T) {
			bars, said, err := ReadBars(stdin, from(c.text, c.options))
			if got := show(bars); err != nil || got != c.want || !strings.Contains(said, c.said) {
				t.Errorf("got %s, %v\nwant %s\nthe account is %q, want %q in it", got, err, c.want, said, c.said)
			}
		})
	}
}

func TestRefusalsNameTheCauseAndTheRemedy(t *testing.T) {
	for _, c := range []struct {
		name, text string
		options    Options
		want       string // parts of the message, between "|"
	}{
		{name: "nothing", want: "standard input|empty"},
		{name: "only a header", text: "date,close\n", want: "no rows"},
		{name: "no close", text: "date,bid\n2024-01-12,1\n", want: `"bid"|--column close=`},
		{name: "no time", text: "a,close\n1,1\n", want: "--column time="},
		{name: "two closes", text: "date,Close,Close\n2024-01-12,1,2\n", want: "2 and 3|--column close=2"},
		{name: "prices in another order", text: "1705069800,9,12,10,11\n1705069860,10,13,11,12\n", want: "no header|--column"},
		{name: "day or month", text: "date,close\n01/02/2024,1\n01/03/2024,2\n", want: `line 2|"01/02/2024"|--date-order`},
		{name: "day or year", text: "date,close\n24/01/12,1\n24/01/15,2\n", want: "line 2|--date-order ymd"},
		{name: "both date orders", text: "date,close\n13/01/2024,1\n01/14/2024,2\n", want: "line 2|line 3|mixes"},
		{name: "against the date order", text: "date,close\n13/01/2024,1\n", options: Options{DateOrder: "mdy"}, want: "line 2|--date-order"},
		{name: "decimal or thousands", text: "date;close\n2024-01-12;1.234\n", want: `line 2|"1.234"|--decimal`},
		{name: "both marks", text: "date;close\n2024-01-12;1.5\n2024-01-15;1,5\n", want: "line 2|line 3|mixes"},
		{name: "six digits", text: "date,close\n202401,1\n", want: `line 2|"202401"`},
		{name: "no such day", text: plain + "2024-02-30,1\n", want: `line 4|"2024-02-30"`},
		{name: "no time on a row", text: plain + ",1\n", want: "line 4|not a date"},
		{name: "NaN close", text: "date,open,close\n2024-01-12,1,NaN\n", want: `line 2|"NaN"|close is missing`},
		{name: "infinite close", text: plain + "2024-01-16,inf\n", want: `line 4|"inf"|finite`},
		{name: "overflowing close", text: plain + "2024-01-16,1e999\n", want: "line 4|finite"},
		{name: "short row", text: plain + "2024-01-16\n", want: "line 4|1 cell,"},
		{name: "long row", text: plain + "2024-01-16,1,5\n", want: "line 4|3 cells"},
		{name: "note among rows", text: plain + "holiday,1\n2024-01-16,1\n", want: `line 4|"holiday"`},
		{name: "open quote", text: plain + "2024-01-16,\"1\n2024-01-17,2\n", want: "line 4|quote"},
		{name: "stray quotes", text: "date,close,x\n2024-01-11,1,\n2024-01-12,1,\"a\n2024-01-15,2,\"b\n", want: "line 3|quote"},
		{name: "lines inside a cell", text: "date,x,close\n2024-01-12,\"a\nb\",1\n2024-01-15,c,?\n", want: "line 4"},
		{name: "two rows for a time", text: plain + "2024-01-12,7\n", want: "line 2|line 4|11 and 7|--where"},
		{name: "side", text: "date,close,side\n2024-01-12,1,2\n", want: "line 2|not a side"},
		{name: "text as a feature", text: "date,close,x\n2024-01-12,1,calm\n", options: Options{Extra: []string{"x"}}, want: `"calm"|categorical`},
		{name: "missing adjusted close", text: "date,close,adj close\n2024-01-12,2,1\n2024-01-15,2,\n", want: "line 3|--column adj_close="},
		{name: "skipped hour", text: "time,close\n2024-03-10 02:30,1\n", options: newYork, want: "line 2|clock change"},
		{name: "half a repeated hour", text: "time,close\n2024-11-03 01:30,1\n", options: newYork, want: "line 2|twice"},
		{name: "shared abbreviation", text: "time,close\n2024-01-12 09:30 IST,1\n", want: "line 2|--time-zone"},
		{name: "Latin-1", text: "date,symbol,close\n2024-01-12,\xe4,1\n", want: "line 2|--encoding"},
		{name: "UTF-16 with no mark", text: utf16(plain)[2:], want: "--encoding"},
		{name: "gzip cut short", text: gzipped(plain)[:30], want: "cut short"},
		{name: "workbook", text: "PK\x03\x04", want: "CSV"},
		{name: "unknown role", options: Options{Columns: map[string]string{"shut": "x"}}, want: `"shut"|close`},
		{name: "unknown column", text: plain, options: Options{Columns: map[string]string{"close": "x"}}, want: "close=x|Date"},
		{name: "unknown filter", text: plain, options: Options{Where: map[string]string{"x": "1"}}, want: "--where x=1"},
		{name: "unknown zone", options: Options{TimeZone: "Mars"}, want: "--time-zone|Mars"},
		{name: "unknown encoding", options: Options{Encoding: "morse"}, want: "--encoding|morse"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, _, err := ReadBars(stdin, from(c.text, c.options))
			for part := range strings.SplitSeq(c.want, "|") {
				if err == nil || !strings.Contains(err.Error(), part) {
					t.Fatalf("got %v, want %q in it", err, part)
				}
			}
		})
	}
}

func TestFolderIsOneHistory(t *testing.T) {
	dir := t.TempDir()
	save(t, filepath.Join(dir, "AAA.CSV.gz"), gzipped("time;close;volume\n15.01.2024;12,5;7\n"))
	save(t, filepath.Join(dir, "BBB.csv"), "date,close\n2024-01-12,11\n")
	save(t, filepath.Join(dir, "notes.md"), "not a table")
	bars, said, err := ReadBars([]string{dir}, Options{})
	if got := show(bars); err != nil || got != "2024-01-12 11 NaN|2024-01-15 12.5 7" || !strings.Contains(said, "1 non-table file") {
		t.Errorf("got %s, %q, %v", got, said, err)
	}
	other := save(t, filepath.Join(t.TempDir(), "other.csv"), "date,close\n\n2024-01-12,3\n")
	_, _, err = ReadBars([]string{dir, other}, Options{})
	if err == nil || !strings.Contains(err.Error(), "BBB.csv line 2 and "+other+" line 3") {
		t.Errorf("got %v, want both files named", err)
	}
}

func TestExtraColumns(t *testing.T) {
	const text = "date,close,Lag 1,regime,note,late\n2024-01-12,1,0.5,1,x,1\n2024-01-13,1,,2,y,2\n2024-01-15,1,true,NA,z,oops\n"
	for want, o := range map[string]Options{
		`[regime [] ["1" "2" ""] lag_1 [0.5 NaN 1] []]`:                                             {Extra: []string{"lag_1", "regime", "absent"}, Categorical: []string{"regime"}},
		`[Lag 1 [0.5 NaN 1] [] regime [1 2 NaN] [] note [] ["x" "y" "z"] late [] ["1" "2" "oops"]]`: {AllExtra: true},
	} {
		bars, _, err := ReadBars(stdin, from(text, o))
		if err != nil {
			t.Fatal(err)
		}
		if got := showColumns(bars[0].Columns); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

// longFile returns a file of many chunks whose date order shows only in its last row.
func longFile(rows int) (text string, times []int64, prices []float64) {
	var b strings.Builder
	b.WriteString("time,note,close\n")
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		at := time.Date(2024, 2, 1, 0, 0, i, 0, time.UTC)
		if i == rows-1 {
			at = at.AddDate(0, 0, 20)
		}
		times, prices = append(times, at.UnixNano()), append(prices, math.Exp(10*rng.NormFloat64()))
		fmt.Fprintf(&b, "%s,\"two\nlines\",%v\n", at.Format("02/01/2006 15:04:05"), prices[i])
	}
	return b.String(), times, prices
}

func TestLongFileIsReadToTheBit(t *testing.T) {
	text, times, prices := longFile(20000)
	bars, _, err := ReadBars(stdin, from(text, Options{}))
	if err != nil || !slices.Equal(bars[0].Time, times) || !slices.Equal(bars[0].Close, prices) {
		t.Fatalf("the bars differ, or %v", err)
	}
	_, _, err = ReadBars(stdin, from(text+"22/02/2024,,first\n"+strings.Repeat("22/02/2024,,second\n", 20000), Options{}))
	if err == nil || !strings.Contains(err.Error(), `line 40002: "first"`) {
		t.Errorf("got %v, want the first bad line", err)
	}
}

func BenchmarkReadBars(b *testing.B) {
	text, _, _ := longFile(100000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, _, err := ReadBars(stdin, from(text, Options{DateOrder: "dmy"})); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o := Options{AllExtra: true, TimeZone: "Europe/Berlin"}
		_, _, _ = ReadTrades(stdin, from(text, o))
		_, _, _ = ReadRows(stdin, from(text, o))
		_, _, _ = ReadHeadlines(stdin, from(text, o))
		_, _, _ = ReadVectors(stdin, from(text, o))
		bars, _, _ := ReadBars(stdin, from(text, o))
		for _, b := range bars {
			if len(b.Close) != len(b.Time) || !slices.IsSorted(b.Time) || slices.ContainsFunc(b.Close, math.IsNaN) {
				t.Errorf("malformed bars: %v", b)
			}
		}
	})
}

func ExampleReadBars() {
	const file = "Datum;Schluss\n15.01.2024;1.250,5\n12.01.2024;1.200\n"
	bars, account, _ := ReadBars([]string{"-"}, Options{Stdin: strings.NewReader(file)})
	fmt.Println(bars[0].Close)
	fmt.Println(strings.ReplaceAll(account, "; ", "\n"))
	// Output:
	// [1200 1250.5]
	// 2 bars from 2024-01-12T00:00:00Z to 2024-01-15T00:00:00Z
	// columns time="Datum", close="Schluss"
	// dates with the day first
	// numbers with a decimal comma
	// put in time order
}
