package logs

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/traffic"
)

// liteLLMChats are the values of `call_type` for requests to a chat model.
var liteLLMChats = []string{
	"", "completion", "acompletion", "responses", "aresponses", "anthropic_messages", "aanthropic_messages",
	"text_completion", "atext_completion", "pass_through_endpoint", "llm_passthrough_route", "allm_passthrough_route",
	"generate_content", "agenerate_content", "generate_content_stream", "agenerate_content_stream",
}

// redacted is what LiteLLM logs in the place of a prompt, when it is told to keep no text.
const redacted = "redacted-by-litellm"

func isLiteLLM(row *object) bool {
	return row.has("startTime") && (row.has("call_type") || row.has("prompt_tokens"))
}

// readLiteLLM reads LiteLLM's standard logging payload.
func (f *fileReader) readLiteLLM(row *object) {
	switch {
	case row.text("status") == "failure":
		f.log.Skip(traffic.Failed)
		return
	case !slices.Contains(liteLLMChats, row.text("call_type")):
		f.log.Skip(traffic.NotChat)
		return
	case strings.EqualFold(strings.Trim(string(row.fields["cache_hit"]), `"`), "true"):
		f.log.Skip(traffic.NotSent) // LiteLLM answered from its own cache
		return
	}
	var metadata struct {
		Usage     traffic.Usage  `json:"usage_object"`
		Headers   map[string]any `json:"requester_custom_headers"`
		Requester any            `json:"requester_metadata"`
	}
	row.getEncoded("metadata", &metadata)
	header := http.Header{}
	for name, value := range metadata.Headers {
		if text, ok := value.(string); ok {
			header.Set(name, text)
		}
	}
	body := liteLLMBody(row)
	if body.Metadata == nil {
		body.Metadata = metadata.Requester
	}

	call := f.log.Describe(body, header)
	call.Session = cmp.Or(call.Session, f.log.Key(row.text("session_id")))
	call.Group = f.log.Key(row.text("trace_id")) // which is new for each request, unless the client sets it
	id := row.text(row.first("id", "request_id"))
	call.Name = f.log.Key(id)
	call.ID = f.log.Key(id, row.text("startTime"))
	row.setTimes(&call, "startTime", "endTime")

	metadata.Usage.Fill(&call)
	if call.Cached == traffic.Unknown && row.fields["response"].Kind() == '{' {
		var response struct {
			Usage traffic.Usage `json:"usage"`
		}
		row.get("response", &response)
		response.Usage.Fill(&call)
	}
	call.In, call.Out = row.count("prompt_tokens"), row.count("completion_tokens")
	f.add(row, call, "")
}

// liteLLMBody puts a request together again. LiteLLM logs its messages apart from its other fields.
func liteLLMBody(row *object) *traffic.Body {
	body := &traffic.Body{}
	row.get("model_parameters", body)
	body.Messages, body.Input = nil, nil
	switch messages := row.fields["messages"]; {
	case isRedacted(messages):
	case messages.Kind() == '[':
		row.get("messages", &body.Messages)
	case messages.Kind() == '"':
		body.Input = row.text("messages")
	}
	return body
}

func isRedacted(messages jsontext.Value) bool {
	const longest = 1024
	return len(messages) < longest && strings.Contains(string(messages), `"`+redacted+`"`)
}
