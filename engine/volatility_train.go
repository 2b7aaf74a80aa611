package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/tft"
)

const (
	// minOrigins is the fewest origins that a model is fitted to. More than
	// maxOrigins are thinned evenly, which bounds the time and the memory.
	minOrigins, maxOrigins = 100, 1 << 18
	// The network's epoch is picked on this share of a fit's origins, the latest, or
	// on at most that many of them.
	stoppingShare, stoppingOrigins = 0.1, 1 << 12
	epochOrigins                   = 1 << 14
)

// trainVolatility fits a model to what came before the latest origins, and scores it
// on them. Only those scores are reported. The model that is stored is fitted to all
// the history, in the same way.
func trainVolatility(ctx context.Context, spec *pb.Spec, data *pb.Dataset, o TrainOptions) (*training, error) {
	o.Progress("checking the data", 0)
	l := volatilityLayout{Bars: data.GetRows() == nil}
	switch {
	case !l.Bars && spec.GetTarget() == "":
		return nil, invalid("spec: target must name the rows' column of variance; only bars can do without one")
	case l.Bars && len(spec.GetVolatility().GetKnown()) > 0:
		return nil, invalid("spec: volatility.known needs rows, since bars cannot reach into the future")
	}
	h, err := l.history(spec, data)
	if err != nil {
		return nil, err
	}
	l.HighLow = spec.GetTarget() == "" && h.all(func(s *symbol) bool { return len(s.High) > 0 && len(s.Low) > 0 })
	final, err := newVolatilityFit(spec, l, h)
	if err != nil {
		return nil, err
	}
	start := lastShare(final.origins, spec.GetVolatility().GetTestShare())
	scored, err := newVolatilityFit(spec, l, h.before(start))
	if err != nil {
		return nil, err
	}

	o.Progress("fitting", 0.05)
	fits, tick := []*volatilityFit{final, scored}, fitProgress(o, final.mostWindows()+scored.mostWindows())
	if err := parallel.Each(ctx, len(fits), func(i int) error { return fits[i].learn(ctx, tick) }); err != nil {
		return nil, err
	}

	o.Progress("writing the report", 0.9)
	if l.Bars {
		if final.SquareRatio, err = final.squareRatio(ctx); err != nil {
			return nil, err
		}
	}
	t := &training{spec: spec, predictor: final.volatility, probes: final.probes(final.origins[len(final.origins)-1])}
	if t.Report, err = scored.report(ctx, h, start); err != nil {
		return nil, err
	}
	final.annotate(t.Report)
	t.Profile = final.profile(h, t.Report.GetVolatility())
	return t, nil
}

// fitProgress returns what to call for each of that many windows that training reads.
func fitProgress(o TrainOptions, windows int) func() {
	var mu sync.Mutex
	done := 0
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; done%4096 == 0 {
			o.Progress("fitting", 0.05+0.85*min(1, float64(done)/float64(windows)))
		}
	}
}

// A volatilityFit is a model with the history that it is fitted to.
type volatilityFit struct {
	*volatility
	tracks  []*track
	origins []origin
	losses  nn.Losses
}

// newVolatilityFit reads a history, and is ready to learn from it.
func newVolatilityFit(spec *pb.Spec, l volatilityLayout, h *history) (f *volatilityFit, err error) {
	if err := l.study(spec, h); err != nil {
		return nil, err
	}
	f = &volatilityFit{volatility: newVolatility(spec, l, h.clock.Interval)}
	if f.tracks, err = f.tracksOf(h); err != nil {
		return nil, err
	}
	if _, negative, rows := f.unusable(); 20*negative > rows {
		return nil, invalid("column %q is below 0 in %d of %d rows, so it is not a variance", spec.GetTarget(), negative, rows)
	}
	if f.origins = f.examples(f.tracks, func(int64) bool { return true }); len(f.origins) < minOrigins {
		return nil, invalid("%w: a fit to %d rows has %d origins and needs %d; an origin needs %d rows up to it and %d after, with variances above 0 in both, and the last %.0f%% are kept for scoring",
			errTooLittleHistory, h.bars(), len(f.origins), minOrigins, f.lookback(), f.horizon, 100*spec.GetVolatility().GetTestShare())
	}
	return f, nil
}

func (v *volatility) tracksOf(h *history) (tracks []*track, err error) {
	tracks = make([]*track, len(h.symbols))
	for i := 0; i < len(tracks) && err == nil; i++ {
		tracks[i], err = v.track(&h.symbols[i].Series)
	}
	return tracks, err
}

// unusable counts the rows with no log variance, and those of them below 0.
func (f *volatilityFit) unusable() (missing, negative, rows int) {
	for _, tr := range f.tracks {
		for row := f.lookback() - f.rows; row < tr.Len(); row++ {
			missing, negative, rows = missing+int(bit(isMissing(tr.log[row]))), negative+int(bit(tr.variance[row] < 0)), rows+1
		}
	}
	return missing, negative, rows
}

