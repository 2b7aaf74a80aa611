package engine

import (
	"encoding/json"
	"errors"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/tft"
)

func (v *volatility) save(a archive.Archive) any {
	archive.Put(a, "har.weights", v.har.weights)
	archive.Put(a, "har.errors", v.har.errors)
	if v.network != nil {
		v.network.Save(a.Sub("network"))
	}
	return v.volatilityLayout
}

func loadVolatility(spec *pb.Spec, profile *pb.Profile, details json.RawMessage, a archive.Archive) (predictor, error) {
	var l volatilityLayout
	if err := json.Unmarshal(details, &l); err != nil {
		return nil, err
	}
	v, drivers := newVolatility(spec, l, profile.GetContract().GetInterval().AsDuration()), slices.Concat(l.Observed, l.Known, l.Static)
	if v.interval <= 0 || len(drivers) > maxVolatilityColumns+1 || len(l.Symbols) > MaxSymbols || l.Bars && len(l.Known) > 0 ||
		slices.ContainsFunc(drivers, func(d driver) bool { return len(d.Codes) > maxCategories }) {
		return nil, errors.New("its interval or inputs are out of range")
	}
	v.har = har{archive.GetN[float32](a, "har.weights", v.horizon*v.harWidth()), archive.GetN[float32](a, "har.errors", v.horizon*quantileCount)}
	a.Require(nn.Finite(v.har.weights) && nn.Finite(v.har.errors), "har: not all finite")
	for step := range slices.Chunk(v.har.errors, quantileCount) {
		a.Require(slices.IsSorted(step), "har.errors: quantiles cross")
	}
	if a.Err() != nil || spec.GetVolatility().GetModel() == pb.Forecaster_FORECASTER_HAR {
		return v, a.Err()
	}
	var err error
	v.network, err = tft.Load(a.Sub("network"), v.shape())
	return v, err
}

// probes returns the rows or bars that the forecast from an origin reads.
func (v *volatility) probes(o origin) *pb.Dataset {
	from, to := o.row+1-v.lookback(), o.row+1+v.ahead()
	columns := each(v.needs(), func(name *string) *pb.Column {
		c := bars.Find(o.Extra, *name)
		if len(c.Texts) > 0 {
			return &pb.Column{Name: *name, Texts: c.Texts[from:to]}
		}
		return &pb.Column{Name: *name, Numbers: c.Numbers[from:to]}
	})
	if !v.Bars {
		return &pb.Dataset{Rows: &pb.Rows{Time: o.Time[from:to], Symbol: slices.Repeat([]string{o.Symbol}, to-from), Columns: columns}}
	}
	b := &pb.Bars{Symbol: o.Symbol, Time: o.Time[from:to], Close: o.Close[from:to], Columns: columns}
	if v.HighLow {
		b.High, b.Low = o.High[from:to], o.Low[from:to]
	}
	return &pb.Dataset{Bars: []*pb.Bars{b}}
}

// probe returns the quantiles from the first origin, less the level in training.
func (v *volatility) probe(data *pb.Dataset) ([][]float32, error) {
	h, err := v.history(v.spec, data)
	if err != nil {
		return nil, err
	}
	tr, err := v.track(&h.longest().Series)
	if err != nil {
		return nil, err
	}
	if tr.Len() < v.lookback()+v.ahead() {
		return nil, errors.New("they are too short")
	}
	quantiles := make([]float32, v.horizon*quantileCount)
	v.forecast(quantiles, []origin{{tr, v.lookback() - 1}})
	return [][]float32{each(quantiles, func(q *float32) float32 { return *q - v.Level })}, nil
}
