package trace

import (
	"fmt"
	"math"
	"slices"
)

// mooncakeRow is a line of a Mooncake file while it is read. It may have real text in place of ids.
type mooncakeRow struct {
	Request
	seen    bool
	session string
	textRow
}

func newMooncakeRow() mooncakeRow {
	nan := math.NaN()
	return mooncakeRow{Request: Request{Start: nan, APITime: nan, ThinkTime: nan, In: absent, Out: absent}}
}

func (m *mooncakeRow) readField(d *decoder, name []byte) bool {
	switch string(name) {
	case "timestamp":
		m.Start = d.time(1000)
	case "delay":
		m.ThinkTime = d.time(1000)
	case "session_id":
		m.session = d.text()
	case "input_length":
		m.In, m.seen = d.count(0, MaxTokens), true
	case "output_length":
		m.Out, m.seen = d.count(0, MaxTokens), true
	case "messages", "input", "text_input":
		m.readMessages(d)
		m.seen = m.seen || m.messages != nil
	case "tools":
		m.readTools(d)
	case "hash_ids":
		m.Blocks, m.seen = d.blocks(), true
	default:
		return false
	}
	return true
}

func (m *mooncakeRow) check(d *decoder) {
	if m.In == absent && m.messages == nil {
		d.missing(d.recordLine, "input_length", "the prompt's length in tokens, or its `messages`")
	}
	if m.Out == absent {
		d.missing(d.recordLine, "output_length", "the reply's length in tokens")
	}
}

func (r *fileReader) addRow(m *mooncakeRow) {
	t := r.sessions[m.session]
	if t == nil {
		t = &Trace{ID: m.session, File: r.path, Line: r.recordLine, Scope: r.scope, Anchored: Known(m.Start), Lone: m.session == "", Streams: make([]Stream, 1)}
		if t.Lone {
			t.ID = fmt.Sprintf("%s:%d", r.stem, r.records)
		} else {
			if r.sessions == nil {
				r.sessions = map[string]*Trace{}
			}
			r.sessions[m.session] = t
		}
		if r.traces = append(r.traces, t); m.messages == nil {
			r.rows = append(r.rows, t)
		} else {
			t.Scope, t.BlockSize = 0, 1
		}
	}
	if (m.messages != nil) != (t.Scope == 0) {
		r.fail(r.recordLine, "messages", "session %q mixes real text with rows of lengths; use one kind", m.session)
		return
	}
	if m.messages != nil {
		r.conversation(t).add(&m.Request, &m.textRow, !r.opts.DropText)
	}
	requests := &t.Streams[0].Requests
	if !Known(m.Start) {
		m.Start = 0
		if n := len(*requests); n > 0 {
			m.Start = (*requests)[n-1].Start
			if Known(m.ThinkTime) {
				m.Start += m.ThinkTime
			}
		}
	}
	*requests = append(*requests, m.Request)
}

func (r *fileReader) conversation(t *Trace) *conversation {
	c := r.texts[t]
	if c == nil {
		if c = (&conversation{}); r.texts == nil {
			r.texts = map[*Trace]*conversation{}
		}
		if !t.Lone {
			r.texts[t] = c
		}
	}
	return c
}

// finishRows gives the file's Mooncake traces their block size, which the format does not state.
func (r *fileReader) finishRows() {
	var rows []lengths
	for _, t := range r.rows {
		for req := range t.All() {
			if n := req.IDs(); n > 0 {
				rows = append(rows, lengths{req.In, n})
			}
		}
	}
	size := r.opts.BlockSize
	if size == 0 {
		size = inferBlockSize(rows)
	}
	if fit, _ := fitting(rows, size); len(rows) > 0 && 2*fit <= len(rows) {
		p := Problem{File: r.path, Field: "hash_ids", Warning: r.opts.BlockSize > 0}
		p.Message = fmt.Sprintf("blocks of %d tokens fit the lengths of only %d of %d rows; ", size, fit, len(rows))
		if p.Warning {
			p.Message += "check --block-size"
		} else {
			p.Message += "no size fits better, so give the recorded one with --block-size"
		}
		r.problems = append(r.problems, p)
	}
	for _, t := range r.rows {
		t.BlockSize = size
	}
}

type lengths struct{ tokens, ids int }

// fitting counts the rows whose ids are their length in blocks, rounded either way, and those rounded up.
func fitting(rows []lengths, size int) (fit, ceiling int) {
	for _, row := range rows {
		if row.ids == (row.tokens+size-1)/size {
			fit, ceiling = fit+1, ceiling+1
		} else if row.ids == row.tokens/size {
			fit++
		}
	}
	return fit, ceiling
}

// inferBlockSize picks the size that fits the most rows. In a tie, Mooncake's own 512 and its rounding up
// come first, then powers of two.
func inferBlockSize(rows []lengths) int {
	sizes := []int{512}
	for size := 1; size <= 8192; size *= 2 {
		sizes = append(sizes, size)
	}
	best, bestFit := bestOf(rows, sizes)
	if 10*bestFit >= 9*len(rows) {
		return best
	}
	// Some other size, then. The row with the most ids bounds it most tightly.
	longest := slices.MaxFunc(rows, func(a, b lengths) int { return a.ids - b.ids })
	least := max(1, longest.tokens/(longest.ids+1))
	sizes = sizes[:0]
	for size := least; size < least+256; size++ {
		sizes = append(sizes, size)
	}
	// It must do clearly better, or with few rows some number would explain the odd one.
	if other, fit := bestOf(rows, sizes); fit > bestFit && 2*bestFit <= len(rows) || fit > bestFit+2 {
		return other
	}
	return best
}

func bestOf(rows []lengths, sizes []int) (best, bestFit int) {
	best, bestCeiling := sizes[0], 0
	for _, size := range sizes {
		if fit, ceiling := fitting(rows, size); fit > bestFit || fit == bestFit && ceiling > bestCeiling {
			best, bestFit, bestCeiling = size, fit, ceiling
		}
	}
	return best, bestFit
}
