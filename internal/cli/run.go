package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"reprise/internal/openai"
	"reprise/internal/prompt"
	"reprise/internal/record"
	"reprise/internal/replay"
	"reprise/internal/report"
	"reprise/internal/secret"
	"reprise/internal/summary"
)

type runCmd struct {
	URL        []string `group:"Server" required:"" sep:"none" placeholder:"URL" help:"The server, like http://localhost:8000. Repeat it for several; a play stays on one."`
	Model      string   `group:"Server" placeholder:"NAME" help:"Model to ask for (default: the server's)."`
	MetricsURL []string `group:"Server" name:"metrics-url" sep:"none" placeholder:"URL" help:"Scrape this page in place of each URL's /metrics. Repeat it for workers and LMCache."`
	NoMetrics  bool     `group:"Server" help:"Do not scrape the server."`
	telemetryFlags
	connectionFlags
	SessionHeader string `group:"Server" placeholder:"NAME" help:"Send each play's id in this header, for a router."`
	ExtraBody     string `group:"Server" placeholder:"JSON" help:"Add these fields to every request body."`

	Users int `group:"Workload" default:"1" help:"Agent sessions that are live at once, thinking ones included."`
	workloadFlags
	Salt string `group:"Prompts" placeholder:"TEXT" help:"Pin the prompts' text (default: random, so that every run starts cold)."`

	Out        string   `group:"Output" placeholder:"DIR" help:"Run directory, which must not hold a run (default: runs/DATE-TIME)."`
	Label      []string `group:"Output" sep:"none" placeholder:"KEY=VALUE" help:"Store a label with the run. Repeatable."`
	DumpBodies bool     `group:"Output" help:"Also write every request body to bodies.jsonl: about 0.5 MB each at full size."`
	JSON       bool     `group:"Output" name:"json" help:"Print summary.json in place of the table."`
}

func (*runCmd) Help() string {
	return `Times take 90s, 30m or bare seconds. Shares take 0.9 or 90%.

Examples:

	# 32 agents for half an hour, on a server with 8 GPUs
	reprise run --url http://localhost:8000 --traces traces/ --users 32 --duration 30m --gpus 8

	# a quick check of a small model: one trace, a sixteenth of its size, no gaps
	reprise run --url http://localhost:8080 --traces traces/trace_0001.json --shrink 16 --timing none`
}

func (c *runCmd) Run(a *app) error {
	job, err := c.job(a)
	if err != nil {
		return err
	}
	if job.Corpus, err = a.loadWorkload(&job.Settings, c.readFlags); err != nil {
		return err
	}
	s, err := a.replay(job)
	if err != nil {
		return err
	}
	if c.JSON {
		err = a.printJSON(s)
	} else {
		err = report.Table(a.Stdout, s, job.Out)
	}
	if err == nil && a.ctx.Err() != nil {
		return exit(exitInterrupted)
	} else if err == nil && !s.Verdict.Valid {
		return exit(exitInvalid)
	}
	return err
}

// job checks the flags. It lacks only the traces, which take longer.
func (c *runCmd) job(a *app) (*replay.Job, error) {
	job := &replay.Job{Model: c.Model, Salt: c.Salt, Out: c.Out, DumpBodies: c.DumpBodies, Version: version()}
	opts, err := c.options(a)
	if err != nil {
		return nil, err
	}
	if job.Servers, err = at(opts, "--url", c.URL); err != nil {
		return nil, err
	}
	if job.Extra, err = prompt.ParseExtra([]byte(c.ExtraBody)); err != nil {
		return nil, badInputf("--extra-body: %v", err)
	}
	if job.Labels, err = parseLabels(c.Label); err != nil {
		return nil, err
	}
	if job.Settings, err = c.settings(c.Users); err != nil {
		return nil, err
	}
	if job.GPUSource, job.GPUs, err = c.telemetry(a, job.Servers); err != nil {
		return nil, err
	}
	if job.Metrics, err = c.pages(opts, job.Servers); err != nil {
		return nil, err
	}
	if c.SessionHeader != "" && !headerName.MatchString(c.SessionHeader) {
		return nil, badInputf("--session-header: not a header's name; write it like X-Session-ID")
	}
	set := &job.Settings
	set.GPUs, set.SessionHeader, set.Headers = cmp.Or(c.GPUs, len(job.GPUs.IDs)), c.SessionHeader, c.headerNames()
	if c.ExtraBody != "" {
		set.ExtraBody = a.secrets.AddJSON([]byte(c.ExtraBody))
	}
	for _, server := range job.Servers {
		set.URLs = append(set.URLs, secret.URL(server.URL))
	}
	for _, page := range job.Metrics {
		set.Metrics = append(set.Metrics, secret.URL(page.URL))
	}
	if opts.Proxy != nil {
		set.Proxy = secret.URL(opts.Proxy)
	}
	if job.Salt == "" {
		job.Salt = strings.ToLower(rand.Text()[:16])
	}
	if job.Out == "" {
		job.Out = newRunDir()
	}
	if err := record.CheckFree(job.Out); err != nil {
		return nil, badInputf("--out: %v", err)
	}
	return job, nil
}

// pages lists what to scrape.
func (c *runCmd) pages(opts openai.Options, servers []openai.Options) ([]openai.Options, error) {
	switch {
	case c.NoMetrics && len(c.MetricsURL) > 0:
		return nil, badInputf("--no-metrics and --metrics-url contradict each other; give one")
	case c.NoMetrics:
		return nil, nil
	case len(c.MetricsURL) > 0:
		return at(opts, "--metrics-url", c.MetricsURL)
	}
	return servers, nil
}

func newRunDir() string {
	base := filepath.Join("runs", time.Now().Format("20060102-150405"))
	dir := base
	for n := 2; n < 100 && record.CheckFree(dir) != nil; n++ {
		dir = fmt.Sprintf("%s-%d", base, n)
	}
	return dir
}

// replay runs a job with its progress on standard error, and stores its summary.
func (a *app) replay(job *replay.Job) (*summary.Summary, error) {
	line := newStatusLine(a.Stderr)
	users := 0
	job.Note = func(note string) { line.interrupt(a.line("%s", note)) }
	job.Ready = func(run *record.Run) {
		if !run.Workload.OpenLoop {
			users = run.Settings.Users
		}
		for _, text := range report.Intro(run) {
			line.interrupt(printable(text) + "\n")
		}
	}
	job.Progress = func(s replay.Status) { line.show(progressText(s, users)) }
	_, err := replay.Run(a.ctx, job)
	if line.clear(); err != nil {
		return nil, err
	}
	s, err := summary.Of(job.Out)
	if err != nil {
		return nil, err
	}
	return s, s.Write(job.Out)
}
