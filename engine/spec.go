package engine

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// Resolve checks a spec, which may be nil, and returns a copy with the defaults
// filled in. Those that depend on the data stay unset: the primary, the cost and
// the greatest age of a bar.
func Resolve(spec *pb.Spec) (*pb.Spec, error) {
	s := &pb.Spec{}
	proto.Merge(s, spec)
	var c specCheck
	c.known(s)
	s.Kind = cmp.Or(s.Kind, pb.Kind_KIND_GATE)
	s.Promote = cmp.Or(s.Promote, pb.Promote_PROMOTE_EARNED)
	s.Returns = cmp.Or(s.Returns, pb.Returns_RETURNS_RELATIVE)
	c.columns(s)
	kindOf(s).resolve(&c, s)
	if c.err != nil {
		return nil, c.err
	}
	return s, nil
}

func marshal(m proto.Message) []byte {
	// This fails only on text that is not UTF-8, which no decoded message holds.
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	return data
}

// specCheck keeps the first fault found in a spec.
type specCheck struct{ err error }

func (c *specCheck) require(holds bool, format string, args ...any) {
	if !holds && c.err == nil {
		c.err = invalid("spec: %s", fmt.Sprintf(format, args...))
	}
}

func within[T int32 | float64](c *specCheck, name string, lo, hi T, values ...T) {
	for _, v := range values {
		c.require(lo <= v && v <= hi, "%s is %v; it must be from %v to %v", name, v, lo, hi)
	}
}

// setting gives a field its default if it is unset, and checks its range.
func setting[T int32 | float64](c *specCheck, name string, field **T, fallback, lo, hi T) {
	if *field == nil {
		*field = &fallback
	}
	within(c, name, lo, hi, **field)
}

// section returns a part of the spec, which it creates if it is unset.
func section[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

// known refuses fields and enum values from a later version of the API, which
// would otherwise be ignored in silence.
func (c *specCheck) known(s *pb.Spec) {
	_ = protorange.Range(s.ProtoReflect(), func(v protopath.Values) error { // the visit never fails
		last := v.Index(-1)
		c.require(last.Step.Kind() != protopath.UnknownAccessStep, "it has a field that this version of Metagate does not know")
		if n, ok := last.Value.Interface().(protoreflect.EnumNumber); ok && last.Step.Kind() == protopath.FieldAccessStep {
			field := last.Step.FieldDescriptor()
			c.require(field.Enum().Values().ByNumber(n) != nil, "%s has no value %d", field.Name(), n)
		}
		return nil
	})
}

func (c *specCheck) columns(s *pb.Spec) {
	for _, names := range [][]string{s.Features, s.MetaFeatures, s.Categorical} {
		if c.require(len(names) <= MaxColumns, "a list names %d columns; the limit is %d", len(names), MaxColumns); c.err != nil {
			return
		}
		for i, name := range names {
			c.require(name != "" && !slices.Contains(names[:i], name), "the column name %q is empty or listed twice", name)
		}
	}
	inputs, lists := slices.Concat(s.Features, s.MetaFeatures), "features nor meta_features"
	if s.Kind == pb.Kind_KIND_VOLATILITY {
		inputs, lists = slices.Concat(s.Features, s.Volatility.GetStatic(), s.Volatility.GetKnown()), "features, volatility.static nor volatility.known"
	}
	for _, name := range s.Categorical {
		c.require(slices.Contains(inputs, name), "categorical names %q, which is in neither %s", name, lists)
	}
}
