package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/linear"
)

// excessReturn names the target that comes from bars or from a strategy's gains.
const excessReturn = "excess return"

// A factorTable is checked rows, and the name of the column to explain.
type factorTable struct {
	name    string // in messages
	rows    int
	time    []int64
	symbol  []string
	columns []bars.Column
	target  string
}

// checkRows returns the columns of a table, and their common length.
func checkRows(name string, r *pb.Rows) (columns []bars.Column, n int, err error) {
	if err := new(Size).Add(&pb.Dataset{Rows: r}); err != nil {
		return nil, 0, err
	}
	columns, n = columnsOf(r.GetColumns()), len(r.GetTime())
	if len(columns) > 0 {
		n = max(n, len(columns[0].Numbers), len(columns[0].Texts))
	}
	switch err := bars.CheckColumns(columns, n); {
	case n == 0:
		return nil, 0, invalid("data: there are no %s", name)
	case err != nil:
		return nil, 0, invalid("%s: %w", name, err)
	case ragged(lengths(r)):
		return nil, 0, invalid("%s: time, symbol and the columns differ in length", name)
	}
	return columns, n, nil
}

func newFactorTable(name string, r *pb.Rows, target string) (*factorTable, error) {
	columns, n, err := checkRows(name, r)
	return &factorTable{name, n, r.GetTime(), r.GetSymbol(), columns, target}, err
}

// factorTableOf returns a dataset's rows, or its factors with the daily excess
// return of its bars.
func factorTableOf(spec *pb.Spec, data *pb.Dataset) (*factorTable, error) {
	switch hasBars := len(data.GetBars()) > 0; {
	case data.GetRows() != nil && (hasBars || data.GetFactors() != nil), hasBars && (data.GetFactors() == nil || spec.GetTarget() != ""):
		return nil, invalid("data: a factor model reads either rows with a target, or an asset's bars with factors and no target")
	case !hasBars:
		return newFactorTable("rows", cmp.Or(data.GetRows(), data.GetFactors()), spec.GetTarget())
	}
	h, err := newHistory(spec, &pb.Dataset{Bars: data.GetBars()}, 0)
	if err != nil {
		return nil, err
	}
	if len(h.symbols) > 1 {
		return nil, invalid("bars: a factor model explains one symbol, and there are %d", len(h.symbols))
	}
	s := &h.symbols[0]
	dates, growth := make([]int64, s.Len()), make([]float64, s.Len())
	for i, t := range s.Time {
		year, month, day := h.clock.Local(t).Date()
		dates[i], growth[i] = time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixNano(), math.NaN()
		if i > 0 {
			growth[i] = math.Log(s.Close[i] / s.Close[i-1])
		}
	}
	table, err := joinFactors(dates, growth, data.GetFactors())
	if err != nil {
		return nil, err
	}
	returns, riskFree := bars.Find(table.columns, excessReturn).Numbers, slices.IndexFunc(table.columns, isRiskFree)
	for i := range returns {
		if returns[i] = math.Expm1(returns[i]); riskFree >= 0 {
			returns[i] -= table.columns[riskFree].Numbers[i]
		}
	}
	return table, nil
}

func isRiskFree(c bars.Column) bool { return strings.EqualFold(c.Name, "RF") }

