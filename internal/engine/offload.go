package engine

import (
	"math"
	"slices"
)

// transfer is a copy in progress.
type transfer struct {
	tier    *tier
	holds   []hold
	blocks  int
	seconds float64
	end     float64
	// into is the request that waits for a load, and nil for a store.
	into *Request
}

// lookup continues from the GPU's hit through the tiers, and returns where each one's hit ends.
// Unlike the GPU, a tier may supply the whole prompt. Busy means to ask again later.
func (e *Engine) lookup(r *Request, from int) (ends [tierCount]int, busy bool) {
	ends = [tierCount]int{from, from}
	for _, t := range e.tiers {
		var wait bool
		from, wait = t.match(r, from, r.length()/e.BlockSize)
		for i := t.index; i < tierCount; i++ {
			ends[i] = from
		}
		busy = busy || wait
	}
	return ends, busy
}

// load starts the copies that lookup found. The request holds its GPU blocks meanwhile.
func (e *Engine) load(r *Request, from int, ends [tierCount]int, now float64) {
	ready := now
	for _, t := range e.tiers {
		to := ends[t.index]
		// What comes from the disk is offered to the host tier afterwards, as if it had passed through.
		if r.use[t.index].stored = to; to == from {
			continue
		}
		holds, _ := t.touch(r, from, to)
		for _, h := range holds {
			h.first.loads++
		}
		seconds := float64(to-from) * t.LoadSeconds
		t.loadFree = max(t.loadFree, ready) + seconds
		ready = t.loadFree
		job := transfer{tier: t, holds: holds, blocks: to - from, seconds: seconds, end: ready, into: r}
		e.transfers, from = append(e.transfers, job), to
	}
	r.loading = true
}

// store offers the tiers the prompt blocks that a request has computed. Copies begin when the step ends.
func (e *Engine) store(r *Request, stepEnd float64) (complete bool) {
	to := min(r.computed, r.Prompt) / e.BlockSize
	complete = true
	for _, t := range e.tiers {
		if r.use[t.index].stored >= to {
			continue
		}
		if holds, blocks := t.store(r, to); blocks > 0 {
			seconds := float64(blocks) * t.StoreSeconds
			t.storeFree = max(t.storeFree, stepEnd) + seconds
			e.transfers = append(e.transfers, transfer{tier: t, holds: holds, blocks: blocks, seconds: seconds, end: t.storeFree})
		}
		complete = complete && r.use[t.index].stored >= to
	}
	return complete
}

// endTransfers settles the copies that are over by now.
func (e *Engine) endTransfers(now float64) {
	if now < e.nextTransferEnd() {
		return
	}
	e.transfers = slices.DeleteFunc(e.transfers, func(job transfer) bool {
		if job.end > now {
			return false
		}
		traffic := &e.stats.Stored[job.tier.index]
		if job.into != nil {
			traffic, job.into.loading = &e.stats.Loaded[job.tier.index], false
		}
		traffic.Tokens, traffic.Seconds = traffic.Tokens+int64(job.blocks*e.BlockSize), traffic.Seconds+job.seconds
		for _, h := range job.holds {
			h.each(func(s *segment) {
				if job.tier.unpin(s); job.into != nil {
					s.loads--
				} else {
					s.writing = false
				}
			})
		}
		return true
	})
	for _, job := range e.transfers {
		if job.into != nil { // its host part has come, but not yet its disk part
			job.into.loading = true
		}
	}
}

func (e *Engine) nextTransferEnd() float64 {
	next := math.Inf(1)
	for i := range e.transfers {
		next = min(next, e.transfers[i].end)
	}
	return next
}
