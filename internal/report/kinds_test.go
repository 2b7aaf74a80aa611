package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

// A sample is a version, and the number of charts on its page.
type sample struct {
	version *pb.GetVersionResponse
	charts  int
}

// samples train a version of each kind, once. Their names are hostile.
var samples = map[string]func() (sample, error){
	"volatility":  trainOnce(7, `kind: KIND_VOLATILITY target: "rv" volatility {lookback: 10 horizon: 3 epochs: 2}`, variances),
	"factor":      trainOnce(1, `kind: KIND_FACTOR target: "rv"`, variances),
	"sentiment":   trainOnce(1, `kind: KIND_SENTIMENT sentiment {epochs: 3}`, labelledTexts),
	"transformer": trainOnce(11, `primary: PRIMARY_TRANSFORMER meta: META_LOGISTIC cost_bps: 1 transformer {bars: 3 epochs: 1} forest {trees: 5} evaluation {windows: 1 importance_repeats: 0}`, market),
}

func trainOnce(charts int, settings string, data func(*rand.Rand) *pb.Dataset) func() (sample, error) {
	return sync.OnceValues(func() (s sample, err error) {
		spec := &pb.Spec{}
		if err := prototext.Unmarshal([]byte(settings), spec); err != nil {
			return s, err
		}
		if spec.GetTarget() != "" {
			spec.Features = []string{hostile}
		}
		s.version, err = trainOn(spec, data(rand.New(rand.NewPCG(1, 1))))
		s.charts = charts
		return s, err
	})
}

func sampleOf(t *testing.T, kind string) sample {
	t.Helper()
	s, err := samples[kind]()
	if err != nil {
		t.Fatal(err)
	}
	return sample{proto.CloneOf(s.version), s.charts}
}

func variances(rng *rand.Rand) *pb.Dataset {
	rv, driver := &pb.Column{Name: "rv"}, &pb.Column{Name: hostile}
	rows := &pb.Rows{Columns: []*pb.Column{rv, driver}}
	for i := range 600 {
		level := math.Sin(float64(i) / 30)
		rows.Time, rows.Symbol = append(rows.Time, sim.Start.AddDate(0, 0, i/2).UnixNano()), append(rows.Symbol, []string{hostile, "plain"}[i%2])
		rv.Numbers, driver.Numbers = append(rv.Numbers, math.Exp(level-9+0.3*rng.NormFloat64())), append(driver.Numbers, level)
	}
	return &pb.Dataset{Rows: rows}
}

func labelledTexts(rng *rand.Rand) *pb.Dataset {
	text, label := &pb.Column{Name: "text"}, &pb.Column{Name: "label"}
	for i := range 150 {
		text.Texts = append(text.Texts, fmt.Sprintf("%c%c profit %s", 'a'+rng.IntN(26), 'a'+rng.IntN(26), []string{"fell", "held", "rose"}[i%3]))
		label.Texts = append(label.Texts, []string{"negative", "neutral", "positive"}[i%3])
	}
	return &pb.Dataset{Rows: &pb.Rows{Columns: []*pb.Column{text, label}}}
}

func market(*rand.Rand) *pb.Dataset { return &pb.Dataset{Bars: []*pb.Bars{sim.Regimes(2000, 1)}} }

func TestEveryKindHasItsPage(t *testing.T) {
	for kind, shown := range map[string][]string{
		"volatility":  {"for the HAR", "Below P90", "moving average", "Step 3: " + hostile, "HAR's P50", "Past inputs", "Attention by lag", "Rows of each symbol at least 10"},
		"factor":      {"Out-of-sample R²", "Alpha and loadings", "Error against the penalty", "Columns " + hostile},
		"sentiment":   {"n-gram model", "discrete HMM", "Gaussian HMM", "LSTM", "blend", "Said neutral", "Columns text"},
		"transformer": {"Whole plans right Transformer", "Accuracy by step"},
	} {
		t.Run(kind, func(t *testing.T) {
			s := sampleOf(t, kind)
			page := write(t, s.version)
			expect(t, page, shown, nil)
			if charts := strings.Count(page, "</svg>"); charts != s.charts || strings.Contains(page, "<img") {
				t.Errorf("%d charts, want %d; or a name became markup", charts, s.charts)
			}
			if figures, captions := strings.Count(page, "<figure"), strings.Count(page, "<figcaption"); figures != captions {
				t.Errorf("%d figures have %d captions", figures, captions)
			}
		})
	}
}

func TestConfusionHasARowForWhatWasSaid(t *testing.T) {
	v := sampleOf(t, "sentiment").version
	r := v.GetReport().GetSentiment()
	r.Confusion, r.TestTexts = []int32{50, 20, 0, 10, 0, 0, 0, 0, 20}, 100
	expect(t, write(t, v), []string{"Said negative 50 (50.0%) 10 (10.0%) 0 (0.0%) Said neutral 20 (20.0%)"}, nil)
}

func TestAGateShowsItsAttribution(t *testing.T) {
	v := complete(t)
	expect(t, write(t, v), nil, []string{"exposure", "Transformer plan"})
	v.GetReport().GetGate().Attribution = &pb.Attribution{
		Days: 1200, MeanReturn: 0.003, R2: 0.25, Alpha: &pb.Loading{Name: "alpha", Estimate: 0.001},
		Exposures: []*pb.Loading{{Name: "Mkt-RF", Estimate: -0.5, StandardError: 0.125, TStatistic: -4, Contribution: 0.002}},
	}
	expect(t, write(t, v), []string{"1,200 days", "0.003 a day, of which 0.001 is alpha", "25.0%", "Mkt-RF −0.5 0.125 −4.0 0.002"}, nil)
}

func TestOddReportsOfOtherKindsAreStillWritten(t *testing.T) {
	for _, text := range []string{
		`volatility {}`, `factor {}`, `sentiment {}`, `gate {unfiltered {trades: 1} plan {plans: 1} attribution {}}`,
		`volatility {scores {coverage: 1} scores {step_losses: 1} fans {time: [1, 2] outcome: [0, -1] p10: 1 p50: [1e-300, 1e300]} attention: 0}`,
		`factor {test_rows: 1 penalty_errors {x: [0, 1] y: 1} penalty: 0}`,
		`sentiment {test_texts: 1 confusion: 1 scores {classifier: 99}}`,
	} {
		report := &pb.Report{}
		if err := prototext.Unmarshal([]byte(text), report); err != nil {
			t.Fatal(err)
		}
		expect(t, write(t, &pb.GetVersionResponse{Report: report}), []string{"What exactly is this version?"}, nil)
	}
}
