package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	gateway "github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

var toJSON = protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}

// A jsonStream is an HTTP exchange as a gRPC stream: the request is a series of
// JSON values, and the response has one on each line.
type jsonStream struct {
	grpc.ServerStream // nil: no handler uses headers or trailers
	allowance

	ctx       context.Context
	streaming bool
	control   *http.ResponseController

	// Both are held by finish, after which the handler may not touch the exchange.
	reading, writing sync.Mutex
	body             admittedReader
	values           *json.Decoder
	w                http.ResponseWriter
	sent, finished   bool
}

func newJSONStream(ctx context.Context, w http.ResponseWriter, r *http.Request, m *method) *jsonStream {
	j := &jsonStream{allowance: m.allowance(), ctx: ctx, streaming: m.ClientStreams, w: w, control: http.NewResponseController(w)}
	j.body = admittedReader{Reader: r.Body, allowance: &j.allowance}
	j.values = json.NewDecoder(&j.body)
	_ = j.control.SetReadDeadline(time.Time{}) // the call is supervised
	w.Header().Set("Content-Type", "application/json")
	if j.streaming {
		w.Header().Set("Content-Type", "application/x-ndjson")
		_ = j.control.EnableFullDuplex() // which HTTP/2 always is
	}
	return j
}

func (j *jsonStream) Context() context.Context { return j.ctx }

func (j *jsonStream) RecvMsg(m any) error {
	j.reading.Lock()
	defer j.reading.Unlock()
	if j.finished {
		return context.Canceled
	}
	var value json.RawMessage
	j.release()
	j.body.size = 0
	err := j.values.Decode(&value)
	switch {
	case j.body.refusal != nil:
		return j.body.refusal
	case errors.Is(err, io.EOF) && j.streaming:
		return io.EOF
	case errors.Is(err, io.EOF):
		return nil // no body is the empty message
	case err == nil && !j.streaming && j.values.More():
		err = errors.New("this method takes one message")
	case err == nil:
		err = protojson.Unmarshal(value, m.(proto.Message))
	}
	if err != nil {
		return invalid("the request: %.500v", err)
	}
	return nil
}

func (j *jsonStream) SendMsg(m any) error {
	line, err := toJSON.Marshal(m.(proto.Message))
	if err != nil {
		return err
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.finished {
		return context.Canceled
	}
	j.sent = true
	if _, err := j.w.Write(append(line, '\n')); err != nil || !j.streaming {
		return err
	}
	return j.control.Flush()
}

// finish ends the exchange, interrupting a handler that is blocked on it. An error
// after the first message is one more line.
func (j *jsonStream) finish(err error) {
	if err != nil { // the client has a moment to stop sending, and another to read the error
		_ = j.control.SetReadDeadline(time.Now().Add(time.Second))
		_ = j.control.SetWriteDeadline(time.Now().Add(5 * time.Second))
	}
	j.reading.Lock()
	defer j.reading.Unlock()
	j.writing.Lock()
	defer j.writing.Unlock()
	j.finished = true
	if err != nil && j.sent {
		fmt.Fprintf(j.w, "{\"error\":%s}\n", errorJSON(err))
	} else if err != nil {
		writeError(j.w, err)
	}
}

func errorJSON(err error) []byte {
	text, _ := toJSON.Marshal(errorMessage(err)) // which is valid UTF-8, so cannot fail
	return text
}

// writeError sends an Error, with the HTTP status that stands for its code.
func writeError(w http.ResponseWriter, err error) {
	code := statusOf(err).Code()
	if code == codes.Unauthenticated {
		w.Header().Add("WWW-Authenticate", "Bearer")
		w.Header().Set("Connection", "close") // so that the next try can bring another certificate
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(gateway.HTTPStatusFromCode(code))
	fmt.Fprintf(w, "%s\n", errorJSON(err))
}
