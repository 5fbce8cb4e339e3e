package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"reprise/internal/engine/spec"
	"reprise/internal/format"
	"reprise/internal/plan"
	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/sweep"
	"reprise/internal/textfile"
)

type planCmd struct {
	Out       string    `placeholder:"DIR" help:"Where the predicted runs and their report go (default: runs/DATE-TIME)."`
	Calibrate []string  `sep:"none" placeholder:"RUN_DIR" help:"Fit step times and take the KV capacity from these measured runs. Repeatable."`
	Suggest   string    `placeholder:"FILE" help:"Write a sweep file with the cells worth measuring."`
	NeedUsers int       `placeholder:"N" help:"Say how much offload so many users need (default: the sweep's most)."`
	HitRate   *share    `placeholder:"SHARE" help:"The hit rate that they need (default: 5 points below the traces' ideal)."`
	MaxDRAM   gibibytes `name:"max-dram" default:"2048" placeholder:"GiB" help:"The most host memory to propose before a disk tier (default: 2048)."`
	reportFlags
	sweepFlags
}

func (*planCmd) Help() string {
	return `Predicts each cell of a sweep on a virtual clock, with no GPU. Without --calibrate, times are roofline estimates.

Examples:

	reprise plan examples/h200.yaml --out predicted --suggest worth-measuring.yaml
	reprise plan --model Qwen/Qwen3-32B --hardware h200 --tp 2 --traces synth --users 8,16,32,64 --offload off,600
	reprise plan examples/h200.yaml --out predicted --calibrate h200/tp4_users16_offloadoff h200/tp4_users64_offloadoff`
}

// planAnswer is the content of plan.json.
type planAnswer struct {
	Schema      int               `json:"schema"`
	Source      record.Source     `json:"source"`
	Calibration *plan.Calibration `json:"calibration"`
	Servers     []*planServer     `json:"servers"`
	Needs       []plan.Need       `json:"needs"`
}

// planServer is one TP with one offload. A capacity of 0 meets no SLO, and a cliff of 0 is beyond max_users.
type planServer struct {
	TP        int     `json:"tp"`
	Offload   string  `json:"offload"`
	PoolGiB   float64 `json:"gpu_pool_gib"`
	Capacity  int     `json:"capacity"`
	Cliff     int     `json:"cliff"`
	BelowPool bool    `json:"below_gpu_pool"`

	cell       plan.Cell
	deployment spec.Deployment
	cells      []*sweep.Cell
}

func (c *planCmd) Run(a *app, k *kong.Context) error {
	sw, cells, err := c.expand(a, k)
	if err != nil {
		return err
	}
	if info, err := os.Stat(c.Suggest); err == nil && info.Size() > 0 {
		if old, _ := textfile.ReadAll(c.Suggest, 100); !slices.Equal(old[:min(len(old), len(suggestedBy))], []byte(suggestedBy)) {
			return badInputf("--suggest: %s exists; name a new file", c.Suggest)
		}
	}
	if err := within("--need-users", c.NeedUsers, 0, 100_000); err != nil {
		return badInput{err}
	}
	c.Out = cmp.Or(c.Out, newRunDir())
	s, err := a.newSweeper(sweep.Dir(c.Out), false)
	if err != nil {
		return err
	}
	answer := &planAnswer{Schema: record.Schema, Source: record.Predicted}
	if answer.Servers, answer.Calibration, err = s.planServers(cells, c.Calibrate); err != nil {
		return err
	}
	unlock, err := s.Dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.Dir.WriteIndex(sw, version(), record.Predicted); err != nil {
		return err
	}
	if err := c.predict(s, answer); err != nil {
		return err
	}
	results, err := a.report([]string{c.Out}, c.Out, c.reportFlags)
	if err != nil {
		return err
	}
	if answer.print(a.Stdout, cells[0].Settings.MaxUsers); c.Suggest != "" {
		return c.suggest(a, sw, cells, results)
	}
	return nil
}

