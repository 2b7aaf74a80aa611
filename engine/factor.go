package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/linear"
	"github.com/metagate/metagate/engine/score"
)

// A factor or sentiment model earns production by beating its naive baseline on at
// least this many held-out rows, at this one-sided level.
const (
	minHeldOut    = 20
	baselineLevel = 0.05
)

// objectionTo says why a model has not shown that it beats its baseline, if so.
func objectionTo(baseline string, heldOut int, p float64) string {
	switch {
	case heldOut < minHeldOut:
		return "there is too little data to test it"
	case !(p < baselineLevel):
		return "it does not beat " + baseline + " out of sample"
	}
	return ""
}

var regressions = map[pb.Regression]linear.Method{
	pb.Regression_REGRESSION_LEAST_SQUARES:    linear.LeastSquares,
	pb.Regression_REGRESSION_RIDGE:            linear.Ridge,
	pb.Regression_REGRESSION_LASSO:            linear.Lasso,
	pb.Regression_REGRESSION_LEAST_ABSOLUTE:   linear.LeastAbsolute,
	pb.Regression_REGRESSION_GRADIENT_DESCENT: linear.GradientDescent,
}

func resolveFactor(c *specCheck, s *pb.Spec) {
	f := section(&s.Factor)
	shrinks := f.Penalty != nil || f.LeaveOneOut || f.PenalizeIntercept || f.RawUnits
	if s.Target == "" && !shrinks { // shrinking an asset's loadings would pass exposure off as alpha
		f.Method = cmp.Or(f.Method, pb.Regression_REGRESSION_LEAST_SQUARES)
	}
	f.Method = cmp.Or(f.Method, pb.Regression_REGRESSION_RIDGE)
	method := regressions[f.Method]
	c.require(method == linear.Ridge || method == linear.Lasso || !shrinks,
		"factor.penalty, leave_one_out, penalize_intercept and raw_units are for ridge and the lasso")
	c.require(!f.LeaveOneOut || method == linear.Ridge && f.Penalty == nil, "factor.leave_one_out chooses the penalty of ridge, and no other")
	if f.Penalty != nil {
		within(c, "factor.penalty", 1e-30, 1e30, f.GetPenalty())
	}
	within(c, "factor.lags", 0, 10_000, f.GetLags())
	setting(c, "factor.epochs", &f.Epochs, 200, 1, 10_000)
	setting(c, "factor.batch_size", &f.BatchSize, 64, 1, MaxBars)
	setting(c, "factor.learning_rate", &f.LearningRate, 0.05, 1e-9, 1)
	c.require(!slices.Contains(s.Features, s.Target), "the target %q is also one of the features", s.Target)
	c.require(len(s.MetaFeatures)+len(s.Categorical) == 0, "a factor model has no meta_features or categorical columns")
	c.require(!inDifferences(s), "a factor model explains relative returns; give differences as a target column")
	_, err := sessionOf(s)
	c.require(err == nil, "session.%v", err)
	c.evaluation(s)
}

func regressionOf(spec *pb.Spec) linear.Options {
	f, e := spec.GetFactor(), spec.GetEvaluation()
	o := linear.Options{
		Method: regressions[f.GetMethod()], PenalizeIntercept: f.GetPenalizeIntercept(), Standardize: !f.GetRawUnits(),
		Epochs: int(f.GetEpochs()), BatchSize: int(f.GetBatchSize()), LearningRate: f.GetLearningRate(),
		ValidationShare: e.GetValidationShare(), Seed: uint64(spec.GetSeed()),
	}
	if f.Penalty != nil {
		o.Penalties = []float64{f.GetPenalty()}
	} else if !f.GetLeaveOneOut() {
		o.Folds = int(e.GetFolds())
	}
	return o
}

