package report

import (
	"cmp"
	"slices"
)

// Suggest names the cells worth measuring, a quarter of all at most (but two): those on either side of the
// capacity of the best configuration, then of its baseline, and then of the others by their promise.
func (r *Report) Suggest() (names []string) {
	ranked := slices.SortedStableFunc(slices.Values(r.Configs), func(a, b *Config) int { return cmp.Compare(b.rate(), a.rate()) })
	var first []*Config
	for _, k := range r.Cohorts {
		if best := k.Best(); best != nil {
			first = append(first, best)
			if i := slices.IndexFunc(k.Configs, func(c *Config) bool { return c.Cell.Offload.IsOff() && c.Cell.TP == best.Cell.TP }); i >= 0 {
				first = append(first, k.Configs[i])
			}
		}
	}
	budget := max(2, len(r.Results)/4)
	for _, c := range append(first, ranked...) {
		var pair []string
		for _, result := range c.Results {
			if users := result.Cell.Users; (users == c.Capacity || users == c.Missed) && result.Cell.Repeat <= 1 && !slices.Contains(names, result.Cell.Name) {
				pair = append(pair, result.Cell.Name)
			}
		}
		if len(names)+len(pair) <= budget {
			names = append(names, pair...)
		}
	}
	return names
}
