// Package archive holds a model as named arrays and a manifest, in the
// safetensors format.
//
// A file is a little-endian uint64, a JSON header of that many bytes, and the
// arrays' little-endian data. The header gives each array's type, shape and byte
// range; the manifest is the string "manifest" under its "__metadata__" key.
// Arrays are one-dimensional, and equal archives encode to equal bytes.
package archive

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrDamaged is wrapped by every error about an archive's contents.
var ErrDamaged = errors.New("damaged model file")

// Element is a type that an array can hold.
type Element interface {
	float32 | float64 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type array struct {
	dtype string
	data  []byte
}

type contents struct {
	arrays map[string]array
	err    error
}

// Archive is a set of named arrays, or the part of one below a prefix.
//
// Reading keeps the first error, so that a loader can take all its arrays, check
// them with Require, and ask Err once. An Archive is not safe for concurrent use.
type Archive struct {
	prefix string
	*contents
}

// New returns an empty archive.
func New() Archive {
	return Archive{contents: &contents{arrays: map[string]array{}}}
}

// Sub returns the part of a whose names start with name and a dot.
func (a Archive) Sub(name string) Archive {
	return Archive{a.prefix + name + ".", a.contents}
}

// Require records that the archive is damaged unless holds is true, and reports
// whether the archive is still without error.
func (a Archive) Require(holds bool, format string, args ...any) bool {
	if !holds && a.err == nil {
		a.err = fmt.Errorf("%w: %s%s", ErrDamaged, a.prefix, fmt.Sprintf(format, args...))
	}
	return a.err == nil
}

// Err returns the first error met in reading any part of the archive.
func (a Archive) Err() error { return a.err }

// Put stores a copy of values under name.
func Put[T Element](a Archive, name string, values []T) {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // every Element has a fixed size
	a.arrays[a.prefix+name] = array{dtypeOf[T](), data}
}

// Get returns a copy of the array under name. If there is none of that type, it
// records the error and returns nil.
func Get[T Element](a Archive, name string) []T {
	found, ok := a.arrays[a.prefix+name]
	if !a.Require(ok && found.dtype == dtypeOf[T](), "%s: no %s array of that name", name, dtypeOf[T]()) {
		return nil
	}
	values := make([]T, len(found.data)/widths[found.dtype])
	_, _ = binary.Decode(found.data, binary.LittleEndian, values) // values was sized from the data
	return values
}

// GetN is Get for an array that must have n elements.
func GetN[T Element](a Archive, name string, n int) []T {
	values := Get[T](a, name)
	if !a.Require(len(values) == n, "%s: %d values, want %d", name, len(values), n) {
		return nil
	}
	return values
}

var widths = map[string]int{"F32": 4, "F64": 8, "I32": 4, "I64": 8, "U8": 1, "U16": 2, "U32": 4, "U64": 8}

func dtypeOf[T Element]() string {
	switch any(T(0)).(type) {
	case float32:
		return "F32"
	case float64:
		return "F64"
	case int32:
		return "I32"
	case int64:
		return "I64"
	case uint8:
		return "U8"
	case uint16:
		return "U16"
	case uint32:
		return "U32"
	default:
		return "U64"
	}
}
