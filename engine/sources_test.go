package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/internal/sim"
)

var tidings = map[int32][]string{
	1: {"profit rose sharply", "sales beat forecasts", "orders are up"}, -1: {"profit fell sharply", "sales missed forecasts", "orders are down"},
	0: {"the board will meet", "the office has moved", "a report is due"},
}

// reader is the file of a sentiment model that knows the tidings.
var reader = sync.OnceValue(func() []byte {
	texts, labels := &pb.Column{Name: "text"}, &pb.Column{Name: "label"}
	for i := range 270 {
		texts.Texts = append(texts.Texts, tidings[int32(i%3-1)][i/3%3]+" in week "+string(rune('a'+i%26))+string(rune('a'+i/26)))
		labels.Texts = append(labels.Texts, []string{"negative", "neutral", "positive"}[i%3])
	}
	spec := &pb.Spec{Kind: pb.Kind_KIND_SENTIMENT, Sentiment: &pb.SentimentSpec{Epochs: new(int32(1))}}
	return must(Train(context.Background(), spec, &pb.Dataset{Rows: &pb.Rows{Columns: []*pb.Column{texts, labels}}}, TrainOptions{})).File
})

// newsMarket has a strategy with random sides, and prices that jump in the bar after
// a headline's. The headlines are reported so many bars late.
func newsMarket(late int64) *pb.Dataset {
	var moves []int32
	b := sim.Market(5000, 1, func(rng *rand.Rand, _ float64) (drift, sigma float64) {
		moves = append(moves, int32(rng.IntN(3)-1))
		return 0.001 * float64(moves[len(moves)-1]), 0.002
	})
	rng, news := rand.New(rand.NewPCG(2, 2)), &pb.Headlines{}
	for i, t := range b.Time {
		b.Side = append(b.Side, int32(2*rng.IntN(2)-1))
		news.Time, news.Text = append(news.Time, t-hour/2+late*hour), append(news.Text, tidings[moves[i]][rng.IntN(3)])
	}
	return &pb.Dataset{Bars: []*pb.Bars{b}, Headlines: news}
}

func TestTheGateFindsPlantedNewsOnlyIfItComesInTime(t *testing.T) {
	spec := quick(`{"cost_bps": 0, "barrier": {"max_holding": 1}, "sources": {"sentiment": "news"}}`)
	o, data := TrainOptions{Sources: Sources{Sentiment: reader()}}, newsMarket(0)
	inTime, tooLate := must(Train(t.Context(), spec, data, o)), must(Train(t.Context(), spec, newsMarket(1), o))
	if inTime.Profile.GetObjection() != "" || tooLate.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE {
		t.Errorf("in time: %s %s\ntoo late: %s", inTime.Report.GetSummary(), inTime.Profile.GetObjection(), tooLate.Report.GetSummary())
	}

	m := must(Load(inTime.File))
	all := decisionsOn(t, m, data)
	slices.Reverse(data.Headlines.Time)
	slices.Reverse(data.Headlines.Text)
	for end := 4990; end <= 5000; end++ {
		got := must(filterAtClose(m, &pb.FilterRequest{Bars: sim.Slice(data.Bars[0], end-200, end), Headlines: data.Headlines}))
		if want := all.MetaProbability[len(all.Time)-1-5000+end]; got.GetMetaProbability() != want {
			t.Fatalf("Filter gives %v, and Predict %v", got.GetMetaProbability(), want)
		}
	}
	data.Headlines.Symbol = slices.Repeat([]string{"OTHER"}, 5000)
	if got := must(filterAtClose(m, &pb.FilterRequest{Symbol: "X", Bars: data.Bars[0], Headlines: data.Headlines})); got.GetMetaProbability() != all.MetaProbability[len(all.Time)-1] {
		t.Error("an order's symbol changes what a gate of the unnamed one reads")
	}
	wantNote(t, must(Train(t.Context(), spec, newsMarket(1000), o)).Report, "bars have no headline")
	_, err := filterAtClose(m, &pb.FilterRequest{Bars: data.Bars[0]})
	if wantInvalid(t, err, "the gate reads the news"); !inTime.Profile.GetContract().GetHeadlines() {
		t.Error("the contract does not ask for headlines")
	}
}

