// Package slurm runs cells as job arrays. Each task is this program, running its cells as the local executor does.
//
// Jobs are found by a name that only this directory has, so no accounting is needed and no other job is touched.
// Outcomes come from the cells' own files: Slurm reports COMPLETED for some jobs that never started.
package slurm

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"reprise/internal/recipe"
	"reprise/internal/record"
	"reprise/internal/secret"
	"reprise/internal/sweep"
)

// Executor submits and follows the jobs of one directory, which the nodes must see at the same path.
type Executor struct {
	Dir sweep.Dir
	Options
	Self    string
	Secrets *secret.Set
	Say     func(format string, args ...any)
}

// submission is what lets a later command find the jobs.
type submission struct {
	Name  string   `json:"job_name"`
	Cells []string `json:"cells"`
}

func (e *Executor) path(name string) string { return filepath.Join(string(e.Dir), "slurm", name) }

// Attached returns the cells of jobs that were submitted here and have not been seen to end.
func (e *Executor) Attached() (cells []string, ok bool) {
	s, err := e.submission()
	return s.Cells, err == nil
}

func (e *Executor) submission() (s submission, err error) {
	if err = record.ReadJSON(e.path("jobs.json"), &s); err == nil && !strings.HasPrefix(s.Name, "reprise-") {
		err = fmt.Errorf("%s: job_name: not one of ours; remove the file", e.path("jobs.json"))
	}
	return s, err
}

func command(ctx context.Context, env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

// Submit sends an array for each shape. If one is refused, those before it are cancelled.
func (e *Executor) Submit(ctx context.Context, cells []*sweep.Cell) error {
	s := submission{Name: "reprise-" + strings.ToLower(rand.Text()[:10])}
	for _, c := range cells {
		s.Cells = append(s.Cells, c.Name)
	}
	// Before any job exists, so that none can be lost track of.
	if err := errors.Join(os.MkdirAll(e.path(""), 0o777), record.WriteJSON(e.path("jobs.json"), s)); err != nil {
		return err
	}
	previous := ""
	for i, array := range e.Arrays(cells) {
		base := e.path(fmt.Sprintf("%s-%d", s.Name, i))
		env, err := writeTasks(base+".json", Tasks{Dir: e.Dir, Reuse: e.Reuse, Cells: array.Tasks}, e.Secrets)
		if err == nil {
			err = os.WriteFile(base+".sh", []byte("#!/bin/sh\nexec "+recipe.Quote(e.Self, "sweep", "task", base+".json")+"\n"), 0o777)
		}
		if err == nil {
			args := e.Sbatch(array, s.Name, strings.ReplaceAll(e.path(""), "%", "%%"), previous)
			previous, err = command(context.WithoutCancel(ctx), env, append(args, base+".sh")...)
		}
		if err != nil {
			_ = e.Cancel() // sbatch's error is the one to show
			return fmt.Errorf("%w; --sbatch adds arguments, and --no-gres leaves out the GPUs", errors.Join(err, e.forget()))
		}
		previous, _, _ = strings.Cut(strings.TrimSpace(previous), ";")
		e.Say("submitted job %s, an array of %d", previous, len(array.Tasks))
	}
	return nil
}

// Queue lists the tasks that have not ended, each with its state.
func (e *Executor) Queue(ctx context.Context) (ids, states []string, err error) {
	s, err := e.submission()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	out, err := command(ctx, nil, "squeue", "--noheader", "--array", "--all", "--name", s.Name, "--format", "%i %T")
	for line := range strings.Lines(out) {
		if id, state, ok := strings.Cut(strings.TrimSpace(line), " "); ok && !strings.Contains(finalStates, " "+state+" ") {
			ids, states = append(ids, id), append(states, state)
		}
	}
	return ids, states, err
}

const finalStates = " COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED "

// Follow returns when no task is left. It outlasts a controller that is away for a while.
func (e *Executor) Follow(ctx context.Context, progress func(running, pending int)) error {
	const patience = 15 * time.Minute
	answered := time.Now()
	for pause := time.Second; ; pause = min(pause+pause/10, 30*time.Second) {
		_, states, err := e.Queue(ctx)
		switch running := strings.Count(strings.Join(states, " "), "RUNNING"); {
		case err == nil && len(states) == 0:
			return e.forget()
		case err == nil:
			answered = time.Now()
			progress(running, len(states)-running)
		case time.Since(answered) > patience || errors.Is(err, exec.ErrNotFound):
			return fmt.Errorf("%w; the jobs go on, and the same command follows them again", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Cancel ends this directory's tasks, by their ids, and waits while they store what they have.
func (e *Executor) Cancel() error {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	ids, _, err := e.Queue(ctx)
	if err == nil && len(ids) > 0 {
		e.Say("cancelling %d tasks", len(ids))
		_, err = command(ctx, nil, append([]string{"scancel"}, ids...)...)
	}
	if err != nil {
		return err
	}
	return e.Follow(ctx, func(int, int) {})
}

func (e *Executor) forget() error {
	if err := os.Remove(e.path("jobs.json")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
