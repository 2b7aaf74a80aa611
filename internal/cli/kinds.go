package cli

import (
	"fmt"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/table"
)

// Each kind of model has a case in each of these functions.

// readMain reads the files that are a command's arguments.
func readMain(in *input, spec *pb.Spec, paths []string, o table.Options) (*pb.Dataset, error) {
	switch kind := spec.GetKind(); kind {
	case pb.Kind_KIND_UNSPECIFIED, pb.Kind_KIND_GATE:
		bars, err := read(in, "", table.ReadBars, paths, o)
		return &pb.Dataset{Bars: bars}, err
	default:
		return nil, unknownKind(kind)
	}
}

// predictions returns a version's answers as a sheet, and notes what to know of them.
func (a *app) predictions(r *pb.PredictResponse, kind pb.Kind) (*sheet, error) {
	switch result := r.GetResult().(type) {
	case *pb.PredictResponse_Gate:
		return a.decisions(result.Gate), nil
	default:
		return nil, unknownKind(kind)
	}
}

// evidence returns a report's main figures, for people.
func evidence(report *pb.Report, spec *pb.Spec) []string {
	switch details := report.GetDetails().(type) {
	case *pb.Report_Gate:
		return gateEvidence(details.Gate, spec)
	default:
		return nil
	}
}

func unknownKind(kind pb.Kind) error {
	return fmt.Errorf("this release of metagate does not know models of kind %v", kind)
}
