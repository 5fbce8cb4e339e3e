package sweep

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"reprise/internal/record"
	"reprise/internal/secret"
	"reprise/internal/summary"
)

// Dir is a sweep's directory, with one for each cell in it.
type Dir string

// Of is a cell's directory.
func (d Dir) Of(c *Cell) string { return filepath.Join(string(d), c.Name) }

// Lock keeps other sweeps out until unlock is called or the process ends.
func (d Dir) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(string(d), ".lock"), flock.SetPermissions(0o666))
	if ok, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s (%w); choose an --out on a file system with locks", d, err)
	} else if !ok {
		return nil, fmt.Errorf("another sweep is writing to %s; wait for it, or choose another --out", d)
	}
	return func() { lock.Close() }, nil
}

// Locked reports whether a sweep is at work there.
func (d Dir) Locked() bool {
	lock := flock.New(filepath.Join(string(d), ".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// WriteIndex lists the cells, so that those which never ran are shown too.
func (d Dir) WriteIndex(sw *Sweep, version string, source record.Source) error {
	if old, err := record.ReadSweep(string(d)); err == nil && (old.Key != sw.Key || (old.Source == record.Predicted) != (source == record.Predicted)) {
		return fmt.Errorf("%s holds the %s sweep %q, whose cells have the same names; choose another --out", d, old.Source, old.Key)
	}
	index := record.Sweep{Schema: record.Schema, Version: version, Key: sw.Key, Source: source}
	for _, c := range sw.Cells {
		index.Cells = append(index.Cells, c.Cell)
	}
	return record.WriteJSON(filepath.Join(string(d), record.SweepFile), index)
}

// Seal sets the fingerprint, from all that decides the result. Secrets and the traces' place do not.
func (c *Cell) Seal(corpusDigest string, secrets *secret.Set) {
	set := c.Settings
	set.Traces, set.Commits, set.Users = nil, nil, 0
	launch := c.Launch
	if launch != nil {
		launch = new(*launch)
		if launch.Recipe = ""; c.Runtime == "" {
			launch.Image = ""
		}
	}
	var urls []string
	for _, url := range c.URLs {
		urls = append(urls, secrets.Hide(url))
	}
	text, _ := json.Marshal([]any{launch, urls, c.Model, set, corpusDigest}, json.Deterministic(true)) // plain data
	sum := sha256.Sum256([]byte(secrets.Hide(string(text))))
	c.Fingerprint = hex.EncodeToString(sum[:8])
}

// State is a cell's, and pending if it has not run with these settings.
func (d Dir) State(c *Cell) record.CellState {
	state, err := record.ReadCell(d.Of(c))
	if err != nil || state.Fingerprint != c.Fingerprint {
		return record.CellState{Cell: c.Cell, Status: record.Pending}
	}
	// A cell is done when its result says so.
	if _, err := d.Result(c); state.Status == record.Done && c.Users > 0 && err != nil {
		state.Status, state.Error = record.Broken, err.Error()
	}
	return state
}

// Result is a cell's valid and whole summary.
func (d Dir) Result(c *Cell) (*summary.Summary, error) {
	s := &summary.Summary{}
	if err := record.ReadJSON(filepath.Join(d.Of(c), record.SummaryFile), s); err != nil {
		return nil, err
	}
	if !record.IsRun(d.Of(c)) || !s.Verdict.Valid || s.Verdict.Partial {
		return nil, errors.New("its result is not whole and valid")
	}
	return s, nil
}

// Missing returns the cells that are not done.
func (d Dir) Missing(cells []*Cell) []*Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return d.State(c).Status == record.Done })
}

// Begin gives a cell an empty directory. What was there moves to .replaced, where reports do not look.
func (d Dir) Begin(c *Cell) error {
	if entries, _ := os.ReadDir(d.Of(c)); len(entries) > 1 || len(entries) == 1 && entries[0].Name() != record.CellFile {
		aside := filepath.Join(string(d), ".replaced", c.Name+time.Now().Format("-20060102-150405.000000"))
		if err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o777), os.Rename(d.Of(c), aside)); err != nil {
			return err
		}
	}
	return d.Set(c, record.CellState{Status: record.InProgress})
}

// Set stores a cell's status, error and answer.
func (d Dir) Set(c *Cell, state record.CellState) error {
	state.Schema, state.Cell, state.Fingerprint = record.Schema, c.Cell, c.Fingerprint
	if state.Source == "" {
		state.Source = c.Source()
	}
	if err := os.MkdirAll(d.Of(c), 0o777); err != nil {
		return err
	}
	return record.WriteJSON(filepath.Join(d.Of(c), record.CellFile), state)
}
