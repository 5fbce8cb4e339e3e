package plan

import (
	"cmp"
	"errors"

	"reprise/internal/capacity"
	"reprise/internal/record"
	"reprise/internal/summary"
	"reprise/internal/sweep"
)

// Store predicts a sweep's cell into its directory, as an ordinary run or as the steps of a capacity search.
func Store(dir sweep.Dir, c *sweep.Cell, base Cell, version string) error {
	state := record.CellState{Status: record.Done, Source: record.Predicted}
	meets := func(users int) (bool, error) {
		step, run := c.Step(users), Predict(base.With(users))
		run.Run.Cell, run.Run.Version = &step.Cell, version
		if err := dir.Begin(step); err != nil {
			return false, err
		}
		s := summary.Gather(run).Summary()
		if err := errors.Join(run.Write(dir.Of(step)), s.Write(dir.Of(step))); err != nil {
			return false, err
		}
		return s.SLO.Met, dir.Set(step, state)
	}
	if c.Users > 0 {
		_, err := meets(c.Users)
		return err
	}
	found, err := capacity.Search(c.Settings.MaxUsers, meets)
	state.Answer = found.String()
	return cmp.Or(err, dir.Set(c, state))
}
