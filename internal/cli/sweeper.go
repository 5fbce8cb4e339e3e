package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"reprise/internal/format"
	"reprise/internal/hub"
	"reprise/internal/record"
	"reprise/internal/replay"
	"reprise/internal/report"
	"reprise/internal/summary"
	"reprise/internal/sweep"
	"reprise/internal/sweep/local"
	"reprise/internal/trace"
)

// sweeper connects a sweep's cells to replays and to the terminal.
type sweeper struct {
	*app
	local.Runner
	corpora map[string]loaded
	// heading goes before the progress of a cell's run.
	heading string
}

type loaded struct {
	corpus   *trace.Corpus
	digest   string
	settings record.Settings
}

func (a *app) newSweeper(dir sweep.Dir, reuse bool) (*sweeper, error) {
	self, err := os.Executable()
	s := &sweeper{app: a, corpora: map[string]loaded{}}
	s.Runner = local.Runner{Dir: dir, Self: self, HubCache: hub.New(a.Getenv, a.secrets).Cache(), Reuse: reuse, Secrets: a.secrets, Say: a.say, Replay: s.replay, Ended: s.ended}
	return s, err
}

// traces reads a cell's once for all that share them, and completes its settings.
func (s *sweeper) traces(f *replayFlags, set *record.Settings) (loaded, error) {
	key := fmt.Sprint(set.Traces, set.Shrink, set.Timing, f.readFlags)
	l, ok := s.corpora[key]
	if !ok {
		var err error
		if l.corpus, err = s.loadWorkload(set, f.readFlags); err != nil {
			return l, err
		}
		l.digest, l.settings = l.corpus.Digest(), *set
		s.corpora[key] = l
	}
	set.Timing, set.Commits = l.settings.Timing, l.settings.Commits
	return l, nil
}

// seal reads the traces, so that broken ones stop the sweep before any server starts.
func (s *sweeper) seal(cells []*sweep.Cell) error {
	for _, c := range cells {
		f, err := parseReplay(c.RunFlags)
		if err != nil {
			return err
		}
		l, err := s.traces(f, &c.Settings)
		if err != nil {
			return err
		}
		if c.Settings.Timing == record.TimingArrivals && l.corpus.Lone() {
			return badInputf("these traces replay at their recorded arrival times, so every count of users would be the same run; set `timing: none` to sweep users")
		}
		c.Seal(l.digest, s.secrets)
	}
	return nil
}

// job is a cell's replay, less its traces.
func (s *sweeper) job(c *sweep.Cell, target local.Target, dir string) (*replay.Job, *replayFlags, error) {
	f, err := parseReplay(c.RunFlags)
	if err != nil {
		return nil, nil, err
	}
	if f.GPUs = c.TP; len(f.MetricsURL) == 0 && !f.NoMetrics {
		f.MetricsURL = target.Metrics
	}
	if c.Launch != nil && c.Launch.GPUs && len(f.GPUIDs) == 0 {
		f.GPUIDs = s.serverGPUs(c)
	}
	job, err := f.job(s.app, target.URLs, max(1, c.Users))
	if err != nil {
		return nil, nil, err
	}
	if job.Out = dir; c.Launch == nil {
		job.Model = c.Model
	}
	return job, f, nil
}

// serverGPUs are the first that the server can see.
func (s *sweeper) serverGPUs(c *sweep.Cell) (ids []string) {
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"} {
		if list := strings.Split(cmp.Or(c.Launch.OwnEnv[name], s.Getenv(name)), ","); list[0] != "" {
			if len(list) < c.TP {
				return nil
			}
			return list[:c.TP]
		}
	}
	for i := range c.TP {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids
}

func (s *sweeper) replay(ctx context.Context, c *sweep.Cell, target local.Target, dir string) (*summary.Summary, error) {
	job, f, err := s.job(c, target, dir)
	if err != nil {
		return nil, err
	}
	l, err := s.traces(f, &job.Settings)
	if err != nil {
		return nil, err
	}
	job.Corpus, job.Cell = l.corpus, &c.Cell
	return s.measure(ctx, job, s.heading)
}

// measure replays a job and stores its summary.
func (s *sweeper) measure(ctx context.Context, job *replay.Job, heading string) (*summary.Summary, error) {
	if err := s.app.replay(ctx, job, heading); err != nil {
		return nil, err
	}
	result, err := summary.Of(job.Out)
	if err != nil {
		return nil, err
	}
	return result, result.Write(job.Out)
}

func (s *sweeper) ended(c *sweep.Cell, state record.CellState, result *summary.Summary) {
	text := cmp.Or(state.Error, state.Answer)
	if state.Status == record.Done && result != nil {
		text = report.Line(result)
	}
	for line := range strings.SplitSeq(fmt.Sprintf("%s %s: %s", c.Name, state.Status, text), "\n") {
		s.say("%s", line)
	}
}

// runLocal runs cells in turn, and says how long the rest will take.
func (s *sweeper) runLocal(cells []*sweep.Cell) error {
	start := time.Now()
	return s.Runner.Run(s.ctx, cells, func(i int) {
		// The load's length is known. Starting, priming and stopping are as they have been.
		load, overhead := 0.0, time.Since(start).Seconds()
		for j, c := range cells {
			if j < i {
				overhead -= c.Seconds()
			} else {
				load += c.Seconds()
			}
		}
		if i > 0 {
			load += max(0, overhead) / float64(i) * float64(len(cells)-i)
		}
		s.say("[%d/%d] %s, about %s left", i+1, len(cells), cells[i].Name, format.Clock(load))
		s.heading = fmt.Sprintf("[%d/%d] ", i+1, len(cells))
	})
}

// site stands for the machine in commands that are only shown.
func (s *sweeper) site(c *sweep.Cell) sweep.Site {
	site := sweep.Site{Unique: c.Name, HubCache: s.HubCache}
	site.Port, site.HelperPort, site.HelperHTTPPort, site.Reprise = cmp.Or(c.Port, 8000), 5555, 8080, "reprise"
	if site.Dir = "."; s.Dir != "" {
		site.Dir = filepath.Join(string(s.Dir), c.Name)
	}
	return site
}
