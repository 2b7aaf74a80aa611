package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// An Order is an opportunity to trade at the close of a bar.
type Order struct {
	Bar int32
	// Side is the caller's own signal, or 0.
	Side int32
	// Row is the order's row in any columns that come with the orders.
	Row int32
}

// A symbol is one instrument's bars, and the orders on them in order of bar: one
// for each bar or, if the user's trades were given, for each trade.
type symbol struct {
	bars.Series
	orders []Order
}

// A history is a checked dataset of bars, up to some instant.
type history struct {
	symbols []symbol // in order of name
	clock   bars.Clock
	// until is the instant at which the history was cut. Outcomes that come later
	// are unknown to it.
	until int64
	// marksOpen has the user's open trades end at the last close, for scoring.
	marksOpen bool

	trades  *pb.Trades    // or nil
	columns []bars.Column // the trades' extra columns
	sources sources       // once their columns are attached
}

// newHistory checks the bars and trades of a dataset, and joins them. An interval
// of 0 stands for the commonest spacing of the bars.
func newHistory(spec *pb.Spec, data *pb.Dataset, interval time.Duration) (*history, error) {
	if err := new(Size).Add(data); err != nil {
		return nil, err
	}
	joined, err := joinBars(data.GetBars())
	if err != nil {
		return nil, err
	}
	h := &history{until: math.MaxInt64}
	spacings := bars.Spacings{}
	for _, b := range joined {
		s := seriesOf(b)
		if err := checkSeries(&s, !inDifferences(spec)); err != nil {
			return nil, err
		}
		if s.Len() > 0 {
			h.symbols = append(h.symbols, symbol{Series: s})
			spacings.Add(s.Time)
		}
	}
	if len(h.symbols) == 0 {
		return nil, invalid("data: there are no bars")
	}
	h.clock.Interval = cmp.Or(interval, spacings.Commonest())
	h.clock.Session, _ = sessionOf(spec) // Resolve has checked it

	if data.GetTrades() != nil {
		return h, h.joinTrades(data.GetTrades())
	}
	for i := range h.symbols {
		s := &h.symbols[i]
		s.orders = make([]Order, s.Len())
		for bar := range s.orders {
			s.orders[bar].Bar = int32(bar)
		}
		if spec.GetPrimary() != pb.Primary_PRIMARY_UNSPECIFIED && !ownSide(spec) {
			s.Side = nil
		}
		for bar, side := range s.Side {
			s.orders[bar].Side = side
		}
	}
	return h, nil
}

// joinBars returns one entry for each symbol, in order of name. It changes none
// of its argument.
func joinBars(parts []*pb.Bars) ([]*pb.Bars, error) {
	parts = slices.SortedStableFunc(slices.Values(parts), func(a, b *pb.Bars) int { return cmp.Compare(a.GetSymbol(), b.GetSymbol()) })
	var joined []*pb.Bars
	for i := 0; i < len(parts); {
		whole, first := parts[i], i
		for i++; i < len(parts) && parts[i].GetSymbol() == whole.GetSymbol(); i++ {
			if i == first+1 {
				whole = proto.CloneOf(whole)
			}
			if err := appendRows(whole, parts[i]); err != nil {
				return nil, invalid("bars of %q: %w", whole.GetSymbol(), err)
			}
		}
		joined = append(joined, whole)
	}
	return joined, nil
}

// CheckBars reports the first fault in the shape or the values of some bars.
func CheckBars(b *pb.Bars) error {
	s := seriesOf(b)
	return checkSeries(&s, false)
}

func checkSeries(s *bars.Series, positive bool) error {
	if len(s.Extra) > MaxColumns {
		return invalid("bars: %d extra columns; the limit is %d", len(s.Extra), MaxColumns)
	}
	if err := s.Check(positive); err != nil {
		return invalidError{err}
	}
	return nil
}

func seriesOf(b *pb.Bars) bars.Series {
	return bars.Series{
		Symbol: b.GetSymbol(), Time: b.GetTime(), Open: b.GetOpen(), High: b.GetHigh(), Low: b.GetLow(),
		Close: b.GetClose(), Volume: b.GetVolume(), Side: b.GetSide(), Extra: columnsOf(b.GetColumns()),
	}
}

func columnsOf(columns []*pb.Column) []bars.Column {
	return each(columns, func(c **pb.Column) bars.Column {
		return bars.Column{Name: (*c).GetName(), Numbers: (*c).GetNumbers(), Texts: (*c).GetTexts()}
	})
}

func ownSide(spec *pb.Spec) bool { return spec.GetPrimary() == pb.Primary_PRIMARY_OWN }

func inDifferences(spec *pb.Spec) bool { return spec.GetReturns() == pb.Returns_RETURNS_DIFFERENCE }

func sessionOf(spec *pb.Spec) (*bars.Session, error) {
	s := spec.GetSession()
	if s == nil {
		return nil, nil
	}
	return bars.NewSession(s.GetZone(), s.GetOpen(), s.GetClose(), s.GetWeekends())
}

// before returns the history as it stood when the bars of time t began.
func (h *history) before(t int64) *history {
	cut := *h
	cut.symbols, cut.until = nil, t
	for i := range h.symbols {
		s := &h.symbols[i]
		if n := s.barAt(t); n > 0 {
			cut.symbols = append(cut.symbols, symbol{s.Slice(0, n), s.ordersIn(0, n)})
		}
	}
	return &cut
}

// barAt returns the first bar that starts at or after t.
func (s *symbol) barAt(t int64) int {
	bar, _ := slices.BinarySearch(s.Time, t)
	return bar
}

// ordersIn returns the orders on bars lo to hi-1.
func (s *symbol) ordersIn(lo, hi int) []Order {
	from := func(bar int) int {
		return sort.Search(len(s.orders), func(i int) bool { return int(s.orders[i].Bar) >= bar })
	}
	return s.orders[from(lo):from(max(lo, hi))]
}

// where names some bars in a message.
func where(s *bars.Series) string {
	if s.Symbol == "" {
		return "bars"
	}
	return fmt.Sprintf("bars of %q", s.Symbol)
}

// all reports whether every symbol's bars pass a test.
func (h *history) all(test func(*symbol) bool) bool {
	for i := range h.symbols {
		if !test(&h.symbols[i]) {
			return false
		}
	}
	return true
}

// any reports whether some symbol's bars pass a test.
func (h *history) any(test func(*symbol) bool) bool {
	return !h.all(func(s *symbol) bool { return !test(s) })
}

// span returns the times of the first and the last bar.
func (h *history) span() (first, last int64) {
	first, last = math.MaxInt64, math.MinInt64
	for i := range h.symbols {
		times := h.symbols[i].Time
		first, last = min(first, times[0]), max(last, times[len(times)-1])
	}
	return first, last
}

// bars returns the number of bars.
func (h *history) bars() (n int) {
	for i := range h.symbols {
		n += h.symbols[i].Len()
	}
	return n
}
