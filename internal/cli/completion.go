package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Put the line for your shell into its start-up file:

	source <(reprise completion bash)
	source <(reprise completion zsh)
	reprise completion fish | source`
}

// Each script asks the program, so it never goes out of date, and offers files where that has no answer.
var completionScripts = map[string]string{
	"bash": `_reprise() {
	local IFS=$'\n'
	COMPREPLY=($(reprise complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _reprise reprise
`,
	"zsh": `#compdef reprise
_reprise() {
	local -a found
	found=(${(f)"$(reprise complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#found )); then compadd -- $found; else _files; fi
}
if [[ $funcstack[1] == _reprise ]]; then _reprise; else compdef _reprise reprise; fi
`,
	"fish": `function __reprise_complete
	set -l current (commandline -ct)
	set -l found (reprise complete (commandline -opc)[2..] "$current" 2>/dev/null)
	if set -q found[1]
		string join \n -- $found
	else
		__fish_complete_path "$current"
	end
end
complete -c reprise -f -a '(__reprise_complete)'
`,
}

func (c *completionCmd) Run(a *app) error {
	_, err := io.WriteString(a.Stdout, completionScripts[c.Shell])
	return err
}

// completeCmd lists what the last of its words may become.
type completeCmd struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCmd) Run(a *app, k *kong.Context) error {
	if len(c.Words) == 0 {
		c.Words = []string{""}
	}
	last := len(c.Words) - 1
	for _, word := range candidates(k.Model.Node, c.Words[:last], c.Words[last]) {
		if word != "" && strings.HasPrefix(word, c.Words[last]) {
			fmt.Fprintln(a.Stdout, word)
		}
	}
	return nil
}

func candidates(node *kong.Node, before []string, current string) (words []string) {
	previous := ""
	for _, word := range before {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			node = node.Children[i]
		}
		if word != "=" { // bash makes a word of it
			previous = word
		}
	}
	for _, group := range node.AllFlags(true) {
		for _, flag := range group {
			if previous == "--"+flag.Name && !flag.IsBool() {
				return flag.EnumSlice()
			}
			words = append(words, "--"+flag.Name)
		}
	}
	if strings.HasPrefix(current, "-") {
		return words
	}
	words = nil
	for _, child := range node.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, argument := range node.Positional {
		words = append(words, argument.EnumSlice()...)
	}
	return words
}
