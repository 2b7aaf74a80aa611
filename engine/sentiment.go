package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/score"
	"github.com/metagate/metagate/engine/sentiment"
)

func resolveSentiment(c *specCheck, s *pb.Spec) {
	c.require(s.Target == "" && len(s.Features)+len(s.MetaFeatures) == 0, "a sentiment model reads the columns text and label, and has no target or features")
	o := section(&s.Sentiment)
	setting(c, "sentiment.states", &o.States, 2, 1, hmm.MaxStates)
	setting(c, "sentiment.smoothing", &o.Smoothing, 0.3, 0.001, 1000)
	setting(c, "sentiment.width", &o.Width, 32, 2, 256)
	setting(c, "sentiment.epochs", &o.Epochs, 20, 1, 1000)
}

// classifierNames says in words what each classifier is. Package sentiment numbers
// them as the API does.
var classifierNames = [...]string{
	sentiment.NGrams: "n-gram model", sentiment.DiscreteHMM: "discrete HMM", sentiment.GaussianHMM: "Gaussian HMM",
	sentiment.LSTM: "LSTM", sentiment.Blend: "blend",
}

func trainSentiment(ctx context.Context, spec *pb.Spec, data *pb.Dataset, o TrainOptions) (*training, error) {
	o.Progress("checking the data", 0)
	texts, classes, unlabelled, err := labelledTexts(data.GetRows())
	if err != nil {
		return nil, err
	}
	o.Progress("fitting", 0.05)
	s, v := spec.GetSentiment(), data.GetVectors()
	model, e, err := sentiment.Fit(ctx, texts, classes, sentiment.Options{
		Classifier: sentiment.Classifier(s.GetClassifier()), States: int(s.GetStates()), Smoothing: s.GetSmoothing(),
		Width: int(s.GetWidth()), Epochs: int(s.GetEpochs()), Seed: uint64(spec.GetSeed()),
		Vectors: sentiment.Vectors{Words: v.GetWords(), Dimensions: int(v.GetDimensions()), Values: v.GetValues()},
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), invalid("data: %w", err))
	}
	chosen := textScoreOf(&e.Chosen)
	r := &pb.SentimentReport{Chosen: chosen.GetClassifier(), Scores: each(e.Results, textScoreOf), TestTexts: int32(len(e.Chosen.Gains))}
	_, r.PValue = score.MeanAboveZero(e.Chosen.Gains)
	r.BaselineAccuracy = chosen.GetAccuracy() - floats.Sum(e.Chosen.Gains)/float64(max(1, r.GetTestTexts()))
	for _, row := range e.Chosen.Confusion {
		r.Confusion = append(r.Confusion, each(row[:], func(n *int) int32 { return int32(*n) })...)
	}
	if e.Losses.Train != nil {
		r.Losses = lossesOf(e.Losses)
	}

	var n notes
	n.addIf(unlabelled > 0, "Left out %d rows, which have no label.", unlabelled)
	n.addIf(len(v.GetWords()) == 0, "No word vectors were given, so they were learned from the texts.")
	n.addIf(len(v.GetWords()) > 0 && e.Coverage < 0.5, "The vectors cover only %.0f%% of the texts' words.", 100*e.Coverage)
	for class, name := range sentiment.Names {
		n.addIf(!slices.Contains(classes, class), "No text is %s, so the model never says so.", name)
	}
	sum := sha256.New()
	hashTexts(sum, texts...)
	hashNumbers(sum, each(classes, func(c *int) int32 { return int32(*c) }))
	hashTexts(sum, v.GetWords()...)
	_ = binary.Write(sum, binary.LittleEndian, v.GetValues()) // writing to a hash never fails

	// The probes are made up, so that a version holds none of the user's sentences.
	probes := &pb.Column{Name: "text", Texts: []string{"Profit rose to 5 from 3.", "Sales fell by 10%.", "The company is in the city."}}
	t := &training{spec: spec, predictor: &sentimentModel{model}, probes: &pb.Dataset{Rows: &pb.Rows{Columns: []*pb.Column{probes}}}}
	t.Profile = &pb.Profile{
		Objection: objectionTo("the commonest label", int(r.GetTestTexts()), r.GetPValue()), Contract: &pb.Contract{Columns: []string{"text"}},
		Data: &pb.DataSummary{Fingerprint: hex.EncodeToString(sum.Sum(nil)), Rows: int32(len(texts))},
	}
	t.Report = &pb.Report{Notes: n, Details: &pb.Report_Sentiment{Sentiment: r}, Summary: fmt.Sprintf(
		"The %s labels %.1f%% of %d held-out texts rightly: %s (%.1f%%).", classifierNames[e.Chosen.Classifier], 100*chosen.GetAccuracy(),
		r.GetTestTexts(), cmp.Or(t.Profile.GetObjection(), "it beats the commonest label"), 100*r.GetBaselineAccuracy())}
	return t, nil
}

