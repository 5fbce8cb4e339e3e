package answer

import (
	"cmp"
	"fmt"
	"slices"

	"reprise/internal/config"
	"reprise/internal/deploy"
	"reprise/internal/store"
	"reprise/internal/summary"
	"reprise/internal/sweep/capacity"
)

// Answer is all that some results allow to be said.
type Answer struct {
	// Results lacks the searches that have ended, since those have their steps to show.
	Results        []*Result
	Configurations []*Configuration
	Cohorts        []*Cohort
	// Days has an answer for each cohort that played a recorded day.
	Days   []*DayAnswer
	Prices config.Prices
	// PerGPU says that every usable result knows its GPUs.
	PerGPU bool
}

// Cohort is configurations that may be compared: they have one source, model, workload and SLO.
type Cohort struct {
	// Name tells it from the other cohorts, and is empty if there are none.
	Name           string
	Source         store.Source
	Configurations []*Configuration
	Ranking
	// Race is nil unless a sweep had a budget. Unrun are its candidates that have no whole run, and so no results.
	Race  *store.Race
	Unrun []*Configuration
	raced *Sweep
}

// Configuration is results that differ only in their users and repeat.
type Configuration struct {
	Name string
	deploy.Deployment
	Cohort *Cohort
	// Results go by their users.
	Results []*Result
	// Trend is nil unless it ran on several days. Earlier are the runs that later ones have taken the place of.
	Trend   *Trend
	Earlier []*Result
	// Differs has what sets its command apart from those of configurations with the same cells.
	Differs []deploy.Choice
	// Standing is nil outside a race.
	Standing *store.Standing

	Capacity capacity.Bracket
	// Day takes the place of that where the runs follow a recorded day, and is nil elsewhere.
	Day *DayCapacity
	// Range is nil unless a plan searched the configuration with slower and with faster times.
	Range *Range
	// Cache ends at the cliff, where the hit rate falls more than 10 points below the ideal.
	Cache capacity.Bracket
	// At is a run at the most users that met the SLO. It and the figures there are nil if they are not known.
	At                                    *summary.Summary
	Output, OutputPerGPU, UsersPerGPU     *float64
	CostPerMillionOutput, CostPerUserHour *float64

	// Baseline is the same server without offload, and nil if that was not run. Effect is empty for a baseline.
	Baseline *Configuration
	Effect   capacity.Effect
}

// Conclude draws the answer from loaded results.
func Conclude(results []*Result, prices config.Prices) *Answer {
	a := &Answer{Prices: prices}
	a.Results = slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.IsSearch() && r.IsUsable() })
	a.PerGPU = !slices.ContainsFunc(Usable(a.Results), func(r *Result) bool { return r.Summary.PerGPU == nil })
	a.group()
	for _, c := range a.Configurations {
		c.takeHistory()
		c.measure()
		c.measureDay()
		c.price(prices)
	}
	for _, k := range a.Cohorts {
		for _, c := range k.Configurations {
			c.judgeOffload()
		}
		k.findDifferences()
		k.joinRace()
		k.Ranking = rank(k.Configurations, prices)
		if day := a.concludeDay(k); day != nil {
			a.Days = append(a.Days, day)
		}
		if k.IsTuned() && k.Best != nil {
			k.widenRivals()
		}
	}
	a.name()
	return a
}

// group sorts the results into configurations and cohorts.
func (a *Answer) group() {
	configurations, cohorts := map[string]*Configuration{}, map[string]*Cohort{}
	add := func(r *Result, cohortKey, key string) {
		key += cohortKey
		if cohorts[cohortKey] == nil {
			cohorts[cohortKey] = &Cohort{Source: r.Source}
			a.Cohorts = append(a.Cohorts, cohorts[cohortKey])
		}
		if configurations[key] == nil {
			c := &Configuration{Deployment: r.Cell.Deployment, Cohort: cohorts[cohortKey]}
			configurations[key] = c
			a.Configurations = append(a.Configurations, c)
			c.Cohort.Configurations = append(c.Cohort.Configurations, c)
		}
		configurations[key].Results = append(configurations[key].Results, r)
	}
	for _, r := range a.Results {
		// A result without figures has no workload, so it takes that of its nearest relative.
		like := r
		if r.Summary == nil {
			like = a.relativeOf(r)
		}
		if isSameArm(like.Cell.Deployment, r.Cell.Deployment) {
			add(r, cohortKeyOf(like), configurationKeyOf(like))
		} else {
			add(r, cohortKeyOf(like), r.Cell.Key())
		}
	}
	for _, c := range a.Configurations {
		slices.SortStableFunc(c.Results, func(a, b *Result) int { return cmp.Compare(a.Cell.Level(), b.Cell.Level()) })
		if first := c.first(); first != nil {
			c.Deployment, c.Cohort.Source = first.Cell.Deployment, first.Source
		}
	}
}

// isSameArm goes by what a cell's name shows.
func isSameArm(a, b deploy.Deployment) bool {
	return a.Offload == b.Offload && a.Layout() == b.Layout() && a.Slug() == b.Slug()
}

func cohortKeyOf(r *Result) string {
	key := fmt.Sprintf("%q %q", r.Source, r.Cell.Model)
	if s := r.Summary; s != nil {
		key += fmt.Sprint(s.Workload.Fingerprint, s.SLO.SLO)
		if s.Day != nil { // another duration is another part of the day
			key += fmt.Sprint(r.Run.Settings.Duration)
		}
	}
	return key
}

