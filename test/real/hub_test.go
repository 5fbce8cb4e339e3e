//go:build real

package real

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

func TestRealCorporaAndTheShippedManifestAreValid(t *testing.T) {
	reprise(t, 0, "traces", "validate", corpus(t, "interleaved"), corpus(t, "mooncake"))
	reprise(t, 0, "traces", "validate", "--strict", corpus(t, "weka"), "--pressure-manifest", "../../examples/kv-cache-tester-pressure.json")
}

func TestAModelsConfigComesFromTheHub(t *testing.T) {
	const model = "HuggingFaceTB/SmolLM2-135M-Instruct"
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	// vLLM's own figure for it is 23,040 bytes a token.
	if out := reprise(t, 0, "traces", "stats", corpus(t, "weka/trace_0001.json"), "--model", model); !strings.Contains(string(out), "23,040 bytes a token") {
		t.Errorf("%s", out)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	output(t, 0, installed(t, "python/bin/python"), "-c", "import huggingface_hub as h; h.hf_hub_download('"+model+"', 'config.json')")
}

func TestACacheOfTheOfficialClientIsRead(t *testing.T) {
	content, _ := os.ReadFile(corpus(t, "weka/trace_0001.json"))
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", strings.Repeat("ab", 20))
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(content)))
	}))
	defer hub.Close()
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_ENDPOINT", hub.URL)
	output(t, 0, installed(t, "python/bin/python"), "-c", "import huggingface_hub as h; h.hf_hub_download('org/set', 'deep/traces.jsonl', repo_type='dataset')")
	t.Setenv("HF_HUB_OFFLINE", "1")
	if out := reprise(t, 0, "traces", "stats", "hf://org/set"); !strings.Contains(string(out), "41 requests") {
		t.Errorf("%s", out)
	}
}
