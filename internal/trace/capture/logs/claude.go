package logs

import (
	"bytes"
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/trace/capture"
)

// claudeRows has what matters of the transcripts of Claude Code. They are put together only when all have been read,
// since any file may hold copies of another's rows, or a part of its replies.
type claudeRows struct {
	// agents has the rows of the main agent and the subagents of each session.
	agents map[claudeAgent][]claudeRow
	// sidechains has the rows of subagents, for the versions that give a subagent no id.
	sidechains map[capture.Key]sidechainRow
}

type sidechainRow struct {
	uuid   string
	parent capture.Key
}

type claudeAgent struct {
	session, id string
	isSubagent  bool
}

// claudeRow is kept for every row of every transcript, so it has to be small.
type claudeRow struct {
	// at is its time, or that of the row before it if it is not timed.
	at   float64
	uuid capture.Key
	// part is nil in a row for the model. The rows of a reply share it for as long as they say the same.
	part *claudePart
	// bytes is the size of what the model wrote.
	bytes int32
	timed bool
	// compacts says that the history has been replaced, and interrupts that the user has broken a reply off.
	compacts, interrupts bool
}

// claudePart is what a row says of its reply.
type claudePart struct {
	claudeCounts
	origin capture.Origin
}

type claudeCounts struct {
	message, request capture.Key
	in, out, cached  int
	stopped, aborted bool
}

func isClaude(row *object) bool {
	return row.has("type") && row.has(row.first("sessionId", "leafUuid", "messageId"))
}

func (f *fileReader) readClaude(row *object) {
	f.hasClaude = true
	var kept claudeRow
	switch row.text("type") {
	case "assistant":
		if kept = f.readClaudeReply(row); kept.part == nil {
			return
		}
	case "user", "system", "attachment":
		kept.compacts = row.text("subtype") == "compact_boundary"
		kept.interrupts = isInterruption(row.fields["message"])
	default:
		// Rows of new kinds come and go, but one with a reply's counts would be a request that is lost.
		if row.child("message").has("usage") {
			row.fail("type", "not valid for a row that has message.usage; write assistant")
		}
		return
	}
	kept.at, kept.timed = f.timeOf(row)
	if row.fault != nil {
		return
	}
	agent := claudeAgent{session: row.text("sessionId"), isSubagent: row.isTrue("isSidechain")}
	if agent.isSubagent {
		agent.id = row.text("agentId")
	}
	if agent.isSubagent && agent.id == "" {
		kept.uuid = f.log.Key(row.text("uuid"))
		f.claude.sidechains[kept.uuid] = sidechainRow{row.text("uuid"), f.log.Key(row.text("parentUuid"))}
	}
	f.claude.agents[agent] = append(f.claude.agents[agent], kept)
}

// isInterruption knows the message that Claude Code writes for the user who presses Escape during a reply.
func isInterruption(message jsontext.Value) bool {
	const longest = 256
	return len(message) < longest && bytes.Contains(message, []byte(`"[Request interrupted by user]"`))
}

// readClaudeReply returns no part for a row that no server sent.
func (f *fileReader) readClaudeReply(row *object) claudeRow {
	var message struct {
		ID         string        `json:"id"`
		Model      string        `json:"model"`
		StopReason string        `json:"stop_reason"`
		Usage      capture.Usage `json:"usage"`
		Content    writtenBytes  `json:"content"`
	}
	row.get("message", &message)
	if message.Model == "<synthetic>" { // Claude Code wrote it itself, as after an error
		f.log.Skip(capture.NotSent)
		return claudeRow{}
	}
	var lengths capture.Call
	message.Usage.Fill(&lengths)
	counts := claudeCounts{
		message: f.log.Key(cmp.Or(message.ID, row.text("requestId"), row.text("uuid"))),
		request: f.log.Key(row.text("requestId")),
		in:      lengths.In,
		out:     lengths.Out,
		cached:  lengths.Cached,
		stopped: message.StopReason != "",
		aborted: reasonIn(message.StopReason) != "",
	}
	if f.lastPart == nil || f.lastPart.claudeCounts != counts {
		f.lastPart = &claudePart{counts, f.log.Reading}
	}
	return claudeRow{uuid: f.log.Key(row.text("uuid")), part: f.lastPart, bytes: int32(message.Content)}
}

// writtenBytes is the size of the text, the reasoning and the tool calls in the content of a reply.
type writtenBytes int

// UnmarshalJSONFrom takes a list of blocks, or anything else for text.
func (n *writtenBytes) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return (*valueBytes)(n).UnmarshalJSONFrom(decoder)
	}
	var blocks []struct {
		Text     valueBytes `json:"text"`
		Thinking valueBytes `json:"thinking"`
		Name     valueBytes `json:"name"`
		Input    valueBytes `json:"input"`
	}
	err := json.UnmarshalDecode(decoder, &blocks)
	for _, block := range blocks {
		*n += writtenBytes(block.Text + block.Thinking + block.Name + block.Input)
	}
	return err
}

// valueBytes is the size of the names and values in some JSON, whatever its spacing and escapes.
type valueBytes int

// UnmarshalJSONFrom takes any value.
func (n *valueBytes) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	for depth := decoder.StackDepth(); ; {
		size, err := readPiece(decoder)
		*n += valueBytes(size)
		if err != nil || decoder.StackDepth() == depth {
			return err
		}
	}
}

// readPiece measures the next bracket, name or plain value.
func readPiece(decoder *jsontext.Decoder) (size int, err error) {
	switch decoder.PeekKind() {
	case '{', '}', '[', ']':
		_, err = decoder.ReadToken()
		return 1, err
	case 'n':
		return 0, decoder.SkipValue()
	}
	value, err := decoder.ReadValue()
	return capture.UnquotedBytes(value), err
}
