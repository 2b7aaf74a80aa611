package loaded

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/store"
)

// A metric is a family of series that exist only while a scrape can find their subject.
type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func newMetric(name, help string, labels ...string) metric {
	m := metric{prometheus.NewDesc("metagate_"+name, help, labels, nil), prometheus.GaugeValue}
	if strings.HasSuffix(name, "_total") {
		m.kind = prometheus.CounterValue
	}
	return m
}

var (
	loadedModels = newMetric("loaded_models", "Models with a version in memory.")
	loadedBytes  = newMetric("loaded_bytes", "Memory that loaded versions hold.")
	budgetBytes  = newMetric("loaded_budget_bytes", "The limit on that memory.")
	decisions    = newMetric("decisions_total", "Answers to orders. The model is empty if it is not loaded.", "model", "reason")
	scores       = newMetric("meta_probability", "The probabilities that trades pay.", "model")
	shadow       = newMetric("shadow_total", "How the shadow's answers compare with production's.", "model", "result")
	outcomes     = newMetric("outcomes_total", "Reported trades, by the tenth of probability up to this one.", "model", "tenth")
	paid         = newMetric("outcomes_paid_total", "Reported trades that paid.", "model", "tenth")
	forecast     = newMetric("outcomes_forecast_total", "The sum of the reported trades' probabilities.", "model", "tenth")
	inputDrift   = newMetric("input_drift", "Population stability index of an input of production.", "model", "input")
	liveVersion  = newMetric("live_version", "The version that answers for an alias.", "model", "alias", "verdict")
	behind       = newMetric("live_behind", "1 while an alias names a version that has not loaded.", "model", "alias")
	dataAge      = newMetric("live_data_age_seconds", "Time since the end of its training data.", "model", "alias")
	precision    = newMetric("live_expected_precision", "Its walk-forward precision.", "model", "alias")
	pinned       = newMetric("pinned", "1 for an alias that is pinned.", "model", "alias")
)

type scrape chan<- prometheus.Metric

func (out scrape) add(m metric, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(m.Desc, m.kind, value, labels...)
}

// Label turns the name of an enum's value, such as REASON_HALTED, into a label's value, such as "halted".
func Label(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

// Describe implements prometheus.Collector, for one whose series come and go.
func (c *Cache) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *Cache) Collect(metrics chan<- prometheus.Metric) {
	out, count := scrape(metrics), 0.0
	for name, m := range c.all {
		count++
		m.stats.collect(out, name)
		for ref, v := range m.versions() {
			if _, err := strconv.ParseUint(ref, 10, 64); err != nil {
				c.collectAlias(out, route{name, ref}, v)
			}
		}
	}
	for _, m := range c.store.Snapshot().Models() {
		for _, alias := range m.Aliases() {
			if alias.Pinned {
				out.add(pinned, 1, m.Name(), alias.Name)
			}
		}
	}
	c.unloaded.collect(out, "")
	out.add(loadedModels, count)
	out.add(loadedBytes, float64(c.bytes.Load()))
	out.add(budgetBytes, float64(c.budget))
}

func (c *Cache) collectAlias(out scrape, r route, v target) {
	profile, lag := v.Profile(), 1.0
	if c.current(r, v) {
		lag = 0
	}
	out.add(behind, lag, r.model, r.ref)
	out.add(liveVersion, float64(v.Number), r.model, r.ref, Label(profile.GetVerdict(), "VERDICT_"))
	out.add(precision, profile.GetExpectedPrecision(), r.model, r.ref)
	if end := profile.GetData().GetEndTime(); end != nil {
		out.add(dataAge, time.Since(end.AsTime()).Seconds(), r.model, r.ref)
	}
	if r.ref == store.Production {
		for input, index := range v.drift.indices {
			out.add(inputDrift, index, r.model, input)
		}
	}
}

// collect leaves out the counters that are still 0, since most stay so.
func (s *Stats) collect(out scrape, model string) {
	for reason := range s.decisions {
		if n := s.decisions[reason].Load(); n > 0 {
			out.add(decisions, float64(n), model, Label(pb.Reason(reason), "REASON_"))
		}
	}
	for c, name := range comparisonNames {
		if n := s.shadow[c].Load(); n > 0 {
			out.add(shadow, float64(n), model, name)
		}
	}
	var count, millionths uint64
	buckets := map[float64]uint64{}
	for i := range s.scored {
		edge := float64(i+1) / 10
		count, millionths = count+s.scored[i].count.Load(), millionths+s.scored[i].millionths.Load()
		buckets[edge] = count
		if n := s.outcomes[i].count.Load(); n > 0 {
			tenth := fmt.Sprint(edge)
			out.add(outcomes, float64(n), model, tenth)
			out.add(paid, float64(s.paid[i].count.Load()), model, tenth)
			out.add(forecast, float64(s.outcomes[i].millionths.Load())/1e6, model, tenth)
		}
	}
	if count > 0 {
		out <- prometheus.MustNewConstHistogram(scores.Desc, count, float64(millionths)/1e6, buckets, model)
	}
}
