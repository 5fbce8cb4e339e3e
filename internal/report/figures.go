package report

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/textfile"
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart. The page has the same.
var palette = []color.RGBA{{0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x72, 0xb2, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x55, 0x55, 0x55, 0xff}}

// glyphs are hollow for simulated and predicted points.
var glyphs = [][2]draw.GlyphDrawer{{draw.CircleGlyph{}, draw.RingGlyph{}}, {draw.BoxGlyph{}, draw.SquareGlyph{}}, {draw.PyramidGlyph{}, draw.TriangleGlyph{}}}

var sans = font.Font{Typeface: "Liberation", Variant: "Sans"}

// writeFigures draws the usable results. Without any, it removes what an earlier report drew.
func (r *Report) writeFigures(dir string) error {
	if r.NoFigures {
		return nil
	}
	unit := "Output tokens/s"
	if r.PerGPU {
		unit += " per GPU"
	}
	users := func(result *Result) *estimate {
		return estimateOf(new(float64(result.Cell.Users)), nil, func(v float64) float64 { return v })
	}
	output := func(result *Result) *estimate { return r.yOf(result.Summary, "output") }
	hit := func(result *Result) *estimate {
		s := result.Summary
		if s.Cache.HitRate == nil {
			return nil
		}
		return estimateOf(new(max(1e-9, *s.Cache.HitRate)), s.Intervals["cache.hit_rate"], func(v float64) float64 { return 100 * v })
	}
	var frontiers []*plot.Plot
	for i, axis := range xAxes {
		label := []string{"Interactivity at p90, tokens/s per user", "TTFT at p90, seconds", "End-to-end latency at p90, seconds"}[i]
		x := func(result *Result) *estimate { return xOf(result.Summary, axis, "p90") }
		frontiers = append(frontiers, r.panel(label, unit, i > 0, x, output, func(c *Config) []*Result {
			modes := c.Cohort.modes()
			if i := slices.IndexFunc(modes, func(group []*Config) bool { return group[0] == c }); i >= 0 {
				return r.frontierOf(modes[i], axis, "p90", "output")
			}
			return nil
		}))
	}
	all := func(c *Config) []*Result { return usable(c.Results) }
	return errors.Join(
		r.writeFigure(filepath.Join(dir, "frontiers"), "Pareto frontiers, one for each offload setting", frontiers),
		r.writeFigure(filepath.Join(dir, "cliff"), "The cache cliff", []*plot.Plot{r.panel("Users", unit, true, users, output, all), r.panel("Users", "Cache hit rate, % of prompt tokens", true, users, hit, all)}),
	)
}

func (r *Report) pens(c *Config) (draw.GlyphStyle, draw.LineStyle) {
	colour, marker := r.style(c)
	ink := palette[colour%len(palette)]
	glyph, line := draw.GlyphStyle{Color: ink, Radius: 4, Shape: glyphs[marker%len(glyphs)][0]}, draw.LineStyle{Color: ink, Width: 1.6}
	if c.Source == record.Simulated || c.Source == record.Predicted {
		glyph.Shape, line.Dashes = glyphs[marker%len(glyphs)][1], []vg.Length{6, 3}
	}
	if c.Source == record.Predicted {
		line.Dashes = []vg.Length{1.5, 2.5}
	}
	return glyph, line
}

// panel draws each configuration's points with their intervals, and the line that joined gives it. It is nil without points.
func (r *Report) panel(xLabel, yLabel string, logX bool, x, y func(*Result) *estimate, joined func(*Config) []*Result) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding, axis.Tick.Marker = font.From(sans, 11), font.From(sans, 10), 4, plot.TickerFunc(linearTicks)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 232}, color.Gray{Y: 232}
	p.Add(grid)
	var xs []float64
	place := func(results []*Result, each func(x, y *estimate)) (points plotter.XYs) {
		for _, result := range results {
			if x, y := x(result), y(result); x != nil && y != nil {
				points = append(points, plotter.XY{X: x.Value, Y: y.Value})
				each(x, y)
			}
		}
		return points
	}
	for _, c := range r.Configs {
		glyph, line := r.pens(c)
		points := place(usable(c.Results), func(x, y *estimate) {
			whisker := func(from, to plotter.XY) {
				p.Add(&plotter.Line{XYs: plotter.XYs{from, to}, LineStyle: draw.LineStyle{Color: line.Color, Width: 0.5}})
			}
			if xs = append(xs, x.Value); y.Interval != nil {
				whisker(plotter.XY{X: x.Value, Y: y.Interval[0]}, plotter.XY{X: x.Value, Y: y.Interval[1]})
			}
			if in := x.Interval; in != nil && in[0] > 0 {
				whisker(plotter.XY{X: in[0], Y: y.Value}, plotter.XY{X: in[1], Y: y.Value})
			}
		})
		if path := place(joined(c), func(_, _ *estimate) {}); len(path) > 1 {
			p.Add(&plotter.Line{XYs: path, LineStyle: line})
		}
		if len(points) > 0 {
			p.Add(&plotter.Scatter{XYs: points, GlyphStyle: glyph})
		}
	}
	if len(xs) == 0 {
		return nil
	}
	if p.Y.Min, p.Y.Max = 0, max(1, p.Y.Max*1.05); logX {
		p.X.Scale, p.X.Min, p.X.Max, p.X.Tick.Marker = plot.LogScale{}, p.X.Min/1.2, p.X.Max*1.2, plot.TickerFunc(logTicks)
	} else {
		p.X.Min, p.X.Max = 0, p.X.Max*1.08
	}
	if xs = slices.Compact(slices.Sorted(slices.Values(xs))); xLabel == "Users" && len(xs) <= 9 {
		p.X.Tick.Marker = ticksAt(xs)
	}
	return p
}

