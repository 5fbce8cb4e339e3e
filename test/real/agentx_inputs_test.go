//go:build real

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
)

// smallContext is a limit at which some of the traces are dropped.
const smallContext = 262144

func writeJSON(t *testing.T, path string, value any) {
	text, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path, text, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// startSmallSimulator serves a model that is quick at full-size prompts, with a cache that 32 users overfill.
func startSmallSimulator(t *testing.T) (url, model string) {
	config := filepath.Join(t.TempDir(), "config.json")
	writeJSON(t, config, map[string]any{
		"model_type": "llama", "num_hidden_layers": 16, "hidden_size": 2048, "num_attention_heads": 16,
		"num_key_value_heads": 2, "intermediate_size": 8192, "vocab_size": 32000, "max_position_embeddings": smallContext,
	})
	port := freePort(t)
	url = "http://127.0.0.1:" + port
	start(t, url+"/v1/models", nil, setting(t, "REPRISE"), "sim", "--port", port, "--model", config, "--kv-tokens", "2500000")
	return url, config
}

// letterTokenizer has a token for each letter, and writes them with spaces between. The simulator counts words, so
// it then counts AIPerf's prompts as AIPerf means them.
func letterTokenizer(t *testing.T) (dir string) {
	vocabulary := map[string]int{"?": 0}
	for letter := 'a'; letter <= 'z'; letter++ {
		vocabulary[fmt.Sprintf("%c", letter)] = len(vocabulary)
	}
	dir = t.TempDir()
	writeJSON(t, filepath.Join(dir, "tokenizer.json"), map[string]any{
		"version": "1.0", "added_tokens": []any{}, "normalizer": map[string]any{"type": "Lowercase"},
		"model": map[string]any{"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
		"pre_tokenizer": map[string]any{
			"type": "Split", "pattern": map[string]any{"Regex": "[a-z]"}, "behavior": "Removed", "invert": true,
		},
	})
	writeJSON(t, filepath.Join(dir, "tokenizer_config.json"), map[string]any{"tokenizer_class": "PreTrainedTokenizerFast"})
	return dir
}

// tracesForAIPerf copies traces to a folder, with their times divided by a speed. It leaves out the fields that
// AIPerf refuses, and gives each trace its ids for itself, as AIPerf demands.
func tracesForAIPerf(t *testing.T, speed float64, files ...string) (dir string) {
	var quicken func(entries []any)
	quicken = func(entries []any) {
		for _, entry := range entries {
			fields := entry.(map[string]any)
			for _, name := range []string{"t", "api_time", "think_time"} {
				if seconds, ok := fields[name].(float64); ok {
					fields[name] = seconds / speed
				}
			}
			if ms, ok := fields["duration_ms"].(float64); ok {
				fields["duration_ms"] = int(ms / speed)
			}
			inner, _ := fields["requests"].([]any)
			quicken(inner)
		}
	}
	dir = t.TempDir()
	for _, file := range files {
		var trace map[string]any
		text, _ := os.ReadFile(file)
		if err := json.Unmarshal(text, &trace); err != nil {
			t.Fatal(file, err)
		}
		trace["hash_id_scope"] = "local"
		quicken(trace["requests"].([]any))
		writeJSON(t, filepath.Join(dir, filepath.Base(file)), trace)
	}
	return dir
}
