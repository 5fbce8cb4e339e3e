package answer

import (
	"cmp"
	"slices"

	"reprise/internal/store"
	"reprise/internal/sweep/capacity"
)

// DayCapacity is how much of a recorded load a configuration carries. Its ends are levels: percents of that load.
type DayCapacity struct {
	capacity.Bracket
	// Range is nil unless a plan searched with slower and with faster times.
	Range *Range
}

// Carries reports whether the configuration is known to meet the SLO at a level.
func (d *DayCapacity) Carries(level int) bool { return d.Met >= level }

// Misses reports whether it is known not to.
func (d *DayCapacity) Misses(level int) bool { return d.Missed > 0 && d.Missed <= level }

// playsDay holds also for a cell that has no figures.
func (r *Result) playsDay() bool { return r.Cell.Load > 0 || r.Summary != nil && r.Summary.Day != nil }

// measureDay takes over the range, which is in levels too.
func (c *Configuration) measureDay() {
	if slices.ContainsFunc(c.Results, (*Result).playsDay) {
		c.Day = &DayCapacity{Bracket: capacity.Of(c.evidence(), capacity.Day), Range: c.Range}
		c.Range = nil
	}
}

// dayLevel is 0 for a result that is no evidence of a day.
func (r *Result) dayLevel() int {
	if !r.IsUsable() || r.Summary == nil {
		return 0
	}
	point, _ := capacity.Day(r.Summary)
	return point.Users
}

// DayAt is its run at a level, and nil if it has none. Of several, it is one that missed.
func (c *Configuration) DayAt(level int) *Result {
	var found *Result
	for _, r := range c.Results {
		if r.dayLevel() == level && (found == nil || !r.Summary.SLO.Met) {
			found = r
		}
	}
	return found
}

// DayAnswer says which of a cohort's configurations carry a recorded day, and what would have saved one that did not.
type DayAnswer struct {
	*Cohort
	// Level is the recorded load, or the least that was asked for if that was not. Typical is a run at it.
	Level   int
	Typical *Result
	// Least is the cheapest configuration that carries it, or the one with the fewest GPUs and then the least memory.
	// It is nil if none does, or if their GPUs are not known.
	Least *Configuration
	// Failed is the first listed configuration that misses it, and nil if none does.
	Failed   *Configuration
	Remedies []Remedy
}

// Change is one way to enlarge or mend a fleet.
type Change string

// The changes.
const (
	MoreMemory   Change = "memory"
	OtherRouting Change = "routing"
	MoreGPUs     Change = "gpus"
)

// Outcome is what a change does for a fleet that failed.
type Outcome string

// The outcomes.
const (
	Saves      Outcome = "saves"
	FallsShort Outcome = "falls_short"
	Undecided  Outcome = "unsettled"
	Untried    Outcome = "not_tried"
)

// Remedy is one change, with all else left as it was.
type Remedy struct {
	Change  Change
	Outcome Outcome
	// By is the least configuration that saves the day, or else the one that comes closest. It is nil if none was tried.
	By *Configuration
}

// concludeDay returns nil for a cohort that has no evidence of a day.
func (a *Answer) concludeDay(k *Cohort) *DayAnswer {
	d := &DayAnswer{Cohort: k}
	played := slices.DeleteFunc(slices.Clone(k.Configurations), func(c *Configuration) bool { return c.Day == nil })
	recorded := store.LevelOf(1)
	for _, c := range played {
		for _, r := range c.Results {
			level := r.dayLevel()
			isBetter := d.Level == 0 || d.Level != recorded && (level == recorded || level < d.Level)
			if level > 0 && !r.IsStep() && isBetter {
				d.Level, d.Typical = level, r
			}
		}
	}
	if d.Level == 0 {
		return nil
	}
	d.Least = a.leastToCarry(played, d.Level)
	if d.Least != nil {
		// A server that fails caches less, and holds its sessions back, so its figures would misstate the load.
		d.Typical = cmp.Or(d.Least.DayAt(d.Level), d.Typical)
	}
	slices.SortStableFunc(played, func(a, b *Configuration) int { return cmp.Compare(a.listedAt(), b.listedAt()) })
	if i := slices.IndexFunc(played, func(c *Configuration) bool { return c.Day.Misses(d.Level) }); i >= 0 {
		d.Failed = played[i]
		for _, change := range []Change{MoreMemory, OtherRouting, MoreGPUs} {
			if change != OtherRouting || d.Failed.Main().Replicas > 1 {
				d.Remedies = append(d.Remedies, a.remedy(d, change, played))
			}
		}
	}
	return d
}

