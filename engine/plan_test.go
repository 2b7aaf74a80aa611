package engine

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/learn/learntest"
	"github.com/metagate/metagate/engine/transformer"
	"github.com/metagate/metagate/internal/sim"
)

// planning returns a quick spec with a small Transformer, and any more of its settings.
func planning(settings string) *pb.Spec {
	return quick(`{"primary": "PRIMARY_TRANSFORMER", "cost_bps": 0, "evaluation": {"folds": 2},
		"transformer": {"bars": 6, "steps": 3, "width": 8, "heads": 1` + settings + `}}`)
}

// planner is a gate with sampled plans that are often Neutral, trained on the first
// 2,000 of its bars.
var planner = sync.OnceValue(func() (e struct {
	*Trained
	model *Model
	bars  *pb.Bars
},
) {
	e.bars = named("SIM", sim.Regimes(3000, 1))
	spec := planning(`, "sample": true, "neutral_t": 6, "learning_rate": 0.01`)
	e.Trained = must(Train(context.Background(), spec, dataOf(sim.Slice(e.bars, 0, 2000)), TrainOptions{}))
	e.model = must(Load(e.File))
	return e
})

func TestATransformerDecidesFromItsLookbackAlone(t *testing.T) {
	e := planner()
	first := int(e.Profile.GetContract().GetLookback()) - 1
	if want := int(example().Profile.GetContract().GetLookback()) + 5; first+1 != want {
		t.Errorf("the lookback is %d, want %d", first+1, want)
	}
	whole, part := decisionsOn(t, e.model, dataOf(e.bars)), decisionsOn(t, e.model, dataOf(sim.Slice(e.bars, 1234, 2500)))
	if !slices.Equal(part.MetaProbability, whole.MetaProbability[1234:2500-first]) ||
		!slices.Equal(part.Plans.Position, whole.Plans.Position[3*1234:3*(2500-first)]) {
		t.Fatal("a slice of the history decides otherwise")
	}
	for bar := 2000; bar < 3000; bar += 10 {
		req, i := &pb.FilterRequest{Bars: sim.Slice(e.bars, bar-first, bar+1)}, bar-first
		got, features, err := e.model.Filter(req, time.Unix(0, e.bars.Time[bar]).Add(time.Hour), nil)
		if err != nil || got.GetMetaProbability() != whole.MetaProbability[i] || got.GetPrimaryProbability() != whole.PrimaryProbability[i] {
			t.Fatalf("bar %d: %v, %v", bar, got, err)
		}
		got.ProfitPrice, got.StopPrice, got.MaxHolding = 0, 0, 0
		if again := must(e.model.Replay(features, got.GetThreshold())); !proto.Equal(again, got) {
			t.Fatalf("replayed %v, want %v", again, got)
		}
	}
}

func TestATransformerDecidesWithoutAllocating(t *testing.T) {
	if learntest.Racing {
		t.Skip("the race detector allocates")
	}
	s, out, orders := seriesOf(planner().bars), make([]Decision, 1), []Order{{Bar: 255}}
	if n := testing.AllocsPerRun(100, func() { _ = planner().model.Decide(out, &s, orders, nil) }); n != 0 || out[0].PrimaryProbability == 0 {
		t.Errorf("%v allocations for %v", n, out[0])
	}
}

func TestARowCarriesTheEarlierBarsPatterns(t *testing.T) {
	e := planner()
	inputsAt := func(bar int) map[string]float64 {
		values := map[string]float64{}
		for _, in := range must(filterAtClose(e.model, &pb.FilterRequest{Bars: sim.Slice(e.bars, 0, bar+1), Explain: true})).GetPrimaryInputs() {
			values[in.GetName()] = in.GetValue()
		}
		return values
	}
	now := inputsAt(500)
	if now["rsi(7)[-1]"] != inputsAt(499)["rsi(7)"] || now["drift(48)[-5]"] != inputsAt(495)["drift(48)"] || now["rsi(7)[-1]"] == now["rsi(7)"] {
		t.Error(now)
	}
	for _, in := range e.model.Inputs() {
		if in.Name == "rsi(7)" && len(in.Edges) == 0 || in.Name == "rsi(7)[-1]" && len(in.Edges) > 0 {
			t.Errorf("%s has the edges %v", in.Name, in.Edges)
		}
	}
}

func TestAPlanStartsWithTheSide(t *testing.T) {
	e := planner()
	d := must(e.model.Predict(t.Context(), dataOf(e.bars, named("UNKNOWN", sim.Noise(300, 1))))).GetGate().GetDecisions()
	p, sides, unlikely := d[0].GetPlans(), map[int32]bool{}, 0
	for at, position := range p.GetPosition() {
		odds := []float32{p.ShortProbability[at], p.NeutralProbability[at], p.LongProbability[at]}
		likeliest := odds[position+1] == slices.Max(odds)
		if math.Abs(float64(odds[0]+odds[1]+odds[2]-1)) > 1e-5 || at%3 == 0 && (!likeliest || position != d[0].PrimarySignal[at/3]) {
			t.Fatalf("step %d is %d, with probabilities %v", at, position, odds)
		}
		sides[d[0].PrimarySignal[at/3]], unlikely = true, unlikely+int(bit(!likeliest))
	}
	if len(p.GetPosition()) != 3*len(d[0].GetTime()) || !sides[0] || len(sides) < 2 || unlikely == 0 {
		t.Errorf("%d steps, of which %d are not the likeliest, with the sides %v", len(p.GetPosition()), unlikely, sides)
	}
	if unknown := d[1].GetPlans().GetLongProbability(); len(unknown) != 3*len(d[1].GetTime()) || slices.Max(unknown) != 0 {
		t.Errorf("an unknown symbol has the probabilities %v", unknown)
	}
}

