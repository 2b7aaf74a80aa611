package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func textRows(texts, labels []string) *pb.Dataset {
	rows := &pb.Rows{Columns: []*pb.Column{{Name: "text", Texts: texts}}}
	if labels != nil {
		rows.Columns = append(rows.Columns, &pb.Column{Name: "label", Texts: labels})
	}
	return &pb.Dataset{Rows: rows}
}

// earningsNews returns distinct sentences whose label is in their numbers alone.
func earningsNews(n int) (texts, labels []string) {
	for i := range n {
		company := []byte{'a' + byte(i%26), 'a' + byte(i/26)}
		texts = append(texts, fmt.Sprintf("%s's profit was %d mn, compared to %d mn.", company, 10+i+i%3, 11+i))
		labels = append(labels, []string{"negative", " Neutral", "POSITIVE"}[i%3])
	}
	return texts, labels
}

func TestSentimentIsTrainedStoredAndServed(t *testing.T) {
	texts, labels := earningsNews(200)
	labels[0] = ""
	trained, model := trainOn(t, &pb.Spec{Kind: pb.Kind_KIND_SENTIMENT}, textRows(texts, labels))
	r := trained.Report.GetSentiment()
	chosen := r.GetScores()[r.GetChosen()-1]
	if trained.Profile.GetObjection() != "" || len(r.GetScores()) != 5 || chosen.GetAccuracy() < 0.99 || chosen.GetMacroF1() < 0.99 ||
		r.GetBaselineAccuracy() > 0.5 || r.GetConfusion()[0]+r.GetConfusion()[4]+r.GetConfusion()[8] != r.GetTestTexts() ||
		!strings.Contains(trained.Report.GetNotes()[0], "Left out 1 ") {
		t.Error(trained.Report)
	}
	news := []string{"Acme's profit was 9 mn, compared to 2 mn.", "Acme's profit was 2 mn, compared to 9 mn.", ""}
	p := must(model.Predict(t.Context(), textRows(news, nil))).GetSentiment()
	if !slices.Equal(p.GetLabel()[:2], []string{"positive", "negative"}) || math.Abs(p.GetNegative()[2]+p.GetNeutral()[2]+p.GetPositive()[2]-1) > 1e-9 {
		t.Error(p)
	}
	if s := model.predictor.(*sentimentModel).scores(news); s[0] < 0.5 || s[1] > -0.5 || math.Abs(float64(s[2])) > 0.01 {
		t.Errorf("scores %v", s)
	}
}

func TestSentimentThatCannotBeatTheCommonestLabelDoesNotEarnProduction(t *testing.T) {
	texts, labels := earningsNews(200)
	for i := range labels {
		labels[i] = []string{"negative", "positive"}[bit(i*i%7 > 1)]
	}
	trained, _ := trainOn(t, quick(`{"kind": "KIND_SENTIMENT", "sentiment": {"classifier": "TEXT_CLASSIFIER_NGRAMS"}}`), textRows(texts, labels))
	if !strings.Contains(trained.Profile.GetObjection(), "does not beat") || !slices.Contains(trained.Report.GetNotes(), "No text is neutral, so the model never says so.") {
		t.Error(trained.Report)
	}
}

func TestSentimentRefusals(t *testing.T) {
	two := []string{"up", "down"}
	ragged := textRows(two, []string{"positive", "negative"})
	ragged.Vectors = &pb.WordVectors{Words: two, Dimensions: 2, Values: []float32{1, 2, 3}}
	for want, data := range map[string]*pb.Dataset{
		"no rows":            {},
		`named "label"`:      textRows(two, nil),
		`row 1 is "bearish"`: textRows(two, []string{"positive", "bearish"}),
		"two classes":        textRows(two, []string{"positive", "positive"}),
		"have words":         textRows([]string{"", "?"}, []string{"positive", "negative"}),
		"vectors":            ragged,
	} {
		_, err := Train(t.Context(), &pb.Spec{Kind: pb.Kind_KIND_SENTIMENT}, data, TrainOptions{})
		wantInvalid(t, err, want)
	}
}