// joinFactors returns a row for each date that both the gains and the factors have.
// It holds the sums of each since the last such date, so that both cover the same
// stretch whatever holidays either keeps.
func joinFactors(times []int64, gains []float64, factors *pb.Rows) (*factorTable, error) {
	f, err := newFactorTable("factors", factors, "")
	if err != nil {
		return nil, err
	}
	date := func(t *int64) int64 { return time.Unix(0, *t).Truncate(bars.Day).UnixNano() }
	ours, theirs := each(times, date), each(f.time, date)
	for i := 1; i < len(theirs); i++ {
		if theirs[i] <= theirs[i-1] {
			return nil, invalid("factors: row %d (%s) is not on a later date than the row before", i, bars.Format(f.time[i]))
		}
	}
	if len(theirs) == 0 || !aboutDaily(theirs) || !aboutDaily(ours) {
		return nil, invalid("factors: they need a date for each day, and bars of a day or less")
	}
	f.columns = slices.DeleteFunc(f.columns, func(c bars.Column) bool { return len(c.Numbers) == 0 || c.Name == excessReturn })
	joined := &factorTable{name: f.name, target: excessReturn, columns: each(f.columns, func(c *bars.Column) bars.Column { return bars.Column{Name: c.Name} })}
	var sums []float64
	gain, from := 0.0, -1 // from is the first of the factors' rows that is not yet summed
	for i, day := range ours {
		if day < theirs[0] {
			continue
		}
		row, found := slices.BinarySearch(theirs, day)
		if gain += gains[i]; from < 0 {
			from = row
		}
		if !found || i+1 < len(ours) && ours[i+1] == day {
			continue
		}
		for j, c := range f.columns {
			joined.columns[j].Numbers = append(joined.columns[j].Numbers, floats.Sum(c.Numbers[from:row+1]))
		}
		joined.time, sums, gain, from = append(joined.time, day), append(sums, gain), 0, row+1
	}
	if joined.rows = len(sums); joined.rows == 0 {
		return nil, invalid("factors: they run from %s to %s, and share no date with the returns", bars.Format(theirs[0]), bars.Format(theirs[len(theirs)-1]))
	}
	joined.columns = append(joined.columns, bars.Column{Name: excessReturn, Numbers: sums})
	return joined, nil
}

// aboutDaily reports whether the commonest gap between dates is at most a long
// weekend. Weeks and months are stamped at their start, and would not line up.
func aboutDaily(dates []int64) bool {
	spacings := bars.Spacings{}
	spacings.Add(slices.Compact(slices.Clone(dates)))
	return spacings.Commonest() <= 4*bars.Day
}

// others names the numeric columns, but for the target and the risk-free rate.
func (t *factorTable) others() (names []string) {
	for _, c := range t.columns {
		if len(c.Numbers) > 0 && c.Name != "" && c.Name != t.target && !isRiskFree(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

func (t *factorTable) numbers(names []string) (x [][]float64, err error) {
	for _, name := range names {
		c := bars.Find(t.columns, name)
		if c == nil || len(c.Numbers) == 0 {
			return nil, invalid("%s: there is no column of numbers named %q; the columns are %q", t.name, name, each(t.columns, func(c *bars.Column) string { return c.Name }))
		}
		x = append(x, c.Numbers)
	}
	return x, nil
}

// complete returns the rows that have the target and all the features.
func (t *factorTable) complete(features []string) (d linear.Data, err error) {
	if t.target == "" || len(features) == 0 || slices.Contains(features, t.target) {
		return d, invalid("%s: a regression needs a target, named in the spec, and another column of numbers", t.name)
	}
	names := append([]string{t.target}, features...)
	columns, err := t.numbers(names)
	if err != nil {
		return d, err
	}
	for j, column := range columns {
		if !slices.ContainsFunc(column, func(v float64) bool { return !math.IsNaN(v) }) {
			return d, invalid("%s: column %q is empty in every row", t.name, names[j])
		}
	}
	var kept []int
	for i := range t.rows {
		if i > 0 && len(t.time) > 0 && t.time[i] < t.time[i-1] {
			return d, invalid("%s: row %d (%s) is earlier than the row before", t.name, i, bars.Format(t.time[i]))
		}
		if !slices.ContainsFunc(columns, func(column []float64) bool { return math.IsNaN(column[i]) }) {
			kept = append(kept, i)
		}
	}
	if len(kept) < t.rows {
		columns = each(columns, func(column *[]float64) []float64 { return appendAt(nil, *column, kept) })
	}
	if d.Y, d.X = columns[0], columns[1:]; len(t.time) > 0 {
		d.Time = appendAt(nil, t.time, kept)
	}
	return d, nil
}

func regressionSummary(features []string, d linear.Data) *pb.DataSummary {
	sum := sha256.New()
	hashTexts(sum, features...)
	hashNumbers(sum, d.Time)
	hashNumbers(sum, append(slices.Clip(d.X), d.Y)...)
	summary := &pb.DataSummary{Fingerprint: hex.EncodeToString(sum.Sum(nil)), Rows: int32(len(d.Y))}
	if d.Time != nil {
		summary.StartTime, summary.EndTime = timestamp(d.Time[0]), timestamp(d.Time[len(d.Time)-1])
	}
	return summary
}
