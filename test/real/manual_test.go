//go:build real

package real

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// shell runs a script in a new directory, with the program on PATH.
func shell(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "PATH="+filepath.Dir(setting(t, "REPRISE"))+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestShellsComplete(t *testing.T) {
	for name, script := range map[string]string{
		"bash": `source <(reprise completion bash); COMP_WORDS=(reprise sweep run --exe) COMP_CWORD=3; $(complete -p reprise | cut -d' ' -f5); echo "${COMPREPLY[@]}"`,
		"fish": `reprise completion fish | source; complete -C 'reprise sweep run --exe'`,
		// A Tab in a terminal of its own.
		"zsh": `zmodload zsh/zpty; zpty z zsh -f; zpty -w z 'autoload compinit; compinit -u; source <(reprise completion zsh)'
			zpty -w z $'reprise sweep run --exe\t--help; exit'; zpty -r z line '*--executor'; echo ${line##* }`,
	} {
		if got := shell(t, t.TempDir(), "timeout", "60", name, "-c", script); !strings.Contains(got, "--executor") {
			t.Errorf("%s: %q", name, got)
		}
	}
}
