package openai

import (
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/record"
)

// maxErrorBody is how much of an error reply is read.
const maxErrorBody = 64 << 10

// overflowWords are how vLLM, SGLang, llama.cpp, TensorRT-LLM and OpenAI say that a prompt is too long.
var overflowWords = []string{
	"maximum context length", "maximum model length", "exceeds the maximum allowed length",
	"max_completion_tokens is too large", "longer than the model's context length",
	"exceed_context_size_error", "exceeds the available context size", "context size has been exceeded",
	"should not exceed max_num_tokens", "default_max_tokens", "context_length_exceeded",
}

// kindOf is KindOverflow if a server's error says so, and else the given kind.
func kindOf(body []byte, otherwise record.Kind) record.Kind {
	text := strings.ToLower(string(body))
	for _, words := range overflowWords {
		if strings.Contains(text, words) {
			return record.KindOverflow
		}
	}
	return otherwise
}

// messageOf finds the message in the shapes of error that servers use, or returns the whole body.
func messageOf(body []byte) string {
	var shapes struct {
		Error   jsontext.Value `json:"error"`
		Message jsontext.Value `json:"message"`
		Detail  jsontext.Value `json:"detail"`
	}
	var text string
	for range 3 { // an error inside an error is the deepest in use
		if json.Unmarshal(body, &text) == nil && text != "" {
			return text
		}
		shapes.Error, shapes.Message, shapes.Detail = nil, nil, nil
		if json.Unmarshal(body, &shapes) != nil {
			break
		}
		for _, inner := range []jsontext.Value{shapes.Detail, shapes.Error, shapes.Message} {
			if len(inner) > 0 && inner.Kind() != 'n' {
				body = inner
			}
		}
	}
	return string(body)
}

// transportFailure classes an error from before any reply.
func transportFailure(err error) (record.Kind, string) {
	for _, limit := range []error{syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL} {
		if errors.Is(err, limit) {
			return record.KindClient, "the client, not the server, ran out of descriptors or ports (see ulimit -n): " + err.Error()
		}
	}
	if errors.Is(err, io.EOF) {
		return record.KindConnection, "the server closed the connection without a reply"
	}
	return record.KindConnection, err.Error()
}
