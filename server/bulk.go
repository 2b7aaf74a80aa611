package server

import (
	"context"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
)

// Label implements ModelService.
func (s *service) Label(ctx context.Context, req *pb.LabelRequest) (*pb.LabelResponse, error) {
	return engine.Label(ctx, req.GetSpec(), req.GetData())
}

// Predict implements ModelService.
func (s *service) Predict(ctx context.Context, req *pb.PredictRequest) (*pb.PredictResponse, error) {
	v, err := s.models.Get(ctx, req.GetModel(), req.GetVersion())
	if err != nil {
		return nil, err
	}
	response, err := v.Predict(ctx, req.GetData())
	if err != nil {
		return nil, err
	}
	response.Model, response.Version = req.GetModel(), v.Number
	return response, nil
}
