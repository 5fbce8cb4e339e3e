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
	send func() (ok bool)
	done chan struct{}
}

func newPacer(gap time.Duration) *pacer {
	p := &pacer{gap: gap, started: make(chan *reply, 1<<12)}
	go p.run()
	return p
}

// play returns when the tokens are sent, or the client has left.
func (p *pacer) play(first time.Time, tokens int, send func() bool) {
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

func (p *pacer) run() {
	for timer := time.NewTimer(0); ; {
		wait := time.Hour
		for _, queue := range []*[]*reply{&p.firsts, &p.laters} {
			if len(*queue) == 0 {
				continue
			}
			r := (*queue)[0]
			if wait = min(wait, time.Until(r.due)); wait <= 0 {
				if *queue, r.left, r.due = (*queue)[1:], r.left-1, r.due.Add(p.gap); r.send() && r.left > 0 {
					p.laters = insert(p.laters, r)
				} else {
					close(r.done)
				}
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
		}
	}
}
