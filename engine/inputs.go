package engine

import (
	"fmt"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/feature"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/learn"
)

const sigmaFeature = "sigma"

// A layout names what a gate reads. It is stored with the gate, so that a release
// with other defaults still computes what the gate was trained on.
type layout struct {
	Patterns   []string `json:"patterns"`   // for the primary model
	Conditions []string `json:"conditions"` // for the meta-model
	Aligned    []string `json:"aligned"`    // for the meta-model, times the side
	Columns    []column `json:"columns"`
	HighLow    bool     `json:"high_low"`
	Volume     bool     `json:"volume"`
	// Lookback is the least that the gate's sources need.
	Lookback int `json:"lookback"`
	// GivenOutcomes says that the labels were the user's, and so assumed no barriers.
	GivenOutcomes bool `json:"given_outcomes"`
	// MaxSilence, unless it is 0, is the most bars since a headline that an order may have.
	MaxSilence int `json:"max_silence,omitempty"`
}

// layoutFor chooses the inputs that a history can give.
func layoutFor(spec *pb.Spec, h *history) (layout, error) {
	l := layout{Aligned: feature.Aligned(), Columns: wantedColumns(spec), GivenOutcomes: h.givenOutcomes()}
	l.Lookback, l.MaxSilence = h.sources.lookback(), h.maxSilence()
	l.HighLow = h.all(func(s *symbol) bool { return len(s.High) > 0 && len(s.Low) > 0 })
	l.Volume = h.all(func(s *symbol) bool { return len(s.Volume) > 0 }) &&
		h.any(func(s *symbol) bool { return slices.ContainsFunc(s.Volume, func(v float64) bool { return v > 0 }) })
	l.Conditions = feature.Conditions(int(spec.GetRegimes().GetStates()), l.Volume, h.clock.Intraday())
	if !ownSide(spec) {
		l.Patterns = feature.Patterns()
	}
	for i := range l.Columns {
		if _, err := l.Columns[i].learn(h); err != nil {
			return l, err
		}
	}
	return l, nil
}

// needs returns the columns that callers must send beside time and close.
func (l *layout) needs() (names []string) {
	if l.HighLow {
		names = append(names, "high", "low")
	}
	if l.Volume {
		names = append(names, "volume")
	}
	for _, c := range l.Columns {
		if !c.Derived {
			names = append(names, c.Name)
		}
	}
	return names
}

// inputs turns an order into a row: everything that its decision depends on. A row
// holds the features of the bars, then the user's columns, then the order's side, and
// then any past.
type inputs struct {
	layout
	set    *feature.Set
	names  []string
	levels []int
	past   past

	// Places in a row.
	primary, conditions, aligned, regimes []int
	sigma, unfamiliar, sessionLeft        int
	columns, silence, side                int

	forecastBarriers bool
	// votes is how many of confidence, agreement and stability the primary gives.
	votes int
}

func newInputs(spec *pb.Spec, l layout, regimes *feature.Regimes) (*inputs, error) {
	in := &inputs{layout: l, votes: 1, forecastBarriers: spec.GetSources().GetVolatilityBarriers()}
	if ownSide(spec) {
		in.votes = 0
	} else if spec.GetPrimary() == pb.Primary_PRIMARY_FOREST {
		in.votes = 3
	}
	place := func(name *string) int {
		if !slices.Contains(in.names, *name) {
			in.names = append(in.names, *name)
		}
		return slices.Index(in.names, *name)
	}
	in.primary, in.conditions, in.aligned = each(l.Patterns, place), each(l.Conditions, place), each(l.Aligned, place)
	for state := range regimes.Model.States() {
		in.regimes = append(in.regimes, place(new(feature.Regime(state+1))))
	}
	in.sigma, in.sessionLeft = place(new(sigmaFeature)), place(new("session_left"))

	span := int(spec.GetBarrier().GetVolatilitySpan())
	set, err := feature.NewSet(in.names, span, regimes)
	if err != nil {
		return nil, err
	}
	// This feature reads every bar that a row depends on, and so sets the lookback.
	in.unfamiliar = place(new(fmt.Sprintf("unfamiliar(%d)", max(set.Lookback()+earlierBars(spec), l.Lookback)-1)))
	if in.set, err = feature.NewSet(in.names, span, regimes); err != nil {
		return nil, err
	}
	in.levels, in.columns = in.set.Levels(), len(in.names)
	for _, c := range l.Columns {
		if c.Primary {
			in.primary = append(in.primary, len(in.names))
		}
		if c.Meta {
			in.conditions = append(in.conditions, len(in.names))
		}
		if c.Aligned {
			in.aligned = append(in.aligned, len(in.names))
		}
		if c.Derived && c.Name == silenceColumn {
			in.silence = len(in.names)
		}
		in.names, in.levels = append(in.names, c.Name), append(in.levels, c.levels())
	}
	in.side = len(in.names)
	in.names, in.levels = append(in.names, "side"), append(in.levels, 0)
	return in, in.remember(earlierBars(spec), span, regimes)
}

