package report

import (
	"fmt"
	"math"

	"reprise/internal/answer"
	"reprise/internal/answer/size"
	"reprise/internal/base/format"
)

// who is like "300 agents" or "the recorded peak".
func (s Size) who() string {
	switch {
	case !s.Settings.SizesPeak():
		return format.Plural(s.Settings.Users(), s.user())
	case s.Settings.Multiple() == 1:
		return "the recorded peak"
	}
	return s.Settings.LevelText(s.Demand.Sessions)
}

// forEach follows an amount that users share.
func (s Size) forEach() string {
	if s.Settings.SizesPeak() {
		return ""
	}
	return " for each " + s.user()
}

func (s Size) user() string {
	if s.Settings.Agents > 0 {
		return "agent"
	}
	return "developer"
}

func (s Size) money(amount float64) string { return money(s.Settings.Currency, amount) }

func sessionsText(sessions float64) string {
	if sessions == 1 {
		return "one session"
	}
	return fmt.Sprint(sessions, " sessions")
}

func gpusText(o *answer.Option) string { return gpusOf(o.Paid.GPUs, o.Hardware) }

// opening is the paragraphs that say what to buy, and how sure that is.
func (s Size) opening() []string {
	if len(s.Options) == 0 {
		return []string{"(predicted) Nothing meets the SLO of " + sloText(s.Asked) + ", nor any that is near it."}
	}
	best := s.Options[0]
	purchase := fmt.Sprintf("(%s) %s", best.At.Source, s.purchaseText())
	purchase = sentences(purchase, s.rangeText(), unmeasuredText(best.Loaded.Prediction.Unmeasured), s.rivalsText())
	return appendNew(nil, s.nearestText(), purchase, sentences(s.unrankedText(), s.thinText()))
}

func (s Size) nearestText() string {
	if s.SLO == s.Asked {
		return ""
	}
	missed := "Nothing meets the SLO of " + sloText(s.Asked) + "."
	if s.AtBest != nil {
		missed += " Only at the good end of the prediction would " + gpusText(s.AtBest) + " or more meet it."
	}
	return fmt.Sprintf("%s The nearest that something meets is %s. What follows is for that.", missed, sloText(s.SLO))
}

