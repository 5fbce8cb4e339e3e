package fleet

import (
	"slices"

	"reprise/internal/deploy"
	"reprise/internal/record"
)

// Roles completes the roles of some workers, from their counters where nothing gives them.
// A part that is shared gets none, since it is not a worker.
func Roles(workers []record.Worker, counters func(*record.Worker) record.Values) []deploy.Role {
	roles := make([]deploy.Role, len(workers))
	var open []int
	var figures []record.Values
	for i := range workers {
		roles[i] = workers[i].Role
		if roles[i] == "" && !workers[i].Shared {
			open = append(open, i)
		}
	}
	fallback := deploy.PrefillAndDecode
	if slices.Contains(roles, deploy.Prefill) {
		fallback = deploy.Decode
	} else if slices.Contains(roles, deploy.Decode) {
		fallback = deploy.Prefill
	}
	for _, i := range open {
		roles[i] = fallback
		figures = append(figures, Own(counters(&workers[i])))
	}
	if fallback == deploy.PrefillAndDecode && len(open) > 1 {
		for n, role := range rolesByCounters(figures) {
			roles[open[n]] = role
		}
	}
	return roles
}

// rolesByCounters finds workers that only prefill, beside others that see the same prompts again.
// It returns nil for ordinary replicas.
func rolesByCounters(workers []record.Values) []deploy.Role {
	anyReceives := slices.ContainsFunc(workers, receivesPrompts)
	roles := make([]deploy.Role, len(workers))
	prompts := map[deploy.Role]float64{}
	for i, v := range workers {
		finished := v[record.Finished]
		endsAtOneToken := finished > 0 && v.Has(record.Generated) && v[record.Generated] <= 1.1*finished
		switch {
		case v[record.PromptTokens] == 0:
			roles[i] = deploy.PrefillAndDecode // it is idle, and shows no role
		case receivesPrompts(v):
			roles[i] = deploy.Decode
		case endsAtOneToken, anyReceives && !v.Has(record.Finished):
			roles[i] = deploy.Prefill
		default:
			roles[i] = deploy.Decode
		}
		prompts[roles[i]] += v[record.PromptTokens]
	}
	prefilled, decoded := prompts[deploy.Prefill], prompts[deploy.Decode]
	if prefilled == 0 || decoded > 1.5*prefilled || prefilled > 1.5*decoded {
		return nil
	}
	return roles
}

// receivesPrompts is true of a worker that gets nearly all that it lacks from outside. One with an offload tier
// computes at least the new tokens of each turn, which are over a hundredth of agents' prompts.
func receivesPrompts(v record.Values) bool {
	transferred := v[record.PromptOffload] - v[record.PromptHost] - v[record.PromptDisk]
	return transferred > 0 && v[record.PromptComputed] <= 0.01*v[record.PromptTokens] &&
		v[record.PromptComputed] <= 0.1*transferred
}

// Sum gives the total of some workers' values or increases, under their roles.
func Sum(workers []record.Worker, roles []deploy.Role, of func(*record.Worker) record.Values) record.Values {
	parts := make([]Part, len(workers))
	for i := range workers {
		parts[i] = Part{Role: roles[i], Values: of(&workers[i])}
	}
	return Total(parts)
}

// Values picks a worker's gauges and lifetime counters.
func Values(w *record.Worker) record.Values { return w.Values }

// Increase picks what its counters grew by.
func Increase(w *record.Worker) record.Values { return w.Increase }
