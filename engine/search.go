package engine

import (
	"context"
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/score"
)

// maxTrials bounds the combinations that one search tries.
const maxTrials = 100

// A candidate is a spec with some searched values set.
type candidate struct {
	spec     *pb.Spec
	settings string
}

// vary returns each candidate with each of the values.
func vary[T any](candidates []candidate, name string, values []T, set func(*pb.Spec, *T)) (varied []candidate) {
	if len(values) == 0 {
		return candidates
	}
	for _, c := range candidates {
		for _, v := range values {
			spec := proto.CloneOf(c.spec)
			set(spec, &v)
			varied = append(varied, candidate{spec, strings.TrimSpace(fmt.Sprintf("%s %s=%v", c.settings, name, v))})
		}
	}
	return varied
}

func varyForest(spec *pb.Spec) []candidate {
	all, lists := []candidate{{spec: spec}}, spec.GetSearch()
	all = vary(all, "max_depth", lists.GetMaxDepth(), func(s *pb.Spec, v *int32) { s.Forest.MaxDepth = v })
	all = vary(all, "min_leaf", lists.GetMinLeaf(), func(s *pb.Spec, v *int32) { s.Forest.MinLeaf = v })
	return vary(all, "split_features", lists.GetSplitFeatures(), func(s *pb.Spec, v *int32) { s.Forest.SplitFeatures = v })
}

func varyPenalty(spec *pb.Spec) []candidate {
	return vary([]candidate{{spec: spec}}, "penalty", spec.GetSearch().GetPenalty(), func(s *pb.Spec, v *float64) { s.Classifier.Penalty = v })
}

// search prepares the learner whose settings give the lowest log loss out of fold.
func (f *fitted) search(ctx context.Context, role string, spec *pb.Spec, l *lesson, k family) (learn.Fitter, error) {
	candidates := []candidate{{spec: spec}}
	if k.vary != nil {
		candidates = k.vary(spec)
	}
	var (
		best   learn.Fitter
		chosen *pb.Trial
	)
	for _, c := range candidates {
		fitter, err := k.learner(c.spec).Prepare(l.Data)
		if err != nil || len(candidates) == 1 {
			return fitter, err
		}
		votes, err := f.outOfFold(ctx, l, fitter)
		if err != nil {
			return nil, err
		}
		rows := l.labelled(l.all())
		loss := score.LogLoss(each(rows, func(i *int32) float32 { return votes[*i].Probability }), each(rows, func(i *int32) uint8 { return l.Y[*i] }))
		trial := &pb.Trial{Settings: c.settings, Measure: role + " log loss", Score: loss}
		if f.trials = append(f.trials, trial); chosen == nil || loss < chosen.GetScore() {
			best, chosen = fitter, trial
		}
	}
	chosen.Chosen = true
	return best, nil
}

// searchBarrier takes the barrier width at which the primary's out-of-fold trades
// have the highest Sharpe ratio.
func (f *fitted) searchBarrier(ex *examples, signals []signal) {
	widths := f.spec.GetSearch().GetAlpha()
	if len(widths) == 0 {
		return
	}
	chosen := &pb.Trial{Score: math.Inf(-1)}
	for _, c := range vary([]candidate{{spec: f.spec}}, "alpha", widths, func(s *pb.Spec, v *float64) { s.Barrier.Alpha = v }) {
		var t tally
		e := exitsOf(c.spec, f.clock.Intraday())
		for _, o := range ex.outcomes(e, f.costs, signals) {
			if o.ended() {
				t.offer(o.paid())
				t.take(o.net)
			}
		}
		trial := &pb.Trial{Settings: c.settings, Measure: "primary Sharpe ratio", Score: t.sharpe()}
		if f.trials = append(f.trials, trial); trial.GetScore() > chosen.GetScore() {
			chosen, f.spec, f.exits = trial, c.spec, e
		}
	}
	chosen.Chosen = true
}
