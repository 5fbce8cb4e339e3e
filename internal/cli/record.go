package cli

import (
	"reprise/internal/config"
	"reprise/internal/proxy"
	"reprise/internal/system"
)

type recordCmd struct {
	Listen   string `default:"127.0.0.1:8001" placeholder:"ADDRESS" help:"Where clients connect."`
	Upstream string `required:"" placeholder:"URL" help:"The server that gets every request."`
}

func (c *recordCmd) Run(a *app) error {
	upstream, err := config.ParseURL(c.Upstream)
	if err != nil {
		return system.BadInputf("--upstream: %v", err)
	}
	listener, err := a.listen(c.Listen)
	if err != nil {
		return err
	}
	a.Say("forwarding only: this build writes no traces")
	return proxy.Serve(a.ctx, listener, proxy.Options{Upstream: upstream, Dial: a.Dial})
}
