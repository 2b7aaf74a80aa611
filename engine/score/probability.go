package score

import (
	"math"
	"slices"
)

// surest is the closest that a probability is taken to come to 0 or 1: the
// precision of a float32.
const surest = 0x1p-23

func clip(p float32) float64 { return min(max(float64(p), surest), 1-surest) }

// Logit returns log(p/(1-p)), which is finite for p of 0 and 1 too.
func Logit(p float32) float32 {
	q := clip(p)
	return float32(math.Log(q / (1 - q)))
}

// LogLoss is the mean of -log of the probability given to the actual class.
func LogLoss(p []float32, classes []uint8) float64 {
	// One logarithm serves as many factors as cannot underflow.
	sum, product := 0.0, 1.0
	for i, class := range classes {
		product *= math.Abs(float64(1-class) - clip(p[i]))
		if product < 1e-290 {
			sum, product = sum-math.Log(product), 1
		}
	}
	return ratio(sum-math.Log(product), float64(len(classes)))
}

// Reliability returns the calibration curve: the share of class 1 against the mean
// probability, in each of that many quantiles of p that holds a row.
func Reliability(p []float32, classes []uint8, bins int) []Point {
	if bins < 1 || len(p) == 0 {
		return nil
	}
	sorted, edges := slices.Sorted(slices.Values(p)), make([]float32, bins-1)
	for k := range edges {
		edges[k] = sorted[(k+1)*(len(p)-1)/bins]
	}
	sums, rows := make([]Point, bins), make([]float64, bins)
	for i, class := range classes {
		bin, _ := slices.BinarySearch(edges, p[i])
		sums[bin].X += float64(p[i])
		sums[bin].Y += float64(class)
		rows[bin]++
	}
	var curve []Point
	for bin, sum := range sums {
		if rows[bin] > 0 {
			curve = append(curve, Point{sum.X / rows[bin], sum.Y / rows[bin]})
		}
	}
	return curve
}

// Calibration is Platt scaling: p = 1/(1 + exp(-(Slope·logit + Intercept))).
type Calibration struct {
	Slope, Intercept float64
}

// Probability returns the calibrated probability for a logit.
func (c Calibration) Probability(logit float32) float32 {
	return float32(1 / (1 + math.Exp(-(c.Slope*float64(logit) + c.Intercept))))
}

// FitCalibration fits by maximum likelihood; nil weights weigh all rows alike.
// As in Platt (1999), the targets are (n₁+1)/(n₁+2) and 1/(n₀+2), for class
// weights of n₁ and n₀, so that separable data gives a finite slope. The slope is
// never negative: logits that rank no better than chance, one class and no rows
// all give a slope of 0 and the smoothed share of class 1.
func FitCalibration(logits []float32, classes []uint8, weights []float32) Calibration {
	f := platt{logits: logits, classes: classes, weights: weights}
	var n [2]float64
	for i, class := range classes {
		n[class] += f.weight(i)
		f.centre += f.weight(i) * float64(logits[i])
	}
	total := n[0] + n[1]
	if total == 0 {
		return Calibration{}
	}
	f.centre /= total
	f.targets = [2]float64{1 / (n[0] + 2), (n[1] + 1) / (n[1] + 2)}
	share := (n[0]*f.targets[0] + n[1]*f.targets[1]) / total
	best := Calibration{0, math.Log(share / (1 - share))}
	loss, step, gain := f.newton(best)
	// The loss is convex, so the first step has the sign of the best slope.
	if !(step.Slope > 0) {
		return best
	}
	for try := 0; try < 100 && gain > 1e-13*total; try++ {
		next := Calibration{max(best.Slope+step.Slope, 0), best.Intercept + step.Intercept}
		if l, s, g := f.newton(next); l < loss {
			best, loss, step, gain = next, l, s, g
		} else {
			step, gain = Calibration{step.Slope / 2, step.Intercept / 2}, gain/2
		}
	}
	return Calibration{best.Slope, best.Intercept - best.Slope*f.centre}
}

// platt is the problem that FitCalibration solves, on logits less their centre.
type platt struct {
	logits, weights []float32
	classes         []uint8
	targets         [2]float64
	centre          float64
}

func (f platt) weight(i int) float64 {
	if f.weights == nil {
		return 1
	}
	return float64(f.weights[i])
}

// newton returns the cross-entropy at c, the Newton step from there, and twice
// the gain that the step promises.
func (f platt) newton(c Calibration) (loss float64, step Calibration, gain float64) {
	var g, gx, h, hx, hxx float64
	for i, class := range f.classes {
		x, w, target := float64(f.logits[i])-f.centre, f.weight(i), f.targets[class]
		z := c.Slope*x + c.Intercept
		e := math.Exp(-math.Abs(z))
		p := 1 / (1 + e)
		curvature := w * e * p * p
		if z < 0 {
			p *= e
		}
		loss += w * (max(z, 0) + math.Log(1+e) - target*z)
		g, gx = g+w*(target-p), gx+w*(target-p)*x
		h, hx, hxx = h+curvature, hx+curvature*x, hxx+curvature*x*x
	}
	det := h*(hxx+1e-12*h) - hx*hx
	step = Calibration{ratio(h*gx-hx*g, det), ratio((hxx+1e-12*h)*g-hx*gx, det)}
	return loss, step, step.Slope*gx + step.Intercept*g
}
