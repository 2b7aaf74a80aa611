package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
)

// format numbers the layout of a version's file. docs/format.md describes it.
const format = 1

// A manifest is the part of a version's file that is JSON.
type manifest struct {
	Format  int             `json:"format"`
	Spec    json.RawMessage `json:"spec"`
	Profile json.RawMessage `json:"profile"`
	Details json.RawMessage `json:"details"`
}

func encode(t *training) ([]byte, error) {
	outputs, err := t.predictor.probe(t.probes)
	if err != nil {
		return nil, fmt.Errorf("probing the new model: %w", err)
	}
	a := archive.New()
	archive.Put(a, "report", marshal(t.Report))
	archive.Put(a, "probe.data", marshal(t.probes))
	archive.Put(a, "probe.outputs", slices.Concat(outputs...))

	m, names := manifest{Format: format}, protojson.MarshalOptions{UseProtoNames: true}
	var errs [4]error
	m.Spec, errs[0] = names.Marshal(t.spec)
	m.Profile, errs[1] = names.Marshal(t.Profile)
	m.Details, errs[2] = json.Marshal(t.predictor.save(a))
	var text []byte
	text, errs[3] = json.Marshal(m)
	return a.Encode(string(text)), errors.Join(errs[:]...)
}

// A Description is what a version's file says of itself.
type Description struct {
	Spec    *pb.Spec
	Profile *pb.Profile
	Report  *pb.Report
}

func open(file []byte) (a archive.Archive, d *Description, details json.RawMessage, err error) {
	a, text, err := archive.Decode(file)
	if err != nil {
		return a, nil, nil, err
	}
	var m manifest
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return a, nil, nil, damaged("manifest", err)
	}
	if m.Format != format {
		return a, nil, nil, fmt.Errorf("%w, or one from a later Metagate: its format is %d, and this one reads %d", archive.ErrDamaged, m.Format, format)
	}
	d = &Description{Spec: &pb.Spec{}, Profile: &pb.Profile{}}
	if err := errors.Join(protojson.Unmarshal(m.Spec, d.Spec), protojson.Unmarshal(m.Profile, d.Profile)); err != nil {
		return a, nil, nil, damaged("manifest", err)
	}
	return a, d, m.Details, nil
}

// damaged blames the file for an error, whatever that error blamed.
func damaged(part string, err error) error {
	if errors.Is(err, archive.ErrDamaged) {
		return err
	}
	return fmt.Errorf("%w: %s: %s", archive.ErrDamaged, part, err.Error())
}

// Describe reads a version's file without loading its model.
func Describe(file []byte) (*Description, error) {
	a, d, _, err := open(file)
	if err != nil {
		return nil, err
	}
	d.Report = &pb.Report{}
	if err := proto.Unmarshal(archive.Get[uint8](a, "report"), d.Report); err != nil {
		return nil, damaged("report", err)
	}
	return d, a.Err()
}

// Load makes a version's file ready to answer. It replays the file's probes, which
// shows that this build computes what the training did, and warms the model up.
// Every error matches archive.ErrDamaged.
func Load(file []byte) (*Model, error) {
	a, d, details, err := open(file)
	if err != nil {
		return nil, err
	}
	// A forest, the largest part, holds its nodes and a layout for speed: over three times its arrays.
	m := &Model{profile: d.Profile, bytes: 4*int64(len(file)) + 64<<10}
	if m.spec, err = Resolve(d.Spec); err != nil {
		return nil, damaged("manifest", err)
	}
	if m.predictor, err = kindOf(m.spec).load(m.spec, m.profile, details, a); err != nil {
		return nil, damaged("model", err)
	}
	if err := replayProbes(m.predictor, a); err != nil {
		return nil, damaged("probes", err)
	}
	return m, nil
}

// replayProbes fails if any output differs on most of the probes. Another processor
// rounds otherwise, and that can tip a split in a tree on one probe, but not on many.
func replayProbes(p predictor, a archive.Archive) error {
	const tolerance = 2e-3
	probes := &pb.Dataset{}
	if err := proto.Unmarshal(archive.Get[uint8](a, "probe.data"), probes); err != nil {
		return err
	}
	outputs, err := p.probe(probes)
	if err != nil {
		return err
	}
	if len(outputs) == 0 {
		return errors.New("there are none")
	}
	width := len(outputs[0])
	stored := archive.GetN[float32](a, "probe.outputs", len(outputs)*width)
	for j := 0; j < width && a.Err() == nil; j++ {
		differ := 0
		for i, row := range outputs {
			got, want := float64(row[j]), float64(stored[i*width+j])
			differ += int(bit(math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > tolerance*(1+math.Abs(want))))
		}
		a.Require(2*differ <= len(outputs), "probe.outputs: output %d is not what it was in training", j)
	}
	return a.Err()
}
