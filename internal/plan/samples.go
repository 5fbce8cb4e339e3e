package plan

import (
	"math"

	"reprise/internal/deploy"
	"reprise/internal/engine"
	"reprise/internal/fleet"
	"reprise/internal/record"
)

// maxSamples keeps a long run's timeline small, and the engine's jumps long.
const maxSamples = 600

// sampler stands in for the scrapes.
type sampler struct {
	samples        []record.Sample
	nextSample     float64
	opened, closed bool
	// last has the workers at the latest sample.
	last []record.Worker
}

func (p *predictor) sampleDue(now, opens, closes float64) {
	switch {
	case !p.opened && now >= opens:
		p.opened = true
		p.sample(now, record.MarkOpen)
	case !p.closed && now >= closes:
		p.closed = true
		p.sample(now, record.MarkClose)
	case now >= p.nextSample:
		p.sample(now, "")
	}
}

func (p *predictor) sample(now float64, mark string) {
	p.nextSample = now + math.Ceil(max(1, p.Settings.Duration, now)/maxSamples)
	var workers []record.Worker
	for _, e := range p.replicas {
		for rank, stats := range e.Stats() {
			workers = append(workers, record.Worker{Name: e.workerName(rank), Values: p.valuesOf(&stats), Increase: record.Values{}})
		}
	}
	for i, before := range p.last {
		for _, field := range record.Counters {
			if value, ok := workers[i].Values[field]; ok {
				workers[i].Increase[field] = value - before.Values[field]
			}
		}
	}
	p.last = workers
	s := record.Sample{T: record.Round(now), Mark: mark, Engine: "predicted"}
	s.Values, s.Increase = workers[0].Values, workers[0].Increase
	if len(workers) > 1 {
		roles := make([]deploy.Role, len(workers))
		s.Values, s.Increase = fleet.Sum(workers, roles, fleet.Values), fleet.Sum(workers, roles, fleet.Increase)
		s.Workers = workers
	}
	p.samples = append(p.samples, s)
}

func (p *predictor) valuesOf(st *engine.Stats) record.Values {
	server, first := p.Server, st.Prefilled
	v := record.Values{
		record.KVUsage: st.Usage, record.GPUCapacity: float64(server.PoolTokens), record.BlockSize: float64(server.BlockSize),
		record.PrefixCaching: 1, record.RunningCount: float64(st.Running), record.WaitingCount: float64(st.Waiting), record.LoadingCount: float64(st.Loading),
		record.Preemptions: float64(st.Preemptions), record.Generated: float64(st.Generated),
		record.PromptTokens: float64(first.Total()), record.LookedUp: float64(first.Total()), record.PromptComputed: float64(first.Computed),
		record.PromptGPU: float64(first.GPU), record.PromptOffload: float64(first.Host + first.Disk),
		record.PromptHost: float64(first.Host), record.PromptDisk: float64(first.Disk),
	}
	if len(p.replicas)*server.Ranks > 1 {
		v[record.Finished] = float64(st.Finished)
	}
	if p.run.Server.FewCheckpoints {
		v[record.Checkpoints] = 1
	}
	if server.NoPrefix {
		v[record.PrefixCaching] = 0
	}
	for tier, fields := range [][4]record.Field{
		{record.StoreBytes, record.StoreSeconds, record.LoadBytes, record.LoadSeconds},
		{record.DiskWriteBytes, record.DiskWriteTime, record.DiskReadBytes, record.DiskReadTime},
	} {
		if blocks := []int{server.Host.Blocks, server.Disk.Blocks}[tier]; blocks > 0 && !server.NoPrefix {
			v[fields[0]], v[fields[1]] = float64(st.Stored[tier].Tokens)*server.TierBytes, record.Round(st.Stored[tier].Seconds)
			v[fields[2]], v[fields[3]] = float64(st.Loaded[tier].Tokens)*server.TierBytes, record.Round(st.Loaded[tier].Seconds)
		}
	}
	if tokens := float64(server.Host.Blocks * server.BlockSize); tokens > 0 && !server.NoPrefix {
		v[record.HostCapacity], v[record.HostBytes], v[record.HostUsage] = tokens, server.HostBytes(), float64(st.TierTokens[0])/tokens
	}
	return v
}
