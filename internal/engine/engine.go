package engine

import "slices"

// Config describes an engine.
type Config struct {
	BlockSize int
	// Blocks is the GPU pool, less the one block that vLLM reserves.
	Blocks      int
	TokenBudget int // for one step
	MaxRunning  int
	// NoPrefix turns prefix caching off, and with it the tiers.
	NoPrefix   bool
	Host, Disk TierConfig
	Cost       Cost
}

// Engine is one scheduler with its caches.
type Engine struct {
	Config
	pool  pool
	tiers []*tier

	// parked requests hold GPU blocks and wait for a load, or to run after it.
	running, parked, waiting []*Request
	// finished requests have not refreshed their blocks in the tiers yet.
	finished  []*Request
	transfers []transfer

	batch  []*Request
	work   work
	output []*Request
	stats  Stats
}

// New returns an engine with empty caches.
func New(cfg Config) *Engine {
	e := &Engine{Config: cfg}
	e.pool.init()
	e.pool.empty = cfg.Blocks
	for index, tc := range [tierCount]TierConfig{cfg.Host, cfg.Disk} {
		if tc.Blocks > 0 && !cfg.NoPrefix {
			t := &tier{TierConfig: tc, index: index}
			t.init()
			e.tiers = append(e.tiers, t)
		}
	}
	return e
}

// Tokens is the size of the GPU pool. A request with more, reply included, could never end.
func (c *Config) Tokens() int { return c.Blocks * c.BlockSize }

// Add queues a request for the next step. It must fit the pool.
func (e *Engine) Add(r *Request) {
	if r.Prompt < 1 || r.Reply < 1 || r.Prompt+r.Reply > e.Tokens() {
		panic("engine: a request that can never end")
	}
	e.waiting = append(e.waiting, r)
}

// Cancel drops a request, wherever it is.
func (e *Engine) Cancel(r *Request) {
	if r.gone {
		return
	}
	for _, list := range []*[]*Request{&e.running, &e.parked, &e.waiting} {
		*list = slices.DeleteFunc(*list, func(other *Request) bool { return other == r })
	}
	r.computed = 0 // there is nothing left to offer
	e.retire(r)
}

func (e *Engine) retire(r *Request) {
	r.gone = true
	e.pool.release(r)
	if len(e.tiers) > 0 {
		e.finished = append(e.finished, r)
	}
}

// Step is what a call to Engine.Step did.
type Step struct {
	// End is when to call again. If the engine was idle, that is when a copy ends or +Inf,
	// and the driver calls sooner if a request arrives or is cancelled.
	End  float64
	Idle bool
	// Output lists the requests that have a new token at End. It is valid until the next call.
	Output []*Request
}

// Step runs the step that starts now. If only decoding follows, it also runs the steps that start before
// horizon, which is the next time at which the driver has something to add or to look at.
func (e *Engine) Step(now, horizon float64) Step {
	e.endTransfers(now)
	e.batch, e.work, e.output = e.batch[:0], work{}, e.output[:0]
	preempted := e.serveRunning()
	decodeOnly := !preempted && e.work.tokens == len(e.running)
	if !preempted {
		e.admit(now)
	}
	base := e.Cost.base(&e.work)
	end := now
	if len(e.batch) > 0 {
		end = e.Cost.after(now, base, e.work.context)
	}
	settled := e.offer(end)
	if len(e.batch) == 0 {
		if preempted {
			return Step{End: now}
		}
		return Step{End: e.nextTransferEnd(), Idle: true}
	}
	// With a request in the queue, the next step may decide otherwise if a load is under way.
	if decodeOnly && settled && e.work.tokens == len(e.running) && (len(e.waiting) == 0 || len(e.parked) == 0 && len(e.transfers) == 0) {
		end = e.jump(end, min(horizon, e.nextTransferEnd()), base)
	}
	e.emit()
	return Step{End: end, Output: e.output}
}

func (e *Engine) blocksFor(tokens int) int { return (tokens + e.BlockSize - 1) / e.BlockSize }

// advance gives a request blocks for n more tokens. They are shared at once, before they are computed.
func (e *Engine) advance(r *Request, n int) {
	if r.computed += n; r.computed > r.blocks*e.BlockSize {
		e.pool.grow(r, e.blocksFor(r.computed))
	}
	if r.computed >= (r.keyed+1)*e.BlockSize && !e.NoPrefix {
		e.pool.publish(r, r.computed/e.BlockSize)
	}
}

func (e *Engine) schedule(r *Request, n int) {
	e.work.add(r.computed, n)
	e.advance(r, n)
	e.batch = append(e.batch, r)
}

func (e *Engine) budget() int { return e.TokenBudget - e.work.tokens }

func (e *Engine) serveRunning() (preempted bool) {
	for i := 0; i < len(e.running) && e.budget() > 0; i++ {
		r := e.running[i]
		n := min(r.length()-r.computed, e.budget())
		for r.computed+n > (r.blocks+e.pool.free())*e.BlockSize {
			last := len(e.running) - 1
			victim := e.running[last]
			e.running, e.waiting = e.running[:last], slices.Insert(e.waiting, 0, victim)
			e.pool.release(victim)
			victim.computed, preempted = 0, true
			victim.Preemptions++
			e.stats.Preemptions++
			if victim == r {
				return true
			}
		}
		e.schedule(r, n)
	}
	return preempted
}

// offer stores the step's new blocks in the tiers. It reports whether nothing is left to try again.
func (e *Engine) offer(stepEnd float64) (settled bool) {
	if len(e.tiers) == 0 {
		return true
	}
	settled = true
	for _, r := range e.batch {
		settled = e.store(r, stepEnd) && settled
	}
	for _, r := range e.finished {
		e.store(r, stepEnd)
	}
	for _, r := range e.finished {
		for _, t := range e.tiers {
			t.refresh(r)
		}
	}
	clear(e.finished)
	e.finished = e.finished[:0]
	return settled
}

// jump runs further decode steps after one that ends at end, and returns when the last of them ends.
// It stops at a request's last token and before blocks could run out, so it makes no decision.
func (e *Engine) jump(end, horizon, base float64) float64 {
	// Each request takes at most one block in every BlockSize steps.
	most := e.pool.free() / len(e.batch) * e.BlockSize
	for _, r := range e.batch {
		if r.Generated == 0 || r.computed < r.length() {
			return end // a first token is an event, and so is the end of a recompute
		}
		most = min(most, r.Reply-r.Generated-1)
	}
	steps := 0
	for context := e.work.context; steps < most && end < horizon; steps++ {
		context += float64(len(e.batch))
		end = e.Cost.after(end, base, context)
	}
	for _, r := range e.batch {
		r.Generated += steps
		e.advance(r, steps)
	}
	e.stats.Generated += int64(steps * len(e.batch))
	return end
}

// emit gives a token to each request whose prompt is all computed.
func (e *Engine) emit() {
	anyDone := false
	for _, r := range e.batch {
		if r.computed < r.length() {
			continue
		}
		if r.Generated++; r.Generated == 1 {
			e.stats.Prefilled.add(r)
		}
		e.stats.Generated++
		if e.output = append(e.output, r); r.Done() {
			e.stats.Finished++
			e.retire(r)
			anyDone = true
		}
	}
	if anyDone {
		e.running = slices.DeleteFunc(e.running, (*Request).Done)
	}
}
