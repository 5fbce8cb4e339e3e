package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"reprise/internal/record"
	"reprise/internal/report"
)

type priceFlag struct {
	GPUHourPrice amount `name:"gpu-hour-price" placeholder:"PRICE" help:"The price of one GPU for an hour, for the cost of a million tokens."`
}

type reportCmd struct {
	Dirs []string `arg:"" name:"dir" help:"Directories of runs and sweeps, in any mix."`
	Out  string   `placeholder:"DIR" help:"Where to write (default: DIR itself if there is one, else ./report)."`
	priceFlag
}

func (*reportCmd) Help() string {
	return `Writes report.html, summary.csv, summary.md and figures/, and rebuilds each run's summary.json from its records, also after a kill. Exits with 3 if a run is invalid or failed.

Examples:

	reprise report runs/20261225-120000
	reprise report h200 b200 --out both --gpu-hour-price 3.5`
}

func (c *reportCmd) Run(a *app) error {
	if c.Out == "" && len(c.Dirs) == 1 {
		c.Out = c.Dirs[0]
	}
	results, err := a.report(c.Dirs, cmp.Or(c.Out, "report"), c.priceFlag)
	if err == nil && slices.ContainsFunc(results, func(r *report.Result) bool {
		return r.Status == record.Broken || r.Summary != nil && !r.Summary.Verdict.Valid
	}) {
		return exit(exitInvalid)
	}
	return err
}

// report writes the report of some directories, and prints its answer.
func (a *app) report(dirs []string, out string, price priceFlag) ([]*report.Result, error) {
	results, err := report.Load(dirs)
	if err != nil {
		return nil, badInput{err}
	}
	lone := len(dirs) == 1 && len(results) == 1 && filepath.Clean(dirs[0]) == results[0].Dir
	if lone && results[0].Summary == nil {
		return nil, badInputf("%s", cmp.Or(results[0].Error, "this cell has not run"))
	}
	for _, r := range results {
		if r.Summary == nil {
			continue
		}
		// Runs that belong to somebody else can still be reported on.
		if err := r.Summary.Write(r.Dir); err != nil && lone && filepath.Clean(out) == r.Dir {
			return nil, err
		}
	}
	page := report.New(results, report.Options{GPUHourPrice: float64(price.GPUHourPrice), Version: version(), NoFigures: a.NoFigures})
	if err := page.Write(out); err != nil {
		return nil, err
	}
	if lone {
		return results, report.Table(a.Stdout, results[0].Summary, out)
	}
	err = page.Text(a.Stdout)
	fmt.Fprintf(a.Stdout, "\nReport: %s\n", filepath.Join(out, report.PageFile))
	return results, err
}
