package planner

import (
	"cmp"
	"context"

	"reprise/internal/deploy"
	"reprise/internal/engine/spec"
	"reprise/internal/input"
	"reprise/internal/plan"
	"reprise/internal/results"
	"reprise/internal/schedule"
	"reprise/internal/sweep"
	"reprise/internal/system"
)

// Server is one TP with one offload, alone or as a fleet.
type Server struct {
	TP            int `json:"tp"`
	results.Fleet `json:",embed"`
	Offload       string  `json:"offload"`
	PoolGiB       float64 `json:"gpu_pool_gib"`
	KVType        string  `json:"kv_type"`
	// Capacity is the answer's most users that met the SLO. Cliff is 0 if no count that was run reached it.
	// Both are null if they are not known.
	Capacity *int `json:"capacity"`
	Cliff    *int `json:"cliff"`
	// Range is the capacity with the times at the ends of their ranges, and null if that is not known.
	Range     *results.Range `json:"capacity_range"`
	BelowPool bool           `json:"below_gpu_pool"`

	// Name is that of its configuration in the answer.
	Name string `json:"-"`

	cells []*sweep.Cell
	// deployment is the server as its cells ask for it, and plain the same without any offload.
	deployment, plain spec.Deployment
	modelled          plan.Case
}

// take copies the answer's figures, so that plan.json cannot disagree with it.
func (s *Server) take(answer *results.Answer) {
	for _, c := range answer.Configurations {
		if c.Key() != s.cells[0].Key() {
			continue
		}
		s.Name, s.Range = c.Name, c.Range
		if c.Capacity.Met > 0 || c.Capacity.Missed == 1 {
			s.Capacity = &c.Capacity.Met
		}
		if c.Cache.Met > 0 || c.Cache.Missed > 0 {
			s.Cliff = &c.Cache.Missed
		}
	}
}

// modelServers works out each distinct server of the cells.
func (p *Planner) modelServers(ctx context.Context) error {
	models := map[string]spec.Model{}
	for _, cells := range sweep.ByServer(p.Sweep.Cells) {
		name := cells[0].Model
		if _, known := models[name]; !known {
			var err error
			models[name], err = input.Model(ctx, p.Env, name, cells[0].Section.UnknownModel)
			if err != nil {
				return err
			}
		}
		server, err := p.describe(cells, models[name])
		if err != nil {
			return system.BadInput(err)
		}
		p.plan.Servers = append(p.plan.Servers, server)
	}
	if err := sweep.Check(p.Sweep.Cells); err != nil {
		return err
	}
	if err := sweep.Fingerprint(ctx, p.corpora, p.Sweep.Cells); err != nil {
		return err
	}
	if len(p.Calibrate) > 0 {
		var err error
		p.plan.Calibration, err = p.calibrate(ctx, p.plan.Servers[0])
		if err != nil {
			return system.BadInputf("--calibrate: %w", err)
		}
	}
	p.calibration = cmp.Or(p.plan.Calibration, &plan.Calibration{})
	for _, server := range p.plan.Servers {
		if err := p.resolve(ctx, server); err != nil {
			return system.BadInput(err)
		}
	}
	return nil
}

// describe sets up a server as its recipe and `args` do.
func (p *Planner) describe(cells []*sweep.Cell, model spec.Model) (*Server, error) {
	for _, c := range cells {
		c.SetCheckpoint(model)
	}
	c := cells[0]
	if asked := string(c.Section.Precision); asked != "" && asked != "fp4" && asked != c.Precision {
		p.Env.SayOnce(sweep.PrecisionNote, asked, c.Precision)
	}
	d := c.Spec(model)
	d.Model.KVBytes = model.KVBytes // the arguments say whether the cache has another type
	if err := p.applyArgs(&d, c.Launch); err != nil {
		return nil, err
	}
	// A pool that the user chose is kept in tokens, which a calibration leaves alone. One that reprise estimated is not.
	if d.PoolBytes > 0 && c.HasOwnPool() {
		resolved, err := d.Resolve()
		if err != nil {
			return nil, err
		}
		d.KVTokens = cmp.Or(d.KVTokens, resolved.PoolTokens)
	}
	server := &Server{TP: c.TP, Offload: c.Offload.Label, cells: cells, deployment: withOffload(d, c.Offload), plain: d}
	if c.Routing != "" {
		server.Fleet = results.Fleet{Replicas: c.Replicas(), Routing: c.Routing}
	}
	if c.Offload.Weights > 0 && d.PoolBytes > 0 { // the pool grew by what was moved
		server.plain.PoolBytes -= int(c.Offload.Weights * spec.GiB)
	}
	return server, nil
}

func withOffload(d spec.Deployment, o deploy.Offload) spec.Deployment {
	d.HostGiB, d.DiskGiB, d.Backend = o.DRAM, o.NVMe, o.BackendOn(d.Engine)
	d.WeightsGiB, d.NoPrefix = o.Weights, o.NoPrefix
	return d
}

func (p *Planner) resolve(ctx context.Context, s *Server) error {
	resolved, err := p.calibration.Resolve(s.deployment)
	if err != nil {
		return err
	}
	c := s.cells[0]
	traces, err := p.corpora.For(ctx, &c.Settings, c.Replay.Reading)
	if err != nil {
		return err
	}
	workload, err := schedule.NewWorkload(traces.Corpus, c.Settings, cmp.Or(c.Settings.MaxContext, resolved.MaxContext))
	if err != nil {
		return err
	}
	s.modelled = plan.Case{Settings: c.Settings, Workload: workload, Server: resolved, Calibration: p.plan.Calibration}
	s.modelled.Replicas, s.modelled.Routing = s.Replicas, s.Routing
	s.PoolGiB = resolved.TierGiB(resolved.Blocks)
	s.KVType = resolved.Model.KVType()
	s.BelowPool = c.Offload.DRAM > 0 && max(resolved.Host.Blocks, resolved.Disk.Blocks) <= resolved.Blocks
	return nil
}
