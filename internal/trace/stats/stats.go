// Package stats describes the load that a corpus holds.
package stats

import (
	"reprise/internal/prefix"
	"reprise/internal/trace"
)

// Totals are sums over the requests of a corpus, as recorded.
type Totals struct {
	Traces            int      `json:"traces"`
	Requests          int      `json:"requests"`
	Subagents         int      `json:"subagents"`
	InputTokens       int64    `json:"input_tokens"`
	OutputTokens      int64    `json:"output_tokens"`
	MaxInputTokens    int      `json:"max_input_tokens"`
	IdealCachedTokens int64    `json:"ideal_cached_tokens"`
	IdealHitRate      *float64 `json:"ideal_hit_rate"`
}

// Sum adds up the requests that fit a context limit, where 0 is none.
func Sum(c *trace.Corpus, limit int) Totals {
	total := Totals{Traces: len(c.Traces)}
	var shared prefix.Tree[struct{}]
	for _, t := range c.Traces {
		total.Subagents += len(t.Streams) - 1
		walk(t, &shared, limit, func(r trace.Call, ideal int) {
			total.Requests++
			total.InputTokens += int64(r.In)
			total.OutputTokens += int64(r.Out)
			total.MaxInputTokens = max(total.MaxInputTokens, r.In)
			total.IdealCachedTokens += int64(ideal)
		})
	}
	if total.InputTokens > 0 {
		total.IdealHitRate = new(float64(total.IdealCachedTokens) / float64(total.InputTokens))
	}
	return total
}

// walk visits the requests that fit, in the order they started, each with its ideal cached tokens.
func walk(t *trace.Trace, shared *prefix.Tree[struct{}], limit int, visit func(r trace.Call, ideal int)) {
	history := trace.History{Shared: shared}
	for _, r := range t.ByStart() {
		if r.Fits(limit) {
			visit(r, history.Add(t.Spans(r.Request, trace.Salts{})))
		}
	}
}
