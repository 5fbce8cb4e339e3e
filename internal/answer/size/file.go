package size

import (
	"reprise/internal/answer"
	"reprise/internal/store"
)

// File is the content of size.json. What is unknown is null.
type File struct {
	Schema     int  `json:"schema"`
	Agents     *int `json:"agents"`
	Developers *int `json:"developers"`
	// Sessions is null for a recorded peak, and Load, its multiple, otherwise.
	Sessions  *int       `json:"sessions"`
	Load      *float64   `json:"load"`
	Traces    []string   `json:"traces"`
	Synthetic bool       `json:"synthetic_traces"`
	Recording *Recording `json:"recording"`
	SLO       store.SLO  `json:"slo"`
	Headroom  float64    `json:"headroom"`
	Spares    int        `json:"spares"`
	// MaxDRAM is that of the best option's node.
	MaxDRAM   *float64 `json:"max_dram_gib"`
	Currency  *string  `json:"currency"`
	DRAMPrice *float64 `json:"dram_price_per_gib_month"`
	DiskPrice *float64 `json:"disk_price_per_gib_month"`
	Hours     int      `json:"hours_per_month"`
	// RankedBy is cost or gpus. WholeNodes says that those are of whole nodes.
	RankedBy   string `json:"ranked_by"`
	WholeNodes bool   `json:"ranked_in_whole_nodes"`
	Choice     `json:",embed"`
	// Nearest is null unless nothing meets the SLO. The options above are empty then, so that no script buys a miss.
	Nearest  *Nearest    `json:"nearest"`
	Excluded []Exclusion `json:"excluded"`
}

// Nearest is the choice under the nearest SLO that something meets.
type Nearest struct {
	SLO store.SLO `json:"slo"`
	// AtBest is the fewest GPUs that would meet the asked SLO at the good end of the prediction, if any would.
	AtBest *int `json:"gpus_for_asked_slo_at_best"`
	Choice `json:",embed"`
}

// Choice is the options, and what is known of the best.
type Choice struct {
	Options []Entry      `json:"options"`
	Models  []ModelEntry `json:"models"`
	API     *answer.Bill `json:"api"`
	// The ranges are the best option's. IsOpen says that they are too wide to buy by.
	IsOpen    bool          `json:"is_open"`
	GPURange  *answer.Range `json:"gpus_range"`
	NodeRange *answer.Range `json:"nodes_range"`
	// FewestGPUs is the low end, which is known also where the ranges are null for lack of a high one.
	FewestGPUs *int `json:"fewest_gpus"`
	// Rivals are the options on other GPUs that may be as good.
	Rivals  []Entry `json:"rivals"`
	AtHalf  *Entry  `json:"at_half_activity"`
	AtTwice *Entry  `json:"at_twice_activity"`
	// WithoutOffload is the best option that has none.
	WithoutOffload *Entry   `json:"without_offload"`
	BreakEven      *float64 `json:"dram_break_even_price"`
}

// ModelEntry is a model with its best option.
type ModelEntry struct {
	Model  `json:",embed"`
	Option *Entry `json:"best"`
}

// Entry is one option.
type Entry struct {
	// Source is that of the run which gives its capacity.
	Source   store.Source `json:"source"`
	Model    string       `json:"model"`
	Hardware string       `json:"hardware"`
	Engine   string       `json:"engine"`
	TP       int          `json:"tp"`
	DP       int          `json:"dp"`
	EP       int          `json:"ep"`
	// Offload is off, the GiB of each replica's host tier, or a label with those of a disk tier too.
	Offload  string  `json:"offload"`
	HostGiB  float64 `json:"host_gib"`
	DiskGiB  float64 `json:"disk_gib"`
	Replicas int     `json:"replicas"`
	// These three count sessions, and are null for a recorded peak. The range is known for the best on each kind of GPU.
	UsersPerReplica *int          `json:"users_per_replica"`
	Capacity        answer.Ends   `json:"capacity"`
	CapacityRange   *answer.Range `json:"capacity_range"`
	// Peak has them for a recorded peak, and is otherwise null.
	Peak *PeakCapacity `json:"peak"`
	// Skipped is the share of the requests that it is not sized for, as they exceed the context.
	Skipped *float64 `json:"skipped_share"`
	// Evidence counts the requests on which its capacity was judged.
	Evidence int `json:"capacity_requests"`

	answer.Cost `json:",embed"`
	Nodes       int         `json:"nodes"`
	WholeNodes  answer.Cost `json:"whole_nodes"`
	NodeGiB     float64     `json:"host_gib_per_node"`
	NodeDiskGiB float64     `json:"disk_gib_per_node"`

	// These are predicted for a replica with its share of the sessions.
	Speed      *float64          `json:"speed_p50"`
	TTFT       *float64          `json:"ttft_p90_ms"`
	Usage      *answer.Usage     `json:"load_per_hour"`
	Prediction *store.Prediction `json:"prediction"`
}

