package spec

import (
	"cmp"
	"fmt"
	"math"

	"reprise/internal/engine"
)

// The factors between a GPU's data sheet and a server. They are estimates, which calibration replaces.
const (
	computeEfficiency   = 0.55 // of peak arithmetic, in matrix multiplications
	attentionEfficiency = 0.6  // of peak 16-bit arithmetic, in attention
	memoryEfficiency    = 0.8  // of peak bandwidth
	linkEfficiency      = 0.7  // of the links between GPUs
	stepSeconds         = 1.5e-3
	allReduceSeconds    = 10e-6 // latency, twice a layer

	memoryShare   = 0.92    // of a GPU that vLLM takes
	overheadBytes = 4 * GiB // on each GPU, for activations and graphs

	hostBandwidth      = 50e9 // for each GPU: PCIe 5 x16
	diskReadBandwidth  = 12e9 // for the server: a pair of NVMe drives
	diskWriteBandwidth = 6e9
)

// Deployment is a model on GPUs. Fields that are 0 get vLLM's default.
type Deployment struct {
	Model Model
	GPU   GPU
	// TP is by default the least that holds one whole context.
	TP int
	// HostGiB and DiskGiB are KV tiers for the whole server. WeightsGiB is moved off each GPU.
	HostGiB, DiskGiB, WeightsGiB float64
	// Backend keeps those tiers: native, which is the default, simple, hicache or lmcache.
	Backend string
	// HostBandwidth is bytes a second for each GPU.
	HostBandwidth float64
	// The GPU pool is the first of these that is set: blocks, tokens, or bytes on each GPU.
	PoolBlocks, KVTokens, PoolBytes int
	BlockSize                       int
	MaxContext                      int
	TokenBudget                     int
	MaxRunning                      int
	NoPrefix                        bool
}

// Server is a deployment worked out.
type Server struct {
	engine.Config
	Model Model
	GPU   GPU
	TP    int
	// MaxContext is never more than the pool.
	MaxContext int
	// PoolGiB is the room for KV on all GPUs, to the whole GiB on each.
	PoolGiB float64
	// A token takes GPUBytes on each GPU, and TierBytes in an offload tier.
	GPUBytes, TierBytes float64
	hostShare           float64
}

// UsableShare is that of a host tier which holds KV, on average. LMCache evicts from 80% full, by a fifth.
func UsableShare(backend string) float64 {
	if backend == "lmcache" {
		return 0.72
	}
	return 1
}

// HostBytes is the memory that the host tier takes, used or not.
func (s *Server) HostBytes() float64 {
	return float64(s.Host.Blocks*s.BlockSize) * s.TierBytes / s.hostShare
}

