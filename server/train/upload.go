package train

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/store"
)

const maxRequestID = 128

// An Upload is a request to train, with its data spooled to disk.
type Upload struct {
	model, requestID string
	spec             *pb.Spec // resolved
	encodedSpec      []byte
	trades           bool

	memory int64 // the limit
	size   engine.Size
	sums   columnSums
	spool  *os.File // length-delimited Datasets, none of them empty
	length int64
}

// NewUpload starts an upload from the first message of a request, whose data it
// adds. It refuses a bad name or spec. The caller closes the upload.
func NewUpload(first *pb.TrainRequest, opts Options) (*Upload, error) {
	if err := store.CheckName(first.GetModel()); err != nil {
		return nil, err
	}
	if len(first.GetRequestId()) > maxRequestID {
		return nil, fmt.Errorf("%w: request_id is longer than %d bytes", engine.ErrInvalid, maxRequestID)
	}
	spec, err := engine.Resolve(first.GetSpec())
	if err != nil {
		return nil, err
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(spec)
	if err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp(opts.SpoolDir, "metagate-upload-")
	if err != nil {
		return nil, fmt.Errorf("spooling the upload: %w", err)
	}
	_ = os.Remove(spool.Name()) // so that a crash leaves nothing; Windows leaves this to Close
	u := &Upload{
		model: first.GetModel(), requestID: first.GetRequestId(), spec: spec, encodedSpec: encoded,
		trades: first.GetIncludeTrades(), memory: opts.Memory, sums: columnSums{}, spool: spool,
	}
	if err := u.Add(first.GetData()); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// Add appends the next rows of each table. It refuses as soon as the data passes
// the engine's limits, or training on it would pass Options.Memory.
func (u *Upload) Add(chunk *pb.Dataset) error {
	data, err := proto.Marshal(chunk)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := u.size.Add(chunk); err != nil {
		return err
	}
	if err := u.checkRoom("the data so far", max(u.size.Memory(u.spec, engine.Sources{}), u.length+int64(len(data)))); err != nil {
		return err
	}
	if u.requestID != "" {
		u.sums.add("", chunk.ProtoReflect().Descriptor(), data)
	}
	for _, part := range [][]byte{protowire.AppendVarint(nil, uint64(len(data))), data} {
		if _, err := u.spool.Write(part); err != nil {
			return fmt.Errorf("spooling the upload: %w", err)
		}
		u.length += int64(len(part))
	}
	return nil
}

func (u *Upload) checkRoom(what string, need int64) error {
	if u.memory > 0 && need > u.memory {
		return fmt.Errorf("%w: %s needs about %d MiB to train on, and the limit is %d MiB", ErrNoRoom, what, need>>20, u.memory>>20)
	}
	return nil
}

// Close frees the upload's disk space.
func (u *Upload) Close() {
	_ = u.spool.Close()
	_ = os.Remove(u.spool.Name())
}

// fingerprint identifies the spec and the data of an upload that has a request id.
func (u *Upload) fingerprint() string {
	return u.sums.total(u.encodedSpec)
}

// chunks returns the spooled data.
func (u *Upload) chunks() io.Reader { return io.NewSectionReader(u.spool, 0, u.length) }

// readData joins spooled chunks, up to an empty one or the end.
func readData(r *bufio.Reader) (*pb.Dataset, error) {
	data := &pb.Dataset{}
	for {
		chunk := &pb.Dataset{}
		if err := receive(r, chunk); err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("reading the upload: %w", err)
		}
		if proto.Size(chunk) == 0 {
			return data, nil
		}
		if err := engine.Merge(data, chunk); err != nil {
			return nil, err
		}
	}
}

func receive(r *bufio.Reader, m proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: -1}.UnmarshalFrom(r, m)
}
