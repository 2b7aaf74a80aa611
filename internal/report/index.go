package report

import (
	"fmt"
	"io"
	"net/url"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// WriteModels writes a page of the index of models. Each links to MODEL/, and the
// next page is ?page=TOKEN.
func WriteModels(w io.Writer, models *pb.ListModelsResponse) error {
	t := newTable("Model", "Versions", "In production", "Its verdict", "Latest", "Its verdict", "Halted")
	for _, m := range models.GetModels() {
		folder := "./" + url.PathEscape(m.GetName()) + "/"
		row := []cell{link(m.GetName(), folder), number(count(m.GetVersionCount()))}
		for _, alias := range []string{"production", "latest"} {
			version, verdict := text(""), text("")
			for _, a := range m.GetAliases() {
				if a.GetName() == alias {
					version, verdict = versionLink(folder, a.GetVersion()), verdictCell(a.GetVerdict())
				}
			}
			row = append(row, version, verdict)
		}
		halted := text(list(m.GetHaltedSymbols()))
		if m.GetHalted() {
			halted = text("the whole model")
		}
		t.add(append(row, halted)...)
	}
	return writeIndex(w, page{Title: "Models"}, t, models.GetNextPageToken())
}

// WriteVersions writes a page of the index of a model's versions. Each links to
// its number, and the next page is ?page=TOKEN.
func WriteVersions(w io.Writer, model string, versions *pb.ListVersionsResponse) error {
	t := newTable("Report", "Verdict", "Aliases", "Stored (UTC)", "Rows", "Data ends")
	for _, v := range versions.GetVersions() {
		data := v.GetProfile().GetData()
		t.add(versionLink("./", v.GetVersion()), verdictCell(v.GetProfile().GetVerdict()), text(list(v.GetAliases())),
			number(moment(v.GetCreateTime())), number(count(data.GetRows())), number(date(data.GetEndTime())))
	}
	return writeIndex(w, page{Title: model, Links: []cell{link("All models", "../")}}, t, versions.GetNextPageToken())
}

func writeIndex(w io.Writer, p page, t *table, next string) error {
	p.Sections = []section{newSection("", "", t.figure(full, "", ""))}
	if len(t.rows) == 0 {
		p.Subtitle = "Nothing is stored here yet."
	}
	if next != "" {
		p.Links = append(p.Links, link("Next page", "?page="+url.QueryEscape(next)))
	}
	return layout.Execute(w, p)
}

func link(label, to string) cell { return cell{Text: label, Class: "text", Link: to} }

func versionLink(folder string, version int32) cell {
	return link(fmt.Sprint("version ", version), fmt.Sprint(folder, version))
}

var verdicts = map[pb.Verdict]struct{ words, tone string }{
	pb.Verdict_VERDICT_EDGE:            {"edge", good},
	pb.Verdict_VERDICT_NO_EDGE:         {"no edge", bad},
	pb.Verdict_VERDICT_TOO_LITTLE_DATA: {"too little data", doubtful},
}

func verdictCell(v pb.Verdict) cell {
	c := text(verdicts[v].words)
	c.Class += " " + verdicts[v].tone
	return c
}
