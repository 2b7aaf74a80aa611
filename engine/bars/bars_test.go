package bars

import (
	"math"
	"strings"
	"testing"
	"time"
)

func at(t *testing.T, text string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixNano()
}

func TestCheckNamesTheFaultAndItsPlace(t *testing.T) {
	for want, spoil := range map[string]func(*Series){
		`column "close" has 2 values for 3 times`:    func(s *Series) { s.Close = s.Close[:2] },
		`column "volume" has 1 values for 3 times`:   func(s *Series) { s.Volume = []float64{1} },
		"row 2 (1970-01-01T00:00:02Z) is not after":  func(s *Series) { s.Time[2] = s.Time[1] },
		"close at row 1 (1970-01-01T00:00:02Z) is N": func(s *Series) { s.Close[1] = math.NaN() },
		"is +Inf, which is not a price":              func(s *Series) { s.Close[0] = math.Inf(1) },
		"set returns=RETURNS_DIFFERENCE":             func(s *Series) { s.Close[1] = -37.6 },
		`column "high" at row 2 is -Inf`:             func(s *Series) { s.High = []float64{1, 2, math.Inf(-1)} },
		"side at row 0":                              func(s *Series) { s.Side = []int32{2, 0, 0} },
		`two columns are named "a"`: func(s *Series) {
			s.Extra = []Column{{"a", s.Close, nil}, {"a", s.Close, nil}}
		},
		"both numbers and texts": func(s *Series) { s.Extra = []Column{{"a", s.Close, []string{"x"}}} },
	} {
		s := Series{Symbol: "X", Time: []int64{1e9, 2e9, 3e9}, Close: []float64{18.3, 12, 10}}
		if err := s.Check(true); err != nil {
			t.Fatal(err)
		}
		spoil(&s)
		if err := s.Check(true); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), `bars of "X"`) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestIntervalIsTheCommonestSpacing(t *testing.T) {
	york, _ := time.LoadLocation("America/New_York")
	for want, bar := range map[time.Duration]func(i int) time.Time{
		time.Hour: func(i int) time.Time { return time.Unix(int64(i+i/5*60)*3600, 0) },
		Day:       func(i int) time.Time { return time.Date(2024, 3, 9+i, 0, 0, 0, 0, york) },
		31 * Day:  func(i int) time.Time { return time.Date(2024, time.Month(i), 1, 0, 0, 0, 0, york) },
	} {
		var times []int64
		for i := range 20 {
			times = append(times, bar(i).UnixNano())
		}
		spacings := Spacings{}
		spacings.Add(times)
		if got := spacings.Commonest(); got != want || !HasInterval(times, want) {
			t.Errorf("interval %v, want %v", got, want)
		}
		if HasInterval(times, 2*want) || HasInterval(times, want/2) {
			t.Errorf("bars of %v pass for another interval", want)
		}
	}
}

func newYork(t *testing.T, interval time.Duration) Clock {
	t.Helper()
	s, err := NewSession("America/New_York", "09:30", "16:00", false)
	if err != nil {
		t.Fatal(err)
	}
	return Clock{interval, s}
}

func TestWhenABarCloses(t *testing.T) {
	for _, c := range []struct {
		clock       Clock
		start, want string
	}{
		{Clock{Interval: Day}, "2024-03-08T00:00:00Z", "2024-03-09T00:00:00Z"},
		{Clock{Interval: 31 * Day}, "2023-02-01T00:00:00Z", "2023-03-01T00:00:00Z"},
		{newYork(t, Day), "2024-03-08T00:00:00Z", "2024-03-08T21:00:00Z"},
		{newYork(t, Day), "2024-03-11T00:00:00-04:00", "2024-03-11T20:00:00Z"},
		{newYork(t, time.Hour), "2024-03-11T14:30:00-04:00", "2024-03-11T15:30:00-04:00"},
		{newYork(t, time.Hour), "2024-03-11T15:30:00-04:00", "2024-03-11T16:00:00-04:00"},
	} {
		if got := c.clock.Close(at(t, c.start)); got != at(t, c.want) {
			t.Errorf("the bar of %s closes at %s, want %s", c.start, Format(got), c.want)
		}
	}
}

func TestOnlyTradingTimeCounts(t *testing.T) {
	c := newYork(t, time.Minute)
	friday, monday := at(t, "2024-03-08T15:55:00-05:00"), at(t, "2024-03-11T09:35:00-04:00")
	if c.Exceeds(friday, monday, 10*time.Minute) || !c.Exceeds(friday, monday, 10*time.Minute-1) {
		t.Error("there should be ten minutes of trading between Friday and Monday")
	}
	if c.Left(friday) != 4 || c.Left(at(t, "2024-03-08T17:00:00-05:00")) != 0 {
		t.Errorf("%d bars left at 15:55", c.Left(friday))
	}
	if !c.Overnight(friday, monday) || c.Overnight(friday-int64(time.Hour), friday) {
		t.Error("only the gap that spans a close is overnight")
	}
}

func TestASessionThatSpansMidnight(t *testing.T) {
	s, err := NewSession("America/Chicago", "17:00", "16:00", false)
	if err != nil {
		t.Fatal(err)
	}
	opens, closes := s.Hours(at(t, "2024-06-08T12:00:00-05:00")) // a Saturday
	if opens != at(t, "2024-06-09T17:00:00-05:00") || closes != at(t, "2024-06-10T16:00:00-05:00") {
		t.Errorf("the next session is %s to %s", Format(opens), Format(closes))
	}
	for _, bad := range [][3]string{{"", "09:30", "16:00"}, {"Mars/Olympus", "09:30", "16:00"}, {"UTC", "9h", "16:00"}} {
		if _, err := NewSession(bad[0], bad[1], bad[2], false); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
