package answer

import (
	"cmp"
	"math"
	"slices"

	"reprise/internal/config"
	"reprise/internal/summary"
	"reprise/internal/sweep/capacity"
)

// HoursPerMonth is a twelfth of a year.
const HoursPerMonth = 730

// Demand is what a fleet is bought for.
type Demand struct {
	// Users are the agents or people who share the cost. Together they keep Sessions open.
	Users, Sessions int
	// SessionsPerDeveloper is 0 where the users are agents.
	SessionsPerDeveloper float64
	// Headroom is the share of each replica's capacity that stays free.
	Headroom float64
	// Spares are replicas beyond those that the sessions need.
	Spares int
	Prices config.Prices
	config.TierPrices
	// WholeNodes says that a node's GPUs are all paid for, whether they are used or not.
	WholeNodes bool
	// Nodes go by hardware.
	Nodes map[string]Node
}

// Node is one machine: its GPUs, and the most that it has for tiers.
type Node struct {
	GPUs               int
	MemoryGiB, DiskGiB float64
}

// Times returns the demand with more or fewer sessions.
func (d Demand) Times(activity float64) Demand {
	d.Sessions = int(math.Ceil(float64(d.Sessions) * activity))
	return d
}

// WithFreeTiers returns the demand with no price for memory or disk.
func (d Demand) WithFreeTiers() Demand {
	d.TierPrices = config.TierPrices{}
	return d
}

// Option is enough replicas of a configuration to meet a demand.
type Option struct {
	*Configuration
	// Carries is the capacity of a replica, and UsersPerReplica that less the headroom.
	Carries, UsersPerReplica int
	// Replicas includes the spares.
	Replicas, GPUs, Nodes int
	// HostGiB and DiskGiB are the whole fleet's tiers, and the two others those of its fullest node.
	HostGiB, DiskGiB, NodeGiB, NodeDiskGiB float64
	// Used is the cost of the replicas' own GPUs, and Whole that of their nodes. Paid is the one that it is ranked by.
	Used, Whole, Paid Cost
	// Loaded has the figures of a replica with its share of the sessions, once somebody has predicted them.
	Loaded *summary.Summary

	offer
}

// Cost is that of some GPUs. The amounts are nil where those have no price. A month's include the fleet's tiers.
type Cost struct {
	GPUs         int      `json:"gpus"`
	GPUsPerHour  *float64 `json:"gpu_cost_per_hour"`
	PerMonth     *float64 `json:"cost_per_month"`
	PerUserMonth *float64 `json:"cost_per_user_month"`
	// Monthly gives a month's amount at any price.
	Monthly Charge `json:"-"`
}

// Buy works out the fleet if each replica of a configuration has some capacity. It reports false if that is none,
// or if a node would need too much memory or disk.
func (d Demand) Buy(c *Configuration, capacity int) (*Option, bool) {
	tp, node := c.GPUs(), d.Nodes[c.Hardware]
	o := &Option{Configuration: c, Carries: capacity, UsersPerReplica: max(1, int(float64(capacity)*(1-d.Headroom)+1e-9))}
	o.Replicas = divideUp(d.Sessions, o.UsersPerReplica) + d.Spares
	replicasPerNode, nodesPerReplica := max(1, node.GPUs/tp), divideUp(tp, node.GPUs)
	o.GPUs = o.Replicas * tp
	o.Nodes = divideUp(o.Replicas, replicasPerNode) * nodesPerReplica
	inNode := float64(min(o.Replicas, replicasPerNode)) / float64(nodesPerReplica)
	o.HostGiB, o.NodeGiB = float64(o.Replicas)*c.Offload.DRAM, inNode*c.Offload.DRAM
	o.DiskGiB, o.NodeDiskGiB = float64(o.Replicas)*c.Offload.NVMe, inNode*c.Offload.NVMe

	o.Used, o.Whole = d.costOf(o, o.GPUs), d.costOf(o, o.Nodes*node.GPUs)
	o.Paid = o.Used
	if d.WholeNodes {
		o.Paid = o.Whole
	}
	o.offer = offer{users: float64(d.Sessions), takes: float64(o.Paid.GPUs), memory: o.HostGiB + o.DiskGiB, gpus: o.GPUs}
	if d.IsPriced() {
		o.takes = *o.Paid.PerMonth
	}
	return o, capacity > 0 && o.NodeGiB <= node.MemoryGiB && o.NodeDiskGiB <= node.DiskGiB
}

