package engine

import (
	"fmt"
	"math"
	"slices"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

// A notebook counts the tries under one name.
type notebook struct {
	*testing.T
	Tries
}

func (n *notebook) want(tries int, what, specText string, data *pb.Dataset) {
	n.Helper()
	spec := must(Resolve(quick(specText)))
	tried, h := specDigest(spec), must(newHistory(spec, data, 0))
	must(0, settle(spec, h))
	a, count := n.add(tried, ownInputsOf(spec, h), planWindows(spec, h))
	others := slices.DeleteFunc(n.Latest, func(earlier *pb.Attempt) bool { return earlier.GetId() == a.GetId() })
	if n.Tries = (Tries{len(others) + 1, append(others, a)}); count != tries || n.Count != tries {
		n.Errorf("%s: %d tries with %d ids, want %d", what, count, n.Count, tries)
	}
}

// averaging returns some bars of one market, with a strategy that follows an exponential
// mean, which starts at the first of them.
func averaging(lo, hi int, span float64) *pb.Dataset {
	b, gap, venue := sim.Slice(sim.Regimes(4000, 1), lo, hi), &pb.Column{Name: "gap"}, &pb.Column{Name: "venue"}
	mean := b.Close[0]
	for i, price := range b.Close {
		mean += (price - mean) / span
		b.Side, gap.Numbers = append(b.Side, sign(price-mean)), append(gap.Numbers, price-mean)
		venue.Texts = append(venue.Texts, []string{"lit", "dark"}[(lo+i)%2])
	}
	b.Columns = []*pb.Column{gap, venue}
	return dataOf(b)
}

func TestOnlyWhatCanChangeTheVerdictMakesASpecAnotherTry(t *testing.T) {
	n := notebook{T: t}
	n.want(1, "the first", `{}`, dataOf(sim.Regimes(500, 1)))
	n.want(1, "other bars", `{"promote": "PROMOTE_NEVER", "barrier": {"alpha": 4}}`, dataOf(sim.Regimes(900, 2)))
	n.want(2, "another seed", `{"seed": 1}`, dataOf(sim.Regimes(500, 1)))
	n.want(3, "a side column", `{}`, averaging(0, 500, 20))
}

func TestAnotherSideIsAnotherTryAndANightlyRetrainIsNot(t *testing.T) {
	n := notebook{T: t}
	distinct := map[string]bool{} // Close spans can give the same sides.
	for span := 11.0; len(distinct) < 50; span++ {
		data := averaging(0, 2000, span)
		distinct[fmt.Sprint(data.Bars[0].Side[1399:1969])] = true
		n.want(len(distinct), "another strategy", `{}`, data)
	}
	n.want(50, "an earlier strategy, on more history", `{}`, averaging(0, 2500, 20))
	for lo := 500; lo <= 2000; lo += 100 {
		data := averaging(lo, lo+2000, 20)
		data.Bars[0].Side[1999] *= -1 // on a bar that had not closed
		n.want(50, "a rolling history", `{}`, data)
	}
	patched := averaging(2000, 4000, 20)
	patched.Bars[0].Side[1800] = 0
	n.want(51, "one trade fewer", `{}`, patched)
	n.want(52, "a history that cannot be compared", `{}`, averaging(3700, 4000, 20))
}

func TestAnotherColumnIsAnotherTryAndItsRoundingIsNot(t *testing.T) {
	const spec = `{"primary": "PRIMARY_FOREST", "meta_features": ["gap", "venue"], "categorical": ["venue"]}`
	n := notebook{T: t}
	n.want(1, "the first", spec, averaging(0, 2000, 100))
	data := averaging(50, 2050, 100)
	gap, venue := data.Bars[0].Columns[0], data.Bars[0].Columns[1]
	gap.Numbers = each(gap.Numbers, func(x *float64) float64 { return float64(float32(*x)) })
	n.want(1, "a later start, in single precision", spec, data)
	slices.Reverse(venue.Texts)
	n.want(2, "other categories", spec, data)
	n.want(3, "other amounts", spec, averaging(50, 2050, 101))
}

func TestOtherTradesAreAnotherTryAndTradesThatCloseLaterAreNot(t *testing.T) {
	// Every tenth bar starts a trade, and every hundredth one that lasts five times as long.
	trading := func(bars, hold int, listOpen bool) *pb.Dataset {
		b, list := sim.Regimes(4000, 1), &pb.Trades{}
		for i := 10; i < bars; i += 10 {
			exit := i + hold*(1+4*int(bit(i%100 == 0)))
			net := b.Close[exit]/b.Close[i] - 1
			if exit >= bars {
				if net = math.NaN(); !listOpen {
					continue
				}
			}
			list.Time, list.Side = append(list.Time, b.Time[i]), append(list.Side, 1)
			list.ExitTime, list.NetReturn = append(list.ExitTime, b.Time[exit]), append(list.NetReturn, net)
		}
		return &pb.Dataset{Bars: []*pb.Bars{sim.Slice(b, 0, bars)}, Trades: list}
	}
	n := notebook{T: t}
	for night := range 10 {
		n.want(1, "another night", `{}`, trading(2000+70*night, 40, night%2 == 0))
	}
	n.want(2, "other exits", `{}`, trading(3000, 41, true))
	later := trading(3000, 41, true)
	later.Trades.Time = each(later.Trades.Time, func(t *int64) int64 { return *t + hour/2 })
	n.want(3, "other entries", `{}`, later)
}
