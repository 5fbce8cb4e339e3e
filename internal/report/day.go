package report

import (
	"fmt"
	"slices"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/store"
	"reprise/internal/summary"
)

const overTimeHeading = "Over time"

// levelText names a level of a recorded day.
func levelText(level int) string {
	if level == store.LevelOf(1) {
		return "the recorded load"
	}
	return fmt.Sprintf("%g times the recorded load", store.MultipleAt(level))
}

// dayText says how a run's load follows its recording.
func dayText(s *summary.Summary) string {
	text := "Requests come at their recorded times"
	if s.Workload.Timing == store.TimingSessions {
		text = "Sessions start when they began, and each turn waits for its reply"
	}
	if s.Day.Load != 1 {
		text += ", at " + levelText(store.LevelOf(s.Day.Load))
	}
	if !s.Day.IsWhole {
		text += fmt.Sprintf(", only from %s to %s of the recording", format.Clock(s.Day.From), format.Clock(s.Day.To))
	}
	if s.Workload.TimeScale != 1 {
		text += fmt.Sprintf(", with its times multiplied by %g", s.Workload.TimeScale)
	}
	return text
}

// dayOutcome follows the share of good requests, which may be enough although the SLO was missed. It is empty for a
// run with users.
func dayOutcome(s *summary.Summary) string {
	switch {
	case s.Day == nil:
		return ""
	case len(s.Day.Misses) == 0:
		return "It held in every stretch."
	}
	return s.Day.MissesText()
}

// multiples gives one number only where the bracket is close.
func multiples(d *answer.DayCapacity) string {
	met, missed := store.MultipleAt(d.Met), store.MultipleAt(d.Missed)
	switch {
	case d.Met == 0 && d.Missed == 0:
		return format.Unknown
	case d.Met == 0:
		return fmt.Sprint("less than ", missed)
	case d.IsClose():
		return fmt.Sprint(met)
	case d.Missed == 0:
		return fmt.Sprint("at least ", met)
	}
	return fmt.Sprintf("%g to %g", met, missed)
}

func multiplesRange(r *answer.Range) string {
	if r == nil {
		return format.Unknown
	}
	text := fmt.Sprintf("%g to %g", store.MultipleAt(r.Low), store.MultipleAt(r.High))
	if r.Low == r.High {
		text = fmt.Sprint(store.MultipleAt(r.Low))
	}
	if r.High >= store.LevelOf(store.MostSearchedMultiple) {
		text += " or more"
	}
	return text
}

// carriedText follows "carries". A range that is too wide to decide by takes the place of the number.
func carriedText(c *answer.Configuration) string {
	if c.Day.Range.IsWide() {
		return "anything from " + multiplesRange(c.Day.Range) + " times the recorded load"
	}
	return multiples(c.Day) + " times the recorded load"
}

func (r *Report) dayBrief(d *answer.DayAnswer) brief {
	b := brief{Source: d.Source, Name: d.Name, Workload: workloadSentences(d.Typical), Points: []point{r.leastPoint(d)}}
	const manySkipped = 0.05
	if skipped := d.Typical.Summary.Workload.SkippedShare; skipped != nil && *skipped > manySkipped {
		b.Workload += fmt.Sprintf(" %s of the recorded requests are too long for the model, and every figure is "+
			"for the rest.", format.Percent(*skipped))
	}
	if d.Failed != nil {
		b.Points = append(b.Points, failurePoint(d), remedyPoint(d))
	}
	b.Points = append(b.Points, dayConfidence(d))
	return b
}

func (r *Report) leastPoint(d *answer.DayAnswer) point {
	c, load := d.Least, levelText(d.Level)
	carries := func(c *answer.Configuration) bool { return c.Day != nil && c.Day.Carries(d.Level) }
	switch {
	case c == nil && slices.ContainsFunc(d.Configurations, carries):
		const text = "Several servers carry %s, but not all have a count of GPUs. Give --gpus with each run."
		return point{Topic: "Best", Gist: "No best", Text: fmt.Sprintf(text, load)}
	case c == nil:
		return point{Topic: "Best", Gist: "None carries it", Text: "No configuration meets the SLO throughout at " + load + "."}
	}
	name := capitalised(c.Name)
	if gpus := gpusOf(c.GPUs(), c.Hardware); gpus != "" {
		name += ", on " + gpus
	}
	text := fmt.Sprintf("%s. It is the least that meets the SLO throughout at %s, and it carries %s.",
		name, load, carriedText(c))
	if cost := c.PerHour().At(r.Prices); cost > 0 {
		text = sentences(text, "It costs "+money(r.Currency, cost)+" an hour.", r.tierPricesText(c.Results[0].Cell))
	}
	gist := capitalised(multiples(c.Day))
	if c.Day.Range.IsWide() {
		gist = multiplesRange(c.Day.Range)
	}
	return point{Topic: "Best", Gist: gist + " times the load", Text: text}
}

func failurePoint(d *answer.DayAnswer) point {
	p := point{Topic: "Failure", Gist: "Misses the SLO"}
	p.Text = fmt.Sprintf("%s carries %s.", capitalised(d.Failed.Name), carriedText(d.Failed))
	if run := d.Failed.DayAt(d.Level); run != nil && run.Summary.Day.Worst() != nil {
		p.Gist = run.Summary.Day.Worst().When()
		p.Text += " " + run.Summary.Day.MissesText()
	}
	return p
}