// unrankedText names the models that cannot serve the requests of the others.
func (s Size) unrankedText() string {
	var texts []string
	shortest := math.MaxInt
	for _, m := range s.Models {
		if !m.IsRanked {
			const text = "%s is not ranked, since %s of the requests exceed its context."
			texts, shortest = append(texts, fmt.Sprintf(text, m.Name, format.Percent(m.Skipped))), min(shortest, m.Context)
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return sentences(append(texts, fmt.Sprintf("With --max-context %d, all are sized for the requests that fit.", shortest))...)
}

// thinText is for a recording whose peak has too few requests, of which no more can be drawn.
func (s Size) thinText() string {
	have, need := s.Options[0].At.Requests.Sent, size.LeastRequests(s.SLO.Share)
	if !s.Settings.SizesPeak() || have >= need {
		return ""
	}
	const text = "This rests on only %s, and it takes %s to judge this SLO. Take a longer --stretch, or record more."
	return fmt.Sprintf(text, format.Plural(have, "request"), format.Count(need))
}

func (s Size) peakText() string {
	if !s.Settings.SizesPeak() {
		return ""
	}
	peak := s.Recording.Peak
	const text = "The peak lasts from %s to %s after the recording's first request, with %s sessions at work."
	return fmt.Sprintf(text, format.Clock(peak.From), format.Clock(peak.To), format.Number(peak.Agents))
}

// restText says that a fleet is not for the whole workload.
func restText(o *answer.Option) string {
	if skipped := skips(o); skipped.Value != nil {
		return " without the " + skipped.Text + " of the requests that exceed the context,"
	}
	return ""
}

// purchaseText gives no number to buy where the range is too wide for one.
func (s Size) purchaseText() string {
	best := s.Options[0]
	subject := fmt.Sprintf("For %s on %s,", s.who(), best.Model) + restText(best)
	if !s.IsOpen() {
		return fmt.Sprintf("%s buy %s in %s.", subject, gpusText(best), format.Plural(best.Nodes, "node"))
	}
	const text = "%s it could take %s, which is too wide a range to buy by. %s What follows is for the middle of the " +
		"prediction, %s in %s."
	advice := narrowing(&best.Loaded.Prediction.Prediction)
	return fmt.Sprintf(text, subject, s.gist(), advice, gpusText(best), format.Plural(best.Nodes, "node"))
}

// gist is the GPUs of the best fleet, or their range if that is too wide.
func (s Size) gist() string {
	best := s.Options[0]
	switch {
	case !s.IsOpen():
		return gpusText(best)
	case s.Most == nil:
		return gpusText(s.Fewest) + " or any number more"
	}
	return format.Count(s.Fewest.Paid.GPUs) + " to " + gpusText(s.Most)
}

func (s Size) rangeText() string {
	best := s.Options[0]
	if best.Range == nil {
		return ""
	}
	evidence := evidenceText(&best.Loaded.Prediction.Prediction)
	switch {
	case s.Most == nil:
		return "At the bad end of the prediction, a replica misses the SLO with " + s.Settings.LevelText(1) + ". " + evidence
	case s.IsOpen():
		return evidence
	case s.Most.Paid.GPUs == s.Fewest.Paid.GPUs:
		return "The fleet is as large at both ends of the prediction. " + evidence
	}
	nodes := span(s.Fewest.Nodes, s.Most.Nodes) + " nodes"
	if s.Most.Nodes == 1 {
		nodes = "1 node"
	}
	const text = "Within the error of the prediction, it could be %s GPUs, in %s. %s"
	return fmt.Sprintf(text, span(s.Fewest.Paid.GPUs, s.Most.Paid.GPUs), nodes, evidence)
}

func (s Size) rivalsText() string {
	if len(s.Rivals) == 0 {
		return ""
	}
	var fleets []string
	for _, o := range s.Rivals {
		fleets = append(fleets, s.fleetAndCost(o))
	}
	return mayDoAsWell(andList(fleets))
}

func mayDoAsWell(fleets string) string { return "Other GPUs may do as well: " + fleets + "." }

// fleetAndCost is like "12 b200 GPUs (USD 43,800 a month)".
func (s Size) fleetAndCost(o *answer.Option) string {
	if o.Paid.PerMonth == nil {
		return gpusText(o)
	}
	return fmt.Sprintf("%s (%s a month)", gpusText(o), s.money(*o.Paid.PerMonth))
}

func (s Size) usageText() string { return usageText(s.UsageOf(s.Options[0])) }

func (s Size) syntheticText() string {
	if !s.Settings.IsSynthetic() {
		return ""
	}
	return "The traces are synthetic; --traces takes real ones."
}

func (s Size) fleetText() string {
	best := s.Options[0]
	text := "Run one replica at " + best.Layout()
	if best.Replicas > 1 {
		text = fmt.Sprintf("Run %s replicas at %s behind a router that keeps each session on one",
			format.Count(best.Replicas), best.Layout())
	}
	if spares := s.Demand.Spares; spares > 0 {
		text += ", with " + format.Count(spares) + " of them to spare"
	}
	text += fmt.Sprintf(". A replica carries %s, and is given up to %s.",
		s.Settings.CapacityText(best.Capacity), s.level(best.UsersPerReplica).Text)
	if best.HostGiB == 0 {
		return text + " It needs no host memory for its KV cache."
	}
	text += fmt.Sprintf(" Give it %s GiB of host memory for its KV cache, which is %s GiB in a node.",
		format.Count(int(best.Offload.DRAM)), format.Count(int(best.NodeGiB)))
	if best.DiskGiB == 0 {
		return text
	}
	return text + fmt.Sprintf(" Behind that, give it %s GiB of disk, which is %s GiB in a node.",
		format.Count(int(best.Offload.NVMe)), format.Count(int(best.NodeDiskGiB)))
}

func (s Size) activityText() string {
	fleet := func(o *answer.Option) string {
		if o == nil {
			return "more than any of these options"
		}
		return s.fleetAndCost(o)
	}
	load, model := "the sessions", ""
	if s.Settings.SizesPeak() {
		load = "this load"
	}
	if len(s.Models) > 1 {
		model = " on " + s.Options[0].Model
	}
	return fmt.Sprintf("Half %s%s would take %s, and twice %s %s.", load, model, fleet(s.AtHalf), load, fleet(s.AtTwice))
}

func (s Size) assumptions() []string {
	if len(s.Options) == 0 {
		return nil
	}
	run := s.Options[0].Loaded
	users := "Each agent is one session that is always live."
	if s.Settings.Developers > 0 {
		open := sessionsText(float64(s.Settings.SessionsPerDeveloper))
		users = "All developers are at work at once, and each keeps " + open + " open (--sessions-per-developer). " +
			"A pause over the cap counts as time away."
	}
	if s.Settings.SizesPeak() {
		users = "A router gives each replica an even part of the peak's sessions, which keep their recorded pauses. " +
			"The SLO holds in every stretch of the peak, and the rest of the recording is taken to be no harder."
	}
	spares := "no replica is a spare"
	if s.Demand.Spares > 0 {
		spares = "the spares carry nothing"
	}
	all := []string{
		"The SLO is " + sloText(s.SLO) + ".",
		users,
		fmt.Sprintf("The load is replayed from %s: %s.", tracesText(s.Settings.Traces), workloadText(&run.Workload)),
		fmt.Sprintf("%g%% of each replica's capacity stays free (--headroom), and %s (--spares). "+
			"A node with %s has at most %s GiB for KV (--max-dram), and a month has %d hours.",
			100*s.Demand.Headroom, spares, s.Options[0].Hardware, format.Count(int(s.Node().MemoryGiB)), answer.HoursPerMonth),
		rangesText(&run.Prediction.Prediction),
	}
	all = append(appendNew(all, unmeasuredText(run.Prediction.Unmeasured)), notApart)
	if s.Options[0].DiskGiB > 0 {
		all = append(all, "Each replica's disk is as fast as a pair of NVMe drives of its own.")
	}
	if s.Bill != nil {
		all = append(all, "The API has as much of each prompt cached as this fleet would, and charges nothing to write its cache.")
	}
	if len(s.Models) > 1 {
		all = append(all, "Models are ranked by cost alone, whatever their quality. "+s.skippedText())
	}
	return all
}

// skippedText is for several models. Those that are ranked get the requests that fit the shortest of their contexts.
func (s Size) skippedText() string {
	text := "All that are ranked get the same requests"
	if share := s.Options[0].Loaded.Workload.SkippedShare; share != nil && *share > 0 {
		text += ", without the " + format.Percent(*share) + " that exceed the shortest context"
	}
	return text + "."
}
