package answer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reprise/internal/base/system"
	"reprise/internal/interop/imported"
	"reprise/internal/store"
	"reprise/internal/summary"
	"reprise/internal/sweep"
)

// Result is a run or a cell, whether or not it has figures.
type Result struct {
	Dir    string
	Cell   store.Cell
	Source store.Source
	Status store.Status
	Error  string
	// Sweep is nil for a run outside any sweep.
	Sweep *Sweep

	// Run, Summary and Detail are nil until the result is loaded, and if nothing was stored.
	Run     *store.Run
	Summary *summary.Summary
	Detail  *Detail

	// tiersPerHour is what its offload costs, and 0 if that has no price.
	tiersPerHour float64
	// state is the content of cell.json, and nil without one.
	state *store.CellState
	// foreign is set if Dir is another tool's, which is only read.
	foreign *imported.Entry
}

// Sweep is the directory that a cell is in.
type Sweep struct {
	Dir string
	// Cells are those that it lists. Steps of searches are not among them.
	Cells []store.Cell
	// CanResume says that its settings are stored.
	CanResume bool
	ranges    []store.CapacityRange
	// race is nil unless it has a budget.
	race *store.Race
	// states has what an older release started, too.
	states map[string]store.CellState
}

// IsUsable reports whether its figures are evidence.
func (r *Result) IsUsable() bool { return r.Status == store.Done }

// IsSearch reports whether it is a capacity search, which has no run of its own.
func (r *Result) IsSearch() bool { return r.Sweep != nil && r.Cell.Level() == 0 && !r.hasRun() }

// IsStep reports whether it lies in a sweep that does not list it, as the steps of a search do.
func (r *Result) IsStep() bool {
	isIt := func(c store.Cell) bool { return c.Name == r.Cell.Name }
	return r.Sweep != nil && len(r.Sweep.Cells) > 0 && !slices.ContainsFunc(r.Sweep.Cells, isIt)
}

func (r *Result) hasRun() bool {
	_, err := os.Stat(filepath.Join(r.Dir, store.RunFile))
	return r.foreign != nil || r.Run != nil || err == nil
}

// finder walks directories, each once.
type finder struct {
	found []*Result
	// listed has a pending result for each cell that a sweep lists.
	listed []*Result
	seen   map[string]bool
	sweeps map[string]*Sweep
	others *imported.Catalog
	// profiles counts those outside any sweep, which are no results.
	profiles int
}

// Find lists the runs and cells under some paths, with only what their state files say.
func Find(paths ...string) ([]*Result, error) {
	f := &finder{seen: map[string]bool{}, sweeps: map[string]*Sweep{}, others: imported.NewCatalog()}
	for _, path := range paths {
		if err := f.walk(filepath.Clean(path)); err != nil {
			return nil, system.BadInput(err)
		}
	}
	// Jobs that each ran one cell all list every cell.
	type identity struct {
		name, cell string
		predicted  bool
	}
	of := func(r *Result) identity {
		return identity{r.Cell.Name, r.Cell.Identity(), r.Source == store.Predicted}
	}
	known, dirs := map[identity]bool{}, map[string]bool{}
	for _, r := range f.found {
		known[of(r)] = true
		dirs[r.Dir] = true
	}
	for _, r := range f.listed {
		if !known[of(r)] && !dirs[r.Dir] {
			known[of(r)] = true
			f.found = append(f.found, r)
		}
	}
	for _, e := range f.others.Entries() {
		f.found = append(f.found, &Result{Dir: e.Dir, Cell: e.Cell, Source: store.Imported, Status: store.Done, foreign: e})
	}
	return f.found, nil
}

func (f *finder) count() int { return len(f.found) + len(f.listed) + f.others.Len() + f.profiles }

func (f *finder) walk(root string) error {
	info, err := os.Stat(root)
	if err == nil && info.Mode().IsRegular() && strings.EqualFold(filepath.Ext(root), ".json") {
		return f.others.AddFile(root)
	} else if err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory; give the --out of a run or a sweep", root)
	}
	before, overlaps := f.count(), false
	// The separator makes the walk follow a root that is a link.
	err = filepath.WalkDir(root+string(filepath.Separator), func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		dir = filepath.Clean(dir)
		absolute, _ := filepath.Abs(dir)
		if dir != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if f.seen[absolute] {
			overlaps = true
			return fs.SkipDir
		}
		f.seen[absolute] = true
		return f.visit(dir, filepath.Base(absolute))
	})
	if err == nil && !overlaps && f.count() == before {
		const remedy = "give the --out of a run or a sweep, or results of InferenceX, kv-cache-tester or AIPerf"
		return fmt.Errorf("%s holds no %s or %s; %s", root, store.RunFile, store.SweepFile, remedy)
	}
	return err
}

func (f *finder) visit(dir, name string) error {
	index, err := store.ReadSweep(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil {
		f.sweeps[dir] = &Sweep{Dir: dir, Cells: index.Cells, CanResume: sweep.Dir(dir).HasSettings()}
		ranges, _ := store.ReadRanges(dir) // only a plan has them
		f.sweeps[dir].ranges = ranges.Servers
		f.sweeps[dir].race, _ = store.ReadRace(dir)
		f.sweeps[dir].states = store.ReadCells(dir)
	}
	for _, c := range index.Cells {
		f.listed = append(f.listed, &Result{
			Dir: filepath.Join(dir, c.Name), Cell: c, Source: index.Source, Status: store.Pending, Sweep: f.sweeps[dir],
		})
	}

	r := &Result{Dir: dir, Status: store.Done}
	state, err := store.ReadCell(dir)
	switch {
	case err == nil:
		r.state = &state
		r.Cell, r.Source, r.Status = state.Cell, state.Source, state.Status
		r.Error = cmp.Or(state.Error, state.Answer)
		r.Sweep = cmp.Or(f.sweeps[filepath.Dir(dir)], &Sweep{Dir: filepath.Dir(dir)})
		if state.Started == nil {
			state.Started = r.Sweep.states[name].Started
		}
	case !errors.Is(err, fs.ErrNotExist):
		r.Status, r.Error = store.Broken, err.Error()
	case store.IsProfile(dir):
		f.profiles++
		return nil
	case !r.hasRun():
		f.others.Add(dir)
		return nil
	}
	r.Cell.Name = cmp.Or(r.Cell.Name, name)
	f.found = append(f.found, r)
	return nil
}

// MarkKilled is for the results of a sweep at which nothing is at work: a cell that says it is running was killed.
func MarkKilled(results []*Result) {
	for _, r := range results {
		if r.Status == store.InProgress {
			r.Status, r.Error = store.Partial, "its sweep was killed"
		}
	}
}

// Usable returns the results that are evidence.
func Usable(results []*Result) []*Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return !r.IsUsable() })
}
