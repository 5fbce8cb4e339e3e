package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"reprise/internal/openai"
	"reprise/internal/prompt"
	"reprise/internal/record"
	"reprise/internal/scrape"
	"reprise/internal/sweep"
	"reprise/internal/sweep/local"
)

// smoke tries each distinct server. Its logs are kept if one fails.
func (s *sweeper) smoke(cells []*sweep.Cell) error {
	root, err := os.MkdirTemp("", "reprise-smoke-")
	if err != nil {
		return err
	}
	failed := false
	for i, c := range cells {
		if i > 0 && cells[i-1].Launch == c.Launch || s.ctx.Err() != nil {
			continue
		}
		name, dir := fmt.Sprintf("tp%d offload %s", c.TP, c.Offload.Label), filepath.Join(root, c.Name)
		s.say("starting %s", name)
		answer, ok := "", false
		err := cmp.Or(os.Mkdir(dir, 0o777), s.Visit(s.ctx, c, dir, func(ctx context.Context, target local.Target) (err error) {
			answer, ok, err = s.smokeOne(ctx, c, target, dir)
			return err
		}))
		if err != nil {
			answer, ok = err.Error(), false
		}
		if c.Source() == record.Simulated {
			name += " (simulated)"
		}
		fmt.Fprintf(s.Stdout, "%-6s %s: %s\n", map[bool]string{true: "ok", false: "FAILED"}[ok], name, s.secrets.Hide(answer))
		failed = failed || !ok
	}
	if !failed {
		return cmp.Or(s.ctx.Err(), os.RemoveAll(root))
	}
	s.say("the servers' logs are in %s", root)
	return cmp.Or[error](s.ctx.Err(), exit(exitInvalid))
}

func (s *sweeper) smokeOne(ctx context.Context, c *sweep.Cell, target local.Target, dir string) (answer string, ok bool, err error) {
	job, _, err := s.job(c, target, dir)
	if err != nil {
		return "", false, err
	}
	opts := job.Servers[0]
	opts.FirstTokenTimeout, opts.StallTimeout = time.Minute, time.Minute
	client := openai.NewClient(opts)
	defer client.Close()
	server, err := client.Preflight(ctx, prompt.Envelope{Model: job.Model, NaturalStop: job.Settings.NaturalStop, Extra: job.Extra}, false, 0)
	if err != nil {
		return "", false, err
	}
	w := scrape.Watcher{Scraper: scrape.New(job.Metrics), Timeout: 10 * time.Second}
	defer w.Close()
	pool := int(w.Sample(ctx).Values[record.GPUCapacity])
	if c.Offload.NoPrefix {
		pool = 0 // or a cache that is wrongly on would go unseen
	}

	set := &job.Settings
	// The gap lets a copy to the tier end.
	set.Users, set.Duration, set.Warmup, set.MaxContext, set.Shrink = 1, 0, 0, 0, 1
	set.Timing, set.MaxDelay, set.TimeScale, set.Layout = record.TimingRecorded, 0.05, 1, record.LayoutFlat
	job.Corpus, job.Cell = sweep.SmokeTrace(pool, server.ContextLimit), &c.Cell
	result, err := s.measure(ctx, job, "smoke ")
	if err != nil {
		return "", false, err
	}
	var last record.Request
	_, err = record.ReadRequests(dir, func(r *record.Request) { last = *r })
	answer, ok = sweep.JudgeSmoke(c, result, &last, pool > 0)
	return answer, ok, err
}
