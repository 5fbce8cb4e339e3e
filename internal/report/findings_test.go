package report

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestEveryFindingHasATitle(t *testing.T) {
	added := regexp.MustCompile(`\.Add\([\w.]+, "([a-z_]+)",\s+"`)
	files, _ := filepath.Glob("../summary/*.go")
	codes := map[string]bool{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range added.FindAllSubmatch(source, -1) {
			codes[string(match[1])] = true
		}
	}
	if len(codes) < 40 {
		t.Fatalf("only %d codes were found in the source", len(codes))
	}
	for code := range codes {
		if findingTitles[code] == "" {
			t.Errorf("%s has no title", code)
		}
	}
}
