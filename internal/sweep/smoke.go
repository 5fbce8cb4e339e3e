package sweep

import (
	"cmp"
	"fmt"

	"reprise/internal/record"
	"reprise/internal/summary"
	"reprise/internal/trace"
)

// SmokeTrace sends a prompt, then enough others to push it out of a GPU pool of so many tokens, then the first
// again. The last is then the only request that can hit.
func SmokeTrace(pool, context int) *trace.Corpus {
	const block = 64
	size := max(block, min(cmp.Or(context, 1<<30)/2, cmp.Or(pool, 8192)/8, 32768)/block*block)
	var requests []trace.Request
	add := func(n int) {
		blocks := []trace.Run{{First: uint64(n) << 20, Len: uint32(size / block)}}
		requests = append(requests, trace.Request{Start: float64(len(requests)), In: size + 1, Out: 1, Blocks: blocks})
	}
	for n := 0; n == 0 || pool > 0 && (n-2)*size < pool; n++ {
		add(n)
	}
	add(0)
	return trace.NewCorpus([]*trace.Trace{{ID: "smoke", BlockSize: block, Streams: []trace.Stream{{Requests: requests}}}})
}

// JudgeSmoke says which tier answered the last request of a smoke trace, and whether the cell should have it so.
func JudgeSmoke(c *Cell, s *summary.Summary, last *record.Request, evicted bool) (answer string, ok bool) {
	if !s.Verdict.Valid {
		return s.Verdict.Findings[0].Message, false
	}
	grew := func(f record.Field) float64 { return *cmp.Or(s.Server.Grew(f), new(0.0)) }
	half, tier := float64(last.Input)/2, "no tier: it was computed again"
	switch {
	case grew(record.PromptDisk) > half:
		tier = "the disk tier"
	case grew(record.PromptOffload) > half:
		tier = "the host tier"
	case last.Cached != nil && float64(*last.Cached) > half && evicted:
		tier = "the cache, though the server does not say which tier"
	case last.Cached != nil && float64(*last.Cached) > half:
		tier = "the GPU's cache, as the pool's size is not known and nothing was pushed out"
	}
	answer = fmt.Sprintf("the repeated prompt of %d tokens was answered by %s (TTFT %.0f ms)", last.Input, tier, *cmp.Or(last.TTFT, new(0.0)))
	switch offloaded := grew(record.PromptOffload) > half; {
	case c.Offload.DRAM > 0 && !offloaded && s.Verdict.Has("offload_too_small"):
		return answer + "; this tier is no larger than the GPU pool, so it cannot help", false
	case c.Offload.DRAM > 0 && !offloaded:
		return answer + "; no offload hit was shown, so see the server's log", false
	case c.Offload.NVMe > 0 && grew(record.DiskWriteBytes)+grew(record.PromptDisk)+*cmp.Or(s.Server.Mean(record.DiskUsedBytes), new(0.0)) == 0:
		return answer + "; the server's metrics show nothing written to the disk tier", c.Engine == "sglang" // which has no such metric
	}
	return answer, true
}