// examples returns the origins at wanted times that have a whole look-back and
// horizon, with a variance in each.
func (v *volatility) examples(tracks []*track, wanted func(t int64) bool) (origins []origin) {
	present := func(x float32) bool { return !isMissing(x) }
	for _, tr := range tracks {
		for row := v.lookback() - 1; row+v.horizon < tr.Len(); row++ {
			if wanted(tr.Time[row]) && slices.ContainsFunc(tr.log[row+1:][:v.horizon], present) &&
				slices.ContainsFunc(tr.log[row+1-v.rows:row+1], present) {
				origins = append(origins, origin{tr, row})
			}
		}
	}
	return slices.Clone(thin(origins, maxOrigins))
}

// lastShare returns the time from which that share of the origins are.
func lastShare(origins []origin, share float64) int64 {
	times := each(origins, func(o *origin) int64 { return o.Time[o.row] })
	slices.Sort(times)
	return times[int(float64(len(times))*(1-share))]
}

// split returns the origins that the network learns from, and the later ones that
// pick its epoch. No outcome of the first is as late as any of the second.
func (f *volatilityFit) split() (train, validation []int32) {
	cut := lastShare(f.origins, stoppingShare)
	for i, o := range f.origins {
		if o.Time[o.row] >= cut {
			validation = append(validation, int32(i))
		} else if o.Time[o.row+f.horizon] < cut {
			train = append(train, int32(i))
		}
	}
	return train, thin(validation, stoppingOrigins)
}

// mostWindows is how many windows training reads, unless it stops early.
func (f *volatilityFit) mostWindows() int {
	train, validation := f.split()
	return int(f.spec.GetVolatility().GetEpochs()) * (min(len(train), epochOrigins) + len(validation))
}

// learn fits the regression and then, if the spec asks for it, the network.
func (f *volatilityFit) learn(ctx context.Context, tick func()) (err error) {
	s := f.spec.GetVolatility()
	if f.har, err = f.fitHAR(ctx, f.origins); err != nil || s.GetModel() == pb.Forecaster_FORECASTER_HAR {
		return err
	}
	train, validation := f.split()
	if len(train) == 0 {
		return invalid("%w: purging a horizon of %d leaves none of %d origins to learn from", errTooLittleHistory, f.horizon, len(f.origins))
	}
	options := tft.Options{Shape: f.shape(), Dropout: s.GetDropout(), Options: nn.Options{
		Epochs: int(s.GetEpochs()), Patience: int(s.GetPatience()), BatchSize: int(s.GetBatchSize()), EpochRows: epochOrigins,
		LearningRate: s.GetLearningRate(), ClipNorm: 1, Average: 0.998,
	}}
	source := f.source(f.origins)
	counted := func(id int32, w tft.Window) {
		tick()
		source(id, w)
	}
	f.network, f.losses, err = tft.Fit(ctx, options, counted, train, validation, uint64(f.spec.GetSeed()))
	if errors.Is(err, nn.ErrDiverged) {
		return invalidError{err}
	}
	return err
}

// squareRatio returns the factor that turns the median forecast for the next bar into
// the mean of its squared return. The median of a normal's square is 0.45 of its mean,
// and a range's bias depends on how often the market trades.
func (f *volatilityFit) squareRatio(ctx context.Context) (float64, error) {
	const most = 100 // so that a bad tick or a split counts for little
	origins, returns := thin(f.origins, stoppingOrigins), map[*track][]float64{}
	quantiles, err := f.forecastAll(ctx, origins)
	for _, tr := range f.tracks {
		returns[tr] = barReturns(f.spec, tr.Series)
	}
	var ratios spread
	for i, o := range origins {
		r := returns[o.track][o.row+1]
		ratios.add(min(most, r*r/varianceOf(quantiles[i*f.horizon*quantileCount+1])))
	}
	return ratios.mean, err
}

// profile lists no symbols, since the model answers for any.
func (v *volatility) profile(h *history, report *pb.VolatilityReport) *pb.Profile {
	first, last := h.span()
	needs := v.needs()
	read := layout{Columns: each(needs, func(name *string) column { return column{Name: *name} })}
	if v.HighLow {
		needs = append(needs, "high", "low")
	}
	p := &pb.Profile{
		Data:     &pb.DataSummary{Fingerprint: h.fingerprint(&read), Rows: int32(h.bars()), StartTime: timestamp(first), EndTime: timestamp(last)},
		Contract: &pb.Contract{Lookback: int32(v.lookback()), Interval: durationpb.New(v.interval), Columns: needs, Rows: !v.Bars},
	}
	for _, d := range slices.Concat(v.Observed, v.Known, v.Static) {
		if d.Codes != nil {
			p.Contract.Categorical = append(p.Contract.Categorical, d.Name)
		}
	}
	if gainOver(report, len(report.GetScores())-1) <= 0 {
		p.Objection = "it did not beat a moving average of the variance out of sample"
	}
	return p
}

// needs names the extra columns that the model reads.
func (v *volatility) needs() []string {
	names := slices.Concat([]string{v.spec.GetTarget()}, v.spec.GetFeatures(), v.spec.GetVolatility().GetKnown(), v.spec.GetVolatility().GetStatic())
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
