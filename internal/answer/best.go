package answer

import (
	"cmp"
	"slices"

	"reprise/internal/config"
	"reprise/internal/sweep/capacity"
)

// Measure is what configurations are ranked by.
type Measure string

const (
	ByCost        Measure = "cost_per_user_hour"
	ByUsersPerGPU Measure = "users_per_gpu"
	// ByUsers is for the arms of one server whose GPUs are not known.
	ByUsers Measure = "users"
	// Incomparable is for unlike servers of which one has no count of GPUs.
	Incomparable Measure = ""
)

// Ranking is the choice among a cohort's configurations.
type Ranking struct {
	By Measure
	// Best is nil if none met the SLO, or if they are incomparable.
	Best *Configuration
	// Rivals are those whose brackets or ranges leave open that they beat it.
	Rivals []*Configuration
	// takes is what a configuration's users are divided by.
	takes func(*Configuration) float64
}

func measureFor(configurations []*Configuration, prices config.Prices) Measure {
	counted, priced, oneServer := true, true, true
	arms := map[string]bool{}
	for _, c := range configurations {
		counted = counted && c.GPUs() > 0
		priced = priced && prices.Of(c.Hardware) > 0
		sameServer := c.ServerKey() == configurations[0].ServerKey()
		oneServer = oneServer && sameServer && c.Offload.IsKnown() && !arms[c.Offload.Label]
		arms[c.Offload.Label] = true
	}
	switch {
	case counted && priced:
		return ByCost
	case counted:
		return ByUsersPerGPU
	case oneServer || len(configurations) == 1:
		return ByUsers
	}
	return Incomparable
}

// offer is what configurations and fleets are ranked by. Its users take some money, or else some GPUs, or else 1
// where neither is known.
type offer struct {
	users, takes, memory float64
	gpus                 int
}

func (o offer) value() float64 { return o.users / o.takes }

// compare is the one rule for the best: the most users for what they take, then the least memory, then the fewest
// GPUs. It is positive if the offer is better than the other.
func (o offer) compare(other offer) int {
	return cmp.Or(
		cmp.Compare(o.value(), other.value()),
		cmp.Compare(other.memory, o.memory),
		cmp.Compare(other.gpus, o.gpus),
	)
}

func (c *Configuration) offer(takes float64) offer {
	return offer{users: float64(c.Capacity.Met), takes: takes, memory: memoryOf(c), gpus: c.GPUs()}
}

func withEvidence(configurations []*Configuration) []*Configuration {
	return slices.DeleteFunc(slices.Clone(configurations), func(c *Configuration) bool { return !c.HasEvidence() })
}

// rank goes by the users that a configuration is known to carry, for what it takes.
func rank(configurations []*Configuration, prices config.Prices) Ranking {
	by := measureFor(withEvidence(configurations), prices)
	return rankBy(configurations, by, func(c *Configuration) float64 {
		switch by {
		case ByCost:
			return c.PerHour().At(prices)
		case ByUsersPerGPU:
			return float64(c.GPUs())
		}
		return 1
	})
}

func rankBy(configurations []*Configuration, by Measure, takes func(*Configuration) float64) Ranking {
	r, known := Ranking{By: by}, withEvidence(configurations)
	if by == Incomparable || len(known) == 0 {
		return r
	}
	r.takes = takes
	offerOf := func(c *Configuration) offer { return c.offer(takes(c)) }
	known = slices.DeleteFunc(known, (*Configuration).isUseless)
	best := slices.MaxFunc(known, func(a, b *Configuration) int { return offerOf(a).compare(offerOf(b)) })
	if best.Capacity.Met == 0 {
		return r
	}
	r.Best = best
	for _, c := range configurations {
		gainsNothing := c.Effect == capacity.NoGain && c.Baseline == best
		// One whose price or GPUs are not known takes 0 here, and so is always a rival.
		mayBeat := c.Capacity.Most()/takes(c) >= offerOf(best).value()
		// The arms and settings of one server share the errors of its times, so only other servers' ranges count.
		if c.Range != nil && best.Range != nil && c.Unvaried().ServerKey() != best.Unvaried().ServerKey() {
			mayBeat = mayBeat || float64(c.Range.High)/takes(c) >= float64(best.Range.Low)/takes(best)
		}
		if c != best && !gainsNothing && mayBeat {
			r.Rivals = append(r.Rivals, c)
		}
	}
	return r
}

// memoryOf orders arms that carry the same: the baseline first, then by their size.
func memoryOf(c *Configuration) float64 {
	if c.Offload.IsOff() {
		return -1
	}
	return c.Offload.GiB()
}

// mostOfTheGain is the share of the largest gain in users that a smaller tier must reach to be named in its place.
const mostOfTheGain = 0.8

// Tiers returns the arms of a baseline that add memory for the KV cache, from the smallest.
func (c *Configuration) Tiers() []*Configuration {
	return slices.DeleteFunc(slices.Clone(c.Cohort.Configurations), func(arm *Configuration) bool {
		return arm.Baseline != c || arm.Offload.NoPrefix
	})
}

// BestTiers returns the tier of a baseline that helps most, and the smallest that gets most of that gain.
// Both are nil if none is known to help.
func (c *Configuration) BestTiers() (most, enough *Configuration) {
	helping := slices.DeleteFunc(c.Tiers(), func(arm *Configuration) bool { return arm.Effect != capacity.Helps })
	if len(helping) == 0 {
		return nil, nil
	}
	gain := func(arm *Configuration) float64 { return float64(arm.Capacity.Met - c.Capacity.Met) }
	most = slices.MaxFunc(helping, func(a, b *Configuration) int { return cmp.Compare(gain(a), gain(b)) })
	helping = slices.DeleteFunc(helping, func(arm *Configuration) bool { return gain(arm) < mostOfTheGain*gain(most) })
	return most, slices.MinFunc(helping, func(a, b *Configuration) int { return cmp.Compare(memoryOf(a), memoryOf(b)) })
}
