// Package logs reads the files in which people hold their traffic: LiteLLM's log, rows of request bodies,
// OpenTelemetry spans, the transcripts of Claude Code and Codex, and the journal of the proxy.
//
// Each row is known by its fields, so one file may mix formats. No message quotes a row.
package logs

import (
	"context"
	"errors"
	"fmt"
	"io"

	"reprise/internal/textfile"
	"reprise/internal/trace"
	"reprise/internal/traffic"
)

// Format names a kind of row.
type Format string

// The formats, as they are reported.
const (
	LiteLLM    Format = "litellm"
	Requests   Format = "requests"
	Spans      Format = "opentelemetry"
	ClaudeCode Format = "claude_code"
	Codex      Format = "codex"
	Journal    Format = "journal"
)

// maxNamed limits the bad rows that are named. All are counted.
const maxNamed = 100

// Result says what was read.
type Result struct {
	Files int            `json:"files"`
	Rows  map[Format]int `json:"rows"`
	// BadRows were left out, and Problems names the first of them.
	BadRows  int            `json:"bad_rows"`
	Problems trace.Problems `json:"problems"`
	// ShortReplies were recorded with far fewer tokens than their text must have.
	ShortReplies int `json:"replies_counted_too_short"`
	// PassedOver are the files in a folder that hold no traffic.
	PassedOver trace.Problems `json:"passed_over"`
}

// Read adds the traffic in files and folder trees to a log. It goes on after a bad row, and fails for a file that
// it cannot read to its end.
func Read(ctx context.Context, paths []string, log *traffic.Log) (*Result, error) {
	files, problems := trace.Find(paths)
	failures, passedOver := problems.Split()
	if len(failures) > 0 {
		return nil, failures
	}
	r := newReader(log)
	r.PassedOver = passedOver
	for _, file := range files {
		text, err := textfile.Open(file.Path)
		if err != nil {
			return nil, trace.Problems{trace.CannotRead(file.Path, err)}
		}
		err = r.readFile(textfile.ReadUntil(ctx, text), file)
		text.Close()
		if err != nil {
			return nil, err
		}
	}
	return &r.Result, nil
}

// reader has what lasts from file to file.
type reader struct {
	Result
	log *traffic.Log
	// codexSessions has the session of each thread of Codex.
	codexSessions map[string]string
}

func newReader(log *traffic.Log) *reader {
	return &reader{Result: Result{Rows: map[Format]int{}}, log: log, codexSessions: map[string]string{}}
}

// fileReader has what lasts from row to row.
type fileReader struct {
	*reader
	path string
	line int
	// known counts the rows of a known format, and bad those that are left out.
	known, bad int
	problems   trace.Problems
	claude     claudeFile
	codex      codexFile
}

func (r *reader) readFile(text io.Reader, file trace.Source) error {
	f := &fileReader{reader: r, path: file.Path}
	for rows := newRows(text); ; {
		row, line, err := rows.next()
		f.line = line
		if err == io.EOF {
			break
		}
		switch {
		case err == nil:
			f.readRow(row)
		case errors.As(err, &badRow{}):
			f.reject(&fault{message: err.Error()})
		case errors.Is(err, errTooLarge):
			return trace.Problems{{File: f.path, Line: line, Message: err.Error()}}
		default:
			message := fmt.Sprintf("cannot read on: %v; the file is damaged or cut off, so get it again", err)
			return trace.Problems{{File: f.path, Line: line, Message: message}}
		}
	}
	f.finishClaude()
	switch {
	case f.known > 0:
		r.Files++
		r.BadRows += f.bad
		r.Problems = append(r.Problems, f.problems[:min(len(f.problems), maxNamed-len(r.Problems))]...)
	case file.Named && f.bad > 0:
		return f.problems[:1]
	default:
		r.PassedOver = append(r.PassedOver, trace.Problem{File: f.path, Message: "passed over: it holds no traffic"})
	}
	return nil
}

// formats are tried in order.
var formats = []struct {
	name    Format
	matches func(*object) bool
	read    func(*fileReader, *object)
}{
	{Journal, isJournal, (*fileReader).readJournal},
	{LiteLLM, isLiteLLM, (*fileReader).readLiteLLM},
	{Spans, isSpans, (*fileReader).readSpans},
	{Codex, isCodex, (*fileReader).readCodex},
	{ClaudeCode, isClaude, (*fileReader).readClaude},
	{Requests, isRequest, (*fileReader).readRequest},
}

func (f *fileReader) readRow(row *object) {
	if row.has("output_length") || row.has("requests") {
		f.reject(&fault{message: "this is a trace already; give it to `reprise run --traces` as it is"})
		return
	}
	for _, format := range formats {
		if format.matches(row) {
			f.known++
			f.Rows[format.name]++
			format.read(f, row)
			f.reject(row.fault)
			return
		}
	}
	// Each release of Claude Code brings new kinds of rows, which hold no request.
	if !row.has("type") || f.claude.agents == nil {
		f.reject(&fault{message: "not a row that reprise knows; `reprise traces import --help` lists the formats"})
	}
}

// reject leaves out the present row, or a span in it. It does nothing without a fault.
func (f *fileReader) reject(why *fault) {
	if why == nil {
		return
	}
	f.bad++
	if len(f.problems) < maxNamed {
		f.problems = append(f.problems, trace.Problem{File: f.path, Line: f.line, Field: why.field, Message: why.message})
	}
}

// add stores the call of a row, unless the row is bad or there is a reason to skip the call.
func (f *fileReader) add(row *object, call traffic.Call, skip traffic.Reason) {
	switch {
	case row.fault != nil:
	case skip != "":
		f.log.Skip(skip)
	default:
		f.log.Add(call)
	}
}

func isJournal(row *object) bool { return row.has(traffic.JournalField) }

func (f *fileReader) readJournal(row *object) {
	if err := f.log.Recover(row.raw); err != nil {
		row.fail("", err.Error())
	}
}
