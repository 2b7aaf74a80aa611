// Package engine labels data, trains models and answers from them. It does no I/O.
//
// A gate is a primary model that picks a side, a meta-model that gives the
// probability that the trade pays, and a threshold. To follow one from bars to an
// answer, read these files in order:
//
//	history.go  the data, checked and cut at an instant
//	fit.go      one gate from one history
//	train.go    walk-forward fits, then the final one
//	verdict.go  whether the walk-forward trades show an edge
//	tries.go    how many tries that edge must stand out from
//	decide.go   the decision, for backtests and live orders alike
//	filter.go   what else can refuse a live order
//	file.go     the stored form
//
// plan.go adds a Transformer as the primary, and sources.go other models as inputs.
// The other kinds of model start in volatility.go, factor.go and sentiment.go, and
// model.go is what all kinds share.
//
// The same spec and data give the same file at any number of threads.
package engine

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// ErrInvalid is matched by every error that the caller's spec, data or request
// caused. Its own text is not part of their messages.
var ErrInvalid = errors.New("invalid input")

type invalidError struct{ error }

func (e invalidError) Is(target error) bool { return target == ErrInvalid }
func (e invalidError) Unwrap() error        { return e.error }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

func timestamp(t int64) *timestamppb.Timestamp { return timestamppb.New(time.Unix(0, t)) }

// thin returns at most n evenly spaced items, the first and last among them.
func thin[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(n-1)]
	}
	return kept
}

// each returns f of every item.
func each[T, U any](items []T, f func(*T) U) []U {
	out := make([]U, len(items))
	for i := range items {
		out[i] = f(&items[i])
	}
	return out
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
