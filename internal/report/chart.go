package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A colour is 0xRRGGBB.
type colour uint32

// The colours stay apart for readers who confuse red and green.
const (
	blue   colour = 0x1f62b5
	pale   colour = 0xc9dbf1
	orange colour = 0xe08a1e
	teal   colour = 0x1a9c8c
	red    colour = 0xc23b33
	grey   colour = 0x98a1ad
	ink    colour = 0x39424e
	faint  colour = 0xe6e9ed
)

func (c colour) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

func (c colour) RGBA() (r, g, b, a uint32) {
	return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 0xff}.RGBA()
}

// A key is an entry in a chart's legend. Its shape is a class of page.css.
type key struct {
	Name, Shape string
	Colour      colour
}

// A chart is lines and dots over two axes, which grow to hold what is added. Only
// what has a name is in its legend.
type chart struct {
	*plot.Plot
	height vg.Length
	legend []key
	drawn  bool
}

func newChart(x, y string) *chart {
	c := &chart{Plot: plot.New(), height: 260}
	c.X.Label.Text, c.Y.Label.Text = x, y
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 12}
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = sans, ink, 6
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans, ink
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = grey, grey, 4, 0
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	grid := draw.LineStyle{Color: faint, Width: 1}
	c.Add(&plotter.Grid{Vertical: grid, Horizontal: grid})
	return c
}

// newTimeChart returns a chart whose x is in Unix nanoseconds.
func newTimeChart(y string) *chart {
	c := newChart("", y)
	c.X.Tick.Marker = plot.TickerFunc(calendarTicks)
	return c
}

// newCountChart returns a low chart whose x is a whole number.
func newCountChart(x, y string) *chart {
	c := newChart(x, y)
	c.X.Tick.Marker, c.height = plot.TickerFunc(wholeTicks), 200
	return c
}

// points pairs coordinates, and skips those that are not finite.
func points[X, Y int64 | float32 | float64](x []X, y []Y) (xy plotter.XYs) {
	for i := range min(len(x), len(y)) {
		if p := (plotter.XY{X: float64(x[i]), Y: float64(y[i])}); plotter.CheckFloats(p.X, p.Y) == nil {
			xy = append(xy, p)
		}
	}
	return xy
}

// numbered pairs values with their places, counted from first.
func numbered[Y float32 | float64](first int64, y []Y) plotter.XYs {
	x := make([]int64, len(y))
	for i := range x {
		x[i] = first + int64(i)
	}
	return points(x, y)
}

// logs returns the coordinates of values on an axis of powerTicks.
func logs[V float32 | float64](values []V) []float64 {
	return each(values, func(v V) float64 { return math.Log10(float64(v)) })
}

func (c *chart) line(name string, hue colour, xy plotter.XYs) {
	c.series(key{name, "line", hue}, xy, &plotter.Line{XYs: xy, LineStyle: draw.LineStyle{Color: hue, Width: 1.8}})
}

func (c *chart) dots(name string, hue colour, radius vg.Length, xy plotter.XYs) {
	glyph := draw.GlyphStyle{Color: hue, Radius: radius, Shape: draw.CircleGlyph{}}
	c.series(key{name, "dot", hue}, xy, &plotter.Scatter{XYs: xy, GlyphStyle: glyph})
}

func (c *chart) dottedLine(name string, hue colour, xy plotter.XYs) {
	c.line(name, hue, xy)
	c.dots("", hue, 2.5, xy)
}

// band fills the space between two lines.
func (c *chart) band(name string, hue colour, low, high plotter.XYs) {
	slices.Reverse(high)
	outline := slices.Concat(low, high)
	c.series(key{name, "dot", hue}, outline, &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: hue})
}

func (c *chart) series(k key, xy plotter.XYs, p plot.Plotter) {
	if len(xy) == 0 {
		return
	}
	c.Add(p)
	if c.drawn = true; k.Name != "" {
		c.legend = append(c.legend, k)
	}
}

// guide draws a dashed line to compare the data with. Add it after the data:
// without any it is left out.
func (c *chart) guide(name string, hue colour, x0, y0, x1, y1 float64) {
	if xy := points([]float64{x0, x1}, []float64{y0, y1}); c.drawn {
		dashed := draw.LineStyle{Color: hue, Width: 1.2, Dashes: []vg.Length{5, 4}}
		c.series(key{name, "dashes", hue}, xy, &plotter.Line{XYs: xy, LineStyle: dashed})
	}
}

// across and upright are guides that span the data.
func (c *chart) across(name string, hue colour, y float64) {
	c.guide(name, hue, c.X.Min, y, c.X.Max, y)
}

func (c *chart) upright(name string, hue colour, x float64) {
	c.guide(name, hue, x, c.Y.Min, x, c.Y.Max)
}

// figure draws the chart, at about the size that the page gives it.
func (c *chart) figure(w width, title, reading string) figure {
	f := figure{Width: w, Title: title, Reading: reading, Legend: c.legend}
	if !c.drawn {
		return f
	}
	const column, gap, margin = 150, 28, 4
	canvas := vgsvg.New(vg.Length(w)*(column+gap)-gap, c.height)
	c.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg) // a Builder cannot fail
	_, element, _ := strings.Cut(svg.String(), "<svg")
	// An image must fill its rectangle, or it slips from under its axes.
	element = strings.ReplaceAll(element, "<image ", `<image preserveAspectRatio="none" `)
	f.Chart = template.HTML("<svg" + element) // vgsvg escapes all text
	return f
}
