package kernel

import "math"

// The scans look ahead from consecutive bars, one in each lane. They round every
// product, so all paths give the same bits, and Go takes the bars that are left
// over from whole groups of scanGroup.
const scanGroup = 16

const (
	// MaxHorizon is the longest horizon of a trend scan.
	MaxHorizon = 1<<12 - 1
	// MaxT is the largest |t| that a trend scan reports.
	MaxT = 1e6

	// A horizon's key is 1/t², with the horizon and the slope's sign in place of its
	// lowest bits. The least key wins.
	keyTag   = MaxHorizon<<1 | 1
	leastKey = (1 - 1e-10) / (MaxT * MaxT)
)

// horizonTerms are the constants of one horizon h. For the prices y₀ to yₕ:
//
//	d = h·yₕ − Σ(earlier y)  grows by h·(yₕ − yₕ₋₁)
//	c = Σ(2k − h)·yₖ         grows by d
//	v = Σ(yₖ − mean)²        grows by weight·d², with weight = 1/(h(h+1))
//	1/t² = scale·v/c² − shift, with shift = 1/(h−1) and scale = shift·h(h+1)(h+2)/3
//
// Only differences of neighbours enter, so the level of prices costs no accuracy.
type horizonTerms struct{ h, weight, scale, shift float64 }

var horizons = func() (table [MaxHorizon + 1]horizonTerms) {
	for i := range table {
		h := float64(i)
		// A handicap just above rounding error gives a tie to the shorter horizon.
		shift := (1 + h*0x1p-40) / (h - 1)
		table[i] = horizonTerms{h, 1 / (h * (h + 1)), shift * h * (h + 1) * (h + 2) / 3, shift}
	}
	return table
}()

// TrendAt regresses on time the prices at from, from+step, … from+h·step, for a
// step of 1 or -1 and each h from shortest (at least 2) to longest. It returns
// the slope's t and the h at which |t| is largest. With no slope at any h, they
// are 0 and shortest.
func TrendAt(prices []float64, from, step, shortest, longest int) (t float64, horizon int) {
	const none = 0x7ff << 52 // +Inf
	best := int64(none)
	d, c, v, previous := 0.0, 0.0, 1e-300, prices[from] // v/c² is never 0/0
	table := horizons[:longest+1]
	for h := 1; h < len(table); h++ {
		terms := &table[h]
		from += step
		d += float64(terms.h * (prices[from] - previous))
		c += d
		v += float64(terms.weight * (d * d))
		previous = prices[from]
		if h >= shortest {
			key := max(int64(math.Float64bits(float64(terms.scale*(v/(c*c)))-terms.shift)), int64(math.Float64bits(leastKey)))
			best = min(best, key&^keyTag|int64(h<<1)|int64(math.Float64bits(c)>>63))
		}
	}
	if best == none {
		return 0, shortest
	}
	t = min(1/math.Sqrt(math.Float64frombits(uint64(best&^keyTag))), MaxT)
	return t * float64(step*int(1-2*(best&1))), int(best & keyTag >> 1)
}

// Trends sets t[i] and horizon[i] as TrendAt does from bar i forward.
func Trends(t []float64, horizon []int32, prices []float64, shortest, longest int) {
	_, _, _ = horizon[:len(t):len(horizon)], prices[:len(t)+longest:len(prices)], horizons[longest]
	whole := len(t) &^ (scanGroup - 1)
	trends(t[:whole], horizon, prices, &horizons[0].h, shortest, longest)
	trendsGo(t[whole:], horizon[whole:], prices[whole:], nil, shortest, longest)
}

func trendsGo(t []float64, horizon []int32, prices []float64, _ *float64, shortest, longest int) {
	for i := range t {
		best, h := TrendAt(prices, i, 1, shortest, longest)
		t[i], horizon[i] = best, int32(h)
	}
}

// Touches sets held[i] to the least h ≥ 1 at which the range low[i+h] to high[i+h]
// is not strictly between the levels a[i] and b[i], or to limit if that is less.
func Touches(held []int32, low, high, a, b []float64, limit int) {
	n := len(held)
	_, _, _, _ = low[:n+limit:len(low)], high[:n+limit:len(high)], a[:n:len(a)], b[:n:len(b)]
	whole := n &^ (scanGroup - 1)
	touches(held[:whole], low, high, a, b, limit)
	touchesGo(held[whole:], low[whole:], high[whole:], a[whole:], b[whole:], limit)
}

func touchesGo(held []int32, low, high, a, b []float64, limit int) {
	for i := range held {
		lower, upper, h := min(a[i], b[i]), max(a[i], b[i]), 1
		for h < limit && low[i+h] > lower && high[i+h] < upper {
			h++
		}
		held[i] = int32(h)
	}
}
