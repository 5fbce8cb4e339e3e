package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/alecthomas/kong"

	"reprise/internal/format"
	"reprise/internal/recipe"
	"reprise/internal/record"
	"reprise/internal/sweep"
	"reprise/internal/sweep/slurm"
	"reprise/internal/textfile"
)

type sweepRunCmd struct {
	Out         string `placeholder:"DIR" help:"The sweep's directory. Cells that are done there are not run again."`
	Executor    string `enum:"local,slurm" default:"local" help:"local runs cells in turn; slurm submits job arrays."`
	DryRun      bool   `xor:"mode" help:"Print each cell's commands and the GPU-hours, and run nothing."`
	Smoke       bool   `xor:"mode" help:"Start each distinct server once, and show which tier answers a prompt that was pushed out of the GPU pool."`
	ReuseServer bool   `help:"Let cells that differ only in users share a server."`
	reportFlags

	Parallel    int      `group:"Slurm" placeholder:"N" help:"At most so many cells at once."`
	Sbatch      []string `group:"Slurm" sep:"none" placeholder:"ARG" help:"Add an argument to sbatch, like --sbatch=--partition=gpu. Repeatable."`
	NoExclusive bool     `group:"Slurm" help:"Let other jobs share a node, and with it PCIe and memory."`
	NoGRES      bool     `group:"Slurm" name:"no-gres" help:"Ask for no GPUs or memory, on a cluster that does not schedule them."`
	Detach      bool     `group:"Slurm" help:"Return once the jobs are submitted. The same command without it follows them."`
	sweepFlags
}

func (*sweepRunCmd) Help() string {
	return `Exits with 3 unless every cell has a valid result.

Examples:

	reprise sweep run examples/h200.yaml --dry-run
	reprise sweep run examples/h200.yaml --smoke --docker
	reprise sweep run examples/h200.yaml --out h200 --executor slurm --pyxis --parallel 4
	reprise sweep run --url http://localhost:8000 --users 8,16,32 --gpus 8 --traces traces/ --out users`
}

func (c *sweepRunCmd) Run(a *app, k *kong.Context) error {
	sw, cells, err := c.expand(a, k)
	if err != nil {
		return err
	}
	if err := c.check(); err != nil {
		return badInput{err}
	}
	dir := c.Out
	if c.Executor == "slurm" && dir != "" { // a job may start elsewhere
		if dir, err = filepath.Abs(dir); err != nil {
			return err
		}
	}
	s, err := a.newSweeper(sweep.Dir(dir), c.ReuseServer)
	if err != nil {
		return err
	}
	if c.DryRun {
		c.dryRun(s, cells)
		return nil
	}
	for _, warning := range sweep.Warnings(cells) {
		a.say("warning: %s", warning)
	}
	if c.Smoke {
		return s.smoke(cells)
	}
	return c.execute(s, sw, cells)
}

func (c *sweepRunCmd) check() error {
	switch slurmOnly := c.Parallel != 0 || len(c.Sbatch) > 0 || c.NoExclusive || c.NoGRES || c.Detach; {
	case c.Out == "" && !c.DryRun && !c.Smoke:
		return errors.New("--out is missing; name the sweep's directory")
	case record.IsRun(c.Out) && c.Out != "":
		return fmt.Errorf("--out: %s holds a single run; choose another directory", c.Out)
	case slurmOnly && c.Executor != "slurm":
		return errors.New("--parallel, --sbatch, --no-exclusive, --no-gres and --detach need --executor slurm")
	case c.Smoke && c.Executor == "slurm":
		return errors.New("--smoke runs where it is started; leave out --executor, and start it with srun or salloc")
	}
	return within("--parallel", c.Parallel, 0, 1<<20)
}

func (c *sweepRunCmd) slurm(s *sweeper) *slurm.Executor {
	return &slurm.Executor{Dir: s.Dir, Self: s.Self, Secrets: s.secrets, Say: s.say,
		Options: slurm.Options{Parallel: c.Parallel, Shared: c.NoExclusive, NoGRES: c.NoGRES, Reuse: c.ReuseServer, Extra: c.Sbatch}}
}

