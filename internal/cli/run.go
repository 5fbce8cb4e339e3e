package cli

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/sweep"
)

type runCmd struct {
	URL   []string `group:"Server" required:"" sep:"none" placeholder:"URL" help:"The server, like http://localhost:8000. Repeat it for several; a play stays on one."`
	Model string   `group:"Server" placeholder:"NAME" help:"Model to ask for (default: the server's)."`
	Users string   `group:"Workload" default:"1" help:"Agent sessions that are live at once, thinking ones included; or auto, to search for the most that meet the SLO."`
	replayFlags
	Out         string `group:"Output" placeholder:"DIR" help:"Run directory, which must not hold a run (default: runs/DATE-TIME)."`
	JSON        bool   `group:"Output" name:"json" help:"Print summary.json in place of the table."`
	reportFlags `group:"Output"`
}

func (*runCmd) Help() string {
	return `Times take 90s, 30m or bare seconds. Shares take 0.9 or 90%.

Examples:

	# 32 agents for half an hour, on a server with 8 GPUs
	reprise run --url http://localhost:8000 --traces traces/ --users 32 --duration 30m --gpus 8

	# a quick check of a small model: one trace, a sixteenth of its size, no gaps
	reprise run --url http://localhost:8080 --traces traces/trace_0001.json --shrink 16 --timing none`
}

func (c *runCmd) Run(a *app, k *kong.Context) error {
	if c.Out == "" {
		c.Out = newRunDir()
	}
	if c.Users == "auto" {
		return c.search(a, k)
	}
	users, err := strconv.Atoi(c.Users)
	if err != nil {
		return badInputf("--users: %q is not valid; give a whole number, or auto", c.Users)
	}
	job, err := c.job(a, c.URL, users)
	if err != nil {
		return err
	}
	if err := record.CheckFree(c.Out); err != nil {
		return badInputf("--out: %v", err)
	}
	job.Model, job.Out = c.Model, c.Out
	if job.Corpus, err = a.loadWorkload(&job.Settings, c.readFlags); err != nil {
		return err
	}
	if err := a.replay(a.ctx, job, ""); err != nil {
		return err
	}
	return c.conclude(a)
}

// conclude writes the run's report and shows its result.
func (c *runCmd) conclude(a *app) error {
	page, _, err := writeReport([]string{c.Out}, c.Out, c.reportFlags)
	if err != nil {
		return err
	}
	s := page.Results[0].Summary
	if c.JSON {
		err = a.printJSON(s)
	} else {
		err = report.Table(a.Stdout, s, c.Out)
	}
	if err == nil && a.ctx.Err() != nil {
		return exit(exitInterrupted)
	} else if err == nil && !s.Verdict.Valid {
		return exit(exitInvalid)
	}
	return err
}

// search is a sweep of one cell against the running server.
func (c *runCmd) search(a *app, k *kong.Context) error {
	if c.Duration == 0 || len(c.Traces) == 0 || c.JSON {
		return badInputf("--users auto needs --traces and --duration, the length of each step, and cannot print --json")
	}
	cmd := &sweepRunCmd{Out: c.Out, Executor: "local", reportFlags: c.reportFlags}
	sw, cells, err := cmd.expand(a, k)
	if err != nil {
		return err
	}
	if err := cmd.check(); err != nil {
		return badInput{err}
	}
	s, err := a.newSweeper(sweep.Dir(c.Out), false)
	if err != nil {
		return err
	}
	err = cmd.execute(s, sw, cells)
	if answer := s.Dir.State(cells[0]).Answer; answer != "" {
		fmt.Fprintln(a.Stdout, answer)
	}
	return err
}

func newRunDir() string {
	base := filepath.Join("runs", time.Now().Format("20060102-150405"))
	dir := base
	for n := 2; n < 100 && record.CheckFree(dir) != nil; n++ {
		dir = fmt.Sprintf("%s-%d", base, n)
	}
	return dir
}
