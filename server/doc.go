// Package server serves a store's models over gRPC and HTTP.
//
// Listen and Serve run a server. Connect runs the same handlers inside a process,
// with no port. To follow an order, read call.go (access, limits and errors, for
// every method), then filter.go. The sub-packages are access (TLS, tokens and roles),
// catalog (describing and copying versions), decisions (the decision log and its
// replay) and train (training jobs, and the child process that runs them).
//
// # Limits
//
// Options holds the limits that can be set. Past one, a call is refused with
// ResourceExhausted and never queued. Each kind of call is counted apart, and
// neither Halt nor a reducing order is ever refused for load. These are fixed:
//
//	a request message                        512 MiB
//	an order's id or symbol; a stream's text 256 bytes
//	symbols on a stream                      4,096
//	calls on one connection                  4,096
//	registry reads; changes; in flight       256; 64
//	sending or reading one message           2 minutes
//	reading a reply on a FilterStream        5 seconds
//	a peer that answers no ping              25 seconds
//	trusting the last reading of the store   1 minute; it is read every second
//
// # Readiness
//
// /healthz answers while the process does. /readyz and the gRPC health service say
// that the server is ready unless a required model is not loaded, the store has not
// been read for a minute, or it is stopping. None of them needs a token or a
// client certificate. /metrics needs the role research.
//
// # Metrics
//
// Each name starts with metagate_. The series of a model go when it is unloaded,
// but for halted and pinned. A model's counters appear with their first count.
//
//	calls_total{method,code}              calls, and failed orders on a stream
//	call_seconds{method}                  histogram; for FilterStream, of each order
//	decisions_total{model,reason}         reason is "above_threshold", "halted" and so on
//	meta_probability{model}               histogram, in tenths
//	input_drift{model,input}              population stability index of production's recent inputs
//	outcomes_total{model,tenth}           trades given to ReportOutcome
//	outcomes_paid_total{model,tenth}      over outcomes_total, the live precision
//	outcomes_forecast_total{model,tenth}  their summed probabilities; against paid, the calibration
//	shadow_total{model,result}            agreed, disagreed, failed or dropped
//	live_version{model,alias,verdict}     the number of the version that answers
//	live_behind{model,alias}              1 while the last good version stands in for a newer one
//	live_data_age_seconds{model,alias}    since the end of its training data
//	live_expected_precision{model,alias}  its walk-forward precision
//	pinned{model,alias}                   1, if so
//	halted{model,scope}                   1 for the scope "model"; a count for "symbols"
//	halts_pending                         halts that the store lacks
//	store_sync_age_seconds                since the store was read
//	not_logged_total                      lines that the decision log lacks
//	training_jobs{state}                  queued or running
//	training_seconds{state}               histogram of jobs: succeeded, failed or cancelled
//	loaded_models, loaded_bytes, loaded_budget_bytes, stream_bytes
//	ready, kernel_info{path}
//
// # Tracing
//
// If OTEL_EXPORTER_OTLP_ENDPOINT or OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is set, each
// call is a span. The other standard OTEL_ variables choose the protocol, the
// sampler and the resource.
package server
