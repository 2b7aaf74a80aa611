package testserver

import (
	"fmt"
	"syscall"
	"testing"
)

// PID returns the program's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Terminate asks the program to stop, and waits. It fails unless the program exits with 0.
func (s *Server) Terminate() error {
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-s.exited
	if state := s.cmd.ProcessState; !state.Success() {
		return fmt.Errorf("%s ended with %v:\n%s", s.cmd.Path, state, &s.output)
	}
	return nil
}

// Again starts a program that has ended, with the same arguments and environment, and waits as Start does.
func (s *Server) Again(t testing.TB, readyURL string) *Server {
	t.Helper()
	return Start(t, readyURL, s.cmd.Env, s.cmd.Path, s.cmd.Args[1:]...)
}
