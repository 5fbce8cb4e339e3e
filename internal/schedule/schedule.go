package schedule

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"reprise/internal/prefix"
	"reprise/internal/record"
	"reprise/internal/trace"
)

const (
	// stagger spreads the users' first requests, or they would all be measured waiting for the client.
	stagger = 0.002
	// failurePause is the least gap after a failure, so that a dead server is not called in a tight loop.
	failurePause = 0.1
)

// Send is a request to make.
type Send struct {
	User, Play   int
	Trace        *trace.Trace
	Request      *trace.Request
	Stream, Turn int
	Phase        record.Phase
	Priming      bool
	Due          float64
	// Idle is the time since a request of the stream last ended, or NaN.
	Idle float64
	// Prompt has Request.In tokens. Its last span is padding, which may be empty.
	Prompt []prefix.Span
	Ideal  int
	Reply  int
	// Salt is the play's, and RunSalt the run's. The first Shared tokens are text that other plays have too.
	Salt, RunSalt uint64
	Shared        int
	// Repeats says that the trace may be played again in this run.
	Repeats bool

	play *play
	step int
}

// Record starts the record of the request.
func (s *Send) Record() record.Request {
	r := record.Request{
		User: s.User, Play: s.Play, Trace: s.Trace.ID, Stream: s.Stream, Turn: s.Turn, Phase: s.Phase, Priming: s.Priming,
		Due: record.Round(s.Due), IdealCached: s.Ideal, PlannedInput: s.Request.In, PlannedOutput: s.Reply,
	}
	if trace.Known(s.Idle) {
		r.Idle = new(record.Round(s.Idle))
	}
	return r
}

type user struct {
	id    int
	plays int
	rng   *rand.Rand
}

// Schedule is the state of one run.
type Schedule struct {
	*Workload
	salt     uint64
	arrivals bool
	queue    queue
	shared   prefix.Tree[struct{}]

	unplayed    []int // scripts that are still to start, where each plays once
	priming     int
	inFlight    int
	skipped     int
	open, close float64
}

// New starts a run at time 0.
func New(w *Workload, salt uint64) *Schedule {
	set := &w.settings
	s := &Schedule{Workload: w, salt: salt, arrivals: set.Timing == record.TimingArrivals, open: math.Inf(1), close: math.Inf(1)}
	if set.Duration == 0 {
		s.open = 0
	}
	if w.OpenLoop || set.Duration == 0 {
		for i := range w.scripts {
			s.unplayed = append(s.unplayed, i)
		}
	}
	if w.OpenLoop {
		slices.SortStableFunc(s.unplayed, func(a, b int) int { return cmp.Compare(w.scripts[a].origin, w.scripts[b].origin) })
		s.arrive()
	} else {
		for i := range set.Users {
			s.nextPlay(&user{id: i, rng: rand.New(rand.NewPCG(prefix.Mix(set.Seed, uint64(i)), 0))}, float64(i)*stagger)
		}
	}
	if set.Duration > 0 && s.priming == 0 {
		s.openWindow(0)
	}
	return s
}

func (s *Schedule) openWindow(primed float64) {
	s.open = primed + s.settings.Warmup
	s.close = s.open + s.settings.Duration
}

func (s *Schedule) measuring(now float64) bool { return s.open <= now && now < s.close }

// arrive starts the traces of an open loop that come before the next due request, so that few are in memory.
func (s *Schedule) arrive() {
	for s.OpenLoop && len(s.unplayed) > 0 {
		i := s.unplayed[0]
		at := (s.scripts[i].origin - s.origin) * s.settings.TimeScale
		if s.queue.Len() > 0 && at > s.queue.items[0].at {
			return
		}
		s.unplayed = s.unplayed[1:]
		s.begin(s.playOnce(i, &user{id: i}), at)
	}
}

func (s *Schedule) playOnce(i int, u *user) *play {
	return s.newPlay(s.scripts[i], i, u, prefix.Mix(prefix.Mix(s.salt, forPlay), uint64(i)))
}

