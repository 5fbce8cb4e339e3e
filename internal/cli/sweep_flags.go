package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"reprise/internal/engine/spec"
	"reprise/internal/recipe"
	"reprise/internal/record"
	"reprise/internal/secret"
	"reprise/internal/sweep"
)

// sweepFlags name a sweep file. Each but the first few overrides the setting of the same name.
type sweepFlags struct {
	File string   `arg:"" optional:"" help:"The sweep file. Without one, flags give everything."`
	Key  string   `group:"Sweep" help:"Which of the file's sweeps."`
	Only []string `group:"Sweep" placeholder:"NAME" help:"Only these cells, by name or by a pattern like 'tp8_*'."`
	TP   []int    `group:"Sweep" name:"tp" placeholder:"N" help:"Only these TPs."`

	Model        string   `group:"Sweep" help:"The model, as the server takes it."`
	Hardware     string   `group:"Sweep" help:"h100, h200, b200, mi300x, mi325x or mi355x."`
	Engine       string   `group:"Sweep" help:"vllm (the default), sglang, llamacpp or sim."`
	Precision    string   `group:"Sweep" help:"fp8 (the default), fp4 or bf16."`
	Users        string   `group:"Sweep" placeholder:"LIST" help:"Like 8,16,32; or auto, to search for the capacity."`
	Offload      string   `group:"Sweep" placeholder:"LIST" help:"Like off,noprefix,600 or '{backend: lmcache, dram: 600}' (default: on,off)."`
	DRAM         string   `group:"Sweep" name:"dram" placeholder:"GiB" help:"The host tier that 'on' stands for (default: 100)."`
	KVCache      string   `group:"Sweep" name:"kv-cache" placeholder:"GiB" help:"The GPU pool of every arm, for the whole server (default: estimated for models that are built in or on disk)."`
	EP           string   `group:"Sweep" name:"ep" placeholder:"N" help:"Expert parallel."`
	DP           string   `group:"Sweep" name:"dp" placeholder:"N" help:"Data-parallel attention."`
	Repeat       string   `group:"Sweep" placeholder:"N" help:"Run each cell so many times."`
	URL          []string `group:"Sweep" name:"url" sep:"none" help:"Sweep the users against this running server, and start none."`
	Recipe       string   `group:"Sweep" placeholder:"FILE" help:"Start the server by this recipe."`
	Args         []string `group:"Sweep" sep:"none" placeholder:"WORD" help:"Add a word to the server's command. Repeatable."`
	Env          []string `group:"Sweep" sep:"none" placeholder:"NAME=VALUE" help:"Add to the server's environment. Repeatable."`
	Image        string   `group:"Sweep" help:"For --docker and --pyxis (default: the recipe's)."`
	Mounts       []string `group:"Sweep" sep:"none" placeholder:"SOURCE:TARGET" help:"Mount this in the container. Repeatable."`
	Port         string   `group:"Sweep" placeholder:"N" help:"The server's port (default: a free one)."`
	StartTimeout string   `group:"Sweep" placeholder:"TIME" help:"How long a server may take to be healthy (default: 1h)."`
	Docker       bool     `group:"Sweep" xor:"runtime" help:"Run servers in Docker."`
	Pyxis        bool     `group:"Sweep" xor:"runtime" help:"Run servers in pyxis containers, under Slurm."`
	replayFlags
}

func flagNames(grammar any) (names []string) {
	for _, flag := range newParser(grammar, io.Discard, func(int) {}).Model.Flags {
		if flag.Name != "help" {
			names = append(names, flag.Name)
		}
	}
	return names
}

// parseReplay reads flags of `reprise run` that a sweep has gathered.
func parseReplay(flags []string) (*replayFlags, error) {
	f := &replayFlags{}
	_, err := newParser(f, io.Discard, func(int) {}).Parse(flags)
	return f, err
}

