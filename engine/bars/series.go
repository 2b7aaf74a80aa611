// Package bars holds the price history of one symbol, and a market's trading
// hours.
//
// A bar's time is its start, in nanoseconds since 1970 UTC, and times strictly
// increase. The interval is the commonest spacing; gaps are legal. NaN is a
// missing value in any column but the close. Rows in messages count from 0.
package bars

import (
	"fmt"
	"math"
	"time"
)

// Day is the interval of daily bars.
const Day = 24 * time.Hour

// MaxValue bounds the size of every price, volume and extra value, which leaves
// room to square and sum them.
const MaxValue = 1e30

// Column is a named column of either numbers or texts.
type Column struct {
	Name    string
	Numbers []float64
	Texts   []string
}

// Series is the bars of one symbol. Only Time and Close are required; any other
// column is either empty or as long as they are.
type Series struct {
	Symbol                         string
	Time                           []int64
	Open, High, Low, Close, Volume []float64
	// Side is a strategy's own signal at each close: 1, -1, or 0 for no trade.
	Side  []int32
	Extra []Column
}

// Len returns the number of bars.
func (s *Series) Len() int { return len(s.Time) }

// Slice returns bars lo to hi-1. They share s's memory.
func (s *Series) Slice(lo, hi int) Series {
	extra := make([]Column, len(s.Extra))
	for i, c := range s.Extra {
		extra[i] = Column{c.Name, part(c.Numbers, lo, hi), part(c.Texts, lo, hi)}
	}
	return Series{
		Symbol: s.Symbol, Time: s.Time[lo:hi], Close: s.Close[lo:hi], Side: part(s.Side, lo, hi), Extra: extra,
		Open: part(s.Open, lo, hi), High: part(s.High, lo, hi), Low: part(s.Low, lo, hi), Volume: part(s.Volume, lo, hi),
	}
}

func part[T any](column []T, lo, hi int) []T {
	if len(column) == 0 {
		return nil
	}
	return column[lo:hi]
}

// Find returns the column of that name, or nil.
func Find(columns []Column, name string) *Column {
	for i := range columns {
		if columns[i].Name == name {
			return &columns[i]
		}
	}
	return nil
}

// Check reports the first fault in the columns' lengths or values. With positive,
// every close must be above 0, as relative returns need.
func (s *Series) Check(positive bool) error {
	if err := s.check(positive); err != nil {
		if s.Symbol == "" {
			return fmt.Errorf("bars: %w", err)
		}
		return fmt.Errorf("bars of %q: %w", s.Symbol, err)
	}
	return nil
}

func (s *Series) check(positive bool) error {
	n := s.Len()
	switch {
	case len(s.Close) != n:
		return ragged("close", len(s.Close), n)
	case len(s.Side) != 0 && len(s.Side) != n:
		return ragged("side", len(s.Side), n)
	}
	for i := 1; i < n; i++ {
		if s.Time[i] <= s.Time[i-1] {
			return fmt.Errorf("%s is not after %s; times must strictly increase", s.place(i), s.place(i-1))
		}
	}
	for i, price := range s.Close {
		if !(math.Abs(price) <= MaxValue) {
			return fmt.Errorf("close at %s is %v, which is not a price", s.place(i), price)
		}
		if positive && price <= 0 {
			return fmt.Errorf("close at %s is %v, and relative returns need prices above 0; "+
				"for spreads and futures, set returns=RETURNS_DIFFERENCE", s.place(i), price)
		}
	}
	for i, side := range s.Side {
		if side < -1 || side > 1 {
			return fmt.Errorf("side at %s is %d; it must be 1, -1 or 0", s.place(i), side)
		}
	}
	for _, c := range [...]Column{{"open", s.Open, nil}, {"high", s.High, nil}, {"low", s.Low, nil}, {"volume", s.Volume, nil}} {
		if len(c.Numbers) > 0 {
			if err := c.check(n); err != nil {
				return err
			}
		}
	}
	return CheckColumns(s.Extra, n)
}

// CheckColumns reports the first fault in columns that should have n rows.
func CheckColumns(columns []Column, n int) error {
	for i := range columns {
		c := &columns[i]
		if Find(columns[:i], c.Name) != nil {
			return fmt.Errorf("two columns are named %q", c.Name)
		}
		if err := c.check(n); err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) check(n int) error {
	if len(c.Numbers) > 0 && len(c.Texts) > 0 {
		return fmt.Errorf("column %q has both numbers and texts", c.Name)
	}
	if got := len(c.Numbers) + len(c.Texts); got != n {
		return ragged(c.Name, got, n)
	}
	for i, v := range c.Numbers {
		if math.Abs(v) > MaxValue {
			return fmt.Errorf("column %q at row %d is %v; values must be within ±%v, or NaN if missing", c.Name, i, v, MaxValue)
		}
	}
	return nil
}

func ragged(name string, got, want int) error {
	return fmt.Errorf("column %q has %d values for %d times", name, got, want)
}

func (s *Series) place(i int) string { return fmt.Sprintf("row %d (%s)", i, Format(s.Time[i])) }

// Format writes a time as RFC 3339 in UTC.
func Format(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339Nano) }
