package traffic

import (
	"github.com/go-json-experiment/json"
)

const (
	// minTaskBytes keeps short texts, which may be equal by chance, from linking two calls.
	minTaskBytes = 40
	// maxTasks limits the tasks and the orders that are kept of a prompt.
	maxTasks = 32
)

// turn is the messages from..to-1 of a prompt.
type turn struct{ from, to int }

// prompt hashes the tools, then the system prompt, then the messages. It returns nil if there are no messages.
func (h *Hasher) prompt(b *Body) *Prompt {
	messages := b.messages()
	if len(messages) == 0 {
		return nil
	}
	c := h.newChain()
	var text []byte
	for _, tool := range b.Tools {
		text = appendTool(text, tool)
	}
	c.add(text)
	c.Opening = len(c.Hashes)

	var last, prior turn
	for i, message := range messages {
		role := roleOf(message)
		before := len(c.Hashes)
		text = appendMessage(text[:0], message)
		c.add(text)
		if role == "system" && c.Messages == 0 {
			c.Opening = len(c.Hashes)
		} else {
			c.Messages++
			c.LastMessage = before
		}
		if role == "assistant" {
			if c.Replies == 0 || last.to < i {
				prior, last = last, turn{from: i}
				c.Replies++
				c.ReplyBytes = 0
			}
			last.to = i + 1
			c.ReplyBytes += len(text) - templateBytes
		}
		if c.Replies == 0 {
			c.FirstReply = len(c.Hashes)
		}
	}

	c.LastExchange = h.exchange(messages, last)
	c.PriorExchange = h.exchange(messages, prior)
	if c.Replies == 0 {
		c.Tasks = h.longTexts(nil, messages[len(messages)-1], true)
	} else {
		c.Orders = h.longTexts(nil, messages[last.from:last.to], false)
	}
	return c.Prompt
}

// exchange stands for a reply and the message that it answers.
func (h *Hasher) exchange(messages []any, reply turn) Key {
	text := appendContent(nil, messages[max(0, reply.from-1):reply.to])
	if len(text) < minTaskBytes {
		return 0
	}
	return h.Key(string(text))
}

// longTexts appends the keys of the long strings in some JSON: all of them, or only the arguments of tool calls.
func (h *Hasher) longTexts(keys []Key, value any, all bool) []Key {
	switch value := value.(type) {
	case string:
		if all && len(value) >= minTaskBytes && len(keys) < maxTasks {
			keys = append(keys, h.Key(value))
		}
	case []any:
		for _, item := range value {
			keys = h.longTexts(keys, item, all)
		}
	case map[string]any:
		for _, name := range shownFields(value, nil) {
			field := value[name]
			if encoded, ok := field.(string); ok && name == "arguments" && !all {
				field = nil
				_ = json.Unmarshal([]byte(encoded), &field) // a model may write bad JSON, which gives no order
			}
			keys = h.longTexts(keys, field, all || name == "arguments" || name == "input")
		}
	}
	return keys
}
