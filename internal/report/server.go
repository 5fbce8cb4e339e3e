package report

import (
	"reprise/internal/engine/spec"
	"reprise/internal/format"
)

// Server describes a simulated server.
func Server(s *spec.Server) string {
	var p page
	size := func(blocks int) string {
		tokens := blocks * s.BlockSize
		return format.Count(tokens) + " tokens, " + format.Number(float64(tokens)*s.TierBytes/spec.GiB) + " GiB"
	}
	p.row("Model", "%s in %s on %d x %s, context limit %s", s.Model.Name, s.Model.Precision, s.TP, s.GPU.Name, format.Count(s.MaxContext))
	p.row("GPU pool", "%s, in blocks of %d", size(s.Blocks), s.BlockSize)
	if s.NoPrefix {
		p.row("Cache", "prefix caching is off")
		return p.String()
	}
	for i, blocks := range []int{s.Host.Blocks, s.Disk.Blocks} {
		if heading := []string{"Host tier", "Disk tier"}[i]; blocks > s.Blocks {
			p.row(heading, "%s", size(blocks))
		} else if blocks > 0 {
			p.row(heading, "%s; it holds copies and is no larger than the GPU pool, so it adds almost nothing", size(blocks))
		}
	}
	return p.String()
}
