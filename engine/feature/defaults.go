package feature

import "fmt"

// Patterns names the price patterns from which a primary model picks a side.
func Patterns() []string {
	return []string{
		"momentum(1)", "momentum(2)", "momentum(5)", "momentum(10)", "momentum(20)", "momentum(40)", "momentum(80)",
		"sma_distance(10)", "sma_distance(50)", "ema_distance(16)", "ema_distance(32)", "ema_distance(48)",
		"drift(16)", "drift(32)", "drift(48)", "macd(12,26)", "rsi(7)", "rsi(14)",
		"channel(20)", "trend(5,20)", "trend(20,60)", "regime_drift",
	}
}

// Aligned names the patterns that a meta-model sees multiplied by the trade's
// side, which tells it whether the trade runs with the trend or against it.
func Aligned() []string { return []string{"ema_distance(8)", "drift(32)", "regime_drift"} }

// Conditions names the market conditions under which a meta-model judges a trade.
func Conditions(regimes int, volume, intraday bool) []string {
	names := []string{"volatility", "volatility_ratio(10,100)", "range(4)", "range(16)", "autocorrelation(50)", "efficiency(40)"}
	if volume {
		names = append(names, "volume_ratio(5,150)")
	}
	for state := 1; state <= regimes; state++ {
		names = append(names, Regime(state))
	}
	if intraday {
		names = append(names, "hour")
	}
	return append(names, "weekday")
}

// Regime names the probability of a state, from 1, the calmest.
func Regime(state int) string { return fmt.Sprintf("regime(%d)", state) }