// nextPlay gives a user its next trace, if there is one.
func (s *Schedule) nextPlay(u *user, now float64) {
	if s.settings.Duration > 0 {
		s.drawPlay(u, now)
		return
	}
	for len(s.unplayed) > 0 {
		p := s.playOnce(s.unplayed[0], u)
		s.unplayed = s.unplayed[1:]
		if s.begin(p, now); p.left > 0 {
			return
		}
	}
}

func (s *Schedule) drawPlay(u *user, now float64) {
	sc := s.playable[u.rng.IntN(len(s.playable))]
	salt := prefix.Mix(prefix.Mix(prefix.Mix(s.salt, forPlay), uint64(u.id)), uint64(u.plays))
	p := s.newPlay(sc, u.plays*s.settings.Users+u.id, u, salt)
	if u.plays++; u.plays == 1 {
		lo, hi := s.settings.StartRange[0], s.settings.StartRange[1]
		k := min(int((lo+(hi-lo)*u.rng.Float64())*float64(len(sc.starts))), len(sc.starts)-1)
		if phase := u.rng.Float64(); k > 0 {
			p.from, p.phase = sc.starts[k], phase
			s.priming++
			s.queue.push(due{at: now, play: p, step: sc.starts[k-1], priming: true})
			return
		}
	}
	s.begin(p, now)
}

// Window is the measured time. An end that is not known is +Inf; where each trace plays once, the close never is.
func (s *Schedule) Window() (open, close float64) { return s.open, s.close }

// Skipped counts the requests passed over in the window: too long, or after an overflow in their stream.
func (s *Schedule) Skipped() int { return s.skipped }

// Priming counts the priming requests that have not ended.
func (s *Schedule) Priming() int { return s.priming }

// NextDue is when Pop next has something, or +Inf.
func (s *Schedule) NextDue() float64 {
	if s.queue.Len() == 0 || s.queue.items[0].at >= s.close {
		return math.Inf(1)
	}
	return s.queue.items[0].at
}

// Done reports whether nothing is in flight and nothing will be.
func (s *Schedule) Done(now float64) bool {
	return s.inFlight == 0 && (s.queue.Len() == 0 || now >= s.close)
}

// Pop returns a request that is due, or nil. The caller sends it now and later calls End.
func (s *Schedule) Pop(now float64) *Send {
	for s.NextDue() <= now && now < s.close {
		d := s.queue.pop()
		s.arrive()
		p, st := d.play, &d.play.steps[d.step]
		if p.ended[st.stream] { // it overflowed while this one was waiting
			s.advance(p, s.skip(p, d.step, now, nil), now, 0)
			continue
		}
		send := &Send{
			User: p.user.id, Play: p.id, Trace: p.trace, Request: st.request, Stream: st.stream, Turn: st.turn,
			Phase: record.Warmup, Priming: d.priming, Due: d.at, Idle: now - p.lastEnd[st.stream],
			Reply: st.request.Reply(), Salt: p.salt, play: p, step: d.step,
		}
		if d.priming {
			send.Reply = 1
		} else if now >= s.open {
			send.Phase = record.Measure
		}
		send.RunSalt, send.Repeats = s.salt, s.settings.Duration > 0 && !s.OpenLoop
		send.Prompt, send.Ideal, send.Shared = s.prompt(p, d.step)
		s.inFlight++
		return send
	}
	return nil
}

// End reports how a request ended, with no kind if it went well. Every outcome releases what waits on it.
func (s *Schedule) End(send *Send, now float64, kind record.Kind) {
	p := send.play
	s.inFlight--
	p.lastEnd[send.Stream] = now
	pause := 0.0
	if kind == record.KindOverflow {
		p.ended[send.Stream] = true
	}
	if kind != "" {
		pause = failurePause
	}
	if !send.Priming {
		s.advance(p, p.finish(send.step, nil), now, pause)
		return
	}
	if s.priming--; s.priming == 0 {
		s.openWindow(now)
	}
	s.begin(p, now)
	s.advance(p, nil, now, pause)
}

func (s *Schedule) advance(p *play, ready []int, now, pause float64) {
	if s.release(p, ready, now, 1, pause); p.left == 0 && !s.OpenLoop && now < s.close {
		s.nextPlay(p.user, now+pause)
	}
}
