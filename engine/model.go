package engine

import (
	"context"
	"encoding/json"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
)

// A Model is a loaded version, of any kind. It is immutable and safe for
// concurrent use.
type Model struct {
	spec      *pb.Spec
	profile   *pb.Profile
	predictor predictor
	bytes     int64
}

// A predictor is the learned part of a model of some kind.
type predictor interface {
	predict(ctx context.Context, m *Model, data *pb.Dataset) (*pb.PredictResponse, error)
	// probe returns a few rows of outputs, which a load computes again as a check.
	probe(data *pb.Dataset) ([][]float32, error)
	// save writes the arrays, and returns the rest for the manifest, as JSON.
	save(a archive.Archive) (details any)
}

// A kind is how one kind of model is trained and loaded.
type kind struct {
	// resolve fills in the defaults of the kind's settings, and checks them.
	resolve func(c *specCheck, spec *pb.Spec)
	// train may fill in the parts of the resolved spec that depend on the data.
	train func(ctx context.Context, spec *pb.Spec, data *pb.Dataset, o TrainOptions) (*training, error)
	load  func(spec *pb.Spec, profile *pb.Profile, details json.RawMessage, a archive.Archive) (predictor, error)
}

func kindOf(spec *pb.Spec) kind {
	switch spec.GetKind() {
	case pb.Kind_KIND_VOLATILITY:
		return kind{resolveVolatility, trainVolatility, loadVolatility}
	case pb.Kind_KIND_FACTOR:
		return kind{resolveFactor, trainFactor, loadFactor}
	case pb.Kind_KIND_SENTIMENT:
		return kind{resolveSentiment, trainSentiment, loadSentiment}
	default:
		return kind{resolveGate, trainGate, loadGate}
	}
}

// A training is what training any kind of model gives.
type training struct {
	Trained
	spec      *pb.Spec
	predictor predictor
	probes    *pb.Dataset
}

// TrainOptions is what Train needs besides the spec and the data.
type TrainOptions struct {
	// Tries are the earlier ones under the model's name.
	Tries Tries
	// Trades asks for a gate's walk-forward trades.
	Trades bool
	// Sources are those that a gate's spec names.
	Sources Sources
	// Progress, if set, is told of each stage and the share of the work that is
	// done, one call at a time.
	Progress func(stage string, fraction float64)
}

// Trained is a new version.
type Trained struct {
	// File is what to store, for Load and Describe.
	File    []byte
	Profile *pb.Profile
	Report  *pb.Report
	Trades  *pb.ScoredTrades
}

// Train learns a model of the spec's kind, and judges it out of sample. It changes
// neither the spec nor the data.
func Train(ctx context.Context, spec *pb.Spec, data *pb.Dataset, o TrainOptions) (*Trained, error) {
	spec, err := Resolve(spec)
	if err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = func(string, float64) {}
	}
	t, err := kindOf(spec).train(ctx, spec, data, o)
	if err != nil {
		return nil, err
	}
	t.Profile.Kind = spec.GetKind()
	if t.File, err = encode(t); err != nil {
		return nil, err
	}
	return new(t.Trained), nil
}

// Profile says what the model is and needs. The caller must not change it.
func (m *Model) Profile() *pb.Profile { return m.profile }

// Bytes estimates the memory that the model holds.
func (m *Model) Bytes() int64 { return m.bytes }

// Predict runs the model over a dataset. The response names no model or version.
func (m *Model) Predict(ctx context.Context, data *pb.Dataset) (*pb.PredictResponse, error) {
	return m.predictor.predict(ctx, m, data)
}

func (m *Model) asGate() (*gate, error) {
	if g, ok := m.predictor.(*gate); ok {
		return g, nil
	}
	return nil, invalid("only a gate can judge an order, and this model is of %v", m.profile.GetKind())
}
