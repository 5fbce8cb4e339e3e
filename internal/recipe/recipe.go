// Package recipe turns a cell into the commands and files that start its server. Recipes are data, in recipes/:
// one for each engine and GPU, with a part for each precision and offload backend. A cell that asks for a part
// which its recipe lacks is an error, never the baseline.
package recipe

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"reprise/internal/textfile"
)

//go:embed recipes/*.yaml
var builtin embed.FS

// Recipe starts one engine on one kind of hardware.
type Recipe struct {
	Name    string `yaml:"-"`
	Extends string `yaml:"extends,omitempty"`
	Engine  string `yaml:"engine,omitempty"`
	// GPUs says that the server needs the cell's. Anywhere says that the recipe is not for one kind.
	GPUs     bool     `yaml:"gpus,omitempty"`
	Anywhere bool     `yaml:"anywhere,omitempty"`
	Follows  string   `yaml:"follows,omitempty"`
	Departs  []string `yaml:"departs,omitempty"`
	Command  []string `yaml:"command,omitempty,flow"`
	Part     `yaml:",inline"`
	When     map[string]Part `yaml:"when,omitempty"`
}

// Part is what one condition adds.
type Part struct {
	Image string `yaml:"image,omitempty"`
	// Needs names the versions that must be installed.
	Needs string            `yaml:"needs,omitempty"`
	Args  []string          `yaml:"args,omitempty,flow"`
	Env   map[string]string `yaml:"env,omitempty"`
	// Files are written to the cell's directory, by name.
	Files  map[string]string `yaml:"files,omitempty"`
	Helper Helper            `yaml:"helper,omitempty"`
}

// Helper is a process that must be up before the server, with metrics of its own.
type Helper struct {
	Name   string   `yaml:"name,omitempty"`
	Health string   `yaml:"health,omitempty"`
	Args   []string `yaml:"args,omitempty,flow"`
}

// conditions are the keys that `when` may have.
var conditions = []string{"fp8", "fp4", "bf16", "ep", "dp", "speculation", "pool", "prefix", "noprefix", "off", "weights",
	"native", "native-disk", "simple", "simple-disk", "lmcache", "lmcache-disk"}

func merged(a, b map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, a)
	maps.Copy(out, b)
	return out
}

func (p Part) plus(q Part) Part {
	return Part{
		Image: cmp.Or(q.Image, p.Image), Needs: cmp.Or(q.Needs, p.Needs), Args: slices.Concat(p.Args, q.Args), Env: merged(p.Env, q.Env), Files: merged(p.Files, q.Files),
		Helper: Helper{cmp.Or(q.Helper.Name, p.Helper.Name), cmp.Or(q.Helper.Health, p.Helper.Health), slices.Concat(p.Helper.Args, q.Helper.Args)},
	}
}

// Names lists the built-in recipes that a cell can have.
func Names() (names []string) {
	entries, _ := builtin.ReadDir("recipes")
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".yaml")
		if r, _ := named(name); r.Anywhere || strings.Contains(name, "-") {
			names = append(names, name)
		}
	}
	return names
}

// For returns the built-in recipe of an engine on some hardware.
func For(engine, hardware string) (*Recipe, error) {
	if r, err := named(engine); err == nil && r.Anywhere {
		return r, nil
	}
	r, err := named(engine + "-" + hardware)
	if err != nil {
		return nil, fmt.Errorf("no recipe for %s on %q is built in; these are: %s. `recipe:` names a file with another", engine, hardware, strings.Join(Names(), ", "))
	}
	return r, nil
}

func named(name string) (*Recipe, error) {
	text, err := builtin.ReadFile("recipes/" + name + ".yaml")
	if err != nil {
		return nil, err
	}
	return parse(name, text)
}

// Read reads a user's recipe.
func Read(path string) (*Recipe, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func readFile(path string) ([]byte, error) {
	const limit = 1 << 20
	text, err := textfile.ReadAll(path, limit)
	if err == nil && len(text) > limit {
		return nil, fmt.Errorf("%s: over 1 MiB, the limit for a recipe", path)
	}
	return text, err
}

var goTypes = regexp.MustCompile(`(?: in type| into) [\w.\[\]]+`)

func parse(name string, text []byte) (*Recipe, error) {
	r := &Recipe{Name: name}
	if err := yaml.Load(text, r, yaml.WithKnownFields()); err != nil {
		return nil, fmt.Errorf("%s: %s; `reprise recipe --print` shows the form of a recipe", name, goTypes.ReplaceAllString(err.Error(), " here"))
	}
	for condition, part := range r.When {
		if !slices.Contains(conditions, condition) {
			return nil, fmt.Errorf("%s: when: %q is no condition; these are: %s", name, condition, strings.Join(conditions, ", "))
		}
		if err := part.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if r.Extends != "" {
		base, err := named(r.Extends)
		if err != nil {
			return nil, fmt.Errorf("%s: extends: %q is not built in; these are: %s", name, r.Extends, strings.Join(Names(), ", "))
		}
		r = base.extendedBy(r)
	}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(r.Command) == 0 {
		return nil, fmt.Errorf("%s: command: missing; give the program as a list, or name a recipe in `extends`", name)
	}
	return r, nil
}

func (p *Part) check() error {
	for file := range p.Files {
		if filepath.Base(file) != file || !filepath.IsLocal(file) {
			return errors.New("files: give plain names, without a folder")
		}
	}
	return nil
}

// extendedBy replaces the command and whole `when` parts, and adds to the rest.
func (r *Recipe) extendedBy(more *Recipe) *Recipe {
	r.Name, r.Engine, r.Follows, r.GPUs = more.Name, cmp.Or(more.Engine, r.Engine), cmp.Or(more.Follows, r.Follows), r.GPUs || more.GPUs
	r.Departs, r.Part = append(r.Departs, more.Departs...), r.plus(more.Part)
	if len(more.Command) > 0 {
		r.Command = more.Command
	}
	maps.Copy(r.When, more.When)
	return r
}

// YAML is the recipe as a file that a user can change and name in `recipe:`.
func (r *Recipe) YAML() ([]byte, error) { return yaml.Dump(r) }
