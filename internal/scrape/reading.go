package scrape

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"reprise/internal/record"
)

var wanted = func() map[string]bool {
	names := map[string]bool{}
	for _, s := range sources {
		names[s.name] = true
	}
	return names
}()

// reading is one endpoint's page, by field. Each field has a number for each engine.
type reading struct {
	values, increase map[record.Field][]float64
	engine           string
	// prefill is its role in disaggregated serving.
	prefill   bool
	restarted bool
}

// counters remembers each series of an endpoint, since only a series by itself shows a restart.
type counters struct {
	last    map[string]seen
	scrapes int
	started float64
}

type seen struct {
	value  float64
	scrape int
}

// forgetAfter is the scrapes for which a series that has gone is remembered.
const forgetAfter = 100

func (c *counters) read(page Page) reading {
	r := reading{values: map[record.Field][]float64{}, increase: map[record.Field][]float64{}}
	c.scrapes++
	if list := page["process_start_time_seconds"]; len(list) > 0 {
		if c.started > 0 && math.Abs(list[0].Value-c.started) > 2 {
			r.restarted, c.last = true, nil
		}
		c.started = list[0].Value
	}
	if c.last == nil {
		c.last = map[string]seen{}
	}
	// Every row is followed, in use or not, so that one which takes over later does not start from 0.
	for row, src := range sources {
		values, increase := c.follow(row, &src, page, &r)
		isRuledOut := len(page[src.unless])+len(page[src.unless+"_total"]) > 0
		if len(values) > 0 && r.values[src.field] == nil && !isRuledOut {
			r.values[src.field], r.increase[src.field] = values, increase
			if engine, _, _ := strings.Cut(src.name, "_"); engine != "process" {
				r.engine = cmp.Or(r.engine, engine)
			}
		}
	}
	maps.DeleteFunc(c.last, func(_ string, s seen) bool {
		return c.scrapes-s.scrape > forgetAfter || r.restarted && s.scrape < c.scrapes
	})
	return r
}

// follow returns a row's value and increase for each engine on the page.
func (c *counters) follow(row int, src *source, page Page, r *reading) (values, increase []float64) {
	list := page[src.name+"_total"]
	if len(list) == 0 {
		list = page[src.name]
	}
	counter := slices.Contains(record.Counters, src.field)
	groups := map[string]int{}
	for _, s := range list {
		value, ok := src.pick(s)
		if !ok {
			continue
		}
		r.prefill = r.prefill || s.Labels["engine_type"] == "prefill" || s.Labels["dynamo_component"] == "prefill"
		key, group := src.keys(s)
		grew := 0.0
		if counter {
			key = strconv.Itoa(row) + key
			// A series that appears late began at 0, and so did one that fell.
			if grew = value - c.last[key].value; grew < 0 {
				grew, r.restarted = value, true
			}
			c.last[key] = seen{value, c.scrapes}
		}
		if i, ok := groups[group]; ok {
			values[i], increase[i] = max(values[i], value), max(increase[i], grew)
		} else {
			groups[group], values, increase = len(values), append(values, value), append(increase, grew)
		}
	}
	if !counter || c.scrapes == 1 {
		increase = nil // what a counter held before the first look is not ours
	}
	return values, increase
}

// pick returns a series' value if the row is about it.
func (src *source) pick(s Series) (value float64, ok bool) {
	if src.repeated && s.Labels["priority"] != "" { // SGLang gives the total with an empty one
		return 0, false
	}
	if len(src.only) > 0 && !slices.ContainsFunc(src.only[1:], func(v string) bool { return strings.HasPrefix(s.Labels[src.only[0]], v) }) {
		return 0, false
	}
	if len(src.info) == 0 {
		return s.Value, true
	}
	value = cmp.Or(src.scale, 1)
	for _, label := range src.info {
		n, err := strconv.ParseFloat(strings.NewReplacer("True", "1", "False", "0").Replace(s.Labels[label]), 64)
		if err != nil || !(math.Abs(n) < 1e30) {
			return 0, false
		}
		value *= n
	}
	return value, true
}

// keys names a series, and the group of series that repeat one figure.
func (src *source) keys(s Series) (key, group string) {
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		pair := "\x00" + name + "=" + s.Labels[name]
		if key += pair; !src.shared && !(src.repeated && slices.Contains(rankLabels, name)) {
			group += pair
		}
	}
	return key, group
}

var promptFields = []record.Field{record.PromptTokens, record.LookedUp, record.PromptComputed, record.PromptGPU, record.PromptOffload, record.PromptHost, record.PromptDisk}

// combine adds up the endpoints: counts are summed over all engines, and usage is their mean.
func combine(readings []reading, of func(reading) map[record.Field][]float64) record.Values {
	// A decode worker sees each prompt again, as a hit that came from the prefill worker.
	split := slices.ContainsFunc(readings, func(r reading) bool { return r.prefill })
	all := map[record.Field][]float64{}
	for _, r := range readings {
		for field, values := range of(r) {
			if len(values) > 0 && !(split && !r.prefill && r.engine != "lmcache" && slices.Contains(promptFields, field)) {
				all[field] = append(all[field], values...)
			}
		}
	}
	v := record.Values{}
	for field, values := range all {
		for _, value := range values {
			v[field] += value
		}
		switch field {
		case record.KVUsage:
			v[record.KVUsageMax] = slices.Max(values)
			fallthrough
		case record.HostUsage:
			v[field] /= float64(len(values))
		case record.BlockSize, record.PrefixCaching:
			v[field] = slices.Max(values)
		}
	}
	derive(v)
	return v
}

// derive fills in the fields that follow from others.
func derive(v record.Values) {
	has := func(f record.Field) bool { _, ok := v[f]; return ok }
	fill := func(f record.Field, known bool, value float64) {
		if known && !has(f) {
			v[f] = value
		}
	}
	fill(record.HostUsage, has(hostUsedTokens) && v[record.HostCapacity] >= 1, v[hostUsedTokens]/v[record.HostCapacity])
	fill(record.PromptOffload, has(record.PromptHost) || has(record.PromptDisk), v[record.PromptHost]+v[record.PromptDisk])
	hits := v[record.PromptGPU] + v[record.PromptOffload]
	fill(record.LookedUp, has(record.PromptComputed) && has(record.PromptGPU), v[record.PromptComputed]+hits)
	fill(record.PromptComputed, has(record.LookedUp) && has(record.PromptGPU), max(0, v[record.LookedUp]-hits))
	fill(record.PromptTokens, has(record.LookedUp), v[record.LookedUp])
	delete(v, hostUsedTokens)
	delete(v, startTime)
}
