package answer

import "slices"

// CohortPick is a configuration that is the best at some prices.
type CohortPick struct {
	Pick[*Configuration]
	// Cohort is ranked as at those prices. Its rivals are those that no price changes.
	Cohort *Cohort
}

// KindsOf lists the kinds of GPU of some configurations or options, in the order in which they first come.
func KindsOf[T interface{ kind() string }](items []T) []string {
	var kinds []string
	for _, item := range items {
		if !slices.Contains(kinds, item.kind()) {
			kinds = append(kinds, item.kind())
		}
	}
	return kinds
}

func (c *Configuration) kind() string { return c.Hardware }

// Kinds are the kinds of GPU that need a price for a ranking by cost.
func (k *Cohort) Kinds() []string { return KindsOf(withEvidence(k.Configurations)) }

// carriers are the configurations that could be the best.
func (k *Cohort) carriers() []*Configuration {
	return slices.DeleteFunc(withEvidence(k.Configurations), func(c *Configuration) bool {
		return c.Capacity.Met == 0 || c.isUseless()
	})
}

// BestOn is the best configuration on one kind of GPU, or nil if none meets the SLO there.
func (k *Cohort) BestOn(kind string) *Configuration {
	own := slices.DeleteFunc(k.carriers(), func(c *Configuration) bool { return c.Hardware != kind })
	return rankBy(own, k.By, k.takes).Best
}

func (c *Configuration) bid() bid { return bid{c.offer(0), c.PerHour()} }

// Picks needs a cohort in which every configuration knows its GPUs.
func (k *Cohort) Picks() []CohortPick {
	all := picksAmong(k.carriers(), (*Configuration).bid)
	var picks []CohortPick
	for _, p := range all {
		ranked := *k
		ranked.By, ranked.Best, ranked.Rivals = ByCost, p.Best, nil
		for _, c := range k.Candidates() {
			limit, mayBe := k.rivalry(p.Best, c, all)
			if mayBe && limit.alwaysHolds() {
				ranked.Rivals = append(ranked.Rivals, c)
			} else if mayBe {
				p.Challengers = append(p.Challengers, Challenger[*Configuration]{c, limit})
			}
		}
		picks = append(picks, CohortPick{p, &ranked})
	}
	return picks
}

// heldAgainst ranks a configuration and another, as if the other took so many times its money.
func (k *Cohort) heldAgainst(best, other *Configuration, ratio float64) *Cohort {
	ranked := *k
	ranked.Configurations = []*Configuration{best}
	if slices.Contains(k.Configurations, other) {
		ranked.Configurations = append(ranked.Configurations, other)
	}
	ranked.Ranking = rankBy(ranked.Configurations, ByCost, func(c *Configuration) float64 {
		if c == best {
			return 1
		}
		return ratio
	})
	if k.IsTuned() {
		ranked.widenRivals()
	}
	return &ranked
}

// rivalry finds the limit within which a candidate is a rival of the best. It reports false if that cannot hold while
// the best is the best.
func (k *Cohort) rivalry(best, c *Configuration, picks []Pick[*Configuration]) (Limit, bool) {
	isRival := func(ratio float64) bool {
		ranked := k.heldAgainst(best, c, ratio)
		return ranked.Best != best || slices.Contains(ranked.Rivals, c)
	}
	if c == best || !isRival(1/farApart) {
		return Limit{}, false
	}
	_, ceiling := boundary(isRival)
	for _, p := range picks {
		// The best takes no more than this, or the other pick would have its place.
		most := p.Best.PerHour().Per(best.bid().floor(p.Best.bid()))
		if (Limit{c.PerHour().Per(ceiling), most}).neverHolds() {
			return Limit{}, false
		}
	}
	return Limit{c.PerHour().Per(ceiling), best.PerHour()}, true
}
