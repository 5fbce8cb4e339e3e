package planner

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"reprise/internal/capacity"
	"reprise/internal/plan"
	"reprise/internal/record"
)

// storeRanges searches each server again, with its times at either end of their ranges.
func (p *Planner) storeRanges(ctx context.Context) error {
	ranges := make([]*record.CapacityRange, len(p.plan.Servers))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, server := range p.plan.Servers {
		c := server.cells[0]
		expected := capacity.Of(p.Dir.Evidence(c), capacity.SLO)
		if c.Settings.Duration == 0 || !expected.IsClose() {
			continue
		}
		group.Go(func() error {
			low, high, err := capacityRange(ctx, server.modelled, expected)
			ranges[i] = &record.CapacityRange{Cell: c.Cell, SLO: c.Settings.SLO(), Low: low, High: high}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	file := record.Ranges{Schema: record.Schema}
	for _, r := range ranges {
		if r != nil {
			file.Servers = append(file.Servers, *r)
		}
	}
	return record.WriteJSON(p.Dir.Path(record.RangesFile), file)
}

// capacityRange takes a slower server to carry no more than the expected one, and a faster one no fewer.
func capacityRange(ctx context.Context, c plan.Case, expected capacity.Bracket) (low, high int, err error) {
	limit := c.Settings.MaxUsers
	slow, err := capacity.Bracket{Missed: expected.Missed}.Narrow(limit, c.At(plan.Slow).Steps(ctx))
	if err != nil {
		return 0, 0, err
	}
	fast, err := capacity.Bracket{Met: expected.Met}.Narrow(limit, c.At(plan.Fast).Steps(ctx))
	return min(slow.Met, expected.Met), fast.Met, err
}
