// Package kernel holds the vector kernels of the engine. Each has three paths:
// AVX-512, AVX2 with FMA, and portable Go. The best that the processor has is
// chosen at start; GODEBUG=cpu.avx512f=off and cpu.avx2=off rule out the first
// and the first two.
//
// Paths agree to rounding, not to the bit. On one path, a result depends only on
// the values and lengths of the arguments, never on their addresses. A slice that
// is too short causes a panic before any assembly runs.
//
// # Adding a family of kernels
//
// The assembly comes from the generator in gen, where a kernel is written once,
// against the type vec, for both instruction sets. For a family named f:
//
//  1. In gen/f.go, call family("f", ...) from init, with each kernel's name,
//     signature, type of lane and body.
//  2. In f.go, give each kernel k a portable twin kGo of the same signature, and
//     an exported function that checks lengths and calls k.
//  3. Run "go run . f" in gen, or "go generate" here for all families. That writes
//     f_amd64.s, and k itself in f_amd64.go and f_other.go.
//  4. In f_test.go, compare k with kGo inside onEveryPath.
package kernel

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C gen .

// The paths, each of which implies those before it.
const (
	portable = iota
	avx2
	avx512
)

var path = bestPath()

func bestPath() int {
	switch x := &cpu.X86; {
	case runtime.GOARCH != "amd64" || !x.HasAVX2 || !x.HasFMA:
		return portable
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return avx2
	default:
		return avx512
	}
}

// Path names the kernels in use: "avx512", "avx2" or "portable".
func Path() string {
	return [...]string{portable: "portable", avx2: "avx2", avx512: "avx512"}[path]
}