func ticksAt(values []float64) (ticks plot.ConstantTicks) {
	for _, v := range values {
		label := format.Number(v)
		if strings.Contains(label, ".") {
			label = strings.TrimSuffix(strings.TrimRight(label, "0"), ".")
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label})
	}
	return ticks
}

func linearTicks(low, high float64) []plot.Tick {
	step := math.Pow10(int(math.Floor(math.Log10((high - low) / 3))))
	for _, factor := range []float64{2, 2.5} {
		if (high-low)/step > 7 {
			step *= factor
		}
	}
	var values []float64
	for v := low; v <= high; v += step {
		values = append(values, v)
	}
	return ticksAt(values)
}

func logTicks(low, high float64) []plot.Tick {
	var values []float64
	for power := math.Pow10(int(math.Floor(math.Log10(low)))); power <= high; power *= 10 {
		for _, m := range []float64{1, 2, 5} {
			if v := m * power; low <= v && v <= high && (m == 1 || high/low < 300) {
				values = append(values, v)
			}
		}
	}
	if len(values) < 2 {
		values = []float64{low * 1.2, high / 1.2}
	}
	return ticksAt(values)
}

// writeFigure lays panels side by side, under a title and over a legend, as SVG and as PNG.
func (r *Report) writeFigure(base, title string, panels []*plot.Plot) error {
	if panels = slices.DeleteFunc(panels, func(p *plot.Plot) bool { return p == nil }); len(panels) == 0 {
		os.Remove(base + ".svg")
		os.Remove(base + ".png")
		return nil
	}
	notes := append(r.sourceNotes(), "Thin lines are 95% intervals")
	if bad := len(r.Results) - len(usable(r.Results)); bad > 0 {
		notes = append(notes, fmt.Sprintf("%s without a valid result left out", format.Plural(bad, "cell")))
	}
	const row, top, perRow = 16, 48, 2
	legend := vg.Length((len(r.Configs)+perRow-1)/perRow*row + 14)
	width, height := vg.Length(max(2, len(panels))*360), top+270+legend
	paint := func(c draw.Canvas) {
		text := func(size, x, y vg.Length, words string) {
			style := draw.TextStyle{Color: color.Gray{Y: 30}, Font: font.From(sans, size), Handler: plot.DefaultTextHandler, YAlign: draw.YCenter}
			c.FillText(style, vg.Point{X: x, Y: y}, textfile.Plain(words))
		}
		c.FillPolygon(color.White, []vg.Point{{}, {X: width}, {X: width, Y: height}, {Y: height}})
		text(14, 14, height-16, title)
		text(10, 14, height-34, strings.Join(notes, ". ")+".")
		tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 20, PadLeft: 12, PadRight: 16, PadTop: top + 4, PadBottom: legend}
		for i, p := range panels {
			p.Draw(tiles.At(c, i, 0))
		}
		for i, config := range r.Configs {
			glyph, line := r.pens(config)
			x, y := 20+vg.Length(i%perRow)*width/perRow, legend-vg.Length(14+i/perRow*row)
			c.StrokeLine2(line, x, y, x+30, y)
			c.DrawGlyph(glyph, vg.Point{X: x + 15, Y: y})
			text(10, x+38, y, fmt.Sprintf("%.70s", config.Name))
		}
	}
	svg, png := vgsvg.New(width, height), vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(144))}
	paint(draw.New(svg))
	paint(draw.New(png))
	save := func(path string, canvas io.WriterTo) error {
		return textfile.Write(path, func(w io.Writer) error { _, err := canvas.WriteTo(w); return err })
	}
	return errors.Join(save(base+".svg", svg), save(base+".png", png))
}
