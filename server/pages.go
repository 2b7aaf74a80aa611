package server

import (
	"bytes"
	"io"
	"net/http"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/report"
)

// mountReports serves each version's report, under an index of models and versions.
func (s *service) mountReports(mux *http.ServeMux) {
	reads := s.methods[pb.RegistryService_GetVersion_FullMethodName].lane
	page := func(write htmlPage) http.Handler {
		return s.page(htmlPage(func(w io.Writer, r *http.Request) error {
			if err := reads.enter(); err != nil {
				return err
			}
			defer reads.leave()
			return write(w, r)
		}))
	}
	mux.Handle("GET /{$}", http.RedirectHandler("/models/", http.StatusFound))
	mux.Handle("GET /models/{$}", page(s.modelsPage))
	mux.Handle("GET /models/{model}/{$}", page(s.versionsPage))
	mux.Handle("GET /models/{model}/{version}", page(s.reportPage))
}

func (s *service) modelsPage(w io.Writer, r *http.Request) error {
	models, err := s.ListModels(r.Context(), &pb.ListModelsRequest{PageToken: r.FormValue("page")})
	if err != nil {
		return err
	}
	return report.WriteModels(w, models)
}

func (s *service) versionsPage(w io.Writer, r *http.Request) error {
	model := r.PathValue("model")
	versions, err := s.ListVersions(r.Context(), &pb.ListVersionsRequest{Model: model, PageToken: r.FormValue("page")})
	if err != nil {
		return err
	}
	return report.WriteVersions(w, model, versions)
}

func (s *service) reportPage(w io.Writer, r *http.Request) error {
	v, err := s.GetVersion(r.Context(), &pb.GetVersionRequest{Model: r.PathValue("model"), Version: r.PathValue("version"), IncludeReport: true})
	if err != nil {
		return err
	}
	return report.Write(w, v)
}

// An htmlPage writes the page that a request asks for.
type htmlPage func(io.Writer, *http.Request) error

// ServeHTTP sends the whole page, or an error.
func (write htmlPage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var page bytes.Buffer
	if err := write(&page, r); err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", report.Policy+"; frame-ancestors 'none'") // which a page cannot set for itself
	w.Header().Set("Cache-Control", "no-store")
	_, _ = page.WriteTo(w) // only a reader who has gone can fail it
}