// trainFactor scores a regression on walk-forward windows, and stores one that is
// fitted to all the rows.
func trainFactor(ctx context.Context, spec *pb.Spec, data *pb.Dataset, o TrainOptions) (*training, error) {
	o.Progress("checking the data", 0)
	table, err := factorTableOf(spec, data)
	if err != nil {
		return nil, err
	}
	if len(spec.GetFeatures()) == 0 {
		spec.Features = table.others()
	}
	d, err := table.complete(spec.GetFeatures())
	if err != nil {
		return nil, err
	}
	if len(d.Y) > 1 && slices.Min(d.Y) == slices.Max(d.Y) {
		return nil, invalid("data: the target is %v in every row", d.Y[0])
	}
	o.Progress("fitting", 0.1)
	options := regressionOf(spec)
	fitted, err := linear.Fit(ctx, d, options)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), invalid("data: %w", err))
	}
	in := linear.Infer(d, fitted.Model, options.Method, int(*cmp.Or(spec.GetFactor().Lags, new(int32(-1)))))
	r := &pb.FactorReport{TrainingR2: in.R2, Penalty: fitted.Penalty, Lags: int32(in.Lags), Dependent: appendAt(nil, spec.GetFeatures(), in.Dependent)}
	r.Alpha, r.Loadings = loadingsOf(spec.GetFeatures(), d, fitted.Model, in.Errors)
	if fitted.Errors != nil {
		r.PenaltyErrors = &pb.Curve{X: narrow(fitted.Penalties), Y: each(fitted.Errors, func(e *float64) float32 { return float32(math.Sqrt(*e)) })}
	}
	if fitted.Training != nil {
		r.Losses = &pb.Losses{Training: narrow(fitted.Training), Validation: narrow(fitted.Validation), BestEpoch: int32(fitted.BestEpoch) + 1}
	}
	o.Progress("walking forward", 0.4)
	if err := walkRegression(ctx, r, d, options, spec.GetEvaluation()); err != nil {
		return nil, err
	}

	var n notes
	n.addIf(len(d.Y) < table.rows, "Left out %d of %d rows, which miss a value.", table.rows-len(d.Y), table.rows)
	n.addIf(len(in.Dependent) > 0, "The design is rank-deficient: %s are constant or combine into each other, so the data cannot tell their loadings apart.", some(each(r.Dependent, quote)))
	n.addIf(table.target == excessReturn, "Factors of the same day explain a return. They do not forecast it.")
	t := &training{spec: spec, predictor: &factorModel{fitted.Model, spec.GetFeatures()}, probes: factorProbes(spec.GetFeatures(), d)}
	t.Profile = &pb.Profile{
		Objection: objectionTo("the mean of the earlier rows", int(r.GetTestRows()), r.GetPValue()),
		Contract:  &pb.Contract{Columns: spec.GetFeatures()}, Data: regressionSummary(spec.GetFeatures(), d),
	}
	t.Report = &pb.Report{Notes: n, Details: &pb.Report_Factor{Factor: r}, Summary: fmt.Sprintf(
		"Out-of-sample R² is %.3f on %d rows: %s. Alpha is %.3g a row (t = %.1f).", r.GetOutOfSampleR2(), r.GetTestRows(),
		cmp.Or(t.Profile.GetObjection(), "it beats the mean of the earlier rows"), r.GetAlpha().GetEstimate(), r.GetAlpha().GetTStatistic())}
	return t, nil
}

// walkRegression fills in how a regression did on each window when fitted to the
// rows before it, against the mean of those rows.
func walkRegression(ctx context.Context, r *pb.FactorReport, d linear.Data, o linear.Options, e *pb.EvaluationSpec) error {
	n, windows := len(d.Y), int(e.GetWindows())
	start := func(w int) int { return d.Cut(n - int(float64(n*(windows-w))*e.GetShare()/float64(windows))) }
	var squares, baseline float64
	var gains []float64
	for w := range windows {
		known, next := d.Slice(0, start(w)), d.Slice(start(w), start(w+1))
		fitted, err := linear.Fit(ctx, known, o)
		if errors.Is(err, linear.ErrTooFewRows) {
			continue
		} else if err != nil {
			return cmp.Or(ctx.Err(), invalid("window %d: %w", w+1, err))
		}
		mean, misses := stat.Mean(known.Y, nil), fitted.Residuals(next)
		for i, miss := range misses {
			naive := (next.Y[i] - mean) * (next.Y[i] - mean)
			squares, baseline, misses[i] = squares+miss*miss, baseline+naive, naive-miss*miss
		}
		gains, r.TestRows = append(gains, next.ByPeriod(misses)...), r.TestRows+int32(len(misses))
	}
	if _, r.PValue = score.MeanAboveZero(gains); baseline > 0 {
		r.OutOfSampleR2 = 1 - squares/baseline
		r.Rmse, r.BaselineRmse = math.Sqrt(squares/float64(r.TestRows)), math.Sqrt(baseline/float64(r.TestRows))
	}
	return nil
}

