package server

import (
	"sync/atomic"

	"github.com/metagate/metagate/server/access"
)

// A rule says who may call a method, and what the call counts against.
type rule struct {
	roles   access.Roles
	lane    *lane // or nil for no limit
	bulk    bool  // each call in the lane may hold a message of MaxMessage
	endless bool  // a stream that only its client would end
}

// rules returns the rule of each method, by its short name. Each kind of call has
// a lane of its own, so that no kind can crowd out another.
func (s *service) rules() map[string]rule {
	const filter, research, train, admin = access.Filter, access.Research, access.Train, access.Admin
	var (
		bulk     = newLane("Label and Predict calls", s.opts.MaxBulk)
		streams  = newLane("FilterStreams", s.opts.MaxStreams)
		training = newLane("Train calls", 2*(s.opts.TrainWorkers+s.opts.TrainQueue))
		outcomes = newLane("ReportOutcome calls", s.opts.MaxOrders)
		reads    = newLane("registry reads", 256)
		writes   = newLane("registry changes", 64)
		watches  = newLane("health and reflection streams", 4096)
	)
	return map[string]rule{
		"Filter":        {roles: filter}, // takes its lane once it knows whether the order reduces
		"FilterStream":  {roles: filter, lane: streams, endless: true},
		"ReportOutcome": {roles: filter, lane: outcomes},
		"Label":         {roles: research, lane: bulk, bulk: true},
		"Predict":       {roles: research, lane: bulk, bulk: true},
		"Train":         {roles: train, lane: training, bulk: true},

		"GetVersion":    {roles: access.Any, lane: reads},
		"ListModels":    {roles: research | train, lane: reads},
		"ListVersions":  {roles: research | train, lane: reads},
		"ListChanges":   {roles: research | train, lane: reads},
		"ListJobs":      {roles: research | train, lane: reads},
		"CancelJob":     {roles: train, lane: writes},
		"Promote":       {roles: admin, lane: writes},
		"Rollback":      {roles: admin, lane: writes},
		"Unpin":         {roles: admin, lane: writes},
		"DeleteAlias":   {roles: admin, lane: writes},
		"DeleteVersion": {roles: admin, lane: writes},
		"Prune":         {roles: admin, lane: writes},
		"Resume":        {roles: admin, lane: writes},
		"Halt":          {roles: admin},

		"Check":                {roles: access.Public},
		"List":                 {roles: access.Public},
		"Watch":                {roles: access.Public, lane: watches, endless: true},
		"ServerReflectionInfo": {roles: access.Any, lane: watches, endless: true},
	}
}

// A lane limits calls, or bytes, in flight. Past the limit it refuses, and never
// queues. The nil lane has no limit.
type lane struct {
	inFlight atomic.Int64
	limit    int64
	full     error
}

func newLane(what string, limit int) *lane {
	return &lane{limit: int64(limit), full: exhausted("the server is at its limit of %d %s", limit, what)}
}

// enter takes a place, which the caller gives up with leave.
func (l *lane) enter() error { return l.take(1) }
func (l *lane) leave()       { l.give(1) }

func (l *lane) take(places int64) error {
	if l != nil && l.inFlight.Add(places) > l.limit {
		l.give(places)
		return l.full
	}
	return nil
}

func (l *lane) give(places int64) {
	if l != nil {
		l.inFlight.Add(-places)
	}
}
