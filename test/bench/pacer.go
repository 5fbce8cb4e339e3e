package main

import (
	"slices"
	"time"
)

// pacer sends the tokens of all replies from one goroutine, and first tokens before the others.
// With a goroutine for each reply, a crowded mock would be late itself, and the client would get the blame.
type pacer struct {
	gap     time.Duration
	started chan *reply
	// Both are in the order in which they are due.
	firsts, laters []*reply
}

type reply struct {
	due  time.Time
	left int
	send func(tokens int) (ok bool)
	done chan struct{}
}

func newPacer(gap time.Duration) *pacer {
	p := &pacer{gap: gap, started: make(chan *reply, 1<<12)}
	go p.run()
	return p
}

// play returns when the tokens are sent, or the client has left.
func (p *pacer) play(first time.Time, tokens int, send func(int) bool) {
	r := &reply{first, tokens, send, make(chan struct{})}
	p.started <- r
	<-r.done
}

func insert(queue []*reply, r *reply) []*reply {
	i := len(queue)
	for i > 0 && queue[i-1].due.After(r.due) {
		i--
	}
	return slices.Insert(queue, i, r)
}

// serve sends a reply's next token. If the mock is behind, it sends all that are due, so the load stays the same.
func (p *pacer) serve(r *reply, mayCatchUp bool) {
	tokens := 1
	if mayCatchUp && p.gap > 0 {
		tokens = min(r.left, 1+int(time.Since(r.due)/p.gap))
	}
	r.left -= tokens
	r.due = r.due.Add(time.Duration(tokens) * p.gap)
	if r.send(tokens) && r.left > 0 {
		p.laters = insert(p.laters, r)
	} else {
		close(r.done)
	}
}

func (p *pacer) run() {
	rested := time.Now()
	for timer := time.NewTimer(0); ; {
		// A pacer that is behind must still leave time for reading requests.
		if time.Since(rested) > 2*time.Millisecond {
			time.Sleep(time.Millisecond)
			rested = time.Now()
		}
		wait := time.Hour
		for _, queue := range []*[]*reply{&p.firsts, &p.laters} {
			if len(*queue) == 0 {
				continue
			}
			r := (*queue)[0]
			if wait = min(wait, time.Until(r.due)); wait <= 0 {
				*queue = (*queue)[1:]
				p.serve(r, queue == &p.laters)
				break
			}
		}
		if wait > 0 || len(p.started) > 0 {
			timer.Reset(wait)
			select {
			case r := <-p.started:
				p.firsts = insert(p.firsts, r)
			case <-timer.C:
			}
			if wait > 0 {
				rested = time.Now()
			}
		}
	}
}
