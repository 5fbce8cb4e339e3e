package cli

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/sweep"
	"reprise/internal/sweep/slurm"
	"reprise/internal/textfile"
)

type sweepCmd struct {
	Run    sweepRunCmd `cmd:"" help:"Run a sweep's cells, or those that are still missing, and write its report."`
	Matrix matrixCmd   `cmd:"" help:"Print a sweep's cells as a GitHub Actions matrix."`
	Status statusCmd   `cmd:"" help:"Show each cell's state."`
	Cancel cancelCmd   `cmd:"" help:"Cancel a sweep's Slurm jobs."`
	Task   taskCmd     `cmd:"" hidden:""`
}

type matrixCmd struct{ sweepFlags }

// maxMatrix is GitHub's limit.
const maxMatrix = 256

func (c *matrixCmd) Run(a *app, k *kong.Context) error {
	_, cells, err := c.expand(a, k, serverless...)
	if err != nil {
		return err
	}
	if len(cells) > maxMatrix {
		return badInputf("the sweep has %d cells, and a GitHub Actions matrix holds at most %d; split it, or narrow it with --only or --tp", len(cells), maxMatrix)
	}
	var include []map[string]any
	for _, c := range cells {
		entry := map[string]any{"name": c.Name, "tp": c.TP, "users": c.Users, "offload": c.Offload.Label, "ep": c.EP, "dp": c.DP, "repeat": c.Repeat}
		if c.Users == 0 {
			entry["users"] = "auto"
		}
		include = append(include, entry)
	}
	text, err := json.Marshal(map[string]any{"include": include}, json.Deterministic(true))
	fmt.Fprintf(a.Stdout, "%s\n", text) // on one line, for $GITHUB_OUTPUT
	return err
}

// serverless lets a file in InferenceX's shape be listed without saying what it will run on.
var serverless = []sweep.Field{setting("model", "unnamed"), setting("hardware", "b200")}

func setting(key, text string) sweep.Field {
	return sweep.Field{Key: key, Value: &sweep.Value{Where: "--" + key, Kind: sweep.Scalar, Text: text}}
}

type statusCmd struct {
	Dir  string `arg:"" help:"A sweep's directory."`
	JSON bool   `name:"json" help:"Print JSON."`
}

func (c *statusCmd) Run(a *app) error {
	results, err := report.Find([]string{c.Dir})
	if err != nil {
		return badInput{err}
	}
	if c.JSON {
		cells := []record.CellState{}
		for _, r := range results {
			cells = append(cells, record.CellState{Schema: record.Schema, Cell: r.Cell, Source: r.Source, Status: r.Status, Error: r.Error})
		}
		return a.printJSON(map[string]any{"cells": cells})
	}
	ids, _, queueErr := (&slurm.Executor{Dir: sweep.Dir(c.Dir)}).Queue(a.ctx)
	alive := len(ids) > 0 || queueErr != nil || sweep.Dir(c.Dir).Locked()
	w, done := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0), 0
	for _, r := range results {
		if r.Status == record.InProgress && !alive {
			r.Status, r.Error = record.Partial, "its sweep was killed"
		}
		if r.Usable() {
			done++
		}
		why, _, _ := strings.Cut(r.Error, "\n")
		fmt.Fprintf(w, "%s\t%s\t%s\n", textfile.Plain(r.Cell.Name), r.Status, textfile.Plain(why))
	}
	if fmt.Fprintf(w, "%d of %d cells are done\n", done, len(results)); len(ids) > 0 {
		fmt.Fprintf(w, "Slurm has %s\n", format.Plural(len(ids), "task"))
	}
	return w.Flush()
}

type cancelCmd struct {
	Dir string `arg:"" help:"A sweep's directory."`
}

func (c *cancelCmd) Run(a *app) error {
	e := &slurm.Executor{Dir: sweep.Dir(c.Dir), Say: a.say}
	if _, ok := e.Attached(); !ok {
		a.say("%s has no Slurm jobs", c.Dir)
		return nil
	}
	return e.Cancel()
}

// taskCmd is one task of a Slurm array.
type taskCmd struct {
	File string `arg:""`
}

func (c *taskCmd) Run(a *app) error {
	tasks, err := slurm.ReadTasks(c.File, a.Getenv, a.secrets)
	if err != nil {
		return err
	}
	i, err := strconv.Atoi(a.Getenv("SLURM_ARRAY_TASK_ID"))
	if err != nil || i < 0 || i >= len(tasks.Cells) {
		return badInputf("this command is for the jobs of `reprise sweep run --executor slurm` alone")
	}
	s, err := a.newSweeper(tasks.Dir, tasks.Reuse)
	if err != nil {
		return err
	}
	if err := s.runLocal(tasks.Cells[i]); err != nil {
		return err
	}
	if len(tasks.Dir.Missing(tasks.Cells[i])) > 0 {
		return exit(exitInvalid)
	}
	return nil
}
