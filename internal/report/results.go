package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"reprise/internal/compat"
	"reprise/internal/record"
	"reprise/internal/summary"
)

// Result is a run or a cell, whether or not it has figures.
type Result struct {
	Dir    string
	Cell   record.Cell
	Source record.Source
	Status record.Status
	Error  string
	// Run and Summary are nil if nothing was stored.
	Run     *record.Run
	Summary *summary.Summary
	detail  *detail
	// foreign says that Dir is another tool's, which is only read.
	foreign bool
	// fingerprint tells apart servers that differ in what a cell does not show, such as `args`.
	fingerprint string
}

// Usable reports whether its figures may be compared.
func (r *Result) Usable() bool { return r.Status == record.Done }

// HasRun reports whether there are records to read.
func (r *Result) HasRun() bool {
	_, err := os.Stat(filepath.Join(r.Dir, record.RunFile))
	return r.foreign || err == nil
}

// Read passes the records to a new builder, and to the sink that other returns unless it is nil.
func (r *Result) Read(other func(*record.Run) summary.Sink) (*record.Run, *summary.Builder, error) {
	others := func(run *record.Run) []summary.Sink {
		if other == nil {
			return nil
		}
		return []summary.Sink{other(run)}
	}
	if r.foreign {
		stored, err := compat.Import(r.Dir)
		if err != nil {
			return nil, nil, err
		}
		run := stored.Run // a copy, so that the records can go
		return &run, summary.Gather(stored, others(&run)...), nil
	}
	run, err := record.ReadRun(r.Dir)
	if err != nil {
		return nil, nil, err
	}
	b, err := summary.Read(r.Dir, run, others(run)...)
	return run, b, err
}

// Find lists the runs and cells under the paths, with only what their state files say.
func Find(paths []string) (results []*Result, err error) {
	var listed []*Result
	seen := map[string]bool{}
	for _, path := range paths {
		before := len(results) + len(listed)
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory; give the --out of a run or a sweep", path)
		}
		err := filepath.WalkDir(path+string(filepath.Separator), func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			dir = filepath.Clean(dir)
			absolute, _ := filepath.Abs(dir)
			if dir != filepath.Clean(path) && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			} else if seen[absolute] {
				before = -1
				return fs.SkipDir
			}
			seen[absolute] = true
			sweep, err := record.ReadSweep(dir)
			for _, c := range sweep.Cells {
				listed = append(listed, &Result{Dir: filepath.Join(dir, c.Name), Cell: c, Source: sweep.Source, Status: record.Pending})
			}
			if r := stateOf(dir); r != nil {
				results = append(results, r)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if len(results)+len(listed) == before {
			return nil, fmt.Errorf("%s holds no %s or %s; give the --out of a run or a sweep, or a result folder of kv-cache-tester or AIPerf", path, record.RunFile, record.SweepFile)
		}
	}
	// Jobs that each ran one cell all list every cell.
	type identity struct {
		record.Cell
		predicted bool
	}
	found := map[identity]bool{}
	for _, r := range results {
		found[identity{r.Cell, r.Source == record.Predicted}] = true
	}
	for _, r := range listed {
		if id := (identity{r.Cell, r.Source == record.Predicted}); !found[id] && !seenDir(seen, r.Dir) {
			found[id], results = true, append(results, r)
		}
	}
	return results, nil
}

func seenDir(seen map[string]bool, dir string) bool {
	absolute, _ := filepath.Abs(dir)
	return seen[absolute] && stateOf(dir) != nil
}

func stateOf(dir string) *Result {
	state, err := record.ReadCell(dir)
	r := &Result{Dir: dir, Cell: state.Cell, Source: state.Source, Status: state.Status, Error: cmp.Or(state.Error, state.Answer), fingerprint: state.Fingerprint}
	if errors.Is(err, fs.ErrNotExist) {
		if r.foreign = compat.CanImport(dir); r.foreign {
			r.Source, r.Cell.Name = record.Imported, compat.Name(dir)
		} else if !r.HasRun() {
			return nil
		}
		r.Status = record.Done
	} else if err != nil {
		r.Status, r.Error = record.Broken, err.Error()
	}
	absolute, _ := filepath.Abs(dir)
	r.Cell.Name = cmp.Or(r.Cell.Name, filepath.Base(absolute))
	return r
}

