package server

import (
	"context"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
)

// givingWay is the context of a bulk call. The engine asks for its Err between
// pieces of work, and there it rests if an order has come in the last minute: while
// every processor is busy, Go is tens of milliseconds late in reading the network.
type givingWay struct {
	context.Context
	service *service
}

func (g givingWay) Err() error {
	if time.Now().Unix()-g.service.lastOrder.Load() < 60 {
		time.Sleep(time.Millisecond)
	}
	return g.Context.Err()
}

// Label implements ModelService.
func (s *service) Label(ctx context.Context, req *pb.LabelRequest) (*pb.LabelResponse, error) {
	return engine.Label(givingWay{ctx, s}, req.GetSpec(), req.GetData())
}

// Predict implements ModelService.
func (s *service) Predict(ctx context.Context, req *pb.PredictRequest) (*pb.PredictResponse, error) {
	v, err := s.models.Get(ctx, req.GetModel(), req.GetVersion())
	if err != nil {
		return nil, err
	}
	response, err := v.Predict(givingWay{ctx, s}, req.GetData())
	if err != nil {
		return nil, err
	}
	response.Model, response.Version = req.GetModel(), v.Number
	return response, nil
}
