package report

import (
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/plot"

	"reprise/internal/format"
	"reprise/internal/results"
	"reprise/internal/summary"
)

const scenarioSpeedLabel = "End-to-end tokens/s per user at p90"

// scenarioText is a run's point by AgentX's definitions. It is empty for a run without the scenario.
func scenarioText(s *summary.Summary) string {
	scenario := s.Scenario
	if scenario == nil {
		return ""
	}
	rates, unit := &scenario.Throughput, "tokens/s"
	if scenario.PerGPU != nil {
		rates, unit = scenario.PerGPU, "tokens/s per GPU"
	}
	standing := "comparable with published results"
	if !scenario.Comparable {
		standing = "NOT comparable with published results"
	}
	return fmt.Sprintf("%s total and %s output %s, at %s end-to-end tokens/s per user at p90; %s",
		format.Maybe(rates.Total, format.Number), format.Maybe(rates.Output, format.Number), unit,
		format.Maybe(scenario.Interactivity["p90"], format.Number), standing)
}

// scenarioFrontier is AgentX's, among some configurations.
func (r *Report) scenarioFrontier(group []*results.Configuration) []*results.Result {
	return r.Frontier(group, results.ScenarioAxis, "p90", results.ScenarioAxis)
}

func (r *Report) scenarioRateLabel() string {
	if r.PerGPU {
		return "Total tokens/s per GPU"
	}
	return "Total tokens/s"
}

// scenarioTable has a row for each result with a scenario. It is nil if there is none.
func (r *Report) scenarioTable() [][]string {
	var front []*results.Result
	for _, cohort := range r.Cohorts {
		front = append(front, r.scenarioFrontier(cohort.Configurations)...)
	}
	number := func(e *results.Estimate) string {
		if e == nil {
			return format.Unknown
		}
		return format.Number(e.Value)
	}
	words := map[bool]string{true: "yes", false: "no"}
	rows := [][]string{{"AgentX cell", "Users", r.scenarioRateLabel(), scenarioSpeedLabel, "On the frontier", "Comparable"}}
	for _, result := range r.Results {
		if result.Summary == nil || result.Summary.Scenario == nil {
			continue
		}
		rows = append(rows, []string{
			result.Cell.Name,
			strconv.Itoa(result.Cell.Users),
			number(r.Rate(result, results.ScenarioAxis)),
			number(result.Speed(results.ScenarioAxis, "p90")),
			words[slices.Contains(front, result)],
			words[result.Summary.Scenario.Comparable],
		})
	}
	if len(rows) == 1 {
		return nil
	}
	return rows
}

// scenarioPanel draws AgentX's frontier. It is nil where no result has the scenario.
func (r *Report) scenarioPanel() *plot.Plot {
	x := func(result *results.Result) *results.Estimate { return result.Speed(results.ScenarioAxis, "p90") }
	y := func(result *results.Result) *results.Estimate { return r.Rate(result, results.ScenarioAxis) }
	return r.panel(scenarioSpeedLabel, r.scenarioRateLabel(), false, x, y, byOffload(r.scenarioFrontier))
}
