package trace

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// WriteWeka writes traces with recorded durations as Weka JSON Lines. Subagent times are on the trace's clock.
func WriteWeka(out io.Writer, c *Corpus) error {
	w := bufio.NewWriterSize(out, 64<<10) // which keeps its first error for Flush
	for _, t := range c.Traces {
		id, _ := jsontext.AppendQuote(nil, t.ID)
		scope := "local"
		if t.Scope != 0 {
			scope = "global"
		}
		main := t.Streams[0]
		fmt.Fprintf(w, `{"id":%s,"models":["synthetic"],"block_size":%d,"hash_id_scope":%q,"tool_tokens":0,"system_tokens":%d,"requests":[`, id, t.BlockSize, scope, main.Opening)
		for turn, next := 0, 1; turn < len(main.Requests); turn++ {
			writeRequest(w, &main.Requests[turn], turn)
			for ; next < len(t.Streams) && t.Streams[next].After == turn+1; next++ {
				child := &t.Streams[next]
				start := child.Requests[0].Start
				fmt.Fprintf(w, `,{"t":%.3f,"type":"subagent","agent_id":"agent_%03d","subagent_type":"synthetic","status":"completed","duration_ms":%.0f,"models":["synthetic"],"tool_tokens":0,"system_tokens":%d,"requests":[`,
					start, next, 1000*(child.End-start), child.Opening)
				for i := range child.Requests {
					writeRequest(w, &child.Requests[i], i)
				}
				w.WriteString("]}")
			}
		}
		if _, err := w.WriteString("]}\n"); err != nil {
			return err
		}
	}
	return w.Flush()
}

func writeRequest(w *bufio.Writer, r *Request, index int) {
	if index > 0 {
		w.WriteByte(',')
	}
	fmt.Fprintf(w, `{"t":%.3f,"type":"s","model":"synthetic","in":%d,"out":%d,"api_time":%.3f,"think_time":%.3f,"hash_ids":[`, r.Start, r.In, r.Out, r.APITime, r.ThinkTime)
	for i, run := range r.Blocks {
		for n := range uint64(run.Len) {
			if i > 0 || n > 0 {
				w.WriteByte(',')
			}
			w.Write(strconv.AppendUint(w.AvailableBuffer(), run.First+n, 10))
		}
	}
	w.WriteString("]}")
}
