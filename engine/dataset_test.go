package engine

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func TestMergeJoinsChunksByName(t *testing.T) {
	chunk := func(time int64, columns ...*pb.Column) *pb.Dataset {
		return proto.CloneOf(&pb.Dataset{
			Bars: []*pb.Bars{{Symbol: "A", Time: []int64{time}, Close: []float64{1}, Columns: columns}},
			Rows: &pb.Rows{Columns: columns},
		})
	}
	x, y := &pb.Column{Name: "x", Numbers: []float64{1}}, &pb.Column{Name: "y", Texts: []string{"a"}}
	data := &pb.Dataset{}
	for _, c := range []*pb.Dataset{chunk(1, x, y), nil, chunk(2, y, x)} {
		if err := Merge(data, c); err != nil {
			t.Fatal(err)
		}
	}
	want := chunk(1, &pb.Column{Name: "x", Numbers: []float64{1, 1}}, &pb.Column{Name: "y", Texts: []string{"a", "a"}})
	want.Bars[0].Time, want.Bars[0].Close = []int64{1, 2}, []float64{1, 1}
	if !proto.Equal(data, want) {
		t.Errorf("got %v", data)
	}
	wantInvalid(t, Merge(data, chunk(3, x)), "one part has the columns")
	wantInvalid(t, Merge(data, chunk(3, x, &pb.Column{Name: "y", Texts: []string{"a", "b"}})), "different lengths")
}

func TestSizeRefusesPastTheLimits(t *testing.T) {
	var size Size
	wide := &pb.Bars{Columns: make([]*pb.Column, MaxColumns+1)}
	wantInvalid(t, size.Add(dataOf(wide)), "the limit is 256")
	long := dataOf(&pb.Bars{Time: make([]int64, MaxBars/50)})
	for range 50 {
		if err := size.Add(long); err != nil {
			t.Fatal(err)
		}
	}
	wantInvalid(t, size.Add(long), "more than the limit of 50000000 rows")
}

func TestMemoryCoversWhatOtherKindsWereSeenToHold(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	texts := &pb.Column{Name: "text", Texts: slices.Repeat([]string{strings.Repeat("word ", 40)}, 30_000)}
	for _, c := range []struct {
		spec *pb.Spec
		data *pb.Dataset
		peak int64 // resident, on two cores
	}{
		{&pb.Spec{Kind: pb.Kind_KIND_SENTIMENT}, &pb.Dataset{Rows: &pb.Rows{Columns: []*pb.Column{texts}}}, 464 << 20},
		{volatilitySpec("", `"lookback": 252, "horizon": 5, "width": 64`), dataOf(&pb.Bars{Time: make([]int64, 891)}), 280 << 20},
	} {
		var size Size
		must(0, size.Add(c.data))
		if got := size.Memory(must(Resolve(c.spec)), Sources{}); got < c.peak || got > 2*c.peak {
			t.Errorf("%v: the estimate is %d MiB, and the peak was %d", c.spec.GetKind(), got>>20, c.peak>>20)
		}
	}
}
