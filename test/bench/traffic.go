package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// code is text for a JSON string, with as many escapes as source code has.
func code(rng *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, `\tif err := read(ctx, \"file %d\", &into); err != nil {\n`, rng.Uint32())
	}
	return text.String()
}

// exchange is a reply with a tool call and the tool's result, of about 1,000 tokens.
func exchange(rng *rand.Rand) string {
	const messages = `,{"role":"assistant","content":"%s","tool_calls":[{"id":"call_%d","type":"function",` +
		`"function":{"name":"read","arguments":"{\"path\":\"main.go\"}"}}]},` +
		`{"role":"tool","tool_call_id":"call_%[2]d","content":"%s"}`
	return fmt.Sprintf(messages, code(rng, 300), rng.Uint32(), code(rng, 3500))
}

func firstMessages(rng *rand.Rand) string {
	system := code(rand.New(rand.NewPCG(0, 0)), 40_000)
	return fmt.Sprintf(`{"role":"system","content":"%s"},{"role":"user","content":"%s"}`, system, code(rng, 500))
}

// record sends prompts of 100,000 tokens to the mock, in turn directly and through the proxy. The proxy has a core
// of its own.
func (b *bench) record() error {
	m, err := startMock("-ttft", "20ms", "-tpot", "1ms")
	if err != nil {
		return err
	}
	defer m.stop()
	out := filepath.Join(b.work, "recorded.jsonl")
	command := []string{b.reprise, "record", "--listen", "0", "--upstream", m.url, "--out", out}
	proxy, err := startServer(onCore(clientCore, command...).Args...)
	if err != nil {
		return err
	}
	defer proxy.stop()

	rng := rand.New(rand.NewPCG(1, 1))
	messages := firstMessages(rng)
	for len(messages) < 450_000 {
		messages += exchange(rng)
	}
	times := map[*mock][]float64{}
	for range 300 {
		body := []byte(`{"max_tokens":5,"messages":[` + messages + exchange(rng) + `]}`)
		for _, server := range []*mock{m, proxy} {
			ttft, err := firstByte(server.url, body)
			if err != nil {
				return err
			}
			times[server] = append(times[server], 1000*ttft.Seconds())
		}
	}
	direct, proxied := median(times[m]), median(times[proxy])
	fmt.Printf("TTFT at p50 for 450 kB: %.2f ms direct, and %.2f ms through record\n", direct, proxied)
	b.show("TTFT that record adds at p50", proxied-direct, "ms", 2)
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func firstByte(url string, body []byte) (time.Duration, error) {
	start := time.Now()
	response, err := http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s: %s", url, response.Status)
	}
	if _, err := response.Body.Read(make([]byte, 1)); err != nil {
		return 0, err
	}
	ttft := time.Since(start)
	_, err = io.Copy(io.Discard, response.Body)
	return ttft, err
}
