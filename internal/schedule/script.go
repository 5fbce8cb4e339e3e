package schedule

import (
	"cmp"
	"slices"
	"sort"

	"reprise/internal/record"
	"reprise/internal/trace"
)

// overlapSlack is how long before its predecessor's end a request may start and still count as following it.
// Recorded times are rounded to the second.
const overlapSlack = 1.0

// script is a trace as a graph. Steps are in listed order, and a step waits only for earlier ones.
type script struct {
	trace *trace.Trace
	steps []step
	// starts are the main-stream steps that fit the context.
	starts []int
	fits   int
	origin float64 // the earliest recorded start
}

type step struct {
	request      *trace.Request
	stream, turn int
	gap          float64
	waits        int   // how many steps it waits for
	next         []int // the steps that wait for it
	tooLong      bool
}

// child is a subagent that no parent request has waited for yet.
type child struct {
	end   float64
	sinks []int
}

func newScript(t *trace.Trace, s *record.Settings, limit int) *script {
	sc := &script{trace: t}
	first := true
	for r := range t.All() {
		if first || r.Start < sc.origin {
			sc.origin, first = r.Start, false
		}
	}
	main := newLane(t.Streams[0].Requests)
	var running []child
	for turn, next := 0, 1; turn <= len(main.requests); turn++ {
		for ; next < len(t.Streams) && t.Streams[next].After == turn; next++ {
			running = append(running, sc.addChild(next, main, s, limit))
		}
		if turn == len(main.requests) {
			break
		}
		r := &main.requests[turn]
		waits, from := sc.waitFor(main.before(turn))
		running = slices.DeleteFunc(running, func(c child) bool {
			if r.Start < c.end {
				return false
			}
			if waits = append(waits, c.sinks...); len(c.sinks) > 0 && c.end > from.End() {
				from = instant(c.end)
			}
			return true
		})
		main.steps = append(main.steps, len(sc.steps))
		if r.Fits(limit) {
			sc.starts = append(sc.starts, len(sc.steps))
		}
		sc.add(step{request: r, turn: turn, tooLong: !r.Fits(limit)}, waits, from, s)
	}
	return sc
}

func (sc *script) addChild(stream int, main *lane, s *record.Settings, limit int) child {
	own := newLane(sc.trace.Streams[stream].Requests)
	for turn := range own.requests {
		before := own.before(turn)
		if before < 0 && len(main.steps) > 0 {
			before = main.steps[len(main.steps)-1]
		}
		waits, from := sc.waitFor(before)
		r := &own.requests[turn]
		own.steps = append(own.steps, len(sc.steps))
		sc.add(step{request: r, stream: stream, turn: turn, tooLong: !r.Fits(limit)}, waits, from, s)
	}
	sinks := slices.DeleteFunc(own.steps, func(i int) bool { return len(sc.steps[i].next) > 0 })
	return child{sc.trace.Streams[stream].End, sinks}
}

// waitFor returns a step as the only one to wait for, or for -1 the start of the play.
func (sc *script) waitFor(i int) ([]int, *trace.Request) {
	if i < 0 {
		return nil, instant(sc.origin)
	}
	return []int{i}, sc.steps[i].request
}

func (sc *script) add(st step, waits []int, from *trace.Request, s *record.Settings) {
	if s.Timing == record.TimingArrivals {
		waits, st.gap = nil, (st.request.Start-sc.origin)*s.TimeScale
	} else if len(waits) > 0 || st.request.Start > sc.origin {
		st.gap = min(max(gap(st.request, from, s.Timing), 0), s.MaxDelay) * s.TimeScale
	}
	for _, i := range waits {
		sc.steps[i].next = append(sc.steps[i].next, len(sc.steps))
	}
	st.waits = len(waits)
	sc.steps = append(sc.steps, st)
	if !st.tooLong {
		sc.fits++
	}
}

// instant stands for something other than a request that a gap counts from.
func instant(at float64) *trace.Request { return &trace.Request{Start: at} }

func gap(r, from *trace.Request, timing string) float64 {
	switch {
	case timing == record.TimingNone:
		return 0
	case timing == record.TimingThink && trace.Known(r.ThinkTime):
		return r.ThinkTime
	}
	return r.GapAfter(from)
}

// lane is a stream whose steps are being added.
type lane struct {
	requests []trace.Request
	steps    []int
	byEnd    []int // turns, made when first needed
}

func newLane(requests []trace.Request) *lane { return &lane{requests: requests} }

// before is the step of the same stream that a turn waits for, or -1.
func (l *lane) before(turn int) int {
	if turn == 0 {
		return -1
	}
	start := l.requests[turn].Start
	if start >= l.requests[turn-1].End()-overlapSlack {
		return l.steps[turn-1]
	}
	if l.byEnd == nil {
		for i := range l.requests {
			l.byEnd = append(l.byEnd, i)
		}
		slices.SortStableFunc(l.byEnd, func(a, b int) int { return cmp.Compare(l.requests[a].End(), l.requests[b].End()) })
	}
	ended := sort.Search(len(l.byEnd), func(i int) bool { return l.requests[l.byEnd[i]].End() > start })
	for _, earlier := range slices.Backward(l.byEnd[:ended]) {
		if earlier < turn {
			return l.steps[earlier]
		}
	}
	return -1
}

// width is the most requests that a play has in flight, if each takes equally long.
func (sc *script) width() int {
	depth, count := make([]int, len(sc.steps)), make([]int, len(sc.steps)+1)
	for i, st := range sc.steps {
		count[depth[i]]++
		for _, next := range st.next {
			depth[next] = max(depth[next], depth[i]+1)
		}
	}
	return slices.Max(count)
}