// overrides turns the flags that were given into settings.
func overrides(k *kong.Context) (fields []sweep.Field, err error) {
	own, seen := flagNames(&sweepFlags{}), map[string]bool{}
	for _, step := range k.Path {
		flag := step.Flag
		if flag == nil || seen[flag.Name] || !slices.Contains(own, flag.Name) || slices.Contains([]string{"key", "only", "tp", "docker", "pyxis"}, flag.Name) {
			continue
		}
		seen[flag.Name] = true
		where, target := "--"+flag.Name, reflect.Indirect(flag.Target)
		value := &sweep.Value{Where: where, Kind: sweep.Scalar, Text: fmt.Sprint(target.Interface())}
		if list, ok := target.Interface().([]string); ok {
			value.Kind = sweep.List
			for _, text := range list {
				value.List = append(value.List, &sweep.Value{Where: where, Kind: sweep.Scalar, Text: text})
			}
		} else if flag.Name == "users" || flag.Name == "offload" {
			if value, err = sweep.Parse([]byte("["+strings.Trim(value.Text, "[]")+"]"), func(int) string { return where }); err != nil {
				return nil, err
			}
		}
		fields = append(fields, sweep.Field{Key: flag.Name, Value: value})
	}
	return fields, nil
}

// expand returns the whole sweep, and the cells that --only picks. It needs no network.
func (f *sweepFlags) expand(a *app, k *kong.Context, defaults ...sweep.Field) (sw *sweep.Sweep, cells []*sweep.Cell, err error) {
	in := &sweep.Input{Path: f.File, Key: f.Key, TPs: slices.Compact(slices.Sorted(slices.Values(f.TP))), Defaults: defaults}
	for _, tp := range f.TP {
		err = cmp.Or(err, within("--tp", tp, 1, 1024))
	}
	if f.File != "" && err == nil {
		in.File, err = sweep.ReadFile(f.File)
	}
	if err == nil {
		in.Flags, err = overrides(k)
	}
	if f.Docker {
		in.Runtime = recipe.Docker
	} else if f.Pyxis {
		in.Runtime = recipe.Pyxis
	}
	if err == nil {
		sw, err = a.expand(in)
	}
	if err != nil {
		return nil, nil, badInput{err}
	}
	cells, err = pick(sw.Cells, f.Only)
	return sw, cells, err
}

func (a *app) expand(in *sweep.Input) (*sweep.Sweep, error) {
	in.RunKeys = flagNames(&replayFlags{})
	in.CheckFlags = func(flags []string) error { _, err := parseReplay(flags); return err }
	in.Settle = func(flags []string) (record.Settings, error) {
		f, err := parseReplay(flags)
		if err != nil {
			return record.Settings{}, err
		}
		f.GPUTelemetry = "off" // what this machine has is no matter yet
		job, err := f.job(a, nil, 1)
		if err != nil {
			return record.Settings{}, err
		}
		return job.Settings, nil
	}
	in.Model = func(name string) (spec.Model, bool) {
		if _, err := os.Stat(name); err != nil {
			return spec.Builtin(name)
		}
		model, err := a.readModel(name)
		return model, err == nil
	}
	sw, err := sweep.Expand(in)
	if err != nil {
		return nil, err
	}
	for _, c := range sw.Cells {
		if _, err := at(a.connection(), "url", c.URLs); err != nil {
			return nil, err
		}
		if len(c.URLs) > 0 && c.TP != sw.Cells[0].TP {
			return nil, errors.New("a server that runs already has one TP; choose it with --tp, or leave out --url")
		}
		a.noteServerSecrets(c)
	}
	return sw, nil
}

func (a *app) noteServerSecrets(c *sweep.Cell) {
	if c.Launch == nil {
		return
	}
	for _, env := range []map[string]string{c.Launch.Env, c.Launch.OwnEnv} {
		for name, value := range env {
			if secret.IsName(name) {
				a.secrets.Add(value)
			}
		}
	}
	for i, arg := range c.Launch.OwnArgs {
		if name, value, joined := strings.Cut(arg, "="); strings.HasPrefix(name, "--") && secret.IsName(name) {
			if !joined && i+1 < len(c.Launch.OwnArgs) {
				value = c.Launch.OwnArgs[i+1]
			}
			a.secrets.Add(value)
		}
	}
}

func pick(cells []*sweep.Cell, patterns []string) ([]*sweep.Cell, error) {
	if len(patterns) == 0 {
		return cells, nil
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(cells, func(c *sweep.Cell) bool { return c.Matches(pattern) }) {
			return nil, badInputf("--only: no cell matches %q; their names are like %s", pattern, cells[0].Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(cells), func(c *sweep.Cell) bool { return !c.Matches(patterns...) }), nil
}
