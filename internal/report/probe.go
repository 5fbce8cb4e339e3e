package report

import (
	"fmt"
	"strings"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/textfile"
)

// Probe words the live line of a probe, and counts its samples.
type Probe struct {
	Samples, Failed int
	lastT           float64
}

// Next takes in a sample, and returns the line.
func (p *Probe) Next(s *record.Sample) string {
	elapsed := s.T - p.lastT
	p.Samples++
	p.lastT = s.T
	if s.Error != "" {
		p.Failed++
		return format.Clock(s.T) + "  " + textfile.Plain(s.Error)
	}
	parts := []string{format.Clock(s.T)}
	add := func(values record.Values, field record.Field, format string, per float64) {
		if value, ok := values[field]; ok && per > 0 {
			parts = append(parts, fmt.Sprintf(format, value/per))
		}
	}
	add(s.Values, record.KVUsage, "KV %.0f%%", 0.01)
	add(s.Values, record.RunningCount, "%.0f running", 1)
	add(s.Values, record.WaitingCount, "%.0f waiting", 1)
	add(s.Increase, record.Generated, "%.0f tok/s", elapsed)
	add(s.Increase, record.PromptGPU, "GPU hit %.0f%%", s.Increase[record.LookedUp]/100)
	add(s.Increase, record.PromptOffload, "offload hit %.0f%%", s.Increase[record.LookedUp]/100)
	add(s.Values, record.Preemptions, "%.0f preempted", 1)
	add(s.Values, record.GPUPower, "%.0f W", 1)
	if len(parts) == 1 {
		parts = append(parts, "the page has no metric of vLLM, SGLang, LMCache or llama.cpp")
	}
	return strings.Join(parts, "  ")
}
