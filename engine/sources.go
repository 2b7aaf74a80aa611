package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// Sources holds the files of the stored versions that a gate's spec names as its sources.
type Sources struct{ Volatility, Sentiment []byte }

// sources are the other models that feed a gate. Their outputs reach it as columns,
// each value of which depends on a bar's lookback alone, like any feature.
type sources struct {
	files      Sources
	volatility *Model // or nil
	sentiment  *Model // or nil
}

const forecastColumn = "volatility_forecast"

// derivedColumns returns the columns that a spec's sources give, in the order of derive.
func derivedColumns(spec *pb.Spec) (columns []column) {
	if spec.GetSources().GetVolatility() != "" {
		columns = append(columns, column{Name: forecastColumn, Derived: true, Meta: true})
	}
	if spec.GetSources().GetSentiment() != "" {
		columns = append(columns, newsColumns...)
	}
	return columns
}

func loadSources(spec *pb.Spec, files Sources) (s sources, err error) {
	load := func(name string, file []byte, kind pb.Kind) *Model {
		if name == "" || err != nil {
			return nil
		}
		// The kind is checked first, so that no gate is loaded within a gate.
		var d *Description
		if _, d, _, err = open(file); err == nil && d.Spec.GetKind() != kind {
			err = invalid("spec: the source %q is of %v, not %v", name, d.Spec.GetKind(), kind)
		}
		var m *Model
		if err == nil {
			m, err = Load(file)
		}
		return m
	}
	s.files = files
	s.volatility = load(spec.GetSources().GetVolatility(), files.Volatility, pb.Kind_KIND_VOLATILITY)
	s.sentiment = load(spec.GetSources().GetSentiment(), files.Sentiment, pb.Kind_KIND_SENTIMENT)
	if v := s.volatility; v != nil {
		own := slices.ContainsFunc(v.profile.GetContract().GetColumns(), func(c string) bool { return !slices.Contains([]string{"open", "high", "low"}, c) })
		if own || !v.predictor.(*volatility).Bars || inDifferences(v.spec) != inDifferences(spec) {
			err = invalid("spec: the source %q must be trained on bars alone, with the gate's kind of returns", spec.GetSources().GetVolatility())
		}
	}
	return s, err
}

func (s *sources) save(a archive.Archive) {
	archive.Put(a, "volatility", s.files.Volatility)
	archive.Put(a, "sentiment", s.files.Sentiment)
}

func storedSources(a archive.Archive) Sources {
	return Sources{archive.Get[uint8](a, "volatility"), archive.Get[uint8](a, "sentiment")}
}

// lookback is the number of bars that the sources read.
func (s *sources) lookback() int {
	return max(int(s.contract().GetLookback()), int(bit(s.sentiment != nil))*(NewsBars+1))
}

// compareForecast turns a row's forecast of σ into the logarithm of its ratio to the
// bars' own σ, which it then replaces if it sets the barriers.
func (in *inputs) compareForecast(row []float32, at int) {
	forecast := row[at]
	if row[at] = 0; forecast > 0 && row[in.sigma] > 0 {
		row[at] = float32(math.Log(float64(forecast) / float64(row[in.sigma])))
		if in.forecastBarriers {
			row[in.sigma] = forecast
		}
	}
}

// contract returns what the volatility model needs of the bars, if there is one.
func (s *sources) contract() *pb.Contract {
	if s.volatility == nil {
		return nil
	}
	return s.volatility.profile.GetContract()
}

// checkUnseen refuses walk-forward rows that the volatility model was trained on.
func (s *sources) checkUnseen(spec *pb.Spec, from int64) error {
	if s.volatility == nil {
		return nil
	}
	if end := s.volatility.profile.GetData().GetEndTime().AsTime().UnixNano(); end >= from {
		return invalid("the volatility model %q was trained on bars up to %s, and so knows the walk-forward period, which starts at %s; "+
			"train it on bars before that, or lower evaluation.share", spec.GetSources().GetVolatility(), bars.Format(end), bars.Format(from))
	}
	return nil
}

// derive returns the sources' columns for bars lo to the last.
func (s *sources) derive(ctx context.Context, series *bars.Series, lo int, news *news) (columns []bars.Column, err error) {
	if s.volatility != nil {
		v, sigmas := s.volatility.predictor.(*volatility), slices.Repeat([]float64{math.NaN()}, series.Len()-lo)
		first := max(lo, v.lookback()-1)
		err = parallel.Each(ctx, max(0, series.Len()-first+chunk-1)/chunk, func(i int) error {
			from := first + i*chunk
			part := series.Slice(from+1-v.lookback(), min(from+chunk, series.Len()))
			got, err := v.sigmas(&part, learn.Span(v.lookback()-1, part.Len()))
			copy(sigmas[from-lo:], got)
			return err
		})
		columns = append(columns, bars.Column{Name: forecastColumn, Numbers: sigmas})
	}
	if s.sentiment != nil {
		columns = append(columns, news.columns(series, lo)...)
	}
	return columns, err
}

// attach gives a history's bars the columns that come from the rest of a dataset:
// those of the sources, and any factors that the spec names.
func (s *sources) attach(ctx context.Context, spec *pb.Spec, h *history, data *pb.Dataset, known func(symbol string) string) error {
	h.sources = *s
	if data.GetHeadlines() != nil && s.sentiment == nil {
		return invalid("headlines: the gate has no sentiment model to read them; name one in sources.sentiment")
	}
	for _, c := range derivedColumns(spec) {
		if bars.Find(h.columns, c.Name) != nil || slices.Contains(spec.GetFeatures(), c.Name) || slices.Contains(spec.GetMetaFeatures(), c.Name) {
			return invalid("the gate's sources give the column %q, so the trades and the spec may not name one; rename yours", c.Name)
		}
	}
	first, last := h.span()
	news, err := s.read(data.GetHeadlines(), h.clock, first, last)
	if err != nil {
		return err
	}
	for i := range h.symbols {
		series := &h.symbols[i].Series
		asKnown := *series
		asKnown.Symbol = known(series.Symbol)
		derived, errDerived := s.derive(ctx, &asKnown, 0, news)
		lagged, errLagged := laggedFactors(spec, series, data.GetFactors())
		if err := cmp.Or(errDerived, errLagged); err != nil {
			return err
		}
		series.Extra = slices.Concat(derived, series.Extra, lagged)
	}
	return nil
}

// laggedFactors returns the factors that a spec names as features. Each bar gets the
// value of the latest date that was over when the bar began.
func laggedFactors(spec *pb.Spec, s *bars.Series, factors *pb.Rows) (columns []bars.Column, err error) {
	if factors == nil {
		return nil, nil
	}
	all, _, err := checkRows("factors", factors)
	if dates := factors.GetTime(); err != nil || len(dates) == 0 || !slices.IsSorted(dates) {
		return nil, cmp.Or(err, invalid("factors: they need dates, in order"))
	}
	for _, wanted := range wantedColumns(spec) {
		if c := bars.Find(all, wanted.Name); c != nil && len(c.Numbers) > 0 {
			if !aboutDaily(factors.Time) { // A month's return may be dated at its start.
				return nil, invalid("factors: to feed a decision, %q needs a date for each day", c.Name)
			}
			columns = append(columns, bars.Column{Name: c.Name, Numbers: each(s.Time, func(t *int64) float64 {
				next, _ := slices.BinarySearch(factors.Time, *t-int64(bars.Day)+1)
				if next == 0 || *t-factors.Time[next-1] > int64(longestHoliday) {
					return math.NaN()
				}
				return c.Numbers[next-1]
			})})
		}
	}
	return columns, nil
}
