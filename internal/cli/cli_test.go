package cli

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

// TestMain lets the test binary stand in for the command, in a child process.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// quick trains in little time.
const quick = " --set primary=logistic --set meta=logistic --set evaluation.windows=1 --set evaluation.importance_repeats=0 --cost-bps 1"

var market = sim.Regimes(2000, 1)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func write(name, content string) { check(os.WriteFile(name, []byte(content), 0o600)) }

func barTime(i int) string { return time.Unix(0, market.Time[i]).UTC().Format(time.RFC3339) }

// A desk is a user in an empty folder but for bars.csv, which has two extra columns.
type desk struct{ *testing.T }

func newDesk(t *testing.T) desk {
	t.Chdir(t.TempDir())
	var b strings.Builder
	fmt.Fprintln(&b, "time,open,high,low,close,volume,spread,venue")
	for i := range market.Time {
		fmt.Fprintf(&b, "%s,%v,%v,%v,%v,%v,%d,0%d\n", barTime(i), market.Open[i], market.High[i], market.Low[i], market.Close[i], market.Volume[i], i%7, i%3)
	}
	write("bars.csv", b.String())
	return desk{t}
}

type output struct{ stdout, stderr string }

// exits runs a command line, which must exit with a code and print some words.
func (d desk) exits(code int, commandLine string, words ...string) output {
	d.Helper()
	var stdout, stderr bytes.Buffer
	got := Run(d.Context(), strings.Fields(commandLine), strings.NewReader("time,close\n2024-01-02,1.5\n"), &stdout, &stderr)
	all := stdout.String() + stderr.String()
	if got != code {
		d.Fatalf("%s: exit code %d, want %d\n%s", commandLine, got, code, all)
	}
	for _, want := range words {
		if !strings.Contains(all, want) {
			d.Errorf("%s: no %q in\n%.2000s", commandLine, want, all)
		}
	}
	if _, last, _ := strings.Cut(stderr.String(), "metagate: "); code != 0 && (strings.Count(last, "\n") != 1 || strings.Contains(last, "desc =")) {
		d.Errorf("%s: the error is not one plain line: %s", commandLine, stderr.String())
	}
	return output{stdout.String(), stderr.String()}
}

func (d desk) ok(commandLine string, words ...string) output {
	d.Helper()
	return d.exits(0, commandLine, words...)
}

// rows returns a command's CSV, whose header must start as given.
func (d desk) rows(commandLine, header string) []map[string]string {
	d.Helper()
	return d.parse(d.ok(commandLine+" -o csv").stdout, header)
}

func (d desk) parse(text, header string) (rows []map[string]string) {
	d.Helper()
	if !strings.HasPrefix(text, header) {
		d.Fatalf("the header is not %s in %.200s", header, text)
	}
	records := must(csv.NewReader(strings.NewReader(text)).ReadAll())
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func asMessage[M proto.Message](d desk, commandLine string, m M) M {
	d.Helper()
	check(protojson.Unmarshal([]byte(d.ok(commandLine+" -o json").stdout), m))
	return m
}

func (d desk) decision(commandLine string) *pb.FilterResponse {
	d.Helper()
	return asMessage(d, commandLine, &pb.FilterResponse{})
}

func TestMistakesGetOneLineAndLeaveNothing(t *testing.T) {
	d := newDesk(t)
	write("bad.yaml", "barrier:\n  alhpa: 2\n")
	for commandLine, want := range map[string]string{
		"trian":                                       "train",
		"train bars.csv":                              `"model" not set`,
		"train -m m":                                  "at least one file",
		"train bars.csv -m m --set alpha=2":           "did you mean barrier.alpha",
		"train bars.csv -m m --cost-bps x":            "must be a number",
		"train bars.csv -m m --trades-out .":          "not a plain file",
		"train bars.csv -m m --trades-out ./bars.csv": "is an input",
		"bars bars.csv -o xml":                        "text, csv or json",
		"bars bars.csv --column close":                "name=value",
		"filter -m m":                                 "at least one file",
		"filter bars.csv -m m --side up":              "buy or sell",
		"models extra":                                "extra",
		"models --store a --server b":                 "not both",
		"jobs":                                        "--server",
		"serve --model-memory lots":                   "512MiB",
	} {
		d.exits(exitUsage, commandLine, want)
	}
	for commandLine, want := range map[string]string{
		"bars absent.csv":                               "absent.csv",
		"train bars.csv -m ../x":                        "../x",
		"train bars.csv -m m --spec bad.yaml":           `bad.yaml: line 2: unknown key "barrier.alhpa"; did you mean barrier.alpha?`,
		"train bars.csv -m m --set forest.trees=0":      "forest.trees",
		"train bars.csv -m m --trades-out absent/t.csv": "absent",
		"predict bars.csv -m m":                         "train a model first",
		"models --server 127.0.0.1:0":                   "cannot reach the server at 127.0.0.1:0",
		"health --http 127.0.0.1:0":                     "127.0.0.1:0",
		"replay":                                        defaultDecisionLog,
	} {
		d.exits(exitFailure, commandLine, want)
	}
	if left := must(filepath.Glob("*")); len(left) != 2 {
		t.Errorf("the folder holds %q", left)
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	d := newDesk(t)
	t.Setenv("METAGATE_OUTPUT", "csv")
	t.Setenv("METAGATE_TOKEN", "a-secret")
	d.ok("bars -", "time,symbol,open,high,low,close,volume\n2024-01-02T00:00:00Z,,,,,1.5,\n")
	d.ok("bars - -o text", "time        close\n2024-01-02    1.5\n")
	if help := d.ok("models --help", "--token").stdout; strings.Contains(help, "a-secret") {
		t.Error(help)
	}
	t.Setenv("METAGATE_SERVER", "127.0.0.1:0")
	d.exits(exitFailure, "models", "cannot reach")
	d.ok("models --store .", "model,versions")
	t.Setenv("METAGATE_OUTPUT", "xml")
	d.exits(exitUsage, "bars -", "METAGATE_OUTPUT")
}

func TestVersionAndCompletion(t *testing.T) {
	d := desk{t}
	d.ok("--version", "metagate version ")
	d.ok("completion bash", "__start_metagate")
	d.ok("__complete bars --output c", "csv\n")
}

func TestUsersTextStaysText(t *testing.T) {
	d := newDesk(t)
	write("odd.csv", "time,symbol,close\n2024-01-02,=A\x1b[2J\u202e,1\n")
	if out := d.ok("bars odd.csv", `=A\x1b[2J\u202e`); strings.ContainsAny(out.stdout+out.stderr, "\x1b\u202e") {
		t.Errorf("%q", out)
	}
	d.ok("bars odd.csv -o csv", ",'=A")
}

func TestDemo(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Chdir(folder)
	desk{t}.ok("demo", "SIMULATED", "is now live", "Approved: above threshold", "Refused: below threshold", "Refused: opposes primary",
		"Refused: unfamiliar market", "Refused: stale bars", "Approved: reduces position", "metagate train")
	if left := must(os.ReadDir(folder)); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}
