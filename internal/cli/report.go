package cli

import (
	"reprise/internal/report"
	"reprise/internal/summary"
)

type reportCmd struct {
	Dirs []string `arg:"" name:"dir" help:"Run directories."`
}

func (*reportCmd) Help() string {
	return `Rebuilds summary.json from a run's records, also after the run was killed.

Example:

	reprise report runs/20261225-120000`
}

func (c *reportCmd) Run(a *app) error {
	valid := true
	for _, dir := range c.Dirs {
		s, err := summary.Of(dir)
		if err != nil {
			return badInput{err}
		}
		if err := s.Write(dir); err != nil {
			return err
		}
		if err := report.Table(a.Stdout, s, dir); err != nil {
			return err
		}
		valid = valid && s.Verdict.Valid
	}
	if !valid {
		return exit(exitInvalid)
	}
	return nil
}
