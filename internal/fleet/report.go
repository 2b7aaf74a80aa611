package fleet

import (
	"time"

	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

// A State is how a run stands.
type State string

// A Finished run has tried every model, though some may have failed. A Broken one could not.
const (
	Running   State = "running"
	Finished  State = "finished"
	Cancelled State = "cancelled"
	Broken    State = "broken"
)

// A Result is what became of one model.
type Result string

// Promoted and HeldBack models have a new version.
const (
	Promoted   Result = "promoted"
	HeldBack   Result = "held_back"
	Failed     Result = "failed"
	Unfinished Result = "unfinished"
)

// A Report is how a run stands, model by model.
type Report struct {
	Fleet   string    `json:"fleet"`
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	State   State     `json:"state"`
	// Error is why a run is Broken.
	Error string `json:"error,omitempty"`
	// Models are in order of name. There are none until the run has its plan.
	Models []Outcome `json:"models"`
}

// An Outcome is one model's part of a Report.
type Outcome struct {
	Model   string `json:"model"`
	Result  Result `json:"result"`
	Version int32  `json:"version,omitempty"`
	// Verdict is the name of a Verdict's value, if the version has one.
	Verdict string `json:"verdict,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Count returns how many models have a result.
func (r *Report) Count(result Result) (n int) {
	for _, o := range r.Models {
		if o.Result == result {
			n++
		}
	}
	return n
}

func (r *Report) expect(plan []Model) {
	for _, m := range plan {
		r.Models = append(r.Models, Outcome{Model: m.Name, Result: Unfinished})
	}
}

// find looks for the model's version of a run. That outranks a failure, since an
// attempt that was given up for lost may yet have stored it.
func (o *Outcome) find(s *store.Snapshot, r run) error {
	m := s.Model(o.Model)
	stored, ok := m.Request(r.requestID())
	if !ok || o.Version > 0 {
		return nil
	}
	v, err := catalog.Describe(m, stored)
	if err != nil {
		return err
	}
	o.Result, o.Version, o.Reason = HeldBack, v.GetVersion(), v.GetPromotion().GetReason()
	if v.GetPromotion().GetPromoted() {
		o.Result = Promoted
	}
	if verdict := v.GetProfile().GetVerdict(); verdict != 0 {
		o.Verdict = verdict.String()
	}
	return nil
}