// PeakCapacity has multiples of the recorded peak. High and Low are the ends of the range, where it is known.
type PeakCapacity struct {
	PerReplica float64  `json:"load_per_replica"`
	Met        float64  `json:"met"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
}

// EntryOf is nil for no option.
func (r *Result) EntryOf(o *answer.Option) *Entry {
	if o == nil {
		return nil
	}
	g := o.Main()
	e := &Entry{
		Source: o.At.Source, Model: o.Model, Hardware: o.Hardware, Engine: o.Engine,
		TP: g.TP, DP: max(1, g.DP), EP: max(1, g.EP),
		Offload: o.Offload.Label, HostGiB: o.Offload.DRAM, DiskGiB: o.Offload.NVMe,
		Replicas: o.Replicas, Skipped: o.At.Workload.SkippedShare, Evidence: o.At.Requests.Sent,
		Cost: o.Used, Nodes: o.Nodes, WholeNodes: o.Whole, NodeGiB: o.NodeGiB, NodeDiskGiB: o.NodeDiskGiB,
	}
	if r.Settings.SizesPeak() {
		e.PerUserMonth, e.WholeNodes.PerUserMonth = nil, nil
		e.Peak = &PeakCapacity{PerReplica: TimesThePeak(o.UsersPerReplica), Met: TimesThePeak(o.Carries)}
		if o.Range != nil {
			e.Peak.Low, e.Peak.High = new(TimesThePeak(o.Range.Low)), new(TimesThePeak(o.Range.High))
		}
	} else {
		e.UsersPerReplica, e.Capacity, e.CapacityRange = &o.UsersPerReplica, answer.EndsOf(o.Capacity), o.Range
	}
	if run := o.Loaded; run != nil {
		e.Speed, e.TTFT, e.Prediction = run.Interactivity["p50"], run.TTFT.P90, &run.Prediction.Prediction
		e.Usage = r.UsageOf(o)
	}
	return e
}

// File is the result as JSON has it.
func (r *Result) File() File {
	s := r.Settings
	f := File{
		Schema: store.Schema, Traces: s.Traces, Synthetic: s.IsSynthetic(), Recording: r.Recording,
		SLO: r.Asked, Headroom: r.Demand.Headroom, Spares: s.Spares, Hours: answer.HoursPerMonth,
		RankedBy: "gpus", WholeNodes: s.WholeNodes, Excluded: r.Excluded,
	}
	switch {
	case s.Agents > 0:
		f.Agents, f.Sessions = &s.Agents, &r.Demand.Sessions
	case s.Developers > 0:
		f.Developers, f.Sessions = &s.Developers, &r.Demand.Sessions
	default:
		f.Load = new(s.Multiple())
	}
	if len(r.Options) > 0 {
		f.MaxDRAM = new(r.Node().MemoryGiB)
	}
	if len(s.GPUHourPrice) > 0 || r.Bill != nil {
		f.Currency = &s.Currency
	}
	if s.DRAMPrice > 0 {
		f.DRAMPrice = new(float64(s.DRAMPrice))
	}
	if s.DiskPrice > 0 {
		f.DiskPrice = new(float64(s.DiskPrice))
	}
	if r.Demand.IsPriced() {
		f.RankedBy = "cost"
	}
	if r.SLO == r.Asked {
		f.Choice = r.choice()
	} else {
		f.Nearest = &Nearest{SLO: r.SLO, Choice: r.choice()}
		if r.AtBest != nil {
			f.Nearest.AtBest = &r.AtBest.Paid.GPUs
		}
	}
	return f
}

func (r *Result) choice() Choice {
	c := Choice{AtHalf: r.EntryOf(r.AtHalf), AtTwice: r.EntryOf(r.AtTwice), API: r.Bill}
	for _, m := range r.Models {
		c.Models = append(c.Models, ModelEntry{m, r.EntryOf(m.Best)})
	}
	c.WithoutOffload, c.BreakEven = r.EntryOf(r.Saving.Without), r.Saving.BreakEven
	for _, o := range r.Options {
		c.Options = append(c.Options, *r.EntryOf(o))
	}
	for _, o := range r.Rivals {
		c.Rivals = append(c.Rivals, *r.EntryOf(o))
	}
	c.IsOpen = r.IsOpen()
	if r.Fewest != nil {
		c.FewestGPUs = &r.Fewest.Paid.GPUs
	}
	if r.Most != nil {
		c.GPURange = &answer.Range{Low: r.Fewest.Paid.GPUs, High: r.Most.Paid.GPUs}
		c.NodeRange = &answer.Range{Low: r.Fewest.Nodes, High: r.Most.Nodes}
	}
	return c
}
