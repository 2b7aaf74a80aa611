// Package catalog gives meaning to what a store holds: it describes, loads and
// copies versions.
//
// A version's summary in the store is a pb.Version with only its profile and
// promotion set, so that listings and the promotion rule read no model file.
package catalog

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/store"
)

// Summary returns what to store beside a new version.
func Summary(profile *pb.Profile, promotion *pb.Promotion) ([]byte, error) {
	return proto.Marshal(&pb.Version{Profile: profile, Promotion: promotion})
}

// Describe returns what is known of v, a version of m, without its file.
func Describe(m store.Model, v *store.Version) (*pb.Version, error) {
	d := &pb.Version{}
	if err := proto.Unmarshal(v.Summary, d); err != nil {
		return nil, about(v, fmt.Errorf("%w: its summary: %w", store.ErrDamaged, err))
	}
	d.Model, d.Version, d.Digest, d.SizeBytes = v.Model, int32(v.Number), v.Digest, v.Size
	d.CreateTime, d.Aliases = timestamppb.New(v.Created), m.AliasesOf(v.Number)
	if latest, _ := m.Resolve(store.Latest); latest == v {
		d.Aliases = append(d.Aliases, store.Latest)
	}
	return d, nil
}

// Read returns the spec and the report in the file of v.
func Read(ctx context.Context, st *store.Store, v *store.Version) (*engine.Description, error) {
	return decode(ctx, st, v, engine.Describe)
}

// Load returns v, checked and ready to answer.
func Load(ctx context.Context, st *store.Store, v *store.Version) (*engine.Model, error) {
	return decode(ctx, st, v, engine.Load)
}

func decode[T any](ctx context.Context, st *store.Store, v *store.Version, parse func([]byte) (*T, error)) (*T, error) {
	file, err := st.Read(ctx, v)
	if err != nil {
		return nil, err
	}
	result, err := parse(file)
	return result, about(v, err)
}

func about(v *store.Version, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("version %d of model %q: %w", v.Number, v.Model, err)
}

// Copy adds the version of a model that ref names in one store to the same model
// in another, under the next number there, and returns the copy. It refuses a
// version that does not load, and sets no alias. If the model already has a
// version with the same bytes, Copy returns that one.
func Copy(ctx context.Context, from, to *store.Store, model, ref, actor string) (*pb.Version, error) {
	source, err := from.Snapshot().Model(model).Resolve(ref)
	if err != nil {
		return nil, err
	}
	file, err := from.Read(ctx, source)
	if err != nil {
		return nil, err
	}
	loaded, err := engine.Load(file)
	if err != nil {
		return nil, about(source, err)
	}
	summary, err := Summary(loaded.Profile(), &pb.Promotion{Reason: "it was copied from another store"})
	if err != nil {
		return nil, err
	}
	twin := func(s *store.Snapshot) *store.Version {
		for _, v := range s.Model(model).Versions() {
			if v.Digest == source.Digest {
				return v
			}
		}
		return nil
	}
	after, err := to.Commit(ctx, actor, func(s *store.Snapshot) ([]store.Change, error) {
		if twin(s) != nil {
			return nil, nil
		}
		return []store.Change{store.Add(model, file, store.Details{Try: source.Try, Summary: summary})}, nil
	})
	if err != nil {
		return nil, err
	}
	return Describe(after.Model(model), twin(after))
}
