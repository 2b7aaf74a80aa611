// Package label turns one symbol's prices into what the models learn: the trend
// that follows a bar, the outcome of a trade entered on it, and how much of that
// outcome is its own.
//
// Bars are numbered from 0, oldest first. Closes must be finite, and above 0
// unless returns are differences. A label that needs bars past the end of the
// prices is unresolved and never comes from a shortened look, so appending bars
// changes no resolved label. Options must pass their Check before use.
package label
