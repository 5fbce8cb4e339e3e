package prompt

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/trace"
)

// Real makes the body of a real-text request. Its first message opens with a marker of the play, so that a
// second play of the same text starts cold.
func (b *Builder) Real(r *trace.Request, play uint64, reply int) *Body {
	var messages []*trace.Message
	for m := r.Text; m != nil; m = m.Prev {
		messages = append(messages, m)
	}
	slices.Reverse(messages)
	body := &Body{head: b.head, blockSize: 1, Tokens: r.In}
	add := func(texts ...string) {
		for _, text := range texts {
			body.parts = append(body.parts, part{literal: text})
		}
	}
	add(strconv.Itoa(reply))
	if messages[0].Tools {
		add(`,"tools":`, view(messages[0].JSON))
		messages = messages[1:]
	}
	at, marker := markerFor(messages[0].JSON, fmt.Sprintf(`[%016x]\n\n`, play))
	add(`,"messages":[`, view(messages[0].JSON[:at]), marker, view(messages[0].JSON[at:]))
	for _, m := range messages[1:] {
		add(",", view(m.JSON))
	}
	add("]}")
	return body
}

// view spares copying the corpus's text, which never changes, for each request.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// markerFor says where in a compact message to insert what, so that its content starts with the text.
func markerFor(message []byte, text string) (at int, insert string) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(message), jsontext.AllowInvalidUTF8(true))
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; err = dec.SkipValue() {
		if name, _ := dec.ReadToken(); name.String() != "content" {
			continue
		}
		switch at = int(dec.InputOffset()) + len(`:"`); {
		case message[at-1] == '"':
			return at, text
		case message[at-1] == '[' && message[at] != ']':
			return at, `{"type":"text","text":"` + text + `"},`
		}
		return 0, `{"role":"system","content":"` + text + `"},`
	}
	return 1, `"content":"` + text + `",`
}
