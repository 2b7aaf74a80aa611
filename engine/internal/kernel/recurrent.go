package kernel

// Cell takes one step of an LSTM for rows of width units. A row of gates holds four
// runs, i, f, g and o, which it replaces by their sigmoids, or tanh for g. It sets
//
//	c = f·before + i·g,  squashed = tanh(c),  h = o·squashed.
func Cell(h, c, squashed, gates, before []float32, width int) {
	if n := len(h); runs(n, width) > 0 {
		cell(h, cut(c, n), cut(squashed, n), cut(gates, 4*n), cut(before, n), width)
	}
}

// squash is the sigmoid if k is 1, and tanh if k is 2.
func squash(x, k float32) float32 { return k/(1+exp32(min(30, -k*x))) + (1 - k) }

func cellGo(h, c, squashed, gates, before []float32, width int) {
	for at := range h {
		z := gates[at+at/width*3*width:]
		i, f, g, o := squash(z[0], 1), squash(z[width], 1), squash(z[2*width], 2), squash(z[3*width], 1)
		z[0], z[width], z[2*width], z[3*width] = i, f, g, o
		c[at] = f*before[at] + i*g
		squashed[at] = squash(c[at], 2)
		h[at] = o * squashed[at]
	}
}

// CellBack replaces gates, as Cell left them, by their gradients, and adds to that
// of before, given those of h and c.
func CellBack(dh, dc, dBefore, squashed, gates, before []float32, width int) {
	if n := len(dh); runs(n, width) > 0 {
		cellBack(dh, cut(dc, n), cut(dBefore, n), cut(squashed, n), cut(gates, 4*n), cut(before, n), width)
	}
}

// A gradient that fades from step to step is rounded to 0 before it can become a
// subnormal number, on which processors are slow.
func cellBackGo(dh, dc, dBefore, squashed, gates, before []float32, width int) {
	flush := func(x float32) float32 { return x + 1e-15 - 1e-15 }
	for at, s := range squashed {
		z := gates[at+at/width*3*width:]
		i, f, g, o := z[0], z[width], z[2*width], z[3*width]
		out := flush(dh[at]) * o
		d := flush(dc[at] + out*(1-s*s))
		dBefore[at] += d * f
		z[0], z[width], z[2*width], z[3*width] = d*i*g*(1-i), d*f*before[at]*(1-f), d*i*(1-g*g), out*s*(1-o)
	}
}
