// Package plan predicts a run: it drives the schedule and the engine on a virtual clock, and gives the records
// and samples that a replay against the simulator would.
package plan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"reprise/internal/deploy"
	"reprise/internal/engine"
	"reprise/internal/engine/spec"
	"reprise/internal/prefix"
	"reprise/internal/record"
	"reprise/internal/schedule"
	"reprise/internal/summary"
)

// Case is a workload on a server.
type Case struct {
	Settings record.Settings
	Workload *schedule.Workload
	Server   *spec.Server
	// Template is the tokens that open each prompt of the real server, and are the same in all.
	Template int
	// Replicas of the server stand behind a router, if there are several.
	Replicas int
	Routing  deploy.Routing
}

// flight is a request in the engine.
type flight struct {
	engine.Request
	send               *schedule.Send
	replica            *replica
	start, first, last float64
	counted, inWindow  int
}

type predictor struct {
	Case
	schedule *schedule.Schedule
	router
	flights []*flight // by start
	sent    uint64
	run     record.Run
	// requests have ended, and wait to go to the builder and to be stored.
	requests []record.Request
	builder  *summary.Builder
	store    func([]record.Request) error
	sampler
}

// With returns the case with other users.
func (c Case) With(users int) Case {
	c.Settings.Users = users
	c.Workload = c.Workload.With(users)
	return c
}

// Predict runs a case, and returns its figures. The same case always gives the same result.
func Predict(ctx context.Context, c Case) (*summary.Builder, error) {
	return newPredictor(c, record.Run{}).predict(ctx)
}

// Store also writes the run into a directory, with the labels and the cell of some other run.
func Store(ctx context.Context, c Case, like record.Run, dir string) (*summary.Builder, error) {
	p := newPredictor(c, like)
	running := p.run
	running.State = record.Running
	files, err := record.Create(dir, &running)
	if err != nil {
		return nil, err
	}
	p.store = files.WriteRequests
	builder, err := p.predict(ctx)
	if err != nil {
		return nil, errors.Join(err, files.Close(&running))
	}
	for _, sample := range p.samples {
		files.Samples.Add(sample)
	}
	return builder, files.Close(&p.run)
}

func newPredictor(c Case, run record.Run) *predictor {
	run.Schema, run.Source, run.State = record.Schema, record.Predicted, record.Complete
	run.Settings, run.Workload = c.Settings, c.Workload.Workload
	replicas := make([]*replica, max(1, c.Replicas))
	for i := range replicas {
		replicas[i] = &replica{Engine: engine.New(c.Server.Config)}
		if len(replicas) > 1 {
			replicas[i].name = fmt.Sprint("replica ", i+1)
		}
	}
	run.Settings.GPUs = c.Server.TP * len(replicas)
	run.Server = record.Server{Model: c.Server.Model.Name, ContextLimit: c.Server.MaxContext}
	run.Server.Template.Request = c.Template
	return &predictor{
		Case:     c,
		schedule: schedule.New(c.Workload, 1),
		router:   router{policy: c.Routing, replicas: replicas, sessions: map[int]*session{}},
		run:      run,
		store:    func([]record.Request) error { return nil },
	}
}

func (p *predictor) predict(ctx context.Context) (*summary.Builder, error) {
	end, err := p.loop(ctx)
	if err != nil {
		return nil, err
	}
	p.run.Elapsed, p.run.Skipped = record.Round(end), p.schedule.Skipped()
	p.setWindow(end)
	if p.run.Window.Open != nil && !p.closed {
		p.sample(end, record.MarkClose)
	}
	if err := p.flush(); err != nil {
		return nil, err
	}
	for i := range p.samples {
		p.builder.AddSample(&p.samples[i])
	}
	return p.builder, nil
}

// setWindow takes the time at which the run ends, and +Inf while it goes on.
func (p *predictor) setWindow(end float64) {
	opens, closes := p.schedule.Window()
	p.run.Window = record.Window{}
	if opens <= end {
		p.run.Window.Open = new(record.Round(opens))
		p.run.Window.Close = new(record.Round(min(closes, end)))
	}
}

// batch is how many records are held before they are passed on, so that a long run takes little memory.
const batch = 4096

func (p *predictor) flush() error {
	if p.builder == nil {
		p.builder = summary.NewBuilder(&p.run)
	}
	for i := range p.requests {
		p.builder.Add(&p.requests[i])
	}
	p.run.Records += len(p.requests)
	err := p.store(p.requests)
	p.requests = p.requests[:0]
	return err
}

func (p *predictor) loop(ctx context.Context) (end float64, err error) {
	for now, steps := 0.0, 0; ; steps++ {
		if steps%1024 == 0 && ctx.Err() != nil {
			return now, ctx.Err()
		}
		// The figures need the window, which is known once the priming has ended.
		if len(p.requests) >= batch && p.schedule.Priming() == 0 {
			p.setWindow(math.Inf(1))
			if err := p.flush(); err != nil {
				return now, err
			}
		}
		opens, closes := p.schedule.Window()
		p.sampleDue(now, opens, closes)
		p.arrive(now)
		p.expire(now, closes+p.Settings.Grace)
		if p.schedule.Done(now) {
			return now, nil
		}
		// The next time at which something comes from outside the engines.
		next := closes + p.Settings.Grace
		if now < closes {
			next = min(p.schedule.NextDue(), closes, p.nextSample)
			if now < opens {
				next = min(next, opens)
			}
		}
		now = p.advance(now, next)
	}
}

