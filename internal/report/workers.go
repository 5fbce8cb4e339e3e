package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"reprise/internal/format"
	"reprise/internal/summary"
	"reprise/internal/textfile"
)

// workersTable has a heading and a row for each worker. It is empty for one server, whose figures are the run's.
func workersTable(s *summary.Summary) [][]string {
	if len(s.Workers) < 2 {
		return nil
	}
	count := func(value *float64) string {
		return format.Maybe(value, func(v float64) string { return format.Count(int(v)) })
	}
	rows := [][]string{{"Worker", "Role", "Requests", "Input", "Output", "Hit rate", "Pool use, most", "Queue, mean", ""}}
	for _, w := range s.Workers {
		use, queue := "-", "-"
		if w.PoolUse != nil {
			use = format.Percent(w.PoolUse.Max)
		}
		if w.Queue != nil {
			queue = fmt.Sprintf("%.1f", w.Queue.Mean)
		}
		rows = append(rows, []string{
			w.Name, string(w.Role), count(w.Requests), count(w.InputTokens), count(w.OutputTokens),
			format.Maybe(w.HitRate, format.Percent), use, queue, workerNote(w),
		})
	}
	return rows
}

func workerNote(w summary.Worker) string {
	var notes []string
	if w.Joined != nil {
		notes = append(notes, "joined at "+format.Clock(*w.Joined))
	}
	if w.Left != nil {
		notes = append(notes, "left at "+format.Clock(*w.Left))
	} else if w.Error != "" {
		notes = append(notes, "did not answer")
	}
	if w.Restarts > 0 {
		notes = append(notes, "restarted")
	}
	return format.List(notes...)
}

func (p *page) workers(s *summary.Summary) {
	rows := workersTable(s)
	if rows == nil {
		return
	}
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		row[0] = textfile.Plain(row[0])
		fmt.Fprintln(table, strings.TrimSuffix(strings.Join(row, "\t"), "\t"))
	}
	table.Flush()
	p.WriteString("\n")
}

// causesText gives each cause's share of all prompt tokens.
func causesText(a *summary.Audit) string {
	if a == nil {
		return ""
	}
	var parts []string
	for _, cause := range []struct {
		name   string
		tokens int64
	}{
		{"capacity", a.Causes.Capacity},
		{"routing", a.Causes.Routing},
		{"checkpoints", a.Causes.Checkpoints},
		{"unknown", a.Causes.Unknown},
	} {
		if cause.tokens > 0 {
			parts = append(parts, format.Percent(a.Share(cause.tokens))+" "+cause.name)
		}
	}
	return format.List(parts...)
}
