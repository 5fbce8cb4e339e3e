package schedule

import (
	"math"

	"reprise/internal/prefix"
	"reprise/internal/trace"
)

// Purposes that keep the spaces of one salt apart.
const (
	forPlay = iota + 1
	forBlocks
	forPadding
	forOpening
)

// play is one pass through a script.
type play struct {
	*script
	id      int
	user    *user
	salt    uint64
	history trace.History

	waits   []int     // for each step, how many it still waits for
	left    int       // steps that are neither done nor skipped
	ended   []bool    // streams that overflowed the context
	lastEnd []float64 // for each stream, when a request of it last ended

	// A first play begins at step from, after its priming, and only phase of the first gap.
	from  int
	phase float64
	// began is when it did.
	began float64
}

func (s *Schedule) newPlay(sc *script, id int, u *user, salt uint64) *play {
	p := &play{
		script: sc, id: id, user: u, salt: salt, history: trace.History{Shared: &s.shared},
		waits: make([]int, len(sc.steps)), left: len(sc.steps), phase: 1,
		ended: make([]bool, len(sc.trace.Streams)), lastEnd: make([]float64, len(sc.trace.Streams)),
	}
	for i, st := range sc.steps {
		p.waits[i] = st.waits
	}
	for i := range p.lastEnd {
		p.lastEnd[i] = math.NaN()
	}
	return p
}

// begin treats the steps before p.from as done, and queues those that wait for nothing else.
func (s *Schedule) begin(p *play, now float64) {
	for _, st := range p.steps[:p.from] {
		for _, next := range st.next {
			p.waits[next]--
		}
	}
	p.left -= p.from
	p.began = now
	var ready []int
	for i := p.from; i < len(p.steps); i++ {
		if p.waits[i] == 0 {
			ready = append(ready, i)
		}
	}
	s.release(p, ready, now, p.phase, 0)
}

// release queues steps whose wait is over. One that is skipped takes no time, not even its gap.
func (s *Schedule) release(p *play, ready []int, now, share, pause float64) {
	for len(ready) > 0 {
		i := ready[0]
		ready = ready[1:]
		if st := &p.steps[i]; st.tooLong || p.ended[st.stream] {
			ready = s.skip(p, i, now, ready)
		} else {
			s.queue.push(due{at: now + max(s.gap(p, st, now, share), pause), play: p, step: i})
		}
	}
}

func (s *Schedule) gap(p *play, st *step, now, share float64) float64 {
	if !s.arrivals {
		return st.gap * share
	}
	// These gaps count from the trace's start, of which the play may have left out some.
	passed := now - p.began
	if p.from > 0 {
		passed += p.steps[p.from].gap
	}
	return max(0, st.gap-passed)
}

func (s *Schedule) skip(p *play, i int, now float64, ready []int) []int {
	if s.measuring(now) {
		s.skipped++
	}
	if st := &p.steps[i]; st.stream == 0 && p.ended[0] {
		// A request that never happened spawns nobody.
		for stream := 1; stream < len(p.ended); stream++ {
			p.ended[stream] = p.ended[stream] || p.trace.Streams[stream].After == st.turn+1
		}
	}
	return p.finish(i, ready)
}

// finish marks a step done and appends those that were waiting only for it.
func (p *play) finish(i int, ready []int) []int {
	p.left--
	for _, next := range p.steps[i].next {
		if p.waits[next]--; p.waits[next] == 0 {
			ready = append(ready, next)
		}
	}
	return ready
}

// prompt names the tokens of a step, and counts those that an earlier request had.
func (s *Schedule) prompt(p *play, i int) (spans []prefix.Span, ideal, shared int) {
	r := p.steps[i].request
	salts := trace.Salts{Own: prefix.Mix(p.salt, forBlocks), Shared: s.salt}
	spans, shared = p.trace.Spans(r, salts)
	if s.settings.SharedPrefix > 0 {
		spans, shared = s.shareOpening(p, p.steps[i].stream, salts, spans, shared)
	}
	ideal = p.history.Add(spans, shared)
	// There is always some padding, for the request that is too short to send as it is.
	padding := prefix.Span{Space: prefix.Mix(prefix.Mix(p.salt, forPadding), uint64(i)), Len: r.In - prefix.Len(spans)}
	return append(spans, padding), ideal, shared
}

// shareOpening replaces the part of a prompt that is its agent's tools and system prompt with text that all
// plays have. Subagents have a text of their own, unless they open as the main agent does.
func (s *Schedule) shareOpening(p *play, stream int, salts trace.Salts, spans []prefix.Span, shared int) ([]prefix.Span, int) {
	for kind, st := range []*trace.Stream{&p.trace.Streams[0], &p.trace.Streams[stream]} {
		n := int(s.settings.SharedPrefix * float64(st.Opening))
		for i := range st.Requests {
			// The first request that is long enough shows the opening; side calls may come before it.
			if st.Requests[i].In < n {
				continue
			}
			opening, _ := p.trace.Spans(&st.Requests[i], salts)
			if n = min(n, prefix.Common(spans, opening)); n > 0 {
				space := prefix.Mix(prefix.Mix(s.salt, forOpening+uint64(kind)), uint64(p.trace.BlockSize))
				common := prefix.Span{Space: space, Len: n}
				return prefix.Slice([]prefix.Span{common}, spans, n, math.MaxInt32), max(shared, n)
			}
			break
		}
	}
	return spans, shared
}
