// Package plan predicts a run: it drives the schedule and the engine on a virtual clock, and gives the records
// and samples that a replay against the simulator would.
package plan

import (
	"context"
	"errors"
	"math"
	"slices"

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
}

// flight is a request in the engine.
type flight struct {
	engine.Request
	send               *schedule.Send
	start, first, last float64
	counted, inWindow  int
}

type predictor struct {
	Case
	schedule *schedule.Schedule
	engine   *engine.Engine
	flights  []*flight // by start
	sent     uint64
	run      record.Run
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
	run.Settings.GPUs = c.Server.TP
	run.Server = record.Server{Model: c.Server.Model.Name, ContextLimit: c.Server.MaxContext}
	run.Server.Template.Request = c.Template
	return &predictor{
		Case:     c,
		schedule: schedule.New(c.Workload, 1),
		engine:   engine.New(c.Server.Config),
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
		// The next time at which something comes from outside the engine.
		next := closes + p.Settings.Grace
		if now < closes {
			next = min(p.schedule.NextDue(), closes, p.nextSample)
			if now < opens {
				next = min(next, opens)
			}
		}
		step := p.engine.Step(now, next)
		if step.Idle {
			now = max(now, min(step.End, next))
			continue
		}
		// Requests that arrive during the step are sent, in the client's eyes, before it ends.
		p.arrive(step.End)
		now = step.End
		for _, r := range step.Output {
			p.output(r.Tag.(*flight), now)
		}
	}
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
		p.engine.Add(&f.Request)
		p.flights = append(p.flights, f)
		p.run.PeakInFlight = max(p.run.PeakInFlight, len(p.flights))
	}
}

// output books new tokens. A jump stops at the window's ends, so only its last token can be across one.
func (p *predictor) output(f *flight, now float64) {
	opens, closes := p.schedule.Window()
	if fresh := f.Generated - f.counted; fresh > 1 && opens <= p.lastSeen && p.lastSeen < closes {
		f.inWindow += fresh - 1
	}
	if opens <= now && now < closes {
		f.inWindow++
	}
	if f.counted == 0 {
		f.first = now
	}
	if f.counted, f.last = f.Generated, now; f.Done() {
		p.finish(f, now, record.OK, "")
	}
}

// expire cancels the requests that have waited too long for a first token, and all at the end of the grace period.
func (p *predictor) expire(now, end float64) {
	for i := 0; i < len(p.flights); {
		f, kind := p.flights[i], record.KindGrace
		if now < end {
			if kind = record.KindFirstToken; now-f.start < p.Settings.FirstTokenTimeout {
				return
			} else if f.Generated > 0 {
				i++
				continue
			}
		}
		p.engine.Cancel(&f.Request)
		p.finish(f, now, record.Cancelled, kind)
	}
}

func (p *predictor) finish(f *flight, now float64, outcome record.Outcome, kind record.Kind) {
	if i := slices.Index(p.flights, f); i >= 0 {
		p.flights = slices.Delete(p.flights, i, i+1)
	}
	r := f.send.Record()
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
