package engine

import (
	"context"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/cluster"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/importance"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/vsn"
)

// A specimen is some of a window's opportunities, as one of its models saw them.
type specimen struct {
	importance.Window
	regimes []uint8
}

func (s *specimen) add(x []float32, class, regime uint8) {
	s.Rows = append(s.Rows, int32(len(s.Rows)))
	s.Data.X, s.Data.Y, s.regimes = append(s.Data.X, x...), append(s.Data.Y, class), append(s.regimes, regime)
}

// importances adds to the report what each model relies on, out of sample.
func (e *evidence) importances(ctx context.Context, g *pb.GateReport) (err error) {
	f := e.final
	if f.spec.GetEvaluation().GetImportanceRepeats() == 0 {
		return nil
	}
	// Neighbouring opportunities are nearly the same one, so a sample loses little.
	rows := min(max(len(e.all)/16, 512), sampleRows)
	var primary, meta []specimen
	for _, w := range e.windows {
		// A column that began late is missing from the earlier windows' gates.
		if len(w.opportunities) == 0 || !slices.Equal(w.names, f.names) {
			continue
		}
		p := specimen{Window: importance.Window{Model: w.first, Data: learn.Data{Levels: w.primaryLevels()}}}
		m := specimen{Window: importance.Window{Model: w.meta.model, Data: learn.Data{Levels: w.metaLevels()}}}
		var space workspace
		for _, o := range thin(w.opportunities, max(2, rows*len(w.opportunities)/len(e.all))) {
			w.decide(&space, make([]Decision, 1), &e.symbols[o.symbol].Series, []Order{o.Order}, e.columns, 0)
			if m.add(space.metaX, bit(o.paid()), o.regime); o.trend != 0 {
				p.add(space.primaryX, bit(o.trend > 0), o.regime)
			}
		}
		if meta = append(meta, m); len(p.Rows) > 0 {
			primary = append(primary, p)
		}
	}
	// Shuffling one bar of a Transformer's window would say little: the rest stand in for it.
	if len(primary) > 0 && !makesPlans(f.spec) {
		if g.PrimaryImportance, err = f.reliance(ctx, f.first, f.primaryNames(), primary, 0); err != nil {
			return err
		}
	}
	if len(meta) > 0 {
		g.MetaImportance, err = f.reliance(ctx, f.meta.model, f.metaNames(), meta, len(f.regimes))
	}
	return err
}

// reliance clusters a model's inputs and shuffles them, alone and by cluster: over
// all the specimens, and then within each of that many regimes.
func (f *fitted) reliance(ctx context.Context, stored learn.Model, names []string, specimens []specimen, regimes int) (*pb.Importance, error) {
	pooled := learn.Data{Levels: specimens[len(specimens)-1].Data.Levels}
	for _, s := range specimens {
		pooled.X, pooled.Y = append(pooled.X, s.Data.X...), append(pooled.Y, s.Data.Y...)
	}
	clusters, err := cluster.Columns(ctx, pooled, learn.Span(0, len(pooled.Y)), cluster.Options{Seed: f.seed(0)})
	if err != nil {
		return nil, err
	}
	options := importance.Options{Repeats: int(f.spec.GetEvaluation().GetImportanceRepeats()), Seed: f.seed(0)}
	singles := importance.Singles(len(names))
	scores, err := importance.Permute(ctx, inRegime(specimens, anyRegime), slices.Concat(singles, clusters.Groups), options)
	if err != nil {
		return nil, err
	}

	mdi, deviation := impurityOf(stored, len(names))
	weights := meanSelection(inRegime(specimens, anyRegime), len(names))
	features := make([]*pb.FeatureImportance, len(names))
	for j, name := range names {
		features[j] = &pb.FeatureImportance{
			Name: name, Mdi: mdi[j], MdiDeviation: deviation[j], Permutation: scores[j].Mean, PermutationDeviation: scores[j].Deviation,
			Cluster: -1, Memberships: narrow(clusters.Membership[j]), SelectionWeight: weights[j],
		}
	}
	for regime := range regimes {
		within, scores := inRegime(specimens, regime), make([]importance.Score, len(names))
		if len(within) > 0 {
			if scores, err = importance.Permute(ctx, within, singles, options); err != nil {
				return nil, err
			}
		}
		for j, weight := range meanSelection(within, len(names)) {
			features[j].RegimeSelectionWeights = append(features[j].RegimeSelectionWeights, float32(weight))
			features[j].RegimePermutations = append(features[j].RegimePermutations, float32(scores[j].Mean))
		}
	}

	out := &pb.Importance{Features: appendAt(nil, features, clusters.Order)}
	for k, group := range clusters.Groups {
		s := scores[len(names)+k]
		c := &pb.ClusterImportance{Features: appendAt(nil, names, group), Permutation: s.Mean, PermutationDeviation: s.Deviation}
		for _, j := range group {
			c.Mdi, features[j].Cluster = c.GetMdi()+mdi[j], int32(k)
		}
		out.Clusters = append(out.Clusters, c)
	}
	for _, j := range clusters.Order {
		out.Correlation = appendAt(out.Correlation, narrow(clusters.Correlation[j]), clusters.Order)
	}
	return out, nil
}

const anyRegime = -1

// inRegime returns the specimens' rows that are in a regime.
func inRegime(specimens []specimen, regime int) (windows []importance.Window) {
	for _, s := range specimens {
		w := s.Window
		w.Rows = slices.DeleteFunc(slices.Clone(w.Rows), func(i int32) bool { return regime != anyRegime && int(s.regimes[i]) != regime })
		if len(w.Rows) > 0 {
			windows = append(windows, w)
		}
	}
	return windows
}

// impurityOf returns a forest's mean decrease in impurity by column, with its
// deviation across trees. Other models have zeros.
func impurityOf(model learn.Model, columns int) (mean, deviation []float64) {
	mean, deviation = make([]float64, columns), make([]float64, columns)
	switch m := model.(type) {
	case *forest.Forest:
		return m.Importance()
	case *importance.Selected:
		keptMean, keptDeviation := impurityOf(m.Inner(), len(m.Kept()))
		for i, j := range m.Kept() {
			mean[j], deviation[j] = keptMean[i], keptDeviation[i]
		}
	}
	return mean, deviation
}

// meanSelection returns a network's mean selection weight by column. Other models have zeros.
func meanSelection(windows []importance.Window, columns int) []float64 {
	mean, weights, n := make([]float64, columns), make([]float32, columns), 0.0
	for _, w := range windows {
		if net, ok := w.Model.(*vsn.Model); ok {
			for _, i := range w.Rows {
				net.Selection(weights, w.Data.Row(int(i)))
				n++
				for j, weight := range weights {
					mean[j] += (float64(weight) - mean[j]) / n
				}
			}
		}
	}
	return mean
}

func narrow(values []float64) []float32 {
	return each(values, func(v *float64) float32 { return float32(*v) })
}

func lossesOf(l nn.Losses) *pb.Losses {
	return &pb.Losses{Training: narrow(l.Train), Validation: narrow(l.Validation), BestEpoch: int32(l.Best) + 1}
}
