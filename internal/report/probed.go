package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/base/system"
	"reprise/internal/base/textfile"
	"reprise/internal/store"
	"reprise/internal/summary"
)

const diagnosisFile = "diagnosis.json"

var probeFiles = map[string]textfile.Sign{
	pageFile:      IsPage,
	diagnosisFile: textfile.Matching(`^\{\s+"schema": \d+,\s+"began": `),
}

// WriteProbe makes the report of a probe's file in out, and prints it.
func WriteProbe(env *system.Env, path, out string, slo store.SLO) error {
	if err := textfile.ClaimIn("--out", out, probeFiles); err != nil {
		return system.BadInput(err)
	}
	// The page of a run or a sweep has an answer beside it, and stays.
	if _, err := os.Stat(filepath.Join(out, answerFile)); err == nil {
		return system.BadInputf("--out: %s holds the report of some runs; choose another directory", out)
	}
	probe, err := answer.LoadProbe(path, slo)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	a := probeAnswer(filepath.Base(path), probe.Probed)
	run := runData{Name: filepath.Base(path), Source: store.Measured, Status: store.Done, Answer: &a, Detail: probe.Detail}
	if probe.IsSimulated {
		run.Source, run.Note = store.Simulated, sourceNotes[store.Simulated]
	}
	data := pageData{Version: env.Version, Runs: []runData{run}, IsProbe: true}
	page := filepath.Join(out, pageFile)
	return errors.Join(
		store.WriteJSON(filepath.Join(out, diagnosisFile), probe.Probed),
		textfile.Write(page, func(w io.Writer) error { return writePage(w, a.Title, data, "report.js") }),
		printProbe(env.Stdout, &run, page),
	)
}

func printProbe(w io.Writer, run *runData, page string) error {
	var p terminal
	p.paragraph(run.Note)
	p.WriteString("\n")
	p.row("Probe", "%s", run.Answer.Brief.Workload)
	for _, point := range run.Answer.Brief.Points {
		p.row(point.Topic, "%s", point.Text)
	}
	p.table(run.Answer.Periods)
	for _, f := range run.Answer.Findings {
		p.paragraph(f.Text)
	}
	fmt.Fprintf(&p, "\nReport: %s\n", textfile.Plain(page))
	return p.writeTo(w)
}

func probeAnswer(name string, p *summary.Probed) runAnswer {
	var g glossary
	began := time.Unix(int64(p.Began), 0).UTC().Format("2006-01-02 15:04:05 UTC")
	b := brief{Workload: fmt.Sprintf("%s has the server's own metrics for %s. Times count from %s.",
		name, format.Clock(p.Length), began)}
	b.Points = []point{overloadPoint(p), {
		Topic: "How sure", Gist: "Metrics only",
		Text: "Metrics show neither single requests nor which prompts were reusable, so slow replies and routing that " +
			"always loses prompts go unseen. To settle the cause, record the traffic, and give it to `reprise plan " +
			"--timing sessions`.",
	}}
	facts := [][2]string{
		{"Engine", cmp.Or(p.Engine, "not known")},
		{"Samples", fmt.Sprintf("%s, of which %s had an error", format.Count(p.Samples), format.Count(p.Failed))},
		{"Hit rate", format.Maybe(p.Whole.HitRate, format.Percent)},
	}
	return runAnswer{
		Title: "A server in production", Brief: g.annotateBrief(b), Findings: probeFindings(p),
		Periods: g.annotate(serverPeriodsTable(p)), Facts: facts,
	}
}

func overloadPoint(p *summary.Probed) point {
	if p.Whole.Waiting == nil {
		return point{Topic: "Result", Gist: "Not known", Text: "The metrics have no queue, so they do not show an overload."}
	}
	if len(p.Overloads) == 0 {
		const text = "The mean wait in the queue never passed the %g s that the SLO allows for a first token."
		return point{Topic: "Result", Gist: "No overload", Text: fmt.Sprintf(text, p.LongestWait)}
	}
	var times []string
	total := 0.0
	for _, o := range p.Overloads {
		times = append(times, format.Clock(o.From)+" to "+format.Clock(o.To))
		total += o.To - o.From
	}
	const text = "Requests waited in the queue for longer than the %g s that the SLO allows, from %s."
	return point{
		Topic: "Result", Gist: "Overloaded for " + format.Clock(total),
		Text: fmt.Sprintf(text, p.LongestWait, someOf(times, 6, ", ")),
	}
}

func probeFindings(p *summary.Probed) (findings []finding) {
	const most = 20
	add := func(code summary.Code, text string, args ...any) {
		findings = append(findings, newFinding(summary.Warning, code.Title(), fmt.Sprintf(text, args...)))
	}
	for _, o := range p.Overloads[:min(most, len(p.Overloads))] {
		add(summary.Overloaded, "From %s to %s, %s requests waited on average. %s",
			format.Clock(o.From), format.Clock(o.To), format.Maybe(o.Waiting, format.Number), overloadCause(o))
	}
	for _, outage := range p.Outages[:min(most, len(p.Outages))] {
		add(summary.ScrapesFailed, "From %s to %s, every scrape had an error, so the server or a worker may have been down.",
			format.Clock(outage[0]), format.Clock(outage[1]))
	}
	if p.Restarts > 0 {
		add(summary.Restart, "Its counters began again %s, and each time a cache was lost.", format.Plural(p.Restarts, "time"))
	}
	return findings
}

func overloadCause(o summary.Overload) string {
	hits := fmt.Sprintf("The hit rate was %s, against %s at other times",
		format.Maybe(o.HitRate, format.Percent), format.Maybe(o.CalmHitRate, format.Percent))
	switch o.Cause {
	case summary.PoorRouting:
		return "Most waited at one worker while another had no queue, which points to poor routing."
	case summary.LackOfMemory:
		return hits + ", which points to a lack of memory for the cache, unless many sessions began at once."
	case summary.TooFewGPUs:
		return hits + ", so the cache held up. That points to too few GPUs."
	}
	if o.HitRate != nil && o.CalmHitRate != nil {
		return hits + ". Either a lack of memory or a rush of new sessions could cause that."
	}
	return "Without a hit rate from then and from a calm time, the cause is not known."
}

func serverPeriodsTable(p *summary.Probed) *table {
	t := &table{Heading: []string{
		"From", "Requests", "Output tokens/s", "Running", "Waiting", "KV in use", "Hit rate", "Preempted",
	}}
	whole := func(v float64) string { return format.Count(int64(v)) }
	for _, period := range p.Periods {
		t.add(words(format.Clock(period.From)), figure(period.Requests, whole), figure(period.Output, format.Number),
			figure(period.Running, format.Number), figure(period.Waiting, format.Number),
			figure(period.KVUsage, format.Percent), figure(period.HitRate, format.Percent),
			figure(period.Preemptions, whole))
	}
	return t
}
