package cli

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

// reference words every command. A flag that an earlier command has alike is only named.
func reference() string {
	var text strings.Builder
	text.WriteString("# Commands\n\nGenerated from the program by `go test ./internal/cli -run Reference -update`. Each command's `--help` has examples.\n" +
		"Times take `90s`, `30m` or seconds, and shares `0.9` or `90%`.\n")
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace
	firstIn := map[string]string{}
	for _, command := range newParser(&commands{}, io.Discard, func(int) {}).Model.Leaves(true) {
		fmt.Fprintf(&text, "\n## %s\n\n%s\n", command.FullPath(), command.Help)
		var rows, sources []string
		shared := map[string][]string{}
		for _, argument := range command.Positional {
			rows = append(rows, fmt.Sprintf("| `%s` | %s |\n", argument.Summary(), cell(argument.Help)))
		}
		for _, f := range command.Flags {
			row := flagRow(f, cell)
			if source, seen := firstIn[row]; f.Hidden {
				continue
			} else if !seen {
				rows, firstIn[row] = append(rows, row), command.FullPath()
			} else if shared[source] = append(shared[source], "`--"+f.Name+"`"); len(shared[source]) == 1 {
				sources = append(sources, source)
			}
		}
		if len(rows) > 0 {
			text.WriteString("\n| Argument | Meaning |\n|---|---|\n" + strings.Join(rows, ""))
		}
		for _, source := range sources {
			fmt.Fprintf(&text, "\nAs in [%s](#%s): %s.\n", source, strings.ReplaceAll(source, " ", "-"), strings.Join(shared[source], ", "))
		}
	}
	return text.String()
}

func flagRow(f *kong.Flag, cell func(string) string) string {
	usage, help := "--"+f.Name, f.Help
	if !f.IsBool() {
		usage += "=" + strings.ReplaceAll(f.FormatPlaceHolder(), "|", `\|`)
	}
	if f.Required && len(f.Xor) == 0 {
		help += " Required."
	}
	return fmt.Sprintf("| `%s` | %s |\n", usage, cell(help))
}

func TestReferenceIsUpToDate(t *testing.T) {
	const path = "../../docs/commands.md"
	if *update {
		os.WriteFile(path, []byte(reference()), 0o666)
	}
	if stored, err := os.ReadFile(path); string(stored) != reference() {
		t.Errorf("%s is out of date (%v); run `go test ./internal/cli -run Reference -update`", path, err)
	}
}

func TestCompletion(t *testing.T) {
	inLab(t, func(l *lab) {
		for line, want := range map[string]string{
			"co": "compare compat completion", "sweep ": "run matrix status cancel", "run --ti": "--timing --time-scale", "run --layout ": "flat turns aiperf",
			"run --layout = t": "turns", "run --traces ": "", "run --json --js": "--json", "completion ": "bash zsh fish", "compat trace-replay --tok": "", "--help": "--help",
		} {
			l.equal(line, strings.Join(strings.Fields(l.reprise(append([]string{"complete"}, strings.Split(line, " ")...)...).exits(0).stdout), " "), want)
		}
	})
}
