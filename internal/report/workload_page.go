package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/summary"
	"reprise/internal/trace/stats"
)

const (
	// pageTurns limits the requests that can be shown one by one, and scatterPoints those in a scatter plot.
	pageTurns     = 200_000
	scatterPoints = 3000
	growthTurns   = 200
)

// WorkloadPage writes the analysis as one HTML file. The session with the chosen id is shown first.
func WorkloadPage(w io.Writer, a *stats.Analysis, chosen string) error {
	sessions := slices.Clone(a.Sessions)
	if i := slices.IndexFunc(sessions, func(s *stats.Session) bool { return s.ID == chosen }); i >= 0 {
		sessions[0], sessions[i] = sessions[i], sessions[0]
	} else if chosen != "" {
		return fmt.Errorf("no trace has the id %q", chosen)
	}
	var shown []object
	var outputs []float64
	byTurn, total := make([][]float64, growthTurns), 0
	for _, s := range sessions {
		var turns [][3]int
		main, output := 0, 0
		for _, t := range s.Turns {
			if turns, output = append(turns, [3]int{t.Ideal, t.In - t.Ideal, t.Stream}), output+t.Out; t.Stream == 0 && main < growthTurns {
				byTurn[main], main = append(byTurn[main], float64(t.In)), main+1
			}
		}
		if outputs, total = append(outputs, float64(output)), total+len(turns); len(shown) == 0 || total <= pageTurns && len(shown) < 2000 {
			shown = append(shown, object{"id": s.ID, "turns": turns})
		}
	}
	var growth [][4]format.Short
	for turn, prompts := range byTurn {
		if len(prompts) >= min(5, len(sessions)) && len(prompts) > 0 {
			d := summary.Describe(prompts)
			growth = append(growth, [4]format.Short{format.Short(turn + 1), format.Short(*d.Mean), format.Short(*d.P50), format.Short(*d.P95)})
		}
	}
	v := a.Values()
	return writePage(w, object{
		"note": sourceNotes[record.Source(a.Source)], "totals": a.Totals, "estimated": a.Estimated, "sessions": shown, "growth": growth,
		"prompt_reply": thinned(v.Prompt, v.Reply), "turns_peak": thinned(v.Turns, v.Peak),
		"histograms": []object{
			histogram("Prompt length", "tokens", "requests", v.Prompt), histogram("Reply length", "tokens", "requests", v.Reply),
			histogram("New tokens in a turn", "tokens", "requests", v.New), histogram("Gap before a turn", "seconds", "requests", v.Gap),
			histogram("Turns in a session", "turns", "sessions", v.Turns), histogram("Peak context of a session", "tokens", "sessions", v.Peak),
			histogram("Output of a session", "tokens", "sessions", outputs), histogram("Subagents in a session", "subagents", "sessions", v.Children),
		},
	}, "workload.js")
}

func thinned(x, y []float64) (points [][2]format.Short) {
	for i := 0; i < len(x); i += 1 + len(x)/scatterPoints {
		points = append(points, [2]format.Short{format.Short(x[i]), format.Short(y[i])})
	}
	return points
}

// histogram has bins that start at 0 and then at 1, 2 and 5 times the powers of ten.
func histogram(title, unit, counted string, values []float64) object {
	var bins [][2]float64
	edges := []float64{0}
	for i := range 36 {
		edges = append(edges, []float64{1, 2, 5}[i%3]*math.Pow10(i/3))
	}
	counts := make([]float64, len(edges))
	for _, value := range values {
		i, exact := slices.BinarySearch(edges, value)
		if !exact {
			i--
		}
		counts[max(0, i)]++
	}
	for i, n := range counts {
		if (n > 0 || len(bins) > 0) && slices.Max(counts[i:]) > 0 {
			bins = append(bins, [2]float64{edges[i], n})
		}
	}
	d := summary.Describe(values)
	return object{"title": title, "unit": unit, "counted": counted, "bins": bins,
		"caption": fmt.Sprintf("median %s, p90 %s, max %s", format.Maybe(d.P50, format.Number), format.Maybe(d.P90, format.Number), format.Maybe(d.Max, format.Number))}
}