// Resolve sizes the caches and prices a step.
func (d Deployment) Resolve() (*Server, error) {
	m := &d.Model
	context := cmp.Or(d.MaxContext, m.Context, 1<<24)
	if d.TP == 0 {
		for d.TP = 1; d.TP < 8 && m.Heads%(2*d.TP) == 0 && d.room() < float64(min(context, 1<<17))*m.kvPerGPU(d.TP); {
			d.TP *= 2
		}
	}
	if m.Heads%d.TP != 0 || m.KVRank == 0 && m.KVHeads%d.TP != 0 && d.TP%m.KVHeads != 0 {
		return nil, fmt.Errorf("TP %d does not divide the %d attention and %d KV heads of %s; try a power of two", d.TP, m.Heads, m.KVHeads, m.Name)
	}
	if d.WeightsGiB*GiB > m.WeightBytes()/float64(d.TP) {
		return nil, fmt.Errorf("%g GiB of weights cannot be offloaded: each GPU has only %.1f", d.WeightsGiB, m.WeightBytes()/float64(d.TP)/GiB)
	}
	const leastTokens = 1024
	if d.room() < leastTokens*m.kvPerGPU(d.TP) {
		return nil, fmt.Errorf("%s does not fit on %d x %s: its %s weights take %.0f GiB, and %.0f GiB are usable for weights and KV cache; raise TP, or pick a quantised variant or a larger GPU",
			m.Name, d.TP, d.GPU.Name, m.Precision, m.WeightBytes()/GiB, float64(d.TP)*(d.GPU.Memory*memoryShare-overheadBytes)/GiB)
	}
	s := &Server{Model: d.Model, GPU: d.GPU, TP: d.TP, PoolGiB: math.Floor(d.room()/GiB) * float64(d.TP), GPUBytes: m.kvPerGPU(d.TP), TierBytes: m.kvPerGPU(d.TP) * float64(d.TP)}
	// vLLM keeps one copy of a latent cache, but not yet on ROCm. The simple backend and HiCache keep each rank's.
	if m.KVRank > 0 && !d.GPU.AMD && d.Backend != "simple" && d.Backend != "hicache" {
		s.TierBytes = m.kvPerGPU(d.TP)
	}
	s.BlockSize, s.NoPrefix, s.MaxRunning, s.TokenBudget = cmp.Or(d.BlockSize, 64), d.NoPrefix, cmp.Or(d.MaxRunning, 1024), cmp.Or(d.TokenBudget, 8192)
	if d.TokenBudget == 0 && d.GPU.Memory >= 160*GiB {
		s.TokenBudget = 16384
	}
	tokens := max(1, int(cmp.Or(float64(d.PoolBytes), d.room())/s.GPUBytes))
	s.Blocks = cmp.Or(d.PoolBlocks, cmp.Or(d.KVTokens, tokens)/s.BlockSize) - 1
	if s.Blocks < 2 {
		return nil, fmt.Errorf("the KV pool holds fewer than three blocks of %d tokens; give it more tokens or smaller blocks", s.BlockSize)
	}
	s.MaxContext, s.Cost = min(context, s.Tokens()), d.cost()

	block := s.TierBytes * float64(s.BlockSize)
	overLink := m.kvPerGPU(d.TP) * float64(s.BlockSize) / cmp.Or(d.HostBandwidth, hostBandwidth)
	s.hostShare = UsableShare(d.Backend)
	s.Host = engine.TierConfig{Blocks: int(d.HostGiB * s.hostShare * GiB / block), LoadSeconds: overLink, StoreSeconds: overLink}
	s.Disk = engine.TierConfig{Blocks: int(d.DiskGiB * GiB / block), LoadSeconds: block/diskReadBandwidth + overLink, StoreSeconds: block / diskWriteBandwidth}
	return s, nil
}

// room is the bytes left for KV on each GPU.
func (d *Deployment) room() float64 {
	return d.GPU.Memory*memoryShare - overheadBytes - d.Model.WeightBytes()/float64(d.TP) + d.WeightsGiB*GiB
}

func (d *Deployment) cost() engine.Cost {
	m, tp := &d.Model, float64(d.TP)
	dense, experts, _ := m.parameters()
	layers, heads := float64(m.Layers), float64(m.Heads)
	bandwidth := tp * d.GPU.Bandwidth * memoryEfficiency
	attention := tp * d.GPU.operations(BF16) * attentionEfficiency

	c := engine.Cost{
		// Offloaded weights cross the host link in every step.
		Step:    stepSeconds + d.WeightsGiB*GiB/cmp.Or(d.HostBandwidth, hostBandwidth),
		Weights: (dense*m.Precision.bytes() + 2*float64(m.Hidden)*float64(m.Vocabulary)) / bandwidth,
		Experts: experts * m.Precision.bytes() / bandwidth,
		Pair:    4 * layers * heads * float64(m.HeadDim) / attention,
		Context: m.kvPerGPU(d.TP) * tp / bandwidth,
	}
	if m.Experts > 0 {
		c.ExpertShare = float64(m.ActiveExperts) / float64(m.Experts)
	}
	c.Token = 2 * (dense + experts*c.ExpertShare) / (tp * d.GPU.operations(m.Precision) * computeEfficiency)
	if m.KVRank > 0 {
		c.Pair = 2 * layers * heads * float64(m.NopeDim+m.RopeDim+m.VDim) / attention
		// Decoding attends in the latent space, where arithmetic can outweigh the reading.
		c.Context = max(c.Context, 2*layers*heads*float64(2*m.KVRank+m.RopeDim)/attention)
	}
	if d.TP > 1 {
		c.Step += 2 * layers * allReduceSeconds
		c.Token += 2 * layers * 2 * float64(m.Hidden) * 2 * (tp - 1) / tp / (d.GPU.Link * linkEfficiency)
	}
	return c
}
