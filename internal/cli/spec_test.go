package cli

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func TestASpecAndItsOverrides(t *testing.T) {
	got, want := &pb.Spec{}, &pb.Spec{}
	check(parseSpec(got, []byte(`
promote: never
primary: PRIMARY_LDA
cost_bps: 0
seed: 5
categorical: a
features: &columns [a, "b,c"]
meta_features: *columns
barrier: {alpha: 2.5, max_holding: 9}
trend.max_horizon: 12
session:
  open: 09:30
max_bar_age: 90m
`)))
	for _, setting := range []string{"returns=Difference", "barrier.alpha=3", "features=x, y", "search.alpha=[1, 2]", "seed=null", "categorical=", "trend={min_horizon: 3}"} {
		check(override(got, setting))
	}
	check(prototext.Unmarshal([]byte(`
		promote: PROMOTE_NEVER primary: PRIMARY_LDA returns: RETURNS_DIFFERENCE cost_bps: 0
		features: ["x", "y"] meta_features: ["a", "b,c"] barrier {alpha: 3 max_holding: 9} trend {min_horizon: 3 max_horizon: 12}
		session {open: "09:30"} max_bar_age {seconds: 5400} search {alpha: [1, 2]}`), want))
	if !proto.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestBadSpecsNameTheKeyAndTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"seed: 1\ncostBps: 2":       `line 2: unknown key "costBps"; did you mean cost_bps?`,
		"forest:\n  max_holding: 2": `line 2: unknown key "forest.max_holding"; did you mean barrier.max_holding?`,
		"seed.x: 1":                 `line 1: unknown key "seed.x"`,
		"seed: 1\nseed: 2":          "line 2: seed is set twice",
		"promote: sometimes":        `line 1: promote is "sometimes"; it must be one of earned, never, always`,
		"forest: {trees: 1.5}":      `line 1: forest.trees is "1.5"; it must be a whole number`,
		"forest: 100":               "line 1: forest takes keys and values",
		"seed: [1]":                 "line 1: seed takes plain values",
		"max_bar_age: 5":            "a duration such as",
		"- seed":                    "line 1: a spec takes keys and values",
		"seed: 1\n---\nseed: 2":     "more than one",
		"seed: 1\n\tkind: gate":     "line 2",
	} {
		if err := parseSpec(&pb.Spec{}, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func TestEveryKeyCanBeSetAndIsPrintedToReadBack(t *testing.T) {
	spec := &pb.Spec{}
	var set func(prefix string, fields protoreflect.FieldDescriptors)
	set = func(prefix string, fields protoreflect.FieldDescriptors) {
		for i := range fields.Len() {
			field, text := fields.Get(i), "1"
			switch {
			case isSection(field):
				set(prefix+field.TextName()+".", field.Message().Fields())
				continue
			case field.Enum() != nil:
				text = string(field.Enum().Values().Get(1).Name())
			case field.Message() != nil:
				text = "1h0m30s"
			case field.Kind() == protoreflect.StringKind:
				text = "a: #b"
			}
			check(override(spec, prefix+field.TextName()+"="+text))
		}
	}
	set("", spec.ProtoReflect().Descriptor().Fields())
	again := &pb.Spec{}
	check(parseSpec(again, must(yaml.Dump(specYAML(spec.ProtoReflect())))))
	if !proto.Equal(spec, again) || spec.GetVsn().GetWidth() != 1 {
		t.Errorf("printed %v\nread    %v", spec, again)
	}
}

func FuzzParseSpec(f *testing.F) {
	for _, text := range []string{"", "# nothing", "~", "barrier: &b {alpha: *b}", "features: [a, b]\nsearch.alpha: 1,2", "%d: x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = override(&pb.Spec{}, text)
		spec := &pb.Spec{}
		if parseSpec(spec, []byte(text)) != nil {
			return
		}
		if err := parseSpec(&pb.Spec{}, must(yaml.Dump(specYAML(spec.ProtoReflect())))); err != nil {
			t.Errorf("%v does not read back: %v", spec, err)
		}
	})
}
