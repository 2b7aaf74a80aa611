package cli

import (
	"fmt"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/table"
)

// Each kind of model has a case in each of these functions.

// readMain reads the files that are a command's arguments, as bars or as rows.
func readMain(in *input, spec *pb.Spec, paths []string, o table.Options) (data *pb.Dataset, err error) {
	var asRows bool
	switch kind := spec.GetKind(); kind {
	case pb.Kind_KIND_UNSPECIFIED, pb.Kind_KIND_GATE:
	case pb.Kind_KIND_VOLATILITY: // Static and known columns may hold numbers or text.
		v := spec.GetVolatility()
		asRows, o.AllExtra = spec.GetTarget() != "", len(v.GetStatic())+len(v.GetKnown()) > 0
		if in.contract != nil { // Through the API, bars can bring a target too.
			asRows = in.contract.GetRows()
		}
	case pb.Kind_KIND_FACTOR:
		asRows = len(in.factors) == 0
		o.AllExtra = asRows && len(spec.GetFeatures()) == 0
	case pb.Kind_KIND_SENTIMENT:
		asRows = true
	default:
		return nil, unknownKind(kind)
	}
	if data = new(pb.Dataset); asRows {
		data.Rows, err = read(in, "", table.ReadRows, paths, o)
	} else {
		data.Bars, err = read(in, "", table.ReadBars, paths, o)
	}
	return data, err
}

// predictions returns a version's answers about some data as a sheet, and notes what
// to know of them.
func (a *app) predictions(r *pb.PredictResponse, kind pb.Kind, data *pb.Dataset) (*sheet, error) {
	switch result := r.GetResult().(type) {
	case *pb.PredictResponse_Gate:
		return a.decisions(result.Gate), nil
	case *pb.PredictResponse_Volatility:
		return a.forecasts(result.Volatility), nil
	case *pb.PredictResponse_Factor:
		return factorSheet(result.Factor), nil
	case *pb.PredictResponse_Sentiment:
		return sentimentSheet(result.Sentiment, data.GetRows()), nil
	default:
		return nil, unknownKind(kind)
	}
}

// evidence returns a report's main figures, for people.
func evidence(report *pb.Report, spec *pb.Spec) []string {
	switch details := report.GetDetails().(type) {
	case *pb.Report_Gate:
		return gateEvidence(details.Gate, spec)
	case *pb.Report_Volatility:
		return volatilityEvidence(details.Volatility)
	case *pb.Report_Factor:
		return loadingLines("term", details.Factor.GetAlpha(), details.Factor.GetLoadings())
	case *pb.Report_Sentiment:
		return sentimentEvidence(details.Sentiment)
	default:
		return nil
	}
}

func unknownKind(kind pb.Kind) error {
	return fmt.Errorf("this release of metagate does not know models of kind %v", kind)
}
