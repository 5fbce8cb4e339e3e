// Package fleet adds up what workers report, so that no token counts twice, and tells their roles.
//
// A scrape uses it for its totals, and a summary for those of a whole window.
package fleet

import (
	"slices"

	"reprise/internal/deploy"
	"reprise/internal/record"
)

// Part is one worker's figures.
type Part struct {
	Role   deploy.Role
	Values record.Values
}

var (
	promptFields = []record.Field{
		record.PromptTokens, record.LookedUp, record.PromptComputed, record.PromptGPU, record.PromptOffload,
		record.PromptHost, record.PromptDisk, record.Prefills, record.PrefillTokens,
	}
	replyFields = []record.Field{record.Generated, record.Finished}
)

// Total sums counts over the workers, and takes the mean of their usage.
func Total(parts []Part) record.Values {
	all := map[record.Field][]float64{}
	workersCountPrompts := false
	for _, part := range parts {
		for field, value := range part.Values {
			if counts(part.Role, field) {
				all[field] = append(all[field], value)
				workersCountPrompts = workersCountPrompts || slices.Contains(promptFields, field)
			}
		}
	}
	// A front end counts what its workers count, so it only stands in for them.
	fromFront := map[record.Field][]float64{}
	for _, part := range parts {
		for field, value := range part.Values {
			isTaken := len(all[field]) > 0 || workersCountPrompts && slices.Contains(promptFields, field)
			if part.Role == deploy.FrontEnd && !isTaken {
				fromFront[field] = append(fromFront[field], value)
			}
		}
	}
	total := record.Values{}
	merge(total, all)
	merge(total, fromFront)
	derive(total)
	return total
}

// counts reports whether a role's figure is part of the total. A decode worker sees each prompt again, as if from a
// cache, and a prefill worker ends each request with a token that the client never gets.
func counts(role deploy.Role, field record.Field) bool {
	switch role {
	case deploy.FrontEnd:
		return false
	case deploy.Decode:
		return !slices.Contains(promptFields, field)
	case deploy.Prefill:
		return !slices.Contains(replyFields, field)
	}
	return true
}

func merge(total record.Values, all map[record.Field][]float64) {
	for field, values := range all {
		for _, value := range values {
			total[field] += value
		}
		switch field {
		case record.KVUsage:
			total[record.KVUsageMax] = slices.Max(values)
			total[field] /= float64(len(values))
		case record.HostUsage, record.HostPinned:
			total[field] /= float64(len(values))
		case record.BlockSize, record.PrefixCaching, record.Checkpoints, record.WorkerCapacity:
			total[field] = slices.Max(values)
		}
	}
}

// derive fills in the fields that follow from others.
func derive(v record.Values) {
	fill := func(f record.Field, known bool, value float64) {
		if known && !v.Has(f) {
			v[f] = value
		}
	}
	fill(record.PromptOffload, v.Has(record.PromptHost) || v.Has(record.PromptDisk),
		v[record.PromptHost]+v[record.PromptDisk])
	hits := v[record.PromptGPU] + v[record.PromptOffload]
	fill(record.LookedUp, v.Has(record.PromptComputed) && v.Has(record.PromptGPU), v[record.PromptComputed]+hits)
	fill(record.PromptComputed, v.Has(record.LookedUp) && v.Has(record.PromptGPU), max(0, v[record.LookedUp]-hits))
	fill(record.PromptTokens, v.Has(record.LookedUp), v[record.LookedUp])
}

// Own is one worker's figures with those that follow from them, whatever its role.
func Own(values record.Values) record.Values { return Total([]Part{{Values: values}}) }
