package server

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/loaded"
)

// metrics are those of the server as a whole. The cache has those of each model.
type metrics struct {
	registry          *prometheus.Registry
	calls             *prometheus.CounterVec
	latency, training *prometheus.HistogramVec
	notLogged         prometheus.Counter
}

func newMetrics(s *service) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(s.models, s.halts)
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if s.decisions != nil {
		m.registry.MustRegister(logVolume(s.decisions))
	}
	with := promauto.With(prometheus.WrapRegistererWithPrefix("metagate_", m.registry))
	m.calls = with.NewCounterVec(prometheus.CounterOpts{
		Name: "calls_total", Help: "Calls that have ended, and orders on a stream that failed.",
	}, []string{"method", "code"})
	m.latency = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "call_seconds", Help: "Time in the server, for a unary call or an order on a stream.",
		Buckets: []float64{10e-6, 25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10},
	}, []string{"method"})
	m.training = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "training_seconds", Help: "Time from a job's acceptance to its end.", Buckets: prometheus.ExponentialBuckets(1, 3, 9),
	}, []string{"state"})
	for _, state := range []string{"succeeded", "failed", "cancelled"} {
		m.training.WithLabelValues(state)
	}
	m.notLogged = with.NewCounter(prometheus.CounterOpts{Name: "not_logged_total", Help: "Lines that the decision log lacks."})

	gauge := func(name, help string, labels prometheus.Labels, value func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
	}
	gauge("kernel_info", "The vector kernels in use.", prometheus.Labels{"path": engine.Kernels()}, func() float64 { return 1 })
	gauge("store_sync_age_seconds", "Time since the store was read.", nil, func() float64 {
		return time.Since(s.store.Synced()).Seconds()
	})
	gauge("halts_pending", "Halts that are in force here but not yet stored.", nil, func() float64 {
		return float64(len(*s.halts.pending.Load()))
	})
	gauge("access_files_faulty", "1 while the tokens or the certificates cannot be reloaded.", nil, func() float64 {
		return oneIf(s.reloadFails.Load())
	})
	gauge("stream_bytes", "Memory set aside for the bars of streams.", nil, func() float64 { return float64(s.windowBytes.Load()) })
	gauge("ready", "1 while the server is ready.", nil, func() float64 { return oneIf(s.ready() == nil) })
	for _, state := range []pb.JobState{pb.JobState_JOB_STATE_QUEUED, pb.JobState_JOB_STATE_RUNNING} {
		labels := prometheus.Labels{"state": loaded.Label(state, "JOB_STATE_")}
		gauge("training_jobs", "Jobs that have not ended.", labels, func() (n float64) {
			for _, job := range s.jobs.Jobs() {
				if job.GetState() == state {
					n++
				}
			}
			return n
		})
	}
	return m
}

// logVolume measures the decision log's volume. It has no series while that cannot be done.
func logVolume(log *decisions.Log) prometheus.CollectorFunc {
	freeDesc := prometheus.NewDesc("metagate_decision_log_free_bytes", "Free space on the decision log's volume.", nil, nil)
	sizeDesc := prometheus.NewDesc("metagate_decision_log_volume_bytes", "The size of the decision log's volume.", nil, nil)
	return func(out chan<- prometheus.Metric) {
		if free, size, err := log.Space(); err == nil {
			out <- prometheus.MustNewConstMetric(freeDesc, prometheus.GaugeValue, float64(free))
			out <- prometheus.MustNewConstMetric(sizeDesc, prometheus.GaugeValue, float64(size))
		}
	}
}

var haltedDesc = prometheus.NewDesc("metagate_halted",
	`For the scope "model", 1 if it is halted as a whole; for "symbols", how many are halted by name.`, []string{"model", "scope"}, nil)

// Describe implements prometheus.Collector.
func (h *halts) Describe(out chan<- *prometheus.Desc) { out <- haltedDesc }

// Collect implements prometheus.Collector.
func (h *halts) Collect(out chan<- prometheus.Metric) {
	for _, m := range h.store.Snapshot().Models() {
		whole, symbols := h.of(m.Name())
		if whole {
			out <- prometheus.MustNewConstMetric(haltedDesc, prometheus.GaugeValue, 1, m.Name(), "model")
		}
		if len(symbols) > 0 {
			out <- prometheus.MustNewConstMetric(haltedDesc, prometheus.GaugeValue, float64(len(symbols)), m.Name(), "symbols")
		}
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
