// Package local runs cells in turn on this machine: it starts each one's server, replays, and stops it.
// A cell that fails is recorded, and the next one runs.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"reprise/internal/capacity"
	"reprise/internal/record"
	"reprise/internal/secret"
	"reprise/internal/summary"
	"reprise/internal/sweep"
)

// Runner runs the cells of one directory.
type Runner struct {
	Dir sweep.Dir
	// Self is this program, and HubCache what containers get.
	Self, HubCache string
	// Reuse lets cells that differ only in users share a server.
	Reuse   bool
	Secrets *secret.Set
	// Hold stays locked until every server has ended.
	Hold *os.File

	// Replay runs a cell's load into a directory.
	Replay func(ctx context.Context, c *sweep.Cell, target Target, dir string) (*summary.Summary, error)
	Say    func(format string, args ...any)
	// Ended is told each cell's state, and its summary if it has one.
	Ended func(*sweep.Cell, record.CellState, *summary.Summary)

	server *server
	owner  *sweep.Cell
}

// AwaitServers waits for those of a sweep that was killed here, which would still hold the GPUs.
func (r *Runner) AwaitServers(ctx context.Context) (err error) {
	if r.Hold, err = os.OpenFile(filepath.Join(string(r.Dir), ".servers"), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	for said := false; syscall.Flock(int(r.Hold.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK; said = true {
		if !said {
			r.Say("waiting for the server of an earlier sweep to end")
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// Run returns early only if it is interrupted.
func (r *Runner) Run(ctx context.Context, cells []*sweep.Cell, begin func(i int)) error {
	defer r.stopServer()
	for i, c := range cells {
		if ctx.Err() != nil {
			break
		}
		if begin(i); c.Users == 0 {
			r.search(ctx, c)
		} else {
			r.run(ctx, c)
		}
		if !r.Reuse {
			r.stopServer()
		}
	}
	return ctx.Err()
}

func (r *Runner) stopServer() {
	if r.server != nil {
		r.server.stop()
		r.server = nil
	}
}

func (r *Runner) run(ctx context.Context, c *sweep.Cell) (*summary.Summary, error) {
	s, err := r.attempt(ctx, c)
	state := record.CellState{Status: record.Done}
	switch {
	case ctx.Err() != nil && s != nil:
		state = record.CellState{Status: record.Partial, Error: "interrupted"}
	case ctx.Err() != nil:
		state = record.CellState{Status: record.Pending, Error: "interrupted before its load began"}
	case err != nil:
		state = record.CellState{Status: record.Broken, Error: r.Secrets.Hide(err.Error())}
	case !s.Verdict.Valid:
		state = record.CellState{Status: record.Unusable, Error: s.Verdict.Findings[0].Message}
	}
	if err := r.Dir.Set(c, state); err != nil {
		state = record.CellState{Status: record.Broken, Error: cmp.Or(state.Error, err.Error())}
	}
	if r.Ended(c, state, s); state.Status != record.Done {
		r.stopServer()
		return nil, fmt.Errorf("%s is %s", c.Name, state.Status)
	}
	return s, nil
}

func (r *Runner) attempt(ctx context.Context, c *sweep.Cell) (*summary.Summary, error) {
	if err := r.Dir.Begin(c); err != nil {
		return nil, err
	}
	// The fingerprint leaves out the users, so it is equal exactly for cells that can share a server.
	if r.server != nil && (r.owner.Fingerprint != c.Fingerprint || !r.server.awaitIdle()) {
		r.stopServer()
	}
	if r.server == nil {
		server, err := r.start(ctx, c, r.Dir.Of(c))
		if err != nil {
			return nil, err
		}
		r.server, r.owner = server, c
	}
	s, err := r.Replay(r.server.ctx, c, r.server.Target, r.Dir.Of(c))
	if (err != nil || s.Requests.Failed > 0) && c.Launch != nil {
		_ = sleep(r.server.ctx, 3*time.Second) // if the server died, its log says more than a refused connection
	}
	if died, ok := errors.AsType[*death](context.Cause(r.server.ctx)); ok {
		return s, died
	}
	return s, err
}

// search finds a cell's capacity on one server. Its steps are ordinary cells, so those that are done are not run again.
func (r *Runner) search(ctx context.Context, c *sweep.Cell) {
	result, err := capacity.Search(c.Settings.MaxUsers, func(users int) (bool, error) {
		step := c.Step(users)
		s, err := r.Dir.Result(step)
		if err != nil || r.Dir.State(step).Status != record.Done {
			if s, err = r.run(ctx, step); err != nil {
				return false, err
			}
		}
		return s.SLO.Met, nil
	})
	state := record.CellState{Status: record.Done, Answer: result.String()}
	if err != nil {
		state = record.CellState{Status: record.Broken, Error: "the search stopped, as " + err.Error()}
	}
	if err := r.Dir.Set(c, state); err != nil {
		state = record.CellState{Status: record.Broken, Error: err.Error()}
	}
	r.Ended(c, state, nil)
}

// Visit starts a cell's server for something other than its run, with the logs in dir.
func (r *Runner) Visit(ctx context.Context, c *sweep.Cell, dir string, use func(context.Context, Target) error) error {
	s, err := r.start(ctx, c, dir)
	if err != nil {
		return err
	}
	defer s.stop()
	err = use(s.ctx, s.Target)
	return cmp.Or(context.Cause(s.ctx), err)
}
