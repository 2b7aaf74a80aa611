package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/tft"
)

// A volatility model forecasts quantiles of log variance: by a HAR regression, and
// then by a Temporal Fusion Transformer's correction to it. The parts, in order:
//
//	volatility_data.go    rows or bars, checked and turned into tracks
//	volatility_window.go  what one origin's look-back says
//	volatility_har.go     the regression
//	volatility_train.go   one fit to score, and one to store
//	volatility_report.go  the scores
//	volatility_file.go    the stored form
type volatility struct {
	volatilityLayout
	spec     *pb.Spec
	interval time.Duration
	// The rows in a look-back, and the steps ahead.
	rows, horizon int
	decays        [][]float32 // the weights of each of harSpans

	har     har
	network *tft.Model // or nil
}

// quantileCount is the number of values forecast for a step: P10, P50 and P90.
const quantileCount = len(tft.Quantiles)

const (
	// maxVolatilityColumns bounds the user's columns, each of which costs the network
	// a layer at every row of every look-back.
	maxVolatilityColumns = 32
	maxForecasts         = 20_000_000
)

func resolveVolatility(c *specCheck, s *pb.Spec) {
	v := section(&s.Volatility)
	v.Model = cmp.Or(v.Model, pb.Forecaster_FORECASTER_TFT)
	setting(c, "volatility.lookback", &v.Lookback, 252, 10, 2000)
	setting(c, "volatility.horizon", &v.Horizon, 5, 1, 100)
	setting(c, "volatility.width", &v.Width, 8, 2, 128)
	setting(c, "volatility.heads", &v.Heads, 1, 1, v.GetWidth())
	c.require(v.GetWidth()%max(1, v.GetHeads()) == 0, "volatility.heads must divide volatility.width")
	setting(c, "volatility.epochs", &v.Epochs, 12, 1, 1000)
	setting(c, "volatility.patience", &v.Patience, 8, 1, 1000)
	setting(c, "volatility.batch_size", &v.BatchSize, 64, 1, 65536)
	setting(c, "volatility.learning_rate", &v.LearningRate, 0.003, 1e-9, 1)
	setting(c, "volatility.dropout", &v.Dropout, 0, 0, 0.9)
	setting(c, "volatility.test_share", &v.TestShare, 0.15, 0.05, 0.5)

	names := slices.Concat(s.Features, v.Known, v.Static)
	c.require(len(s.MetaFeatures) == 0, "meta_features are for gates; a volatility model's observed inputs are its features")
	c.require(len(names) <= maxVolatilityColumns, "a volatility model takes at most %d columns, not %d", maxVolatilityColumns, len(names))
	c.require(s.Target != barReturn && !slices.Contains(names, barReturn), "the column name %q is taken by a built-in input", barReturn)
	for i := 0; i < len(names) && c.err == nil; i++ {
		c.require(names[i] != "" && names[i] != s.Target && !slices.Contains(names[:i], names[i]),
			"the column name %q is empty, or listed twice among target, features, volatility.known and volatility.static", names[i])
	}
}

func newVolatility(spec *pb.Spec, l volatilityLayout, interval time.Duration) *volatility {
	s := spec.GetVolatility()
	v := &volatility{volatilityLayout: l, spec: spec, interval: interval, rows: int(s.GetLookback()), horizon: int(s.GetHorizon())}
	v.decays = harDecays(v.rows)
	return v
}

// lookback is the number of rows or bars that a forecast reads. The first of the
// bars gives only the close from which the next one moved.
func (v *volatility) lookback() int { return v.rows + int(bit(v.Bars)) }

// ahead is the number of rows that must follow an origin, to give its known inputs.
func (v *volatility) ahead() int { return v.horizon * min(1, len(v.Known)) }

// An origin is the last row of a look-back.
type origin struct {
	*track
	row int
}

// forecast writes horizon × quantileCount log variances for each origin. They depend
// only on the version, the origin's look-back, and any known inputs after it.
func (v *volatility) forecast(quantiles []float32, origins []origin) {
	if v.network != nil {
		v.network.Forecast(quantiles, v.source(origins), learn.Span(0, len(origins)))
		return
	}
	v.eachOutlook(origins, func(i int, o *outlook) { v.har.forecast(quantiles[i*v.horizon*quantileCount:], o) })
}

// forecastAll is forecast on every processor.
func (v *volatility) forecastAll(ctx context.Context, origins []origin) ([]float32, error) {
	const chunk = 256
	quantiles := make([]float32, len(origins)*v.horizon*quantileCount)
	return quantiles, parallel.Each(ctx, (len(origins)+chunk-1)/chunk, func(i int) error {
		v.forecast(quantiles[i*chunk*v.horizon*quantileCount:], origins[i*chunk:min(len(origins), (i+1)*chunk)])
		return nil
	})
}

