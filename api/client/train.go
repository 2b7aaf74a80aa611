package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// chunkBytes is the most data in one message of an upload, unless one row is more.
const chunkBytes = 1 << 20

// Train uploads a request of any size, and waits for the new version. It tells
// progress, if that is not nil, how the job is going. Once the upload is complete,
// Train holds none of the data, and the job goes on even if ctx ends: to stop it,
// give [Client.CancelJob] the id that came with the progress.
func (c *Client) Train(ctx context.Context, req *pb.TrainRequest, progress func(*pb.Progress)) (*pb.TrainResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Models.Train(ctx)
	if err != nil {
		return nil, err
	}
	// EOF means that the server has refused, and Recv says why.
	if err := upload(stream, req); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for {
		event, err := stream.Recv()
		if err != nil || event.GetResult() != nil {
			return event.GetResult(), err
		}
		if progress != nil {
			progress(event.GetProgress())
		}
	}
}

func upload(stream pb.ModelService_TrainClient, req *pb.TrainRequest) error {
	settings := &pb.TrainRequest{
		Model: req.GetModel(), Spec: req.GetSpec(), RequestId: req.GetRequestId(), IncludeTrades: req.GetIncludeTrades(),
	}
	if err := stream.Send(settings); err != nil {
		return err
	}
	for _, chunk := range chunks(req.GetData()) {
		if err := stream.Send(&pb.TrainRequest{Data: chunk}); err != nil {
			return err
		}
	}
	return stream.CloseSend()
}

// chunks cuts a dataset into parts that share its memory.
func chunks(data *pb.Dataset) (all []*pb.Dataset) {
	for _, b := range data.GetBars() {
		all = appendTable(all, b, func(part *pb.Bars) *pb.Dataset { return &pb.Dataset{Bars: []*pb.Bars{part}} })
	}
	all = appendTable(all, data.GetTrades(), func(part *pb.Trades) *pb.Dataset { return &pb.Dataset{Trades: part} })
	all = appendTable(all, data.GetRows(), func(part *pb.Rows) *pb.Dataset { return &pb.Dataset{Rows: part} })
	all = appendTable(all, data.GetFactors(), func(part *pb.Rows) *pb.Dataset { return &pb.Dataset{Factors: part} })
	all = appendTable(all, data.GetHeadlines(), func(part *pb.Headlines) *pb.Dataset { return &pb.Dataset{Headlines: part} })
	if v := data.GetVectors(); v != nil {
		width := max(0, int(v.GetDimensions()))
		all = appendRows(all, 0, len(v.GetWords()), func(lo, hi int) *pb.Dataset {
			part := slice(v, lo*width, hi*width)
			part.Words = v.GetWords()[lo:hi]
			return &pb.Dataset{Vectors: part}
		})
	}
	return all
}

func appendTable[T any](all []*pb.Dataset, table *T, wrap func(*T) *pb.Dataset) []*pb.Dataset {
	if table == nil {
		return all
	}
	return appendRows(all, 0, length(table), func(lo, hi int) *pb.Dataset { return wrap(slice(table, lo, hi)) })
}

// appendRows halves rows lo to hi-1 until each part is small enough.
func appendRows(all []*pb.Dataset, lo, hi int, rows func(lo, hi int) *pb.Dataset) []*pb.Dataset {
	if chunk := rows(lo, hi); hi-lo <= 1 || proto.Size(chunk) <= chunkBytes {
		return append(all, chunk)
	}
	middle := (lo + hi) / 2
	return appendRows(appendRows(all, lo, middle, rows), middle, hi, rows)
}
