//go:build integration

package integration

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/internal/testserver"
)

// What TestMain makes for every test.
var (
	metagate string // the program
	secrets  string // the folder that Compose's script fills
	trained  string // a store in which the model "m" has two versions
)

// market is what the model was trained on.
var market = sim.Regimes(2000, 1)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "metagate-integration-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	secrets, trained = filepath.Join(dir, "secrets"), filepath.Join(dir, "store")
	metagate, err = testserver.Metagate(dir)
	if err := cmp.Or(err, makeSecrets(), train(dir)); err != nil {
		panic(err)
	}
	m.Run()
}

// makeSecrets also makes this process trust the certificate.
func makeSecrets() error {
	if _, err := run(nil, "../deploy/compose/make-secrets.sh", secrets); err != nil {
		return err
	}
	certificate, err := os.ReadFile(secret("tls.crt"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	http.DefaultTransport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	return err
}

func train(dir string) error {
	yml := protojson.MarshalOptions{UseProtoNames: true}.Format(quickSpec())
	data, spec := filepath.Join(dir, "bars.csv"), filepath.Join(dir, "spec.yaml")
	errs := []error{os.WriteFile(data, testserver.CSV(market), 0o600), os.WriteFile(spec, []byte(yml), 0o600)}
	for _, seed := range []string{"seed=1", "seed=2"} {
		_, err := run(nil, metagate, "train", data, "--store", trained, "--model", "m", "--spec", spec, "--set", seed)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// run runs a program, with env added to the environment, and returns its standard output.
func run(env []string, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}

// eventually waits until a condition gives no error, and returns how long that took.
func eventually(t *testing.T, condition func() error) time.Duration {
	t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := condition(); err == nil {
			return time.Since(start).Round(time.Millisecond)
		} else if time.Since(start) > 2*time.Minute {
			t.Fatalf("waited in vain: %v", err)
		}
	}
}

func secret(name string) string { return filepath.Join(secrets, name) }

func token(t *testing.T, role string) string {
	return strings.TrimSpace(read(t, secret(role+".token")))
}

func read(t *testing.T, path string) string { return string(must(os.ReadFile(path))(t)) }

func write(t *testing.T, dir, name, text string) (path string) {
	path = filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// parse reads YAML or JSON, whose keys are T's field names in lower case.
func parse[T any](t *testing.T, text string) (value T) {
	check(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// must(f())(t) is f's value, or ends the test with f's error. A panic would leave other tests' servers running.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
