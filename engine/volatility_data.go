package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// A volatilityLayout says what a volatility model reads, and how.
type volatilityLayout struct {
	Bars    bool `json:"bars"`     // rather than rows
	HighLow bool `json:"high_low"` // the variance is estimated from the bars' ranges
	// Symbols numbers those seen in training from 1.
	Symbols map[string]int `json:"symbols"`
	// Level is the mean log variance in training.
	Level float32 `json:"level"`
	// SquareRatio is, for bars, the mean in training of a squared return over its
	// median forecast.
	SquareRatio float64 `json:"square_ratio"`

	Observed []driver `json:"observed"`
	Known    []driver `json:"known"`
	Static   []driver `json:"static"`
}

// A driver is an input column, with the moments of its amounts in training.
type driver struct {
	column
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

// barReturn names the observed input that is built in for bars.
const barReturn = "bar return"

// where names a symbol's rows or bars in a message.
func (l *volatilityLayout) where(s *bars.Series) string {
	if l.Bars {
		return where(s)
	}
	return strings.Replace(where(s), "bars", "rows", 1)
}

// history checks the table that the model reads, and splits it by symbol.
func (l *volatilityLayout) history(spec *pb.Spec, data *pb.Dataset) (*history, error) {
	if l.Bars {
		return newHistory(spec, &pb.Dataset{Bars: data.GetBars()}, 0)
	}
	if err := new(Size).Add(data); err != nil {
		return nil, err
	}
	times, symbols, columns := data.GetRows().GetTime(), data.GetRows().GetSymbol(), columnsOf(data.GetRows().GetColumns())
	if len(times) == 0 || len(symbols) > 0 && len(symbols) != len(times) {
		return nil, invalid("rows: the model needs rows with a time each, and there are %d times and %d symbols", len(times), len(symbols))
	}
	if err := bars.CheckColumns(columns, len(times)); err != nil {
		return nil, invalid("rows: %w", err)
	}
	rowsOf := map[string][]int32{}
	for row := range times {
		name := ""
		if len(symbols) > 0 {
			name = symbols[row]
		}
		if rowsOf[name] = append(rowsOf[name], int32(row)); len(rowsOf) > MaxSymbols {
			return nil, invalid("rows: more than the limit of %d symbols", MaxSymbols)
		}
	}
	h, spacings := &history{until: math.MaxInt64}, bars.Spacings{}
	for _, name := range slices.Sorted(maps.Keys(rowsOf)) {
		rows := rowsOf[name]
		slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(times[a], times[b]) })
		s := symbol{Series: bars.Series{Symbol: name, Time: valuesAt(times, rows)}, orders: make([]Order, len(rows))}
		s.Close = make([]float64, len(rows)) // never read, but every series has them
		s.Extra = each(columns, func(c *bars.Column) bars.Column {
			return bars.Column{Name: c.Name, Numbers: valuesAt(c.Numbers, rows), Texts: valuesAt(c.Texts, rows)}
		})
		for i := range rows {
			if s.orders[i].Bar = int32(i); i > 0 && s.Time[i] == s.Time[i-1] {
				return nil, invalid("%s: rows %d and %d are both at %s", l.where(&s.Series), rows[i-1], rows[i], bars.Format(s.Time[i]))
			}
		}
		h.symbols = append(h.symbols, s)
		spacings.Add(s.Time)
	}
	h.clock.Interval = spacings.Commonest()
	return h, nil
}

// valuesAt returns some rows of a column, or nothing if it is empty.
func valuesAt[T any](values []T, rows []int32) []T {
	if len(values) == 0 {
		return nil
	}
	return each(rows, func(row *int32) T { return values[*row] })
}

// read returns a column of a symbol. Unless it may hold categories, it has numbers.
func (l *volatilityLayout) read(spec *pb.Spec, s *bars.Series, name string, categories bool) (source, error) {
	c := bars.Find(s.Extra, name)
	switch {
	case l.Bars && name == barReturn:
		c = &bars.Column{Numbers: barReturns(spec, s)}
	case c == nil:
		have := each(s.Extra, func(c *bars.Column) string { return c.Name })
		return source{}, invalid("%s: the volatility model needs the column %q, and the columns are %q", l.where(s), name, have)
	case len(c.Texts) > 0 && !categories:
		return source{}, invalid("%s: column %q holds text, and the volatility model needs numbers there", l.where(s), name)
	}
	return source{Column: c}, nil
}

// barMoves returns a distance for each bar but the first, in the units of returns.
func barMoves(spec *pb.Spec, s *bars.Series, distance func(bar int) float64) []float64 {
	moves := make([]float64, s.Len())
	moves[0] = math.NaN()
	for bar := 1; bar < s.Len(); bar++ {
		if moves[bar] = distance(bar); !inDifferences(spec) {
			moves[bar] /= s.Close[bar-1]
		}
	}
	return moves
}

func barReturns(spec *pb.Spec, s *bars.Series) []float64 {
	return barMoves(spec, s, func(bar int) float64 { return s.Close[bar] - s.Close[bar-1] })
}

