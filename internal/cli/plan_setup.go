package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/format"
	"reprise/internal/plan"
	"reprise/internal/record"
	"reprise/internal/report"
	"reprise/internal/schedule"
	"reprise/internal/sweep"
	"reprise/internal/trace"
)

// planServers works out each distinct server of the cells. The calibration is nil without runs.
func (s *sweeper) planServers(cells []*sweep.Cell, runs []string) (servers []*planServer, cal *plan.Calibration, err error) {
	models, warned := map[string]spec.Model{}, false
	for i, c := range cells {
		if i > 0 && c.Launch == cells[i-1].Launch {
			servers[len(servers)-1].cells = append(servers[len(servers)-1].cells, c)
			continue
		}
		if _, ok := models[c.Model]; !ok {
			if models[c.Model], err = s.readModel(c.Model); err != nil {
				return nil, nil, badInput{err}
			}
		}
		d, ignored, err := plan.Deploy(c, models[c.Model])
		if err != nil {
			return nil, nil, badInput{err}
		}
		if len(ignored) > 0 && !warned {
			s.say("these args are not modelled: %s", strings.Join(ignored, " "))
			warned = true
		}
		servers = append(servers, &planServer{TP: c.TP, Offload: c.Offload.Label, deployment: d, cells: []*sweep.Cell{c}})
	}
	if err := s.seal(cells); err != nil {
		return nil, nil, err
	}
	if len(runs) > 0 {
		if cal, err = s.calibrate(runs, servers[0]); err != nil {
			return nil, nil, badInputf("--calibrate: %v", err)
		}
	}
	for _, server := range servers {
		if err := s.resolve(server, cmp.Or(cal, &plan.Calibration{})); err != nil {
			return nil, nil, badInput{err}
		}
	}
	return servers, cal, nil
}

func (s *sweeper) corpusOf(c *sweep.Cell) (*trace.Corpus, error) {
	f, err := parseReplay(c.RunFlags)
	if err != nil {
		return nil, err
	}
	l, err := s.traces(f, &c.Settings)
	return l.corpus, err
}

func (s *sweeper) resolve(p *planServer, cal *plan.Calibration) error {
	server, err := cal.Resolve(p.deployment)
	if err != nil {
		return err
	}
	c := p.cells[0]
	corpus, err := s.corpusOf(c)
	if err != nil {
		return err
	}
	workload, err := schedule.NewWorkload(corpus, c.Settings, cmp.Or(c.Settings.MaxContext, server.MaxContext))
	p.cell = plan.Cell{Settings: c.Settings, Workload: workload, Server: server, Template: cal.Template}
	p.PoolGiB = float64(server.Tokens()) * server.TierBytes / spec.GiB
	p.BelowPool = c.Offload.DRAM > 0 && max(server.Host.Blocks, server.Disk.Blocks) <= server.Blocks
	return err
}

// calibrate takes the runs to be of the planned model and hardware, each with its own TP and offload.
func (s *sweeper) calibrate(dirs []string, like *planServer) (*plan.Calibration, error) {
	results, err := report.Load(dirs)
	if err != nil {
		return nil, err
	}
	corpus, err := s.corpusOf(like.cells[0])
	if err != nil {
		return nil, err
	}
	var runs []plan.Measurement
	for _, r := range slices.DeleteFunc(results, func(r *report.Result) bool {
		return !r.Usable() || r.Source == record.Predicted || r.Source == record.Imported
	}) {
		if planned := like.cells[0]; r.Run.Cell != nil && r.Cell.Hardware != "" && (r.Cell.Model != planned.Model || r.Cell.Hardware != planned.Hardware) {
			return nil, fmt.Errorf("%s is of %s on %s; give runs of the model and hardware that are planned", r.Dir, r.Cell.Model, r.Cell.Hardware)
		}
		m := plan.Measurement{Run: r.Run, Summary: r.Summary, Deployment: like.deployment}
		o, d, played := r.Cell.Offload, &m.Deployment, corpus
		d.TP, d.HostGiB, d.DiskGiB, d.WeightsGiB, d.NoPrefix = cmp.Or(r.Cell.TP, d.TP), o.DRAM, o.NVMe, o.Weights, o.NoPrefix
		if played.Digest() != r.Run.Workload.Corpus {
			if played, err = s.loadWorkload(new(r.Run.Settings), readFlags{BlockSize: r.Run.Settings.BlockSize}); err != nil || played.Digest() != r.Run.Workload.Corpus {
				return nil, fmt.Errorf("%s played other traces, which are no longer at %s; plan with the same ones", r.Dir, strings.Join(r.Run.Settings.Traces, ", "))
			}
		}
		if m.Workload, err = schedule.NewWorkload(played, r.Run.Settings, r.Run.Workload.ContextLimit); err != nil {
			return nil, err
		}
		runs = append(runs, m)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s: no run there is whole, valid and measured by reprise", strings.Join(dirs, ", "))
	}
	s.say("calibrating on %s", format.Plural(len(runs), "run"))
	return plan.Calibrate(runs)
}
