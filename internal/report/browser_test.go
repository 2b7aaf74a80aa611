//go:build integration

package report

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// inspector frames a page, which can run no script of its own, and counts the charts
// that the browser gave room, labels and data to.
const inspector = `<!doctype html><link rel="icon" href="data:,"><iframe src="/page" width="1100"></iframe><script>
onload = () => {
  const drawn = [...frames[0].document.querySelectorAll("svg")].filter(svg =>
    svg.clientWidth > 200 && svg.querySelector("text").getBBox().width > 0 &&
    [...svg.querySelectorAll("image, path[style*='stroke-width:1.8']")].some(data => data.getBBox().width > 5));
  document.title = drawn.length + " charts drawn";
};
</script>`

var consoleLine = regexp.MustCompile(`(?m)^.*:CONSOLE.*$`)

// browse opens a page in Chromium, and returns the inspector's document, what the
// console said and the paths that the page asked for.
func browse(t *testing.T, page string) (document string, console, requests []string) {
	t.Helper()
	var mu sync.Mutex
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, known := map[string]string{"/": inspector, "/page": page}[r.URL.Path]
		if !known {
			requests = append(requests, r.URL.Path)
		}
		fmt.Fprint(w, body)
	}))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root with it
	}
	var log strings.Builder
	chromium := exec.CommandContext(t.Context(), "chromium", append(args, site.URL)...)
	chromium.Stderr = &log
	out, err := chromium.Output()
	site.Close()
	if err != nil {
		t.Fatalf("chromium: %v\n%s", err, log.String())
	}
	return string(out), consoleLine.FindAllString(log.String(), -1), requests
}

func TestBrowserDrawsEveryChartWithNoErrorOrRequest(t *testing.T) {
	all := map[string]sample{"hostile names": {complete(t), chartsInComplete}, "largest": {largest(t), chartsInComplete}}
	for kind := range samples {
		all[kind] = sampleOf(t, kind)
	}
	for name, s := range all {
		document, console, requests := browse(t, write(t, s.version))
		if want := fmt.Sprintf("<title>%d charts drawn", s.charts); !strings.Contains(document, want) {
			t.Errorf("%s: want %q in %s", name, want, document)
		}
		if len(console) > 0 || len(requests) > 0 {
			t.Errorf("%s: the console says %q, and the page asked for %q", name, console, requests)
		}
	}
}

// This also shows that browse would notice an error or a request.
func TestPolicyWouldStopMarkupThatSlippedIn(t *testing.T) {
	if _, console, requests := browse(t, "<!doctype html>"+hostile); len(console) == 0 || len(requests) == 0 {
		t.Fatalf("with no policy, the console says %q, and the page asked for %q", console, requests)
	}
	_, console, requests := browse(t, write(t, complete(t))+hostile)
	if !strings.Contains(strings.Join(console, "\n"), "Content Security Policy") || len(requests) > 0 {
		t.Errorf("the console says %q, and the page asked for %q", console, requests)
	}
}
