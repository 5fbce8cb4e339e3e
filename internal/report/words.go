package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprise/internal/capacity"
	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/results"
)

// statement is a paragraph of the answer, and perhaps a command that follows it.
type statement struct{ text, command string }

func (s statement) String() string { return strings.TrimSpace(s.text + " " + s.command) }

func say(pattern string, args ...any) statement {
	return statement{text: fmt.Sprintf(pattern, args...)}
}

// open marks a statement as one that further runs would change.
func (s statement) open(command string) statement {
	if command != "" {
		s.text += " To settle it, run:"
		s.command = command
	}
	return s
}

// statements are the answer in sentences.
func (r *Report) statements() []statement {
	var all []statement
	for _, k := range r.Cohorts {
		block := r.cohortStatements(k)
		if len(block) > 0 && k.Source != record.Measured {
			block[0].text = fmt.Sprintf("(%s) %s", k.Source, block[0].text)
		}
		all = append(all, block...)
	}
	unusable := r.Unusable()
	switch {
	case len(unusable) == len(r.Results):
		all = append(all, say("No run is whole and valid, so there is no answer: %s.", cellNames(unusable)))
	case len(unusable) > 0:
		all = append(all, say("%d of %d cells are failed, invalid, partial or not run, and count toward nothing here: %s.",
			len(unusable), len(r.Results), cellNames(unusable)))
	case len(all) == 0:
		all = append(all, say("These runs have no one count of users, and so no capacity."))
	}
	if r.HasUnlikeRuns() {
		all = append(all, say("These runs have unlike workloads, models or SLOs. "+
			"Each has its own frontier and answer; do not compare across them."))
	}
	return all
}

func cellNames(cells []*results.Result) string {
	const most = 12
	var names []string
	for _, cell := range cells[:min(len(cells), most)] {
		names = append(names, fmt.Sprintf("%s (%s)", cell.Cell.Name, cell.Status))
	}
	if len(cells) > most {
		names = append(names, fmt.Sprintf("and %d more", len(cells)-most))
	}
	return format.List(names...)
}

func (r *Report) cohortStatements(k *results.Cohort) []statement {
	i := slices.IndexFunc(k.Configurations, (*results.Configuration).HasEvidence)
	if i < 0 {
		return nil
	}
	block := r.bestStatements(k)
	for _, c := range k.Configurations {
		block = append(block, offloadStatements(c)...)
		if users := c.Contradiction(); users > 0 {
			block = append(block, say("%s met the SLO with %d users in one run, but missed it with %d. "+
				"The miss counts; longer runs vary less.", c.Name, users, c.Capacity.Missed))
		}
	}
	sample := *cmp.Or(k.Best, k.Configurations[i])
	run := cmp.Or(sample.At, sample.Sample())
	block = append(block, trustStatements(k)...)
	return append(block, say("The SLO is a first token within %g s and %g tokens/s, for %g%% of requests. "+
		"The model is %s, and the users stand for this workload: %s.",
		run.SLO.TTFT, run.SLO.Speed, 100*run.SLO.Share, sample.Model, workloadText(&run.Workload)))
}

func (r *Report) bestStatements(k *results.Cohort) []statement {
	best := k.Best
	if k.By == results.Incomparable {
		return []statement{say("There is no best: these servers differ, and not all have a count of GPUs. " +
			"Give --gpus with each run.")}
	}
	if best == nil {
		return []statement{say("No configuration meets the SLO, even with the fewest users that were run. " +
			"Run fewer, or relax the SLO.")}
	}
	heading, name := "Best", best.Name
	if k.SettleBest() != "" {
		heading = "Best so far"
	}
	if !strings.Contains(name, best.Hardware) {
		name += ", on " + best.Hardware
	}
	rate := format.Number(*best.Output) + " output tokens/s"
	if best.OutputPerGPU != nil {
		rate = format.Number(*best.OutputPerGPU) + " output tokens/s per GPU"
	}
	first := say("%s: %s. It carries %v users within the SLO, with %s.", heading, name, best.Capacity, rate)
	if best.Range != nil {
		first.text += fmt.Sprintf(" Within the error of the predicted times, that is %s users.", span(best.Range.Low, best.Range.High))
	}
	if best.CostPerUserHour != nil {
		first.text += fmt.Sprintf(" At %s for a GPU-hour, that is %s for a user's hour, and %s per million output tokens.",
			r.money(r.Prices.Of(best.Hardware)), r.money(*best.CostPerUserHour),
			format.Maybe(best.CostPerMillionOutput, r.money))
	}
	if len(k.Rivals) == 0 {
		return []statement{first}
	}
	var rivals []string
	for _, rival := range k.Rivals {
		rivals = append(rivals, fmt.Sprintf("%s (%v)", rival.Name, rival.Capacity))
	}
	measure := map[results.Measure]string{
		results.ByCost: "cost for each user", results.ByUsersPerGPU: "users for each GPU", results.ByUsers: "users",
	}[k.By]
	second := say("In %s, these runs do not tell it from: %s.", measure, strings.Join(rivals, "; "))
	return []statement{first, second.open(k.SettleBest())}
}

func (r *Report) money(amount float64) string { return r.Currency + " " + format.Number(amount) }

// offloadStatements say what the tiers of a baseline buy. Of a tier without a baseline, they say that.
func offloadStatements(c *results.Configuration) []statement {
	if c.Offload.GiB() > 0 && c.Baseline == nil {
		return []statement{say("Not settled: what %s buys is not known without a run of the same server "+
			"with `--offload off`.", c.Name)}
	}
	var block []statement
	server := cmp.Or(format.List(c.Hardware, c.Layout()), "this server")
	most, enough := c.BestTiers()
	if most != nil {
		s := say("Offload helps on %s: %s carries %v users, against %v without.",
			server, most.Offload.Words(), most.Capacity, c.Capacity)
		if enough != most {
			s.text += fmt.Sprintf(" The smallest size that gets most of the gain is %s.", enough.Offload.Words())
		}
		block = append(block, s)
	}
	var useless []string
	for _, arm := range c.Tiers() {
		switch arm.Effect {
		case capacity.NoGain:
			useless = append(useless, arm.Offload.Words())
		case capacity.Unsettled:
			s := say("Not settled: whether %s helps on %s. The capacity is %v with it, and %v without.",
				arm.Offload.Words(), server, arm.Capacity, c.Capacity)
			block = append(block, s.open(arm.SettleEffect()))
		}
	}
	if len(useless) > 0 {
		block = append(block, say("On %s, %s gains nothing: no more than 10%% over the %v users without offload.",
			server, strings.Join(useless, " or "), c.Capacity))
	}
	return block
}
