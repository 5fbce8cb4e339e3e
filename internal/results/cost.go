package results

import "slices"

const secondsPerHour = 3600

// price works out the costs at the most users that met the SLO, from the price of one GPU for an hour.
func (c *Configuration) price(gpuHour float64) {
	if gpuHour == 0 || c.UsersPerGPU == nil {
		return
	}
	c.CostPerUserHour = new(gpuHour / *c.UsersPerGPU)
	if *c.OutputPerGPU > 0 {
		c.CostPerMillionOutput = new(gpuHour / secondsPerHour / *c.OutputPerGPU * 1e6)
	}
}

// Unpriced returns the configurations that have a capacity but no cost, although prices were given.
func (a *Answer) Unpriced() []*Configuration {
	return slices.DeleteFunc(slices.Clone(a.Configurations), func(c *Configuration) bool {
		return len(a.Prices) == 0 || c.At == nil || c.CostPerUserHour != nil
	})
}
