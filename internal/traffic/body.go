package traffic

import (
	"cmp"
	"net/http"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient takes the JSON that servers take, such as a string that was cut in the middle of a character.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Body is a request of the Chat Completions, Messages or Responses API.
type Body struct {
	Tools        []map[string]jsontext.Value `json:"tools"`
	System       any                         `json:"system"`
	Instructions any                         `json:"instructions"`
	Messages     []any                       `json:"messages"`
	Input        any                         `json:"input"`

	// With one of these the server holds the history, and the body has only what is new.
	PreviousResponse string `json:"previous_response_id"`
	Conversation     any    `json:"conversation"`

	Metadata       any `json:"metadata"`
	ClientMetadata any `json:"client_metadata"`
	SessionParams  any `json:"session_params"`
}

// messages lists the messages of any of the APIs, with the system prompt as the first.
func (b *Body) messages() []any {
	messages := b.Messages
	switch input := b.Input.(type) {
	case []any:
		messages = input
	case string:
		messages = []any{input}
	}
	for _, system := range []any{b.System, b.Instructions} {
		if system != nil && system != "" && len(messages) > 0 {
			return append([]any{map[string]any{"role": "system", "content": system}}, messages...)
		}
	}
	return messages
}

// claudeSession finds the session in the `metadata.user_id` of Claude Code, in its two spellings.
var claudeSession = regexp.MustCompile(`(?:_session_|"session_id": ?")([\w-]+)`)

// Describe returns what a request says of its call: the prompt, and the ids that its client sent.
// The header may be nil.
func (h *Hasher) Describe(b *Body, header http.Header) Call {
	conversation := cmp.Or(TextAt(b.Conversation), TextAt(b.Conversation, "id"))
	session := cmp.Or(
		header.Get("X-Session-Id"),
		header.Get("X-Claude-Code-Session-Id"),
		header.Get("Session-Id"),
		header.Get("Session_id"),
		TextAt(b.Metadata, "session_id"),
		TextAt(b.ClientMetadata, "session_id"),
		TextAt(b.SessionParams, "session_id"),
		conversation,
	)
	if found := claudeSession.FindStringSubmatch(TextAt(b.Metadata, "user_id")); found != nil {
		session = cmp.Or(session, found[1])
	}
	agent := cmp.Or(
		header.Get("X-Claude-Code-Agent-Id"),
		header.Get("Thread-Id"),
		TextAt(b.ClientMetadata, "thread_id"),
	)

	call := NewCall()
	call.Session = h.Key(session)
	if session != "" && agent != session {
		call.Agent = h.Key(agent)
	}
	call.Follows = h.Key(b.PreviousResponse)
	if b.PreviousResponse == "" && conversation == "" {
		call.Prompt = h.prompt(b)
	}
	return call
}

// TextAt is the string at a path of fields in some JSON. It is empty if there is none.
func TextAt(value any, path ...string) string {
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	text, _ := value.(string)
	return text
}
