package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/feature"
	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/score"
)

// gateDetails is a gate's part of the manifest.
type gateDetails struct {
	layout
	Symbols   map[string]habits `json:"symbols"`
	Slope     float64           `json:"calibration_slope"`
	Intercept float64           `json:"calibration_intercept"`
	Threshold float64           `json:"threshold"`
	Inputs    []Input           `json:"inputs"`
}

type habits struct {
	Scale     float32 `json:"scale"`
	MaxChange float32 `json:"max_change"`
	MaxRange  float32 `json:"max_range"`
}

func (g *gate) save(a archive.Archive) any {
	g.hidden.Model.Save(a.Sub("regimes"))
	if g.first != nil {
		g.first.Save(a.Sub("primary"))
	}
	g.meta.model.Save(a.Sub("meta"))
	g.sources.save(a.Sub("sources"))
	archive.Put(a, "scaler.mean", g.scaler.mean)
	archive.Put(a, "scaler.scale", g.scaler.scale)

	d := gateDetails{layout: g.layout, Symbols: map[string]habits{}, Threshold: g.meta.threshold, Inputs: g.watched}
	d.Slope, d.Intercept = g.meta.calibration.Slope, g.meta.calibration.Intercept
	for name, m := range g.markets {
		d.Symbols[name] = habits(m.Habits)
	}
	return d
}

func loadGate(spec *pb.Spec, profile *pb.Profile, details json.RawMessage, a archive.Archive) (predictor, error) {
	var d gateDetails
	if err := json.Unmarshal(details, &d); err != nil {
		return nil, err
	}
	g := &gate{markets: map[string]*feature.Market{}, watched: d.Inputs}
	g.meta = judge{calibration: score.Calibration{Slope: d.Slope, Intercept: d.Intercept}, threshold: d.Threshold}
	g.clock.Interval = profile.GetContract().GetInterval().AsDuration()
	g.clock.Session, _ = sessionOf(spec) // Resolve has checked it
	g.exits = exitsOf(spec, g.clock.Intraday())
	for name, h := range d.Symbols {
		g.markets[name] = &feature.Market{Clock: g.clock, Difference: g.exits.Difference, HighLow: d.HighLow, Habits: feature.Habits(h)}
	}
	features := slices.Concat(d.Patterns, d.Conditions, d.Aligned)
	if g.clock.Interval <= 0 || spec.GetPrimary() == pb.Primary_PRIMARY_UNSPECIFIED || len(features) > MaxColumns || len(d.Columns) > 2*MaxColumns {
		return nil, errors.New("its interval, primary or number of inputs is out of range")
	}

	var err error
	if g.sources, err = loadSources(spec, storedSources(a.Sub("sources"))); err != nil {
		return nil, err
	}
	regimes, err := hmm.Load(a.Sub("regimes"))
	if err != nil {
		return nil, err
	}
	g.hidden = &feature.Regimes{Model: regimes, Window: int(spec.GetRegimes().GetWindow())}
	if g.inputs, err = newInputs(spec, d.layout, g.hidden); err != nil {
		return nil, err
	}
	if !ownSide(spec) {
		if g.first, err = primaryFamily(spec).load(a.Sub("primary")); err != nil {
			return nil, err
		}
		a.Require(g.first.Columns() == len(g.primary), "primary: it does not fit the inputs")
	}
	if g.meta.model, err = metas[spec.GetMeta()].load(a.Sub("meta")); err != nil {
		return nil, err
	}
	columns := len(g.metaLevels())
	g.scaler = scaler{archive.GetN[float32](a, "scaler.mean", columns), archive.GetN[float32](a, "scaler.scale", columns)}
	a.Require(g.meta.model.Columns() == columns && len(g.watched) == g.width(), "meta: it does not fit the inputs")
	a.Require(regimes.Dimensions() == feature.Observations(d.HighLow) && (d.Volume || !g.set.NeedsVolume()), "the features do not fit the bars")
	for _, in := range g.watched {
		a.Require(len(in.Edges) == 0 || len(in.Shares) == len(in.Edges)+1, "input %q: its edges and shares disagree", in.Name)
	}
	return g, a.Err()
}

const probeOrders = 8

// probes returns the last bars of the longest symbol, with made-up sides and extra
// columns, since those may have come with trades.
func (g *gate) probes(h *history) *pb.Dataset {
	s := h.longest()
	last := s.Slice(max(0, s.Len()-(g.set.Lookback()-1+probeOrders)), s.Len())
	b := &pb.Bars{Symbol: s.Symbol, Time: last.Time, Open: last.Open, High: last.High, Low: last.Low, Close: last.Close, Volume: last.Volume}
	var made []float64
	for i := range b.GetTime() {
		b.Side, made = append(b.Side, int32(i%2*2-1)), append(made, float64(i%3))
	}
	for _, c := range g.Columns {
		b.Columns = append(b.Columns, &pb.Column{Name: c.Name, Numbers: made})
	}
	return &pb.Dataset{Bars: []*pb.Bars{b}}
}

// probe returns the row and the probabilities of each bar that has a full lookback.
func (g *gate) probe(data *pb.Dataset) (outputs [][]float32, err error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for _, b := range data.GetBars() {
		s := seriesOf(b)
		if err := errors.Join(checkSeries(&s, !g.exits.Difference), g.check(&s, nil)); err != nil {
			return nil, err
		}
		if g.market(s.Symbol) == nil || len(s.Side) == 0 {
			return nil, fmt.Errorf("%s have no sides, or an unknown symbol", where(&s))
		}
		for bar := g.set.Lookback() - 1; bar < s.Len(); bar++ {
			derived, err := g.derive(&s, bar, &pb.Headlines{})
			if err != nil {
				return nil, err
			}
			var d [1]Decision
			g.decide(w, d[:], &s, []Order{{Bar: int32(bar), Side: s.Side[bar]}}, derived, 0)
			outputs = append(outputs, append(slices.Clone(w.rows), d[0].PrimaryProbability, d[0].MetaProbability))
		}
	}
	return outputs, nil
}
