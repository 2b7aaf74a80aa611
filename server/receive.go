package server

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/metagate/metagate/server/access"
)

const (
	// smallMessage is the size up to which a request is never refused for the size of others.
	smallMessage = 1 << 20
	// publicMessage is the most that an unknown caller may send.
	publicMessage = 4 << 10
)

// An allowance limits the message that a call is reading or working on.
type allowance struct {
	limit int64
	large *lane // of the bytes past smallMessage, or nil if the method's own lane bounds them
	held  int64 // in large
}

func (m *method) allowance() allowance {
	switch {
	case m.roles == access.Public:
		return allowance{limit: publicMessage}
	case m.bulk:
		return allowance{limit: MaxMessage}
	}
	return allowance{limit: MaxMessage, large: m.service.large}
}

// admit lets the message be so long, or else says why not.
func (a *allowance) admit(size int64) error {
	if size > a.limit {
		return exhausted("a message to this method is limited to %s", humanize.IBytes(uint64(a.limit)))
	}
	if more := size - smallMessage - a.held; more > 0 {
		if err := a.large.take(more); err != nil {
			return err
		}
		a.held += more
	}
	return nil
}

// release is called once the message is no longer needed.
func (a *allowance) release() {
	if a.held > 0 {
		a.large.give(a.held)
		a.held = 0
	}
}

// An admittedReader reads a message whose length is not known beforehand.
type admittedReader struct {
	io.Reader
	*allowance
	size    int64
	refusal error
}

func (r *admittedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.size += int64(n)
	if r.refusal = r.admit(r.size); r.refusal != nil {
		return 0, r.refusal
	}
	return n, err
}

// A call is a stream whose messages count against an allowance.
type call interface {
	grpc.ServerStream
	release()
}

// frames is what gRPC itself reads a call's messages from.
type frames interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

// A grpcCall looks at the length of a message before it reads it. gRPC's own RecvMsg
// has one limit for all methods, and none for all calls together.
type grpcCall struct {
	grpc.ServerStream
	allowance
	method *method
	header [5]byte // whether the message is compressed, and its length
}

func (c *grpcCall) RecvMsg(m any) error {
	wire, ok := grpc.ServerTransportStreamFromContext(c.Context()).(frames)
	if !ok || c.method.bulk {
		return c.ServerStream.RecvMsg(m)
	}
	c.release()
	if err := wire.ReadMessageHeader(c.header[:]); errors.Is(err, io.EOF) && c.method.ClientStreams {
		return io.EOF
	} else if err != nil {
		return cutShort(err)
	}
	size := int64(binary.BigEndian.Uint32(c.header[1:]))
	if err := c.admit(size); err != nil {
		return err
	}
	data, err := wire.Read(int(size))
	if err != nil {
		return cutShort(err)
	}
	defer data.Free()
	if c.header[0] != 0 {
		if data, err = c.inflate(wire.RecvCompress(), data); err != nil {
			return err
		}
	}
	if err := wireCodec.Unmarshal(data, m); err != nil {
		return invalid("the request: %.500v", err)
	}
	return nil
}

func (c *grpcCall) inflate(method string, data mem.BufferSlice) (mem.BufferSlice, error) {
	compressor := encoding.GetCompressor(method)
	if compressor == nil {
		return nil, invalid("the request is compressed in an unknown way")
	}
	plain, err := compressor.Decompress(bytes.NewReader(data.Materialize()))
	if err != nil {
		return nil, invalid("the request: %.500v", err)
	}
	r := &admittedReader{Reader: plain, allowance: &c.allowance}
	message, err := io.ReadAll(r)
	if err != nil && r.refusal == nil {
		err = invalid("the request: %.500v", err)
	}
	return mem.BufferSlice{mem.SliceBuffer(message)}, err
}

// cutShort blames the client for a message that did not all come.
func cutShort(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	return status.Errorf(codes.Canceled, "the request was cut short: %v", err)
}
