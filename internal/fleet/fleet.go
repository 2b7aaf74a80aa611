// Package fleet trains many models at once, on this machine or on Temporal workers.
//
// A run first makes its plan: it lists the files that are there now, and turns each
// pattern into models (plan.go). Each model is then one training job of the server's
// kind (trainer.go). The run's id is the request id of all its jobs, so a model gets
// one version from a run however often it is tried, and the store itself says which
// models are done (report.go).
//
// Temporal carries only names and numbers (workflow.go). What the workers (worker.go)
// and a Client (client.go) have to tell each other lies beside the store's own objects:
//
//	fleets/NAME/files/DIGEST           the fleet as it was submitted
//	fleets/NAME/runs/RUN/plan          the models of a run
//	fleets/NAME/runs/RUN/failed/INDEX  why one of them failed
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/metagate/metagate/store"
)

// Each in a model's name and its data asks for one model for each text that stands
// in its place in the name of a file.
const Each = "<each>"

// Data is the key in Model.Files of the main table.
const Data = "data"

// A Fleet is a named set of models.
type Fleet struct {
	Name   string
	Models []Model
	Pace
}

// A Pace says how a fleet is run on Temporal.
type Pace struct {
	// Window is the most models that are handed out at once. Default 200.
	Window int
	// Timeout limits one attempt at one model. Default 6 h.
	Timeout time.Duration
	// Heartbeat is how long a worker may be silent before its models go to another. Default 30 s.
	Heartbeat time.Duration
}

// A Model says how to train one model or, with Each, many.
type Model struct {
	Name string
	// Spec is an encoded Spec message.
	Spec []byte
	// Reader holds options for Trainer.Read.
	Reader []string
	// Files holds paths and bucket URLs by table. In them * stands for any text without a slash.
	Files map[string][]string
	// Fault, in a plan, is why the model cannot be trained.
	Fault string `json:",omitempty"`
}

// Check fills in the defaults, and reports the first fault that would spoil a run.
// The other functions of this package take a fleet that has passed it.
func (f *Fleet) Check() error {
	f.Window, f.Timeout, f.Heartbeat = cmp.Or(f.Window, 200), cmp.Or(f.Timeout, 6*time.Hour), cmp.Or(f.Heartbeat, 30*time.Second)
	switch err := store.CheckName(f.Name); {
	case err != nil:
		return fmt.Errorf("the fleet's name: %w", err)
	case f.Window < 1 || f.Window > maxWindow:
		return fmt.Errorf("window is %d; it must be from 1 to %d", f.Window, maxWindow)
	case min(f.Timeout, f.Heartbeat) < time.Second:
		return errors.New("timeout and heartbeat must be at least 1s")
	case len(f.Models) == 0:
		return errors.New("there are no models")
	}
	seen := map[string]bool{}
	for i, m := range f.Models {
		if err := m.check(); err != nil {
			return fmt.Errorf("model %d (%.64q): %w", i+1, m.Name, err)
		}
		if seen[m.Name] && !hasEach(m.Name) {
			return fmt.Errorf("model %q is listed twice", m.Name)
		}
		seen[m.Name] = true
	}
	return nil
}

func (m Model) check() error {
	if err := store.CheckName(strings.ReplaceAll(m.Name, Each, "x")); err != nil {
		return err
	}
	if len(m.Files[Data]) == 0 {
		return errors.New("it has no data")
	}
	for table, places := range m.Files {
		for _, p := range places {
			switch {
			case strings.Contains(locate(p).bucket, "@"):
				return fmt.Errorf("%s: a URL may hold no credentials; they come from the environment", table)
			case hasEach(p) && !hasEach(m.Name), table == Data && hasEach(m.Name) && !hasEach(locate(p).key):
				return fmt.Errorf("%s must be in both the name and the path of the data, or nowhere", Each)
			}
		}
	}
	return nil
}

func hasEach(s string) bool { return strings.Contains(s, Each) }
