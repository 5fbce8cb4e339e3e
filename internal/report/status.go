package report

import (
	"fmt"
	"io"
	"strings"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/results"
)

// PrintStatus shows each cell's state, and how many tasks Slurm has.
func PrintStatus(w io.Writer, cells []*results.Result, tasks int) error {
	var rows [][]string
	for _, r := range cells {
		why, _, _ := strings.Cut(r.Error, "\n")
		rows = append(rows, []string{r.Cell.Name, string(r.Status), why})
	}
	rows = append(rows, []string{fmt.Sprintf("%d of %d cells are done", len(results.Usable(cells)), len(cells))})
	if tasks > 0 {
		rows = append(rows, []string{"Slurm has " + format.Plural(tasks, "task")})
	}
	return format.Columns(w, rows)
}

// StatusJSON has the same states for scripts.
func StatusJSON(cells []*results.Result) any {
	var states []record.CellState
	for _, r := range cells {
		states = append(states, record.CellState{
			Schema: record.Schema, Cell: r.Cell, Source: r.Source, Status: r.Status, Error: r.Error,
		})
	}
	return map[string]any{"cells": states}
}