// Load finds results and summarises each from its records. One that is damaged is a failed result.
func Load(paths []string) ([]*Result, error) {
	results, err := Find(paths)
	if err != nil {
		return nil, err
	}
	// A search that ended has its steps to show.
	results = slices.DeleteFunc(results, func(r *Result) bool {
		return r.Cell.Users == 0 && r.Cell.Offload.Label != "" && r.Usable() && !r.HasRun()
	})
	var group errgroup.Group
	group.SetLimit(min(8, runtime.GOMAXPROCS(0)))
	for _, r := range results {
		group.Go(func() error { r.load(); return nil })
	}
	_ = group.Wait() // errors are in the results
	slices.SortStableFunc(results, func(a, b *Result) int {
		x, y := &a.Cell, &b.Cell
		return cmp.Or(cmp.Compare(x.Model, y.Model), cmp.Compare(x.Hardware, y.Hardware), x.TP-y.TP,
			cmp.Compare(offloadOrder(x.Offload), offloadOrder(y.Offload)), cmp.Compare(x.Offload.Label, y.Offload.Label), cmp.Compare(a.Source, b.Source), x.Users-y.Users)
	})
	notePoolChanges(results)
	return results, nil
}

func offloadOrder(o record.Offload) float64 {
	if o.NoPrefix {
		return -1
	}
	return o.DRAM + o.NVMe + o.Weights
}

func (r *Result) load() {
	if !r.HasRun() {
		if r.Usable() {
			r.Status, r.Error = record.Broken, "its run is missing"
		}
		return
	}
	run, b, err := r.Read(func(run *record.Run) summary.Sink { r.detail = newDetail(run); return r.detail })
	if err != nil {
		r.Status, r.Error = record.Broken, err.Error()
		return
	}
	r.Summary = b.Summary()
	r.detail.finish()
	if r.Run, r.Source = run, run.Source; run.Cell != nil {
		r.Cell = *run.Cell
	} else {
		r.describeLoneRun()
	}
	r.Cell.Model = cmp.Or(r.Cell.Model, run.Server.Model)
	switch v := &r.Summary.Verdict; {
	case r.Status == record.Broken:
	case v.Partial:
		r.Status = record.Partial
	case !v.Valid:
		r.Status, r.Error = record.Unusable, v.Findings[0].Message
	default:
		r.Status = record.Done
	}
}

// describeLoneRun places a run that was no cell by what its server said of itself.
func (r *Result) describeLoneRun() {
	c, server := &r.Cell, r.Summary.Server
	c.Engine, c.TP, c.Offload.Label = r.Run.Server.Engine, r.Run.Settings.GPUs, "unknown"
	if r.Summary.Users != nil {
		c.Users = *r.Summary.Users
	}
	switch caching, size := server.Mean(record.PrefixCaching), server.Mean(record.HostBytes); {
	case caching != nil && *caching == 0:
		c.Offload = record.Offload{Label: "noprefix", NoPrefix: true}
	case size != nil && *size > 0:
		c.Offload.DRAM = math.Round(*size/(1<<30)*10) / 10
		c.Offload.Label = fmt.Sprint(c.Offload.DRAM)
	case server.OffloadOn():
		c.Offload.Label = "on"
	case caching != nil:
		c.Offload.Label = "off"
	}
}

// notePoolChanges warns where an arm got another GPU pool than its baseline.
func notePoolChanges(results []*Result) {
	pools := map[string]float64{}
	for _, baseline := range []bool{true, false} {
		for _, r := range results {
			if r.Summary == nil || r.Summary.Server.Mean(record.GPUCapacity) == nil {
				continue
			}
			pool, key := *r.Summary.Server.Mean(record.GPUCapacity), fmt.Sprint(r.Source, r.Cell.Engine, r.Cell.Model, r.Cell.Hardware, r.Cell.TP)
			if baseline && r.Cell.Offload.IsOff() {
				pools[key] = pool
			} else if off := pools[key]; !baseline && off > 0 && r.Cell.Offload.DRAM > 0 && math.Abs(pool/off-1) > 0.02 {
				r.Summary.Verdict.Add(summary.Warning, "pool_differs",
					"This arm's GPU pool has %.0f tokens, and that without offload %.0f, so the difference is not offload's alone. Pin the pool with `kv_cache`.", pool, off)
			}
		}
	}
}
