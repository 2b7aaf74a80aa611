// Package report writes a version's evidence as one HTML page, and the index of
// models and versions above those pages.
//
// A page has no script and loads nothing, so it reads the same in a browser, in a
// mail client's preview and on paper. It is a list of sections, each a grid of
// figures, and a figure is a chart (chart.go) or a table (table.go) with a line
// that says how to read it. A figure or a section with nothing to show is left out.
// Every string is escaped on its way into the page, so callers pass plain text.
//
// To give a kind of model its page, write its sections as gate.go does, and add a
// case to Write.
package report

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// Policy is the Content-Security-Policy that every page carries.
const Policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string

	layout = template.Must(template.New("page").Funcs(template.FuncMap{
		"policy": func() string { return Policy },
		"style":  func() template.CSS { return template.CSS(style) },
	}).Parse(markup))
)

// Write writes the page of a version that was fetched with its report.
func Write(w io.Writer, v *pb.GetVersionResponse) error {
	if v.GetReport() == nil {
		return errors.New("the version was fetched without its report")
	}
	version, report := v.GetVersion(), v.GetReport()
	p := page{
		Title:     fmt.Sprintf("%s, version %d", version.GetModel(), version.GetVersion()),
		Subtitle:  overview(version),
		Summary:   report.GetSummary(),
		Objection: version.GetProfile().GetObjection(),
		Tone:      verdicts[report.GetVerdict()].tone,
		Notes:     report.GetNotes(),
	}
	if p.Objection != "" && p.Tone != bad {
		p.Tone = doubtful
	}

	var e evidence
	switch details := report.GetDetails().(type) {
	case *pb.Report_Gate:
		e = gate{details.Gate, unitsOf(v.GetSpec())}
	case *pb.Report_Volatility:
		e = volatility{details.Volatility}
	case *pb.Report_Factor:
		e = factor{details.Factor}
	case *pb.Report_Sentiment:
		e = sentiment{details.Sentiment}
	default:
		return errors.New("the report is of a kind that this release does not know")
	}

	record, err := provenance(version, v.GetSpec())
	if err != nil {
		return err
	}
	p.Headlines, p.Sections = e.headlines(), append(e.sections(), record)
	return layout.Execute(w, p)
}

// evidence is the part of a page that depends on the kind of model.
type evidence interface {
	headlines() []headline
	sections() []section
}

// A page is what page.html shows.
type page struct {
	Title, Subtitle string
	// Summary is the finding, in the colour of Tone, and Objection is why the
	// version's results do not earn it production.
	Summary, Tone, Objection string
	Headlines                []headline
	Notes                    []string
	Sections                 []section
	Links                    []cell
}

// Tones say how a finding or a cell should be taken.
const (
	good     = "good"
	bad      = "bad"
	doubtful = "doubtful"
)

// A headline is one of the few numbers under the summary.
type headline struct{ Label, Value, Context string }

type section struct {
	Title, Lead string
	Figures     []figure
}

// newSection returns a section of those figures that have something to show.
func newSection(title, lead string, figures ...figure) section {
	return section{title, lead, slices.DeleteFunc(figures, func(f figure) bool {
		return f.Chart == "" && len(f.Rows) == 0 && len(f.Code) == 0
	})}
}

// A width is a figure's share of the page, in sixths.
type width int

const (
	third width = 2
	half  width = 3
	full  width = 6
)

// A figure holds a chart, a table or some code.
type figure struct {
	Width          width
	Title, Reading string

	Chart  template.HTML
	Legend []key

	Head []cell
	Rows [][]cell

	Code []string // in blocks that stay whole
}

// each returns f of every item.
func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
