package report

import (
	"fmt"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// outcomes names the sides of a confusion matrix.
type outcomes struct{ saidYes, saidNo, wasYes, wasNo string }

// classification shows how well a model's probabilities matched the classes.
func classification(title, lead string, c *pb.Classification, o outcomes) section {
	m := c.GetConfusion()
	positives, negatives := m.GetTruePositive()+m.GetFalseNegative(), m.GetFalsePositive()+m.GetTrueNegative()
	if positives == 0 || negatives == 0 {
		return section{}
	}
	all := positives + negatives
	baseRate := float64(positives) / float64(all)

	square := func(x, y string, curve *pb.Curve) *chart {
		c := newChart(x, y)
		c.X.Min, c.X.Max, c.Y.Min, c.Y.Max, c.height = 0, 1, 0, 1, 300
		c.line("", blue, points(curve.GetX(), curve.GetY()))
		return c
	}
	roc := square("false positive rate", "true positive rate", c.GetRoc())
	roc.guide("", grey, 0, 0, 1, 1)
	precision := square("recall", "precision", c.GetPrecisionRecall())
	precision.across("", grey, baseRate)
	calibration := square("predicted probability", "observed share", c.GetCalibration())
	calibration.dots("", blue, 2.5, points(c.GetCalibration().GetX(), c.GetCalibration().GetY()))
	calibration.guide("", grey, 0, 0, 1, 1)

	confusion := newTable("", o.wasYes, o.wasNo)
	confusion.add(text(o.saidYes), tile(m.GetTruePositive(), all, true), tile(m.GetFalsePositive(), all, false))
	confusion.add(text(o.saidNo), tile(m.GetFalseNegative(), all, false), tile(m.GetTrueNegative(), all, true))

	scores := newTable()
	scores.fact("ROC-AUC", fmt.Sprintf("%.3f (%.3f in training)", c.GetRocAuc(), c.GetTrainingRocAuc()))
	scores.fact("Average precision", fmt.Sprintf("%.3f (%.3f by chance)", c.GetPrAuc(), baseRate))
	scores.fact("Log loss", fixed(c.GetLogLoss(), 4))
	scores.fact("Accuracy", percent(c.GetAccuracy()))

	return newSection(title, lead,
		roc.figure(third, "ROC", "The further above the diagonal, the better it ranks. The diagonal is a guess."),
		precision.figure(third, "Precision and recall", "Its surest calls are on the left. The dashed line is a guess."),
		calibration.figure(third, "Calibration", "On the diagonal, what it calls 60% likely happens 60% of the time. The outer dots rest on few rows."),
		confusion.figure(half, "Confusion matrix", "Rows are what it said, and columns what happened. Blue is right and red is wrong."),
		scores.figure(half, "Scores", "A guess has a ROC-AUC of 0.5, and a coin a log loss of 0.6931; a lower loss is better."))
}

// tile is a count in a confusion matrix. Right answers are shaded blue, and wrong ones red.
func tile(n, all int32, right bool) cell {
	share := float64(n) / float64(all)
	c := cell{Text: fmt.Sprintf("%s (%s)", count(n), percent(share)), Class: "tile", Shade: share}
	if !right {
		c.Shade = -share
	}
	return c
}
