package kernel

import "math"

// The scans look ahead from consecutive bars, one in each lane. All paths round
// alike and give the same bits, so Go can take the bars that are left over from
// whole groups of scanGroup.
const scanGroup = 16

const (
	// MaxHorizon is the longest horizon of a trend scan.
	MaxHorizon = 4000
	// MaxT is the largest |t| that a trend scan reports.
	MaxT = 1e6

	// A horizon's key is 1/t², with the horizon and the slope's sign in place of its
	// lowest bits. The least key wins.
	keyTag   = math.MaxUint16
	leastKey = (1 - 1e-10) / (MaxT * MaxT)
	noKey    = 0x7ff << 52 // +Inf
)

// horizonTerms are the constants of one horizon h. For the prices y₀ to yₕ:
//
//	d = h·yₕ − Σ(earlier y)  grows by h·(yₕ − yₕ₋₁)
//	c = Σ(2k − h)·yₖ         grows by d
//	v = Σ(yₖ − mean)²        grows by weight·d², with weight = 1/(h(h+1))
//	1/t² = scale·v/c² + shift, with scale = h(h+1)(h+2)/(3(h−1)) and shift = −1/(h−1)
//
// Only differences of neighbours enter, so the level of prices costs no accuracy.
type horizonTerms struct {
	h, weight, scale, shift float64
	tag                     int64
}

var horizons = func() (table [MaxHorizon + 2]horizonTerms) {
	for i := range table {
		h := float64(i)
		// A handicap just above rounding error gives a tie to the shorter horizon.
		share := (1 + h*0x1p-40) / (h - 1)
		table[i] = horizonTerms{h, 1 / (h * (h + 1)), share * h * (h + 1) * (h + 2) / 3, -share, int64(i << 1)}
	}
	return table
}()

// TrendAt regresses on time the prices at from, from+step, … from+h·step, for a
// step of 1 or -1 and each h from shortest (at least 2) to longest. It returns
// the slope's t and the h at which |t| is largest. With no slope at any h, they
// are 0 and shortest.
func TrendAt(prices []float64, from, step, shortest, longest int) (t float64, horizon int) {
	checkHorizons(shortest, longest)
	_, _ = prices[from], prices[from+longest*step]
	key := math.Float64bits(bestKey(prices, from, step, &horizons[0].h, shortest, longest))
	if key == noKey {
		return 0, shortest
	}
	t = min(1/math.Sqrt(math.Float64frombits(key&^keyTag)), MaxT)
	return t * float64(step*(1-2*int(key&1))), int(key & keyTag >> 1)
}

func checkHorizons(shortest, longest int) {
	if shortest < 2 || longest < shortest || longest > MaxHorizon {
		panic("kernel: horizons out of range")
	}
}

// bestKeyGo compares keys as integers, which order as the floats above 0 do.
func bestKeyGo(prices []float64, from, step int, _ *float64, shortest, longest int) float64 {
	best := int64(noKey)
	d, c, v := 0.0, 0.0, 1e-300 // v/c² is never 0/0
	for h := 1; h <= longest; h, from = h+1, from+step {
		terms := &horizons[h]
		d = math.FMA(terms.h, prices[from+step]-prices[from], d)
		c += d
		v = math.FMA(terms.weight, d*d, v)
		if h >= shortest {
			key := max(int64(math.Float64bits(math.FMA(terms.scale, v/(c*c), terms.shift))), int64(math.Float64bits(leastKey)))
			best = min(best, key&^keyTag|terms.tag|int64(math.Float64bits(c)>>63))
		}
	}
	return math.Float64frombits(uint64(best))
}

// Trends sets t[i] and horizon[i] as TrendAt does from bar i forward.
func Trends(t []float64, horizon []int32, prices []float64, shortest, longest int) {
	checkHorizons(shortest, longest)
	_, _ = horizon[:len(t):len(horizon)], prices[:len(t)+longest:len(prices)]
	whole := len(t) &^ (scanGroup - 1)
	trends(t[:whole], horizon, prices, &horizons[0].h, shortest, longest)
	for i := range t {
		// The assembly does not break ties at the cap.
		if i >= whole || math.Abs(t[i]) == MaxT {
			trendsGo(t[i:i+1], horizon[i:], prices[i:], nil, shortest, longest)
		}
	}
}

func trendsGo(t []float64, horizon []int32, prices []float64, _ *float64, shortest, longest int) {
	for i := range t {
		best, h := TrendAt(prices, i, 1, shortest, longest)
		t[i], horizon[i] = best, int32(h)
	}
}

// Barrier is the triple barrier: two widths, in σ, and a limit in bars.
type Barrier struct {
	Profit, Stop float64
	Relative     bool
	Limit        int
}

// The outcomes of a trade.
const (
	NotEntered = iota
	AtProfit
	AtStop
	AtLimit
)

// Levels returns the barriers of a trade, where move is its side times σ.
func (b Barrier) Levels(entry, move float64) (profit, stop float64) {
	gain, loss := float64(b.Profit*move), float64(b.Stop*move)
	if b.Relative {
		return entry * (1 + gain), entry * (1 - loss)
	}
	return entry + gain, entry - loss
}

// Return returns the gross return of a trade, which is never the negative zero.
func (b Barrier) Return(entry, exit, side float64) float64 {
	if b.Relative {
		return (side*exit - side*entry) / entry
	}
	return side*exit - side*entry
}

// Outcome returns the barrier that price is on or beyond, the stop first, or AtLimit.
func Outcome(price, side, profit, stop float64) int32 {
	switch {
	case side*price <= side*stop:
		return AtStop
	case side*price >= side*profit:
		return AtProfit
	}
	return AtLimit
}

// Trades enters at each of the first len(held) closes whose side is -1 or +1 and
// whose σ is above 0. It holds until a later bar's range, from low to high, touches
// a barrier, and gives the outcome and the return at that bar's close. The other
// bars get zeros.
func (b Barrier) Trades(held, outcome []int32, returns, closes, low, high, sigma []float64, side []int32) {
	n, relative := len(held), 0.0
	if b.Limit < 1 || min(len(outcome), len(returns), len(sigma), len(side)) < n || min(len(closes), len(low), len(high))-n < b.Limit {
		panic("kernel: too few bars for the trades")
	}
	if b.Relative {
		relative = 1
	}
	i := n &^ (scanGroup - 1)
	barriers(held[:i], outcome, returns, closes, low, high, sigma, side, b.Profit, b.Stop, relative, b.Limit)
	barriersGo(held[i:], outcome[i:], returns[i:], closes[i:], low[i:], high[i:], sigma[i:], side[i:], b.Profit, b.Stop, relative, b.Limit)
}

func barriersGo(held, outcome []int32, returns, closes, low, high, sigma []float64, side []int32, profit, stop, relative float64, limit int) {
	b := Barrier{profit, stop, relative != 0, limit}
	for i := range held {
		if side[i] == 0 || !(sigma[i] > 0) {
			held[i], outcome[i], returns[i] = 0, NotEntered, 0
			continue
		}
		s := float64(side[i])
		profit, stop := b.Levels(closes[i], s*sigma[i])
		lower, upper, exit := min(profit, stop), max(profit, stop), i+1
		for exit < i+limit && low[exit] > lower && high[exit] < upper {
			exit++
		}
		held[i], outcome[i], returns[i] = int32(exit-i), Outcome(closes[exit], s, profit, stop), b.Return(closes[i], closes[exit], s)
	}
}
