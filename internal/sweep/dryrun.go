package sweep

import (
	"fmt"
	"slices"
	"strings"
)

// searchSteps is how many runs a capacity search usually takes.
const searchSteps = 8

// Seconds is the time for which a cell's load runs, without the server's start and the priming.
func (c *Cell) Seconds() float64 {
	if c.Users == 0 {
		return searchSteps * (c.Settings.Duration + c.Settings.Warmup)
	}
	return c.Settings.Duration + c.Settings.Warmup
}

// GPUHours sums Seconds over the cells' GPUs.
func GPUHours(cells []*Cell) (hours float64) {
	for _, c := range cells {
		hours += c.Seconds() * float64(c.TP) / 3600
	}
	return hours
}

// Warnings names what would make a comparison of these cells mislead.
func Warnings(cells []*Cell) (warnings []string) {
	warn := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	small := map[[2]float64][]string{}
	var order [][2]float64
	for _, c := range cells {
		o := c.Offload
		if c.Launch == nil {
			continue
		}
		ownPool := slices.ContainsFunc(c.Launch.OwnArgs, func(arg string) bool {
			return strings.Contains(arg, "blocks-override") || strings.Contains(arg, "kv-tokens") || strings.Contains(arg, "kv-cache-memory") || strings.Contains(arg, "max-total-tokens")
		})
		if key := [2]float64{float64(c.TP), c.PoolInTier}; o.DRAM > 0 && max(o.DRAM, o.NVMe) <= c.PoolInTier && !ownPool && !slices.Contains(small[key], o.Label) {
			if small[key] = append(small[key], o.Label); len(small[key]) == 1 {
				order = append(order, key)
			}
		}
		if o.DRAM > 0 && c.PoolGiB == 0 && !ownPool {
			warn("The GPU pool of %s is not known before it runs. A host tier below the GPU pool adds almost nothing, and a connector can change the pool's size; `kv_cache` pins it, and each run records what it got.", c.Model)
		}
		if o.Weights > 0 {
			warn("{weights: N} moves model weights and not KV cache: the GPU pool grows, and every step is slower.")
		}
		if o.NVMe > 0 && o.Backend == "native" && c.Engine == "vllm" {
			warn("vLLM's own disk tier has no size limit, so it may write more than `nvme` to %s.", o.Path)
		}
		if c.Launch.Needs != "" {
			warn("The %s arms need %s. Run the other arms on the same versions, with one `image` for all, or the versions are compared too.", o.Backend, c.Launch.Needs)
		}
	}
	for _, key := range order {
		warn("tp%.0f: offload %s: below the GPU pool of about %.0f GiB. A host tier holds copies of what the GPU has, so one smaller than that pool adds almost nothing; try %.0f or more.",
			key[0], strings.Join(small[key], ", "), key[1], 2*key[1])
	}
	return warnings
}
