//go:build unix

package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
)

// slow trains for long enough to be interrupted.
const slow = " --set vsn.width=256 --set vsn.epochs=1000 --set vsn.patience=1000"

// start runs a command line in a process of its own, and returns its standard error.
func (d desk) start(commandLine string) (*exec.Cmd, *bufio.Scanner) {
	cmd := exec.CommandContext(d.Context(), must(os.Executable()), strings.Fields(commandLine)...)
	stderr := must(cmd.StderrPipe())
	check(cmd.Start())
	d.Cleanup(func() { _ = cmd.Wait() })
	return cmd, bufio.NewScanner(stderr)
}

// stop signals a process, and returns its exit code and its last line.
func stop(cmd *exec.Cmd, stderr *bufio.Scanner, signal os.Signal) (code int, last string) {
	check(cmd.Process.Signal(signal))
	for stderr.Scan() {
		last = stderr.Text()
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), last
}

func (d desk) eventually(what string, holds func() bool) {
	d.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			d.Fatalf("it never came about that %s", what)
		}
	}
}

func TestAgainstARealServer(t *testing.T) {
	d := newDesk(t)
	write("tokens", "ann admin secret-of-the-admin\ngateway filter secret-of-the-gateway\n")
	write("token", "\ufeffsecret-of-the-admin\r\n")
	server, log := d.start("serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --tokens tokens --require m --model-memory 64MiB")
	var at struct{ GRPC, HTTP string }
	for at.GRPC == "" && log.Scan() {
		check(json.Unmarshal(log.Bytes(), &at))
	}
	remote := " --server " + at.GRPC
	admin := remote + " --token-file token"

	d.ok("health --live --http " + at.HTTP)
	d.exits(exitFailure, "health --http "+at.HTTP, "not ready")
	if out := d.exits(exitFailure, "models --token a-wrong-secret"+remote, "token"); strings.Contains(out.stderr, "secret") {
		t.Error(out.stderr)
	}
	d.ok("train bars.csv -m m --set promote=always"+quick+admin, "is now live")
	d.eventually("the server was ready", func() bool {
		return Run(t.Context(), []string{"health", "--http", at.HTTP}, nil, io.Discard, io.Discard) == 0
	})
	d.ok("history -m m"+admin, "ann")
	local, served := d.decision("filter bars.csv -m m"), d.decision("filter bars.csv -m m --token secret-of-the-gateway"+remote)
	if !proto.Equal(local, served) {
		t.Errorf("the store says %v, and the server %v", local, served)
	}
	for _, commandLine := range []string{"label bars.csv -o csv", "predict bars.csv -m m -o json"} {
		if d.ok(commandLine) != d.ok(commandLine+admin) {
			t.Errorf("%s differs on the server", commandLine)
		}
	}

	// A job outlives a caller that is killed, but not one that is interrupted.
	newest := func() map[string]string { return d.rows("jobs list"+admin, "id,model,state")[0] }
	running := func() bool { job := newest(); return job["state"] == "JOB_STATE_RUNNING" && job["percent"] != "0" }
	caller, stderr := d.start("train bars.csv -m m" + slow + admin)
	d.eventually("the first job ran", running)
	stop(caller, stderr, os.Kill)
	d.ok("jobs"+admin, "running")
	d.ok("jobs cancel "+newest()["id"]+admin, "cancelled")
	caller, stderr = d.start("train bars.csv -m m" + slow + admin)
	d.eventually("the second job ran", running)
	if code, last := stop(caller, stderr, os.Interrupt); code != exitInterrupted || newest()["state"] != "JOB_STATE_CANCELLED" {
		t.Errorf("exit code %d, %q, and the job is %v", code, last, newest())
	}

	if code, last := stop(server, log, syscall.SIGTERM); code != 0 {
		t.Errorf("exit code %d after %s", code, last)
	}
	d.ok("replay", "1 the same, 0 different")
	logged := string(must(os.ReadFile(must(filepath.Glob(defaultDecisionLog + "/*.jsonl"))[0])))
	write("forged.jsonl", strings.Replace(logged, `"meta_probability":0.`, `"meta_probability":0.1`, 1))
	d.exits(exitFailure, "replay forged.jsonl", "forged.jsonl:1:", "1 different")
}

func TestCtrlCStoresNothing(t *testing.T) {
	d := newDesk(t)
	cmd, stderr := d.start("train bars.csv -m m --trades-out t.csv" + slow)
	d.eventually("the store was made", func() bool { return len(must(filepath.Glob("metagate-data"))) > 0 })
	if code, last := stop(cmd, stderr, os.Interrupt); code != exitInterrupted || !strings.Contains(last, "interrupted") {
		t.Errorf("exit code %d after %q", code, last)
	}
	d.ok("models", "None.")
	if left := must(filepath.Glob("*t.csv*")); len(left) > 0 {
		t.Error(left)
	}
}