func (in *inputs) width() int { return len(in.names) }

// check reports whether the bars and the orders' columns hold all that a row needs.
func (in *inputs) check(s *bars.Series, extra []bars.Column) error {
	switch {
	case in.HighLow && (len(s.High) == 0 || len(s.Low) == 0):
		return invalid("%s: the model needs the columns high and low", where(s))
	case in.Volume && len(s.Volume) == 0:
		return invalid("%s: the model needs the column volume", where(s))
	}
	for i := range in.Columns {
		if _, err := in.Columns[i].find(s, extra); err != nil {
			return err
		}
	}
	return nil
}

// fill writes a row for each order, of at most chunk. The data has passed check.
func (in *inputs) fill(rows []float32, s *bars.Series, market *feature.Market, orders []Order, extra []bars.Column) {
	var at [chunk]int32
	width := in.width()
	for i, o := range orders {
		at[i], rows[i*width+in.side] = o.Bar, float32(o.Side)
	}
	in.set.Rows(rows, width, s, market, at[:len(orders)])
	if in.past.bars > 0 {
		in.fillPast(rows, s, market, orders)
	}
	for j := range in.Columns {
		c := &in.Columns[j]
		from, _ := c.find(s, extra)
		for i, o := range orders {
			row := rows[i*width:]
			row[in.columns+j] = c.value(from, o)
			if c.Derived && c.Name == forecastColumn {
				in.compareForecast(row, in.columns+j)
			}
		}
	}
}

// regime returns the likeliest state of the market in a row, from 0.
func (in *inputs) regime(row []float32) (best uint8) {
	for state, at := range in.regimes {
		if row[at] > row[in.regimes[best]] {
			best = uint8(state)
		}
	}
	return best
}

func appendAt[T any](dst, row []T, places []int) []T {
	for _, at := range places {
		dst = append(dst, row[at])
	}
	return dst
}

// appendMeta appends the meta-model's inputs for a trade on the given side.
func (in *inputs) appendMeta(x, row []float32, side int32, vote forest.Vote) []float32 {
	x = appendAt(x, row, in.conditions)
	for _, at := range in.aligned {
		x = append(x, float32(side)*row[at])
	}
	votes := [...]float32{float32(side) * (2*vote.Probability - 1), vote.Agreement, vote.Stability}
	return append(append(x, float32(side)), votes[:in.votes]...)
}

func (in *inputs) primaryNames() []string { return appendAt(nil, in.names, in.primary) }
func (in *inputs) primaryLevels() []int   { return appendAt(nil, in.levels, in.primary) }

func (in *inputs) metaNames() []string {
	aligned := each(in.aligned, func(at *int) string { return "side*" + in.names[*at] })
	return slices.Concat(appendAt(nil, in.names, in.conditions), aligned, []string{"side", "confidence", "agreement", "stability"}[:1+in.votes])
}

func (in *inputs) metaLevels() []int {
	return append(appendAt(nil, in.levels, in.conditions), make([]int, len(in.aligned)+1+in.votes)...)
}

// A scaler standardises the meta-model's numeric inputs, and bounds them so that
// one outlier cannot swing an answer. Categories have a scale of 0, and pass.
type scaler struct{ mean, scale []float32 }

func fitScaler(d learn.Data, rows []int32) scaler {
	columns := len(d.Levels)
	s := scaler{make([]float32, columns), make([]float32, columns)}
	rows = thin(rows, 1<<16)
	for j, levels := range d.Levels {
		var n, mean, squares float64
		for _, i := range rows {
			if v := float64(d.X[int(i)*columns+j]); !math.IsNaN(v) {
				n++
				step := v - mean
				mean += step / n
				squares += step * (v - mean)
			}
		}
		if levels == 0 {
			s.mean[j], s.scale[j] = float32(mean), 1
			if squares > 0 {
				s.scale[j] = float32(min(math.Sqrt(n/squares), bars.MaxValue))
			}
		}
	}
	return s
}

func (s scaler) apply(x []float32) {
	const bound = 5
	for ; len(x) > 0; x = x[len(s.mean):] {
		for j, scale := range s.scale {
			if scale != 0 {
				x[j] = min(max((x[j]-s.mean[j])*scale, -bound), bound)
			}
		}
	}
}
