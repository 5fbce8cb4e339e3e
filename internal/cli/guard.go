package cli

import (
	"os"

	"reprise/internal/sweep/guard"
)

type guardCmd struct{}

func (guardCmd) Run(a *app) error { return exit(guard.Main(a.ctx, os.Stdin, a.Stderr)) }
