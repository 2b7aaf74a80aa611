package report

import (
	"fmt"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// plans shows how well a Transformer primary planned, beside a forest.
func plans(p *pb.PlanReport) section {
	if p.GetPlans() == 0 {
		return section{}
	}
	t, c := newTable("Planned by", "Steps right", "Whole plans right"), newCountChart("step", "share right")
	c.Y.Min = 0
	add := func(planner string, hue colour, a *pb.PlanAccuracy) {
		t.add(text(planner), number(percent(a.GetAccuracy())), number(percent(a.GetSequenceAccuracy())))
		c.dottedLine(planner, hue, numbered(1, a.GetStepAccuracy()))
	}
	add("Transformer", blue, p.GetTransformer())
	add("forest", orange, p.GetForest())
	return newSection("How well does the Transformer plan?",
		fmt.Sprintf("It planned Long, Short or Neutral for each of the next bars, %s times out of sample.", count(p.GetPlans())),
		t.figure(half, "Accuracy", "The forest sees only the last bar's features, and holds its first position for the whole plan."),
		c.figure(half, "Accuracy by step", "The first step is the side that the meta-model judges."))
}
