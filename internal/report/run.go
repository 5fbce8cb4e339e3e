package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/store"
	"reprise/internal/summary"
)

// runAnswer is what the page and Markdown say of one run, in the order in which it is read.
type runAnswer struct {
	Title    string      `json:"title"`
	Brief    brief       `json:"brief"`
	Findings []finding   `json:"findings"`
	Periods  *table      `json:"periods"`
	Latency  *table      `json:"latency"`
	Errors   *table      `json:"errors"`
	Workers  *table      `json:"workers"`
	Facts    [][2]string `json:"facts"`
}

// runAnswer needs a result with figures.
func (r *Report) runAnswer(result *answer.Result) runAnswer {
	var g glossary
	return runAnswer{
		Title:    titleOf(result),
		Brief:    g.annotateBrief(r.runBrief(result)),
		Findings: findingsOf(result.Summary),
		Periods:  g.annotate(periodsTable(result.Summary)),
		Latency:  g.annotate(latencyTable(result.Summary)),
		Errors:   errorTable(result),
		Workers:  g.annotate(workersTable(result.Summary)),
		Facts:    facts(result),
	}
}

// runBrief leaves out the points of which the run has nothing to say.
func (r *Report) runBrief(result *answer.Result) brief {
	b := brief{Source: result.Source, Workload: workloadSentences(result), Points: []point{outcomePoint(result)}}
	if !result.Summary.Verdict.Valid {
		// A cost, a hit rate or an interval would lend it a weight that it does not have.
		b.Points = append(b.Points, point{Topic: "How sure", Gist: "Not at all", Text: concerns(result.Summary)})
		return b
	}
	if cost := r.runCost(result); result.Source != store.Imported || result.Costs() != nil {
		b.Points = append(b.Points, cost)
	}
	if result.Summary.Cache.HitRate != nil {
		b.Points = append(b.Points, cachePoint(result.Summary))
	}
	b.Points = append(b.Points, point{
		Topic: "How sure",
		Gist:  sourceGists[result.Source],
		Text:  sentences(sourceText(result), intervalText(result.Summary), concerns(result.Summary)),
	})
	return b
}

func outcomePoint(result *answer.Result) point {
	s := result.Summary
	p := point{Topic: "Result", Gist: "Misses the SLO"}
	warning := ""
	switch {
	case !s.Verdict.Valid:
		p.Gist, p.Text = "Invalid", sentences("Do not use these figures.", faultText(s))
		return p
	case s.Verdict.Partial:
		p.Gist, warning = "Partial", "The run did not end, so do not quote it."
	case result.Status == store.Broken:
		p.Gist, warning = "Failed", "Do not use these figures."
	case s.SLO.IsOpen():
		p.Gist = "Not settled"
	case s.SLO.Met:
		p.Gist = "Meets the SLO"
	}
	load := "In this run"
	if s.Users != nil {
		load = "With " + format.Plural(*s.Users, "user")
	}
	if gpus := gpusOf(result.Cell.GPUs(), result.Cell.Hardware); gpus != "" {
		load += " on " + gpus
	}
	outcome := load + ", no request could be judged."
	if good := goodField(s.SLO); !good.isEmpty() {
		const text = "%s, %s of requests were fast enough, and the SLO needs %g%%."
		outcome = fmt.Sprintf(text, load, good.Text, 100*s.SLO.Share)
	}
	p.Text = sentences(warning, outcome, dayOutcome(s))
	return p
}

func cachePoint(s *summary.Summary) point {
	hits := format.Percent(*s.Cache.HitRate)
	text := "The hit rate was " + hits
	if ideal := s.Cache.IdealHitRate; ideal != nil {
		text += ", of an ideal " + format.Percent(*ideal)
	}
	text += "."
	if offload := s.Cache.OffloadHitRate; offload != nil && *offload > 0 {
		text += " Offload supplied " + format.Percent(*offload) + " of prompt tokens."
	}
	if s.Source != store.Imported {
		text += " Only a sweep shows whether offload pays."
	}
	return point{Topic: "Cache", Gist: hits + " hit rate", Text: text}
}

