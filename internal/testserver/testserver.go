// Package testserver starts real programs on loopback for integration tests. Each is found on PATH, and is stopped
// when its test ends.
package testserver

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"
)

const startTimeout = time.Minute

// A Server is a running program.
type Server struct {
	cmd    *exec.Cmd
	output bytes.Buffer // only to be read once exited is closed
	exited chan struct{}
}

// FreeAddress returns a loopback host and port on which nothing listens. A connection holds the port until the test
// ends, so that the system gives it to nobody else, while a server that names it can listen there again and again.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	hold := func(end net.Conn, err error) {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = end.Close() })
	}
	hold(net.Dial("tcp", listener.Addr().String()))
	hold(listener.Accept())
	return listener.Addr().String()
}

// Start runs a program, with env added to the test's environment, and waits until a GET of readyURL answers 200.
func Start(t testing.TB, readyURL string, env []string, program string, args ...string) *Server {
	t.Helper()
	s := &Server{cmd: exec.Command(program, args...), exited: make(chan struct{})}
	s.cmd.Env = append(os.Environ(), env...)
	s.cmd.Stdout, s.cmd.Stderr = &s.output, &s.output
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(s.exited)
		_ = s.cmd.Wait() // Being killed is its usual end.
	}()
	t.Cleanup(s.Stop)

	for deadline := time.After(startTimeout); !answers(readyURL); {
		select {
		case <-s.exited:
			t.Fatalf("%s exited before it was ready:\n%s", program, &s.output)
		case <-deadline:
			s.Stop()
			t.Fatalf("%s was not ready after %v:\n%s", program, startTimeout, &s.output)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s
}

// Stop kills the program, if it still runs, and waits for it to end.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill() // It fails only if the program has ended.
	<-s.exited
}

func answers(url string) bool {
	client := http.Client{Timeout: time.Second}
	response, err := client.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
