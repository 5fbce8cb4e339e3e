package cli

import (
	"io"
	"math"

	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/textfile"
	"reprise/internal/trace"
	"reprise/internal/trace/stats"
)

type statsCmd struct {
	Paths        []string `arg:"" name:"path" help:"Trace files or folders, hf://org/name, a manifest, synth, or one run directory."`
	MaxContext   int      `placeholder:"TOKENS" help:"Show what this context limit would remove."`
	Model        string   `placeholder:"NAME|config.json" help:"Show the KV bytes of a session on this model."`
	KVCacheDtype string   `name:"kv-cache-dtype" enum:"auto,bf16,fp8" default:"auto" help:"Type of the KV cache; auto is the model's own."`
	HTML         string   `name:"html" placeholder:"FILE" help:"Also write a page with the distributions and a bar for each request."`
	Trace        string   `placeholder:"ID" help:"The trace that the page shows first."`
	JSON         bool     `name:"json" help:"Print JSON."`
	readFlags
}

func (*statsCmd) Help() string {
	return `Examples:

	reprise traces stats traces/ --max-context 131072 --model meta-llama/Llama-3.3-70B-Instruct
	reprise traces stats runs/20261225-120000 --json`
}

func (c *statsCmd) Run(a *app) (err error) {
	if err := within("--max-context", c.MaxContext, 0, math.MaxInt32); err != nil {
		return badInput{err}
	}
	var analysis *stats.Analysis
	var corpus *trace.Corpus
	if len(c.Paths) == 1 && record.IsRun(c.Paths[0]) {
		if analysis, err = stats.AnalyseRun(c.Paths[0]); err != nil {
			return badInput{err}
		}
	} else {
		if corpus, _, err = a.loadTraces(c.Paths, c.readFlags, false); err != nil {
			return err
		}
		analysis = stats.Analyse(corpus)
	}
	if c.MaxContext > 0 {
		analysis.Cut(c.MaxContext, corpus)
	}
	if c.Model != "" {
		model, err := a.findModel(c.Model, c.KVCacheDtype)
		if err != nil {
			return badInput{err}
		}
		analysis.Weigh(c.Model, model.KVPerToken())
	}
	if c.HTML != "" {
		if err := textfile.Write(c.HTML, func(w io.Writer) error { return report.WorkloadPage(w, analysis, c.Trace) }); err != nil {
			return badInputf("--html: %v", err)
		}
		a.say("wrote %s", c.HTML)
	}
	if c.JSON {
		return a.printJSON(analysis)
	}
	return report.Workload(a.Stdout, analysis)
}
