package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/summary"
	"reprise/internal/textfile"
)

type compareCmd struct {
	A             string   `arg:"" help:"The run or sweep to compare against, or another tool's results."`
	B             string   `arg:"" help:"The new one. The cells of two sweeps are matched by name."`
	MaxRegression *share   `placeholder:"SHARE" help:"Exit with 3 if a gated figure is clearly worse by more than this, like 5%."`
	Gate          []string `default:"throughput.output,ttft_ms.p90,tpot_ms.p90" help:"The figures that --max-regression looks at."`
	AllowUnlike   bool     `help:"Compare although the workloads differ."`
	JSON          bool     `name:"json" help:"Print JSON."`
}

func (*compareCmd) Help() string {
	return `Exits with 3 also if a run is not whole and valid, or a cell of A is missing from B.

Example:

	reprise compare runs/before runs/after --max-regression 5%`
}

type comparison struct {
	Name    string           `json:"name"`
	Sources [2]record.Source `json:"sources"`
	Paired  bool             `json:"paired"`
	Notes   []string         `json:"notes"`
	Changes []summary.Change `json:"changes"`
	// Failed lists what fails the gate.
	Failed []string `json:"failed"`
}

func (c *compareCmd) Run(a *app) error {
	for _, name := range c.Gate {
		if !slices.Contains(summary.Figures, name) {
			return badInputf("--gate: %q is not a figure; these are: %s", name, strings.Join(summary.Figures, ", "))
		}
	}
	before, err := report.Find([]string{c.A})
	after, err2 := report.Find([]string{c.B})
	if err = cmp.Or(err, err2); err != nil {
		return badInput{err}
	}
	var list []comparison
	for _, x := range before {
		i := slices.IndexFunc(after, func(y *report.Result) bool { return y.Cell.Name == x.Cell.Name || len(before)+len(after) == 2 })
		if !x.HasRun() {
			continue
		} else if i < 0 || !after[i].HasRun() {
			list = append(list, comparison{Name: x.Cell.Name, Failed: []string{"B has no result for this cell"}})
			continue
		}
		one, err := c.compare(x, after[i])
		if err != nil {
			return badInput{err}
		}
		list = append(list, one)
	}
	if !slices.ContainsFunc(list, func(one comparison) bool { return one.Changes != nil }) {
		return badInputf("%s and %s have no run in common; give two runs, or two sweeps with cells of the same names", c.A, c.B)
	}
	if c.JSON {
		err = a.printJSON(map[string]any{"comparisons": list})
	} else {
		for _, one := range list {
			err = cmp.Or(err, one.print(a))
		}
	}
	if err == nil && slices.ContainsFunc(list, func(one comparison) bool { return len(one.Failed) > 0 }) {
		return exit(exitInvalid)
	}
	return err
}

func (c *compareCmd) compare(x, y *report.Result) (one comparison, err error) {
	one.Name = x.Cell.Name
	var runs [2]*summary.Comparable
	for i, r := range []*report.Result{x, y} {
		run, b, err := r.Read(nil)
		if err != nil {
			return one, err
		}
		runs[i], one.Sources[i] = b.Comparable(), run.Source
		if v := runs[i].Verdict; !v.Valid || v.Partial || r.Status == record.Broken {
			one.Failed = append(one.Failed, r.Dir+" is not whole and valid, so its figures prove nothing")
		}
	}
	if runs[0].Workload.Fingerprint != runs[1].Workload.Fingerprint {
		if !c.AllowUnlike {
			return one, fmt.Errorf("%s and %s have unlike workloads: their tools, traces, seed, timing, layout or context limit differ. Run them alike, or give --allow-unlike", x.Dir, y.Dir)
		}
		one.Notes = append(one.Notes, "The workloads differ, so a change may be theirs and not the server's.")
	}
	if (one.Sources[0] == record.Imported) != (one.Sources[1] == record.Imported) {
		one.Notes = append(one.Notes, "Another tool measured one of them, with other prompts and another window.")
	}
	if *cmp.Or(runs[0].Users, new(0)) != *cmp.Or(runs[1].Users, new(0)) {
		one.Notes = append(one.Notes, "The runs have different counts of users.")
	}
	one.Changes, one.Paired = summary.Compare(runs[0], runs[1])
	for _, change := range one.Changes {
		// Without an interval, the figure itself has to do.
		if c.MaxRegression != nil && slices.Contains(c.Gate, change.Name) && change.Loss > float64(*c.MaxRegression) && change.Verdict != "no clear change" {
			one.Failed = append(one.Failed, fmt.Sprintf("%s is %s worse", change.Name, format.Percent(change.Loss)))
		}
	}
	return one, nil
}

func (one *comparison) print(a *app) error {
	fmt.Fprintf(a.Stdout, "%s\n", textfile.Plain(one.Name))
	var rows [][]string
	if one.Changes != nil {
		rows = [][]string{{"", fmt.Sprintf("A (%s)", one.Sources[0]), fmt.Sprintf("B (%s)", one.Sources[1]), "change", "95% interval", ""}}
	}
	for _, c := range one.Changes {
		row := []string{c.Name, "-", "-", "-", "-", c.Verdict}
		for i, value := range []*float64{c.A, c.B} {
			if value != nil {
				row[1+i] = format.Number(*value)
			}
		}
		if c.Share != nil {
			row[3], row[5] = fmt.Sprintf("%+.1f%%", 100**c.Share), "too few users to tell"
		}
		if c.Interval != nil {
			row[4], row[5] = fmt.Sprintf("%+.1f%% to %+.1f%%", 100*c.Interval[0], 100*c.Interval[1]), c.Verdict
		}
		rows = append(rows, row)
	}
	err := format.Columns(a.Stdout, rows)
	for _, note := range one.Notes {
		fmt.Fprintln(a.Stdout, note)
	}
	for _, failure := range one.Failed {
		fmt.Fprintln(a.Stdout, "FAILED:", textfile.Plain(failure))
	}
	fmt.Fprintln(a.Stdout)
	return err
}