// configurationKeyOf tells apart also servers that differ in what a cell does not show, such as `args`.
func configurationKeyOf(r *Result) string {
	key := r.Cell.Key()
	if r.Summary != nil {
		key += r.Summary.LabelText()
	}
	if r.Summary != nil && r.state != nil {
		key += r.state.Fingerprint
	}
	return key
}

// relativeOf finds the result with figures that is most like one without. It returns that one if there is none.
func (a *Answer) relativeOf(r *Result) *Result {
	nearest, most := r, 0
	for _, other := range a.Results {
		sameSweep := r.Sweep != nil && other.Sweep != nil && r.Sweep.Dir == other.Sweep.Dir
		sameStack := r.Cell.Hardware == other.Cell.Hardware && r.Cell.Engine == other.Cell.Engine
		// The variants of a sweep are rivals, whatever their engines and GPUs.
		areRivals := sameSweep && r.Cell.IsVaried() && r.Source == other.Source
		sameKind := (r.Source == store.Predicted) == (other.Source == store.Predicted) &&
			cmp.Or(r.Cell.Model, other.Cell.Model) == other.Cell.Model && (sameStack || areRivals)
		if other.Summary == nil || !sameKind {
			continue
		}
		likeness := 1
		if sameSweep {
			likeness++
		}
		if isSameArm(r.Cell.Deployment, other.Cell.Deployment) {
			likeness += 2
		}
		if likeness > most {
			nearest, most = other, likeness
		}
	}
	return nearest
}

// first is a result that has figures, and nil if there is none.
func (c *Configuration) first() *Result {
	for _, r := range c.Results {
		if r.Summary != nil {
			return r
		}
	}
	return nil
}

// Sample is any of its summaries, for what they all have in common. It is empty if there is none.
func (c *Configuration) Sample() *summary.Summary {
	if r := c.first(); r != nil {
		return r.Summary
	}
	return &summary.Summary{}
}

func (c *Configuration) evidence() []*summary.Summary {
	var runs []*summary.Summary
	for _, r := range Usable(c.Results) {
		runs = append(runs, r.Summary)
	}
	return runs
}

// HasEvidence reports whether a run says anything about its capacity.
func (c *Configuration) HasEvidence() bool { return c.Capacity != capacity.Bracket{} }

func (c *Configuration) measure() {
	runs := c.evidence()
	c.Capacity = capacity.Of(runs, capacity.SLO)
	c.Range = c.storedRange()
	if !c.Offload.NoPrefix {
		c.Cache = capacity.Of(runs, capacity.Cache)
	}
	sum, repeats := 0.0, 0.0
	for _, run := range runs {
		if c.Capacity.Met > 0 && run.Users != nil && *run.Users == c.Capacity.Met {
			c.At = run
			sum += *cmp.Or(run.Throughput.Output, new(0.0))
			repeats++
		}
	}
	if c.At == nil {
		return
	}
	c.Output = new(sum / repeats)
	if gpus := float64(c.GPUs()); gpus > 0 {
		c.OutputPerGPU = new(*c.Output / gpus)
		c.UsersPerGPU = new(float64(c.Capacity.Met) / gpus)
	}
}

// Contradiction is the most users that met the SLO although fewer missed it, and 0 if there is no such run.
// Such a run counts toward nothing, but the reader should know that runs vary so much.
func (c *Configuration) Contradiction() int {
	most := 0
	for _, run := range c.evidence() {
		point, ok := capacity.SLO(run)
		if ok && point.Met && point.Users > c.Capacity.Met {
			most = max(most, point.Users)
		}
	}
	return most
}

// judgeOffload holds an arm against the same server without offload.
func (c *Configuration) judgeOffload() {
	if c.Offload.IsOff() {
		return
	}
	c.Effect = capacity.Unsettled
	if !c.Offload.IsKnown() {
		return
	}
	baselines := slices.DeleteFunc(slices.Clone(c.Cohort.Configurations), func(other *Configuration) bool {
		return !other.Offload.IsOff() || other.ServerKey() != c.ServerKey()
	})
	// Several baselines differ in something that cells do not show. Only the arm's own kin will do then.
	if len(baselines) > 1 || c.Cohort.Source == store.Imported {
		baselines = slices.DeleteFunc(baselines, func(other *Configuration) bool {
			return other.Sample().LabelText() != c.Sample().LabelText() || other.sweep().Dir != c.sweep().Dir
		})
	}
	if len(baselines) == 1 {
		c.Baseline = baselines[0]
		c.Effect = capacity.Compare(c.Baseline.Capacity, c.Capacity)
		if c.Day != nil && c.Baseline.Day != nil {
			c.Effect = capacity.Compare(c.Baseline.Day.Bracket, c.Day.Bracket)
		}
	}
}

// Unusable returns the results that are no evidence.
func (a *Answer) Unusable() []*Result {
	return slices.DeleteFunc(slices.Clone(a.Results), (*Result).IsUsable)
}

// HasInvalid reports whether a run failed or is invalid. One that is partial or pending is neither.
func HasInvalid(results []*Result) bool {
	return slices.ContainsFunc(results, func(r *Result) bool {
		return r.Status == store.Broken || r.Summary != nil && !r.Summary.Verdict.Valid
	})
}

// HasUnlikeRuns reports whether the configurations differ in their model, workload or SLO.
func (a *Answer) HasUnlikeRuns() bool {
	kinds := map[string]bool{}
	for _, c := range a.Configurations {
		if r := c.first(); r != nil {
			kinds[fmt.Sprint(c.Model, r.Summary.Workload.Fingerprint, r.Summary.SLO.SLO)] = true
		}
	}
	return len(kinds) > 1
}
