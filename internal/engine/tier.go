package engine

// The offload tiers, in the order of lookup.
const (
	host = iota
	disk
	tierCount
)

// TierConfig describes an offload tier. With no blocks, it is off.
type TierConfig struct {
	Blocks int
	// LoadSeconds and StoreSeconds are for one block. Each direction serves one copy at a time.
	LoadSeconds, StoreSeconds float64
}

// tier is host memory or disk. All its segments are in the order of eviction, by rank; those being copied
// have a ref and are passed over.
type tier struct {
	segments
	TierConfig
	index        int
	used, pinned int
	ranks        int
	// loadFree and storeFree are when each direction has finished what it was given.
	loadFree, storeFree float64
}

// tierUse is what a request has done with a tier.
type tierUse struct {
	rank     int
	stored   int // leading blocks that need no more offering
	from, to int // the blocks that it loaded or offered, which it refreshes at its end
}

// match returns how far the tier has the request's blocks, and whether some are still being copied.
func (t *tier) match(r *Request, from, limit int) (end int, busy bool) {
	end = t.scan(r, from, limit, func(s *segment, _ stretch) bool {
		// Waiting for a disk that is minutes behind would cost more than computing.
		if s == nil || s.writing && t.index == disk {
			return false
		}
		busy = busy || s.writing || s.loads > 0
		return true
	})
	return end, busy
}

func (t *tier) pin(s *segment) hold {
	if s.refs++; s.refs == 1 {
		t.pinned += s.size()
	}
	return hold{s, s.to}
}

func (t *tier) unpin(s *segment) {
	if s.refs--; s.refs == 0 {
		t.pinned -= s.size()
	}
}

// place queues a segment by its rank and, within one request's rank, later blocks first.
func (t *tier) place(s *segment, rank int) {
	if s.queued() {
		t.dequeue(s)
	}
	after := t.ring.older
	for after != &t.ring && (after.rank > rank || after.rank == rank && after.from < s.from) {
		after = after.older
	}
	s.rank = rank
	t.enqueue(s, after)
}

// touch pins what is here of the blocks from..to-1, and gives it at least the request's rank.
func (t *tier) touch(r *Request, from, to int) (holds []hold, missing []stretch) {
	use := &r.use[t.index]
	if use.rank == 0 {
		t.ranks++
		use.rank, use.from = t.ranks, from
	}
	use.from, use.to = min(use.from, from), max(use.to, to)
	var raise []*segment
	t.scan(r, from, to, func(s *segment, piece stretch) bool {
		if s == nil {
			missing = append(missing, piece)
			return true
		}
		s = t.isolate(s, piece)
		if holds = append(holds, t.pin(s)); s.rank < use.rank && !s.writing {
			raise = append(raise, s)
		}
		return true
	})
	t.placeAll(raise, use.rank)
	return holds, missing
}

// placeAll takes segments in the request's order. From the last, each goes just after the one before it.
func (t *tier) placeAll(list []*segment, rank int) {
	for i := len(list) - 1; i >= 0; i-- {
		if s := list[i]; i == len(list)-1 || list[i+1].from != s.to {
			t.place(s, rank)
		} else {
			if s.queued() {
				t.dequeue(s)
			}
			s.rank = rank
			t.enqueue(s, list[i+1])
		}
	}
}

// store makes room for the request's blocks up to to, as far as there is any, and returns those to be written.
func (t *tier) store(r *Request, to int) (holds []hold, blocks int) {
	use := &r.use[t.index]
	present, missing := t.touch(r, use.stored, to)
	room := t.Blocks - t.pinned
	use.stored = to
	var added []*segment
	for _, piece := range missing {
		if over := blocks + piece.to - piece.from - room; over > 0 {
			piece.to -= over
			use.stored = piece.to // the rest is offered again
		}
		if piece.to > piece.from {
			s := t.add(piece)
			s.writing, blocks = true, blocks+s.size()
			added, holds = append(added, s), append(holds, t.pin(s))
		}
		if use.stored < to {
			break
		}
	}
	if t.used += blocks; t.used > t.Blocks {
		t.evict(t.used - t.Blocks)
		t.used = t.Blocks
	}
	t.placeAll(added, use.rank)
	for _, h := range present {
		h.each(t.unpin)
	}
	return holds, blocks
}

// refresh makes the blocks that a finished request used the newest.
func (t *tier) refresh(r *Request) {
	use := &r.use[t.index]
	var list []*segment
	t.scan(r, use.from, use.to, func(s *segment, piece stretch) bool {
		if s != nil {
			list = append(list, t.isolate(s, piece))
		}
		return true
	})
	t.ranks++
	for i := len(list) - 1; i >= 0; i-- {
		t.dequeue(list[i])
		list[i].rank = t.ranks
		t.enqueue(list[i], t.ring.older)
		t.merge(list[i])
	}
}
