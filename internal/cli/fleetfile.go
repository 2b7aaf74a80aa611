package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/fleet"
)

// readFleet reads and checks a fleet's YAML file. Paths in it start at its folder.
func readFleet(path string) (*fleet.Fleet, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	f := &fleet.Fleet{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	if err := parseFleet(f, text, dir); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func parseFleet(f *fleet.Fleet, text []byte, dir string) error {
	var document yaml.Node
	if err := yaml.Load(text, &document); err != nil {
		return err
	}
	defaults, models := fleet.Model{Files: map[string][]string{}}, []*yaml.Node(nil)
	err := setters{
		"name":      parsedBy(&f.Name, verbatim, "a name"),
		"window":    parsedBy(&f.Window, strconv.Atoi, "a whole number"),
		"timeout":   parsedBy(&f.Timeout, time.ParseDuration, "a duration such as 90m"),
		"heartbeat": parsedBy(&f.Heartbeat, time.ParseDuration, "a duration such as 30s"),
		"defaults":  func(n *yaml.Node) error { return modelSetters(&defaults, dir).apply(n) },
		"models":    func(n *yaml.Node) error { models = oneOrMany(n); return nil },
	}.apply(document.Content[0])
	if err != nil {
		return err
	}
	for _, n := range models {
		m := defaults
		m.Reader, m.Files = slices.Clone(m.Reader), maps.Clone(m.Files)
		keys := modelSetters(&m, dir)
		keys["name"] = parsedBy(&m.Name, verbatim, "a name")
		if err := keys.apply(n); err != nil {
			return err
		}
		spec := &pb.Spec{}
		if err := proto.Unmarshal(m.Spec, spec); err != nil {
			return err
		}
		if _, err := engine.Resolve(spec); err != nil {
			return fault(n, "%w", err)
		}
		f.Models = append(f.Models, m)
	}
	return f.Check()
}

// setters take the value of each key that a mapping may have.
type setters map[string]func(*yaml.Node) error

func (s setters) apply(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return fault(n, "keys and values must stand here")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], cmp.Or(pair[1].Alias, pair[1])
		switch set := s[key.Value]; {
		case set == nil:
			return fault(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(s)), ", "))
		case seen[key.Value]:
			return fault(key, "%s is set twice", key.Value)
		default:
			if err := set(value); err != nil {
				return err
			}
		}
		seen[key.Value] = true
	}
	return nil
}

func verbatim(s string) (string, error) { return s, nil }

// parsedBy returns the setter of one plain value.
func parsedBy[T any](to *T, parse func(string) (T, error), want string) func(*yaml.Node) error {
	return func(n *yaml.Node) (err error) {
		if *to, err = parse(n.Value); err != nil || n.Kind != yaml.ScalarNode || isNull(n) {
			return fault(n, "%s must stand here", want)
		}
		return nil
	}
}

// oneOrMany returns the items of a list, or else the node itself.
func oneOrMany(n *yaml.Node) (nodes []*yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		nodes = append(nodes, cmp.Or(item.Alias, item))
	}
	return nodes
}

// modelSetters lay a model's keys over what it has: spec and reader key by key, and files table by table.
func modelSetters(m *fleet.Model, dir string) setters {
	s := setters{"reader": readerSetters(m).apply, "spec": func(n *yaml.Node) (err error) {
		spec := &pb.Spec{}
		if err := cmp.Or(proto.Unmarshal(m.Spec, spec), setFields(spec.ProtoReflect(), "", n)); err != nil {
			return err
		}
		m.Spec, err = proto.Marshal(spec)
		return err
	}}
	for _, table := range []string{fleet.Data, "trades", "headlines", "factors", "vectors"} {
		s[table] = func(n *yaml.Node) error {
			m.Files[table] = nil
			for _, item := range oneOrMany(n) {
				var path string
				if err := parsedBy(&path, verbatim, "a path or URL")(item); err != nil {
					return err
				}
				if filepath.IsAbs(path) {
					path = filepath.Clean(path) // as the paths that a pattern finds are
				} else if !strings.Contains(path, "://") {
					path = filepath.Join(dir, path)
				}
				m.Files[table] = append(m.Files[table], path)
			}
			return nil
		}
	}
	return s
}

// readerSetters have a key for each flag of inputFlags, and add that flag to the model's options.
func readerSetters(m *fleet.Model) setters {
	s := setters{}
	_, flags := fleetInput()
	flags.VisitAll(func(f *pflag.Flag) {
		key := strings.ReplaceAll(f.Name, "-", "_")
		s[key] = func(n *yaml.Node) error {
			for _, item := range oneOrMany(n) {
				unpaired := f.Value.Type() == "stringArray" && !strings.Contains(item.Value, "=")
				if item.Kind != yaml.ScalarNode || unpaired || f.Value.Set(item.Value) != nil {
					return fault(item, "%s takes what --%s does: %s", key, f.Name, strings.ReplaceAll(f.Usage, "`", ""))
				}
				m.Reader = append(m.Reader, "--"+f.Name+"="+item.Value)
			}
			return nil
		}
	})
	return s
}

// fleetInput returns an input that makes no notes, and the flags that set it.
func fleetInput() (*input, *pflag.FlagSet) {
	var cmd cobra.Command
	return (&app{stderr: io.Discard}).inputFlags(&cmd), cmd.Flags()
}

// readFleetData reads the files of a fleet's model as train does.
func readFleetData(spec *pb.Spec, options []string, files map[string][]string) (*pb.Dataset, error) {
	in, flags := fleetInput()
	if err := flags.Parse(options); err != nil {
		return nil, err
	}
	in.trades, in.headlines, in.factors, in.vectors = files["trades"], files["headlines"], files["factors"], files["vectors"]
	return in.dataset(spec, files[fleet.Data])
}
