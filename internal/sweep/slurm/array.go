package slurm

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"reprise/internal/sweep"
)

// Options are the user's choices for the jobs.
type Options struct {
	// Parallel caps the tasks that run at once, and 0 is no cap.
	Parallel int
	// Shared lets other jobs onto the node. NoGRES is for clusters that do not schedule GPUs.
	Shared, NoGRES bool
	// Reuse puts the cells of one server into one task.
	Reuse bool
	Extra []string
}

// Array is tasks with one resource request.
type Array struct {
	shape
	Minutes int
	Tasks   [][]*sweep.Cell
}

type shape struct{ gpus, memoryGiB int }

const (
	maxArray = 1000 // Slurm's default MaxArraySize is one more
	// A server needs this much beside its host tier, for each GPU.
	baseMemoryGiB = 24
	// A run without --duration, and the steps of a search, are of unknown length.
	unknownSeconds = 12 * 3600
)

// Arrays groups cells by the resources that they need.
func (o *Options) Arrays(cells []*sweep.Cell) (arrays []*Array) {
	var tasks [][]*sweep.Cell
	for i, c := range cells {
		if o.Reuse && i > 0 && cells[i-1].Launch == c.Launch {
			tasks[len(tasks)-1] = append(tasks[len(tasks)-1], c)
		} else {
			tasks = append(tasks, []*sweep.Cell{c})
		}
	}
	for _, task := range tasks {
		var need shape
		if c := task[0]; c.Launch != nil && c.Launch.GPUs && !o.NoGRES {
			need = shape{c.TP, int(math.Ceil(c.Offload.DRAM+c.Offload.Weights*float64(c.TP))) + baseMemoryGiB*c.TP}
		}
		i := slices.IndexFunc(arrays, func(a *Array) bool { return a.shape == need && len(a.Tasks) < maxArray })
		if i < 0 {
			i, arrays = len(arrays), append(arrays, &Array{shape: need})
		}
		seconds := task[0].StartTimeout
		for _, c := range task {
			// Priming may take as long as a first token is waited for.
			load := c.Seconds() + c.Settings.FirstTokenTimeout + c.Settings.Grace + 120
			if c.Users == 0 {
				load = 2*c.Seconds() + unknownSeconds/4
			}
			if c.Settings.Duration == 0 {
				load = unknownSeconds
			}
			seconds += load
		}
		arrays[i].Tasks, arrays[i].Minutes = append(arrays[i].Tasks, task), max(arrays[i].Minutes, int(math.Ceil(seconds/60)))
	}
	return arrays
}

// Sbatch is the command for an array, less its script. With a cap, it waits for the job before it,
// since Slurm caps each array by itself.
func (o *Options) Sbatch(a *Array, name, logDir, previous string) []string {
	array := fmt.Sprintf("--array=0-%d", len(a.Tasks)-1)
	if o.Parallel > 0 {
		array += fmt.Sprintf("%%%d", o.Parallel)
	}
	args := []string{"sbatch", "--parsable", array, "--nodes=1", "--no-requeue", "--export=ALL", fmt.Sprintf("--time=%d", a.Minutes), "--output=" + filepath.Join(logDir, "%A_%a.log")}
	if a.gpus > 0 {
		args = append(args, fmt.Sprintf("--gres=gpu:%d", a.gpus), fmt.Sprintf("--mem=%dG", a.memoryGiB))
	}
	if !o.Shared {
		args = append(args, "--exclusive")
	} else if a.gpus > 0 {
		args = append(args, fmt.Sprintf("--cpus-per-task=%d", 4*a.gpus+4))
	}
	if o.Parallel > 0 && previous != "" {
		args = append(args, "--dependency=afterany:"+previous)
	}
	// Later arguments win, and the name must be ours.
	return append(append(args, o.Extra...), "--job-name="+name)
}
