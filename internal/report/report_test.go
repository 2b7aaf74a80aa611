package report

import (
	"html"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/plot"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

var markupOnly = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)

// words returns what a reader sees of a page.
func words(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markupOnly.ReplaceAllString(page, " "))), " ")
}

func expect(t *testing.T, page string, shown, hidden []string) {
	t.Helper()
	page = words(page)
	for _, s := range shown {
		if !strings.Contains(page, s) {
			t.Errorf("the page lacks %q", s)
		}
	}
	for _, s := range append(hidden, "NaN", "Inf", "%!") {
		if strings.Contains(page, s) {
			t.Errorf("the page shows %q", s)
		}
	}
}

func TestVerdictComesFirstAndEveryFigureIsExplained(t *testing.T) {
	v := complete(t)
	page := write(t, v)
	rest := words(page)
	for _, part := range []string{
		v.GetReport().GetSummary(), v.GetReport().GetNotes()[0], "Equity", "one bar late", "confidence alone", "Deflated Sharpe",
		"Precision, recall and F1", "F1's choice", "By window", "By regime", "By symbol", "ROC", "Calibration", "Confusion matrix",
		"Correlation of inputs", "Clusters of inputs", "Selection weight, by regime", "MDI", "Regimes over price", "Loss per epoch",
		"max_depth=4", v.GetVersion().GetProfile().GetData().GetFingerprint(), "Contract", "trees: 10",
	} {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order", part)
		}
		rest = after
	}
	if got := strings.Count(page, "<svg"); got != chartsInComplete {
		t.Errorf("%d charts, want %d", got, chartsInComplete)
	}
	if figures, captions := strings.Count(page, "<figure"), strings.Count(page, "<figcaption"); figures != captions {
		t.Errorf("%d figures have %d captions", figures, captions)
	}
}

func TestNamesStayText(t *testing.T) {
	page := write(t, complete(t))
	if strings.Contains(page, "<img") || strings.Count(page, "</svg>") != chartsInComplete {
		t.Error("a name became markup")
	}
	expect(t, page, []string{hostile + ", version 7", "Regimes over price: " + hostile}, nil)
	if !strings.Contains(html.UnescapeString(page), Policy) {
		t.Error("the page has no Content-Security-Policy")
	}
}

func TestComparisonSaysWhoWon(t *testing.T) {
	for _, c := range []struct {
		gate, unfiltered, baseline float64
		want                       string
	}{
		{0.3, 0.1, 0.2, "at least as well as every simpler choice Trades"},
		{0.1, 0.1, 0.2, "“logistic regression”, did better than this gate Trades"},
		{-0.3, -0.1, -0.2, "“taking every trade”, did better than this gate, and none made money"},
	} {
		v := complete(t)
		g := v.GetReport().GetGate()
		g.Filtered.Sharpe, g.Unfiltered.Sharpe = c.gate, c.unfiltered
		g.Baselines = []*pb.Performance{{Name: "logistic regression", Trades: 1, Sharpe: c.baseline}}
		expect(t, write(t, v), []string{c.want}, nil)
	}
}

func TestCostShownIsThatOfTheApprovedTrades(t *testing.T) {
	v := complete(t)
	g := v.GetReport().GetGate()
	g.Cost, g.Edge.BreakEvenCost, g.Filtered.MeanReturn = 9e-4, 5e-4, 3e-4
	expect(t, write(t, v), []string{"Break-even cost 5.0 bps 2.0 bps charged"}, nil)
}

func TestWhatAVersionLacksIsLeftOut(t *testing.T) {
	noImportance := &pb.EvaluationSpec{ImportanceRepeats: proto.Int32(0)}
	for name, c := range map[string]struct {
		spec          *pb.Spec
		bars          int
		shown, hidden []string
	}{
		"own strategy": {
			&pb.Spec{Meta: pb.Meta_META_LOGISTIC}, 1500,
			[]string{"from your own strategy", "What does the meta-model rely on?"},
			[]string{"primary model?", "MDI", "Selection weight", "Loss per epoch", "Settings tried", "By symbol"},
		},
		"no approved trade, no importance": {
			&pb.Spec{Meta: pb.Meta_META_LOGISTIC, Threshold: &pb.ThresholdSpec{Value: proto.Float64(1)}, Evaluation: noImportance}, 1500,
			[]string{"Trades approved 0 of", "Share that paid " + none}, []string{"rely on", "Hit rate", "t-statistic"},
		},
		"price units": {
			&pb.Spec{Meta: pb.Meta_META_LOGISTIC, Returns: pb.Returns_RETURNS_DIFFERENCE, Evaluation: noImportance}, 1500,
			[]string{"gain, in price units", "price units charged"}, []string{" bps"},
		},
		"too little data": {
			&pb.Spec{Meta: pb.Meta_META_LOGISTIC}, 600,
			[]string{"Too little data", "do not earn it production"}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			v, err := train(c.spec, sim.Crossover(sim.Regimes(c.bars, 3)))
			if err != nil {
				t.Fatal(err)
			}
			expect(t, write(t, v), c.shown, c.hidden)
		})
	}
}

