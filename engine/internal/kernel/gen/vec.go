package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op       = operand.Op  // a register, or a whole vector in memory
	mem      = operand.Mem // an address
	register = reg.Register
)

// The sizes of a lane, in bytes.
const (
	f32 = 4
	f64 = 8
)

type instructionSet struct {
	name      string
	bytes     int // in a vector
	registers int
}

var (
	avx2   = instructionSet{"AVX2", 32, 16}
	avx512 = instructionSet{"AVX512", 64, 32}
)

// A vec emits vector code for one instruction set and one type of lane. Its
// methods return their result in a new register, unless they say otherwise. The
// embedded context gives the instructions that are the same for both sets.
type vec struct {
	*build.Context
	instructionSet
	lane      int
	constants map[string]mem // shared by the family
	tail      register       // the lanes that load and store touch; nil for all
	labels    int
}

func (v *vec) lanes() int { return v.bytes / v.lane }

func (v *vec) wide() bool { return v.instructionSet == avx512 }

// pick returns the form of an instruction that suits the type of lane.
func pick[T any](v *vec, single, double T) T {
	if v.lane == f32 {
		return single
	}
	return double
}

// fresh returns an unused vector register.
func (v *vec) fresh() reg.VecVirtual {
	if v.wide() {
		return v.ZMM()
	}
	return v.YMM()
}

// copy returns a new register that holds x.
func (v *vec) copy(x op) reg.VecVirtual {
	r := v.fresh()
	v.set(r, x)
	return r
}

// set overwrites dst with x.
func (v *vec) set(dst, x op) { v.VMOVUPS(x, dst) }

// hold returns x in a register, which is x itself if it is one.
func (v *vec) hold(x op) op {
	if operand.IsMem(x) {
		return v.copy(x)
	}
	return x
}

// slice returns the address of the first element of a slice parameter.
func (v *vec) slice(name string) mem { return mem{Base: v.Load(v.Param(name).Base(), v.GP64())} }

// length returns the length of a slice parameter.
func (v *vec) length(name string) register { return v.Load(v.Param(name).Len(), v.GP64()) }

// integer returns an int parameter.
func (v *vec) integer(name string) register { return v.Load(v.Param(name), v.GP64()) }

// argument returns where a parameter, or a slice parameter's pointer, is stored.
// The kernel may change it.
func (v *vec) argument(name string) mem {
	parameter, err := v.Param(name).Resolve()
	if err != nil {
		parameter, err = v.Param(name).Base().Resolve()
	}
	if err != nil {
		panic(err)
	}
	return parameter.Addr
}

// scalar returns a parameter of the lanes' size in every lane.
func (v *vec) scalar(name string) reg.VecVirtual { return v.broadcast(v.argument(name)) }

// result returns the first lane of x from the kernel.
func (v *vec) result(x reg.VecVirtual) {
	result, err := v.ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	v.storeFirst(result.Addr, x)
}

// at returns the address of element i of the array at base.
func (v *vec) at(base mem, i register) mem { return base.Idx(i, uint8(v.lane)) }

// table returns the address of constant data, which the family stores once.
func (v *vec) table(name string, words ...uint64) mem {
	if _, ok := v.constants[name]; !ok {
		v.constants[name] = v.StaticGlobal(name)
		v.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, word := range words {
			v.AppendDatum(operand.U64(word))
		}
	}
	return v.constants[name]
}

// bits returns a vector in memory with the given bits in every lane.
func (v *vec) bits(pattern uint64) mem {
	w := pick(v, pattern<<32|pattern, pattern)
	return v.table(fmt.Sprintf("x%016x", w), w, w, w, w, w, w, w, w)
}

// constant returns a vector in memory with x in every lane.
func (v *vec) constant(x float64) mem {
	return v.bits(pick(v, uint64(math.Float32bits(float32(x))), math.Float64bits(x)))
}

func (v *vec) zero() reg.VecVirtual {
	r := v.fresh()
	v.VXORPS(r, r, r)
	return r
}