func loadingsOf(names []string, d linear.Data, m, errs linear.Model) (alpha *pb.Loading, slopes []*pb.Loading) {
	loading := func(name string, estimate, standardError, mean float64) *pb.Loading {
		l := &pb.Loading{Name: name, Estimate: estimate, StandardError: standardError, Contribution: estimate * mean}
		if standardError > 0 {
			l.TStatistic = estimate / standardError
		}
		return l
	}
	for j, name := range names {
		slopes = append(slopes, loading(name, m.Slopes[j], errs.Slopes[j], stat.Mean(d.X[j], nil)))
	}
	return loading("alpha", m.Intercept, errs.Intercept, 1), slopes
}

// attribute says how much of a strategy's return is alpha, and how much is exposure
// to each factor. The gains are those of periods that start at ascending times, and
// are summed by UTC date. They are taken to need no financing, so the risk-free rate
// is neither subtracted nor a factor.
func attribute(times []int64, gains []float64, factors *pb.Rows) (*pb.Attribution, error) {
	table, err := joinFactors(times, gains, factors)
	if err != nil {
		return nil, err
	}
	names := table.others()
	d, err := table.complete(names)
	if err != nil {
		return nil, err
	}
	if need := minHeldOut + len(names); len(d.Y) < need {
		return nil, invalid("factors: they share %d dates with the strategy, and an attribution needs %d", len(d.Y), need)
	}
	fitted, err := linear.Fit(context.Background(), d, linear.Options{})
	if err != nil {
		return nil, invalid("factors: %w", err)
	}
	in := linear.Infer(d, fitted.Model, linear.LeastSquares, -1)
	a := &pb.Attribution{Days: int32(len(d.Y)), MeanReturn: stat.Mean(d.Y, nil), R2: in.R2}
	a.Alpha, a.Exposures = loadingsOf(names, d, fitted.Model, in.Errors)
	return a, nil
}

// A factorModel is a line over named features.
type factorModel struct {
	line     linear.Model
	features []string
}

func (f *factorModel) predict(_ context.Context, m *Model, data *pb.Dataset) (*pb.PredictResponse, error) {
	table, err := factorTableOf(m.spec, data)
	if err != nil {
		return nil, err
	}
	x, err := table.numbers(f.features)
	if err != nil {
		return nil, err
	}
	result := &pb.FactorPredictions{Time: table.time, Symbol: table.symbol, Prediction: f.line.Predict(x)}
	return &pb.PredictResponse{Result: &pb.PredictResponse_Factor{Factor: result}}, nil
}

func factorProbes(features []string, d linear.Data) *pb.Dataset {
	rows := &pb.Rows{}
	for j, name := range features {
		rows.Columns = append(rows.Columns, &pb.Column{Name: name, Numbers: thin(d.X[j], probeOrders)})
	}
	return &pb.Dataset{Rows: rows}
}

func (f *factorModel) probe(data *pb.Dataset) ([][]float32, error) {
	response, err := f.predict(context.Background(), &Model{}, data)
	return slices.Collect(slices.Chunk(narrow(response.GetFactor().GetPrediction()), 1)), err
}

func (f *factorModel) save(a archive.Archive) any {
	archive.Put(a, "coefficients", append([]float64{f.line.Intercept}, f.line.Slopes...))
	return nil
}

func loadFactor(spec *pb.Spec, _ *pb.Profile, _ json.RawMessage, a archive.Archive) (predictor, error) {
	c := archive.GetN[float64](a, "coefficients", 1+len(spec.GetFeatures()))
	if !a.Require(len(c) > 1 && floats.Norm(c, 1) <= math.MaxFloat64, "coefficients: there are none, or one is not finite") {
		return nil, a.Err()
	}
	return &factorModel{linear.Model{Intercept: c[0], Slopes: c[1:]}, spec.GetFeatures()}, nil
}
