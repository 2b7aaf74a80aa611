package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/store"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newSuite() *testsuite.WorkflowTestSuite {
	suite := &testsuite.WorkflowTestSuite{}
	suite.SetLogger(logger{zap.NewNop().Sugar()})
	return suite
}

func model(name string, data ...string) Model {
	spec := &pb.Spec{
		Primary: pb.Primary_PRIMARY_LOGISTIC, Meta: pb.Meta_META_LOGISTIC,
		Evaluation: &pb.EvaluationSpec{Windows: new(int32(1)), Folds: new(int32(2)), ImportanceRepeats: new(int32(0))},
	}
	return Model{Name: name, Spec: must(proto.Marshal(spec)), Files: map[string][]string{Data: data}}
}

// newTrainer returns a trainer, and its store's folder. Each read gives another market, but the file "bad" none.
func newTrainer(t *testing.T) (*Trainer, string) {
	dir, reads := t.TempDir(), uint64(0)
	st := must(store.Open(t.Context(), dir, store.Options{}))
	t.Cleanup(func() { check(st.Close()) })
	return &Trainer{Store: st, Slots: 1, Read: func(_ *pb.Spec, _ []string, files map[string][]string) (*pb.Dataset, error) {
		if reads++; files[Data][0] == "bad" {
			return nil, errors.New("line 2 holds a private price")
		}
		return &pb.Dataset{Bars: []*pb.Bars{sim.Regimes(1500, reads)}}, nil
	}}, dir
}

func TestAPlanFollowsTheFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range strings.Fields("2024/a.csv 2025/a.csv 2025/b.csv 2025/c.csv 2025/[d].csv 2025/.e.csv 2025/f.txt g/g.csv g/h.csv") {
		check(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)))
	}
	each := model("m-<each>", "20*/<each>.csv")
	each.Files["trades"], each.Reader = []string{"trades/<each>.csv"}, []string{"symbol=<each>"}
	f := &Fleet{Name: "f", Models: []Model{
		model("m-b", "own.csv"), each, model("m-<each>", "2025/<each>.txt", "2024/<each>.csv"),
		model("same-<each>", "<each>/<each>.csv"), model("none-<each>", "2026/<each>.csv"),
	}}
	check(f.Check())
	var got []string
	for _, m := range must(new(Trainer).plan(t.Context(), f)) {
		got = append(got, fmt.Sprint(m.Name, " ", m.Files, m.Reader, m.Fault))
	}
	want := []string{
		"m-[d] map[data:[2025/[d].csv] trades:[trades/[d].csv]] [symbol=[d]]",
		"m-a map[data:[2024/a.csv]] []two patterns give this name",
		"m-b map[data:[own.csv]] []",
		"m-c map[data:[2025/c.csv] trades:[trades/c.csv]] [symbol=c]",
		"m-f map[data:[2025/f.txt]] []",
		"none-<each> map[] []no file matches 2026/<each>.csv",
		"same-g map[data:[g/g.csv]] []",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the plan is\n%s", strings.Join(got, "\n"))
	}
}

func TestAWildcardMatchesNoHiddenFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{".bars/2025/a.csv", ".bars/.trash/a.csv"} {
		check(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)))
	}
	if got := must(new(buckets).match(t.Context(), locate(".bars/*/a.csv"))); len(got) != 1 || got[0].key != ".bars/2025/a.csv" {
		t.Error(got)
	}
}

func TestARetryMakesNoSecondVersionEvenFromNewData(t *testing.T) {
	trainer, _ := newTrainer(t)
	for _, id := range []string{"monday", "monday", "tuesday"} {
		check(trainer.train(t.Context(), run{"f", id}, model("m", "good")))
	}
	if versions := trainer.Store.Snapshot().Model("m").Versions(); len(versions) != 2 {
		t.Errorf("two runs made %d versions", len(versions))
	}
}

func TestBadDataIsFinalAndStaysOutOfTemporal(t *testing.T) {
	trainer, dir := newTrainer(t)
	a, r := &activities{trainer: trainer, papers: must(openPapers(t.Context(), dir))}, run{"f", "1"}
	check(a.papers.write(t.Context(), r.planKey(), []Model{model("m", "bad")}))
	env := newSuite().NewTestActivityEnvironment()
	env.RegisterActivity(a)
	_, err := env.ExecuteActivity(trainActivity, task{r, 0})
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != faultType || strings.Contains(err.Error(), "private") {
		t.Errorf("Temporal was told: %v", err)
	}
	var reason string
	if check(a.papers.read(t.Context(), task{r, 0}.failureKey(), &reason)); !strings.Contains(reason, "private price") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestALocalRunStopsWithItsContext(t *testing.T) {
	trainer, _ := newTrainer(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := &Fleet{Name: "f", Models: []Model{model("a", "bad"), model("b", "good"), model("c", "good"), model("d", "good")}}
	r := must(trainer.Run(ctx, f, func(r *Report) {
		if r.Count(Unfinished) == 2 {
			cancel()
		}
	}))
	if r.State != Cancelled || r.Models[0].Result != Failed || r.Models[1].Version != 1 || r.Count(Unfinished) != 2 {
		t.Errorf("%+v", r)
	}
}
