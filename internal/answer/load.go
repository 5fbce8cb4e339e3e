package answer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"reprise/internal/base/format"
	"reprise/internal/base/system"
	"reprise/internal/config"
	"reprise/internal/deploy"
	"reprise/internal/store"
	"reprise/internal/summary"
)

// ErrOnlyProfiles is the error of paths that hold profiles, and no runs.
var ErrOnlyProfiles = errors.New("a profile is no run; open its profile.html, or give it to --calibrate of `plan` or `size`")

// Load finds results and summarises each from its records, under a new SLO if one is given.
// One that is damaged is a failed result.
func Load(slo config.NewSLO, paths ...string) ([]*Result, error) {
	results, err := Find(paths...)
	if err != nil {
		return nil, err
	}
	results = slices.DeleteFunc(results, func(r *Result) bool { return r.Cell.IsProfile })
	if len(results) == 0 && len(paths) > 0 {
		return nil, system.BadInput(fmt.Errorf("%s: %w", format.List(paths...), ErrOnlyProfiles))
	}
	var group errgroup.Group
	group.SetLimit(min(8, runtime.GOMAXPROCS(0)))
	for _, r := range results {
		group.Go(func() error {
			r.load(slo)
			return nil
		})
	}
	_ = group.Wait() // errors are in the results
	slices.SortStableFunc(results, inOrder)
	notePoolChanges(results)
	return results, nil
}

// inOrder puts less before more: GPUs, then offload, then users.
func inOrder(a, b *Result) int {
	size := func(o deploy.Offload) float64 {
		if o.NoPrefix {
			return -1
		}
		return o.GiB()
	}
	x, y := &a.Cell, &b.Cell
	return cmp.Or(
		cmp.Compare(x.Model, y.Model),
		cmp.Compare(x.Hardware, y.Hardware),
		cmp.Compare(x.GPUs(), y.GPUs()),
		cmp.Compare(x.Main().TP, y.Main().TP),
		cmp.Compare(x.Routing, y.Routing),
		slices.CompareFunc(x.Choices(), y.Choices(), naturally),
		cmp.Compare(size(x.Offload), size(y.Offload)),
		cmp.Compare(x.Offload.Label, y.Offload.Label),
		cmp.Compare(a.Source, b.Source),
		cmp.Compare(x.Level(), y.Level()),
	)
}