// broadcast returns the element at m in every lane.
func (v *vec) broadcast(m mem) reg.VecVirtual {
	r := v.fresh()
	pick(v, v.VBROADCASTSS, v.VBROADCASTSD)(m, r)
	return r
}

// load returns the vector at m. In a tail, the lanes past the end are 0.
func (v *vec) load(m mem) reg.VecVirtual {
	r := v.fresh()
	switch {
	case v.tail == nil:
		v.VMOVUPS(m, r)
	case v.wide():
		pick(v, v.VMOVUPS_Z, v.VMOVUPD_Z)(m, v.tail, r)
	default:
		pick(v, v.VMASKMOVPS, v.VMASKMOVPD)(m, v.tail, r)
	}
	return r
}

// store writes x at m. In a tail, it leaves the memory past the end alone.
func (v *vec) store(m mem, x op) {
	switch x = v.hold(x); {
	case v.tail == nil:
		v.VMOVUPS(x, m)
	case v.wide():
		pick(v, v.VMOVUPS, v.VMOVUPD)(x, v.tail, m)
	default:
		pick(v, v.VMASKMOVPS, v.VMASKMOVPD)(x, v.tail, m)
	}
}

// storeFirst writes the first lane of x at m.
func (v *vec) storeFirst(m mem, x reg.VecVirtual) { pick(v, v.VMOVSS, v.VMOVSD)(x.AsX(), m) }

// label returns a label that is new to the kernel.
func (v *vec) label(name string) operand.LabelRef {
	v.labels++
	return operand.LabelRef(fmt.Sprint(name, v.labels))
}

func (v *vec) mark(l operand.LabelRef) { v.Label(string(l)) }

// counter returns a new integer register that holds 0.
func (v *vec) counter() register {
	i := v.GP64()
	v.XORQ(i, i)
	return i
}

// steps runs body and adds step to i, for as long as i+step ≤ n.
func (v *vec) steps(i register, n op, step int, body func()) {
	loop, test, end := v.label("loop"), v.label("test"), v.GP64()
	v.JMP(test)
	v.mark(loop)
	body()
	v.ADDQ(operand.U32(step), i)
	v.mark(test)
	v.LEAQ(mem{Base: i, Disp: step}, end)
	v.CMPQ(end, n)
	v.JLE(loop)
}

// each runs body on every vector of the elements i to n-1, advancing i. It emits
// body twice: for whole vectors, and for the tail.
func (v *vec) each(i register, n op, body func()) {
	v.steps(i, n, v.lanes(), body)
	done, left := v.label("done"), v.GP64()
	v.MOVQ(n, left)
	v.SUBQ(i, left)
	v.JLE(done)
	v.tail = v.firstLanes(left)
	body()
	v.tail = nil
	v.mark(done)
}

// interleave emits body(0) to body(n-1), which must be independent, equally long
// and without jumps, taking one instruction from each in turn. That keeps the
// processor busy through long chains of dependent instructions.
func (v *vec) interleave(n int, body func(k int)) {
	file, _ := v.Result() // its errors are reported once the family is complete
	f := file.Functions()[len(file.Functions())-1]
	first := len(f.Nodes)
	for k := range n {
		body(k)
	}
	nodes := slices.Clone(f.Nodes[first:])
	for i := range nodes {
		f.Nodes[first+i] = nodes[i%n*(len(nodes)/n)+i/n]
	}
}

// firstLanes returns the mask of lanes 0 to n-1, for n from 0 to the number of lanes.
func (v *vec) firstLanes(n register) register {
	const ones = math.MaxUint64
	edge, back := v.GP64(), v.GP64()
	v.LEAQ(v.table("edge", ones, ones, ones, ones, ones, ones, ones, ones, 0, 0, 0, 0, 0, 0, 0, 0).Offset(64), edge)
	v.MOVQ(n, back)
	v.NEGQ(back)
	signs := v.copy(v.at(mem{Base: edge}, back))
	if !v.wide() {
		return signs
	}
	mask := v.K()
	pick(v, v.VPMOVD2M, v.VPMOVQ2M)(signs, mask)
	return mask
}