// changeWords have the subject of a sentence, and the setting that would try the change.
var changeWords = map[answer.Change][2]string{
	answer.MoreMemory:   {"More memory", "larger sizes to --offload"},
	answer.OtherRouting: {"Other routing", "policies to --routing"},
	answer.MoreGPUs:     {"More GPUs", "larger counts to --replicas"},
}

func remedyPoint(d *answer.DayAnswer) point {
	p := point{Topic: "Remedy", Gist: "None found"}
	var saving, others []string
	for _, remedy := range d.Remedies {
		change, setting := changeWords[remedy.Change][0], changeWords[remedy.Change][1]
		switch by := remedy.By; remedy.Outcome {
		case answer.Saves:
			if len(saving) == 0 {
				p.Gist = change
			}
			saving = append(saving, fmt.Sprintf("%s would have saved it: %s carries %s.", change, by.Name, carriedText(by)))
		case answer.FallsShort:
			const text = "%s alone would not have: at best, %s carries %s."
			others = append(others, fmt.Sprintf(text, change, by.Name, carriedText(by)))
		case answer.Undecided:
			others = append(others, change+" may have, but not all of those runs have a result at this load.")
		case answer.Untried:
			others = append(others, fmt.Sprintf("%s: not tried; add %s.", change, setting))
		}
	}
	if len(saving) == 0 {
		saving = []string{"No single change that was tried would have saved it."}
	}
	p.Text = sentences(slices.Concat(saving, others)...)
	return p
}

// dayConfidence names the conclusions that the error of a prediction could overturn.
func dayConfidence(d *answer.DayAnswer) point {
	texts := []string{sourceText(d.Typical), evidenceText(d.Typical.Run.Prediction)}
	for _, c := range d.Contenders() {
		switch within := c.Day.Range; {
		case within == nil:
		case c == d.Failed && within.High >= d.Level:
			texts = append(texts, fmt.Sprintf("At the good end of the prediction's range, %s would not fail.", c.Name))
		case c != d.Failed && within.Low < d.Level:
			const text = "At the bad end of the range, %s carries only %s."
			texts = append(texts, fmt.Sprintf(text, c.Name, levelText(within.Low)))
		}
	}
	return point{Topic: "How sure", Gist: sourceGists[d.Source], Text: sentences(texts...)}
}

// days has two tables for each answer: every configuration, and the course of those that the brief names.
func (r *Report) days(g *glossary) (blocks []beside) {
	for _, d := range r.Days {
		label := ""
		if text := briefLabel(d.Source, d.Name); text != "" {
			label = "(" + text + ") "
		}
		const all = "%sCapacity is the multiple of the recorded load at which the SLO holds in every stretch. " +
			"The other figures are those at %s."
		blocks = append(blocks, beside{Text: fmt.Sprintf(all, label, levelText(d.Level)), Table: g.annotate(r.dayTable(d))})
		if t := courseTable(d); t != nil {
			blocks = append(blocks, beside{Text: label + "These are the shares of good requests over time.", Table: t})
		}
	}
	return blocks
}

func (r *Report) dayTable(d *answer.DayAnswer) *table {
	t := &table{Heading: []string{"Configuration", "Times the load", "Range", "Good", "Worst miss", "Cause", "Cost per hour"}}
	for _, c := range d.Configurations {
		if c.Day == nil {
			continue
		}
		good, when, cause, cost := words(""), words(""), words(""), words("")
		run := c.DayAt(d.Level)
		if run != nil {
			good = goodField(run.Summary.SLO)
			if worst := run.Summary.Day.Worst(); worst != nil {
				when, cause = words(worst.When()), words(worst.Cause.Words())
			}
		}
		if amount := c.PerHour().At(r.Prices); amount > 0 {
			cost = field{Text: money(r.Currency, amount), Value: &amount}
		}
		fields := []field{words(c.Name), words(multiples(c.Day)), words(multiplesRange(c.Day.Range)), good, when, cause, cost}
		t.Rows = append(t.Rows, row{Fields: fields, Link: r.links[run], IsBest: c == d.Least})
	}
	return t
}

// courseTable has the periods of its first run. With --timing sessions, a slower server's day may end later.
func courseTable(d *answer.DayAnswer) *table {
	t := &table{Heading: []string{"From"}}
	var days []*summary.Day
	for _, c := range d.Contenders() {
		t.Heading = append(t.Heading, c.Name)
		days = append(days, c.DayAt(d.Level).Summary.Day)
	}
	if len(days) == 0 {
		return nil
	}
	for i, period := range days[0].Periods {
		fields := []field{words(format.Clock(period.From))}
		for _, day := range days {
			share := words("")
			if i < len(day.Periods) && day.Periods[i].From == period.From {
				share = figure(day.Periods[i].GoodShare, format.Percent)
			}
			fields = append(fields, share)
		}
		t.add(fields...)
	}
	return t
}

// periodsTable is nil for a run with users.
func periodsTable(s *summary.Summary) *table {
	if s.Day == nil {
		return nil
	}
	t := &table{Heading: []string{"From", "Requests", "Good", "TTFT p90", "Hit rate", "SLO missed for"}}
	for _, period := range s.Day.Periods {
		var causes []string
		for _, miss := range s.Day.Misses {
			if miss.From < period.To && miss.To >= period.From {
				causes = appendNew(causes, miss.Cause.Words())
			}
		}
		t.add(words(format.Clock(period.From)), count(period.Requests), figure(period.GoodShare, format.Percent),
			figure(period.TTFT, format.Latency), figure(period.HitRate, format.Percent), words(andList(causes)))
	}
	return t
}