// naturally puts 512 before 2048.
func naturally(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// open returns the run's description, and a function that reads its records under it.
func (r *Result) open() (*store.Run, func(...summary.Sink) (*summary.Builder, error), error) {
	if r.foreign == nil {
		run, err := store.ReadRun(r.Dir)
		return run, func(sinks ...summary.Sink) (*summary.Builder, error) { return summary.Read(r.Dir, run, sinks...) }, err
	}
	stored, err := r.foreign.Import()
	if err != nil {
		return nil, nil, err
	}
	run := stored.Run // a copy, so that the records need not be kept
	return &run, func(sinks ...summary.Sink) (*summary.Builder, error) {
		stored.Run = run
		return summary.Gather(stored, sinks...), nil
	}, nil
}

// Reread passes a loaded result's records to a new builder under an SLO, and to some sinks.
func (r *Result) Reread(slo store.SLO, sinks ...summary.Sink) (*summary.Builder, error) {
	run, read, err := r.open()
	if err != nil {
		return nil, err
	}
	*run = *r.Run
	run.Settings.SetSLO(slo)
	return read(sinks...)
}

func (r *Result) load(slo config.NewSLO) {
	if !r.hasRun() {
		if r.IsUsable() && !r.IsSearch() {
			r.Status, r.Error = store.Broken, "its run is missing"
		}
		return
	}
	if err := r.summarise(slo); err != nil {
		r.Status, r.Error = store.Broken, err.Error()
		return
	}
	switch verdict := &r.Summary.Verdict; {
	case r.Status == store.Broken:
	case verdict.Partial && !verdict.Has(summary.DamagedRecords):
		r.Status = store.Partial
	case !verdict.Valid:
		r.Status, r.Error = store.Unusable, verdict.Findings[0].Message
	default:
		r.Status = store.Done
	}
}

func (r *Result) summarise(slo config.NewSLO) error {
	run, read, err := r.open()
	if err != nil {
		return err
	}
	// A sweep keeps the cell's state up to date, and never changes the run.
	if r.state != nil {
		run.Cell = &r.state.Cell
		run.Settings.GPUs = cmp.Or(run.Cell.GPUs(), run.Settings.GPUs)
		run.Settings.SetSLO(*cmp.Or(r.state.SLO, new(run.Settings.SLO())))
	}
	run.Settings.SetSLO(slo.Over(run.Settings.SLO()))
	detail := newDetail(run)
	builder, err := read(detail)
	if err != nil {
		return err
	}
	detail.finish()
	r.Run, r.Source, r.Summary, r.Detail = run, run.Source, builder.Summary(), detail
	if r.state != nil && r.state.SharedMachine {
		r.Summary.Verdict.Add(summary.SharedMachine, "Other cells ran on its machine, and shared its processors, memory and PCIe.")
	}
	if run.Cell != nil {
		r.Cell = *run.Cell
	} else {
		r.describeLoneRun()
	}
	r.Cell.Model = cmp.Or(r.Cell.Model, run.Server.Model)
	return nil
}

// describeLoneRun places a run that was no cell by what its user and its server said.
func (r *Result) describeLoneRun() {
	d := deploy.Deployment{Groups: []deploy.Group{deploy.NewGroup(0, r.Run.Settings.GPUs, 1)}}
	if r.Run.Deployment != nil {
		d = *r.Run.Deployment
	}
	d.Engine = r.Run.Server.Engine
	d.Offload = reportedOffload(r.Summary.Server)
	name := r.Cell.Name
	r.Cell = store.NewCell(d, *cmp.Or(r.Summary.Users, new(0)), 0)
	r.Cell.Name = name
	if day := r.Summary.Day; day != nil {
		r.Cell.Load = day.Load
	}
}

func reportedOffload(server *summary.Metrics) deploy.Offload {
	caching, hostBytes := server.Mean(store.PrefixCaching), server.Mean(store.HostBytes)
	switch {
	case caching != nil && *caching == 0:
		return deploy.NoPrefix
	case hostBytes != nil && *hostBytes > 0:
		gib := math.Round(*hostBytes/(1<<30)*10) / 10
		return deploy.Offload{Label: fmt.Sprint(gib), DRAM: gib}
	case server.OffloadOn():
		return deploy.Offload{Label: "on"}
	case caching != nil:
		return deploy.Off
	}
	return deploy.Unknown
}

// notePoolChanges warns where an arm got another GPU pool than its baseline.
func notePoolChanges(results []*Result) {
	poolOf := func(r *Result) float64 {
		if r.Summary == nil {
			return 0
		}
		return *cmp.Or(r.Summary.Server.Mean(store.GPUCapacity), new(0.0))
	}
	serverOf := func(r *Result) string { return string(r.Source) + r.Cell.ServerKey() }
	baselines := map[string]float64{}
	for _, r := range results {
		if r.Cell.Offload.IsOff() && poolOf(r) > 0 {
			baselines[serverOf(r)] = poolOf(r)
		}
	}
	for _, r := range results {
		pool, baseline := poolOf(r), baselines[serverOf(r)]
		if r.Cell.Offload.DRAM > 0 && pool > 0 && baseline > 0 && math.Abs(pool/baseline-1) > 0.02 {
			r.Summary.Verdict.Add(summary.PoolDiffers,
				"This arm's GPU pool has %s tokens, and that without offload %s, so the difference is not "+
					"offload's alone.", format.Count(int(pool)), format.Count(int(baseline)))
		}
	}
}
