package engine

// pool is the GPU's blocks. Only segments that nobody holds are in the order of eviction.
type pool struct {
	segments
	empty int // blocks with no content worth finding, which are used first
	idle  int // cached blocks that nobody holds
	// scratch is reused by release.
	scratch []*segment
}

func (p *pool) free() int { return p.empty + p.idle }

// match returns how many leading blocks of the request are here, at most limit, and how many of them are idle.
func (p *pool) match(r *Request, limit int) (found, idle int) {
	found = p.scan(r, 0, limit, func(s *segment, piece stretch) bool {
		if s != nil && s.refs == 0 {
			idle += piece.to - piece.from
		}
		return s != nil
	})
	return found, idle
}

// adopt gives a request that holds nothing the leading blocks that match found.
func (p *pool) adopt(r *Request, found int) {
	p.scan(r, 0, found, func(s *segment, piece stretch) bool {
		s = p.isolate(s, piece)
		if s.refs++; s.refs == 1 {
			p.dequeue(s)
			p.idle -= s.size()
		}
		r.held = append(r.held, hold{s, s.to})
		return true
	})
	r.blocks, r.keyed = found, found
}

// grow gives a request blocks until it has so many. The caller knows that they are free.
func (p *pool) grow(r *Request, blocks int) {
	if blocks <= r.blocks {
		return
	}
	if p.empty -= blocks - r.blocks; p.empty < 0 {
		p.evict(-p.empty)
		p.idle, p.empty = p.idle+p.empty, 0
	}
	r.blocks = blocks
}

// publish lets others find a request's first blocks.
func (p *pool) publish(r *Request, blocks int) {
	if blocks <= r.keyed {
		return
	}
	for piece := range r.stretches(r.keyed, blocks) {
		if n := len(r.held) - 1; n >= 0 {
			h := &r.held[n]
			if s, list := h.first, p.chains[piece.chain]; len(list) > 0 && list[len(list)-1] == s && s.to == piece.from && s.refs == 1 {
				s.to, h.to = piece.to, piece.to
				continue
			}
		}
		s := p.add(piece)
		s.refs = 1
		r.held = append(r.held, hold{s, s.to})
	}
	r.keyed = blocks
}

// release takes back a request's blocks, the last first.
func (p *pool) release(r *Request) {
	p.scratch = p.scratch[:0]
	for _, h := range r.held {
		h.each(func(s *segment) { p.scratch = append(p.scratch, s) })
	}
	for i := len(p.scratch) - 1; i >= 0; i-- {
		s := p.scratch[i]
		if s.refs--; s.refs == 0 {
			p.idle += s.size()
			p.enqueue(s, p.ring.older)
			p.merge(s)
		}
	}
	p.empty += r.blocks - r.keyed
	r.held, r.blocks, r.keyed = nil, 0, 0
}
