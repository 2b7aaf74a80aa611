package report

import (
	"cmp"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A sentiment is the evidence for a sentiment model.
type sentiment struct{ *pb.SentimentReport }

func classifierName(c pb.TextClassifier) string {
	return cmp.Or(map[pb.TextClassifier]string{
		pb.TextClassifier_TEXT_CLASSIFIER_NGRAMS:       "n-gram model",
		pb.TextClassifier_TEXT_CLASSIFIER_DISCRETE_HMM: "discrete HMM",
		pb.TextClassifier_TEXT_CLASSIFIER_GAUSSIAN_HMM: "Gaussian HMM",
		pb.TextClassifier_TEXT_CLASSIFIER_LSTM:         "LSTM",
		pb.TextClassifier_TEXT_CLASSIFIER_BLEND:        "blend",
	}[c], c.String())
}

func (s sentiment) headlines() []headline {
	for _, score := range s.GetScores() {
		if score.GetClassifier() == s.GetChosen() && s.GetTestTexts() > 0 {
			return []headline{
				{"Classifier", classifierName(s.GetChosen()), "judged on " + count(s.GetTestTexts()) + " texts"},
				{"Accuracy", percent(score.GetAccuracy()), percent(s.GetBaselineAccuracy()) + " for the commonest label"},
				{"p-value", chance(s.GetPValue()), "production needs less than 0.05"},
			}
		}
	}
	return nil
}

func (s sentiment) sections() []section {
	if s.GetTestTexts() == 0 {
		return nil
	}
	return []section{
		newSection("How well does it label texts?", "The texts that are scored were held out of training. The stored model was then fitted again, to all texts.",
			s.scores(), s.confusion()),
		newSection("How did the LSTM learn?", "The held-out texts are its validation rows.", losses(s.GetLosses())),
	}
}

func (s sentiment) scores() figure {
	t := newTable("Classifier", "Accuracy", "Macro F1", "Log loss")
	for _, score := range s.GetScores() {
		t.add(chosenIf(score.GetClassifier() == s.GetChosen(), classifierName(score.GetClassifier())),
			spread(percent, score.GetAccuracy(), 0), number(fixed(score.GetMacroF1(), 3)), number(fixed(score.GetLogLoss(), 3)))
	}
	return t.figure(half, "Every classifier", "The version holds the one in bold: by default, that of the lowest log loss. Macro F1 counts each label alike, however rare.")
}

func (s sentiment) confusion() figure {
	labels, counts := []string{"negative", "neutral", "positive"}, s.GetConfusion()
	if len(counts) != len(labels)*len(labels) {
		return figure{}
	}
	t := newTable("", "Was negative", "Was neutral", "Was positive")
	for said, label := range labels {
		row := []cell{text("Said " + label)}
		for was := range labels {
			row = append(row, tile(counts[was*len(labels)+said], s.GetTestTexts(), said == was))
		}
		t.add(row...)
	}
	return t.figure(half, "Confusion matrix", "Rows are what it said, and columns the true labels. Blue is right and red is wrong.")
}
