//go:build integration && linux

package store

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "gocloud.dev/blob/s3blob"

	"github.com/metagate/metagate/internal/testserver"
)

const writerFlag = "-store-writer"

// TestMain lets the test binary be its own child process.
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == writerFlag {
		runWriter(os.Args[2], os.Args[3], must(strconv.Atoi(os.Args[4])))
		return
	}
	m.Run()
}

// runWriter says that it is ready and waits for its input to end. Then it releases versions, printing the id of
// each once it is acknowledged, and adds and deletes versions of another model in between.
func runWriter(location, name string, versions int) {
	ctx := context.Background()
	s := must(Open(ctx, location, Options{Create: true}))
	fmt.Println("ready")
	must(io.ReadAll(os.Stdin))
	for i := range versions {
		id := fmt.Sprint(name, "-", i)
		check(release(ctx, s, id))
		fmt.Println(id)
		must(s.Apply(ctx, name, Add("scratch", []byte("same"), Details{}), Retain("scratch", 1)))
	}
	check(s.Close())
}

type writer struct {
	cmd   *exec.Cmd
	begin io.Closer
	lines *bufio.Scanner
}

func startWriter(t *testing.T, location string, name, versions int) writer {
	cmd := exec.CommandContext(t.Context(), os.Args[0], writerFlag, location, strconv.Itoa(name), strconv.Itoa(versions))
	cmd.Stderr = os.Stderr
	w := writer{cmd, must(cmd.StdinPipe()), bufio.NewScanner(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	if !w.lines.Scan() {
		t.Fatal("a writer could not open the store: ", cmd.Wait())
	}
	return w
}

// wait returns the ids that the writer printed, and how it ended.
func (w writer) wait() (acknowledged []string, err error) {
	for w.lines.Scan() {
		acknowledged = append(acknowledged, w.lines.Text())
	}
	return acknowledged, w.cmd.Wait()
}

// wantReleased checks that every acknowledged release is there, and that each release that is there is whole.
func wantReleased(t *testing.T, location string, acknowledged []string) Model {
	t.Helper()
	s := openAt(t, location)
	wantSound(t, s.objects)
	m := s.Snapshot().Model("m")
	for _, id := range acknowledged {
		if v, ok := m.Request(id); !ok || string(must(s.Read(t.Context(), v))) != id {
			t.Fatalf("release %s was acknowledged and lost", id)
		}
	}
	wantEqual(t, "versions", uint64(len(m.Versions())), m.Next()-1)
	wantEqual(t, "the live version", must(m.Resolve(Production)), must(m.Resolve(Latest)))
	return m
}

func TestKilledWritersLoseNothing(t *testing.T) {
	location, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	// The kills are spread over the time that a few commits take on this disk.
	s, began := openAt(t, location), time.Now()
	for i := range 3 {
		check(release(t.Context(), s, fmt.Sprint(i)))
	}
	span := min(time.Since(began), 50*time.Millisecond)

	var acknowledged []string
	for name := range 200 {
		w := startWriter(t, location, name, 1e6)
		check(w.begin.Close())
		time.Sleep(time.Duration(random.Float64() * float64(span)))
		check(w.cmd.Process.Kill())
		ids, err := w.wait()
		wantEqual(t, "the writer's end", fmt.Sprint(err), "signal: killed")
		acknowledged = append(acknowledged, ids...)
	}
	m := wantReleased(t, location, acknowledged)
	t.Logf("%d releases acknowledged, %d stored", len(acknowledged), len(m.Versions())-3)
}

func raceProcesses(t *testing.T, location string) {
	const processes, versions = 20, 2
	var writers []writer
	for name := range processes {
		writers = append(writers, startWriter(t, location, name, versions))
	}
	for _, w := range writers {
		check(w.begin.Close())
	}
	var acknowledged []string
	for _, w := range writers {
		acknowledged = append(acknowledged, must(w.wait())...)
	}
	wantEqual(t, "acknowledged", len(acknowledged), processes*versions)
	wantEqual(t, "versions", len(wantReleased(t, location, acknowledged).Versions()), processes*versions)
	wantEqual(t, "unused files", len(must(Verify(t.Context(), location)).Unused), 0)
}

func TestProcessesRaceOnAFolder(t *testing.T) { raceProcesses(t, t.TempDir()) }

func TestFullDiskLosesNothing(t *testing.T) {
	const pageSize = 4096
	// One page more or less decides whether it is a file or its entry that does not fit.
	for _, pages := range []int{32, 33} {
		disk := t.TempDir()
		if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", pages*pageSize)); err != nil {
			t.Skip("cannot mount a small tmpfs: ", err)
		}
		t.Cleanup(func() { check(syscall.Unmount(disk, 0)) })
		ballast, location := filepath.Join(disk, "ballast"), filepath.Join(disk, "store")
		check(os.WriteFile(ballast, make([]byte, 4*pageSize), 0o600))

		s := openAt(t, location)
		var acknowledged []string
		var err error
		for err == nil {
			id := fmt.Sprint(len(acknowledged))
			if err = release(t.Context(), s, id); err == nil {
				acknowledged = append(acknowledged, id)
			}
		}
		wantError(t, err, syscall.ENOSPC)
		wantEqual(t, "versions", len(wantReleased(t, location, acknowledged).Versions()), len(acknowledged))
		wantEqual(t, "unused files", len(wantSound(t, s.objects).Unused), 0)

		check(os.Remove(ballast))
		check(release(t.Context(), s, "later"))
		wantReleased(t, location, append(acknowledged, "later"))
	}
}

// proxied returns the location of a prefix behind a proxy that hands each write of a log entry to meddle.
func proxied(t *testing.T, minio testserver.MinIO, prefix string, meddle func(w http.ResponseWriter, pass func(http.ResponseWriter))) string {
	target := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: minio.Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pass := func(w http.ResponseWriter) { target.ServeHTTP(w, r) }
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/log/") {
			meddle(w, pass)
		} else {
			pass(w)
		}
	}))
	t.Cleanup(proxy.Close)
	minio.Address = proxy.Listener.Addr().String()
	return minio.URL(prefix)
}