func TestAStoppedFeedIsRefusedLiveAndInBacktestsAlike(t *testing.T) {
	// withNews has a headline for every so many bars, from bar 300 until bar 1000.
	withNews := func(bars, every int) *pb.Dataset {
		data := &pb.Dataset{Bars: []*pb.Bars{sim.Slice(sim.Crossover(sim.Regimes(1050, 1)), 0, bars)}, Headlines: &pb.Headlines{}}
		for i := 300; i < 1000; i += every {
			data.Headlines.Time, data.Headlines.Text = append(data.Headlines.Time, data.Bars[0].Time[i]), append(data.Headlines.Text, "a report is due")
		}
		return data
	}
	for _, c := range []struct {
		every, firstRefused int
		note                string
	}{{1, 1003, "more than 3 bars"}, {9, 1021, "more than 27 bars"}, {10, 1050, "watch the feed yourself"}} {
		spec := quick(`{"meta": "META_LOGISTIC", "sources": {"sentiment": "news"}}`)
		trained := must(Train(t.Context(), spec, withNews(1000, c.every), TrainOptions{Sources: Sources{Sentiment: reader()}}))
		wantNote(t, trained.Report, c.note)
		m, data := must(Load(trained.File)), withNews(1050, c.every)
		b, backtest := data.Bars[0], decisionsOn(t, m, data).Reason
		for bar := 950; bar < 1050; bar++ {
			from, _ := slices.BinarySearch(data.Headlines.Time, b.Time[bar+1-NewsBars])
			recent := &pb.Headlines{Time: data.Headlines.Time[from:], Text: data.Headlines.Text[from:]}
			live, features, err := m.Filter(&pb.FilterRequest{Bars: sim.Slice(b, 0, bar+1), Headlines: recent}, time.Unix(0, b.Time[bar]+hour), nil)
			got, replayed := must(live, err).GetReason(), must(m.Replay(features, live.GetThreshold())).GetReason()
			if (got == pb.Reason_REASON_STALE_NEWS) != (bar >= c.firstRefused) || got != backtest[len(backtest)-1050+bar] || got != replayed {
				t.Fatalf("news every %d bars, at bar %d: %v live, %v replayed, %v in a backtest", c.every, bar, got, replayed, backtest[len(backtest)-1050+bar])
			}
		}
	}
}

func TestAHeadlineCountsOnlyForBarsKnownToCloseAfterIt(t *testing.T) {
	feeds := must(loadSources(&pb.Spec{Sources: &pb.SourceSpec{Sentiment: "news"}}, Sources{Sentiment: reader()}))
	session := must(bars.NewSession("America/New_York", "09:30", "16:00", true))
	for _, c := range []struct {
		clock    bars.Clock
		at       time.Duration
		dateOnly bool
		want     int
	}{
		{bars.Clock{Interval: time.Hour}, 5*time.Hour - 1, false, 4},
		{bars.Clock{Interval: time.Hour}, 5 * time.Hour, false, 5},
		{bars.Clock{Interval: time.Hour}, bars.Day, true, 47},
		{bars.Clock{Interval: bars.Day}, 2*bars.Day + time.Minute, false, 3},
		{bars.Clock{Interval: bars.Day}, 2 * bars.Day, true, 3},
		{bars.Clock{Interval: bars.Day, Session: session}, 2*bars.Day + 20*time.Hour, false, 2},
		{bars.Clock{Interval: bars.Day, Session: session}, 2*bars.Day + 22*time.Hour, false, 3},
		{bars.Clock{Interval: bars.Day, Session: session}, 2 * bars.Day, true, 3},
	} {
		s := &bars.Series{}
		for i := range 60 {
			s.Time = append(s.Time, sim.Start.Add(time.Duration(i)*c.clock.Interval).UnixNano())
		}
		one := &pb.Headlines{Time: []int64{sim.Start.Add(c.at).UnixNano()}, DateOnly: []bool{c.dateOnly}, Text: []string{"orders are up"}}
		volume := must(feeds.read(one, c.clock, s.Time[0], s.Time[59])).columns(s, 0)[2].Numbers
		if got := slices.IndexFunc(volume, func(v float64) bool { return v > 0 }); got != c.want {
			t.Errorf("%+v: first seen by bar %d", c, got)
		}
	}
}