func (c *planCmd) predict(s *sweeper, answer *planAnswer) error {
	group, ctx := errgroup.WithContext(s.ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	do := func(task func() error) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return task()
		})
	}
	answer.Needs = make([]plan.Need, 0, len(answer.Servers)) // never moved, as the tasks write into it
	for i, server := range answer.Servers {
		for _, cell := range server.cells {
			do(func() error { return plan.Store(s.Dir, cell, server.cell, version()) })
		}
		if server.cell.Settings.Duration == 0 { // each trace plays once, so more users need not mean more load
			continue
		}
		do(func() error {
			slo, cliff := plan.Limits(server.cell)
			server.Capacity, server.Cliff = slo.Met, cliff.Missed
			return nil
		})
		users := cmp.Or(c.NeedUsers, slices.MaxFunc(server.cells, func(a, b *sweep.Cell) int { return a.Users - b.Users }).Users)
		if users > 0 && (i == 0 || server.TP != answer.Servers[i-1].TP) {
			answer.Needs = append(answer.Needs, plan.Need{})
			need, hitRate := &answer.Needs[len(answer.Needs)-1], *cmp.Or((*float64)(c.HitRate), new(*cmp.Or(server.cell.Workload.IdealHitRate, new(0.0))-0.05))
			do(func() error {
				*need = plan.FindNeed(server.cell.With(users), server.deployment, cmp.Or(answer.Calibration, &plan.Calibration{}), hitRate, float64(c.MaxDRAM))
				return nil
			})
		}
	}
	return cmp.Or(group.Wait(), record.WriteJSON(filepath.Join(string(s.Dir), "plan.json"), answer))
}

func (p *planAnswer) print(w io.Writer, maxUsers int) {
	fmt.Fprintln(w, "\nPREDICTED, between and beyond the sweep's counts of users:")
	rows := [][]string{{"TP", "Offload", "GPU pool, GiB", "Capacity, users", "Cliff, users", ""}}
	for _, s := range p.Servers {
		row := []string{fmt.Sprint(s.TP), s.Offload, format.Number(s.PoolGiB), fmt.Sprint(s.Capacity), fmt.Sprint(s.Cliff), ""}
		switch {
		case s.cell.Settings.Duration == 0:
			row[3], row[4] = "-", "-"
		case s.deployment.NoPrefix:
			row[4] = "no cache"
		case s.Cliff == 0:
			row[4] = fmt.Sprint("beyond ", maxUsers)
		}
		if s.BelowPool {
			row[5] = "cannot help: below the GPU pool"
		}
		rows = append(rows, row)
	}
	format.Columns(w, rows)
	for _, need := range p.Needs {
		fmt.Fprintln(w, need)
	}
	if c := p.Calibration; c != nil {
		fmt.Fprintf(w, "Times are calibrated: step x%.3g, arithmetic x%.3g, memory x%.3g, attention x%.3g. The measured runs are met within %.0f%%.\n",
			c.Factors[0], c.Factors[1], c.Factors[2], c.Factors[3], 100*c.Error)
	} else {
		fmt.Fprintln(w, "Times are roofline estimates from data sheets. --calibrate fits them to measured runs.")
	}
}

const suggestedBy = "# Suggested by `reprise plan`"

func (c *planCmd) suggest(a *app, sw *sweep.Sweep, cells []*sweep.Cell, results []*report.Result) error {
	named := func(names []string) []*sweep.Cell {
		return slices.DeleteFunc(slices.Clone(cells), func(c *sweep.Cell) bool { return !slices.Contains(names, c.Name) })
	}
	results = slices.DeleteFunc(results, func(r *report.Result) bool { return len(named([]string{r.Cell.Name})) == 0 })
	names := report.New(results, report.Options{}).Suggest()
	if len(names) == 0 {
		return badInputf("--suggest: no cell with a count of users has a valid prediction; list some counts")
	}
	saving := fmt.Sprintf("%d of %d cells, which saves %s of %s GPU-hours", len(names), len(cells),
		format.Number(sweep.GPUHours(cells)-sweep.GPUHours(named(names))), format.Number(sweep.GPUHours(cells)))
	fmt.Fprintf(a.Stdout, "%s has %s.\n", c.Suggest, saving)
	return textfile.Write(c.Suggest, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s: %s.\n%s", suggestedBy, saving, a.secrets.Hide(sw.Input.Narrowed(names)))
		return err
	})
}
