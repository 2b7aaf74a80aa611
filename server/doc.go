// Package server serves a store's models over gRPC and HTTP.
//
// Listen and Serve run a server. Connect runs the same handlers inside a process,
// with no port. To follow an order, read call.go (access, limits and errors, for
// every method), then filter.go. The sub-packages are access (TLS, tokens and roles),
// catalog (describing and copying versions), decisions (the decision log and its
// replay) and train (training jobs, and the child process that runs them).
//
// Options holds the limits that can be set. Past one, a call is refused with
// ResourceExhausted and never queued. Each kind of call is counted apart, and
// neither Halt nor a reducing order is refused for the number of calls.
// docs/operations.md lists the limits, and describes readiness, metrics and tracing.
package server
