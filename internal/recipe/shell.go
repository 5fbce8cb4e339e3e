package recipe

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"reprise/internal/secret"
)

// Script writes the files and commands for a shell. A variable with a masked secret is left to the environment.
func Script(processes []Process, files map[string]string, site Site) string {
	var s strings.Builder
	if site.DiskDir != "" {
		fmt.Fprintln(&s, "mkdir -p", shellescape.Quote(site.DiskDir))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&s, "printf %%s %s > %s\n", shellescape.Quote(files[name]), shellescape.Quote(filepath.Join(site.Dir, name)))
	}
	for i, p := range processes {
		for _, name := range slices.Sorted(maps.Keys(p.Env)) {
			if strings.Contains(p.Env[name], secret.Mask) {
				fmt.Fprintf(&s, `%s="$%[1]s" `, name)
			} else {
				fmt.Fprintf(&s, "%s=%s ", name, shellescape.Quote(p.Env[name]))
			}
		}
		s.WriteString(shellescape.QuoteCommand(p.Args))
		if i+1 < len(processes) {
			fmt.Fprintf(&s, " &\nuntil curl -sf %s >/dev/null; do sleep 1; done", shellescape.Quote(p.URL+p.Health))
		}
		s.WriteString("\n")
	}
	return s.String()
}
