package engine

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// joinTrades makes each trade an order on the last bar of its symbol that had
// closed by its time. A trade inside a bar never sees that bar.
func (h *history) joinTrades(t *pb.Trades) error {
	h.trades, h.columns = t, columnsOf(t.GetColumns())
	if err := h.checkTrades(); err != nil {
		return err
	}
	for row, at := range t.GetTime() {
		s := h.symbolOfTrade(row)
		if s == nil {
			continue
		}
		bar := sort.Search(s.Len(), func(i int) bool { return h.closeOf(s, i) > at }) - 1
		// Once the bars have ended, or in a hole that is no night or holiday, the last
		// one says nothing of the market.
		limit := defaultBarAge(h.clock)
		if bar >= 0 && bar < s.Len()-1 && s.Time[bar+1]-s.Time[bar] < int64(longestHoliday) {
			limit = math.MaxInt64
		}
		if bar >= 0 && !h.clock.Exceeds(h.closeOf(s, bar), at, limit) {
			s.orders = append(s.orders, Order{Bar: int32(bar), Side: t.GetSide()[row], Row: int32(row)})
		}
	}
	for i := range h.symbols {
		slices.SortStableFunc(h.symbols[i].orders, func(a, b Order) int { return cmp.Compare(t.Time[a.Row], t.Time[b.Row]) })
	}
	return nil
}

const longestHoliday = 12 * bars.Day

// closeOf returns when a bar closed. One that the next follows at once was not cut
// short by the session's close.
func (h *history) closeOf(s *symbol, bar int) int64 {
	if end := s.Time[bar] + int64(h.clock.Interval); h.clock.Intraday() && bar+1 < s.Len() && s.Time[bar+1] == end {
		return end
	}
	return h.clock.Close(s.Time[bar])
}

// delay is 1 for a trade that came after its bar's close, and otherwise 0. Such a
// trade enters at the next close: its owner has already seen prices move on from this
// one. With daily bars and no session, no trade is known to come at the close.
func (h *history) delay(s *symbol, o Order) int32 {
	if h.trades == nil {
		return 0
	}
	return int32(bit(h.trades.GetTime()[o.Row] > h.closeOf(s, int(o.Bar)) || !h.clock.Intraday() && h.clock.Session == nil))
}

// symbolOfTrade returns the bars that a trade is on, or nil. Where only one side
// names a symbol, the trades and the bars must each be of one instrument.
func (h *history) symbolOfTrade(row int) *symbol {
	names := h.trades.GetSymbol()
	if len(h.symbols) == 1 && (len(names) == 0 || h.symbols[0].Symbol == "") {
		return &h.symbols[0]
	}
	i, found := slices.BinarySearchFunc(h.symbols, names[row], func(s symbol, name string) int { return cmp.Compare(s.Symbol, name) })
	if !found {
		return nil
	}
	return &h.symbols[i]
}

func (h *history) checkTrades() error {
	t, n := h.trades, len(h.trades.GetTime())
	optional := func(length int) bool { return length == 0 || length == n }
	symbols := t.GetSymbol()
	switch {
	case n == 0:
		return invalid("trades: there are none")
	case len(t.GetSide()) != n:
		return invalid("trades: %d sides for %d times", len(t.GetSide()), n)
	case !optional(len(t.GetId())) || !optional(len(symbols)) || !optional(len(t.GetExitTime())) || !optional(len(t.GetNetReturn())):
		return invalid("trades: id, symbol, exit_time and net_return must each be empty or have a value for all %d times", n)
	case len(t.GetNetReturn()) > len(t.GetExitTime()):
		return invalid("trades: net_return needs exit_time, to tell when each outcome was known")
	case len(symbols) == 0 && len(h.symbols) > 1:
		return invalid("trades: they have no symbol, and the bars have %d", len(h.symbols))
	case len(h.symbols) == 1 && h.symbols[0].Symbol == "" && slices.ContainsFunc(symbols, func(s string) bool { return s != symbols[0] }):
		return invalid("trades: they are of several symbols, and the bars have none")
	}
	for row, side := range t.GetSide() {
		if side != 1 && side != -1 {
			return invalid("trade %q: side is %d; it must be 1 or -1", h.tradeID(int32(row)), side)
		}
	}
	for row, r := range t.GetNetReturn() {
		if math.Abs(r) > bars.MaxValue {
			return invalid("trade %q: net_return is %v", h.tradeID(int32(row)), r)
		}
		if !math.IsNaN(r) && t.ExitTime[row] < t.Time[row] {
			return invalid("trade %q: it ends at %s, before it starts at %s", h.tradeID(int32(row)), bars.Format(t.ExitTime[row]), bars.Format(t.Time[row]))
		}
	}
	if err := bars.CheckColumns(h.columns, n); err != nil {
		return invalid("trades: %w", err)
	}
	return nil
}

// givenOutcomes reports whether the user's trades say how they ended.
func (h *history) givenOutcomes() bool { return len(h.trades.GetNetReturn()) > 0 }

func (h *history) tradeID(row int32) string {
	if ids := h.trades.GetId(); len(ids) > 0 {
		return ids[row]
	}
	return strconv.Itoa(int(row) + 1)
}

// tradeIDs returns the id of each order's trade, or nil if no trades were given.
func (h *history) tradeIDs(orders []Order) []string {
	if h.trades == nil {
		return nil
	}
	return each(orders, func(o *Order) string { return h.tradeID(o.Row) })
}

// unmatched returns the ids of the trades that have no closed bar with that lookback.
func (h *history) unmatched(lookback int) (ids []string) {
	if h.trades == nil {
		return nil
	}
	matched := make([]bool, len(h.trades.GetTime()))
	for i := range h.symbols {
		for _, o := range h.symbols[i].ordersIn(lookback-1, math.MaxInt) {
			matched[o.Row] = true
		}
	}
	for row, found := range matched {
		if !found {
			ids = append(ids, h.tradeID(int32(row)))
		}
	}
	return ids
}
