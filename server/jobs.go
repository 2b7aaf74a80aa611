package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.uber.org/zap"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/internal/loaded"
	"github.com/metagate/metagate/server/train"
)

// Train implements ModelService.
func (s *service) Train(stream pb.ModelService_TrainServer) error {
	ctx := stream.Context()
	upload, err := s.receiveUpload(stream)
	if err != nil {
		return err
	}
	result, err := s.jobs.Train(ctx, upload, callerOf(ctx).Name, func(p *pb.Progress) error {
		return stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_Progress{Progress: p}})
	})
	if err != nil {
		return err
	}
	return stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_Result{Result: result}})
}

func (s *service) receiveUpload(stream pb.ModelService_TrainServer) (*train.Upload, error) {
	first, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return nil, invalid("the upload has no message")
	} else if err != nil {
		return nil, err
	}
	if first.GetSpec().GetPromote() == pb.Promote_PROMOTE_ALWAYS {
		if err := callerOf(stream.Context()).May(access.Admin); err != nil {
			return nil, fmt.Errorf("PROMOTE_ALWAYS: %w", err)
		}
	}
	if err := s.jobs.Admit(first.GetModel(), first.GetRequestId()); err != nil {
		return nil, err
	}
	upload, err := train.NewUpload(first, s.opts.Train)
	if err != nil {
		return nil, err
	}
	for {
		next, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return upload, nil
		} else if err == nil {
			err = upload.Add(next.GetData())
		}
		if err != nil {
			upload.Close()
			return nil, err
		}
	}
}

// jobEnded makes a job's version answer before its caller hears of it.
func (s *service) jobEnded(ctx context.Context, job *pb.Job) {
	state := loaded.Label(job.GetState(), "JOB_STATE_")
	s.metrics.training.WithLabelValues(state).Observe(time.Since(job.GetCreateTime().AsTime()).Seconds())
	s.log.Info("a training job ended", zap.String("job", job.GetId()), zap.String("model", job.GetModel()),
		zap.String("state", state), zap.Int32("version", job.GetVersion()), zap.String("error", job.GetError()))
	s.models.Refresh(ctx, job.GetModel(), nil)
}

// ListJobs implements RegistryService.
func (s *service) ListJobs(_ context.Context, req *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	other := func(job *pb.Job) bool { return req.GetModel() != "" && job.GetModel() != req.GetModel() }
	return &pb.ListJobsResponse{Jobs: slices.DeleteFunc(s.jobs.Jobs(), other)}, nil
}

// CancelJob implements RegistryService.
func (s *service) CancelJob(ctx context.Context, req *pb.CancelJobRequest) (*pb.CancelJobResponse, error) {
	job, err := s.jobs.Cancel(ctx, req.GetId())
	return &pb.CancelJobResponse{Job: job}, err
}
