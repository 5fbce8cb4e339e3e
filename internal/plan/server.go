package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/sweep"
)

// Deploy describes a cell's server as its recipe and `args` set it up. Ignored lists the flags among those
// that are not modelled.
func Deploy(c *sweep.Cell, model spec.Model) (d spec.Deployment, ignored []string, err error) {
	if c.Launch == nil || c.DP > 1 || c.Engine != "vllm" && c.Engine != "sim" {
		return d, nil, errors.New("only vLLM and the simulator can be predicted, without `dp` or `url`")
	}
	o := c.Offload
	d = spec.Deployment{Model: model, TP: c.TP, HostGiB: o.DRAM, DiskGiB: o.NVMe, WeightsGiB: o.Weights, NoPrefix: o.NoPrefix}
	if d.GPU, err = spec.FindGPU(c.Hardware); err != nil {
		return d, nil, err
	}
	processes, _ := c.Launch.Processes(sweep.Site{}.Site)
	args := processes[len(processes)-1].Args
	var blocks, bytes int
	numbers := map[string]*int{"--kv-tokens": &d.KVTokens, "--num-gpu-blocks-override": &blocks, "--kv-cache-memory-bytes": &bytes, "--block-size": &d.BlockSize,
		"--max-model-len": &d.MaxContext, "--max-num-batched-tokens": &d.TokenBudget, "--max-num-seqs": &d.MaxRunning}
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if name = strings.ReplaceAll(name, "_", "-"); !joined && i+1 < len(args) {
			value = args[i+1]
		}
		switch target := numbers[name]; {
		case target != nil:
			if *target, err = strconv.Atoi(value); err != nil || *target < 1 {
				return d, nil, fmt.Errorf("args: %s %q: write a plain whole number, so that it can be predicted", name, value)
			}
		case name == "--kv-cache-dtype" && strings.HasPrefix(value, "fp8"):
			d.Model.KVBytes = 1
		case name == "--kv-cache-dtype":
			d.Model.KVBytes = model.KVBytes
		case strings.HasPrefix(name, "--") && i >= len(args)-len(c.Launch.OwnArgs):
			ignored = append(ignored, name)
		}
	}
	if bytes > 0 && d.KVTokens == 0 {
		server, err := d.Resolve()
		if err != nil {
			return d, nil, err
		}
		d.KVTokens = max(1, int(float64(bytes)/server.GPUBytes))
	}
	if blocks > 0 {
		d.KVTokens = blocks * cmp.Or(d.BlockSize, 64)
	}
	return d, ignored, nil
}
