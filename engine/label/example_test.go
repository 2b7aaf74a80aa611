package label_test

import (
	"fmt"

	"github.com/metagate/metagate/engine/label"
)

func ExampleTrend_Forward() {
	t, horizon := label.Trend{MinHorizon: 2, MaxHorizon: 4}.Forward([]float64{10, 12, 13, 15, 14, 9})
	fmt.Printf("%.2f %d\n", t, horizon)
	// Output: [11.31 5.20] [3 2]
}

func ExampleBarrier_Trade() {
	barrier := label.Barrier{Profit: 2, Stop: 1, MaxHolding: 3}
	exit := barrier.Trade(label.Prices{Close: []float64{100, 101, 103, 98}}, 0, 0.01, +1)
	fmt.Println(exit.Bar, exit.Return, exit.Reason == label.Profit)
	// Output: 2 0.03 true
}
