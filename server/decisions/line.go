package decisions

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"sync"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// format numbers the meaning of a line's fields. A field can be added without raising it.
const format = 1

// Decision logs the answer given at some time to an order, with the feature vector
// that it was computed from, if any.
func (l *Log) Decision(at time.Time, order *pb.FilterRequest, answer *pb.FilterResponse, features []float32) error {
	e := begin("decision", at, answer.GetModel(), answer.GetVersion(), answer.GetOrderId())
	e.text("symbol", cmp.Or(order.GetSymbol(), order.GetBars().GetSymbol()))
	e.integer("side", order.GetSide())
	if order.GetTime() != nil {
		e.time("order_time", order.GetTime().AsTime())
	}
	if times := order.GetBars().GetTime(); len(times) > 0 {
		e.time("bar_time", time.Unix(0, times[len(times)-1]))
	}
	e.bytes = strconv.AppendBool(e.key("approved"), answer.GetApproved())
	e.text("reason", pb.Reason_name[int32(answer.GetReason())])
	e.integer("signal", answer.GetSignal())
	e.integer("primary_signal", answer.GetPrimarySignal())
	e.number("primary_probability", answer.GetPrimaryProbability())
	e.number("meta_probability", answer.GetMetaProbability())
	e.number("threshold", answer.GetThreshold())
	e.number("size", answer.GetSize())
	e.number("profit_price", answer.GetProfitPrice())
	e.number("stop_price", answer.GetStopPrice())
	e.integer("max_holding", answer.GetMaxHolding())
	e.bytes = append(e.key("features"), '[')
	for i, x := range features {
		if i > 0 {
			e.bytes = append(e.bytes, ',')
		}
		e.bytes = appendFloat(e.bytes, float64(x), 32)
	}
	e.bytes = append(e.bytes, ']')
	return l.end(e)
}

// Outcome logs what a caller reported at some time.
func (l *Log) Outcome(at time.Time, outcome *pb.ReportOutcomeRequest) error {
	e := begin("outcome", at, outcome.GetModel(), outcome.GetVersion(), outcome.GetOrderId())
	e.number("meta_probability", outcome.GetMetaProbability())
	e.number("net_return", outcome.GetNetReturn())
	return l.end(e)
}

// An entry is a line being built. It is written by hand, since reflection would
// cost more than the decision.
type entry struct{ bytes []byte }

var entries = sync.Pool{New: func() any { return new(entry) }}

func begin(event string, at time.Time, model string, version int32, orderID string) *entry {
	e := entries.Get().(*entry)
	e.bytes = strconv.AppendInt(append(e.bytes[:0], `{"format":`...), format, 10)
	e.text("event", event)
	e.time("time", at)
	e.text("order_id", orderID)
	e.text("model", model)
	e.integer("version", version)
	return e
}

func (l *Log) end(e *entry) error {
	defer entries.Put(e)
	e.bytes = append(e.bytes, "}\n"...)
	return l.write(e.bytes)
}

// key returns the line so far, followed by the next field's name.
func (e *entry) key(name string) []byte {
	return append(append(append(e.bytes, `,"`...), name...), `":`...)
}

func (e *entry) text(name, value string)           { e.bytes = appendText(e.key(name), value) }
func (e *entry) number(name string, value float64) { e.bytes = appendFloat(e.key(name), value, 64) }

func (e *entry) integer(name string, value int32) {
	e.bytes = strconv.AppendInt(e.key(name), int64(value), 10)
}

func (e *entry) time(name string, t time.Time) {
	e.bytes = append(t.UTC().AppendFormat(append(e.key(name), '"'), time.RFC3339Nano), '"')
}

// MaxText is the most bytes of an order's id, model or symbol that a line holds.
const MaxText = 256

func appendText(b []byte, text string) []byte {
	text = text[:min(len(text), MaxText)]
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text)
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

// appendFloat writes NaN as null, and an infinity as a number too large to be finite.
func appendFloat(b []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return append(b, "null"...)
	case math.IsInf(x, 1):
		return append(b, "1e999"...)
	case math.IsInf(x, -1):
		return append(b, "-1e999"...)
	}
	return strconv.AppendFloat(b, x, 'g', -1, bits)
}
