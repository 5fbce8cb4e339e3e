package plan

import (
	"context"
	"math"
	"slices"
	"sync"

	"reprise/internal/engine"
	"reprise/internal/summary"
)

// factorSearch looks for the factors of a calibration. It works on their logarithms.
type factorSearch struct {
	ctx   context.Context
	runs  []Measurement
	cases []Case
}

const (
	// usualFactor is the log error of the built-in times. Factors within it cost little, and far ones not much more.
	usualFactor = 0.15
	// A figure is taken to vary by at least leastNoise from run to run, and by usualNoise if it has no interval.
	leastNoise, usualNoise = 0.02, 0.05
	// A run's figures move together, so that each is only a part of a piece of evidence.
	figureWeight = 0.5
	// farError is a log error that no noise explains.
	farError = 0.3
)

func factorsOf(logs [4]float64) (f engine.Factors) {
	for i := range logs {
		f[i] = math.Exp(logs[i])
	}
	return f
}

// best also returns the root mean square of the log errors that are left.
func (s *factorSearch) best() (engine.Factors, float64) {
	// Long first steps reach a server that is far from the built-in times, but can lead astray on one that is near.
	best := descend(s.surprise, [4]float64{}, 0.25)
	if s.errorAt(best) > usualNoise {
		if far := descend(s.surprise, [4]float64{}, 2); s.surprise(far) < s.surprise(best) {
			best = far
		}
	}
	// Where the runs are still far from met, the search is stuck. It starts again with each factor very large in turn.
	if s.errorAt(best) > farError {
		for i := range best {
			var start [4]float64
			start[i] = 4
			if other := descend(s.surprise, start, 1); s.surprise(other) < s.surprise(best) {
				best = other
			}
		}
	}
	return factorsOf(best), s.errorAt(best)
}

func (s *factorSearch) errorAt(logs [4]float64) float64 {
	sum, misses := 0.0, s.misses(logs)
	for _, m := range misses {
		sum += m.off * m.off / float64(len(misses))
	}
	return math.Sqrt(sum)
}

// surprise is minus the logarithm of how probable some factors are, given the runs.
func (s *factorSearch) surprise(logs [4]float64) float64 {
	sum := 0.0
	for _, l := range logs {
		sum += 2 * math.Log1p(l*l/(usualFactor*usualFactor))
	}
	for _, m := range s.misses(logs) {
		// A large miss counts in proportion, and not squared, since a figure at the edge of a cliff can have one.
		sum += figureWeight * (math.Hypot(1, m.off/m.noise) - 1)
	}
	return sum
}

// miss is the log error of one figure, and how much that figure varies by itself.
type miss struct{ off, noise float64 }

// misses predicts the runs side by side.
func (s *factorSearch) misses(logs [4]float64) []miss {
	byRun := make([][]miss, len(s.cases))
	var group sync.WaitGroup
	for i, c := range s.cases {
		group.Go(func() {
			c.Server = new(*c.Server)
			c.Server.Cost = c.Server.Cost.Times(factorsOf(logs))
			byRun[i] = []miss{{math.Inf(1), 1}} // if it is interrupted, the search ends at once
			if predicted, err := Predict(s.ctx, c); err == nil {
				byRun[i] = missesOf(predicted.Summary(), s.runs[i].Summary)
			}
		})
	}
	group.Wait()
	return slices.Concat(byRun...)
}

// figure is one of a run's, with the path of the interval that says how much it varies.
type figure struct {
	value    *float64
	interval string
}

func figuresOf(s *summary.Summary) []figure {
	return []figure{
		{s.Throughput.Output, "throughput.output"},
		{s.Throughput.Requests, "throughput.requests"},
		{s.TTFT.P50, "ttft_ms.p50"},
		{s.TTFT.P90, "ttft_ms.p90"},
		{s.TPOT.P50, "tpot_ms.p50"},
		{s.TPOT.P90, "tpot_ms.p90"},
		{s.E2E.P50, "e2e_ms.p50"},
	}
}

func missesOf(predicted, measured *summary.Summary) []miss {
	var all []miss
	ours := figuresOf(predicted)
	for i, f := range figuresOf(measured) {
		if f.value == nil || *f.value <= 0 {
			continue
		}
		m := miss{off: 10, noise: usualNoise} // for a server so slow that nothing came
		if value := ours[i].value; value != nil && *value > 0 {
			m.off = math.Log(*value / *f.value)
		}
		// An interval is four standard deviations wide. The prediction plays the same traces, which leaves a quarter.
		if in := measured.Intervals[f.interval]; in != nil {
			m.noise = min(max(leastNoise, (in[1]-in[0]) / *f.value / 16), 2*usualNoise)
		}
		all = append(all, m)
	}
	return all
}

// descend is a pattern search, which needs no gradient: near a cliff the misfit jumps. It takes the best of
// all moves in each round, so that the factor which explains the most moves first.
func descend(misfit func([4]float64) float64, start [4]float64, step float64) [4]float64 {
	best := start
	lowest := misfit(best)
	for rounds := 0; step > 0.01 && rounds < 80; rounds++ {
		from := best
		for _, move := range [][4]float64{{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}, {1, 0, -1}, {0, 1, 0, -1}, {0, 2}, {1, 1, 1, 1}} {
			for _, sign := range []float64{step, -step} {
				try := from
				for i := range try {
					try[i] += sign * move[i]
				}
				if value := misfit(try); value < lowest {
					best, lowest = try, value
				}
			}
		}
		if best == from {
			step /= 2
		}
	}
	return best
}
