package engine

import (
	"cmp"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func resolveGate(c *specCheck, s *pb.Spec) {
	s.Meta = cmp.Or(s.Meta, pb.Meta_META_VSN)
	c.require(s.GetTarget() == "", "target is for volatility and factor models; a gate makes its own labels")
	c.require(!s.GetSources().GetVolatilityBarriers() || s.GetSources().GetVolatility() != "", "sources.volatility_barriers needs sources.volatility")
	c.labels(s)
	c.learners(s)
	c.transformer(s)
	c.evaluation(s)
}

const maxAlpha = 1000

func (c *specCheck) labels(s *pb.Spec) {
	within(c, "cost_bps", 0, 1e4, s.GetCostBps())
	within(c, "cost_per_unit", 0, 1e18, s.GetCostPerUnit())

	trend := section(&s.Trend)
	setting(c, "trend.min_horizon", &trend.MinHorizon, 5, 2, 1000)
	setting(c, "trend.max_horizon", &trend.MaxHorizon, 20, trend.GetMinHorizon(), 1000)

	barrier := section(&s.Barrier)
	setting(c, "barrier.alpha", &barrier.Alpha, 4, 0.001, maxAlpha)
	setting(c, "barrier.max_holding", &barrier.MaxHolding, 20, 1, 10_000)
	setting(c, "barrier.volatility_span", &barrier.VolatilitySpan, 50, 2, 1000)
	within(c, "barrier.profit", 0.001, maxAlpha, *cmp.Or(barrier.Profit, barrier.Alpha))
	within(c, "barrier.stop", 0.001, maxAlpha, *cmp.Or(barrier.Stop, barrier.Alpha))

	_, err := sessionOf(s)
	c.require(err == nil, "session.%v", err)
	if age := s.MaxBarAge; age != nil {
		c.require(age.IsValid() && age.AsDuration() >= 0, "max_bar_age must not be negative")
	}
}

func (c *specCheck) learners(s *pb.Spec) {
	regimes := section(&s.Regimes)
	setting(c, "regimes.states", &regimes.States, 3, 1, 8)
	setting(c, "regimes.window", &regimes.Window, 64, 1, 1000)

	forest := section(&s.Forest)
	setting(c, "forest.trees", &forest.Trees, 100, 1, 2000)
	setting(c, "forest.max_depth", &forest.MaxDepth, 6, 1, 24)
	setting(c, "forest.min_leaf", &forest.MinLeaf, 20, 1, MaxBars)
	setting(c, "forest.min_split", &forest.MinSplit, 2, 2, MaxBars)
	setting(c, "forest.split_features", &forest.SplitFeatures, 0, 0, 2*MaxColumns)
	setting(c, "forest.sample_share", &forest.SampleShare, 0.1, 0.001, 1)
	forest.Criterion = cmp.Or(forest.Criterion, pb.Criterion_CRITERION_ENTROPY)

	net := section(&s.Vsn)
	setting(c, "vsn.width", &net.Width, 8, 2, 256)
	setting(c, "vsn.epochs", &net.Epochs, 30, 1, 1000)
	setting(c, "vsn.patience", &net.Patience, 5, 1, 1000)
	within(c, "vsn.batch_size", 0, 65536, net.GetBatchSize())
	setting(c, "vsn.learning_rate", &net.LearningRate, 0.01, 1e-9, 1)
	within(c, "vsn.weight_decay", 0, 1/net.GetLearningRate()/2, net.GetWeightDecay())
	setting(c, "vsn.dropout", &net.Dropout, 0, 0, 0.9)
	net.Optimizer = cmp.Or(net.Optimizer, pb.Optimizer_OPTIMIZER_ADAM)

	classifier := section(&s.Classifier)
	setting(c, "classifier.penalty", &classifier.Penalty, 1, 1e-6, 1e9)
	setting(c, "classifier.neighbours", &classifier.Neighbours, 50, 1, 512)

	search := s.GetSearch()
	within(c, "search.max_depth", 1, 24, search.GetMaxDepth()...)
	within(c, "search.min_leaf", 1, MaxBars, search.GetMinLeaf()...)
	within(c, "search.split_features", 0, 2*MaxColumns, search.GetSplitFeatures()...)
	within(c, "search.penalty", 1e-6, 1e9, search.GetPenalty()...)
	within(c, "search.alpha", 0.001, maxAlpha, search.GetAlpha()...)
	forests := 1.0
	for _, values := range [][]int32{search.GetMaxDepth(), search.GetMinLeaf(), search.GetSplitFeatures()} {
		forests *= float64(max(1, len(values)))
	}
	tries := max(forests, float64(len(search.GetPenalty())), float64(len(search.GetAlpha())))
	c.require(tries <= maxTrials, "search has %v combinations; the limit is %d", tries, maxTrials)
	within(c, "selection.keep", 0, 2*MaxColumns, s.GetSelection().GetKeep())
	within(c, "selection.min_share", 0, 1, s.GetSelection().GetMinShare())
}

func (c *specCheck) evaluation(s *pb.Spec) {
	t := section(&s.Threshold)
	implied := pb.Objective_OBJECTIVE_SHARPE
	if t.MinPrecision != nil {
		implied = pb.Objective_OBJECTIVE_MIN_PRECISION
	} else if t.Value != nil {
		implied = pb.Objective_OBJECTIVE_FIXED
	}
	t.Objective = cmp.Or(t.Objective, implied)
	c.require((t.Objective == pb.Objective_OBJECTIVE_MIN_PRECISION) == (t.MinPrecision != nil),
		"threshold.min_precision goes with OBJECTIVE_MIN_PRECISION, and only with it")
	c.require((t.Objective == pb.Objective_OBJECTIVE_FIXED) == (t.Value != nil),
		"threshold.value goes with OBJECTIVE_FIXED, and only with it")
	within(c, "threshold.min_precision", 0, 1, t.GetMinPrecision())
	within(c, "threshold.value", 0, 1, t.GetValue())

	e := section(&s.Evaluation)
	setting(c, "evaluation.windows", &e.Windows, 3, 1, 50)
	setting(c, "evaluation.share", &e.Share, 0.3, 0.05, 0.8)
	setting(c, "evaluation.folds", &e.Folds, 5, 2, 20)
	setting(c, "evaluation.embargo", &e.Embargo, 10, 0, 10_000)
	setting(c, "evaluation.validation_share", &e.ValidationShare, 0.25, 0.05, 0.5)
	setting(c, "evaluation.importance_repeats", &e.ImportanceRepeats, 3, 0, 100)
}
