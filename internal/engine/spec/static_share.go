package spec

import (
	"fmt"
	"strconv"
)

// StaticShareFlag is SGLang's, for the share of a GPU's memory that holds the weights and the KV cache.
const StaticShareFlag = "--mem-fraction-static"

// SetStaticShare takes the value of StaticShareFlag. It replaces the GPU with a changed copy.
func (d *Deployment) SetStaticShare(text string) error {
	share, err := strconv.ParseFloat(text, 64)
	isShare := share > 0 && share <= 1
	if err != nil || !isShare {
		return fmt.Errorf("%q is no share of the memory; write one like 0.85", text)
	}
	// The usual share of this much memory is the given share of the real one, which still decides the budget.
	d.TokenBudget = d.tokenBudget()
	d.GPU.Memory *= share / sglangShare
	return nil
}
