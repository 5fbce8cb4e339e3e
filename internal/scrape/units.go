package scrape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"reprise/internal/deploy"
	"reprise/internal/record"
)

// units gathers a page's figures by the pool that they are of.
type units map[string]*record.Worker

func (u units) add(field record.Field, figures []figure, counts bool) {
	for _, f := range figures {
		w := u[f.unit]
		if w == nil {
			w = &record.Worker{Name: f.unit, Values: record.Values{}, Increase: record.Values{}}
			u[f.unit] = w
		}
		w.Role = cmp.Or(w.Role, f.role)
		addTo(w.Values, field, f.value)
		if counts && isCounter(field) {
			w.Increase[field] += f.increase
		}
	}
}

// addTo sums counts. Of several shares or sizes for one pool, the largest stands.
func addTo(v record.Values, field record.Field, value float64) {
	switch field {
	case record.KVUsage, record.HostUsage, record.BlockSize, record.PrefixCaching, record.Checkpoints:
		v[field] = max(v[field], value)
	default:
		v[field] += value
	}
}

// workers lists the units, with names that follow the page's own. A server with one rank is one worker.
func (u units) workers(r *reading) []record.Worker {
	ranks := map[string][]string{}
	var role deploy.Role
	for _, name := range slices.Sorted(maps.Keys(u)) {
		if server, _, isRank := strings.Cut(name, rankWord); isRank {
			ranks[server] = append(ranks[server], name)
		}
		role = cmp.Or(role, u[name].Role)
	}
	for server, names := range ranks {
		if len(names) == 1 {
			u.move(names[0], server)
		} else if u[server] != nil {
			u[server].Shared = true
		}
	}
	var workers []record.Worker
	for _, name := range slices.SortedFunc(maps.Keys(u), inNaturalOrder) {
		w := u[name]
		w.Name = strings.TrimSpace(name)
		w.Restarted = r.restarted
		w.Shared = w.Shared || r.engine == "lmcache"
		if len(ranks[""]) > 0 { // the ranks are one server's, and have one role
			w.Role = role
		}
		convert(w)
		workers = append(workers, *w)
	}
	return workers
}

func inNaturalOrder(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (u units) move(from, to string) {
	w := u[from]
	delete(u, from)
	if rest := u[to]; rest != nil {
		maps.Copy(w.Values, rest.Values)
		maps.Copy(w.Increase, rest.Increase)
		w.Role = cmp.Or(w.Role, rest.Role)
	}
	u[to] = w
}

// convert turns counts of blocks into tokens, and drops the fields that only served that.
func convert(w *record.Worker) {
	v := w.Values
	blockSize := v[record.BlockSize]
	for _, c := range []struct{ blocks, tokens record.Field }{
		{gpuBlocks, record.GPUCapacity},
		{workerBlocks, record.WorkerCapacity},
		{hostBlocks, record.HostCapacity},
		{loadedBlocks, record.PromptHost},
	} {
		for _, values := range []record.Values{v, w.Increase} {
			if values.Has(c.blocks) && blockSize > 0 && !values.Has(c.tokens) {
				values[c.tokens] = values[c.blocks] * blockSize
			}
		}
	}
	if v.Has(hostUsedTokens) && v[record.HostCapacity] >= 1 {
		v[record.HostUsage] = v[hostUsedTokens] / v[record.HostCapacity]
	}
	if v.Has(hostUsedBlocks) && v[hostBlocks] >= 1 {
		v[record.HostPinned] = v[hostUsedBlocks] / v[hostBlocks]
	}
	spent := []record.Field{gpuBlocks, workerBlocks, hostBlocks, hostUsedBlocks, loadedBlocks, hostUsedTokens}
	for _, field := range spent {
		delete(v, field)
		delete(w.Increase, field)
	}
}
