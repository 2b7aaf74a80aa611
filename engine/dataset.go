package engine

import (
	"runtime"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// The limits on one dataset.
const (
	MaxBars    = 50_000_000 // also of trades, and of other rows
	MaxColumns = 256        // extra columns in a table
	MaxSymbols = 10_000

	maxSymbolBytes = 100
)

// Size counts a dataset that arrives in chunks. The zero value is empty.
type Size struct {
	rows, bytes int64
	rowBytes    int64 // the part of bytes that is in the table of rows
	symbols     map[string]bool
}

// Add counts a chunk, and fails once the whole is past a limit.
func (s *Size) Add(chunk *pb.Dataset) error {
	if s.symbols == nil {
		s.symbols = map[string]bool{}
	}
	columns := max(len(chunk.GetTrades().GetColumns()), len(chunk.GetRows().GetColumns()), len(chunk.GetFactors().GetColumns()))
	for _, b := range chunk.GetBars() {
		s.rows, s.symbols[b.GetSymbol()] = s.rows+int64(len(b.GetTime())), true
		if columns = max(columns, len(b.GetColumns())); len(b.GetSymbol()) > maxSymbolBytes {
			return invalid("data: the symbol %.40q is longer than the limit of %d bytes", b.GetSymbol(), maxSymbolBytes)
		}
	}
	rows := len(chunk.GetRows().GetTime())
	for _, c := range chunk.GetRows().GetColumns() {
		rows = max(rows, len(c.GetNumbers()), len(c.GetTexts()))
	}
	s.rows += int64(rows + len(chunk.GetTrades().GetTime()) + len(chunk.GetHeadlines().GetTime()))
	s.bytes, s.rowBytes = s.bytes+int64(proto.Size(chunk)), s.rowBytes+int64(proto.Size(chunk.GetRows()))
	switch {
	case s.rows > MaxBars:
		return invalid("data: more than the limit of %d rows", MaxBars)
	case len(s.symbols) > MaxSymbols:
		return invalid("data: more than the limit of %d symbols", MaxSymbols)
	case columns > MaxColumns:
		return invalid("data: a table has %d extra columns; the limit is %d", columns, MaxColumns)
	}
	return nil
}

// Memory estimates the most bytes that training on the data with a resolved spec
// and its sources holds at once.
func (s *Size) Memory(spec *pb.Spec, sources Sources) int64 {
	const (
		process    = 64 << 20
		perRow     = 100 // orders, labels and walk-forward results
		perExample = 700 // a fit's copies of the built-in features, and its labels
		perEarlier = 400 // its copies of an earlier bar's patterns
		perColumn  = 16
		perNode    = 64
		// A source is read, sent to the trainer, loaded, and sent back within the gate.
		perSourceByte = 16
	)
	examples := min(s.rows, maxExamples(earlierBars(spec)))
	derived := int64(len(derivedColumns(spec)))
	columns := int64(len(spec.GetFeatures())+len(spec.GetMetaFeatures())) + derived
	f := spec.GetForest()
	leaves := min(1<<f.GetMaxDepth(), int64(float64(examples)*f.GetSampleShare())/int64(max(1, f.GetMinLeaf()))+1)
	fit := examples*(perExample+perEarlier*int64(earlierBars(spec))+perColumn*columns) + 2*int64(f.GetTrees())*2*leaves*perNode
	feeds := perSourceByte*int64(len(sources.Volatility)+len(sources.Sentiment)) + s.rows*perColumn*derived
	return process + 2*s.bytes + s.rows*perRow + fitsAtOnce*fit + feeds + s.kindMemory(spec)
}

// kindMemory is what a kind of model holds beyond what a gate would.
func (s *Size) kindMemory(spec *pb.Spec) int64 {
	switch spec.GetKind() {
	case pb.Kind_KIND_FACTOR:
		return 2 * s.bytes // the complete rows, and a solver's copy
	case pb.Kind_KIND_SENTIMENT:
		const tables, perTextByte = 64 << 20, 80 // a text becomes words, ids and n-grams
		return tables + 2*s.bytes + perTextByte*s.rowBytes
	case pb.Kind_KIND_VOLATILITY:
		const (
			perForecast = 48  // its errors in the fits, and its quantiles in the report
			perCell     = 512 // what one thread keeps of an input, a row and a unit of width
			maxThreads  = 16  // that share a batch
		)
		v := spec.GetVolatility()
		columns, horizon := int64(len(spec.GetFeatures())+len(v.GetKnown())+len(v.GetStatic())), int64(v.GetHorizon())
		terms := int64(3*len(harSpans)) * (columns + 2)
		fit := horizon * terms * terms * 8
		if v.GetModel() == pb.Forecaster_FORECASTER_TFT { // The weights' gradients count as width more rows.
			cells := (columns + 8) * int64(v.GetLookback()+v.GetHorizon()+v.GetWidth()) * int64(v.GetWidth())
			fit += cells * perCell * int64(min(runtime.GOMAXPROCS(0), maxThreads))
		}
		return 2*fit + min(s.rows, maxOrigins)*horizon*perForecast
	default:
		return 0
	}
}

// Merge appends the rows of chunk to the tables of data, and may keep chunk's memory.
func Merge(data, chunk *pb.Dataset) error {
	if chunk == nil {
		return nil
	}
	for _, b := range chunk.GetBars() {
		i := slices.IndexFunc(data.Bars, func(have *pb.Bars) bool { return have.GetSymbol() == b.GetSymbol() })
		if i < 0 {
			data.Bars = append(data.Bars, b)
		} else if err := appendRows(data.Bars[i], b); err != nil {
			return invalid("bars of %q: %w", b.GetSymbol(), err)
		}
	}
	var err error
	whole := data.ProtoReflect()
	chunk.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, table protoreflect.Value) bool {
		switch {
		case field.IsList():
		case !whole.Has(field):
			whole.Set(field, table)
		default:
			if err = appendRows(whole.Get(field).Message().Interface(), table.Message().Interface()); err != nil {
				err = invalid("%s: %w", field.Name(), err)
			}
		}
		return err == nil
	})
	return err
}