func varianceOf(log float32) float64 { return math.Exp(float64(log)) }

// predict forecasts from every row that has a full look-back.
func (v *volatility) predict(ctx context.Context, m *Model, data *pb.Dataset) (*pb.PredictResponse, error) {
	h, err := v.history(v.spec, data)
	if err != nil {
		return nil, err
	}
	if err := v.checkRows(&h.longest().Series); err != nil {
		return nil, err
	}
	if h.bars()*v.horizon > maxForecasts {
		return nil, invalid("data: %d rows times %d steps is more than the limit of %d forecasts in a call", h.bars(), v.horizon, maxForecasts)
	}
	result, trainedTo := &pb.VolatilityForecasts{}, m.profile.GetData().GetEndTime().AsTime().UnixNano()
	for i := range h.symbols {
		origins, err := v.originsOf(&h.symbols[i].Series)
		if err != nil {
			return nil, err
		}
		quantiles, err := v.forecastAll(ctx, origins)
		if err != nil {
			return nil, err
		}
		f := &pb.SymbolForecasts{Symbol: h.symbols[i].Symbol}
		for row := range len(origins) * v.horizon {
			o, q := origins[row/v.horizon], quantiles[row*quantileCount:]
			f.Time, f.InSample = append(f.Time, o.Time[o.row]), append(f.InSample, o.Time[o.row] < trainedTo)
			f.Step = append(f.Step, int32(row%v.horizon+1))
			f.P10, f.P50, f.P90 = append(f.P10, varianceOf(q[0])), append(f.P50, varianceOf(q[1])), append(f.P90, varianceOf(q[2]))
		}
		result.Symbols = append(result.Symbols, f)
	}
	return &pb.PredictResponse{Result: &pb.PredictResponse_Volatility{Volatility: result}}, nil
}

// originsOf returns the rows of a symbol that have a full look-back. With known
// inputs, the rows after the last target are the future, not origins.
func (v *volatility) originsOf(s *bars.Series) (origins []origin, err error) {
	if s.Len() < v.lookback() {
		return nil, nil
	}
	if err := v.checkRows(s); err != nil {
		return nil, err
	}
	tr, err := v.track(s)
	if err != nil {
		return nil, err
	}
	end := s.Len()
	for v.ahead() > 0 && end > 0 && math.IsNaN(tr.variance[end-1]) {
		end--
	}
	switch {
	case end < v.lookback():
		return nil, invalid("%s: the model needs %d up to the last that has a target, and there are %d", v.where(s), v.lookback(), end)
	case end+v.ahead() > s.Len():
		return nil, invalid("%s: a forecast from %s needs the known columns %q for the next %d rows, and %d follow; add rows that have them and no target",
			v.where(s), bars.Format(s.Time[end-1]), v.spec.GetVolatility().GetKnown(), v.horizon, s.Len()-end)
	}
	for row := v.lookback() - 1; row < end; row++ {
		origins = append(origins, origin{tr, row})
	}
	return origins, nil
}

// checkRows reports whether there are enough rows, and of the model's interval.
func (v *volatility) checkRows(s *bars.Series) error {
	switch {
	case s.Len() < v.lookback():
		return invalid("%s: there are %d, and the volatility model needs %d", v.where(s), s.Len(), v.lookback())
	case !bars.HasInterval(s.Time, v.interval):
		spacings := bars.Spacings{}
		spacings.Add(s.Time)
		return invalid("%s: they are %v apart, and the volatility model needs them %v apart", v.where(s), spacings.Commonest(), v.interval)
	}
	return nil
}

// sigmas returns the deviation of the return of the bar after each of the given ones:
// the root of its median variance times SquareRatio. It is NaN where the look-back is
// not full, or never moved. The bars must have passed their Check.
func (v *volatility) sigmas(s *bars.Series, at []int32) ([]float64, error) {
	if !v.Bars {
		return nil, invalid("the volatility model was trained on rows, so bars cannot feed it; train it on bars")
	}
	if err := v.checkRows(s); err != nil {
		return nil, err
	}
	tr, err := v.track(s)
	if err != nil {
		return nil, err
	}
	sigmas, quantiles := make([]float64, len(at)), make([]float32, v.horizon*quantileCount)
	for i, bar := range at {
		if sigmas[i] = math.NaN(); int(bar) >= v.lookback()-1 {
			v.forecast(quantiles, []origin{{tr, int(bar)}})
			sigmas[i] = math.Sqrt(v.SquareRatio * varianceOf(quantiles[1]))
		}
	}
	return sigmas, nil
}
