package report

import (
	"embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/results"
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
	text, err := json.Marshal(data,
		json.Deterministic(true), jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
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

// page refers to runs and configurations by their place in its lists.
func (r *Report) page(w io.Writer) error {
	var runs, configs, cohorts []object
	var words []string
	for _, s := range r.statements() {
		words = append(words, s.String())
	}
	for _, result := range r.Results {
		runs = append(runs, r.runData(result))
	}
	for i, c := range r.Configurations {
		colour, marker := r.style(c)
		members := places(c.Results, r.Results)
		configs = append(configs, object{
			"name": c.Name, "source": c.Cohort.Source, "colour": colour, "marker": marker, "runs": members,
			"capacity": c.Capacity.Met, "cliff": c.Cache.Missed,
		})
		for _, id := range members {
			runs[id]["config"] = i
		}
	}
	for _, k := range r.Cohorts {
		var modes []object
		for _, group := range k.ByOffload() {
			modes = append(modes, r.frontierData(format.List(group[0].Offload.Words(), k.Name), group))
		}
		cohorts = append(cohorts, object{"all": r.frontierData(k.Name, k.Configurations), "modes": modes})
	}
	return writePage(w, object{
		"version": r.version, "per_gpu": r.PerGPU, "notes": r.sourceNotes(), "words": words,
		"answer": r.answerTable(), "cells": r.cellTable(), "errors": r.checkTable(),
		"scenario": r.scenarioTable(), "runs": runs, "configs": configs, "cohorts": cohorts,
	}, "run.js", "sweep.js")
}

func places[T comparable](some, all []T) []int {
	var list []int
	for _, one := range some {
		list = append(list, slices.Index(all, one))
	}
	return list
}

// frontierData has a line for each choice of axes that the page offers.
func (r *Report) frontierData(name string, group []*results.Configuration) object {
	lines := map[string][]int{}
	for _, speed := range results.Speeds {
		for _, percentile := range results.Percentiles {
			for _, rate := range results.Rates {
				lines[speed+" "+percentile+" "+rate] = places(r.Frontier(group, speed, percentile, rate), r.Results)
			}
		}
	}
	lines[results.ScenarioAxis] = places(r.scenarioFrontier(group), r.Results)
	return object{"name": name, "configs": places(group, r.Configurations), "lines": lines}
}

func (r *Report) sourceNotes() (notes []string) {
	for _, result := range r.Results {
		if note := sourceNotes[result.Source]; note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func (r *Report) runData(result *results.Result) object {
	run := object{
		"name": result.Cell.Name, "users": result.Cell.Users, "status": result.Status, "error": result.Error,
		"source": result.Source, "note": sourceNotes[result.Source],
	}
	s := result.Summary
	if s == nil {
		return run
	}
	figures := map[string]*results.Estimate{
		"hit":     hitPercent(result),
		"gpu":     results.Scaled(s.Cache.GPUHitRate, nil, 100),
		"offload": results.Scaled(s.Cache.OffloadHitRate, nil, 100),
		"ideal":   results.Scaled(s.Cache.IdealHitRate, nil, 100),
	}
	for _, speed := range results.Speeds {
		for _, percentile := range results.Percentiles {
			figures[speed+" "+percentile] = result.Speed(speed, percentile)
		}
	}
	for _, rate := range results.Rates {
		figures[rate] = r.Rate(result, rate)
	}
	if s.Scenario != nil {
		figures["scenario speed"] = result.Speed(results.ScenarioAxis, "p90")
		figures["scenario rate"] = r.Rate(result, results.ScenarioAxis)
	}
	maps.Copy(run, object{
		"figures": figures, "detail": result.Detail, "audit": s.Audit, "findings": s.Verdict.Findings,
		"verdict": verdictText(s), "facts": facts(s, result.Run), "workers": workersTable(s),
		"window": result.Run.Window,
	})
	return run
}

func hitPercent(r *results.Result) *results.Estimate {
	return results.Scaled(r.Summary.Cache.HitRate, r.Summary.Intervals["cache.hit_rate"], 100)
}

func facts(s *summary.Summary, run *record.Run) [][2]string {
	list := [][2]string{
		{"Model", s.Model},
		{"Window", format.Clock(s.Window)},
		{"Requests", requestsText(s.Requests)},
		{"Workload", workloadText(&s.Workload) + " (" + s.Workload.Fingerprint + ")"},
		{"AgentX", scenarioText(s)},
		{"Traces", strings.Join(run.Settings.Traces, ", ")},
		{"Labels", s.LabelText()},
		{"Lost tokens", causesText(s.Audit)},
		{"Power", powerText(s.Energy)},
	}
	return slices.DeleteFunc(list, func(fact [2]string) bool { return fact[1] == "" })
}
