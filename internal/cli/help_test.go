package cli

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A flag in an example is followed by one space and its value, so this leaves it out.
var flagInHelp = regexp.MustCompile(`(?m)^  (?:    |-[a-z], )?--([a-z0-9-]+)(?:=|  |$)`)

func flagsIn(help string) (names []string) {
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestHelpPutsTheMostUsedFlagsFirst(t *testing.T) {
	const handful, few = 5, 8
	inLab(t, func(l *lab) {
		long := 0
		for _, command := range newParser(&commands{}, io.Discard, func(int) {}).Model.Leaves(true) {
			var declared, required []string
			for _, f := range command.Flags {
				if !f.Hidden {
					declared = append(declared, f.Name)
				}
				if f.Required && len(f.Xor) == 0 {
					required = append(required, f.Name)
				}
			}
			if len(declared) <= handful {
				continue
			}
			long++
			path := command.FullPath()
			help := l.reprise(append(strings.Fields(path)[1:], "--help")...).exits(0).stdout
			above, below, _ := strings.Cut(help, "\nMost used\n")
			group, _, _ := strings.Cut(below, "\n\n")
			first := flagsIn(group)
			if len(flagsIn(above)) > 0 || len(first) == 0 || len(first) > few {
				t.Errorf("%s does not start with a few flags under `Most used`:\n%s", path, help)
			}
			// A name that is no flag would be left out in silence.
			l.equal(path, strings.Join(first, " "), mostUsed[path])
			for _, name := range required {
				l.equal(path+" starts with the required "+name, slices.Contains(first, name), true)
			}
			shown := flagsIn(help)
			slices.Sort(shown)
			slices.Sort(declared)
			l.equal(path+" shows each flag once", strings.Join(shown, " "), strings.Join(declared, " "))
		}
		l.equal("commands with most used flags", len(mostUsed), long)
	})
}
