package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"reprise/internal/base/format"
	"reprise/internal/load/api"
	"reprise/internal/load/prompt"
	"reprise/internal/load/replay"
	"reprise/internal/load/scrape"
	"reprise/internal/store"
	"reprise/internal/trace/prefix"
)

// Job is a replay's, of which the traces only say where to spend the time.
type Job struct {
	*replay.Job
	// PoolTokens is the user's word on the GPU pool, or 0.
	PoolTokens int
	// Show is told what is being measured.
	Show func(string)
}

type profiler struct {
	Job
	// ctx ends when the time is up, or with the error that aborts the profile.
	ctx   context.Context
	abort context.CancelCauseFunc

	client  *api.Client
	bodies  *prompt.Builder
	watcher scrape.Watcher
	profile store.Profile
	aim     aim
	salt    uint64

	began, lastProbe time.Time
	// stage names the current one, which ends at stageEnd.
	stage    string
	stageEnd time.Time

	// limit is the most tokens that a request may have.
	limit int
	// These are rough paces, in seconds, by which the probes are sized.
	decodeToken, prefillToken float64
	// tokensPerCount is above 1 where a chunk has several tokens, and the server does not say how many.
	tokensPerCount float64
	reportsCached  bool

	// sessions go from the least recently used.
	sessions []*session
	company  []*stream
	// draws counts the values taken from the aim.
	draws int
	ledger

	// mu guards the streams' ticks. news signals that a stream has ticked or ended.
	mu   sync.Mutex
	news chan struct{}
}

var errTimeUp = errors.New("the time is up")

// Run measures the server, and stores what it has after each stage. It fails only if it could not begin or not write:
// a dead server and an interruption are in the profile's state.
func Run(ctx context.Context, job Job) (*store.Profile, error) {
	p := &profiler{Job: job, began: time.Now(), salt: prefix.MixText(0, job.Salt), news: make(chan struct{}, 1)}
	options := job.Servers[0]
	options.FirstTokenTimeout = seconds(job.Settings.FirstTokenTimeout)
	options.StallTimeout = seconds(job.Settings.StallTimeout)
	p.client = api.NewClient(options)
	defer p.client.Close()
	p.watcher = scrape.Watcher{Scraper: scrape.New(ctx, job.Metrics), Timeout: 5 * time.Second, Origin: p.began}
	defer p.watcher.Close()

	timed, cancel := context.WithDeadlineCause(ctx, p.at(1), errTimeUp)
	defer cancel()
	p.ctx, p.abort = context.WithCancelCause(timed)
	defer p.abort(nil)
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(job.Out, 0o777), p.save()); err != nil {
		return nil, fmt.Errorf("cannot write the profile to %s: %w", job.Out, err)
	}
	p.measure()
	p.conclude(ctx)
	return &p.profile, p.save()
}

func (p *profiler) prepare(ctx context.Context) error {
	envelope := prompt.Envelope{Model: p.Model, Extra: p.Extra}
	found, err := p.client.Preflight(ctx, envelope, false, prefix.Mix(p.salt, 0))
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	server := found.Preflight
	if server.TokensPerWord == nil || *server.TokensPerWord != 1 {
		return fmt.Errorf("the server at %s does not count a word as one token, so no probe would have its length", p.client.Name())
	}
	envelope.Model, envelope.Form = server.Model, api.Form(p.Settings.API, &server)
	p.bodies = prompt.NewBuilder(envelope, server.Template)

	p.profile = store.Profile{
		Schema: store.Schema, Version: p.Version, Source: store.Measured, State: store.Running,
		Started: p.began.UTC().Truncate(time.Millisecond), Deployment: *p.Deployment, Server: server,
		Sizes: store.Values{}, Dir: p.Out,
	}
	d := &p.profile.Deployment
	d.Model, d.Engine = cmp.Or(d.Model, server.Model), cmp.Or(d.Engine, server.Engine)
	if server.Engine == api.SimulatorOwner {
		p.profile.Source = store.Simulated
	}
	if p.PoolTokens > 0 {
		p.profile.PoolTokens, p.profile.PoolFrom = p.PoolTokens, store.PoolStated
	}
	if err := p.checkReplica(p.scrape()); err != nil {
		return err
	}
	p.limit = min(cmp.Or(server.ContextLimit, math.MaxInt32), cmp.Or(p.Settings.MaxContext, math.MaxInt32))
	p.aim = aimAt(p.Corpus, p.limit)
	return nil
}

// conclude gives the profile its state.
func (p *profiler) conclude(outer context.Context) {
	// Fewer of either kind would leave none to hold out of the fit.
	const leastProbes = 8
	steps, prefills := 0, 0
	for _, probe := range p.profile.Probes {
		if probe.Prompt == 0 {
			steps++
		} else {
			prefills++
		}
	}
	cause, silence := context.Cause(p.ctx), time.Since(p.lastProbe).Seconds()
	p.profile.State = store.Aborted
	switch {
	case outer.Err() != nil:
		p.profile.State = store.Interrupted
	case cause != nil && cause != errTimeUp:
		p.profile.Reason = cause.Error()
	case min(steps, prefills) < leastProbes:
		const message = "the time was enough for only %s and %s; give a longer --duration"
		p.profile.Reason = fmt.Sprintf(message, format.Plural(steps, "decode step"), format.Plural(prefills, "prefill"))
	case silence > p.Settings.Duration/3:
		p.profile.Reason = fmt.Sprintf("the server finished no probe in the last %s; see its log", format.Clock(silence))
	default:
		p.profile.State = store.Complete
	}
}

func (p *profiler) save() error {
	p.profile.Elapsed = store.Round(time.Since(p.began).Seconds())
	return store.WriteJSON(filepath.Join(p.Out, store.ProfileFile), &p.profile)
}

func (p *profiler) record(probe store.Probe) {
	p.profile.Probes = append(p.profile.Probes, probe)
	p.lastProbe = time.Now()
	p.Show(fmt.Sprintf("%s left  %s  %s",
		format.Clock(time.Until(p.at(1)).Seconds()), format.Plural(len(p.profile.Probes), "probe"), p.stage))
}

// at is when some share of the duration has passed.
func (p *profiler) at(share float64) time.Time {
	return p.began.Add(seconds(share * p.Settings.Duration))
}

// sleep ends early with the profile.
func (p *profiler) sleep(length float64) {
	select {
	case <-time.After(seconds(length)):
	case <-p.ctx.Done():
	}
}

// seconds stops at ten years, short of overflow.
func seconds(s float64) time.Duration { return time.Duration(min(s, 3e8) * float64(time.Second)) }
