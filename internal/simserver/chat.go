package simserver

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/openai"
)

// answer is a reply in progress.
type answer struct {
	*job
	id             uint64
	prompt, length int
	finish         string
	// head is the JSON that each chunk starts with, up to the kind of object.
	head string
}

func (s *server) chat(w http.ResponseWriter, r *http.Request) {
	var req chatRequest
	if status, message := s.read(w, r, &req); message != "" {
		refuse(w, status, message)
		return
	}
	a := answer{job: &job{}, id: rand.Uint64()}
	var err error
	if a.request, a.finish, err = s.tokenize(&req, a.id); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	req.Messages = nil // half a megabyte, for as long as the reply takes
	a.prompt, a.length = a.request.Prompt, a.request.Reply
	model, _ := jsontext.AppendQuote(nil, s.Model.Name)
	a.head = fmt.Sprintf(`{"id":"chatcmpl-%016x","created":%d,"model":%s,"system_fingerprint":"%s","object":`, a.id, time.Now().Unix(), model, openai.SimulatorOwner)

	s.loop.add(a.job)
	defer s.loop.cancel(a.job) // which does nothing once it is done
	if req.Stream {
		usage := req.StreamOptions != nil && req.StreamOptions.Usage
		a.stream(w, r, usage, usage && req.StreamOptions.Continuous)
	} else {
		a.whole(w, r)
	}
}

// next waits for more tokens and returns how many there are, or 0 if the client left.
func (a *answer) next(r *http.Request) int {
	select {
	case <-a.wake:
		return int(a.generated.Load())
	case <-r.Context().Done():
		return 0
	}
}

func (a *answer) appendUsage(buf []byte, generated int, details bool) []byte {
	buf = fmt.Appendf(buf, `,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d`, a.prompt, generated, a.prompt+generated)
	if details {
		buf = fmt.Appendf(buf, `,"prompt_tokens_details":{"cached_tokens":%d}`, a.cached)
	}
	return append(buf, '}')
}

func (a *answer) stream(w http.ResponseWriter, r *http.Request, usage, continuous bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	flusher := http.NewResponseController(w)
	flusher.Flush()
	open := "data: " + a.head + `"chat.completion.chunk","choices":[`
	var buf []byte
	chunk := func(role, text, finish string, generated int) {
		for _, piece := range [...]string{open, `{"index":0,"delta":{`, role, `"content":"`, text, `"},"finish_reason":`, finish, "}]"} {
			buf = append(buf, piece...)
		}
		if continuous {
			buf = a.appendUsage(buf, generated, generated == 0)
		}
		buf = append(buf, "}\n\n"...)
	}
	for sent := 0; sent < a.length; buf = buf[:0] {
		generated := a.next(r)
		if generated == 0 {
			return
		}
		if sent == 0 {
			chunk(`"role":"assistant",`, "", "null", 0)
		}
		for ; sent < generated; sent++ {
			finish := "null"
			if sent+1 == a.length {
				finish = `"` + a.finish + `"`
			}
			chunk("", replyWord(a.id, sent), finish, sent+1)
		}
		if sent == a.length {
			if usage {
				buf = append(a.appendUsage(append(buf, open+"]"...), sent, true), "}\n\n"...)
			}
			buf = append(buf, "data: [DONE]\n\n"...)
		}
		if _, err := w.Write(buf); err != nil || flusher.Flush() != nil {
			return
		}
	}
}

func (a *answer) whole(w http.ResponseWriter, r *http.Request) {
	for generated := 0; generated < a.length; {
		if generated = a.next(r); generated == 0 {
			return
		}
	}
	var text strings.Builder
	for i := range a.length {
		text.WriteString(replyWord(a.id, i))
	}
	w.Header().Set("Content-Type", "application/json")
	body := fmt.Appendf(nil, `%s"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"%s"},"finish_reason":"%s"}]`, a.head, &text, a.finish)
	w.Write(append(a.appendUsage(body, a.length, true), '}'))
}
