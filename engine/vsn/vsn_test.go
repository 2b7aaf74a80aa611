package vsn

import (
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/learn/learntest"
)

func TestConformance(t *testing.T) {
	o := Defaults()
	o.Width, o.Epochs, o.LearningRate, o.Dropout = 8, 12, 0.02, 0.1
	learntest.Run(t, o, func(a archive.Archive) (learn.Model, error) { return Load(a) })
}
