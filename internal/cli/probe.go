package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/scrape"
	"reprise/internal/scrape/gpu"
	"reprise/internal/textfile"
)

type probeCmd struct {
	URL        []string `required:"" sep:"none" placeholder:"URL" help:"The server, or its /metrics page. Repeat it for workers."`
	Output     string   `required:"" placeholder:"FILE" help:"JSON Lines file to append to."`
	Interval   seconds  `default:"1" help:"Time between samples."`
	Timeout    seconds  `default:"5" help:"Time for one scrape."`
	MaxSamples int      `placeholder:"N" help:"Stop after so many (default: at Ctrl-C or SIGTERM)."`
	connectionFlags
	telemetryFlags
}

func (*probeCmd) Help() string {
	return `Runs beside any load generator. A server that is down or restarts gives lines with an error, and the probe goes on.

Example:

	reprise probe --url http://localhost:8000 --output probe.jsonl`
}

func (c *probeCmd) Run(a *app) error {
	opts, err := c.options(a)
	if err != nil {
		return err
	}
	pages, err := at(opts, "--url", c.URL)
	if err != nil {
		return err
	}
	if err := errors.Join(within("--max-samples", c.MaxSamples, 0, math.MaxInt), positive("--interval", c.Interval), positive("--timeout", c.Timeout)); err != nil {
		return badInput{err}
	}
	source, selection, err := c.telemetry(a, pages)
	if err != nil {
		return err
	}
	out, err := appendLines(c.Output)
	if err != nil {
		return badInputf("--output: %v", err)
	}
	w := scrape.Watcher{Scraper: scrape.New(pages), Timeout: c.Timeout.duration(), Origin: time.Now()}
	defer w.Close()
	if source != nil {
		monitor := gpu.Start(source, selection)
		w.GPUs = monitor
		defer func() {
			if err := monitor.Stop(); err != nil {
				a.say("no GPU telemetry: %v", err)
			}
		}()
	}
	line, view := newStatusLine(a.Stderr), probeView{}
	err = w.Probe(a.ctx, out, c.Interval.duration(), c.MaxSamples, func(s *record.Sample) { line.show(view.next(s)) })
	line.clear()
	a.say("%s in %s, %s with an error", format.Plural(view.samples, "sample"), c.Output, format.Count(view.failed))
	return errors.Join(err, out.Close())
}

// appendLines opens a file for more lines. One that a kill tore is ended first, or it would spoil the next.
func appendLines(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && info.Size() > 0 {
		var last [1]byte
		if _, err := f.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
			_, err = f.WriteString("\n")
			return f, err
		}
	}
	return f, nil
}

// probeView words the live line.
type probeView struct {
	samples, failed int
	lastT           float64
}

func (p *probeView) next(s *record.Sample) string {
	elapsed := s.T - p.lastT
	p.samples, p.lastT = p.samples+1, s.T
	if s.Error != "" {
		p.failed++
		return format.Clock(s.T) + "  " + textfile.Plain(s.Error)
	}
	parts := []string{format.Clock(s.T)}
	add := func(values record.Values, field record.Field, format string, per float64) {
		if value, ok := values[field]; ok && per > 0 {
			parts = append(parts, fmt.Sprintf(format, value/per))
		}
	}
	add(s.Values, record.KVUsage, "KV %.0f%%", 0.01)
	add(s.Values, record.RunningCount, "%.0f running", 1)
	add(s.Values, record.WaitingCount, "%.0f waiting", 1)
	add(s.Increase, record.Generated, "%.0f tok/s", elapsed)
	add(s.Increase, record.PromptGPU, "GPU hit %.0f%%", s.Increase[record.LookedUp]/100)
	add(s.Increase, record.PromptOffload, "offload hit %.0f%%", s.Increase[record.LookedUp]/100)
	add(s.Values, record.Preemptions, "%.0f preempted", 1)
	add(s.Values, record.GPUPower, "%.0f W", 1)
	if len(parts) == 1 {
		parts = append(parts, "the page has no metric of vLLM, SGLang, LMCache or llama.cpp")
	}
	return strings.Join(parts, "  ")
}
