package sweep

import (
	"fmt"
	"slices"
	"strings"

	"reprise/internal/config"
	"reprise/internal/engine/spec"
	"reprise/internal/recipe"
	"reprise/internal/secret"
	"reprise/internal/system"
)

// The engines' flags that set what a cell states too.
var (
	poolFlags = []string{
		"--num-gpu-blocks-override", "--kv-tokens", "--kv-cache-memory", "--kv-cache-memory-bytes", "--max-total-tokens",
	}
	tpFlags      = []string{"--tensor-parallel-size", "-tp", "--tp", "--tp-size"}
	moreGPUFlags = []string{
		"--data-parallel-size", "-dp", "--dp", "--dp-size", "--pipeline-parallel-size", "-pp", "--pp", "--pp-size",
	}
)

// hasArg reports whether the user's own arguments have one of the flags.
func (c *Cell) hasArg(flags []string) bool {
	return slices.ContainsFunc(c.Launch.Flags(), func(f recipe.Flag) bool {
		return f.IsOwn && slices.Contains(flags, f.Name)
	})
}

// HasOwnPool reports whether the user chose the size of the GPU pool.
func (c *Cell) HasOwnPool() bool { return c.Section.KVCache > 0 || c.hasArg(poolFlags) }

// Check refuses cells whose results would not be what their labels say. It is for cells that are about to run,
// so that it never stands in the way of reading stored ones.
func Check(cells []*Cell) error {
	var p config.Problems
	for _, server := range ByServer(cells) {
		c, s := server[0], server[0].Section
		p.Origins = s.Origins
		if c.Launch == nil {
			continue
		}
		p.If(s.Precision == "fp4" && c.Precision != string(spec.FP4), "precision",
			"%s has %s weights, and fp4 does not quantise them; name an FP4 checkpoint", c.Model, c.Precision)
		p.If(s.KVCache > 0 && c.hasArg(poolFlags), "kv-cache", "`args` sets the GPU pool too; keep one of them")
		p.If(c.hasArg(moreGPUFlags) && c.Replicas() > 1, "args", "changes how many GPUs a replica has; leave it out")
		p.If(c.hasArg(tpFlags), "args", "sets the tensor parallelism, which is the cell's; use a key like tp8")
		p.If(c.hasArg(moreGPUFlags) && s.Count() == 0, "args",
			"changes how many GPUs the server has; use `dp`, or give their count with `gpus`")
		p.If(c.GPUs() != c.TP*c.Replicas() && s.Recipe == "" && !c.hasArg(moreGPUFlags), "gpus",
			"the server that reprise starts at TP %d has that many GPUs, not %d; leave it out", c.TP, c.GPUs())
	}
	return p.Err()
}

// CheckSecrets refuses cells that come from stored settings, and need a secret that was not stored.
func CheckSecrets(env *system.Env, cells []*Cell) error {
	var p config.Problems
	for _, server := range ByServer(cells) {
		c := server[0]
		if c.Predicted {
			continue
		}
		for name, value := range c.Section.Environment() {
			if value == secret.Mask && c.Launch != nil {
				env.SayOnce("warning: %s is not set here, so the server starts without it", name)
			}
		}
		for _, name := range c.Section.Masked() {
			remedy := "give the setting again as a flag"
			switch name {
			case "env":
				remedy = "set that variable in the environment"
			case "args":
				remedy = "give the sweep's own file and flags again, or put the secret there"
			}
			p.Add(c.Section.Origins.Errorf(name, "has *** in the place of a secret; %s", remedy))
		}
	}
	return p.Err()
}

// Warnings names what would make a comparison of these cells mislead.
func Warnings(cells []*Cell) []string {
	var warnings []string
	servers := ByServer(cells)
	for _, server := range servers {
		if server[0].Launch == nil {
			continue
		}
		for _, warning := range server[0].warnings(servers) {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

func (c *Cell) warnings(servers [][]*Cell) []string {
	var warnings []string
	warn := func(applies bool, format string, args ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	var small []string
	for _, other := range servers {
		if other[0].Layout() == c.Layout() && other[0].isBelowPool() {
			small = append(small, other[0].Offload.Label)
		}
	}
	o, asked := c.Offload, string(c.Section.Precision)
	warn(c.isBelowPool(),
		"tp%d: offload %s: below the GPU pool of about %.0f GiB. A host tier holds copies of what the GPU has, "+
			"so one smaller than that pool adds almost nothing; try %.0f or more.",
		c.TP, strings.Join(small, ", "), c.poolInTier, 2*c.poolInTier/spec.UsableShare(o.Backend))
	warn(o.DRAM > 0 && c.poolGiB == 0 && !c.hasArg(poolFlags),
		"The GPU pool of %s is not known before it runs. A host tier below the GPU pool adds almost nothing, and a "+
			"connector can change the pool's size; `kv_cache` pins it, and each run records what it got.", c.Model)
	warn(o.Weights > 0,
		"{weights: N} moves model weights and not KV cache: the GPU pool grows, and every step is slower.")
	warn(o.NVMe > 0 && o.Backend == "native" && c.Engine == "vllm",
		"vLLM's own disk tier has no size limit, so it may write more than `nvme` to %s.", o.Path)
	warn(c.Launch.Needs != "",
		"The %s arms need %s. Run the other arms on the same versions, with one `image` for all, "+
			"or the versions are compared too.", o.Backend, c.Launch.Needs)
	warn(o.Backend == "lmcache",
		"LMCache evicts from 80%% full, by a fifth, so it uses only 64 to 80%% of `dram`. "+
			"Give it about 1.4 times the size of a native tier to compare the two.")
	warn(o.DRAM > 0 && c.tierCopies > 1,
		"tp%d: offload %s keeps this model's latent cache once for each rank, so it holds 1/%.0f of the tokens "+
			"that vLLM's native tier of that size holds on NVIDIA GPUs.", c.TP, o.Label, c.tierCopies)
	warn(asked != "" && asked != c.Precision, PrecisionNote, asked, c.Precision)
	return warnings
}

// PrecisionNote is for a setting precision that is not the checkpoint's. It takes the two.
const PrecisionNote = "Precision %s sets only the type of the KV cache. The weights, and so the label, are %s."

func (c *Cell) isBelowPool() bool {
	o := c.Offload
	return c.Launch != nil && o.DRAM > 0 && max(o.DRAM*spec.UsableShare(o.Backend), o.NVMe) <= c.poolInTier && !c.hasArg(poolFlags)
}
