package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// Tries is what has been tried under a model's name. The bar for an edge rises with
// their number. The zero value is a new name.
type Tries struct {
	// Count is the number of distinct ids among the attempts of its versions, deleted or not.
	Count int
	// Latest holds, for each of those that still has a version, the newest one's attempt.
	// An older one saw less of the history, and would take more strategies for its own.
	Latest []*pb.Attempt
}

// add returns the attempt that a training is, and the number of tries with it. Tried
// is the digest of its spec as it was given, and own is what the user gave beside it.
func (t Tries) add(tried string, own ownInputs, windows []window) (*pb.Attempt, int) {
	a := own.attempt(windows)
	a.Id = tried + digest(a)
	for _, earlier := range t.Latest {
		if earlier.GetId() == a.GetId() || strings.HasPrefix(earlier.GetId(), tried) && own.agree(earlier) {
			a.Id = earlier.GetId()
			return a, max(1, t.Count)
		}
	}
	return a, t.Count + 1
}

// specDigest identifies a resolved spec. Settings that cannot change the verdict do not count.
func specDigest(spec *pb.Spec) string {
	s := proto.CloneOf(spec)
	s.Promote, s.MaxBarAge = 0, nil
	s.Evaluation.ImportanceRepeats, s.Evaluation.AllBaselines = nil, false
	return digest(s)
}

func digest(m proto.Message) string {
	sum := sha256.Sum256(marshal(m))
	return hex.EncodeToString(sum[:8])
}

// ownInputs are the parts of a history that are the user's own work: the sides, the
// trades' outcomes and the extra columns.
type ownInputs struct {
	*history
	values []func(*symbol, Order) float64
}

// ownInputsOf takes a history that agrees with its settled spec.
func ownInputsOf(spec *pb.Spec, h *history) ownInputs {
	own := ownInputs{history: h}
	if ownSide(spec) {
		own.values = append(own.values, func(_ *symbol, o Order) float64 { return float64(o.Side) })
	}
	if h.givenOutcomes() {
		own.values = append(own.values, func(_ *symbol, o Order) float64 { return h.trades.GetNetReturn()[o.Row] })
	}
	var name []byte
	for _, c := range wantedColumns(spec) {
		if c.Derived {
			continue
		}
		own.values = append(own.values, func(s *symbol, o Order) float64 {
			from, _ := c.find(&s.Series, h.columns)
			if c.Codes == nil {
				return from.Numbers[from.row(o)]
			}
			name = from.category(name[:0], o)
			return float64(crc32.ChecksumIEEE(name))
		})
	}
	return own
}

// attempt sums up the inputs over the walk-forward period, which is far from where a
// rolling history starts and its indicators warm up. It leaves out the last twentieth,
// which tomorrow's data may revise.
func (own ownInputs) attempt(windows []window) *pb.Attempt {
	a := &pb.Attempt{}
	if len(own.values) == 0 || len(windows) == 0 {
		return a
	}
	start, last := windows[0].start, windows[0].start
	for i := range own.symbols {
		if s := &own.symbols[i]; len(s.orders) > 0 {
			last = max(last, s.Time[s.orders[len(s.orders)-1].Bar])
		}
	}
	a.StartTime, a.EndTime = timestamp(start), timestamp(last-(last/20-start/20))
	for _, value := range own.values {
		sum, _ := own.checksum(value, a)
		a.Sums = append(a.Sums, sum)
	}
	return a
}

// agree reports whether the inputs give an earlier attempt's sums over its span. The
// tolerance passes the rounding of an indicator that was computed from another start.
func (own ownInputs) agree(earlier *pb.Attempt) bool {
	const tolerance = 1e-4
	if len(earlier.GetSums()) != len(own.values) {
		return false
	}
	for i, want := range earlier.GetSums() {
		if sum, norm := own.checksum(own.values[i], earlier); math.Abs(sum-want) > tolerance*norm {
			return false
		}
	}
	return true
}

// checksum returns Σ w·x and √Σ x² over the orders in an attempt's span, where x is an
// input and the weight w, from -1 to 1, is a fixed hash of the order's symbol and time.
// So the sums of two inputs x and y differ by about ‖x − y‖/√3. A trade that outlasts
// the span is left out, since it may have been open, or not yet listed.
func (own ownInputs) checksum(value func(*symbol, Order) float64, a *pb.Attempt) (sum, norm float64) {
	start, end := a.GetStartTime().AsTime().UnixNano(), a.GetEndTime().AsTime().UnixNano()
	for i := range own.symbols {
		s := &own.symbols[i]
		name := uint64(crc32.ChecksumIEEE([]byte(s.Symbol)))
		for _, o := range s.ordersIn(s.barAt(start), s.barAt(end)) {
			at := s.Time[o.Bar]
			if own.trades != nil {
				at = own.trades.GetTime()[o.Row]
			}
			open := own.givenOutcomes() && (math.IsNaN(own.trades.GetNetReturn()[o.Row]) || own.trades.GetExitTime()[o.Row] >= end)
			if x := value(s, o); !open && !math.IsNaN(x) {
				w := float64(int64(rand.NewPCG(name, uint64(at)).Uint64())) / (1 << 63)
				sum, norm = sum+w*x, norm+x*x
			}
		}
	}
	return sum, math.Sqrt(norm)
}
