package summary

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Interval is a low and a high end.
type Interval [2]float64

const (
	// minUsers is the fewest whose spread says anything.
	minUsers  = 8
	resamples = 400
)

// intervalPercentiles are those that have an interval.
var intervalPercentiles = []string{"p50", "p90", "p99", "p999"}

// resampler draws whole users again, since which traces they were dealt is what varies most between runs.
type resampler struct {
	draws [][]int32
	// spread turns a standard deviation over the draws into half of a 95% interval.
	spread float64
}

func newResampler(n int, seed uint64) *resampler {
	rng := rand.New(rand.NewPCG(seed, 1))
	r := &resampler{spread: studentT(n-1) * math.Sqrt(float64(n)/float64(n-1))}
	// Many users need fewer draws than memory would take.
	for range min(resamples, max(50, 2_000_000/n)) {
		draw := make([]int32, n)
		for i := range draw {
			draw[i] = rng.Int32N(int32(n))
		}
		r.draws = append(r.draws, draw)
	}
	return r
}

// studentT is the 97.5% point of Student's t, by the Cornish-Fisher series: within 0.1% from 7 degrees.
func studentT(degrees int) float64 {
	v := float64(degrees)
	return 1.959964 + 2.372272/v + 2.822499/(v*v) + 2.555850/(v*v*v)
}

// sumRatio is NaN where the drawn users have nothing to divide by.
func sumRatio(draw []int32, top, bottom []float64) float64 {
	var a, b float64
	for _, i := range draw {
		a, b = a+top[i], b+bottom[i]
	}
	if b == 0 {
		return math.NaN()
	}
	return a / b
}

// deviation is the standard deviation of those values that are numbers.
func deviation(values []float64) float64 {
	var n, mean, squares float64
	for _, v := range values {
		if !math.IsNaN(v) {
			n++
			delta := v - mean
			mean += delta / n
			squares += delta * (v - mean)
		}
	}
	return math.Sqrt(squares / max(1, n-1))
}

// margin is half the width of the interval of sum(top) / sum(bottom).
func (r *resampler) margin(top, bottom []float64) float64 {
	ratios := make([]float64, len(r.draws))
	for i, draw := range r.draws {
		ratios[i] = sumRatio(draw, top, bottom)
	}
	return r.spread * deviation(ratios)
}

// ordered sorts the users by number, so that no result depends on who ended first. Place maps a sample's user there.
func (b *Builder) ordered() (order []*user, place []int) {
	order, place = slices.SortedFunc(slices.Values(b.users), func(a, b *user) int { return a.id - b.id }), make([]int, len(b.users))
	for i, u := range order {
		place[b.userIndex[u.id]] = i
	}
	return order, place
}

func column(users []*user, c int) []float64 {
	values := make([]float64, len(users))
	for i, u := range users {
		values[i] = u.sums[c]
	}
	return values
}

func (b *Builder) intervals(s *Summary) map[string]*Interval {
	order, place := b.ordered()
	var draws *resampler
	if len(order) >= minUsers {
		draws = newResampler(len(order), 1)
	}
	out, load := map[string]*Interval{}, b.loadMargin(s, draws, order)
	around := func(name string, value *float64, most float64, top, bottom int, scale float64) {
		if out[name] = nil; draws != nil && value != nil {
			m := math.Hypot(draws.margin(column(order, top), column(order, bottom)), b.sectionRatios(top, bottom).margin()) * scale
			m = math.Hypot(m, load*min(*value, most-*value))
			if out[name] = (&Interval{max(0, *value-m), *value + m}); most == 1 {
				out[name] = shareInterval(*value, m, s.Requests.Sent)
			}
		}
	}
	rates := func(path string, r *Rates, seconds float64) {
		scale, most := float64(len(order))/seconds, math.Inf(1)
		around(path+".requests", r.Requests, most, ended, one, scale)
		around(path+".good_requests", r.GoodRequests, most, endedGood, one, scale)
		around(path+".input", r.Input, most, inputRate, one, scale)
		around(path+".uncached_input", r.UncachedInput, most, reportedUncached, one, scale)
		around(path+".output", r.Output, most, outputRate, one, scale)
		around(path+".total", r.Total, most, totalRate, one, scale)
	}
	rates("throughput", &s.Throughput.Rates, s.Window)
	if s.PerGPU != nil {
		rates("per_gpu", s.PerGPU, s.Window*float64(*s.GPUs))
	}
	around("slo.good_share", s.SLO.GoodShare, 1, good, judged, 1)
	around("cache.hit_rate", s.Cache.HitRate, 1, cached, countedInput, 1)

	for path, sorted := range map[string]samples{"ttft_ms": b.ttft, "tpot_ms": b.tpot, "e2e_ms": b.e2e} {
		load := load
		if path == "ttft_ms" { // the queue is only the excess of the load over what fits, so it swings further
			load *= 2
		}
		for _, name := range intervalPercentiles {
			if out[path+"."+name] = nil; draws != nil && len(sorted) > 0 {
				out[path+"."+name] = draws.percentile(sorted, levels[name], place, load)
			}
		}
	}
	return out
}

// shareInterval widens a margin on the side away from 0 or 1, as Wilson's interval does. A share of 0 or 1 has
// no spread at all, but a rare event may just not have come, so the rule of three is the least margin.
func shareInterval(share, margin float64, requests int) *Interval {
	least := max(margin, 3/float64(max(1, requests)))
	low, high := share-least, share+least
	if variance := share * (1 - share); variance > 0 {
		k := margin * margin / variance
		centre, half := (share+k/2)/(1+k), math.Sqrt(margin*margin+k*k/4)/(1+k)
		low, high = min(low, centre-half), max(high, centre+half)
	}
	return &Interval{max(0, low), min(max(1, share), high)}
}

// loadMargin is the share by which a queueing server's figures move with the prompts that its users drew, for all
// users and the whole window at once. Prefill work grows with up to the square of a prompt, hence the 2. It
// counts as far as requests spend their time waiting for a first token.
func (b *Builder) loadMargin(s *Summary, draws *resampler, order []*user) float64 {
	if draws == nil || s.Tokens.Input == 0 || or(s.E2E.Mean, 0) == 0 {
		return 0
	}
	prompt := float64(s.Tokens.Input) / float64(s.Requests.OK)
	return 2 * draws.margin(column(order, input), column(order, completed)) / prompt * math.Sqrt(*s.TTFT.Mean / *s.E2E.Mean)
}

// percentile follows Woodruff: it finds the interval of the share of samples below the percentile, and reads
// the values at its ends. It is null where no sample lies beyond the percentile.
func (r *resampler) percentile(sorted samples, level float64, place []int, load float64) *Interval {
	if (1-level)*float64(len(sorted)) < 1 {
		return nil
	}
	m := r.margin(sorted.split(level, place))
	value, in, shared := sorted.quantile(level), Interval{sorted.quantile(level - m), sorted.quantile(level + m)}, math.Hypot(load, sorted.sectionQuantiles(level).logs().margin())
	if in[0] > 0 { // latencies vary by factors, so the two margins add up as logarithms
		in = Interval{value / math.Exp(math.Hypot(math.Log(value/in[0]), shared)), value * math.Exp(math.Hypot(math.Log(in[1]/value), shared))}
	}
	return &in
}

// split counts each user's sorted samples up to a percentile, and in all.
func (s samples) split(level float64, place []int) (below, all []float64) {
	below, all = make([]float64, len(place)), make([]float64, len(place))
	for i, v := range s {
		all[place[v.user]]++
		if float64(i) <= level*float64(len(s)-1) {
			below[place[v.user]]++
		}
	}
	return below, all
}
