package engine

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/classify"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/importance"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/vsn"
)

// A family is a kind of classifier that can be the primary or the meta-model.
type family struct {
	name    string
	learner func(*pb.Spec) learn.Learner
	load    func(archive.Archive) (learn.Model, error)
	// vary lists the candidates of a search, if the family has settings to search.
	vary func(*pb.Spec) []candidate
}

var (
	forests  = family{"random forest", forestOf, asModel(forest.Load), varyForest}
	networks = family{"Variable Selection Network", vsnOf, asModel(vsn.Load), nil}
	logistic = family{"logistic regression", func(s *pb.Spec) learn.Learner {
		return classify.Logistic{Penalty: s.GetClassifier().GetPenalty()}
	}, classify.Load, varyPenalty}
	svm = family{"linear SVM", func(s *pb.Spec) learn.Learner {
		return classify.SVM{Penalty: s.GetClassifier().GetPenalty()}
	}, classify.Load, varyPenalty}
	neighbours = family{"k-nearest neighbours", func(s *pb.Spec) learn.Learner {
		return classify.Neighbours{K: int(s.GetClassifier().GetNeighbours())}
	}, classify.Load, nil}
	lda      = family{"LDA", func(*pb.Spec) learn.Learner { return classify.LDA{} }, classify.Load, nil}
	qda      = family{"QDA", func(*pb.Spec) learn.Learner { return classify.QDA{} }, classify.Load, nil}
	centroid = family{"nearest centroid", func(*pb.Spec) learn.Learner { return classify.Centroid{} }, classify.Load, nil}
)

var primaries = map[pb.Primary]family{
	pb.Primary_PRIMARY_FOREST: forests, pb.Primary_PRIMARY_LOGISTIC: logistic, pb.Primary_PRIMARY_LDA: lda,
	pb.Primary_PRIMARY_QDA: qda, pb.Primary_PRIMARY_NEIGHBOURS: neighbours, pb.Primary_PRIMARY_CENTROID: centroid,
	pb.Primary_PRIMARY_SVM: svm, pb.Primary_PRIMARY_TRANSFORMER: transformers,
}

var metas = map[pb.Meta]family{
	pb.Meta_META_FOREST: forests, pb.Meta_META_VSN: networks, pb.Meta_META_LOGISTIC: logistic, pb.Meta_META_LDA: lda,
	pb.Meta_META_QDA: qda, pb.Meta_META_NEIGHBOURS: neighbours, pb.Meta_META_CENTROID: centroid, pb.Meta_META_SVM: svm,
}

// primaryFamily returns the primary's family, behind any selection of features.
func primaryFamily(spec *pb.Spec) family {
	inner, selection := primaries[spec.GetPrimary()], spec.GetSelection()
	if selection.GetMethod() == pb.Selection_SELECTION_UNSPECIFIED {
		return inner
	}
	outer := inner
	outer.load = func(a archive.Archive) (learn.Model, error) { return importance.LoadSelected(a, inner.load) }
	outer.learner = func(s *pb.Spec) learn.Learner {
		if selection.GetMethod() == pb.Selection_SELECTION_CORRELATION {
			return importance.ByCorrelation{Learner: inner.learner(s), Keep: int(selection.GetKeep())}
		}
		return importance.ByCluster{Learner: inner.learner(s), MinShare: selection.GetMinShare()}
	}
	return outer
}

// baselineFamilies returns the meta-models that the report compares the chosen one with.
func baselineFamilies(spec *pb.Spec) (others []family) {
	for _, meta := range slices.Sorted(maps.Keys(metas)) {
		if meta != spec.GetMeta() && (meta == pb.Meta_META_LOGISTIC || spec.GetEvaluation().GetAllBaselines()) {
			others = append(others, metas[meta])
		}
	}
	return others
}

func asModel[M learn.Model](load func(archive.Archive) (M, error)) func(archive.Archive) (learn.Model, error) {
	return func(a archive.Archive) (learn.Model, error) { return load(a) }
}

var criteria = map[pb.Criterion]forest.Criterion{
	pb.Criterion_CRITERION_ENTROPY: forest.Entropy, pb.Criterion_CRITERION_GINI: forest.Gini,
	pb.Criterion_CRITERION_MISCLASSIFICATION: forest.Misclassification,
}

func forestOf(spec *pb.Spec) learn.Learner {
	s, o := spec.GetForest(), forest.Defaults()
	o.Trees, o.MaxDepth, o.MinLeaf, o.MinSplit = int(s.GetTrees()), int(s.GetMaxDepth()), int(s.GetMinLeaf()), int(s.GetMinSplit())
	o.SplitFeatures, o.Criterion = int(s.GetSplitFeatures()), criteria[s.GetCriterion()]
	o.SampleShare, o.BalanceClasses = s.GetSampleShare(), s.GetBalanceClasses()
	return o
}

func vsnOf(spec *pb.Spec) learn.Learner {
	s, o := spec.GetVsn(), vsn.Defaults()
	o.Width, o.Dropout = int(s.GetWidth()), s.GetDropout()
	o.Epochs, o.Patience, o.BatchSize = int(s.GetEpochs()), int(s.GetPatience()), int(s.GetBatchSize())
	o.LearningRate, o.WeightDecay, o.Average = s.GetLearningRate(), s.GetWeightDecay(), 0.999
	if s.GetOptimizer() == pb.Optimizer_OPTIMIZER_SGD {
		o.Optimizer = nn.SGD
	}
	return o
}

// suitedTo returns a spec whose unset network settings suit the size of a lesson.
func suitedTo(spec *pb.Spec, l *lesson) *pb.Spec {
	const (
		steps = 40 // in an epoch at least, so that a small table is not learned in a few jumps
		// Decay forgets a weight that the data does not support in about the steps that
		// it takes to see every distinct example this many times.
		passes = 3.5
	)
	spec = proto.CloneOf(spec)
	s := spec.GetVsn()
	s.BatchSize = new(cmp.Or(s.GetBatchSize(), int32(min(max(len(l.Y)/steps, 16), 256))))
	// Adam's steps keep their size however small the gradient; SGD's would be drowned.
	if s.WeightDecay == nil && s.GetOptimizer() == pb.Optimizer_OPTIMIZER_ADAM {
		s.WeightDecay = new(min(0.01, float64(s.GetBatchSize())/(passes*l.distinct)) / max(s.GetLearningRate(), 0.01))
	}
	return spec
}

// refitEpochs is how long a network trains when no rows are left to stop it. The
// moving average of the weights needs some hundreds of steps to smooth out their
// noise, so it is longer than the best epoch, if the distinct examples can bear that.
func refitEpochs(s *pb.VsnSpec, l *lesson, best int32) int32 {
	const steps, passes = 800, 20
	rows := min(steps*float64(s.GetBatchSize()), passes*l.distinct)
	return max(best, min(s.GetEpochs(), int32(rows/float64(min(len(l.Y), vsn.Defaults().EpochRows)))))
}
