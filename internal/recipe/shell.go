package recipe

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"reprise/internal/secret"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote writes words so that a POSIX shell reads them back as they are.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Script writes the files and commands for a shell. A variable that is named like a secret is left to the environment.
func Script(processes []Process, files map[string]string, site Site) string {
	var s strings.Builder
	if site.DiskDir != "" {
		fmt.Fprintln(&s, Quote("mkdir", "-p", site.DiskDir))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&s, "printf %%s %s > %s\n", Quote(files[name]), Quote(filepath.Join(site.Dir, name)))
	}
	for i, p := range processes {
		for _, name := range slices.Sorted(maps.Keys(p.Env)) {
			if secret.IsName(name) {
				fmt.Fprintf(&s, `%s="$%[1]s" `, name)
			} else {
				fmt.Fprintf(&s, "%s=%s ", name, Quote(p.Env[name]))
			}
		}
		if s.WriteString(Quote(p.Args...)); i+1 < len(processes) {
			fmt.Fprintf(&s, " &\nuntil curl -sf %s >/dev/null; do sleep 1; done", Quote(p.URL+p.Health))
		}
		s.WriteString("\n")
	}
	return s.String()
}