func TestAVolatilityModelSetsTheBarriers(t *testing.T) {
	b := sim.Regimes(2000, 1)
	forecaster := func(rows int) *Trained {
		spec := &pb.Spec{Kind: pb.Kind_KIND_VOLATILITY, Volatility: &pb.VolatilitySpec{Model: pb.Forecaster_FORECASTER_HAR, Lookback: new(int32(200))}}
		return must(Train(t.Context(), spec, dataOf(sim.Slice(b, 0, rows)), TrainOptions{}))
	}
	spec, early := quick(`{"sources": {"volatility": "vol", "volatility_barriers": true}}`), forecaster(1300)
	_, err := Train(t.Context(), spec, dataOf(b), TrainOptions{Sources: Sources{Volatility: forecaster(1500).File}})
	wantInvalid(t, err, "train it on bars before that")
	_, err = Train(t.Context(), spec, dataOf(b), TrainOptions{Sources: Sources{Volatility: reader()}})
	wantInvalid(t, err, "is of KIND_SENTIMENT")

	m := must(Load(must(Train(t.Context(), spec, dataOf(b), TrainOptions{Sources: Sources{Volatility: early.File}})).File))
	got := must(filterAtClose(m, &pb.FilterRequest{Bars: sim.Slice(b, 2000-201, 2000)}))
	series := seriesOf(b)
	sigma := must(must(Load(early.File)).predictor.(*volatility).sigmas(&series, []int32{1999}))[0]
	if width := math.Abs(got.GetProfitPrice()/b.Close[1999] - 1); math.Abs(width/(4*sigma)-1) > 1e-5 {
		t.Errorf("the barrier is %v away, and the forecast σ is %v", width, sigma)
	}
	if all := decisionsOn(t, m, dataOf(b)).MetaProbability; len(all) != 1800 || all[1799] != got.GetMetaProbability() {
		t.Errorf("Predict has %d rows, or differs from Filter", len(all))
	}
}

func TestFactorsExplainTheirOwnDayAndFeedOnlyLaterOnes(t *testing.T) {
	b, market := sim.Noise(1500, 1), &pb.Column{Name: "market", Numbers: []float64{0}}
	for i := range b.Time {
		if b.Time[i], b.Side = sim.Start.Add(time.Duration(i)*bars.Day).UnixNano(), append(b.Side, 1); i > 0 {
			market.Numbers = append(market.Numbers, b.Close[i]/b.Close[i-1]-1)
		}
	}
	data := &pb.Dataset{Bars: []*pb.Bars{b}, Factors: &pb.Rows{Time: b.Time, Columns: []*pb.Column{market}}}
	spec := quick(`{"cost_bps": 0, "meta_features": ["market"], "barrier": {"max_holding": 1}, "threshold": {"value": 0}}`)
	trained, _ := trainOn(t, spec, data)
	if loading := trained.Report.GetGate().GetAttribution().GetExposures()[0]; math.Abs(loading.GetEstimate()-1) > 0.01 {
		t.Errorf("always long, the loading on the market is %v", loading)
	}
	series := seriesOf(b)
	if got := must(laggedFactors(spec, &series, data.Factors))[0].Numbers; !math.IsNaN(got[0]) || !slices.Equal(got[1:], market.Numbers[:1499]) {
		t.Error("a bar does not get the day before's factor")
	}
}

func TestAMonthsFactorDoesNotFeedItsOwnDays(t *testing.T) {
	series, months := seriesOf(sim.Noise(100, 1)), &pb.Rows{Columns: []*pb.Column{{Name: "market", Numbers: []float64{1, 2, 3}}}}
	for i := range 3 {
		months.Time = append(months.Time, sim.Start.AddDate(0, i, 0).UnixNano())
	}
	_, err := laggedFactors(&pb.Spec{MetaFeatures: []string{"market"}}, &series, months)
	wantInvalid(t, err, "a date for each day")
}

func TestNoColumnOfTheUsersStandsInForASources(t *testing.T) {
	spec, named := &pb.Spec{Sources: &pb.SourceSpec{Volatility: "vol"}}, []bars.Column{{Name: forecastColumn}}
	wantInvalid(t, new(sources).attach(t.Context(), spec, &history{columns: named}, nil, strings.Clone), "rename yours")
	spec.MetaFeatures = []string{forecastColumn}
	wantInvalid(t, new(sources).attach(t.Context(), spec, &history{}, nil, strings.Clone), "rename yours")
}
