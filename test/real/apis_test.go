//go:build real

package real

import (
	"math"
	"testing"
)

// checkAPIs replays a trace in each API. With one request at a time, the server's cache must find the same in all.
func checkAPIs(t *testing.T, url string) {
	for _, layout := range []string{"flat", "turns"} {
		var chat *run
		for _, api := range []string{"chat", "messages", "responses"} {
			r := replay(t, url, "--traces", corpus(t, "weka/trace_0001.json"), "--shrink", "16", "--timing", "none",
				"--layout", layout, "--api", api, "--no-figures")
			r.checkLengths(t)
			if chat == nil {
				chat = r
			}
			hits := *r.Cache.HitRate
			// Two prompts may have a word or two in common by chance, and each run has other words.
			if r.Tokens.Input != chat.Tokens.Input || math.Abs(hits-*chat.Cache.HitRate) > 0.001 {
				t.Errorf("%s, %s: %+v, but in chat %+v", api, layout, r.Tokens, chat.Tokens)
			}
			if counted := r.Cache.GPUHitRate; counted == nil || math.Abs(hits-*counted) > 1e-9 {
				t.Errorf("%s, %s: the replies give a hit rate of %v, and the server's counters %v",
					api, layout, hits, value(counted))
			}
			t.Logf("%s, %s: %d requests, hit rate %.4f", api, layout, len(r.records), hits)
		}
	}
}

func TestOfficialClientsUseTheSimulatorsOtherAPIs(t *testing.T) {
	port := freePort(t)
	url := "http://127.0.0.1:" + port
	start(t, url+"/health", nil, setting(t, "REPRISE"), "sim", "--port", port)
	output(t, 0, installed(t, "vllm/bin/python"), "api_clients.py", url) // vLLM comes with both clients
}
