package trace

import (
	"cmp"
	"slices"
	"sort"
)

// interval is the ids first..last, both included, since last+1 can overflow.
type interval struct{ first, last uint64 }

func (r Run) interval() interval { return interval{r.First, r.First + uint64(r.Len) - 1} }

// markShared splits runs so that each is either in one trace only or in several of its scope, and says which.
func markShared(traces []*Trace) {
	type scope struct{ id, blockSize int }
	groups := map[scope][]*Trace{}
	for _, t := range traces {
		if t.Scope != 0 {
			key := scope{t.Scope, t.BlockSize}
			groups[key] = append(groups[key], t)
		}
	}
	for _, group := range groups {
		shared := sharedIDs(group)
		for _, t := range group {
			for r := range t.All() {
				r.Blocks = splitRuns(r.Blocks, shared)
			}
		}
	}
}

func sharedIDs(traces []*Trace) []interval {
	var all, own []interval
	for _, t := range traces {
		own = own[:0]
		for r := range t.All() {
			for _, run := range r.Blocks {
				own = append(own, run.interval())
			}
		}
		all = append(all, union(own)...)
	}
	// No trace overlaps itself now, so any overlap is between two.
	sortIntervals(all)
	var shared []interval
	var reach uint64
	for i, v := range all {
		if i > 0 && v.first <= reach {
			shared = append(shared, interval{v.first, min(v.last, reach)})
		}
		reach = max(reach, v.last)
	}
	return union(shared)
}

func sortIntervals(list []interval) {
	slices.SortFunc(list, func(a, b interval) int { return cmp.Compare(a.first, b.first) })
}

// union sorts and merges intervals in place.
func union(list []interval) []interval {
	sortIntervals(list)
	out := list[:0]
	for _, v := range list {
		if n := len(out) - 1; n >= 0 && (v.first <= out[n].last || v.first-1 == out[n].last) {
			out[n].last = max(out[n].last, v.last)
		} else {
			out = append(out, v)
		}
	}
	return out
}

func splitRuns(runs []Run, shared []interval) []Run {
	out := make([]Run, 0, len(runs))
	for _, run := range runs {
		for run.Len > 0 {
			i := sort.Search(len(shared), func(i int) bool { return shared[i].last >= run.First })
			part := run
			if i < len(shared) {
				last := shared[i].last
				if part.Shared = shared[i].first <= run.First; !part.Shared {
					last = shared[i].first - 1
				}
				part.Len = uint32(min(last, run.interval().last)-run.First) + 1
			}
			out = append(out, part)
			run.First, run.Len = run.First+uint64(part.Len), run.Len-part.Len
		}
	}
	return out
}
