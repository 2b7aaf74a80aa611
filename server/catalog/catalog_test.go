package catalog_test

import (
	"errors"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/store"
)

func TestCopyAddsAVersionOnceAndOnlyIfItLoads(t *testing.T) {
	from, to := fixture.NewStore(t, "m"), fixture.NewStore(t)
	source := fixture.Must(from.Snapshot().Model("m").Version(2))
	for range 2 {
		v := fixture.Must(catalog.Copy(t.Context(), from.Store, to.Store, "m", store.Latest, "test"))
		if v.GetVersion() != 1 || v.GetDigest() != source.Digest || v.GetProfile().GetContract() == nil || len(v.GetAliases()) != 1 {
			t.Error(v)
		}
	}
	from.Change(store.Add("m", []byte("not a model"), store.Details{}))
	if _, err := catalog.Copy(t.Context(), from.Store, to.Store, "m", store.Latest, "test"); !errors.Is(err, archive.ErrDamaged) || to.Snapshot().Seq() != 1 {
		t.Error(err)
	}
}
