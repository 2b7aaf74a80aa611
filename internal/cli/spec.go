package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// specFlags are the flags that make a spec.
type specFlags struct {
	file, costBps string
	settings      []string
}

func (f *specFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "spec", "", "a YAML `file` of settings")
	flags.StringArrayVar(&f.settings, "set", nil, "override one setting, as `key=value`: barrier.alpha=3, meta_features=vix,spread")
	flags.StringVar(&f.costBps, "cost-bps", "", "the cost of a round trip in basis `points`; short for --set cost_bps=")
}

func (f *specFlags) spec() (*pb.Spec, error) {
	spec := &pb.Spec{}
	if f.file != "" {
		text, err := os.ReadFile(f.file)
		if err != nil {
			return nil, err
		}
		if err := parseSpec(spec, text); err != nil {
			return nil, fmt.Errorf("%s: %w", f.file, err)
		}
	}
	if f.costBps != "" {
		if err := override(spec, "cost_bps="+f.costBps); err != nil {
			return nil, usageError("--cost-bps: %w", err)
		}
	}
	for _, setting := range f.settings {
		if err := override(spec, setting); err != nil {
			return nil, usageError("--set: %w", err)
		}
	}
	return spec, nil
}

// parseSpec reads YAML whose keys are the spec's field names.
func parseSpec(spec *pb.Spec, text []byte) error {
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil || len(documents) == 0 {
		return plainYAMLError(err)
	}
	if len(documents) > 1 {
		return errors.New("there is more than one YAML document")
	}
	if root := documents[0].Content[0]; !isNull(root) {
		return setFields(spec.ProtoReflect(), "", root)
	}
	return nil
}

// override applies key=value, where the key may be a path such as barrier.alpha.
func override(spec *pb.Spec, setting string) error {
	key, text, ok := strings.Cut(setting, "=")
	if !ok {
		return fmt.Errorf("%q is not key=value", setting)
	}
	value := scalar(text)
	if text == "null" || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		if err := yaml.Load([]byte(text), value); err != nil {
			return fmt.Errorf("%s: %w", key, plainYAMLError(err))
		}
		value = value.Content[0]
	}
	return setFields(spec.ProtoReflect(), "", mapping(scalar(key), value))
}

// plainYAMLError drops the parser's account of its own stages.
func plainYAMLError(err error) error {
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		return fault(&yaml.Node{Line: e.Mark.Line}, "%s", e.Message)
	}
	return err
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func mapping(pairs ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: pairs}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// fault names the line of a node, if it came from a file.
func fault(n *yaml.Node, format string, args ...any) error {
	if n.Line > 0 {
		format = fmt.Sprintf("line %d: %s", n.Line, format)
	}
	return fmt.Errorf(format, args...)
}

// setFields sets the fields that a mapping names. Prefix is the message's path and a dot.
func setFields(m protoreflect.Message, prefix string, n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return fault(n, "%s takes keys and values", cmp.Or(strings.TrimSuffix(prefix, "."), "a spec"))
	}
	seen := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], cmp.Or(n.Content[i+1].Alias, n.Content[i+1])
		if seen[key.Value] {
			return fault(key, "%s is set twice", prefix+key.Value)
		}
		seen[key.Value] = true
		name, rest, dotted := strings.Cut(key.Value, ".")
		field := m.Descriptor().Fields().ByName(protoreflect.Name(name))
		if field == nil || dotted && !isSection(field) {
			return fault(key, "unknown key %q; did you mean %s?", prefix+key.Value, nearestKey(prefix+key.Value))
		}
		if dotted {
			value = mapping(&yaml.Node{Kind: yaml.ScalarNode, Value: rest, Line: key.Line}, value)
		}
		if err := setField(m, field, prefix+name, value); err != nil {
			return err
		}
	}
	return nil
}

// isSection reports whether a field holds further keys.
func isSection(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().ParentFile().Package() == field.ParentFile().Package()
}

func setField(m protoreflect.Message, field protoreflect.FieldDescriptor, key string, n *yaml.Node) error {
	switch {
	case isNull(n):
		m.Clear(field)
		return nil
	case isSection(field):
		return setFields(m.Mutable(field).Message(), key+".", n)
	}
	m.Clear(field)
	for _, item := range items(field, n) {
		v, want := parseValue(field, item.Value)
		switch {
		case item.Kind != yaml.ScalarNode:
			return fault(item, "%s takes plain values, not keys or an inner list", key)
		case want != "":
			return fault(item, "%s is %q; it must be %s", key, item.Value, want)
		case field.IsList():
			m.Mutable(field).List().Append(v)
		default:
			m.Set(field, v)
		}
	}
	return nil
}

