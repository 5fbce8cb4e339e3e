package answer

import (
	"slices"

	"reprise/internal/config"
)

const secondsPerHour = 3600

// Charge is an amount of money that follows the price of a GPU-hour, which a page's reader may give only later.
type Charge struct {
	Hardware string  `json:"hardware"`
	GPUHours float64 `json:"gpu_hours"`
	// Tiers is the money for memory and disk.
	Tiers float64 `json:"tiers"`
	// Among is what the sum is divided by, such as a number of users.
	Among float64 `json:"among"`
}

// NewCharge is one that nobody shares.
func NewCharge(hardware string, gpuHours, tiers float64) Charge {
	return Charge{Hardware: hardware, GPUHours: gpuHours, Tiers: tiers, Among: 1}
}

// Per divides it.
func (c Charge) Per(n float64) Charge {
	c.Among *= n
	return c
}

// At is 0 without a price or a count of GPUs.
func (c Charge) At(prices config.Prices) float64 {
	price := prices.Of(c.Hardware)
	if price == 0 || c.GPUHours == 0 {
		return 0
	}
	return (c.GPUHours*price + c.Tiers) / c.Among
}

// Costs are what a server costs under some load: its GPUs, and its tiers where they have a price.
type Costs struct {
	// Users is the load.
	Users                int
	PerHour, PerUserHour Charge
	// PerMillionOutput is nil if the server wrote nothing.
	PerMillionOutput *Charge
}

// costsOf takes the tokens that the whole server writes in a second.
func costsOf(perHour Charge, users int, output float64) *Costs {
	if perHour.GPUHours == 0 || users == 0 {
		return nil
	}
	c := &Costs{Users: users, PerHour: perHour, PerUserHour: perHour.Per(float64(users))}
	if output > 0 {
		c.PerMillionOutput = new(perHour.Per(secondsPerHour * output / 1e6))
	}
	return c
}

// PriceTiers adds the memory and disk of each result's offload to its costs. That is done before a conclusion is drawn.
func PriceTiers(results []*Result, tiers config.TierPrices) {
	for _, r := range results {
		o, gpus, replicas := r.Cell.Offload, float64(r.Cell.GPUs()), float64(max(1, r.Cell.Main().Replicas))
		r.tiersPerHour = tiers.PerMonth(replicas*o.DRAM+gpus*o.Weights, replicas*o.NVMe) / HoursPerMonth
	}
}

// PerHour is the charge for its GPUs and its tiers.
func (c *Configuration) PerHour() Charge {
	charge := NewCharge(c.Hardware, float64(c.GPUs()), 0)
	if len(c.Results) > 0 {
		charge.Tiers = c.Results[0].tiersPerHour
	}
	return charge
}

// Costs are those at the most users that met the SLO. They are nil without such a run, or a count of GPUs.
func (c *Configuration) Costs() *Costs {
	if c.At == nil {
		return nil
	}
	return costsOf(c.PerHour(), c.Capacity.Met, *c.Output)
}

// Costs are those of one run. They are nil unless it shows that the server carries its users.
func (r *Result) Costs() *Costs {
	if !r.MetSLO() || r.Summary.Throughput.Output == nil {
		return nil
	}
	perHour := NewCharge(r.Cell.Hardware, float64(r.Cell.GPUs()), r.tiersPerHour)
	return costsOf(perHour, *r.Summary.Users, *r.Summary.Throughput.Output)
}

func (c *Configuration) price(prices config.Prices) {
	costs := c.Costs()
	if costs == nil || prices.Of(c.Hardware) == 0 {
		return
	}
	c.CostPerUserHour = new(costs.PerUserHour.At(prices))
	if costs.PerMillionOutput != nil {
		c.CostPerMillionOutput = new(costs.PerMillionOutput.At(prices))
	}
}

// Unpriced returns the configurations that have a capacity but no cost, although prices were given.
func (a *Answer) Unpriced() []*Configuration {
	return slices.DeleteFunc(slices.Clone(a.Configurations), func(c *Configuration) bool {
		return len(a.Prices) == 0 || c.At == nil || c.CostPerUserHour != nil
	})
}