func (c *sweepRunCmd) execute(s *sweeper, sw *sweep.Sweep, cells []*sweep.Cell) error {
	if err := s.seal(cells); err != nil {
		return err
	}
	unlock, err := s.Dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	jobs := c.slurm(s)
	if _, attached := jobs.Attached(); attached && c.Executor != "slurm" {
		return fmt.Errorf("jobs on Slurm may still be writing to %s; follow them with --executor slurm, or end them with `reprise sweep cancel`", s.Dir)
	}
	if err := s.Dir.WriteIndex(sw, version(), cells[0].Source()); err != nil {
		return err
	}
	missing := s.Dir.Missing(cells)
	if done := len(cells) - len(missing); done > 0 {
		s.say("%d of %d cells are done already", done, len(cells))
	}
	if c.Executor == "slurm" {
		if err = c.runSlurm(s, jobs, missing); c.Detach {
			return err
		}
	} else if err = s.AwaitServers(s.ctx); err == nil {
		err = s.runLocal(missing)
		s.Hold.Close()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	_, reportErr := s.report([]string{c.Out}, c.Out, c.reportFlags)
	if err = cmp.Or(err, reportErr); err == nil && len(s.Dir.Missing(cells)) > 0 {
		s.say("%d of %d cells have no valid result; the same command runs only those", len(s.Dir.Missing(cells)), len(cells))
		return exit(exitInvalid)
	}
	return err
}

func (c *sweepRunCmd) runSlurm(s *sweeper, jobs *slurm.Executor, missing []*sweep.Cell) error {
	submitted, attached := jobs.Attached()
	if attached {
		s.say("following the jobs that were submitted here before")
		if c.Detach {
			return nil
		}
		isSubmitted := func(c *sweep.Cell) bool { return slices.Contains(submitted, c.Name) }
		if err := s.follow(jobs, slices.DeleteFunc(slices.Clone(missing), func(c *sweep.Cell) bool { return !isSubmitted(c) })); err != nil {
			return err
		}
		// What those jobs failed at waits for the next command, as it would have had this one never left.
		missing = slices.DeleteFunc(missing, func(c *sweep.Cell) bool { return isSubmitted(c) && s.Dir.State(c).Status != record.Pending })
	}
	if len(missing) == 0 {
		return nil
	}
	for _, cell := range missing { // so that an old failure is not taken for the job's
		if err := cmp.Or(s.Dir.Begin(cell), s.Dir.Set(cell, record.CellState{Status: record.Pending, Error: queued})); err != nil {
			return err
		}
	}
	if err := jobs.Submit(s.ctx, missing); err != nil || c.Detach {
		return err
	}
	return s.follow(jobs, missing)
}

const queued = "submitted to Slurm"

// follow waits for the jobs. Ctrl-C cancels them; anything else that ends this process leaves them running.
func (s *sweeper) follow(jobs *slurm.Executor, cells []*sweep.Cell) error {
	line := newStatusLine(s.Stderr)
	err := jobs.Follow(s.ctx, func(running, pending int) {
		left, load := s.Dir.Missing(cells), 0.0
		for _, c := range left {
			load += c.Seconds()
		}
		line.show(fmt.Sprintf("%d of %d cells done, %d running, %d queued; at most about %s of load left", len(cells)-len(left), len(cells), running, pending, format.Clock(load/float64(max(1, running)))))
	})
	if line.clear(); errors.Is(err, context.Canceled) {
		return cmp.Or(jobs.Cancel(), err)
	} else if err != nil {
		return err
	}
	for _, c := range cells {
		state := s.Dir.State(c)
		if state.Status == record.InProgress || state.Error == queued {
			state = record.CellState{Status: record.Broken, Error: "its job ended without a result; see the logs in " + filepath.Join(string(s.Dir), "slurm")}
			if err := s.Dir.Set(c, state); err != nil {
				return err
			}
		}
		result, _ := s.Dir.Result(c) // nil unless it is done
		s.ended(c, state, result)
	}
	return nil
}

func (c *sweepRunCmd) dryRun(s *sweeper, cells []*sweep.Cell) {
	print := func(format string, args ...any) {
		io.WriteString(s.Stdout, s.secrets.Hide(fmt.Sprintf(format, args...)))
	}
	for _, cell := range cells {
		print("# %s\n", cell.Name)
		site, run := s.site(cell), []string{"reprise", "run"}
		urls := cell.URLs
		if cell.Launch != nil {
			print("%s", cell.Script(site))
			urls = []string{"http://127.0.0.1:" + strconv.Itoa(site.Port)}
		}
		for _, url := range urls {
			run = append(run, "--url", url)
		}
		users := strconv.Itoa(cell.Users)
		if cell.Users == 0 {
			users = "auto"
		}
		print("%s\n\n", recipe.Quote(slices.Concat(run, []string{"--users", users, "--gpus", strconv.Itoa(cell.TP)}, cell.RunFlags, []string{"--out", filepath.Join(c.Out, cell.Name)})...))
	}
	if jobs := c.slurm(s); c.Executor == "slurm" {
		previous := ""
		for _, array := range jobs.Arrays(cells) {
			print("%s SCRIPT\n", recipe.Quote(jobs.Sbatch(array, "reprise-ID", filepath.Join(string(s.Dir), "slurm"), previous)...))
			previous = "JOB"
		}
	}
	print("# %s, %s GPU-hours, without the servers' starts and the priming. Each server gets a free port and a new disk folder.\n", format.Plural(len(cells), "cell"), format.Number(sweep.GPUHours(cells)))
	for _, warning := range sweep.Warnings(cells) {
		print("# warning: %s\n", textfile.Plain(warning))
	}
}
