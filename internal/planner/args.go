package planner

import (
	"fmt"
	"strconv"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/recipe"
)

// applyArgs reads the engine's flags that are modelled, and names those of the user's that are not.
func (m *Modeller) applyArgs(d *spec.Deployment, launch *recipe.Launch) error {
	numbers := map[string]*int{
		"--kv-tokens":               &d.KVTokens,
		"--num-gpu-blocks-override": &d.PoolBlocks,
		"--kv-cache-memory-bytes":   &d.PoolBytes,
		"--block-size":              &d.BlockSize,
		"--max-model-len":           &d.MaxContext,
		"--max-num-batched-tokens":  &d.TokenBudget,
		"--max-num-seqs":            &d.MaxRunning,
		// SGLang's names:
		"--max-total-tokens":     &d.KVTokens,
		"--page-size":            &d.BlockSize,
		"--context-length":       &d.MaxContext,
		"--chunked-prefill-size": &d.TokenBudget,
		"--max-running-requests": &d.MaxRunning,
	}
	ownKVBytes := d.Model.KVBytes
	var unmodelled []string
	for _, flag := range launch.Flags() {
		var err error
		switch {
		case numbers[flag.Name] != nil:
			*numbers[flag.Name], err = wholeNumber(flag.Value)
		case flag.Name == "--prefix-cache-retention-interval":
			d.Retention, err = spec.ParseRetention(flag.Value)
		case flag.Name == "--kv-cache-dtype" && strings.HasPrefix(flag.Value, "fp8"):
			d.Model.KVBytes = 1
		case flag.Name == "--kv-cache-dtype":
			d.Model.KVBytes = ownKVBytes
		case flag.IsOwn:
			unmodelled = append(unmodelled, flag.Name)
		}
		if err != nil {
			return fmt.Errorf("args: %s %w", flag.Name, err)
		}
	}
	if len(unmodelled) > 0 {
		m.Env.SayOnce("these args are not modelled: %s", strings.Join(unmodelled, " "))
	}
	return nil
}

func wholeNumber(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q: write a plain whole number, so that it can be predicted", text)
	}
	return number, nil
}