func TestMinIO(t *testing.T) {
	minio := testserver.StartMinIO(t)
	var stores atomic.Int64
	conform(t, func(*testing.T) string { return minio.URL(fmt.Sprint("desk/", stores.Add(1))) })

	t.Run("processes race", func(t *testing.T) { raceProcesses(t, minio.URL("race")) })

	for name, fail := range map[string]func(http.ResponseWriter, func(http.ResponseWriter)){
		"a lost answer": func(w http.ResponseWriter, pass func(http.ResponseWriter)) {
			pass(httptest.NewRecorder())
			w.WriteHeader(http.StatusBadGateway)
		},
		"a conflict": func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
			http.Error(w, "<Error><Code>ConditionalRequestConflict</Code></Error>", http.StatusConflict)
		},
	} {
		t.Run(name+" is applied once", func(t *testing.T) {
			var failed atomic.Bool
			s := openAt(t, proxied(t, minio, name, func(w http.ResponseWriter, pass func(http.ResponseWriter)) {
				if failed.Swap(true) {
					pass(w)
				} else {
					fail(w, pass)
				}
			}))
			add(t, s, "one")
			wantEqual(t, "state", describe(openAt(t, minio.URL(name)).Snapshot()), "1")
		})
	}

	t.Run("a file of many parts", func(t *testing.T) {
		s, content := openAt(t, minio.URL("large")), strings.Repeat("weights ", 3<<20)
		add(t, s, content)
		wantEqual(t, "size", len(must(s.Read(t.Context(), must(s.Snapshot().Model("m").Version(1))))), len(content))
	})

	t.Run("a missing bucket is not an empty store", func(t *testing.T) {
		_, err := Open(t.Context(), strings.Replace(minio.URL(""), "s3://", "s3://no-", 1), Options{})
		wantEqual(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "NoSuchBucket"), true)
	})

	t.Run("a stopped bucket leaves the last state", func(t *testing.T) {
		s := openAt(t, minio.URL("stopped"))
		add(t, s, "one")
		synced := s.Synced()
		minio.Stop()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if syncErr, commitErr := s.Sync(ctx), release(ctx, s, "two"); syncErr == nil || commitErr == nil {
			t.Fatalf("got %v and %v", syncErr, commitErr)
		}
		wantEqual(t, "state", describe(s.Snapshot()), "1")
		wantEqual(t, "time of the last sync", s.Synced(), synced)
	})
}
