package prompt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/prefix"
	"reprise/internal/record"
	"reprise/internal/trace"
)

// Envelope is what every body of a run says beside its messages and reply length.
type Envelope struct {
	Model           string
	NaturalStop     bool
	ContinuousUsage bool
	// CompletionTokens limits a reply by max_completion_tokens, for a server that does not take max_tokens.
	CompletionTokens bool
	// SessionField is the path of the field that takes a session's id, with dots between its names.
	SessionField string
	// NameWorkers asks Dynamo to say which workers served.
	NameWorkers bool
	Extra       map[string]jsontext.Value
}

// ownFields decide what is measured.
var ownFields = []string{"model", "messages", "stream", "max_tokens", "max_completion_tokens", "n"}

// ParseExtra reads fields to add to every body. It refuses those that would change what is measured.
func ParseExtra(text []byte) (map[string]jsontext.Value, error) {
	var extra map[string]jsontext.Value
	if len(text) > 0 && (json.Unmarshal(text, &extra) != nil || extra == nil) {
		// The text may hold a secret, so it is not repeated.
		return nil, fmt.Errorf(`not a JSON object; write it like '{"temperature": 0}'`)
	}
	for _, key := range ownFields {
		if _, ok := extra[key]; ok {
			return nil, fmt.Errorf("%q is set by reprise itself; remove it", key)
		}
	}
	return extra, nil
}

// head is the body up to the reply length.
func (e Envelope) head() []byte {
	fields := map[string]any{"model": e.Model, "stream": true}
	options := map[string]bool{"include_usage": true}
	if e.ContinuousUsage {
		options["continuous_usage_stats"] = true
	}
	fields["stream_options"] = options
	if !e.NaturalStop {
		fields["ignore_eos"] = true
	}
	if e.NameWorkers {
		fields["nvext"] = map[string][]string{"extra_fields": {"worker_id"}}
	}
	for key, value := range e.Extra {
		fields[key] = value
	}
	if e.SessionField != "" {
		setPath(fields, strings.Split(e.SessionField, "."))
	}
	text, _ := json.Marshal(fields, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // all values are valid
	if e.CompletionTokens {
		return append(text[:len(text)-1], `,"max_completion_tokens":`...)
	}
	return append(text[:len(text)-1], `,"max_tokens":`...)
}

// Builder makes the bodies of a run. It is safe for concurrent use.
type Builder struct {
	head     []byte
	template record.Template
	borders  map[*trace.Request]*border // nil in the flat layout
}

// NewBuilder returns a builder for the flat layout.
func NewBuilder(e Envelope, template record.Template) *Builder {
	return &Builder{head: e.head(), template: template}
}

// With returns a builder of the same prompts in another envelope.
func (b *Builder) With(e Envelope) *Builder {
	return &Builder{head: e.head(), template: b.template, borders: b.borders}
}

// Build makes the body of a request from its spans, of which the last must be padding.
func (b *Builder) Build(t *trace.Trace, r *trace.Request, spans []prefix.Span, reply int) *Body {
	last := b.borders[r]
	if last == nil {
		last = &border{role: user}
	}
	overhead := last.overhead(b.template)
	length := max(1, r.In-overhead)
	if short := length - r.In; short > 0 {
		spans = slices.Clone(spans)
		spans[len(spans)-1].Len += short
	}
	if last.role != user { // the prompt stops inside a message that an earlier one had whole
		last = last.then(user, length-1)
	}
	body := b.assemble(last, spans, length, t.BlockSize, reply)
	body.Tokens, body.Template, body.Raised = length+overhead, overhead, length+overhead > r.In
	return body
}

// Probe makes a body for the preflight: a system message if asked for, a user message and so many exchanges,
// each of n words. Tokens counts only the words.
func (b *Builder) Probe(salt uint64, system bool, exchanges, n int) *Body {
	last := &border{role: user}
	if system {
		last = (&border{role: systemRole}).then(user, n)
	}
	for range exchanges {
		last = last.then(assistant, last.at+n).then(user, last.at+2*n)
	}
	length := last.at + n
	body := b.assemble(last, []prefix.Span{{Space: salt, Len: length}}, length, n, 2)
	body.Tokens = length
	return body
}

func (b *Builder) assemble(last *border, spans []prefix.Span, length, blockSize, reply int) *Body {
	// From the end backwards, as borders link that way.
	parts := []part{{literal: `"}]}`}}
	var message []prefix.Span
	for m := last; m != nil; m, length = m.prev, m.at {
		message = prefix.Slice(message[:0], spans, m.at, length)
		for _, span := range slices.Backward(message) {
			parts = append(parts, part{span: span})
		}
		opening := &parts[len(parts)-1].literal
		if *opening = openings[m.role]; m.prev == nil {
			*opening = strconv.Itoa(reply) + `,"messages":[` + (*opening)[len(`"},`):]
		}
	}
	slices.Reverse(parts)
	return &Body{head: b.head, parts: parts, blockSize: blockSize}
}

var openings = [...]string{
	systemRole: `"},{"role":"system","content":"`,
	user:       `"},{"role":"user","content":"`,
	assistant:  `"},{"role":"assistant","content":"`,
}
