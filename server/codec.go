package server

import (
	"encoding/binary"
	"slices"
	"sync"
	"unsafe"

	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// reusedBytes is the largest request whose memory is kept for the next.
const reusedBytes = 256 << 10

// A reusedOrder is a FilterRequest that decodes its bars into memory that it keeps.
// Bars are nearly all of an order, and the general decoder takes about as long to
// allocate them and read them value by value as the model takes to decide.
type reusedOrder struct {
	pb.FilterRequest
	time   []int64
	prices [5][]float64 // open, high, low, close, volume
	wire   []byte       // the request as it came
	rest   []byte       // the request without those columns
}

var reusedOrders = sync.Pool{New: func() any { return new(reusedOrder) }}

func (o *reusedOrder) release() {
	if o.Reset(); cap(o.wire) <= reusedBytes {
		reusedOrders.Put(o)
	}
}

// The numbers of FilterRequest.bars, and of Bars.time, which the five prices follow.
const (
	barsField protowire.Number = 4
	timeField protowire.Number = 2
)

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// unmarshal gives the same result as proto.Unmarshal, to which it leaves all but
// the packed columns, and any request that is not encoded in the usual way.
func (o *reusedOrder) unmarshal(wire []byte) error {
	o.time, o.rest = o.time[:0], o.rest[:0]
	for i := range o.prices {
		o.prices[i] = o.prices[i][:0]
	}
	if !littleEndian || !eachField(wire, o.takeBars) {
		return proto.Unmarshal(wire, &o.FilterRequest)
	}
	err := proto.Unmarshal(o.rest, &o.FilterRequest)
	if b := o.Bars; b != nil {
		b.Time, b.Open, b.High, b.Low, b.Close, b.Volume = filled(o.time),
			filled(o.prices[0]), filled(o.prices[1]), filled(o.prices[2]), filled(o.prices[3]), filled(o.prices[4])
	}
	return err
}

// takeBars copies a field of the request to rest, without any columns in it.
func (o *reusedOrder) takeBars(number protowire.Number, field, bytes []byte) bool {
	if number != barsField || bytes == nil {
		o.rest = append(o.rest, field...)
		return true
	}
	// Parts of a message merge, so each field of the bars can be a part by itself.
	keep := func(field []byte) {
		o.rest = protowire.AppendBytes(protowire.AppendTag(o.rest, barsField, protowire.BytesType), field)
	}
	keep(nil)
	return eachField(bytes, func(number protowire.Number, field, packed []byte) bool {
		switch price := int(number - timeField - 1); {
		case number < timeField || price >= len(o.prices):
			keep(field)
		case packed == nil || len(packed)%8 != 0:
			return false
		case number == timeField:
			o.time = appendPacked(o.time, packed)
		default:
			o.prices[price] = appendPacked(o.prices[price], packed)
		}
		return true
	})
}

// eachField gives visit each field of a message, whole and, if it is
// length-delimited, its bytes. It reports whether all were well formed and accepted.
func eachField(message []byte, visit func(number protowire.Number, field, bytes []byte) bool) bool {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		var bytes []byte
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			bytes, _ = protowire.ConsumeBytes(message[tag:])
		}
		if !visit(number, message[:size], bytes) {
			return false
		}
		message = message[size:]
	}
	return true
}

// appendPacked appends values whose encoding is the same as their memory.
func appendPacked[T int64 | float64](column []T, packed []byte) []T {
	n := len(column)
	column = slices.Grow(column, len(packed)/8)[:n+len(packed)/8]
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(column[n:]))), len(packed)), packed)
	return column
}

// filled returns nil for an empty column, as the general decoder does.
func filled[T any](column []T) []T {
	if len(column) == 0 {
		return nil
	}
	return column
}

// A codec is gRPC's own, but for a reusedOrder.
type codec struct{ encoding.CodecV2 }

var wireCodec = codec{encoding.GetCodecV2(protocodec.Name)}

func (c codec) Unmarshal(data mem.BufferSlice, m any) error {
	o, ok := m.(*reusedOrder)
	if !ok {
		return c.CodecV2.Unmarshal(data, m)
	}
	o.wire = slices.Grow(o.wire[:0], data.Len())[:data.Len()]
	data.CopyTo(o.wire)
	return o.unmarshal(o.wire)
}
