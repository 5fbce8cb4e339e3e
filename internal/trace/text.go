package trace

import (
	"bytes"
	"hash/fnv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/prefix"
)

// bytesPerToken estimates the length of real text, which only a server can count.
const bytesPerToken = 4

// Message is a message of a real-text prompt, linked to those before it. The first may be the prompt's tools.
// Prompts that begin alike share their messages, so a session takes the memory of its longest prompt.
type Message struct {
	Prev *Message
	// JSON is as recorded, less null fields. It is nil with Options.DropText.
	JSON  []byte
	Tools bool
	hash  uint64
	ids   Run
}

// Tokens is the message's estimated length.
func (m *Message) Tokens() int { return int(m.ids.Len) }

// conversation finds the messages that a session has had before.
type conversation struct {
	known  map[uint64]*Message
	nextID uint64
}

// textRow is the real text of a row, while it is read.
type textRow struct {
	messages, tools []byte
}

// readMessages takes a list of messages, the same as a JSON string, or the text of one user message.
func (t *textRow) readMessages(d *decoder) {
	v := d.value()
	if v == nil {
		return
	}
	var list []jsontext.Value
	if t.messages = unwrapList(v); t.messages == nil && v[0] == '"' {
		t.messages = []byte(`[{"role":"user","content":` + string(v) + `}]`)
	} else if json.Unmarshal(t.messages, &list, jsontext.AllowInvalidUTF8(true)) != nil || len(list) == 0 {
		d.reject(v, `a list of messages, like [{"role": "user", "content": "Hello"}]`)
	}
	for _, message := range list {
		if message.Kind() != '{' || !bytes.Contains(message, []byte(`"role"`)) {
			d.fail(d.line(), d.field(), `%s is not a message; give each a "role"`, brief(message))
			break
		}
	}
}

func (t *textRow) readTools(d *decoder) {
	if v := d.value(); v != nil {
		if t.tools = unwrapList(v); t.tools == nil {
			d.reject(v, "a list of tools")
		}
	}
}

// unwrapList copies a JSON list of objects, also one that a table stores as a string. Anything else gives nil.
func unwrapList(v []byte) []byte {
	if v[0] == '"' {
		inner, _ := jsontext.AppendUnquote(nil, v)
		var objects []struct{}
		if v = bytes.TrimSpace(inner); json.Unmarshal(v, &objects) != nil {
			return nil
		}
	}
	if v[0] != '[' {
		return nil
	}
	return bytes.Clone(v)
}

// add gives a request its text, and the block ids and length that stand for it in statistics.
func (c *conversation) add(r *Request, row *textRow, keep bool) {
	var list []jsontext.Value
	_ = json.Unmarshal(row.messages, &list, jsontext.AllowInvalidUTF8(true)) // checked when it was read
	hasTools := len(withoutNulls(row.tools)) > len("[]")
	if hasTools {
		list = append([]jsontext.Value{row.tools}, list...)
	}
	r.In, r.Blocks = 0, nil
	for i, raw := range list {
		m := c.intern(r.Text, raw, keep)
		if m.Tools = hasTools && i == 0; i > 0 && r.Blocks[len(r.Blocks)-1].interval().last+1 == m.ids.First {
			r.Blocks[len(r.Blocks)-1].Len += m.ids.Len
		} else {
			r.Blocks = append(r.Blocks, m.ids)
		}
		r.Text, r.In = m, r.In+int(m.ids.Len)
	}
}

func (c *conversation) intern(prev *Message, raw []byte, keep bool) *Message {
	key := func(text []byte) uint64 {
		h := fnv.New64a()
		if h.Write(text); prev != nil {
			return prefix.Mix(prev.hash, h.Sum64())
		}
		return h.Sum64()
	}
	// First as it is written, which spares the cleaning of nearly all.
	written := key(raw)
	if m := c.known[written]; m != nil {
		return m
	}
	clean := withoutNulls(raw)
	hash := key(clean)
	m := c.known[hash]
	if m == nil {
		m = &Message{Prev: prev, hash: hash, ids: Run{First: c.nextID, Len: uint32(max(1, len(clean)/bytesPerToken))}}
		if c.nextID += uint64(m.ids.Len); keep {
			m.JSON = clean
		}
	}
	if c.known == nil {
		c.known = map[uint64]*Message{}
	}
	c.known[written], c.known[hash] = m, m
	return m
}

// withoutNulls compacts valid JSON and drops null members, with which tables pad rows to one shape and which
// servers refuse. Order and spelling stay.
func withoutNulls(text []byte) []byte {
	var out bytes.Buffer
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	enc := jsontext.NewEncoder(&out, jsontext.AllowInvalidUTF8(true))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return bytes.Clone(bytes.TrimSpace(out.Bytes()))
		}
		if kind, n := dec.StackIndex(dec.StackDepth()); kind == '{' && n%2 == 1 && token.Kind() == '"' {
			if token = token.Clone(); dec.PeekKind() == 'n' {
				_ = dec.SkipValue() // valid, as is all of it
				continue
			}
		}
		_ = enc.WriteToken(token)
	}
}
