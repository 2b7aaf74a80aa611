package table

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func showColumns(columns []*pb.Column) string {
	var parts []string
	for _, c := range columns {
		parts = append(parts, fmt.Sprintf("%s %v %q", c.Name, c.Numbers, c.Texts))
	}
	return fmt.Sprint(parts)
}

func showTimes(times []int64) (all []string) {
	for _, t := range times {
		all = append(all, formatTime(t))
	}
	return all
}

func expect(t *testing.T, err error, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); err != nil || text != want {
		t.Errorf("got %s, %v\nwant %s", text, err, want)
	}
}

func TestTradesKeepTheirOrder(t *testing.T) {
	const text = "Trade ID,Symbol,Entry Time,Direction,Exit Time,Net Return,score\n" +
		"007,A,2024-01-15 10:00,SELL,,,2\n8,A,2024-01-12 10:00,long,2024-01-12 11:00,1.5%,3\n"
	got, _, err := ReadTrades(stdin, from(text, Options{Extra: []string{"score"}}))
	expect(t, err, "[007 8] [A A] [2024-01-15T10:00:00Z 2024-01-12T10:00:00Z] [-1 1] [0 1705057200000000000] [NaN 0.015] [score [2 3] []]",
		got.GetId(), got.GetSymbol(), showTimes(got.GetTime()), got.GetSide(), got.GetExitTime(), got.GetNetReturn(), showColumns(got.GetColumns()))

	if _, _, err = ReadTrades(stdin, from("time,side\n2024-01-12,\n", Options{})); err == nil || !strings.Contains(err.Error(), "side is missing") {
		t.Errorf("got %v for a trade with no side", err)
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"percent", "Returns in percent, daily\n\n,Mkt-RF,RF\n20240112,   0.50,  1\n20240115,  -2.00,  0\n\nCopyright 2024\n",
			"[2024-01-12T00:00:00Z 2024-01-15T00:00:00Z] [] [Mkt-RF [0.005 -0.02] [] RF [0.01 0] []]"},
		{"unnamed ends", ",a,b,\n20240112,1,2,\n", "[2024-01-12T00:00:00Z] [] [a [1] [] b [2] []]"},
		{"symbols", "date,symbol,rv\n2024-01-15,A,1\n2024-01-12,B,\n",
			"[2024-01-12T00:00:00Z 2024-01-15T00:00:00Z] [B A] [rv [NaN 1] []]"},
		{"no time", "y,t\n3,1\n3,1\nNaN,2\n", "[] [] [y [3 3 NaN] [] t [1 1 2] []]"},
		{"labelled lines", "Sales , up 5 , \"a lot\" @ home .@positive\n\"Flat .@neutral\n",
			`[] [] [text [] ["Sales , up 5 , \"a lot\" @ home ." "\"Flat ."] label [] ["positive" "neutral"]]`},
		{"labelled CSV", "Sentence,Sentiment\n\"a, b\",positive\nnull,1\n", `[] [] [text [] ["a, b" "null"] label [] ["positive" "1"]]`},
		{"label first, no header", "neutral,a b\nnegative,c\n", `[] [] [text [] ["a b" "c"] label [] ["neutral" "negative"]]`},
		{"text alone", "text\nup 5; 6\n\"\"\n2024\n\"b, 1\"\n", `[] [] [text [] ["up 5; 6" "" "2024" "b, 1"]]`},
		{"one short text", "text\nup 5 10 20\n", `[] [] [text [] ["up 5 10 20"]]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _, err := ReadRows(stdin, from(c.text, Options{AllExtra: true}))
			expect(t, err, c.want, showTimes(got.GetTime()), got.GetSymbol(), showColumns(got.GetColumns()))
		})
	}
	got, _, err := ReadRows(stdin, from("Sepp\xe4l\xe4@neutral\n", Options{Encoding: "latin1"}))
	expect(t, err, `[text [] ["Seppälä"] label [] ["neutral"]]`, showColumns(got.GetColumns()))
}

func TestHeadlinesKnowWhichHaveNoTimeOfDay(t *testing.T) {
	const text = "Headline,Time\na,\" 8:00  PM ET Fri, 17 July 2020\"\n,\nb,2020-07-18\nb,2020-07-18\nc,2020-11-01 01:30\n"
	got, _, err := ReadHeadlines(stdin, from(text, newYork))
	expect(t, err, "[2020-07-18T00:00:00Z 2020-07-18T00:00:00Z 2020-11-01T06:30:00Z] [false true false] [a b c]",
		showTimes(got.GetTime()), got.GetDateOnly(), got.GetText())

	got, _, err = ReadHeadlines(stdin, from("2020-07-18 00:00:00,Stocks rise\n2020-07-17 00:00:00,\"Oil, gas\"\n", Options{}))
	expect(t, err, "[true true] [Stocks rise Oil, gas]", got.GetDateOnly(), got.GetText())
}

func TestVectors(t *testing.T) {
	for _, header := range []string{"", "3 2\n"} {
		got, _, err := ReadVectors(stdin, from(header+"up 0.5 -1\n. . 2 3 \nup 9 9\n", Options{}))
		expect(t, err, "[up . .] 2 [0.5 -1 2 3]", got.GetWords(), got.GetDimensions(), got.GetValues())
	}
	for _, bad := range []string{"b 1", "b 1 2 3", "b 1 NaN", "\xff 1 2"} {
		if _, _, err := ReadVectors(stdin, from("a 1 2\n"+bad, Options{})); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestParquet(t *testing.T) {
	type row struct {
		Tags   []string  `parquet:"tags,list"`
		Symbol string    `parquet:"symbol"`
		Open   *float32  `parquet:"open"`
		High   int64     `parquet:"high,decimal(2:18)"`
		Close  float64   `parquet:"close"`
		Time   time.Time `parquet:"time,timestamp(microsecond)"`
	}
	var file bytes.Buffer
	at, open := time.Date(2024, 1, 12, 14, 30, 0, 0, time.UTC), float32(1.5)
	rows := []row{{[]string{"x", "y"}, `A,"`, &open, 525, 4.255, at}, {nil, `A,"`, nil, -1, 2, at.Add(time.Minute)}}
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	bars, _, err := ReadBars(stdin, from(file.String(), Options{}))
	expect(t, err, `A," 2024-01-12T14:30 1.5 5.25 4.255|A," 2024-01-12T14:31 NaN -0.01 2`, show(bars))

	if _, _, err := ReadBars(stdin, from(file.String()[:file.Len()-1], Options{})); err == nil {
		t.Error("a file cut short was read")
	}
}
