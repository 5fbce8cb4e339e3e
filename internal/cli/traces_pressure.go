package cli

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"reprise/internal/format"
	"reprise/internal/hub"
	"reprise/internal/record"
	"reprise/internal/trace"
	"reprise/internal/trace/manifest"
)

type pressureCmd struct {
	Path       string `arg:"" help:"Trace file or folder, or hf://org/name."`
	Out        string `required:"" placeholder:"FILE" help:"The manifest to write."`
	Top        int    `default:"20" help:"How many traces to list."`
	SourceRoot string `placeholder:"PATH" help:"What the manifest says of where the traces are (default: the way from it to PATH)."`
	BlockSize  int    `placeholder:"TOKENS" help:"Tokens per hash id, for traces that do not say (default: inferred)."`
}

func (*pressureCmd) Help() string {
	return `Example:

	reprise traces pressure traces/ --out pressure.json
	reprise run --url http://localhost:8000 --traces pressure.json --users 16 --duration 10m`
}

func (c *pressureCmd) Run(a *app) error {
	if err := within("--top", c.Top, 1, math.MaxInt32); err != nil {
		return badInput{err}
	}
	if info, err := os.Stat(c.Out); err == nil && info.Size() > 0 && !manifest.Is(c.Out) {
		return badInputf("--out: %s exists and is no manifest; choose another file", c.Out)
	}
	r, done, err := a.reader(readFlags{BlockSize: c.BlockSize})
	if err != nil {
		return err
	}
	r.DropText = true
	local, err := r.Local(a.ctx, c.Path)
	if done(); err != nil {
		return err
	}
	traces, problems := trace.ReadFiles(a.ctx, []string{local.Path}, r.Options)
	if errors, _ := problems.Split(); len(errors) > 0 {
		return cmp.Or[error](a.ctx.Err(), errors)
	}
	root, sourceRoot := local.Path, c.Path
	if info, _ := os.Stat(root); !info.IsDir() {
		root, sourceRoot = filepath.Dir(root), sourceRoot[:max(0, len(sourceRoot)-len(filepath.Base(root)))]
	}
	if !hub.IsName(c.Path) {
		from, _ := filepath.Abs(filepath.Dir(c.Out))
		to, _ := filepath.Abs(root)
		sourceRoot, _ = filepath.Rel(from, to) // both are absolute
	}
	m, err := manifest.Build(traces, root, cmp.Or(c.SourceRoot, filepath.ToSlash(sourceRoot)), c.Top)
	if err != nil {
		return badInput{err}
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(c.Out), 0o777), record.WriteJSON(c.Out, m)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.Stdout, "%s lists %s of %s\n", c.Out, format.Count(len(m.Entries)), format.Plural(len(traces), "trace"))
	return err
}
