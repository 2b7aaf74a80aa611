package feature

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/learn"
)

func walk(n int, seed uint64) *bars.Series { return drifting(n, seed, func(int) float64 { return 0 }) }

// drifting returns hourly bars whose volatility doubles and halves every 200.
func drifting(n int, seed uint64, drift func(bar int) float64) *bars.Series {
	rng, s, price := rand.New(rand.NewPCG(seed, 0)), &bars.Series{}, 100.0
	for i := range n {
		high, low := price, price
		for range 16 {
			price *= 1 + drift(i)/16 + 0.001*float64(1+i/200%2)/4*rng.NormFloat64()
			high, low = max(high, price), min(low, price)
		}
		s.Time, s.Close = append(s.Time, int64(i)*int64(time.Hour)), append(s.Close, price)
		s.High, s.Low, s.Volume = append(s.High, high), append(s.Low, low), append(s.Volume, 1000*rng.ExpFloat64())
	}
	return s
}

func study(s *bars.Series) *Market {
	m := &Market{Clock: bars.Clock{Interval: time.Hour}, HighLow: true}
	m.Habits = Study(s, m)
	return m
}

var everything = slices.Concat(Patterns(), Aligned(), Conditions(3, true, true), []string{"unfamiliar(150)"})

func fitSet(t *testing.T, s *bars.Series, m *Market, names ...string) *Set {
	t.Helper()
	regimes, err := FitRegimes(t.Context(), []*bars.Series{s}, []*Market{m}, 3, 64)
	if err != nil {
		t.Fatal(err)
	}
	set, err := NewSet(names, 50, regimes)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func rows(set *Set, s *bars.Series, m *Market, at ...int32) []float32 {
	out := make([]float32, len(at)*len(set.features))
	set.Rows(out, len(set.features), s, m, at)
	return out
}

func TestARowDependsOnItsLookbackAlone(t *testing.T) {
	s := walk(3000, 1)
	m := study(s)
	set := fitSet(t, s, m, everything...)
	first, width := set.Lookback()-1, len(everything)
	if set.Lookback() > 256 {
		t.Fatalf("the lookback is %d", set.Lookback())
	}
	whole := rows(set, s, m, learn.Span(first, s.Len())...)
	for bar := first; bar < s.Len(); bar += 37 {
		lo, hi := bar-first, bar+1
		alone := &bars.Series{Time: s.Time[lo:hi], High: s.High[lo:hi], Low: s.Low[lo:hi], Close: s.Close[lo:hi], Volume: s.Volume[lo:hi]}
		if got, want := rows(set, alone, m, int32(first)), whole[lo*width:][:width]; !slices.Equal(got, want) {
			t.Fatalf("bar %d alone gives %v, and in the series %v", bar, got, want)
		}
	}
}

func TestFeaturesAreFreeOfScale(t *testing.T) {
	s, scaled := walk(1000, 2), walk(1000, 2)
	for _, column := range [][]float64{scaled.High, scaled.Low, scaled.Close, scaled.Volume} {
		floats.Scale(1.0/(1<<30), column)
	}
	for _, difference := range []bool{false, true} {
		get := func(s *bars.Series) []float32 {
			m := &Market{Clock: bars.Clock{Interval: time.Hour}, HighLow: true, Difference: difference}
			m.Habits = Study(s, m)
			return rows(fitSet(t, s, m, everything...), s, m, 500, 999)
		}
		want := get(s)
		for j, got := range get(scaled) {
			if math.Abs(float64(got-want[j])) > 1e-4 {
				t.Errorf("%s is %v, and %v at another scale", everything[j%len(everything)], want[j], got)
			}
		}
	}
}

// The answers here come from the textbook forms, on prices, with weights that are not cut off.
func TestFeaturesMatchTheirDefinitions(t *testing.T) {
	s := walk(2000, 3)
	m := &Market{Clock: bars.Clock{Interval: time.Hour}, Difference: true}
	m.Habits = Study(s, m)
	closes, last := s.Close, s.Len()-1
	changes := floats.SubTo(make([]float64, last), closes[1:], closes[:last])
	smooth := func(values []float64, alpha float64, f func(float64) float64) float64 {
		mean := f(values[0])
		for _, v := range values {
			mean += alpha * (f(v) - mean)
		}
		return mean
	}
	same := func(v float64) float64 { return v }
	sigma := math.Sqrt(smooth(changes, 2.0/51, func(v float64) float64 { return v * v }))
	gains, losses := smooth(changes, 1.0/14, func(v float64) float64 { return max(v, 0) }), smooth(changes, 1.0/14, func(v float64) float64 { return max(-v, 0) })
	low, high := slices.Min(closes[last-20:]), slices.Max(closes[last-20:])
	fast, slow := 11.0/13, 25.0/27
	macdVariance := slow*slow/(1-slow*slow) + fast*fast/(1-fast*fast) - 2*fast*slow/(1-fast*slow)

	for name, want := range map[string]float64{
		"volatility":          math.Log(sigma / float64(m.Scale)),
		"momentum(20)":        (closes[last] - closes[last-20]) / sigma / math.Sqrt(20),
		"sma_distance(10)":    (closes[last] - stat.Mean(closes[last-10:], nil)) / sigma / math.Sqrt(385.0/121),
		"ema_distance(12)":    (closes[last] - smooth(closes, 2.0/13, same)) / sigma / math.Sqrt(fast*fast/(1-fast*fast)),
		"macd(12,26)":         (smooth(closes, 2.0/13, same) - smooth(closes, 2.0/27, same)) / sigma / math.Sqrt(macdVariance),
		"rsi(14)":             100 - 100/(1+gains/losses),
		"channel(20)":         2*(closes[last]-low)/(high-low) - 1,
		"efficiency(40)":      math.Abs(closes[last]-closes[last-40]) / floats.Norm(changes[last-40:], 1),
		"autocorrelation(50)": floats.Dot(changes[last-50:], changes[last-51:last-1]) / floats.Dot(changes[last-51:], changes[last-51:]),
		"volume_ratio(5,150)": math.Log(stat.Mean(s.Volume[last-4:], nil) / stat.Mean(s.Volume[last-149:], nil)),
		"hour":                float64(last%24 + 1),
	} {
		set, err := NewSet([]string{name}, 50, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := float64(rows(set, s, m, int32(last))[0]); math.Abs(got-want) > 0.01*(1+math.Abs(want)) {
			t.Errorf("%s = %v, want %v", name, got, want)
		}
	}
}

func TestAwkwardBarsGiveFiniteFeatures(t *testing.T) {
	for name, spoil := range map[string]func(s *bars.Series, i int){
		"flat":     func(s *bars.Series, i int) { s.High[i], s.Low[i], s.Close[i], s.Volume[i] = 7, 7, 7, 0 },
		"line":     func(s *bars.Series, i int) { s.Close[i] = float64(i + 1) },
		"missing":  func(s *bars.Series, i int) { s.High[i], s.Low[i], s.Volume[i] = math.NaN(), 0, math.NaN() },
		"reversed": func(s *bars.Series, i int) { s.High[i], s.Low[i] = s.Low[i], s.High[i] },
		"enormous": func(s *bars.Series, i int) {
			s.Close[i], s.Volume[i] = math.Pow(bars.MaxValue, float64(i%2)), bars.MaxValue
		},
		"minuscule": func(s *bars.Series, i int) { s.Close[i] *= 1e-300 },
	} {
		for _, difference := range []bool{false, true} {
			s := walk(600, 4)
			for i := 200; i < s.Len(); i++ {
				spoil(s, i)
			}
			m := &Market{Clock: bars.Clock{Interval: time.Hour}, HighLow: true, Difference: difference}
			m.Habits = Study(s, m)
			for j, v := range rows(fitSet(t, s, m, everything...), s, m, learn.Span(190, 600)...) {
				if v-v != 0 {
					t.Fatalf("%s bars: %s is %v", name, everything[j%len(everything)], v)
				}
			}
		}
	}
}

func TestAShockChangesNothingBeforeItAndIsUnfamiliarForAWindow(t *testing.T) {
	s := walk(1000, 5)
	m := study(s)
	set := fitSet(t, s, m, Regime(1), Regime(2), Regime(3), "unfamiliar(150)")
	before := rows(set, s, m, learn.Span(550, 600)...)
	for i := 600; i < s.Len(); i++ {
		s.High[i], s.Low[i], s.Close[i] = s.High[i]/2, s.Low[i]/2, s.Close[i]/2
	}
	if after := rows(set, s, m, learn.Span(550, 700)...); !slices.Equal(after[:len(before)], before) {
		t.Error("the shock changed earlier regimes")
	}
	m = study(s) // having seen one shock does not make it familiar
	for bar, want := range map[int32]float32{599: 0, 600: 1, 749: 1, 750: 0} {
		if got := rows(set, s, m, bar)[3]; got != want {
			t.Errorf("unfamiliar at bar %d is %v", bar, got)
		}
	}
}

func TestRegimesLastAndFindADriftThatComesAndGoes(t *testing.T) {
	direction := func(bar int) float64 { return 0.0003 * float64((1-bar/200%2)*(1-bar/100%2*2)) } // in calm spells only
	s := drifting(20_000, 7, direction)
	m, at := study(s), learn.Span(200, s.Len())
	set := fitSet(t, s, m, "regime_drift")
	var found, truth []float64
	for i, drift := range rows(set, s, m, at...) {
		found, truth = append(found, float64(drift)), append(truth, direction(int(at[i])))
	}
	if c := stat.Correlation(found, truth, nil); c < 0.6 {
		t.Errorf("the drift found has a correlation of %v with the true one", c)
	}
	for state, moves := 0, set.regimes.Model.Params().Transition; state < 3; state++ {
		if moves[state*4] < persistence-1e-4 || int(set.regimes.Match(set.regimes)[state]) != state {
			t.Errorf("state %d of %v", state, moves)
		}
	}
}

func TestOvernightGapsStayOutOfVolatility(t *testing.T) {
	session, _ := bars.NewSession("UTC", "00:00", "08:00", true)
	s := &bars.Series{}
	for i := range 400 {
		s.Time = append(s.Time, int64(i/8*24+i%8)*int64(time.Hour))
		s.Close = append(s.Close, 1000+float64(i%2)+50*float64(i/8))
	}
	set, _ := NewSet([]string{"sigma"}, 50, nil)
	m := &Market{Clock: bars.Clock{Interval: time.Hour}, Difference: true}
	with := rows(set, s, m, 399)[0]
	m.Clock.Session = session
	if without := rows(set, s, m, 399)[0]; with < 10 || without != 1 {
		t.Errorf("σ is %v with the gaps and %v without, want above 10 and 1", with, without)
	}
}

func FuzzNewSet(f *testing.F) {
	for _, name := range append([]string{"rsi(0)", "trend(9,3)", "macd(", "regime(1)"}, everything...) {
		f.Add(name)
	}
	s := walk(400, 6)
	m := study(s)
	f.Fuzz(func(t *testing.T, name string) {
		if set, err := NewSet([]string{name}, 50, nil); err == nil && set.Lookback() <= s.Len() {
			if v := rows(set, s, m, int32(set.Lookback()-1))[0]; v-v != 0 {
				t.Errorf("%s is %v", name, v)
			}
		}
	})
}
