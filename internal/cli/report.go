package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"reprise/internal/record"
	"reprise/internal/report"
)

// reportFlags belong to every command that ends with a report.
type reportFlags struct {
	GPUHourPrice amount `name:"gpu-hour-price" placeholder:"PRICE" help:"The price of one GPU for an hour, for the cost of a million tokens."`
	NoFigures    bool   `help:"Leave out the SVG and PNG figures."`
}

type reportCmd struct {
	Dirs   []string `arg:"" name:"dir" help:"Directories of runs and sweeps, and result folders of kv-cache-tester and AIPerf, in any mix."`
	Out    string   `placeholder:"DIR" help:"Where to write (default: DIR itself if there is one, else ./report)."`
	Format string   `enum:"html,inferencex" default:"html" help:"html, or inferencex for an agg_NAME.json of each run, which is also printed."`
	reportFlags
}

func (*reportCmd) Help() string {
	return `Writes report.html, summary.csv, summary.md and figures/, and rebuilds each run's summary.json from its records, also after a kill. Exits with 3 if a run is invalid or failed.

Examples:

	reprise report runs/20261225-120000
	reprise report h200 b200 --out both --gpu-hour-price 3.5
	reprise report h200 --format inferencex`
}

func (c *reportCmd) Run(a *app) (err error) {
	if c.Out == "" && len(c.Dirs) == 1 {
		c.Out = c.Dirs[0]
	}
	var results []*report.Result
	if c.Out = cmp.Or(c.Out, "report"); c.Format == "inferencex" {
		results, err = c.aggregate(a)
	} else if err = report.CheckOut(c.Out); err != nil {
		return badInput{err}
	} else {
		results, err = a.report(c.Dirs, c.Out, c.reportFlags)
	}
	if err == nil && slices.ContainsFunc(results, func(r *report.Result) bool {
		return r.Status == record.Broken || r.Summary != nil && !r.Summary.Verdict.Valid
	}) {
		return exit(exitInvalid)
	}
	return err
}

func (c *reportCmd) aggregate(a *app) ([]*report.Result, error) {
	results, lone, err := loadResults(c.Dirs)
	if err != nil {
		return nil, err
	}
	for _, r := range results {
		if r.Summary == nil {
			a.say("%s has no aggregate: %s", r.Dir, cmp.Or(r.Error, "it has not run"))
		}
	}
	aggregates, err := report.WriteAggregates(results, c.Out)
	if err != nil {
		return nil, err
	} else if lone {
		return results, a.printJSON(aggregates[0])
	}
	return results, a.printJSON(aggregates)
}

// loadResults also says whether the directories are a single run, which then has figures.
func loadResults(dirs []string) (results []*report.Result, lone bool, err error) {
	if results, err = report.Load(dirs); err != nil {
		return nil, false, badInput{err}
	}
	lone = len(dirs) == 1 && len(results) == 1 && filepath.Clean(dirs[0]) == results[0].Dir
	if lone && results[0].Summary == nil {
		return nil, false, badInputf("%s", cmp.Or(results[0].Error, "this cell has not run"))
	}
	return results, lone, nil
}

// writeReport writes the report of some directories, and each run's summary.
func writeReport(dirs []string, out string, f reportFlags) (page *report.Report, lone bool, err error) {
	results, lone, err := loadResults(dirs)
	if err != nil {
		return nil, false, err
	}
	for _, r := range results {
		if r.Summary != nil && r.Source != record.Imported && !(lone && filepath.Clean(out) == r.Dir) {
			_ = r.Summary.Write(r.Dir) // runs that belong to somebody else can still be reported on
		}
	}
	page = report.New(results, report.Options{GPUHourPrice: float64(f.GPUHourPrice), Version: version(), NoFigures: f.NoFigures})
	if lone && (!record.IsRun(out) || filepath.Clean(out) == results[0].Dir) {
		err = cmp.Or(os.MkdirAll(out, 0o777), results[0].Summary.Write(out))
	}
	return page, lone, cmp.Or(err, page.Write(out))
}

// report writes the report of some directories, and prints its answer.
func (a *app) report(dirs []string, out string, f reportFlags) ([]*report.Result, error) {
	page, lone, err := writeReport(dirs, out, f)
	if err != nil {
		return nil, err
	} else if lone {
		return page.Results, report.Table(a.Stdout, page.Results[0].Summary, out)
	}
	err = page.Text(a.Stdout)
	fmt.Fprintf(a.Stdout, "\nReport: %s\n", filepath.Join(out, report.PageFile))
	return page.Results, err
}
