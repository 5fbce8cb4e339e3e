// Package cli turns flags into settings, and errors into messages and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"reprise/internal/record"
	"reprise/internal/replay"
	"reprise/internal/secret"
	"reprise/internal/textfile"
	"reprise/internal/trace"
)

// Exit codes.
const (
	exitOK          = 0
	exitCannotRun   = 1
	exitBadInput    = 2
	exitInvalid     = 3
	exitInterrupted = 130
)

// Env is all that a command knows of the process around it.
type Env struct {
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// Dial and Listen replace the network in tests.
	Listen func(address string) net.Listener
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// app is what each command's Run gets.
type app struct {
	Env
	ctx     context.Context
	secrets *secret.Set
	// departures are stored with each run of a command that stands in for another tool.
	departures []string
}

type commands struct {
	Demo       demoCmd       `cmd:"" help:"See it all in a minute: a simulated sweep and its report."`
	Run        runCmd        `cmd:"" help:"Replay traces against a server and measure it."`
	Sweep      sweepCmd      `cmd:"" help:"Sweep TP x users x offload."`
	Plan       planCmd       `cmd:"" help:"Predict a sweep without a GPU, and pick the cells worth measuring."`
	Recipe     recipeCmd     `cmd:"" help:"Print the commands that start one cell's server."`
	Guard      guardCmd      `cmd:"" hidden:""`
	Report     reportCmd     `cmd:"" help:"Write the report of stored runs and sweeps."`
	Compare    compareCmd    `cmd:"" help:"Compare two runs or sweeps, with intervals."`
	Traces     tracesCmd     `cmd:"" help:"Look at traces."`
	Probe      probeCmd      `cmd:"" help:"Record a server's KV cache and offload metrics beside any load."`
	Sim        simCmd        `cmd:"" help:"Start a simulated server, to try everything without a GPU."`
	Compat     compatCmd     `cmd:"" help:"Take the place of another tool, with its flags and files."`
	Completion completionCmd `cmd:"" help:"Print the script for completion in bash, zsh or fish."`
	Complete   completeCmd   `cmd:"" hidden:"" passthrough:""`
	Version    versionCmd    `cmd:"" help:"Print the version."`
}

const description = `Replays real coding-agent traces against an LLM server, to find how many agents it carries, how fast, and what KV-cache offload buys.

Examples:

	reprise demo
	reprise traces stats traces/
	reprise run --url http://localhost:8000 --traces traces/ --users 32 --duration 30m --gpus 8

Exit codes: 0 done and valid, 1 could not run, 2 bad flags or input, 3 ran but invalid, 130 interrupted.`

// badInput marks an error that the user's flags or files caused.
type badInput struct{ error }

func badInputf(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }

// exit ends a command that has already said why.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Main runs one command line and returns its exit code.
func Main(ctx context.Context, args []string, env Env) int {
	a := &app{Env: env, ctx: ctx, secrets: &secret.Set{}}
	err := a.run(args)
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		a.say("interrupted")
		return exitInterrupted
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		a.say("%s", line)
	}
	switch err.(type) {
	case badInput, trace.Problems, replay.InputError:
		return exitBadInput
	}
	return exitCannotRun
}

func (a *app) run(args []string) error {
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = append(args[1:len(args):len(args)], "--help")
	} else if args[0] == "--version" {
		args = []string{"version"}
	}
	args = spread(args, "--calibrate")
	a.noteSecrets(args)
	helped := false
	parsed, err := newParser(&commands{}, a.Stdout, func(int) { helped = true }).Parse(args)
	if helped {
		return nil
	}
	if err != nil {
		command := "reprise"
		if e, ok := errors.AsType[*kong.ParseError](err); ok && e.Context.Selected() != nil {
			command = e.Context.Selected().FullPath()
		}
		return badInputf("%v; see `%s --help`", err, command)
	}
	err = parsed.Run(a)
	// Kong joins a command's error with those of hooks, of which we have none.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) == 1 {
		return joined.Unwrap()[0]
	}
	return err
}

func newParser(grammar any, help io.Writer, exit func(int)) *kong.Kong {
	return kong.Must(grammar, kong.Name("reprise"), kong.Description(description), kong.Writers(help, help), kong.Exit(exit),
		kong.WithHyphenPrefixedParameters(true), // so that "--users -1" is told what is wrong with -1
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}))
}

// spread lets a flag take several directories, as a shell's pattern gives them.
func spread(args []string, flag string) (out []string) {
	for i, arg := range args {
		if info, err := os.Stat(arg); err == nil && info.IsDir() && i > 1 && out[len(out)-2] == flag {
			out = append(out, flag)
		}
		out = append(out, arg)
	}
	return out
}

// noteSecrets looks at the raw words, since the parser repeats those that it cannot place.
func (a *app) noteSecrets(args []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if name == "--api-key" {
			a.secrets.Add(value)
		} else if _, headerValue, _ := strings.Cut(value, ":"); name == "--header" && headerValue == "" && i+2 < len(args) && !strings.HasPrefix(args[i+2], "-") {
			a.secrets.Add(args[i+2]) // a header without its quotes
		}
		if u, err := parseURL(arg); err == nil && strings.Contains(arg, "://") {
			a.secrets.AddURL(u)
		}
	}
}

// say writes a line to standard error.
func (a *app) say(format string, args ...any) { io.WriteString(a.Stderr, a.line(format, args...)) }

func (a *app) line(format string, args ...any) string {
	return "reprise: " + textfile.Plain(a.secrets.Hide(fmt.Sprintf(format, args...))) + "\n"
}

func (a *app) printJSON(value any) error { return printJSON(a.Stdout, value) }

func printJSON(w io.Writer, value any) error {
	text, err := record.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
