package report

import (
	"fmt"
	"slices"
	"strings"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/store"
)

// brief is what the reader sees first, of a cohort, a run or a sizing.
type brief struct {
	Source store.Source `json:"source"`
	// Name tells it from the other briefs of a report.
	Name     string  `json:"name"`
	Workload string  `json:"workload"`
	Points   []point `json:"points"`
	Terms    []term  `json:"terms"`
	// Choice is set where the reader's prices may change the best.
	Choice *choice `json:"choice,omitzero"`
}

// point answers one of a buyer's questions. The text stands by itself, and the page puts the gist above it.
type point struct {
	Topic string `json:"topic"`
	Gist  string `json:"gist"`
	Text  string `json:"text"`
	// Pricing is set for a cost that lacks only its price.
	Pricing *pricing `json:"pricing,omitzero"`
}

func (g *glossary) annotateBrief(b brief) brief {
	var texts []string
	for _, p := range b.Points {
		texts = append(texts, p.Text)
	}
	b.Terms = g.explain(texts...)
	return b
}

// sentences joins those that are not empty.
func sentences(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// cohortBrief needs a cohort that has a foremost configuration.
func (r *Report) cohortBrief(k *answer.Cohort) brief {
	points := []point{choicePoint(k), r.cohortCost(k), offloadPoint(k), confidencePoint(k, rivalsText(k))}
	if k.IsTuned() {
		// Its offload is one of the settings, and has a point only where it was measured with and without.
		if c := k.Foremost(); c.Baseline == nil && len(c.Tiers()) == 0 {
			points = slices.Delete(points, 2, 3)
		}
		points = slices.Insert(points, 1, tuningPoints(k)...)
	}
	return brief{
		Source:   k.Source,
		Name:     k.Name,
		Workload: workloadSentences(typicalRun(k)),
		Points:   points,
		Choice:   r.choiceOf(k),
	}
}

// typicalRun is the one whose figures describe the cohort's workload.
func typicalRun(k *answer.Cohort) *answer.Result { return k.Foremost().Typical() }

func choicePoint(k *answer.Cohort) point {
	p, best := point{Topic: "Best"}, k.Best
	switch {
	case k.By == answer.Incomparable:
		p.Gist = "No best"
		p.Text = "There is no best: these servers differ, and not all have a count of GPUs. Give --gpus with each run."
		return p
	case best == nil:
		p.Gist = "None meets the SLO"
		p.Text = "No configuration meets the SLO, even with the fewest users that were run. " +
			"Run fewer, or relax the SLO."
		return p
	case k.SettleBest() != "":
		p.Topic = "Best so far"
	}
	name := capitalised(best.Name)
	if gpus := gpusOf(best.GPUs(), best.Hardware); gpus != "" && !strings.Contains(name, gpus) {
		name += ", on " + gpus
	}
	rate := format.Number(*best.Output) + " output tokens/s"
	if best.OutputPerGPU != nil {
		rate = format.Number(*best.OutputPerGPU) + " output tokens/s per GPU"
	}
	if best.Range.IsWide() {
		users := withUsers(span(best.Range.Low, best.Range.High))
		const text = "%s. It could carry anything from %s within the SLO. %s The middle of the prediction is %s, with %s."
		p.Gist, p.Text = users, fmt.Sprintf(text, name, users, narrowing(best.Prediction()), usersText(best), rate)
		p.Text = sentences(p.Text, basisText(k))
		return p
	}
	p.Gist = capitalised(usersText(best))
	p.Text = fmt.Sprintf("%s. It carries %s within the SLO, with %s.", name, usersText(best), rate)
	p.Text = sentences(p.Text, basisText(k))
	return p
}

func usersText(c *answer.Configuration) string { return withUsers(c.Capacity.String()) }

func withUsers(count string) string { return format.Ending(count, "user") }

// capitalised changes only words of ours, since the names of GPUs and engines are typed in small letters.
func capitalised(text string) string {
	for _, start := range []string{"at least", "fewer than", "the server", "no ", "offload",
		"less than", "without ", "workload ", "measured", "simulated", "predicted", "imported"} {
		if strings.HasPrefix(text, start) {
			return strings.ToUpper(text[:1]) + text[1:]
		}
	}
	return text
}

var sourceGists = map[store.Source]string{
	store.Measured: "Measured", store.Simulated: "Simulated only", store.Predicted: "Predicted only",
	store.Imported: "Imported",
}

// sourceText says where a run's figures come from.
func sourceText(r *answer.Result) string {
	switch r.Source {
	case store.Simulated:
		return "A simulator served these requests, so the figures describe no real GPU."
	case store.Predicted:
		return "No server ran. Measure before you buy."
	case store.Imported:
		return r.Run.Version + " measured this, and its counts are unchecked."
	}
	return "A real server was measured, in a window of " + format.Clock(r.Summary.Window) + "."
}

func confidencePoint(k *answer.Cohort, rivals string) point {
	p := point{Topic: "How sure", Gist: sourceGists[k.Source], Text: sourceText(typicalRun(k))}
	best := k.Best
	if best == nil {
		return p
	}
	if k.Source == store.Measured && (!best.Capacity.IsClose() || k.SettleBest() != "") {
		p.Gist = "Measured, not settled"
	}
	warnings := ""
	if text := concerns(best.At); text != "" {
		warnings = fmt.Sprintf("The run with %s has warnings. %s", format.Plural(best.Capacity.Met, "user"), text)
	}
	p.Text = sentences(p.Text, evidenceText(best.Prediction()), bracketText(best), rivals, warnings)
	return p
}

// bracketText says how closely the capacity is known.
func bracketText(c *answer.Configuration) string {
	b := c.Capacity
	switch {
	case c.Range != nil && b.Missed == 0:
		return fmt.Sprintf("The search ended at %s. At the bad end of the prediction's range, it carries %d.",
			format.Plural(b.Met, "user"), c.Range.Low)
	case c.Range.IsWide():
		return "" // the answer has opened with that range
	case c.Range != nil:
		return fmt.Sprintf("Within the error of the prediction, it carries %s.", withUsers(span(c.Range.Low, c.Range.High)))
	case b.Missed == 0:
		return "None of its runs missed the SLO, so it may carry more."
	case b.IsClose():
		return fmt.Sprintf("It met the SLO with %s, and missed it with %d.", format.Plural(b.Met, "user"), b.Missed)
	}
	return fmt.Sprintf("It met the SLO with %s and missed it with %d; no count between has a result.",
		format.Plural(b.Met, "user"), b.Missed)
}

var measures = map[answer.Measure]string{
	answer.ByCost: "cost for each user", answer.ByUsersPerGPU: "users for each GPU", answer.ByUsers: "users",
}

func rivalsText(k *answer.Cohort) string {
	if len(k.Rivals) == 0 {
		return ""
	}
	return fmt.Sprintf("In %s, it may be no better than %s.", measures[k.By], someOf(namedRivals(k), 3, "; "))
}
