package forest

import (
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/learn/learntest"
)

func TestConformance(t *testing.T) {
	o := Defaults()
	o.Trees = 21
	learntest.Run(t, o, func(a archive.Archive) (learn.Model, error) { return Load(a) })
}
