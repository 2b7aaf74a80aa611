package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/report"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/store"
)

func (r *rig) wantPage(path string, code int, parts ...string) {
	r.t.Helper()
	got, page := r.web("GET", path, "")
	for _, part := range parts {
		if got != code || !strings.Contains(page, part) {
			r.t.Errorf("%s: got %d, want %d with %q", path, got, code, part)
		}
	}
}

func TestPagesLeadFromTheIndexToAReport(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	must(r.Halt(t.Context(), &pb.HaltRequest{Model: "m", Symbols: []string{"<b>"}}))
	r.wantPage("/", 200, `href="./m/"`, `href="./m/1"`, `href="./m/2"`, "&lt;b&gt;")
	r.wantPage("/models/m", 200, `href="./1"`, `href="./2"`, "production")
	r.wantPage("/models/m/latest", 200, "m, version 2")
	r.wantPage("/models/m/3", 404, "not found")
	r.wantPage("/models/other/", 404, "not found")
	r.wantPage("/models/m/?page=x", 400, "page_token")

	var file strings.Builder
	fixture.Check(report.Write(&file, must(r.GetVersion(t.Context(), &pb.GetVersionRequest{Model: "m", IncludeReport: true}))))
	if _, page := r.web("GET", "/models/m/1", ""); page != file.String() {
		t.Error("the served report differs from the file")
	}
	head := must(http.Head("http://" + r.HTTPAddr() + "/models/m/1"))
	defer head.Body.Close()
	if policy := head.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, report.Policy) {
		t.Errorf("the policy is %q", policy)
	}
}

func TestIndexesArePaged(t *testing.T) {
	st := fixture.NewStore(t)
	r := start(t, st, Options{})
	r.wantPage("/models/", 200, "Nothing is stored")

	var changes []store.Change
	for i := range 101 {
		changes = append(changes, st.Add(fmt.Sprintf("m%03d", i), fixture.Models()[0]), st.Add("a", fixture.Models()[0]))
	}
	st.Change(changes...)
	r.wantPage("/models/", 200, `href="./m098/"`, `href="?page=m099"`)
	r.wantPage("/models/?page=m099", 200, `href="./m100/"`)
	r.wantPage("/models/a/", 200, `href="./101"`, `href="?page=1"`)
	r.wantPage("/models/a/?page=1", 200, `href="./1"`)
}

func TestReportPagesNeedTheRoleResearch(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{Access: access.Options{TokenFile: tokenFile(t.TempDir(), "filter", "research")}})
	for role, want := range map[string]int{"unknown": 401, "filter": 403, "research": 200} {
		for _, path := range []string{"/models/", "/models/m/", "/models/m/1"} {
			if got, _ := r.web("GET", path, "", "Authorization", "Bearer "+token(role)); got != want {
				t.Errorf("%s on %s: got %d, want %d", role, path, got, want)
			}
		}
	}
}

func TestPagesCountAsRegistryReads(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	reads := r.service.methods[pb.RegistryService_GetVersion_FullMethodName].lane
	fixture.Check(reads.take(reads.limit))
	if code, text := r.web("GET", "/models/m/1", ""); code != 429 {
		t.Errorf("%d %.100s", code, text)
	}
}
