package plan

import (
	"cmp"
	"context"
	"math"

	"reprise/internal/engine"
	"reprise/internal/engine/spec"
	"reprise/internal/record"
	"reprise/internal/schedule"
	"reprise/internal/summary"
)

// Measurement is a run to calibrate on, with the workload that it played and the server that it had.
type Measurement struct {
	Run        *record.Run
	Summary    *summary.Summary
	Workload   *schedule.Workload
	Deployment spec.Deployment
}

// Calibration corrects the roofline. The zero Calibration changes nothing.
type Calibration struct {
	// Factors multiply the fixed cost of a step, its arithmetic, its reading of memory, and prefill attention.
	Factors [4]float64 `json:"factors"`
	// Error is the root mean square of the log errors that are left in the measured runs' figures.
	Error float64 `json:"error"`
	// KVTokens is the GPU pool that the server reported, by TP.
	KVTokens     map[int]int `json:"kv_tokens"`
	BlockSize    int         `json:"block_size"`
	Template     int         `json:"template_tokens"`
	ContextLimit int         `json:"context_limit"`
	// TierScale is a token's real size in the host tier over the modelled one.
	TierScale float64 `json:"tier_scale"`
}

// Resolve is the deployment's, corrected. A pool or block size that the deployment states stays as it is.
func (c *Calibration) Resolve(d spec.Deployment) (*spec.Server, error) {
	if d.WeightsGiB == 0 {
		d.KVTokens = cmp.Or(d.KVTokens, c.KVTokens[d.TP])
	}
	d.BlockSize = cmp.Or(d.BlockSize, c.BlockSize)
	d.MaxContext = cmp.Or(d.MaxContext, c.ContextLimit)
	tierScale := cmp.Or(c.TierScale, 1)
	d.HostGiB /= tierScale
	d.DiskGiB /= tierScale
	s, err := d.Resolve()
	if err != nil {
		return nil, err
	}
	s.Cost = scaled(s.Cost, c.Factors)
	s.TierBytes *= tierScale
	return s, nil
}

func scaled(c engine.Cost, factors [4]float64) engine.Cost {
	if factors[0] > 0 {
		c.Step, c.Token, c.Pair = c.Step*factors[0], c.Token*factors[1], c.Pair*factors[3]
		c.Weights, c.Experts, c.Context = c.Weights*factors[2], c.Experts*factors[2], c.Context*factors[2]
	}
	return c
}

// Calibrate takes the sizes that the servers reported, and finds the factors with which predicting the
// measured runs comes closest to them.
func Calibrate(ctx context.Context, runs []Measurement) (*Calibration, error) {
	c := &Calibration{KVTokens: map[int]int{}}
	for i := range runs {
		if err := c.adopt(&runs[i]); err != nil {
			return nil, err
		}
	}
	var cells []Case
	for _, m := range runs {
		server, err := c.Resolve(m.Deployment)
		if err != nil {
			return nil, err
		}
		cells = append(cells, Case{Settings: m.Run.Settings, Workload: m.Workload, Server: server, Template: c.Template})
	}
	misfit := func(logs [4]float64) (sum float64) {
		for i := range logs {
			c.Factors[i] = math.Exp(logs[i])
		}
		for i, cell := range cells {
			cell.Server = new(*cell.Server)
			cell.Server.Cost = scaled(cell.Server.Cost, c.Factors)
			predicted, err := Predict(ctx, cell)
			if err != nil {
				return math.Inf(1) // it was interrupted, and the search now ends at once
			}
			sum += distance(predicted.Summary(), runs[i].Summary) / float64(len(cells))
		}
		return sum
	}
	// Two runs cannot settle four factors, so a weak pull keeps one that is not needed at the data sheet's value.
	pulled := func(logs [4]float64) float64 {
		pull := 0.0
		for _, l := range logs {
			pull += 2e-4 * math.Abs(l)
		}
		return misfit(logs) + pull
	}
	// Long first steps reach a server that is far from its data sheet, but can lead astray on one that is near.
	best := descend(pulled, 0.5)
	if far := descend(pulled, 2); pulled(far) < pulled(best) {
		best = far
	}
	c.Error = math.Sqrt(misfit(best)) // which also leaves the best factors in place
	return c, ctx.Err()
}

// adopt takes the sizes that a run's server reported. For that run they replace those of the planned server.
func (c *Calibration) adopt(m *Measurement) error {
	gauge := func(f record.Field) float64 { return *cmp.Or(m.Summary.Server.Mean(f), new(0.0)) }
	d := &m.Deployment
	if tokens := int(gauge(record.GPUCapacity)); tokens > 0 {
		d.KVTokens, d.PoolBlocks = tokens, 0
		if d.WeightsGiB == 0 {
			c.KVTokens[d.TP] = tokens
		}
	}
	if size := int(gauge(record.BlockSize)); size > 0 {
		if m.Summary.Audit != nil { // which sees through a wrong label
			size = m.Summary.Audit.BlockSize
		}
		d.BlockSize, c.BlockSize = size, size
	}
	c.Template = m.Run.Server.Template.Request
	c.ContextLimit = m.Run.Server.ContextLimit
	server, err := m.Deployment.Resolve()
	if tokens := gauge(record.HostCapacity); err == nil && tokens > 0 && gauge(record.HostBytes) > 0 {
		c.TierScale = gauge(record.HostBytes) * spec.UsableShare(d.Backend) / tokens / server.TierBytes
	}
	return err
}

// distance is the mean square of the log errors.
func distance(a, b *summary.Summary) float64 {
	figures := func(s *summary.Summary) []*float64 {
		return []*float64{s.Throughput.Output, s.Throughput.Requests, s.TTFT.Mean, s.TTFT.P90, s.TPOT.Mean, s.TPOT.P50, s.E2E.Mean}
	}
	sum, measured := 0.0, figures(b)
	for i, predicted := range figures(a) {
		if measured[i] == nil || *measured[i] <= 0 {
			continue
		}
		off := 10.0 // for a server so slow that nothing came
		if predicted != nil && *predicted > 0 {
			off = math.Log(*predicted / *measured[i])
		}
		sum += off * off
	}
	return sum / float64(len(measured))
}

// descend is a pattern search, which needs no gradient: near a cliff the misfit jumps. It takes the best of
// all moves in each round, so that the factor which explains the most moves first.
func descend(misfit func([4]float64) float64, step float64) (best [4]float64) {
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