func TestNoTargetReadsABarAfterItsPurge(t *testing.T) {
	spec := must(Resolve(planning(``)))
	lessonOn := func(b *pb.Bars) (*lesson, []transformer.Position) {
		h, f := must(newHistory(spec, dataOf(b), 0)), &fitted{spec: spec}
		if err := f.studyMarkets(t.Context(), h); err != nil {
			t.Fatal(err)
		}
		return f.primaryLesson(must(f.examples(t.Context(), h)), f.primary)
	}
	b := sim.Noise(600, 2)
	l, plans := lessonOn(b)
	labels, _ := trendOf(spec).Forward(b.Close)
	for row := range l.Y {
		bar, _ := slices.BinarySearch(b.Time, l.start[row])
		last := bar + 2 + 20
		if resolved := last < 600; resolved != (l.Weight[row] > 0) || resolved && l.end[row] != b.Time[last] {
			t.Fatalf("bar %d has a weight of %v, and is purged to %v", bar, l.Weight[row], time.Unix(0, l.end[row]))
		}
		for step := 0; step < 3 && last < 600; step++ {
			if got, label := plans[3*row+step], labels[bar+step]; (got == transformer.Long) != (label > 3) || (got == transformer.Short) != (label < -3) {
				t.Fatalf("step %d of bar %d is %d, for a t of %v", step, bar, got, label)
			}
		}
	}
}

func TestPlansAreScoredOnEveryResolvedWalkForwardBar(t *testing.T) {
	// The labels of a slow wave can be learned, and none is Neutral.
	var closes []float64
	for i := range 2000 {
		closes = append(closes, 100+math.Sin(float64(i)/30))
	}
	spec := planning(`, "neutral_t": 0, "learning_rate": 0.02`)
	spec.Evaluation.Windows, spec.Evaluation.ImportanceRepeats = new(int32(2)), new(int32(1))
	trained, _ := trainOn(t, spec, dataOf(closesOnly(closes...)))
	g := trained.Report.GetGate()
	if want := int32(2000 - 1399 - 22); g.GetPlan().GetPlans() != want || g.GetPrimaryImportance() != nil || g.GetMetaImportance() == nil {
		t.Errorf("%d plans, want %d, with the meta-model's importance alone", g.GetPlan().GetPlans(), want)
	}
	for _, a := range []*pb.PlanAccuracy{g.GetPlan().GetTransformer(), g.GetPlan().GetForest()} {
		steps := a.GetStepAccuracy()
		if a.GetSequenceAccuracy() < 0.85 || a.GetSequenceAccuracy() > slices.Min(steps)+1e-9 || math.Abs(3*a.GetAccuracy()-steps[0]-steps[1]-steps[2]) > 1e-9 {
			t.Error(a)
		}
	}
}

func TestATransformerIsTheSameAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	spec, b := planning(``), sim.Regimes(800, 3)
	spec.Features, spec.Categorical = []string{"amount", "kind"}, []string{"kind"}
	b.Columns = []*pb.Column{{Name: "amount", Numbers: slices.Clone(b.Volume)}, {Name: "kind", Texts: slices.Repeat([]string{"a", "b"}, 400)}}
	b.Columns[0].Numbers[400] = math.NaN()
	serial, m := trainOn(t, spec, dataOf(b))
	runtime.GOMAXPROCS(4)
	if parallel, _ := trainOn(t, spec, dataOf(b)); !bytes.Equal(serial.File, parallel.File) {
		t.Error("the files differ")
	}
	// The order's own values are enough, since the earlier bars' are not read.
	req := &pb.FilterRequest{Bars: sim.Regimes(800, 3), Features: map[string]float64{"amount": b.Volume[799]}, Categories: map[string]string{"kind": "b"}}
	if p := decisionsOn(t, m, dataOf(b)).GetPrimaryProbability(); must(filterAtClose(m, req)).GetPrimaryProbability() != p[len(p)-1] {
		t.Error("columns sent with the order decide otherwise")
	}
}

func TestATransformerFindsNoEdgeInNoise(t *testing.T) {
	edges := 0
	for seed := range uint64(10) {
		trained, _ := trainOn(t, planning(``), dataOf(sim.Noise(2000, seed)))
		edges += int(bit(trained.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE))
	}
	if edges > 1 {
		t.Errorf("%d of 10 were not denied", edges)
	}
}

func TestBadTransformerSettingsAreNamed(t *testing.T) {
	for want, spec := range map[string]string{
		"transformer goes with PRIMARY_TRANSFORMER": `{"transformer": {"bars": 5}}`,
		"transformer.heads is 3; it must divide":    `{"primary": "PRIMARY_TRANSFORMER", "transformer": {"heads": 3}}`,
		"transformer.heads is 0":                    `{"primary": "PRIMARY_TRANSFORMER", "transformer": {"heads": 0}}`,
		"transformer.steps is 33":                   `{"primary": "PRIMARY_TRANSFORMER", "transformer": {"steps": 33}}`,
		"selection is not for":                      `{"primary": "PRIMARY_TRANSFORMER", "selection": {"method": "SELECTION_CORRELATION"}}`,
	} {
		_, err := Resolve(quick(spec))
		wantInvalid(t, err, want)
	}
}

func BenchmarkFilterWithATransformer(b *testing.B) {
	bars := sim.Regimes(1500, 1)
	m := must(Load(must(Train(b.Context(), quick(`{"primary": "PRIMARY_TRANSFORMER"}`), dataOf(bars), TrainOptions{})).File))
	req := &pb.FilterRequest{Bars: sim.Slice(bars, 1000, 1256)}
	for b.Loop() {
		must(filterAtClose(m, req))
	}
}
