package cli

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"reprise/internal/format"
	"reprise/internal/textfile"
	"reprise/internal/trace"
	"reprise/internal/trace/check"
	"reprise/internal/trace/manifest"
	"reprise/internal/trace/source"
)

type validateCmd struct {
	Paths            []string `arg:"" name:"path" help:"Trace files or folders, or hf://org/name."`
	PressureManifest string   `placeholder:"FILE" help:"Also check this manifest's entries against PATH."`
	Strict           bool     `help:"Fail on warnings too."`
	Quiet            bool     `help:"Print only what makes it fail."`
	MaxErrorsPerFile int      `default:"20" help:"Stop reading a file after so many."`
	JSON             bool     `name:"json" help:"Print JSON."`
	readFlags
}

func (*validateCmd) Help() string {
	return `Uses the reader that run uses, so what is valid can be replayed. Exits with 2 if it is not.

Example:

	reprise traces validate traces/ --pressure-manifest examples/kv-cache-tester-pressure.json`
}

type validation struct {
	Valid    bool           `json:"valid"`
	Traces   int            `json:"traces"`
	Requests int            `json:"requests"`
	Errors   trace.Problems `json:"errors"`
	Warnings trace.Problems `json:"warnings"`
}

func (c *validateCmd) Run(a *app) error {
	if err := within("--max-errors-per-file", c.MaxErrorsPerFile, 1, math.MaxInt32); err != nil {
		return badInput{err}
	}
	if c.PressureManifest != "" && len(c.Paths) > 1 {
		return badInputf("--pressure-manifest goes with one PATH, the folder of its entries")
	}
	r, done, err := a.reader(c.readFlags)
	if err != nil {
		return err
	}
	r.DropText, r.MaxErrors = true, c.MaxErrorsPerFile
	v, err := c.validate(a, r)
	if done(); err != nil {
		return err
	}
	if c.JSON {
		err = a.printJSON(v)
	} else {
		c.print(a, v)
	}
	if err == nil && !v.Valid {
		return exit(exitBadInput)
	}
	return err
}

func (c *validateCmd) validate(a *app, r *source.Reader) (*validation, error) {
	corpus, problems, err := r.Read(a.ctx, c.Paths)
	if err != nil {
		return nil, err
	}
	if c.PressureManifest != "" {
		// A manifest that lies among the traces is no stray file.
		problems = slices.DeleteFunc(problems, func(p trace.Problem) bool { return p.Warning && manifest.Is(p.File) })
		m, err := manifest.Read(c.PressureManifest)
		found, _ := err.(trace.Problems)
		if m != nil {
			root, err := folderOf(a, r, c.Paths[0])
			if err != nil {
				return nil, err
			}
			_, found = m.Select(a.ctx, root, r.Options)
		}
		problems = append(problems, slices.DeleteFunc(found, func(p trace.Problem) bool { return p.File != c.PressureManifest })...)
	}
	v := &validation{Traces: len(corpus.Traces)}
	for _, t := range corpus.Traces {
		for range t.All() {
			v.Requests++
		}
	}
	if v.Errors, v.Warnings = append(problems, check.Oddities(corpus)...).Split(); v.Requests == 0 && len(v.Errors) == 0 {
		v.Errors = trace.Problems{{File: c.Paths[0], Field: "requests", Message: "no trace has a request, so there is nothing to replay"}}
	}
	v.Valid = len(v.Errors) == 0 && (!c.Strict || len(v.Warnings) == 0)
	return v, nil
}

// folderOf is the folder that a name stands for, or that its file is in.
func folderOf(a *app, r *source.Reader, name string) (manifest.Root, error) {
	root, err := r.Local(a.ctx, name)
	if info, statErr := os.Stat(root.Path); statErr == nil && !info.IsDir() {
		root.Path = filepath.Dir(root.Path)
	}
	return root, err
}

func (c *validateCmd) print(a *app, v *validation) {
	for _, p := range v.Errors {
		fmt.Fprintln(a.Stdout, "error:", textfile.Plain(p.String()))
	}
	if !c.Quiet || c.Strict {
		for _, p := range v.Warnings {
			fmt.Fprintln(a.Stdout, "warning:", textfile.Plain(p.String()))
		}
	}
	if !c.Quiet {
		fmt.Fprintf(a.Stdout, "%s: %s, %s, %s, %s\n", map[bool]string{true: "valid", false: "NOT VALID"}[v.Valid],
			format.Plural(v.Traces, "trace"), format.Plural(v.Requests, "request"), format.Plural(len(v.Errors), "error"), format.Plural(len(v.Warnings), "warning"))
	}
}
