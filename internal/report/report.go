// Package report writes a version's evidence as one HTML page that needs no network.
package report

import (
	"html/template"
	"io"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

var page = template.Must(template.New("").Parse(
	`<!doctype html><title>{{.GetVersion.GetModel}}</title><h1>{{.GetReport.GetSummary}}</h1>`))

// Write writes the page of a version that was fetched with its report.
func Write(w io.Writer, v *pb.GetVersionResponse) error {
	return page.Execute(w, v)
}
