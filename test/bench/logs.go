package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const logTurns = 70

// logWriters write a session, with each of its rows several times.
var logWriters = map[string]func(w io.Writer, rng *rand.Rand, session, repeats int){
	"LiteLLM": func(w io.Writer, rng *rand.Rand, session, repeats int) {
		const row = `{"call_type":"acompletion","startTime":%d,"endTime":%[1]d.5,"prompt_tokens":%d,` +
			`"completion_tokens":80,"messages":[%s]}` + "\n"
		eachPrompt(rng, session, repeats, func(second int, messages string) {
			fmt.Fprintf(w, row, second, len(messages)/4, messages)
		})
	},
	"OpenTelemetry": func(w io.Writer, rng *rand.Rand, session, repeats int) {
		const row = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"startTimeUnixNano":"%d000000000","attributes":[` +
			`{"key":"gen_ai.usage.input_tokens","value":{"intValue":"%d"}},` +
			`{"key":"gen_ai.input.messages","value":{"stringValue":%q}}]}]}]}]}` + "\n"
		eachPrompt(rng, session, repeats, func(second int, messages string) {
			fmt.Fprintf(w, row, second, len(messages)/4, "["+messages+"]")
		})
	},
	"Claude Code": func(w io.Writer, rng *rand.Rand, session, repeats int) {
		const envelope = `{"sessionId":"s%d","uuid":"%x","isSidechain":false,"cwd":"/src","timestamp":"%s",`
		const result = `"type":"user","message":{"content":[{"type":"tool_result","content":"%s"}]}}` + "\n"
		const reply = `"type":"assistant","message":{"id":"m%d-%d","content":[{"type":"text","text":"%s"}],` +
			`"usage":{"input_tokens":3,"cache_read_input_tokens":%d,"output_tokens":80}}}` + "\n"
		for turn := range logTurns {
			at := time.Unix(1e9+int64(turn), 0).UTC().Format(time.RFC3339)
			for range repeats {
				fmt.Fprintf(w, envelope+result, session, rng.Uint64(), at, code(rng, 3500))
				fmt.Fprintf(w, envelope+reply, session, rng.Uint64(), at, session, turn, code(rng, 300), 9000+1000*turn)
			}
		}
	},
}

func eachPrompt(rng *rand.Rand, session, repeats int, write func(second int, messages string)) {
	messages := firstMessages(rng)
	for turn := range logTurns {
		for repeat := range repeats {
			write(1e9+session*1000+turn*10+repeat, messages)
		}
		messages += exchange(rng)
	}
}

func writeLog(path, format string, sessions, repeats int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	rng := rand.New(rand.NewPCG(1, 1))
	for session := range sessions {
		logWriters[format](w, rng, session, repeats)
	}
	return w.Flush()
}

// importLogs reads logs of the same sessions on both cores, with their text once and five times.
func (b *bench) importLogs() error {
	for _, c := range []struct {
		format   string
		sessions int
	}{{"LiteLLM", 20}, {"OpenTelemetry", 20}, {"Claude Code", 500}} {
		once, _, err := b.importLog(c.format, c.sessions, 1)
		if err != nil {
			return err
		}
		fivefold, megabytes, err := b.importLog(c.format, c.sessions, 5)
		if err != nil {
			return err
		}
		fmt.Printf("%.0f MB from %s, in %d sessions: %.0f MB for each second of CPU, and %.0f MB of memory\n",
			megabytes, c.format, c.sessions, megabytes/fivefold.cpu.Seconds(), fivefold.peakMB)
		b.showLeast("imported in a second", megabytes/fivefold.wall.Seconds(), "MB", 100)
		b.show("memory for five times the text, over once", fivefold.peakMB/once.peakMB, "x", 1.5)
	}
	return nil
}

func (b *bench) importLog(format string, sessions, repeats int) (c cost, megabytes float64, err error) {
	path := filepath.Join(b.work, "log.jsonl")
	defer os.Remove(path)
	if err := writeLog(path, format, sessions, repeats); err != nil {
		return c, 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return c, 0, err
	}
	command := onCore(clientCore+","+mockCore, b.reprise, "traces", "import", path, "--strict", "--out", b.newDir())
	c, err = measure(nil, command.Args...)
	return c, float64(info.Size()) / 1e6, err
}
