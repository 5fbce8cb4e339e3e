package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"reprise/internal/arrival"
)

var replyLength = regexp.MustCompile(`"max_(?:completion_)?tokens": ?(\d+)`)

// serveMock answers with a known TTFT, counted from the arrival of a request's headers. It counts a prompt's
// tokens by its spaces, and does as little else as it can. /progress says when the first request came,
// and how many were served.
func serveMock(args []string) error {
	flags := flag.NewFlagSet("mock", flag.ExitOnError)
	ttft, tpot := flags.Duration("ttft", 0, "time to the first token"), flags.Duration("tpot", 0, "time for each later one")
	flags.Parse(args)
	var first, served atomic.Int64
	pace := newPacer(*tpot)
	buffers := sync.Pool{New: func() any { return new([64 << 10]byte) }}

	http.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"data":[{"id":"mock"}]}`) })
	http.HandleFunc("/progress", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, first.Load(), served.Load()) })
	http.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		arrived := r.Context().Value(connKey{}).(*arrival.Conn).Latest(time.Time{})
		buf := buffers.Get().(*[64 << 10]byte)
		prompt, reply, running := scanBody(r.Body, buf[:])
		buffers.Put(buf)
		wait := *ttft
		if prompt < 200 { // a preflight
			wait = 0
		} else {
			first.CompareAndSwap(0, arrived.UnixNano())
			defer served.Add(1)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		const head = `data: {"id":"chatcmpl-a291fa1982ffa2aa","object":"chat.completion.chunk","created":1798200627,"model":"mock","choices":[`
		sent, chunk := 0, []byte(head+`{"index":0,"delta":{"content":" the"},"logprobs":null,"finish_reason":null,"token_ids":null}]`)
		if running { // as vLLM does, for a client that asks
			chunk = fmt.Appendf(chunk, `,"usage":{"prompt_tokens":%d,"completion_tokens":`, prompt)
		}
		chunk = slices.Grow(chunk, 32)
		send := func() bool {
			event := chunk
			if sent++; running {
				event = append(strconv.AppendInt(event, int64(sent), 10), '}')
			}
			_, err := w.Write(append(event, "}\n\n"...))
			w.(http.Flusher).Flush()
			return err == nil
		}
		if wait > 0 {
			pace.play(arrived.Add(wait), reply, send)
		} else {
			for i := 0; i < reply && send(); i++ {
			}
		}
		io.WriteString(w, head+`{"index":0,"delta":{},"finish_reason":"length"}]}`+"\n\n")
		fmt.Fprintf(w, head+`],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`+"\n\ndata: [DONE]\n\n", prompt, reply, prompt+reply)
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	server := http.Server{ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}}
	return server.Serve(stamping{listener})
}

type connKey struct{}

type stamping struct{ net.Listener }

func (l stamping) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return arrival.Watch(conn), nil
}

// scanBody finds the reply length and the wish for running counts near either end of a body, where clients put them.
func scanBody(body io.Reader, buf []byte) (prompt, reply int, running bool) {
	const edge = 400
	var head, tail []byte
	for {
		n, err := body.Read(buf)
		prompt += bytes.Count(buf[:n], []byte{' '})
		head = append(head, buf[:min(n, edge-len(head))]...)
		tail = append(tail[max(0, len(tail)-edge):], buf[max(0, n-edge):n]...)
		if err != nil {
			break
		}
	}
	ends := append(head, tail...)
	if match := replyLength.FindSubmatch(ends); match != nil {
		reply, _ = strconv.Atoi(string(match[1]))
	}
	return prompt, reply, bytes.Contains(ends, []byte("continuous_usage_stats"))
}
