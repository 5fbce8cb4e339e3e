package report

import (
	"fmt"
	"os"
	"path/filepath"

	"reprise/internal/compat"
	"reprise/internal/record"
	"reprise/internal/summary"
)

// WriteAggregates writes InferenceX's JSON for each result that has figures, and returns them.
func WriteAggregates(results []*Result, dir string) (aggregates []map[string]any, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, r := range results {
		if r.Summary == nil {
			continue
		}
		var a compat.Aggregate
		if _, _, err := r.Read(func(*record.Run) summary.Sink { return &a }); err != nil {
			return nil, err
		}
		base := "agg_" + filepath.Base(r.Cell.Name)
		name := base
		for n := 2; used[name]; n++ {
			name = fmt.Sprint(base, "_", n)
		}
		used[name], aggregates = true, append(aggregates, a.JSON(r.Cell, r.Run, r.Summary))
		if err := record.WriteJSON(filepath.Join(dir, name+".json"), aggregates[len(aggregates)-1]); err != nil {
			return nil, err
		}
	}
	return aggregates, nil
}
