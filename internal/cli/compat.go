package cli

import (
	"cmp"
	"io"
	"path/filepath"

	"reprise/internal/compat"
	"reprise/internal/recipe"
	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/summary"
)

type compatCmd struct {
	TraceReplay traceReplayCmd `cmd:"" help:"Run the command line of kv-cache-tester's trace_replay_tester.py, and write its CSV files too."`
}

type traceReplayCmd struct {
	compat.TraceReplay
	More []string `arg:"" optional:"" name:"run-flags" help:"After --, more flags of reprise run, like --gpus 8."`
}

func (*traceReplayCmd) Help() string {
	return `Put "reprise compat trace-replay" in the place of "python3 trace_replay_tester.py". It prints the equivalent "reprise run" line. A flag that cannot be honoured is refused, with the reason.

Example:

	reprise compat trace-replay --api-endpoint http://localhost:8888 --trace-directory traces --output-dir out \
	  --start-users 32 --max-users 32 --test-duration 1800 --recycle --ignore-eos -- --gpus 8`
}

func (c *traceReplayCmd) Run(a *app) error {
	args, err := c.Args()
	if err != nil {
		return badInput{err}
	}
	args = append(append([]string{"run"}, args...), c.More...)
	var grammar commands
	parsed, err := newParser(&grammar, io.Discard, func(int) {}).Parse(args)
	if err != nil {
		return badInputf("%v; see `reprise run --help`", err)
	}
	run := &grammar.Run
	if _, err := run.job(a, run.URL, 1); err != nil { // which also notes the secrets, before the line is shown
		return err
	}
	c.OutputDir = run.Out
	if err := c.CheckOut(); err != nil {
		return badInput{err}
	}
	a.departures = c.Departures()
	a.say("the same as: reprise %s", recipe.Quote(a.hideAll(args)...))
	a.say("old results are not comparable with this run's:")
	for _, departure := range a.departures {
		a.say("- %s", departure)
	}
	// A run that is invalid or interrupted has its files too.
	err = run.Run(a, parsed)
	if _, ran := err.(exit); err == nil || ran || a.ctx.Err() != nil {
		return cmp.Or(c.writeCSVs(), err)
	}
	return err
}

// hideAll masks words one by one, since quoting may change a secret beyond recognition.
func (a *app) hideAll(words []string) (hidden []string) {
	for _, word := range words {
		hidden = append(hidden, a.secrets.Hide(word))
	}
	return hidden
}

// writeCSVs gives each step of a search its own. The headline is the step at capacity, or else that with the fewest users.
func (c *traceReplayCmd) writeCSVs() error {
	if record.IsRun(c.OutputDir) {
		return c.WriteCSVs(c.OutputDir, true)
	}
	results, _ := report.Find([]string{c.OutputDir}) // there are none if it was interrupted before the first
	headline, best := "", 0
	for _, r := range results {
		var s summary.Summary
		if record.ReadJSON(filepath.Join(r.Dir, record.SummaryFile), &s) != nil {
			continue
		}
		rank := -r.Cell.Users
		if r.Usable() && s.SLO.Met {
			rank = r.Cell.Users
		}
		if headline == "" || rank > best {
			headline, best = r.Dir, rank
		}
		if err := c.WriteCSVs(r.Dir, false); err != nil {
			return err
		}
	}
	if headline == "" {
		return nil
	}
	return c.WriteCSVs(headline, true)
}
