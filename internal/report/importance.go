package report

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// importance shows what a model relies on, by cluster, by input and by regime.
func importance(title string, m *pb.Importance) section {
	ranked := slices.SortedStableFunc(slices.Values(m.GetFeatures()), func(a, b *pb.FeatureImportance) int {
		return cmp.Compare(b.GetPermutation(), a.GetPermutation())
	})
	room := half
	if len(ranked) > 0 && len(ranked[0].GetRegimePermutations()) > 4 {
		room = full
	}
	return newSection(title,
		"Shuffling an input that matters raises the log loss on walk-forward rows. Rises are in thousandths, and whiskers span one deviation each way.",
		correlationMap(m), clusters(m), inputs(ranked),
		byRegime(ranked, (*pb.FeatureImportance).GetRegimePermutations, rise).figure(room, "Rise when shuffled, by regime",
			"Deep blue marks what matters in that regime; red did better shuffled. Regime 1 is the calmest."),
		byRegime(ranked, (*pb.FeatureImportance).GetRegimeSelectionWeights, percent).figure(room, "Selection weight, by regime",
			"A row that changes shade is an input that the network turns to in some markets more than in others."))
}

// rise writes a change in log loss, in thousandths.
func rise(nats float64) string { return fixed(1000*nats, 1) }

func spread(format func(float64) string, mean, deviation float64) cell {
	return bar(format(mean), mean, mean-deviation, mean+deviation)
}

func clusters(m *pb.Importance) figure {
	t := newTable("", "Inputs", "MDI", "Rise when shuffled")
	for k, c := range m.GetClusters() {
		mdi := number(percent(c.GetMdi()))
		mdi.blank = c.GetMdi() == 0
		t.add(number(count(k+1)), text(list(c.GetFeatures())), mdi, spread(rise, c.GetPermutation(), c.GetPermutationDeviation()))
	}
	return t.figure(half, "Clusters of inputs",
		"Correlated inputs stand in for each other, so each looks weak alone. Shuffling them together shows what they are worth.")
}

func inputs(features []*pb.FeatureImportance) figure {
	t := newTable("Input", "Cluster (membership)", "Rise when shuffled", "MDI", "Selection weight")
	reading := "Each input shuffled alone, the most important first."
	for _, f := range features {
		t.add(name(f.GetName()), text(memberships(f)), spread(rise, f.GetPermutation(), f.GetPermutationDeviation()),
			spread(percent, f.GetMdi(), f.GetMdiDeviation()), spread(percent, f.GetSelectionWeight(), 0))
	}
	if slices.ContainsFunc(features, func(f *pb.FeatureImportance) bool { return f.GetMdi() > 0 }) {
		reading += " MDI is its share of the forest's decrease in impurity in training, with the spread across trees; it flatters noise."
	}
	if slices.ContainsFunc(features, func(f *pb.FeatureImportance) bool { return f.GetSelectionWeight() > 0 }) {
		reading += " The selection weight is the share of the network's attention that it gets, useful or not."
	}
	return t.figure(full, "Inputs", reading)
}

// memberships lists the clusters that an input may well belong to.
func memberships(f *pb.FeatureImportance) string {
	if f.GetCluster() < 0 {
		return "constant"
	}
	var likely []string
	for k, p := range f.GetMemberships() {
		if p >= 0.05 {
			likely = append(likely, fmt.Sprintf("%d (%.0f%%)", k+1, 100*p))
		}
	}
	return list(likely)
}

// byRegime tabulates a value that each input has in each regime. The table is
// empty if all are 0.
func byRegime(features []*pb.FeatureImportance, values func(*pb.FeatureImportance) []float32, format func(float64) string) *table {
	t, used := newTable("Input"), false
	for _, f := range features {
		row := []cell{name(f.GetName())}
		for regime := range values(features[0]) {
			var v float64
			if regime < len(values(f)) {
				v = float64(values(f)[regime])
			}
			row, used = append(row, shaded(format(v), v)), used || v != 0
		}
		t.add(row...)
	}
	if !used {
		return newTable()
	}
	for regime := range values(features[0]) {
		t.head = append(t.head, "Regime "+count(regime+1))
	}
	return t
}

// correlationMap draws a pixel for each pair of inputs, and frames each cluster.
func correlationMap(m *pb.Importance) figure {
	features, n := m.GetFeatures(), len(m.GetFeatures())
	if n == 0 || len(m.GetCorrelation()) != n*n {
		return figure{}
	}
	pixels := image.NewRGBA(image.Rect(0, 0, n, n))
	for i, r := range m.GetCorrelation() {
		pixels.Set(i%n, i/n, tint(float64(r)))
	}
	c, side := newChart("cluster", ""), float64(n)
	c.Add(plotter.NewImage(pixels, 0, 0, side, side))
	c.height, c.drawn = 430, true

	var columns, rows, names plot.ConstantTicks
	start := 0.0
	for i, f := range features {
		end := float64(i + 1)
		names = append(names, plot.Tick{Value: side - end + 0.5, Label: clip(f.GetName(), 22)})
		if i+1 < n && features[i+1].GetCluster() == f.GetCluster() {
			continue
		}
		if f.GetCluster() >= 0 {
			frame := points([]float64{start, end, end, start, start}, []float64{side - start, side - start, side - end, side - end, side - start})
			c.Add(&plotter.Line{XYs: frame, LineStyle: draw.LineStyle{Color: ink, Width: 1}})
		}
		if label, middle := count(f.GetCluster()+1), (start+end)/2; f.GetCluster() >= 0 && end-start >= side/mostNames {
			columns = append(columns, plot.Tick{Value: middle, Label: label})
			rows = append(rows, plot.Tick{Value: side - middle, Label: label})
		}
		start = end
	}
	if c.X.Tick.Marker, c.Y.Tick.Marker = columns, rows; n <= mostNames {
		c.Y.Tick.Marker, c.Y.Tick.Label.Font.Size = names, 10
	}
	c.legend = []key{{"move together", "dot", blue}, {"move oppositely", "dot", red}}
	return c.figure(half, "Correlation of inputs", "Spearman's correlation, with the inputs in the same order down and across. Each frame is a cluster.")
}

// mostNames is how many labels fit along the side of a correlation map.
const mostNames = 40

// tint mixes white with blue for a correlation of up to 1, or with red down to -1.
func tint(r float64) color.Color {
	hue := blue
	if r < 0 {
		hue = red
	}
	mix := func(full uint8) uint8 { return uint8(255 - math.Abs(r)*float64(255-full)) }
	return color.RGBA{mix(uint8(hue >> 16)), mix(uint8(hue >> 8)), mix(uint8(hue)), 0xff}
}