// variances returns the target or, if there is none, an estimate for each bar: its
// squared return, or Parkinson's range²/(4·ln 2). The range takes in both closes, so
// that it counts an opening gap.
func (l *volatilityLayout) variances(spec *pb.Spec, s *bars.Series) ([]float64, error) {
	if spec.GetTarget() != "" || !l.Bars {
		from, err := l.read(spec, s, spec.GetTarget(), false)
		if err != nil {
			return nil, err
		}
		return from.Numbers, nil
	}
	if l.HighLow && (len(s.High) == 0 || len(s.Low) == 0) {
		return nil, invalid("%s: the volatility model needs the columns high and low", where(s))
	}
	moves := barMoves(spec, s, func(bar int) float64 {
		before, after := s.Close[bar-1], s.Close[bar]
		switch {
		case !l.HighLow:
			return after - before
		case s.Low[bar] <= 0 && !inDifferences(spec):
			return math.NaN()
		}
		return (max(s.High[bar], before, after) - min(s.Low[bar], before, after)) / math.Sqrt(4*math.Ln2)
	})
	return each(moves, func(move *float64) float64 { return *move * *move }), nil
}

// logVariance is NaN for a variance that is missing, or too near 0 to have a useful
// logarithm. Estimators give 0, and some give less, where a market hardly traded.
func logVariance(variance float64) float32 {
	if !(variance > 1/bars.MaxValue) {
		return float32(math.NaN())
	}
	return float32(math.Log(min(variance, bars.MaxValue)))
}

// study fills in what the layout takes from the history that a model is fitted to.
func (l *volatilityLayout) study(spec *pb.Spec, h *history) (err error) {
	var level spread
	l.Symbols = map[string]int{}
	for i := range h.symbols {
		variances, err := l.variances(spec, &h.symbols[i].Series)
		if err != nil {
			return err
		}
		for _, variance := range variances {
			level.add(float64(logVariance(variance)))
		}
		l.Symbols[h.symbols[i].Symbol] = i + 1
	}
	l.Level = float32(level.mean)

	studyAll := func(names []string) []driver {
		return each(names, func(name *string) (d driver) {
			if err == nil {
				d, err = l.studyColumn(spec, h, *name)
			}
			return d
		})
	}
	observed := spec.GetFeatures()
	if l.Bars {
		observed = append([]string{barReturn}, observed...)
	}
	l.Observed, l.Known, l.Static = studyAll(observed), studyAll(spec.GetVolatility().GetKnown()), studyAll(spec.GetVolatility().GetStatic())
	return err
}

// studyColumn learns a column's categories or moments. Text means categories.
func (l *volatilityLayout) studyColumn(spec *pb.Spec, h *history, name string) (driver, error) {
	d, amounts := driver{column: column{Name: name}}, spread{}
	for i := range h.symbols {
		from, err := l.read(spec, &h.symbols[i].Series, name, true)
		if err != nil {
			return d, err
		}
		if len(from.Texts) > 0 || slices.Contains(spec.GetCategorical(), name) {
			d.Codes = map[string]int{}
		}
		for _, x := range from.Numbers {
			amounts.add(x)
		}
	}
	if d.Codes != nil {
		_, err := d.learn(h)
		return d, err
	}
	d.Mean, d.Deviation = amounts.mean, math.Sqrt(amounts.squares/max(1, amounts.n))
	return d, nil
}

// A spread is the running mean of some numbers, and their squares about it.
type spread struct{ n, mean, squares float64 }

func (s *spread) add(x float64) {
	if x >= -bars.MaxValue && x <= bars.MaxValue {
		s.n++
		miss := x - s.mean
		s.mean += miss / s.n
		s.squares += miss * (x - s.mean)
	}
}

// A track is a symbol's rows as a volatility model reads them.
type track struct {
	*bars.Series
	code     float32
	variance []float64
	// For each row: the log variance or NaN, the place in the calendar, and the gap
	// since the row before.
	log, slot, gap []float32
	// For each driver: its category's code, or its amount in deviations from the
	// mean, which is 0 if it is missing.
	observed, known, static [][]float32
}

func (v *volatility) track(s *bars.Series) (tr *track, err error) {
	tr = &track{Series: s, code: float32(v.Symbols[s.Symbol]), gap: make([]float32, s.Len())}
	if tr.variance, err = v.variances(v.spec, s); err != nil {
		return nil, err
	}
	tr.log = each(tr.variance, func(variance *float64) float32 { return logVariance(*variance) })
	tr.slot = each(s.Time, func(t *int64) float32 { return float32(v.calendar().slot(*t)) })
	for row := 1; row < s.Len(); row++ {
		tr.gap[row] = v.gap(s.Time[row-1], s.Time[row])
	}
	encodeAll := func(drivers []driver, complete bool) [][]float32 {
		return each(drivers, func(d *driver) (values []float32) {
			if err == nil {
				values, err = v.encode(s, d, complete)
			}
			return values
		})
	}
	tr.observed, tr.known, tr.static = encodeAll(v.Observed, false), encodeAll(v.Known, true), encodeAll(v.Static, false)
	return tr, err
}

// encode returns a driver's values. If it must be complete, no amount may be missing.
func (v *volatility) encode(s *bars.Series, d *driver, complete bool) ([]float32, error) {
	const farthest = 1e6
	from, err := v.read(v.spec, s, d.Name, d.Codes != nil)
	if err != nil {
		return nil, err
	}
	values := make([]float32, s.Len())
	for row := range values {
		switch {
		case d.Codes != nil:
			values[row] = d.value(from, Order{Bar: int32(row)})
		case !math.IsNaN(from.Numbers[row]) && d.Deviation > 0:
			values[row] = float32(max(-farthest, min(farthest, (from.Numbers[row]-d.Mean)/d.Deviation)))
		case math.IsNaN(from.Numbers[row]) && complete:
			return nil, invalid("%s: the known column %q has no value at %s", v.where(s), d.Name, bars.Format(s.Time[row]))
		}
	}
	return values, nil
}
