package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"reprise/internal/openai"
	"reprise/internal/prompt"
	"reprise/internal/record"
	"reprise/internal/replay"
	"reprise/internal/report"
	"reprise/internal/secret"
	"reprise/internal/textfile"
)

// replayFlags are those of `reprise run` that a sweep file may set too.
type replayFlags struct {
	MetricsURL []string `group:"Server" name:"metrics-url" sep:"none" placeholder:"URL" help:"Scrape this page in place of each URL's /metrics. Repeat it for workers and LMCache."`
	NoMetrics  bool     `group:"Server" help:"Do not scrape the server."`
	telemetryFlags
	connectionFlags
	SessionHeader string `group:"Server" placeholder:"NAME" help:"Send each play's id in this header, for a router."`
	ExtraBody     string `group:"Server" placeholder:"JSON" help:"Add these fields to every request body."`
	workloadFlags
	Salt       string   `group:"Prompts" placeholder:"TEXT" help:"Pin the prompts' text (default: random, so that every run starts cold)."`
	Label      []string `group:"Output" sep:"none" placeholder:"KEY=VALUE" help:"Store a label with the run. Repeatable."`
	DumpBodies bool     `group:"Output" help:"Also write every request body to bodies.jsonl: about 0.5 MB each at full size."`
}

// job checks the flags. It lacks the model, the directory and the traces, which take longer.
func (f *replayFlags) job(a *app, urls []string, users int) (*replay.Job, error) {
	job := &replay.Job{Salt: cmp.Or(f.Salt, strings.ToLower(rand.Text()[:16])), DumpBodies: f.DumpBodies, Version: version(), Departures: a.departures}
	opts, err := f.options(a)
	if err != nil {
		return nil, err
	}
	if job.Servers, err = at(opts, "--url", urls); err != nil {
		return nil, err
	}
	if job.Extra, err = prompt.ParseExtra([]byte(f.ExtraBody)); err != nil {
		return nil, badInputf("--extra-body: %v", err)
	}
	if job.Labels, err = parseLabels(f.Label); err != nil {
		return nil, err
	}
	if job.Settings, err = f.settings(users); err != nil {
		return nil, err
	}
	if job.GPUSource, job.GPUs, err = f.telemetry(a, job.Servers); err != nil {
		return nil, err
	}
	if job.Metrics, err = f.pages(opts, job.Servers); err != nil {
		return nil, err
	}
	if f.SessionHeader != "" && !headerName.MatchString(f.SessionHeader) {
		return nil, badInputf("--session-header: not a header's name; write it like X-Session-ID")
	}
	set := &job.Settings
	set.GPUs, set.SessionHeader, set.Headers = cmp.Or(f.GPUs, len(job.GPUs.IDs)), f.SessionHeader, f.headerNames()
	if set.URLs, set.Metrics = names(job.Servers), names(job.Metrics); f.ExtraBody != "" {
		set.ExtraBody = a.secrets.AddJSON([]byte(f.ExtraBody))
	}
	if opts.Proxy != nil {
		set.Proxy = secret.URL(opts.Proxy)
	}
	return job, nil
}

func names(servers []openai.Options) (list []string) {
	for _, server := range servers {
		list = append(list, secret.URL(server.URL))
	}
	return list
}

// pages lists what to scrape.
func (f *replayFlags) pages(opts openai.Options, servers []openai.Options) ([]openai.Options, error) {
	switch {
	case f.NoMetrics && len(f.MetricsURL) > 0:
		return nil, badInputf("--no-metrics and --metrics-url contradict each other; give one")
	case f.NoMetrics:
		return nil, nil
	case len(f.MetricsURL) > 0:
		return at(opts, "--metrics-url", f.MetricsURL)
	}
	return servers, nil
}

// replay runs a job with its progress on standard error.
// A run that is one of many has a heading, and no introduction.
func (a *app) replay(ctx context.Context, job *replay.Job, heading string) error {
	line := newStatusLine(a.Stderr)
	users := 0
	if heading != "" {
		line.quiet()
	}
	job.Note = func(note string) { line.interrupt(a.line("%s", note)) }
	job.Ready = func(run *record.Run) {
		if !run.Workload.OpenLoop {
			users = run.Settings.Users
		}
		if heading == "" {
			for _, text := range report.Intro(run) {
				line.interrupt(textfile.Plain(text) + "\n")
			}
		}
	}
	job.Progress = func(s replay.Status) { line.show(heading + progressText(s, users)) }
	_, err := replay.Run(ctx, job)
	line.clear()
	return err
}
