package cli

import (
	"fmt"
	"net/http"
	"time"

	"reprise/internal/format"
	"reprise/internal/hub"
	"reprise/internal/textfile"
	"reprise/internal/trace"
	"reprise/internal/trace/source"
)

type tracesCmd struct {
	Stats    statsCmd    `cmd:"" help:"Describe the load in traces, or what a run really served."`
	Validate validateCmd `cmd:"" help:"Check that traces can be replayed, and list every problem."`
	Pressure pressureCmd `cmd:"" help:"Write a manifest of the traces that press hardest on a KV cache."`
	Synth    synthCmd    `cmd:"" help:"Write seeded synthetic agent traces."`
}

// readFlags say how traces are read.
type readFlags struct {
	BlockSize    int    `placeholder:"TOKENS" help:"Tokens per hash id, for traces that do not say (default: inferred)."`
	ManifestRoot string `placeholder:"PATH" help:"Folder of a pressure manifest's entries (default: where its source_root leads)."`
}

// reader returns a reader, and a function that ends its progress line.
func (a *app) reader(f readFlags) (*source.Reader, func(), error) {
	if err := within("--block-size", f.BlockSize, 0, trace.MaxBlockSize); err != nil {
		return nil, nil, badInput{err}
	}
	client, done := a.hub()
	return &source.Reader{Options: trace.Options{BlockSize: f.BlockSize}, ManifestRoot: f.ManifestRoot, Hub: client}, done, nil
}

func (a *app) hub() (client *hub.Client, done func()) {
	client = hub.New(a.Getenv, a.secrets)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: a.Dial, ForceAttemptHTTP2: true}
	line := newStatusLine(a.Stderr)
	var shown time.Time
	client.Transport = transport
	client.Note = func(note string) { line.interrupt(a.line("%s", note)) }
	client.Progress = func(file string, done, total int64) {
		if time.Since(shown) > time.Second/5 {
			shown = time.Now()
			line.show(textfile.Plain(fmt.Sprintf("downloading %s: %s of %s MB", file, format.Number(float64(done)/1e6), format.Number(float64(max(done, total))/1e6))))
		}
	}
	return client, func() { line.clear(); transport.CloseIdleConnections() }
}

// loadTraces fails on any error in them, and prints their warnings. It returns the commits of Hub data sets too.
func (a *app) loadTraces(names []string, f readFlags, keepText bool) (*trace.Corpus, map[string]string, error) {
	r, done, err := a.reader(f)
	if err != nil {
		return nil, nil, err
	}
	r.DropText = !keepText
	corpus, problems, err := r.Read(a.ctx, names)
	if done(); err != nil {
		return nil, nil, err
	}
	errors, warnings := problems.Split()
	if len(errors) > 0 {
		return nil, nil, errors
	}
	for _, w := range warnings {
		a.say("%s", w)
	}
	return corpus, r.Commits, nil
}
