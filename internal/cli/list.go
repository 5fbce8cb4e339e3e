package cli

import "reprise/internal/report"

type listCmd struct {
	What string `arg:"" optional:"" enum:"all,models,gpus" default:"all" help:"models or gpus (default: both)."`
	JSON bool   `name:"json" help:"Print JSON."`
}

func (*listCmd) Help() string {
	return `These need no download to be planned or simulated.

Examples:

	reprise list
	reprise list gpus --json`
}

func (c *listCmd) Run(a *app) error {
	catalog := report.NewCatalog()
	switch c.What {
	case "models":
		catalog.GPUs = nil
	case "gpus":
		catalog.Models, catalog.Architectures = nil, nil
	}
	if c.JSON {
		return a.PrintJSON(catalog)
	}
	if catalog.Models != nil {
		if err := catalog.PrintModels(a.Stdout); err != nil {
			return err
		}
	}
	if catalog.GPUs == nil {
		return nil
	}
	return catalog.PrintGPUs(a.Stdout)
}
