package summary

import (
	"fmt"
	"math"

	"reprise/internal/base/format"
	"reprise/internal/store"
)

// edgeShare is the share of the window's requests that were in flight at one of its ends. Engines book a request
// at different moments, so counts may differ by that much.
func (b *Builder) edgeShare(s *Summary) float64 {
	if b.run.Settings.Duration == 0 && b.run.State == store.Complete && !b.torn {
		return 0
	}
	return or(ratio(b.run.PeakInFlight, s.Requests.OK), 1)
}

// distrustImportedHits gives up the replies' counts if any has more cached tokens than its prompt. Another tool may
// have counted the two in different ways. In a run of ours that is the server's fault, and makes the run invalid.
func (b *Builder) distrustImportedHits() {
	if b.imported() && b.hitsOverPrompt > 0 {
		b.cacheReported = false
		b.contradiction = format.Plural(b.hitsOverPrompt, "request") + " had more cached tokens than prompt tokens"
	}
}

// takeCountedHits reads hit rates off the server's counters, unless those count other tokens than the prompts'.
func (b *Builder) takeCountedHits(s *Summary) {
	grew := b.scrapes.increase
	lookups, hits := grew[store.LookedUp], grew[store.PromptGPU]+grew[store.PromptOffload]
	prompts := grew[store.PromptTokens]
	if prompts == 0 && b.imported() {
		prompts = float64(s.Tokens.Input)
	}
	switch slack := 1.25 + b.edgeShare(s); {
	case prompts > 0 && lookups > slack*prompts:
		b.contradiction = fmt.Sprintf("The server counted %s cache lookups for %s prompt tokens, "+
			"as it does when waiting requests are looked up again", format.Count(int(lookups)), format.Count(int(prompts)))
		return
	case lookups > 0 && hits > 1.01*lookups:
		b.contradiction = fmt.Sprintf("The server counted %s cache hits among %s tokens",
			format.Count(int(hits)), format.Count(int(lookups)))
		return
	}
	if gpu := grew.Get(store.PromptGPU); gpu != nil {
		s.Cache.GPUHitRate = ratio(*gpu, lookups)
	}
	if offload := grew.Get(store.PromptOffload); offload != nil {
		s.Cache.OffloadHitRate = ratio(*offload, lookups)
	}
	if s.Cache.HitRate != nil || s.Cache.GPUHitRate == nil {
		return
	}
	s.Cache.HitRate = ratio(hits, lookups)
	for _, rates := range []*Rates{&s.Throughput.Rates, s.PerGPU} {
		if rates != nil && rates.Input != nil {
			rates.UncachedInput = new(*rates.Input * max(0, 1-*s.Cache.HitRate))
		}
	}
}

// judgeHits says where the sources of the hit rate contradict each other, or the ideal.
func (b *Builder) judgeHits(v *Verdict, s *Summary) {
	c, text := s.Cache, b.contradiction
	hitRate, counted := or(c.HitRate, 0), or(c.GPUHitRate, 0)+or(c.OffloadHitRate, 0)
	// A server may keep the template, and the ideal of real text is an estimate.
	slack := 0.05 + or(ratio(b.templateTokens, s.Tokens.Input), 0)
	if !b.cacheReported {
		slack += b.edgeShare(s)
	}
	switch {
	case text != "":
	case c.IdealHitRate != nil && hitRate > *c.IdealHitRate+slack && !v.Has(ImpossibleHits):
		text = fmt.Sprintf("The hit rate of %.1f%% is above the %.1f%% that the traces allow, "+
			"so the cache was warm, others use it, or its counts are wrong", 100*hitRate, 100**c.IdealHitRate)
	case b.cacheReported && c.HitRate != nil && c.GPUHitRate != nil && !v.Has(ForeignTraffic) &&
		math.Abs(counted-hitRate) > CliffLoss+b.edgeShare(s):
		text = fmt.Sprintf("The replies give a hit rate of %.1f%%, and the server's counters %.1f%%",
			100*hitRate, 100*counted)
	default:
		return
	}
	v.Add(ContradictoryHits, "%s. The cache is not diagnosed from such figures.", text)
}

// blockSize is the server's own, or else the largest that divides all its counts. A hybrid model's label names
// the smallest of several blocks, so a larger size is taken where the counts show it.
func (b *Builder) blockSize(server *Metrics) int {
	const largest, fewestCounts = 8192, 4
	var divisor int32
	distinct := map[int32]bool{}
	for _, r := range b.reuses {
		for n := r.cached; n > 0; {
			divisor, n = n, divisor%n
		}
		if r.cached > 0 && len(distinct) < fewestCounts {
			distinct[r.cached] = true
		}
	}
	// With few counts a multiple would pass, and hide real losses.
	size := max(1, min(divisor&-divisor, 256))
	if label := or(server.Mean(store.BlockSize), 0); label >= 1 && label <= math.MaxInt32 {
		size = int32(label)
	}
	hits, explained := 0, 0
	for _, r := range b.reuses {
		missed := r.ideal - r.cached
		if r.cached > 0 {
			hits++
		}
		if r.cached > 0 && missed > size+r.template && missed < divisor {
			explained++
		}
	}
	if len(distinct) == fewestCounts && divisor <= largest && 4*explained >= hits {
		return int(divisor)
	}
	return int(size)
}
