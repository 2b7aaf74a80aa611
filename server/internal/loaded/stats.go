package loaded

import (
	"sync/atomic"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A Comparison is how the shadow version's answer compared with production's.
type Comparison int

// The comparisons. Only approval and its side count towards agreement.
const (
	Agreed Comparison = iota
	Disagreed
	Failed
	Dropped
)

var comparisonNames = [...]string{"agreed", "disagreed", "failed", "dropped"}

// Stats counts a model's decisions and outcomes, over all its versions. It is safe
// for concurrent use.
type Stats struct {
	decisions              [32]atomic.Uint64 // by reason
	shadow                 [len(comparisonNames)]atomic.Uint64
	scored, outcomes, paid tenths
}

// tenths counts and sums probabilities, in the bins [0, 0.1], (0.1, 0.2] and so on.
type tenths [10]struct{ count, millionths atomic.Uint64 }

func (t *tenths) add(p float64) {
	bin := &t[min(max(int(p*10-1e-9), 0), len(t)-1)]
	bin.count.Add(1)
	bin.millionths.Add(uint64(p*1e6 + 0.5))
}

// Decided counts an answer.
func (s *Stats) Decided(answer *pb.FilterResponse) {
	s.decisions[answer.GetReason()].Add(1)
	if p := answer.GetMetaProbability(); p > 0 {
		s.scored.add(p)
	}
}

// Compared counts an order that was due to be scored by the shadow.
func (s *Stats) Compared(c Comparison) { s.shadow[c].Add(1) }

// Outcome counts a trade that was approved with a probability from 0 to 1.
func (s *Stats) Outcome(probability float64, paid bool) {
	s.outcomes.add(probability)
	if paid {
		s.paid.add(probability)
	}
}
