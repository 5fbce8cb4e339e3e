package engine

import "math"

// Cost gives the time of a step, in seconds. The matrix multiplications take the longer of their arithmetic
// and of reading the weights; attention comes on top.
type Cost struct {
	Step  float64 `json:"step_s"`  // fixed
	Token float64 `json:"token_s"` // arithmetic for each token computed
	// Weights is for reading those that every token needs, and Experts for all the routed ones,
	// of which a token picks ExpertShare.
	Weights     float64 `json:"weights_s"`
	Experts     float64 `json:"experts_s"`
	ExpertShare float64 `json:"expert_share"`
	// Pair is prefill attention, for each token and each one before it.
	Pair float64 `json:"pair_s"`
	// Context is decode attention, for each token of context read.
	Context float64 `json:"context_s"`
}

// work is what one step computes.
type work struct {
	tokens         int
	pairs, context float64
}

// add counts n tokens that follow so many computed ones.
func (w *work) add(computed, n int) {
	if w.tokens += n; n == 1 {
		w.context += float64(computed + 1)
	} else {
		w.pairs += float64(n) * (float64(computed) + float64(n+1)/2)
	}
}

// base is all of a step's time but its decode attention.
func (c *Cost) base(w *work) float64 {
	read := c.Weights
	if c.Experts > 0 {
		read += c.Experts * (1 - math.Pow(1-c.ExpertShare, float64(w.tokens)))
	}
	return c.Step + max(c.Token*float64(w.tokens), read) + c.Pair*w.pairs
}

// after is when a step ends that starts at now. The conversion keeps the compiler from fusing the operations,
// which would round differently from one processor to another.
func (c *Cost) after(now, base, context float64) float64 {
	return now + (base + float64(c.Context*context))
}
