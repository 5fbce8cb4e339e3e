package simserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/engine"
)

const (
	// maxBody is room for about 14 million words.
	maxBody = 64 << 20
	// naturalReply is the length of a reply that nothing limits.
	naturalReply = 64
)

type chatRequest struct {
	Model    string `json:"model"`
	Messages []struct {
		Role      string         `json:"role"`
		Content   content        `json:"content"`
		ToolCalls jsontext.Value `json:"tool_calls"`
	} `json:"messages"`
	Tools         jsontext.Value `json:"tools"`
	CacheSalt     string         `json:"cache_salt"`
	MaxTokens     *int           `json:"max_tokens"`
	MaxCompletion *int           `json:"max_completion_tokens"`
	N             int            `json:"n"`
	Stream        bool           `json:"stream"`
	StreamOptions *struct {
		Usage      bool `json:"include_usage"`
		Continuous bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
}

// content is a string, or a list of parts of which the text counts.
type content string

func (c *content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, (*string)(c))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	err := json.UnmarshalDecode(dec, &parts)
	var text []byte
	for _, part := range parts {
		text = append(append(text, part.Text...), ' ')
	}
	*c = content(text)
	return err
}

// read checks a request as vLLM does. If the message is not empty, it is the refusal.
func (s *server) read(w http.ResponseWriter, r *http.Request, req *chatRequest) (status int, message string) {
	tooLarge := fmt.Sprintf("The body is over %d MiB, the limit.", maxBody>>20)
	if r.ContentLength > maxBody {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBody), req)
	_, overLimit := errors.AsType[*http.MaxBytesError](err)
	switch limit := cmp.Or(req.MaxCompletion, req.MaxTokens); {
	case overLimit:
		return http.StatusRequestEntityTooLarge, tooLarge
	case err != nil:
		return http.StatusBadRequest, fmt.Sprintf("The body is not a chat request: %.300v", err)
	case req.Model != "" && req.Model != s.Model.Name:
		return http.StatusNotFound, fmt.Sprintf("The model `%.200s` does not exist.", req.Model)
	case len(req.Messages) == 0:
		return http.StatusBadRequest, "messages must not be empty."
	case limit != nil && *limit < 1:
		return http.StatusBadRequest, fmt.Sprintf("max_tokens must be at least 1, got %d.", *limit)
	case req.StreamOptions != nil && !req.Stream:
		return http.StatusBadRequest, "Stream options can only be defined when `stream=True`."
	case req.N > 1:
		return http.StatusBadRequest, "The simulator gives one choice; leave out n."
	}
	return http.StatusOK, ""
}

// tokenize makes the engine's request. As in vLLM, only a prompt that is too long by itself is refused,
// and a reply is cut short at the limit.
func (s *server) tokenize(req *chatRequest, id uint64) (r engine.Request, finish string, err error) {
	t := tokenizer{blockSize: s.BlockSize}
	t.mark(req.CacheSalt)
	addJSON := func(v jsontext.Value) {
		if v.Kind() == '[' {
			t.add(string(v))
		}
	}
	addJSON(req.Tools)
	for _, m := range req.Messages {
		t.mark(m.Role)
		t.add(string(m.Content))
		addJSON(m.ToolCalls)
	}
	if t.tokens == 0 {
		t.add("<start>")
	}
	if t.tokens >= s.MaxContext {
		return r, "", fmt.Errorf("this model's maximum context length is %d tokens, but the prompt has %d and needs room for a reply", s.MaxContext, t.tokens)
	}
	r, finish = engine.Request{Prompt: t.tokens, Reply: naturalReply}, "stop"
	if limit := cmp.Or(req.MaxCompletion, req.MaxTokens); limit != nil {
		r.Reply, finish = *limit, "length"
	}
	if r.Reply > s.MaxContext-r.Prompt {
		r.Reply, finish = s.MaxContext-r.Prompt, "length"
	}
	// A client that sends the reply back in its next prompt finds those blocks cached too.
	t.mark("assistant")
	for i := range r.Reply {
		t.add(replyWord(id, i))
	}
	r.Runs = t.runs
	return r, finish, nil
}
