package cli

import (
	"reprise/internal/report"
	"reprise/internal/trace"
	"reprise/internal/trace/stats"
)

type tracesCmd struct {
	Stats statsCmd `cmd:"" help:"Describe the load that traces hold."`
}

type statsCmd struct {
	Paths     []string `arg:"" name:"path" help:"Trace files or folders."`
	BlockSize int      `placeholder:"TOKENS" help:"Tokens per hash id, for traces that do not say (default: inferred)."`
	JSON      bool     `name:"json" help:"Print JSON."`
}

func (*statsCmd) Help() string {
	return `Example:

	reprise traces stats traces/ --json`
}

func (c *statsCmd) Run(a *app) error {
	corpus, err := a.loadTraces(c.Paths, c.BlockSize)
	if err != nil {
		return err
	}
	totals := stats.Sum(corpus, 0)
	if c.JSON {
		return a.printJSON(totals)
	}
	return report.Traces(a.Stdout, totals)
}

func (a *app) loadTraces(paths []string, blockSize int) (*trace.Corpus, error) {
	if err := within("--block-size", blockSize, 0, trace.MaxBlockSize); err != nil {
		return nil, badInput{err}
	}
	corpus, warnings, err := trace.Load(a.ctx, paths, trace.Options{BlockSize: blockSize})
	for _, w := range warnings {
		a.say("%s", w)
	}
	return corpus, err
}