// advance starts a step on each replica that is free, and goes on to the first time at which one can act again.
func (p *predictor) advance(now, next float64) float64 {
	// A reply that ends on one replica can bring a request to another, so none may run past the others' steps.
	horizon := next
	for _, e := range p.replicas {
		if e.isBusy {
			horizon = min(horizon, e.step.End)
		}
	}
	free := 0
	for _, e := range p.replicas {
		if !e.isBusy && e.load > 0 {
			free++
		}
	}
	if free > 1 { // the ends of their steps are not known yet
		horizon = now
	}
	until := math.Inf(1)
	for _, e := range p.replicas {
		if !e.isBusy {
			e.step, e.began = e.Step(now, horizon), now
			e.isBusy = !e.step.Idle
		}
		until = min(until, e.step.End)
	}
	// An idle replica waits for the next request. Past the run's end none comes, and only the busy ones are left.
	hasIdle := slices.ContainsFunc(p.replicas, func(e *replica) bool { return !e.isBusy })
	hasBusy := slices.ContainsFunc(p.replicas, func(e *replica) bool { return e.isBusy })
	if hasIdle && (next > now || !hasBusy) {
		until = min(until, next)
	}
	now = max(now, until)
	for _, e := range p.replicas {
		if !e.isBusy || e.step.End > now {
			continue
		}
		// Requests that arrive during the step are sent, in the client's eyes, before it ends.
		p.arrive(now)
		e.isBusy = false
		for _, r := range e.step.Output {
			p.output(r.Tag.(*flight), now)
		}
	}
	return now
}

// arrive sends what is due by now, each at its own time.
func (p *predictor) arrive(now float64) {
	for due := p.schedule.NextDue(); due <= now; due = p.schedule.NextDue() {
		send := p.schedule.Pop(due)
		if send == nil {
			continue
		}
		p.sent++
		f := &flight{send: send, start: due}
		f.Prompt, f.Reply, f.Tag = max(send.Request.In, p.Template+1), send.Reply, f
		spans := prefix.Slice([]prefix.Span{{Len: p.Template}}, send.Prompt, 0, f.Prompt-p.Template)
		// The reply, and the word that a prompt which is too short gets, are this request's alone.
		spans = append(spans, prefix.Span{Space: prefix.Mix(0, p.sent), Len: f.Prompt + f.Reply - prefix.Len(spans)})
		f.Runs = engine.Runs(spans, p.Server.BlockSize)
		if f.Prompt+f.Reply > p.Server.Tokens() {
			p.finish(f, due, record.Failed, record.KindOverflow)
			continue
		}
		f.replica = p.choose(send)
		f.replica.Add(&f.Request)
		f.replica.load++
		p.flights = append(p.flights, f)
		p.run.PeakInFlight = max(p.run.PeakInFlight, len(p.flights))
	}
}

// output books new tokens. A jump stops at the window's ends, so only its last token can be across one.
func (p *predictor) output(f *flight, now float64) {
	opens, closes := p.schedule.Window()
	if fresh := f.Generated - f.counted; fresh > 1 && opens <= f.replica.began && f.replica.began < closes {
		f.inWindow += fresh - 1
	}
	if opens <= now && now < closes {
		f.inWindow++
	}
	if f.counted == 0 {
		f.first = now
	}
	if f.counted, f.last = f.Generated, now; f.Done() {
		f.replica.finished++
		p.finish(f, now, record.OK, "")
	}
}

// expire cancels the requests that have waited too long for a first token, and all at the end of the grace period.
func (p *predictor) expire(now, end float64) {
	for i := 0; i < len(p.flights); {
		f, kind := p.flights[i], record.KindGrace
		if now < end {
			kind = record.KindFirstToken
			if now-f.start < p.Settings.FirstTokenTimeout {
				return
			}
		}
		// An engine takes a cancellation between its steps.
		if f.replica.isBusy || now < end && f.Generated > 0 {
			i++
			continue
		}
		f.replica.Cancel(&f.Request)
		p.finish(f, now, record.Cancelled, kind)
	}
}

func (p *predictor) finish(f *flight, now float64, outcome record.Outcome, kind record.Kind) {
	if i := slices.Index(p.flights, f); i >= 0 {
		p.flights = slices.Delete(p.flights, i, i+1)
	}
	r := f.send.Record()
	if f.replica != nil {
		f.replica.load--
		r.Worker = f.replica.name
	}
	r.Outcome, r.Kind, r.Start, r.E2E = outcome, kind, record.Round(f.start), record.Millis(now-f.start)
	r.Input, r.PlannedInput, r.Raised, r.Template = f.Prompt, f.Prompt, f.Prompt > r.PlannedInput, p.Template
	r.Output, r.Chunks, r.WindowOutput = f.counted, f.counted, float64(f.inWindow)
	if f.counted > 0 {
		r.Usage, r.Cached, r.FirstChunk = true, new(f.Hits.Total()), 1
		r.TTFT, r.LastOutput = new(record.Millis(f.first-f.start)), new(record.Millis(f.last-f.start))
		r.FirstText = r.TTFT
	}
	if f.counted > 1 {
		r.TPOT = new(math.Round((f.last-f.first)/float64(f.counted-1)*1e9) / 1e6)
		r.ChunkGap = r.TPOT
	}
	p.requests = append(p.requests, r)
	p.schedule.End(f.send, now, kind)
}