func TestLargestPageIsUnder3MB(t *testing.T) {
	page := write(t, largest(t))
	if len(page) >= 3e6 {
		t.Errorf("the page has %d bytes", len(page))
	}
	t.Log(len(page), "bytes")
	expect(t, page, []string{"The middle 9,500 of 10,000 are left out", "and 9,998 more", "All 500 rows"}, nil)
}

func TestOddReportsAreStillWritten(t *testing.T) {
	nan := float32(math.NaN())
	for name, spoil := range map[string]func(*pb.GateReport){
		"empty":          func(g *pb.GateReport) { g.Reset() },
		"only trades":    func(g *pb.GateReport) { g.Reset(); g.Unfiltered = &pb.Performance{Trades: 1} },
		"uneven lists":   func(g *pb.GateReport) { g.Equity.Time, g.RegimePath.Regime = g.Equity.Time[:1], []int32{-1, 99} },
		"uneven regimes": func(g *pb.GateReport) { g.MetaImportance.Features[0].RegimePermutations = nil },
		"short map":      func(g *pb.GateReport) { g.MetaImportance.Correlation = []float32{1} },
		"not numbers": func(g *pb.GateReport) {
			g.Equity.Filtered[3], g.Threshold, g.Edge.PValue = nan, math.Inf(1), math.NaN()
		},
		"the ends of all": func(g *pb.GateReport) {
			g.Equity.Time[0], g.Equity.Time[1], g.Threshold = math.MinInt64, math.MaxInt64, 1e308
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := complete(t)
			spoil(v.GetReport().GetGate())
			if !strings.Contains(words(write(t, v)), v.GetReport().GetSummary()) {
				t.Error("the verdict is missing")
			}
		})
	}
}

func TestAMissingOrUnknownReportIsRefused(t *testing.T) {
	for want, report := range map[string]*pb.Report{"without its report": nil, "does not know": {Summary: "from a later release"}} {
		if err := Write(io.Discard, &pb.GetVersionResponse{Report: report}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBarsShareTheirColumnsScale(t *testing.T) {
	table := newTable("value", "unused")
	table.add(bar("", 2, 1, 3), number(none))
	table.add(bar("", -1, -1, -1), number(none))
	f := table.figure(full, "", "")
	got := each(f.Rows, func(row []cell) extent { return *row[0].Bar })
	if want := []extent{{25, 75, 50, 100}, {0, 25, 0, 0}}; !slices.Equal(got, want) || len(f.Head) != 1 {
		t.Errorf("got %v under %v, want %v under one heading", got, f.Head, want)
	}
}

func TestFormats(t *testing.T) {
	labels := func(ticks []plot.Tick) string {
		return strings.Join(each(ticks, func(t plot.Tick) string { return t.Label }), "|")
	}
	over := func(d time.Duration) string {
		return labels(calendarTicks(float64(sim.Start.UnixNano()), float64(sim.Start.Add(d).UnixNano())))
	}
	for _, c := range [][2]string{
		{fixed(-0.004, 2), "0.00"}, {fixed(-1.26, 1), "−1.3"}, {count(1_002_030), "1,002,030"},
		{chance(0.36), "0.36"}, {chance(0.00271), "0.0027"}, {chance(0), "< 0.000001"},
		{units{}.amount(0.00411), "41.1 bps"}, {units{ofPrice: true}.amount(2.5e-7), "2.5e-07 price units"},
		{duration(durationpb.New(time.Hour)), "1h"}, {duration(durationpb.New(70 * time.Minute)), "1h10m"},
		{clip("ééééé", 3), "éé…"},
		{labels(roundTicks(-0.07, 0.12)), "−0.05|0.00|0.05|0.10"}, {labels(wholeTicks(1, 2)), "1|2"},
		{over(2 * time.Hour), "1 Jan 00:00|1 Jan 01:00|1 Jan 02:00"},
		{over(100 * 24 * time.Hour), "Jan 2015|Feb 2015|Mar 2015|Apr 2015"},
		{over(25 * 365 * 24 * time.Hour), "2015|2020|2025|2030|2035"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
