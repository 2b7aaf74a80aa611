package engine

import (
	"math"
	"math/rand/v2"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// On even-money bets whose calibrated probability is uniform, taking those above τ
// has precision (1+τ)/2, the best F1 at (3-√5)/2, and the best Sharpe ratio at 2/3.
func TestThresholdObjectivesFindTheirKnownOptima(t *testing.T) {
	var v validation
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		p := rng.Float32()
		won := bit(rng.Float32() < p)
		v.p, v.y, v.payoffs = append(v.p, p), append(v.y, won), append(v.payoffs, payoff{2*float64(won) - 1, 1})
	}
	for want, spec := range map[float64]*pb.ThresholdSpec{
		2.0 / 3:                {Objective: pb.Objective_OBJECTIVE_SHARPE},
		(3 - math.Sqrt(5)) / 2: {Objective: pb.Objective_OBJECTIVE_F1},
		0.6:                    {Objective: pb.Objective_OBJECTIVE_MIN_PRECISION, MinPrecision: new(0.8)},
		1 - minKeptShare:       {Objective: pb.Objective_OBJECTIVE_MIN_PRECISION, MinPrecision: new(1.0)},
		0.123:                  {Objective: pb.Objective_OBJECTIVE_FIXED, Value: new(0.123)},
	} {
		if got := v.threshold(spec); math.Abs(got-want) > 0.03 {
			t.Errorf("%v gives %v, want %v", spec, got, want)
		}
	}
}

func TestEqualProbabilitiesAreKeptTogether(t *testing.T) {
	v := validation{p: []float32{0.4, 0.4, 0.4}, y: []uint8{1, 0, 1}, payoffs: []payoff{{1, 1}, {-1, 1}, {2, 1}}}
	if got := v.threshold(nil); !(0.39 < got && got < float64(v.p[0])) {
		t.Errorf("threshold %v", got)
	}
}