func (d Demand) costOf(o *Option, gpus int) Cost {
	c := Cost{GPUs: gpus, Monthly: NewCharge(o.Hardware, float64(gpus)*HoursPerMonth, d.PerMonth(o.HostGiB, o.DiskGiB))}
	if price := d.Prices.Of(o.Hardware); price > 0 {
		c.GPUsPerHour = new(float64(gpus) * price)
		c.PerMonth = new(c.Monthly.At(d.Prices))
		c.PerUserMonth = new(*c.PerMonth / float64(d.Users))
	}
	return c
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// IsPriced reports whether every kind of hardware has a price, so that fleets are ranked by their cost.
func (d Demand) IsPriced() bool {
	for hardware := range d.Nodes {
		if d.Prices.Of(hardware) == 0 {
			return false
		}
	}
	return true
}

// Beats reports whether the option is the better one to buy.
func (o *Option) Beats(other *Option) bool { return o.compare(other.offer) > 0 }

// TakesUpTo reports whether it takes at most so many times the money of another, or without prices its GPUs.
func (o *Option) TakesUpTo(times float64, other *Option) bool { return o.takes <= times*other.takes }

// Load is the sessions on the fullest replica, while the spares stand by.
func (o *Option) Load(d Demand) int { return divideUp(d.Sessions, o.Replicas-d.Spares) }

// Options lists the fleets that meet a demand, the best first. Of equal ones, that with more to spare comes first.
func (a *Answer) Options(d Demand) []*Option {
	var options []*Option
	for _, c := range a.Configurations {
		if o, ok := d.Buy(c, c.Capacity.Met); ok && !c.isUseless() {
			options = append(options, o)
		}
	}
	slices.SortStableFunc(options, func(a, b *Option) int {
		return cmp.Or(b.compare(a.offer), cmp.Compare(b.Replicas*b.UsersPerReplica, a.Replicas*a.UsersPerReplica))
	})
	return options
}

// isUseless is true of memory that gains nothing. It is not worth buying, even if its run came out a little ahead.
func (c *Configuration) isUseless() bool {
	return c.Effect == capacity.NoGain && c.Baseline.Capacity.Met > 0
}

// Saving is what offload is worth.
type Saving struct {
	// Without is the best fleet that has no offload. With is the best that has, and is nil unless it takes fewer
	// GPUs, or cheaper ones.
	Without, With *Option
	// BreakEven is the price of a GiB for a month up to which some offload pays. It is nil without prices.
	BreakEven *float64
}

// SavingOf holds the options with offload against the best without. Without is nil if none meets the SLO.
func SavingOf(options []*Option, d Demand) Saving {
	var s Saving
	i := slices.IndexFunc(options, func(o *Option) bool { return o.HostGiB == 0 })
	if i < 0 {
		return s
	}
	s.Without = options[i]
	for _, o := range options {
		saved := float64(s.Without.Paid.GPUs - o.Paid.GPUs)
		if d.IsPriced() {
			saved = (*s.Without.Paid.GPUsPerHour-*o.Paid.GPUsPerHour)*HoursPerMonth - d.PerMonth(0, o.DiskGiB)
		}
		if o.HostGiB == 0 || saved <= 0 {
			continue
		}
		s.With = cmp.Or(s.With, o)
		if d.IsPriced() && (s.BreakEven == nil || saved/o.HostGiB > *s.BreakEven) {
			s.BreakEven = new(saved / o.HostGiB)
		}
	}
	return s
}

// Leaders returns the best option, and the first on each other kind of GPU that serves the same model.
func Leaders(options []*Option) []*Option {
	var leaders []*Option
	seen := map[string]bool{}
	for _, o := range options {
		if o.Model == options[0].Model && !seen[o.Hardware] {
			leaders = append(leaders, o)
			seen[o.Hardware] = true
		}
	}
	return leaders
}

// Ends returns an option's fleets at the good and at the bad end of its range. Both are nil if it has no range, and
// most also if a replica might not carry one user.
func (d Demand) Ends(o *Option) (fewest, most *Option) {
	if o.Range == nil {
		return nil, nil
	}
	fewest, _ = d.Buy(o.Configuration, o.Range.High)
	if o.Range.Low > 0 {
		most, _ = d.Buy(o.Configuration, o.Range.Low)
	}
	return fewest, most
}

// RivalsOf returns the leaders whose range overlaps the best one's.
func (d Demand) RivalsOf(options []*Option) []*Option {
	return slices.DeleteFunc(Leaders(options)[1:], func(o *Option) bool {
		lower, upper := d.overlap(options[0], o)
		return lower.takes > upper.takes
	})
}

// overlap returns the other's fleet at its best, and the best one's at its worst. Their ranges overlap if the first
// takes no more than the second. If the worst has no bound they always do, and one fleet is returned for both.
func (d Demand) overlap(best, other *Option) (lower, upper *Option) {
	_, worst := d.Ends(best)
	if best.Range != nil && worst == nil {
		return best, best
	}
	fewest, _ := d.Ends(other)
	return cmp.Or(fewest, other), cmp.Or(worst, best)
}

// Picks are those of some options that are the best at some prices. It is nil if all prices are known.
func (d Demand) Picks(options []*Option) []Pick[*Option] {
	if d.IsPriced() {
		return nil
	}
	return picksAmong(options, func(o *Option) bid { return bid{o.offer, o.Paid.Monthly} })
}

// ChallengersOf is RivalsOf for prices that are not known yet.
func (d Demand) ChallengersOf(options []*Option) []Challenger[*Option] {
	var challengers []Challenger[*Option]
	for _, o := range Leaders(options)[1:] {
		lower, upper := d.overlap(options[0], o)
		challengers = append(challengers, Challenger[*Option]{o, Limit{lower.Paid.Monthly, upper.Paid.Monthly}})
	}
	return challengers
}
