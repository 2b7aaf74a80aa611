package engine

import "github.com/metagate/metagate/engine/internal/kernel"

// Kernels names the vector kernels in use: "avx512", "avx2" or "portable".
func Kernels() string { return kernel.Path() }
