//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/testserver"
)

const (
	alertsFile    = "../deploy/helm/monitoring/alerts.yaml"
	dashboardFile = "../deploy/helm/monitoring/dashboard.json"
	alertTests    = "testdata/alerts_test.yaml"
)

// A prometheus is the address of one.
type prometheus string

// startPrometheus scrapes a server with Compose's configuration, only more often.
func startPrometheus(t *testing.T, s *server) prometheus {
	config := strings.NewReplacer(
		"15s", "1s", "metagate:8080", s.http, "/run/secrets", secrets, "/etc/prometheus/alerts.yaml", must(filepath.Abs(alertsFile))(t),
	).Replace(read(t, "../deploy/compose/prometheus.yaml"))
	dir, address := t.TempDir(), testserver.FreeAddress(t)
	testserver.Start(t, "http://"+address+"/-/ready", nil, "prometheus", "--web.listen-address="+address,
		"--config.file="+write(t, dir, "prometheus.yaml", config), "--storage.tsdb.path="+dir)
	return prometheus(address)
}

type sample struct {
	Metric map[string]string
	Value  [2]any
}

func (p prometheus) query(expr string) ([]sample, error) {
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {expr}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var body struct {
		Error string
		Data  struct{ Result []sample }
	}
	if err = json.NewDecoder(response.Body).Decode(&body); body.Error != "" {
		err = errors.New(body.Error)
	}
	return body.Data.Result, err
}

// has returns the condition that a query gives a number.
func (p prometheus) has(expr string) func() error {
	return func() error {
		samples, err := p.query(expr)
		for _, s := range samples {
			if s.Value[1] != "NaN" {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("%s gives no data", expr), err)
	}
}

// busy gives a server something for every panel: a shadow, a halt, outcomes and failed calls.
func busy(t *testing.T, s *server) {
	ctx := context.Background()
	must(s.Registry.Promote(ctx, &pb.PromoteRequest{Model: "m", Version: "2", Alias: "shadow"}))(t)
	must(s.Registry.Halt(ctx, &pb.HaltRequest{Model: "m", Symbols: []string{"BAD"}}))(t)
	load(t, func(i int) error {
		if _, err := s.Filter(ctx, &pb.FilterRequest{Model: "absent"}); err == nil {
			return errors.New("a model that does not exist answered")
		}
		o := order(i)
		o.Symbol = "GOOD"
		answer, err := s.Filter(ctx, o)
		if answer.GetApproved() {
			_, err = s.Models.ReportOutcome(ctx, &pb.ReportOutcomeRequest{
				Model: "m", Version: answer.GetVersion(), MetaProbability: answer.GetMetaProbability(), NetReturn: float64(i%3 - 1),
			})
		}
		return err
	})
}

func TestPrometheusScrapesALoadedServer(t *testing.T) {
	t.Parallel()
	s := serve(t, newFolder(t))
	p := startPrometheus(t, s)
	eventually(t, p.has("metagate_ready")) // so that it sees the count of jobs rise
	must(s.Train(t.Context(), training(), nil))(t)
	busy(t, s)

	t.Run("every dashboard query gives data", func(t *testing.T) {
		dashboard := parse[struct {
			Panels []struct {
				Type, Title string
				Targets     []struct{ Expr string }
			}
		}](t, read(t, dashboardFile))
		variables := strings.NewReplacer("$job", "metagate", "$model", ".*", "$__rate_interval", "1m")
		for _, panel := range dashboard.Panels {
			if panel.Type != "row" && len(panel.Targets) == 0 {
				t.Errorf("%q has no query", panel.Title)
			}
			for _, target := range panel.Targets {
				eventually(t, p.has(variables.Replace(target.Expr)))
			}
		}
	})
	t.Run("every metric that an alert reads exists", func(t *testing.T) {
		for _, match := range regexp.MustCompile(`[ (](metagate_\w+)`).FindAllStringSubmatch(read(t, alertsFile), -1) {
			eventually(t, p.has(match[1]))
		}
	})
	t.Run("every metric is documented", func(t *testing.T) {
		manual, affixes := read(t, "../docs/operations.md"), regexp.MustCompile(`^metagate_|_(bucket|count|sum)$`)
		for _, s := range must(p.query(`count by (__name__) ({__name__=~"metagate_.+"})`))(t) {
			if name := affixes.ReplaceAllString(s.Metric["__name__"], ""); !strings.Contains(manual, "`"+name+"`") {
				t.Errorf("docs/operations.md lacks %s", name)
			}
		}
	})
}

func TestEveryAlertIsTestedAndInTheRunbook(t *testing.T) {
	t.Parallel()
	must(run(nil, "promtool", "check", "rules", alertsFile))(t)
	must(run(nil, "promtool", "test", "rules", alertTests))(t)
	tests, runbook := read(t, alertTests), read(t, "../docs/runbook.md")
	for _, match := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(read(t, alertsFile), -1) {
		if name := match[1]; !strings.Contains(tests, "alertname: "+name+"\n") || !strings.Contains(runbook, "## "+name+"\n") {
			t.Errorf("%s needs a test and a runbook entry", name)
		}
	}
}