// textColumn returns the column of that name in some rows, which must hold texts.
func textColumn(rows *pb.Rows, name string) ([]string, error) {
	columns, _, err := checkRows("rows", rows)
	if err != nil {
		return nil, err
	}
	if c := bars.Find(columns, name); c != nil && len(c.Texts) > 0 {
		return c.Texts, nil
	}
	return nil, invalid("rows: there is no column of texts named %q", name)
}

// labelledTexts returns the rows that have a label, and counts the others.
func labelledTexts(rows *pb.Rows) (texts []string, classes []int, unlabelled int, err error) {
	all, errText := textColumn(rows, "text")
	labels, errLabel := textColumn(rows, "label")
	if err := cmp.Or(errText, errLabel); err != nil {
		return nil, nil, 0, err
	}
	for i, label := range labels {
		if label = strings.ToLower(strings.TrimSpace(label)); label == "" {
			continue
		}
		class := slices.Index(sentiment.Names[:], label)
		if class < 0 {
			return nil, nil, 0, invalid("rows: the label at row %d is %.40q; it must be negative, neutral or positive", i, label)
		}
		texts, classes = append(texts, all[i]), append(classes, class)
	}
	return texts, classes, len(all) - len(texts), nil
}

func textScoreOf(r *sentiment.Result) *pb.TextScore {
	s := &pb.TextScore{Classifier: pb.TextClassifier(r.Classifier), LogLoss: r.LogLoss}
	var f1 []float64
	for class, row := range r.Confusion {
		either := 0 // texts of the class, plus texts said to be
		for other, count := range row {
			either += count + r.Confusion[other][class]
		}
		if either > 0 {
			s.Accuracy, f1 = s.Accuracy+float64(row[class])/float64(len(r.Gains)), append(f1, 2*float64(row[class])/float64(either))
		}
	}
	s.MacroF1 = floats.Sum(f1) / float64(max(1, len(f1)))
	return s
}

type sentimentModel struct{ *sentiment.Model }

func loadSentiment(_ *pb.Spec, _ *pb.Profile, _ json.RawMessage, a archive.Archive) (predictor, error) {
	m, err := sentiment.Load(a.Sub("sentiment"))
	return &sentimentModel{m}, err
}

func (m *sentimentModel) save(a archive.Archive) any {
	m.Save(a.Sub("sentiment"))
	return nil
}

func (m *sentimentModel) predict(ctx context.Context, _ *Model, data *pb.Dataset) (*pb.PredictResponse, error) {
	texts, err := textColumn(data.GetRows(), "text")
	if err != nil {
		return nil, err
	}
	r := &pb.SentimentPredictions{}
	for part := range slices.Chunk(texts, 4096) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, p := range m.Predict(part) {
			r.Label, r.Negative = append(r.Label, sentiment.Names[sentiment.Likeliest(p)]), append(r.Negative, p[sentiment.Negative])
			r.Neutral, r.Positive = append(r.Neutral, p[sentiment.Neutral]), append(r.Positive, p[sentiment.Positive])
		}
	}
	return &pb.PredictResponse{Result: &pb.PredictResponse_Sentiment{Sentiment: r}}, nil
}

// scores returns each text's probability of being positive, less that of being
// negative. A text's score does not depend on the others.
func (m *sentimentModel) scores(texts []string) []float32 {
	return each(m.Predict(texts), func(p *sentiment.Scores) float32 { return float32(p[sentiment.Positive] - p[sentiment.Negative]) })
}

func (m *sentimentModel) probe(data *pb.Dataset) ([][]float32, error) {
	texts, err := textColumn(data.GetRows(), "text")
	return each(m.Predict(texts), func(p *sentiment.Scores) []float32 { return narrow(p[:]) }), err
}