// listedAt is the configuration's place in its sweep, and -1 outside any.
func (c *Configuration) listedAt() int {
	return slices.IndexFunc(c.sweep().Cells, func(cell store.Cell) bool { return isSameArm(cell.Deployment, c.Deployment) })
}

func (a *Answer) leastToCarry(configurations []*Configuration, level int) *Configuration {
	carriers := slices.DeleteFunc(slices.Clone(configurations), func(c *Configuration) bool { return !c.Day.Carries(level) })
	by := measureFor(carriers, a.Prices)
	if len(carriers) == 0 || by == Incomparable {
		return nil
	}
	takes := func(c *Configuration) float64 {
		if by == ByCost {
			return c.PerHour().At(a.Prices)
		}
		return float64(c.GPUs())
	}
	return slices.MinFunc(carriers, func(x, y *Configuration) int {
		return cmp.Or(
			cmp.Compare(takes(x), takes(y)),
			cmp.Compare(memoryOf(x), memoryOf(y)),
			cmp.Compare(y.Day.Met, x.Day.Met),
		)
	})
}

func (a *Answer) remedy(d *DayAnswer, change Change, played []*Configuration) Remedy {
	tried := slices.DeleteFunc(slices.Clone(played), func(c *Configuration) bool { return changeFrom(d.Failed, c) != change })
	if len(tried) == 0 {
		return Remedy{Change: change, Outcome: Untried}
	}
	if saver := a.leastToCarry(tried, d.Level); saver != nil {
		return Remedy{change, Saves, saver}
	}
	closest := slices.MaxFunc(tried, func(x, y *Configuration) int { return cmp.Compare(x.Day.Met, y.Day.Met) })
	if slices.ContainsFunc(tried, func(c *Configuration) bool { return !c.Day.Misses(d.Level) }) {
		return Remedy{change, Undecided, closest}
	}
	return Remedy{change, FallsShort, closest}
}

// changeFrom is empty unless one change alone leads from a configuration to another.
func changeFrom(old, c *Configuration) Change {
	if c.Hardware != old.Hardware || c.Engine != old.Engine || c.Slug() != old.Slug() {
		return ""
	}
	sameMemory := c.Offload == old.Offload
	switch {
	case c.ServerKey() == old.ServerKey() && c.Offload.GiB() > old.Offload.GiB():
		return MoreMemory
	case sameMemory && slices.Equal(c.Groups, old.Groups) && c.Routing != old.Routing:
		return OtherRouting
	case sameMemory && old.GPUs() > 0 && c.GPUs() > old.GPUs() && (c.Routing == old.Routing || old.Routing == ""):
		return MoreGPUs
	}
	return ""
}

// Contenders are the configuration that failed, the remedies that save it, and the least that carries the day.
func (d *DayAnswer) Contenders() []*Configuration {
	all := []*Configuration{d.Failed}
	for _, remedy := range d.Remedies {
		if remedy.Outcome == Saves {
			all = append(all, remedy.By)
		}
	}
	if !slices.Contains(all, d.Least) {
		all = append(all, d.Least)
	}
	return slices.DeleteFunc(all, func(c *Configuration) bool { return c == nil || c.DayAt(d.Level) == nil })
}

// suggestDays returns the runs that would confirm the answers about a day.
func (a *Answer) suggestDays() (chosen []*Result) {
	for _, d := range a.Days {
		for _, c := range d.Contenders() {
			chosen = append(chosen, c.DayAt(d.Level))
		}
	}
	return chosen
}
