package sweep

import (
	"fmt"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"k:\n  tp2: {users: [1, 2], offload: [off, {dram: 9}]}\n", "a: &a [*a]", "a: &a {b: 1}\nc: {<<: *a}", "\tx", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := Parse(text, func(line int) string { return fmt.Sprint("line ", line) }); err != nil && err.Error() == "" {
			t.Error("an error without words")
		}
	})
}
