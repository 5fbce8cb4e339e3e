package report

import (
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/summary"
)

//go:embed web
var web embed.FS

func asset(name string) []byte {
	text, _ := web.ReadFile("web/" + name) // all are embedded
	return text
}

// writePage writes one file that needs no network, and is not allowed any. The data is JSON in which < is
// escaped, and the scripts put text into the page only as text.
func writePage(w io.Writer, data any, scripts ...string) error {
	text, err := json.Marshal(data, json.Deterministic(true), jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	var code strings.Builder
	for _, name := range append([]string{"echarts-6.1.0.min.js", "common.js"}, scripts...) {
		fmt.Fprintf(&code, "<script>%s</script>\n", asset(name))
	}
	_, err = fmt.Fprintf(w, string(asset("page.html")), asset("style.css"), text, code.String())
	return err
}

type object = map[string]any

func (r *Report) page(w io.Writer) error {
	var runs, configs, cohorts []object
	ids := map[*Result]int{}
	for i, result := range r.Results {
		ids[result] = i
		runs = append(runs, r.runData(result))
	}
	idsOf := func(results []*Result) (list []int) {
		for _, result := range results {
			list = append(list, ids[result])
		}
		return list
	}
	for i, c := range r.Configs {
		colour, marker := r.style(c)
		configs = append(configs, object{"name": c.Name, "source": c.Source, "colour": colour, "marker": marker, "runs": idsOf(c.Results), "capacity": c.Capacity, "cliff": c.Cliff})
		for _, result := range c.Results {
			runs[ids[result]]["config"] = i
		}
	}
	frontiers := func(name string, list []*Config) object {
		lines, members := map[string][]int{}, []int{}
		for _, x := range xAxes {
			for _, p := range percentiles {
				for _, y := range yAxes {
					lines[x+" "+p+" "+y] = idsOf(r.frontierOf(list, x, p, y))
				}
			}
		}
		for _, c := range list {
			members = append(members, slices.Index(r.Configs, c))
		}
		return object{"name": name, "configs": members, "lines": lines}
	}
	for _, k := range r.Cohorts {
		var modes []object
		for _, group := range k.modes() {
			modes = append(modes, frontiers(strings.TrimSuffix(OffloadText(group[0].Cell.Offload)+", "+k.Name, ", "), group))
		}
		cohorts = append(cohorts, object{"all": frontiers(k.Name, k.Configs), "modes": modes})
	}
	return writePage(w, object{
		"version": r.Version, "per_gpu": r.PerGPU, "notes": r.sourceNotes(), "words": r.Words(), "answer": r.AnswerTable(),
		"cells": r.cellTable(), "errors": r.ErrorTable(), "runs": runs, "configs": configs, "cohorts": cohorts,
	}, "run.js", "sweep.js")
}

func (r *Report) sourceNotes() (notes []string) {
	for _, result := range r.Results {
		if note := sourceNotes[result.Source]; note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func (r *Report) runData(result *Result) object {
	run := object{"name": result.Cell.Name, "users": result.Cell.Users, "source": result.Source, "note": sourceNotes[result.Source], "status": result.Status, "error": result.Error}
	s := result.Summary
	if s == nil {
		return run
	}
	figures := map[string]*estimate{}
	for _, x := range xAxes {
		for _, p := range percentiles {
			figures[x+" "+p] = xOf(s, x, p)
		}
	}
	for _, y := range yAxes {
		figures[y] = r.yOf(s, y)
	}
	for name, rate := range map[string]*float64{"hit": s.Cache.HitRate, "gpu": s.Cache.GPUHitRate, "offload": s.Cache.OffloadHitRate, "ideal": s.Cache.IdealHitRate} {
		if rate != nil {
			figures[name] = &estimate{Value: 100 * *rate}
		}
	}
	if in := s.Intervals["cache.hit_rate"]; in != nil {
		figures["hit"].Interval = &summary.Interval{100 * in[0], 100 * in[1]}
	}
	run["figures"], run["detail"], run["audit"], run["findings"] = figures, result.detail, s.Audit, s.Verdict.Findings
	run["verdict"], run["facts"], run["window"] = verdictText(s), facts(s, result.Run), result.Run.Window
	return run
}

func facts(s *summary.Summary, run *record.Run) [][2]string {
	n := s.Requests
	list := [][2]string{
		{"Model", s.Model},
		{"Window", format.Clock(s.Window)},
		{"Requests", fmt.Sprintf("%s ok, %s failed, %s cancelled, %s skipped", format.Count(n.OK), format.Count(n.Failed), format.Count(n.Cancelled), format.Count(n.Skipped))},
		{"Workload", workloadText(&s.Workload) + " (" + s.Workload.Fingerprint + ")"},
		{"Traces", strings.Join(run.Settings.Traces, ", ")},
		{"Labels", labelText(s)},
	}
	if e := s.Energy; e != nil {
		list = append(list, [2]string{"Power", fmt.Sprintf("%s W, %s joules an output token", format.Number(e.MeanPower), format.Maybe(e.PerOutputToken, format.Number))})
	}
	return slices.DeleteFunc(list, func(fact [2]string) bool { return fact[1] == "" })
}
