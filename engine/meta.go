package engine

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/score"
	"github.com/metagate/metagate/engine/split"
	"github.com/metagate/metagate/engine/vsn"
)

// metaLesson is the primary's ended trades, with scaled inputs. Its Test rows are the
// latest: they stop the training, calibrate it and choose the threshold.
type metaLesson struct {
	*lesson
	split.Fold
	payoffs []payoff // of the Test rows
}

// metaLabel labels the primary's trades by whether they paid.
func (f *fitted) metaLabel(ex *examples, votes []forest.Vote, signals []signal) (*metaLesson, error) {
	outcomes := ex.outcomes(f.exits, f.costs, signals)
	ended := slices.DeleteFunc(slices.Clone(ex.byTime), func(i int32) bool { return !outcomes[i].ended() })
	if len(ended) < minExamples {
		return nil, f.tooFew(ex, len(ended), "start a trade that has ended", f.exits.Reach())
	}
	l := &metaLesson{lesson: newLesson(ex, ended, ex.metaTargets(outcomes, signals), f.metaLevels(), func(x []float32, i int32) []float32 {
		return f.appendMeta(x, ex.row(i), signals[i].side, votes[i])
	})}
	l.Fold = split.Holdout(l.start, l.end, f.spec.GetEvaluation().GetValidationShare())
	if err := l.CheckRows(l.Train); err != nil {
		return nil, unlearnable("meta-labels (whether a trade paid after costs)", err)
	}
	for _, row := range l.Test {
		l.payoffs = append(l.payoffs, payoff{outcomes[ended[row]].net, float64(signals[ended[row]].sigma)})
	}
	f.scaler = fitScaler(l.Data, l.Train)
	f.scaler.apply(l.X)
	return l, nil
}

// fitMeta fits the meta-model and, if asked, the simpler ones that it must beat.
func (f *fitted) fitMeta(ctx context.Context, l *metaLesson, withBaselines bool) error {
	fitter, err := f.search(ctx, "meta", suitedTo(f.spec, l.lesson), l.lesson, metas[f.spec.GetMeta()])
	if err != nil {
		return unlearnable("meta-labels", err)
	}
	var held *validation
	if f.meta, held, err = f.fitJudge(ctx, l, fitter); err != nil {
		return unlearnable("meta-labels", err)
	}
	f.f1Threshold, f.losses = held.threshold(&pb.ThresholdSpec{Objective: pb.Objective_OBJECTIVE_F1}), held.losses
	f.metaAUC = l.auc(f.meta.model, l.all())
	if !withBaselines {
		return nil
	}

	if f.votes > 0 {
		j, _ := l.judge(oneInput{len(l.Levels), len(l.Levels) - f.votes}, f.spec.GetThreshold())
		f.baselines = append(f.baselines, baseline{"confidence alone", j})
	}
	for _, other := range baselineFamilies(f.spec) {
		fitter, err := other.learner(suitedTo(f.spec, l.lesson)).Prepare(l.Data)
		if err != nil {
			return err
		}
		j, _, err := f.fitJudge(ctx, l, fitter)
		if err != nil {
			return err
		}
		f.baselines = append(f.baselines, baseline{other.name, j})
	}
	return nil
}

// fitJudge fits a model to the Train rows and judges it on the Test rows. Those are
// the latest, and too good to waste, so the model is then fitted again to all the
// rows, from the same seed.
func (f *fitted) fitJudge(ctx context.Context, l *metaLesson, fitter learn.Fitter) (judge, *validation, error) {
	model, err := fitter(ctx, l.Train, l.Test, f.seed(1))
	if err != nil {
		return judge{}, nil, err
	}
	j, held := l.judge(model, f.spec.GetThreshold())
	if net, ok := model.(*vsn.Model); ok {
		held.losses = lossesOf(net.Losses())
		spec := suitedTo(f.spec, l.lesson)
		spec.Vsn.Epochs = new(refitEpochs(spec.GetVsn(), l.lesson, held.losses.GetBestEpoch()))
		if fitter, err = vsnOf(spec).Prepare(l.Data); err != nil {
			return j, nil, err
		}
	}
	if model, err = fitter(ctx, l.all(), nil, f.seed(1)); err != nil {
		return j, nil, err
	}
	// No labels are left to calibrate the second model with. It takes over the first
	// one's calibration, once its logits are moved to the same mean and deviation.
	if _, mean, deviation := l.logits(model); deviation > 0 && held.logitDeviation > 0 {
		c := &j.calibration
		slope := c.Slope * held.logitDeviation / deviation
		j.model, c.Slope, c.Intercept = model, slope, c.Intercept+c.Slope*held.logitMean-slope*mean
	}
	return j, held, nil
}

// minSlope keeps a model's ranking of trades when validation finds no skill in it,
// so that a threshold can still part them. Its probabilities are then nearly equal.
const minSlope = 0.02

// judge calibrates a model on the Test rows, and chooses its threshold on them.
func (l *metaLesson) judge(model learn.Model, spec *pb.ThresholdSpec) (judge, *validation) {
	v := &validation{y: l.Y[l.Test[0]:], payoffs: l.payoffs}
	var logits []float32
	logits, v.logitMean, v.logitDeviation = l.logits(model)
	c := score.FitCalibration(logits, v.y, nil)
	if c.Slope < minSlope {
		c = score.Calibration{Slope: minSlope, Intercept: c.Intercept + (c.Slope-minSlope)*v.logitMean}
	}
	v.p = each(logits, func(logit *float32) float32 { return c.Probability(*logit) })
	return judge{model, c, v.threshold(spec)}, v
}

// logits returns a model's logits on the Test rows, with their mean and deviation.
func (l *metaLesson) logits(model learn.Model) (logits []float32, mean, deviation float64) {
	p, x := make([]float32, len(l.Test)), l.X[int(l.Test[0])*len(l.Levels):]
	parallel.Ranges(len(p), chunk, func(lo, hi int) { model.Predict(p[lo:hi], x[lo*len(l.Levels):hi*len(l.Levels)]) })
	logits = each(p, func(p *float32) float32 { return score.Logit(*p) })
	mean, deviation = stat.PopMeanStdDev(each(logits, func(logit *float32) float64 { return float64(*logit) }), nil)
	return logits, mean, deviation
}

// oneInput is a model that trusts one standardised input: the higher, the likelier.
// It is a baseline only, and is never stored.
type oneInput struct{ columns, at int }

func (m oneInput) Columns() int         { return m.columns }
func (m oneInput) Save(archive.Archive) {}

func (m oneInput) Predict(p, x []float32) {
	for i := range p {
		p[i] = score.Calibration{Slope: 1}.Probability(x[i*m.columns+m.at])
	}
}
