package report

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/summary"
)

// trendFigure is one that a trend shows.
type trendFigure struct {
	name, label string
	of          func(*summary.Summary) *float64
}

var trendFigures = []trendFigure{
	{"throughput.output", "Output tokens/s", func(s *summary.Summary) *float64 { return s.Throughput.Output }},
	{"tpot_ms.p50", "TPOT p50, ms", func(s *summary.Summary) *float64 { return s.TPOT.P50 }},
	{"ttft_ms.p50", "TTFT p50, ms", func(s *summary.Summary) *float64 { return s.TTFT.P50 }},
}

func (f trendFigure) at(r *answer.Result) *answer.Estimate {
	return answer.Scaled(f.of(r.Summary), r.Summary.Intervals[f.name], 1)
}

// trending are the configurations that ran on several days.
func (r *Report) trending() []*answer.Configuration {
	return slices.DeleteFunc(slices.Clone(r.Configurations), func(c *answer.Configuration) bool { return c.Trend == nil })
}

// figureWords names the figures of the default gate.
var figureWords = map[string]string{
	"throughput.output": "throughput",
	"ttft_ms.p50":       "median TTFT",
	"ttft_ms.p90":       "TTFT at p90",
	"tpot_ms.p50":       "median TPOT",
	"tpot_ms.p90":       "TPOT at p90",
}

// stepsOn are those of a day's steps that are in this figure.
func (f trendFigure) stepsOn(day *answer.Day) []summary.Change {
	return slices.DeleteFunc(slices.Clone(day.Steps), func(change summary.Change) bool { return change.Name != f.name })
}

func stepText(changes []summary.Change) string {
	var steps []string
	for _, change := range changes {
		steps = append(steps, cmp.Or(figureWords[change.Name], change.Name)+" "+format.Maybe(change.Share, format.Change))
	}
	return format.List(steps...)
}

func historyStatements(k *answer.Cohort) []statement {
	var block []statement
	for _, c := range k.Configurations {
		if c.Trend == nil {
			continue
		}
		text := fmt.Sprintf("%s ran on %d days, and its answer is that of the latest runs.", capitalised(c.Name), len(c.Trend.Days))
		for _, day := range c.Trend.Days {
			if len(day.Steps) > 0 {
				text += fmt.Sprintf(" It stepped on %s: %s.", day.Date, stepText(day.Steps))
			}
		}
		block = append(block, statement{Text: text})
	}
	return block
}

func (r *Report) historyTable() *table {
	t := &table{Heading: []string{"Configuration", "Source", "Day", "Version", "Capacity, users", "Users"}}
	for _, f := range trendFigures {
		t.Heading = append(t.Heading, f.label)
	}
	t.Heading = append(t.Heading, "Step")
	for _, c := range r.trending() {
		for _, day := range c.Trend.Days {
			fields := []field{
				words(c.Name), words(string(day.Source)), words(day.Date), words(day.Run.Server.Version),
				words(day.Capacity.String()), count(c.Trend.Users),
			}
			for _, f := range trendFigures {
				value := figure(f.of(day.Summary), format.Number)
				if in := day.Summary.Intervals[f.name]; in != nil {
					value.Text += fmt.Sprintf(" (%s to %s)", format.Number(in[0]), format.Number(in[1]))
				}
				fields = append(fields, value)
			}
			t.Rows = append(t.Rows, row{Fields: append(fields, words(stepText(day.Steps))), Link: r.links[day.Result]})
		}
	}
	return t.orNil()
}

// trendData is one chart of the page.
type trendData struct {
	Title  string     `json:"title"`
	Label  string     `json:"label"`
	Source string     `json:"source"`
	Days   []trendDay `json:"days"`
}

type trendDay struct {
	Date  string           `json:"date"`
	Value *answer.Estimate `json:"value"`
	Step  string           `json:"step"`
}

func (r *Report) trendData() []trendData {
	var charts []trendData
	for _, c := range r.trending() {
		for _, f := range trendFigures {
			title := fmt.Sprintf("%s, at %s", c.Name, format.Plural(c.Trend.Users, "user"))
			chart := trendData{Title: title, Label: f.label, Source: string(c.Cohort.Source)}
			for _, day := range c.Trend.Days {
				if value := f.at(day.Result); value != nil {
					chart.Days = append(chart.Days, trendDay{day.Date, value, stepText(f.stepsOn(day))})
				}
			}
			charts = append(charts, chart)
		}
	}
	return charts
}

// historyPanels have a place for each day on which anything ran. A broken line stands before a day on which
// the panel's figure stepped.
func (r *Report) historyPanels() []*plot.Plot {
	var dates []string
	dateOf := map[*answer.Result]string{}
	for _, c := range r.trending() {
		for _, day := range c.Trend.Days {
			dates, dateOf[day.Result] = appendNew(dates, day.Date), day.Date
		}
	}
	slices.Sort(dates)
	place := func(date string) float64 { return float64(1 + slices.Index(dates, date)) }
	x := func(result *answer.Result) *answer.Estimate { return &answer.Estimate{Value: place(dateOf[result])} }
	runs := func(c *answer.Configuration) (results []*answer.Result) {
		if c.Trend != nil {
			for _, day := range c.Trend.Days {
				results = append(results, day.Result)
			}
		}
		return results
	}
	var ticks plot.ConstantTicks
	const mostTicks = 4
	for i := 0; i < len(dates); i += (len(dates) + mostTicks - 1) / mostTicks {
		ticks = append(ticks, plot.Tick{Value: place(dates[i]), Label: dates[i]})
	}
	var panels []*plot.Plot
	for _, f := range trendFigures {
		p := r.panelOf(runs, "Day; a broken line marks a step", f.label, false, x, f.at, runs)
		if p == nil {
			continue
		}
		p.X.Min, p.X.Max, p.X.Tick.Marker = 0.5, float64(len(dates))+0.5, ticks
		style := draw.LineStyle{Color: color.Gray{Y: 30}, Width: 1, Dashes: []vg.Length{3, 3}}
		for _, c := range r.trending() {
			for _, day := range c.Trend.Days {
				if at := place(day.Date) - 0.5; len(f.stepsOn(day)) > 0 {
					p.Add(&plotter.Line{XYs: plotter.XYs{{X: at}, {X: at, Y: p.Y.Max}}, LineStyle: style})
				}
			}
		}
		panels = append(panels, p)
	}
	return panels
}
