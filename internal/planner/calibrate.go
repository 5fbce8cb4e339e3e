package planner

import (
	"context"
	"fmt"

	"reprise/internal/config"
	"reprise/internal/format"
	"reprise/internal/plan"
	"reprise/internal/record"
	"reprise/internal/results"
	"reprise/internal/schedule"
	"reprise/internal/trace"
)

// calibrate takes the runs to be of the planned model and hardware, each with its own TP and offload.
func (p *Planner) calibrate(ctx context.Context, like *Server) (*plan.Calibration, error) {
	stored, err := results.Load(config.NewSLO{}, p.Calibrate...)
	if err != nil {
		return nil, err
	}
	planned := like.cells[0]
	var runs []plan.Measurement
	for _, r := range results.Usable(stored) {
		if r.IsSearch() || r.Source == record.Predicted || r.Source == record.Imported {
			continue
		}
		c := r.Cell
		if c.Hardware != "" && (c.Model != planned.Model || c.Hardware != planned.Hardware) {
			const remedy = "give runs of the model and hardware that are planned"
			return nil, fmt.Errorf("%s is of %s on %s; %s", r.Dir, c.Model, c.Hardware, remedy)
		}
		if c.Main().Replicas > 1 || len(r.Run.Settings.URLs) > 1 || len(r.Summary.Workers) > 1 {
			return nil, fmt.Errorf("%s is of several replicas; give runs of one server", r.Dir)
		}
		corpus, err := p.tracesOf(ctx, r, like)
		if err != nil {
			return nil, err
		}
		workload, err := schedule.NewWorkload(corpus, r.Run.Settings, r.Run.Workload.ContextLimit)
		if err != nil {
			return nil, err
		}
		d := withOffload(like.deployment, c.Offload).As(c.Deployment)
		runs = append(runs, plan.Measurement{Run: r.Run, Summary: r.Summary, Workload: workload, Deployment: d})
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s: no run there is whole, valid and measured by reprise", format.List(p.Calibrate...))
	}
	p.Env.Say("calibrating on %s", format.Plural(len(runs), "run"))
	return plan.Calibrate(ctx, runs)
}

// tracesOf finds the traces that a run played: those of the plan, or else those that its settings name.
func (p *Planner) tracesOf(ctx context.Context, r *results.Result, like *Server) (*trace.Corpus, error) {
	planned := like.cells[0]
	traces, err := p.corpora.For(ctx, &planned.Settings, planned.Replay.Reading)
	if err == nil && traces.Digest() != r.Run.Workload.Corpus {
		traces, err = p.corpora.For(ctx, new(r.Run.Settings), config.Reading{BlockSize: r.Run.Settings.BlockSize})
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || traces.Digest() != r.Run.Workload.Corpus {
		const message = "%s played other traces, which are no longer at %s; plan with the same ones"
		return nil, fmt.Errorf(message, r.Dir, format.List(r.Run.Settings.Traces...))
	}
	return traces.Corpus, nil
}
