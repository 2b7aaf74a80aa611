package server

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

// errorCodes gives the code for the first of these that an error wraps.
var errorCodes = []struct {
	err  error
	code codes.Code
}{
	{archive.ErrDamaged, codes.DataLoss},
	{store.ErrDamaged, codes.DataLoss},
	{store.ErrUncertain, codes.Unknown},
	{engine.ErrInvalid, codes.InvalidArgument},
	{store.ErrInvalid, codes.InvalidArgument},
	{store.ErrNotFound, codes.NotFound},
	{store.ErrConflict, codes.FailedPrecondition},
	{store.ErrNewerFormat, codes.FailedPrecondition},
	{access.ErrUnknown, codes.Unauthenticated},
	{access.ErrForbidden, codes.PermissionDenied},
	{train.ErrNoRoom, codes.ResourceExhausted},
	{train.ErrStopped, codes.Unavailable},
	{errUnlogged, codes.Unavailable},
	{context.Canceled, codes.Canceled},
	{context.DeadlineExceeded, codes.DeadlineExceeded},
}

// statusOf returns what a caller is told of an error, which may be nil.
func statusOf(err error) *status.Status {
	if s, ok := status.FromError(err); ok {
		return s
	}
	for _, known := range errorCodes {
		if errors.Is(err, known.err) {
			return status.New(known.code, err.Error())
		}
	}
	_, disk := errors.AsType[*fs.PathError](err)
	if _, network := errors.AsType[net.Error](err); disk || network {
		return status.New(codes.Unavailable, err.Error())
	}
	return status.New(codes.Internal, err.Error())
}

// errorMessage is statusOf for an error that travels in a message.
func errorMessage(err error) *pb.Error {
	s := statusOf(err)
	return &pb.Error{Code: int32(s.Code()), Message: strings.ToValidUTF8(s.Message(), "?")}
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func exhausted(format string, args ...any) error {
	return status.Errorf(codes.ResourceExhausted, format, args...)
}
