package cli

import (
	"fmt"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// reportLines gives the finding, the main figures and the notes.
func reportLines(report *pb.Report, spec *pb.Spec) []string {
	lines := slices.Concat(wrap("", report.GetSummary()), []string{""}, evidence(report, spec))
	if len(report.GetNotes()) > 0 {
		lines = append(lines, "")
	}
	for _, note := range report.GetNotes() {
		lines = append(lines, wrap("- ", note)...)
	}
	return lines
}

func figuref(format string, v float64) figure { return figure(fmt.Sprintf(format, v)) }

// gateEvidence sets the primary alone beside the trades that the gate approved.
func gateEvidence(g *pb.GateReport, spec *pb.Spec) []string {
	s := newSheet("out of sample,trades,paid,mean after costs,annual Sharpe")
	add := func(name string, p *pb.Performance) {
		mean := figuref("%.1f bps", 1e4*p.GetMeanReturn())
		if spec.GetReturns() == pb.Returns_RETURNS_DIFFERENCE {
			mean = figuref("%.4g", p.GetMeanReturn())
		}
		traded := p.GetTrades() > 0
		s.add(name, p.GetTrades(), only(traded, percent(p.GetPrecision())), only(traded, mean), only(traded, figuref("%.2f", p.GetAnnualSharpe())))
	}
	add("primary alone", g.GetUnfiltered())
	add("with the filter", g.GetFiltered())
	lines := s.lines()
	if p := g.GetPlan(); p.GetPlans() > 0 {
		plans := newSheet("planned by,steps right,whole plans right").
			add("Transformer", percent(p.GetTransformer().GetAccuracy()), percent(p.GetTransformer().GetSequenceAccuracy())).
			add("forest", percent(p.GetForest().GetAccuracy()), percent(p.GetForest().GetSequenceAccuracy()))
		lines = slices.Concat(lines, []string{""}, plans.lines())
	}
	if a := g.GetAttribution(); a != nil {
		lines = slices.Concat(lines, []string{""}, loadingLines("daily gain", a.GetAlpha(), a.GetExposures()))
	}
	return lines
}

func volatilityEvidence(r *pb.VolatilityReport) []string {
	s := newSheet("out of sample,quantile loss,below P10,below P50,below P90")
	for _, score := range r.GetScores() {
		row := []any{score.GetName(), figuref("%.4f", score.GetLoss())}
		for _, share := range score.GetCoverage() {
			row = append(row, percent(share))
		}
		s.add(row...)
	}
	return s.lines()
}

func loadingLines(title string, alpha *pb.Loading, slopes []*pb.Loading) []string {
	s := newSheet(title + ",estimate,Newey-West error,t")
	for _, l := range append([]*pb.Loading{alpha}, slopes...) {
		s.add(l.GetName(), figuref("%#.4g", l.GetEstimate()), figuref("%#.2g", l.GetStandardError()), figuref("%.1f", l.GetTStatistic()))
	}
	return s.lines()
}

func sentimentEvidence(r *pb.SentimentReport) []string {
	s := newSheet("held out,accuracy,macro F1,log loss,kept")
	for _, score := range r.GetScores() {
		s.add(score.GetClassifier(), percent(score.GetAccuracy()), figuref("%.3f", score.GetMacroF1()), figuref("%.3f", score.GetLogLoss()),
			score.GetClassifier() == r.GetChosen())
	}
	return s.lines()
}