// items returns a field's values. Those of a list may be one text, with commas between.
func items(field protoreflect.FieldDescriptor, n *yaml.Node) (all []*yaml.Node) {
	switch {
	case field.IsList() && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			all = append(all, cmp.Or(item.Alias, item))
		}
	case field.IsList() && n.Kind == yaml.ScalarNode:
		for text := range strings.FieldsFuncSeq(n.Value, func(r rune) bool { return r == ',' }) {
			all = append(all, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(text), Line: n.Line})
		}
	default:
		all = append(all, n)
	}
	return all
}

// parseValue returns the value of a text or, if it has none, what the field wants.
func parseValue(field protoreflect.FieldDescriptor, text string) (v protoreflect.Value, want string) {
	parsed := func(value any, err error, want string) (protoreflect.Value, string) {
		if err != nil {
			return protoreflect.Value{}, want
		}
		return protoreflect.ValueOf(value), ""
	}
	switch field.Kind() {
	case protoreflect.BoolKind:
		b, err := strconv.ParseBool(text)
		return parsed(b, err, "true or false")
	case protoreflect.Int32Kind:
		n, err := strconv.ParseInt(text, 10, 32)
		return parsed(int32(n), err, "a whole number that fits 32 bits")
	case protoreflect.Int64Kind:
		n, err := strconv.ParseInt(text, 10, 64)
		return parsed(n, err, "a whole number that fits 64 bits")
	case protoreflect.DoubleKind:
		x, err := strconv.ParseFloat(text, 64)
		return parsed(x, err, "a number")
	case protoreflect.MessageKind:
		d, err := time.ParseDuration(text)
		return parsed(durationpb.New(d).ProtoReflect(), err, "a duration such as 90s, 15m or 48h")
	case protoreflect.EnumKind:
		return parseEnum(field.Enum(), text)
	}
	return protoreflect.ValueOfString(text), ""
}

// parseEnum takes a value's name in any case, with or without its enum's.
func parseEnum(enum protoreflect.EnumDescriptor, text string) (v protoreflect.Value, want string) {
	var names []string
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		name := shortName(enum, string(value.Name()))
		if name == shortName(enum, strings.ToUpper(strings.ReplaceAll(text, "-", "_"))) {
			return protoreflect.ValueOfEnum(value.Number()), ""
		}
		names = append(names, name)
	}
	return v, "one of " + strings.Join(names[1:], ", ")
}

// nearestKey returns the spec's key that is most like an unknown one, which may be
// misspelt or in the wrong section.
func nearestKey(unknown string) (nearest string) {
	unknown = strings.ToLower(fmt.Sprintf("%.64s", unknown))
	last, least := unknown[strings.LastIndex(unknown, ".")+1:], -1
	var visit func(prefix string, fields protoreflect.FieldDescriptors)
	visit = func(prefix string, fields protoreflect.FieldDescriptors) {
		for i := range fields.Len() {
			field := fields.Get(i)
			name := string(field.Name())
			distance := min(levenshtein.ComputeDistance(unknown, prefix+name), levenshtein.ComputeDistance(last, name)+1)
			if least < 0 || distance < least {
				nearest, least = prefix+name, distance
			}
			if isSection(field) {
				visit(prefix+name+".", field.Message().Fields())
			}
		}
	}
	visit("", new(pb.Spec).ProtoReflect().Descriptor().Fields())
	return nearest
}

// specYAML returns the fields that are set, in the form that parseSpec reads.
func specYAML(m protoreflect.Message) *yaml.Node {
	n := mapping()
	for i := range m.Descriptor().Fields().Len() {
		field := m.Descriptor().Fields().Get(i)
		if !m.Has(field) {
			continue
		}
		value := &yaml.Node{Kind: yaml.SequenceNode}
		if field.IsList() {
			for j := range m.Get(field).List().Len() {
				value.Content = append(value.Content, valueYAML(field, m.Get(field).List().Get(j)))
			}
		} else {
			value = valueYAML(field, m.Get(field))
		}
		value.Style |= yaml.FlowStyle
		n.Content = append(n.Content, scalar(string(field.Name())), value)
	}
	return n
}

func valueYAML(field protoreflect.FieldDescriptor, v protoreflect.Value) *yaml.Node {
	switch {
	case isSection(field):
		return specYAML(v.Message())
	case field.Message() != nil:
		return scalar(duration(v.Message().Interface().(*durationpb.Duration)))
	case field.Enum() != nil && field.Enum().Values().ByNumber(v.Enum()) != nil:
		return scalar(shortName(field.Enum(), string(field.Enum().Values().ByNumber(v.Enum()).Name())))
	case field.Kind() == protoreflect.StringKind:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v.String()}
	}
	return scalar(v.String())
}

// duration writes a duration without its zero minutes and seconds.
func duration(d *durationpb.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.AsDuration().String())
}
