package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"

	"reprise/internal/recipe"
	"reprise/internal/sweep"
	"reprise/internal/textfile"
)

type recipeCmd struct {
	List  bool `xor:"mode" help:"List the built-in recipes."`
	Print bool `xor:"mode" help:"Print the recipe of --engine and --hardware as a file to change."`
	JSON  bool `xor:"mode" name:"json" help:"Print the processes and files as JSON."`
	sweepFlags
}

func (*recipeCmd) Help() string {
	return `Prints a shell script that starts one cell's server, for those who launch servers themselves.

Examples:

	reprise recipe --model nvidia/Llama-3.3-70B-Instruct-FP8 --hardware h200 --tp 4 --offload 1000
	reprise recipe examples/lmcache-nvme.yaml --only '*lmcache800-nvme*' --docker
	reprise recipe --print --hardware b200 > my-recipe.yaml`
}

func (c *recipeCmd) Run(a *app, k *kong.Context) error {
	if c.List {
		_, err := fmt.Fprintln(a.Stdout, strings.Join(recipe.Names(), "\n"))
		return err
	}
	if c.Print {
		r, err := recipe.For(cmp.Or(c.Engine, "vllm"), strings.ToLower(c.Hardware))
		if err != nil {
			return badInput{err}
		}
		text, err := r.YAML()
		a.Stdout.Write(text)
		return err
	}
	defaults := []sweep.Field{setting("users", "1")}
	if c.File == "" {
		if defaults = append(defaults, setting("offload", "off")); len(c.TP) == 0 {
			c.TP = []int{1}
		}
	}
	_, cells, err := c.expand(a, k, defaults...)
	if err != nil {
		return err
	}
	cell := cells[0]
	if other := cells[len(cells)-1]; cell.Launch == nil || other.Launch != cell.Launch {
		return badInputf("choose one server that reprise would start, with --only, or with --tp and --offload; cells are named like %s", other.Name)
	}
	s, err := a.newSweeper("", false)
	if err != nil {
		return err
	}
	for _, warning := range sweep.Warnings(cells) {
		a.say("warning: %s", warning)
	}
	return c.show(s, cell)
}

func (c *recipeCmd) show(s *sweeper, cell *sweep.Cell) error {
	site := s.site(cell)
	text := fmt.Sprintf("# The recipe %s, for %s\n", textfile.Plain(cell.Launch.Recipe), textfile.Plain(cmp.Or(cell.Launch.Image, "no image"))) + cell.Script(site)
	if c.JSON {
		var out strings.Builder
		var processes []map[string]any
		commands, files := cell.Commands(&site)
		for _, p := range commands {
			processes = append(processes, map[string]any{"name": p.Name, "args": p.Args, "env": p.Env, "health": p.URL + p.Health})
		}
		if err := printJSON(&out, map[string]any{"recipe": cell.Launch.Recipe, "image": cell.Launch.Image, "processes": processes, "files": files}); err != nil {
			return err
		}
		text = out.String()
	}
	_, err := io.WriteString(s.Stdout, s.secrets.Hide(text))
	return err
}
