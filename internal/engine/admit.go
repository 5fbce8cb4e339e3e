package engine

import "slices"

// admit starts requests in order, and stops at the first that does not fit.
func (e *Engine) admit(now float64) {
	full := func() bool { return e.budget() == 0 || len(e.running) >= e.MaxRunning }
	for i := 0; i < len(e.parked); {
		r := e.parked[i]
		if full() {
			return
		}
		if r.loading {
			i++
			continue
		}
		e.pool.publish(r, r.blocks)
		if e.blocksFor(r.length())-r.blocks > e.pool.free() {
			return
		}
		e.parked = slices.Delete(e.parked, i, i+1)
		r.computed = min(r.computed, r.length()-1) // something must be computed, to get a token
		e.start(r, now)
	}
	for i := 0; i < len(e.waiting) && !full(); {
		r := e.waiting[i]
		taken, fits := e.admitOne(r, now)
		if !fits {
			return
		}
		if taken {
			e.waiting = slices.Delete(e.waiting, i, i+1)
		} else {
			i++
		}
	}
}

// admitOne runs or parks a request, or passes over one whose blocks are being copied.
func (e *Engine) admitOne(r *Request, now float64) (taken, fits bool) {
	found, idle := 0, 0
	if !e.NoPrefix {
		found, idle = e.pool.match(r, (r.length()-1)/e.BlockSize)
	}
	ends, busy := e.lookup(r, found)
	if busy {
		return false, true
	}
	free, loaded := e.pool.free()-idle, ends[disk]-found
	if e.blocksFor(r.length())-found > free || loaded > 0 && loaded > free-e.promised() {
		return false, false
	}
	if r.Preemptions == 0 {
		r.Hits = Hits{found * e.BlockSize, (ends[host] - found) * e.BlockSize, (ends[disk] - ends[host]) * e.BlockSize}
		e.stats.Admitted.add(r)
	}
	e.pool.adopt(r, found)
	r.computed = ends[disk] * e.BlockSize
	if loaded == 0 {
		for i := range r.use {
			r.use[i].stored = 0
		}
		e.start(r, now)
	} else {
		e.pool.grow(r, ends[disk])
		e.load(r, found, ends, now)
		e.parked = append(e.parked, r)
	}
	return true, true
}

// promised counts the blocks that prefills in progress still need. A load must leave them, since a parked
// request cannot be preempted.
func (e *Engine) promised() (blocks int) {
	for _, r := range e.parked {
		blocks += e.blocksFor(r.length()) - r.blocks
	}
	for _, r := range e.running {
		blocks += e.blocksFor(r.length()) - r.blocks // none for one that decodes
	}
	return blocks
}

func (e *Engine) start(r *Request, now float64) {
	if r.Preemptions == 0 {
		r.Started = now
	}
	e.running = append(e.running, r)
	e.schedule(r, min(r.length()-r.computed, e.budget()))
}
