package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reprise/internal/record"
	"reprise/internal/summary"
)

// fuzzImport replaces one file of a real folder. Whatever is accepted must give a summary that can be stored.
func fuzzImport(f *testing.F, tool, name, seed string) {
	text, _ := os.ReadFile(filepath.Join("testdata", tool, name))
	f.Add(string(text) + seed)
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		os.CopyFS(dir, os.DirFS(filepath.Join("testdata", tool)))
		os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666)
		stored, err := Import(dir)
		if err != nil {
			if !strings.Contains(err.Error(), name) {
				t.Fatal("the error names no file:", err)
			}
			return
		}
		var a Aggregate
		s := summary.Gather(stored, &a).Summary()
		if _, err := record.Marshal([]any{s, a.JSON(record.Cell{}, &stored.Run, s)}); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzTesterRows(f *testing.F)     { fuzzImport(f, "kv-cache-tester", requestsCSV, "") }
func FuzzTesterMetadata(f *testing.F) { fuzzImport(f, "kv-cache-tester", "test_metadata.json", "") }
func FuzzAIPerfRecords(f *testing.F)  { fuzzImport(f, "aiperf", aiperfRecords, "") }
func FuzzCollectorRows(f *testing.F) {
	fuzzImport(f, "kv-cache-tester", serverCSV, "timestamp_sec,prefix_cache_hits,prefix_cache_queries\n1798194955,1,2\n1798195007,3,5\n")
}

func TestSessionsThatFollowEachOtherAreOneUser(t *testing.T) {
	for _, users := range []int{0, 2} {
		im := &importer{sessions: map[string]int{}}
		im.setUsers(users)
		for i, start := range []float64{0, 1, 11, 10.5, 30} {
			im.add(record.Request{Start: start, E2E: 10_000}, string(rune('a'+i)))
		}
		im.assignUsers()
		for i, want := range []int{0, 1, 1, 0, 0} {
			if got := im.Requests[i].User; got != want {
				t.Errorf("%d users: session %d is user %d's, want %d's", users, i, got, want)
			}
		}
	}
}