func intervalText(s *summary.Summary) string {
	in := s.Intervals["throughput.output"]
	if in == nil {
		return ""
	}
	const text = "With 95%% confidence, the output is %s to %s tokens/s."
	return fmt.Sprintf(text, format.Number(in[0]), format.Number(in[1]))
}

// latencyTable has the percentiles that the terminal shows. A row of which nothing is known is left out.
func latencyTable(s *summary.Summary) *table {
	percentiles := []string{"p50", "p90", "p99", "max"}
	t := &table{Heading: append([]string{""}, percentiles...)}
	add := func(name string, at func(percentile string) field) {
		fields := []field{words(name)}
		for _, percentile := range percentiles {
			fields = append(fields, at(percentile))
		}
		if !fields[1].isEmpty() {
			t.add(fields...)
		}
	}
	add("TTFT", func(percentile string) field { return latency(&s.TTFT, percentile) })
	add("TPOT", func(percentile string) field { return latency(&s.TPOT, percentile) })
	add("End to end", func(percentile string) field { return latency(&s.E2E, percentile) })
	add("Tokens/s", func(percentile string) field {
		if percentile == "max" {
			return words("")
		}
		return figure(s.Interactivity[percentile], format.Number)
	})
	return t.orNil()
}

// errorTable has a row for each way in which requests failed or were cancelled.
func errorTable(result *answer.Result) *table {
	const longestMessage = 200
	t := &table{Heading: []string{"Error", "Outcome", "HTTP status", "In the window", "Before it", "First message"}}
	for _, e := range result.Detail.Errors {
		status := words("")
		if e.Status > 0 {
			status = field{Text: strconv.Itoa(e.Status), Value: new(float64(e.Status))}
		}
		t.add(
			words(cmp.Or(errorKinds[e.Kind], string(e.Kind), "Other")),
			words(string(e.Outcome)),
			status,
			count(e.InWindow),
			count(e.Warmup),
			words(shortened(e.Message, longestMessage)),
		)
	}
	return t.orNil()
}

func shortened(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "..."
}

// facts are pairs of a name and a text. What the run does not know is left out.
func facts(result *answer.Result) [][2]string {
	s, cell := result.Summary, result.Cell
	known := func(n int) string {
		if n == 0 {
			return ""
		}
		return format.Count(n)
	}
	offload, pauses := "", ""
	if cell.Offload.IsKnown() {
		offload = cell.Offload.Words()
	}
	if result.Source != store.Imported {
		pauses = workloadText(&s.Workload) + " (" + s.Workload.Fingerprint + ")"
	}
	list := [][2]string{
		{"Model", cell.Model},
		{"Users", known(cell.Users)},
		{"GPUs", known(cell.GPUs())},
		{"Server", format.List(cell.Engine, cell.Hardware, cell.Layout(), offload, format.List(cell.Choices()...))},
		{"Output", outputText(s)},
		{"Window", format.Clock(s.Window)},
		{"Requests", requestsText(s.Requests)},
		{"Workload", pauses},
		{"AgentX", scenarioText(s)},
		{"Traces", traceSetName(result.Run.Settings.Traces)},
		{"Labels", s.LabelText()},
		{"Lost tokens", causesText(s.Audit)},
		{"Power", powerText(s.Energy)},
	}
	return slices.DeleteFunc(list, func(fact [2]string) bool { return fact[1] == "" })
}

func outputText(s *summary.Summary) string {
	if s.Throughput.Output == nil {
		return ""
	}
	text := format.Number(*s.Throughput.Output) + " tokens/s"
	if perGPU := s.RatesPerGPU().Output; perGPU != nil {
		text += ", or " + format.Number(*perGPU) + " per GPU"
	}
	return text
}
