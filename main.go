// Reprise replays coding-agent traces against an LLM server, to find how many agents it carries and how fast.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"reprise/internal/cli"
	"reprise/internal/system"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], &system.Env{Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
}
