package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"reprise/internal/textfile"
)

// fileReader turns one file into traces. A file is a sequence of JSON records, or one array of them;
// each record is a Weka trace, a Mooncake row or a row of real text.
type fileReader struct {
	*decoder
	source
	opts   Options
	stem   string
	scope  int // of its Mooncake ids
	traces []*Trace
	// rows are the Mooncake traces, and sessions finds those that have an id.
	rows     []*Trace
	sessions map[string]*Trace
	texts    map[*Trace]*conversation
	records  int
	stray    bool
}

func readFile(ctx context.Context, src source, scope int, opts Options) *fileReader {
	f, err := textfile.Open(src.path)
	if err != nil {
		return &fileReader{decoder: &decoder{problems: Problems{cannotRead(src.path, err)}}}
	}
	defer f.Close()
	var text io.Reader = f
	if f.HasPrefix("PAR1") {
		if text, err = openParquet(f.Raw()); err != nil {
			return &fileReader{decoder: &decoder{problems: Problems{cannotRead(src.path, err)}}}
		}
	}
	return readText(interruptible{ctx, text}, src, scope, opts)
}

// interruptible lets Ctrl-C end the reading of a large file.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}

func readText(text io.Reader, src source, scope int, opts Options) *fileReader {
	stem, format := splitName(filepath.Base(src.path))
	r := &fileReader{decoder: newDecoder(text, src.path), source: src, opts: opts, stem: stem, scope: scope}
	r.oneALine = format == ".jsonl" || format == ".ndjson"
	r.maxErrors = opts.MaxErrors
	r.readRecords()
	r.finishRows()
	if r.records == 0 && r.errors == 0 {
		r.problems = append(r.problems, Problem{File: r.path, Message: "the file is empty; remove it or get it again"})
	}
	r.release()
	r.sessions, r.texts = nil, nil
	return r
}

func (r *fileReader) readRecords() {
	if r.input.hasPrefix("version https://git-lfs") {
		r.fail(1, "", "this is a Git LFS pointer, not the traces; run `git lfs pull` in its repository")
		return
	}
	for !r.stray && r.errors < r.maxErrors {
		switch r.json.PeekKind() {
		case '[':
			r.array(r.readRecord)
		case 0:
			if _, r.err = r.json.ReadToken(); r.err == io.EOF {
				return
			}
			r.recordLine = 0
		default:
			r.readRecord()
		}
		if errors.Is(r.err, errStop) || r.err != nil && !r.reportAndResume() {
			break
		}
	}
	if r.errors >= r.maxErrors {
		r.problems = append(r.problems, Problem{File: r.path, Warning: true,
			Message: fmt.Sprintf("stopped reading after %d errors; there may be more", r.errors)})
	}
}

func (r *fileReader) readRecord() {
	weka, row := newWekaRecord(), newMooncakeRow()
	errorsBefore := r.errors
	r.records++
	r.recordLine = r.nextLine()
	if r.json.PeekKind() != '{' {
		r.skip()
	} else {
		r.object(func(name []byte) {
			if !weka.readField(r.decoder, name) && !row.readField(r.decoder, name) {
				r.skip()
			}
		})
	}
	switch {
	case r.err != nil:
	case weka.seen && (weka.hasRequests || !row.seen):
		if t := r.finishWeka(&weka); r.errors == errorsBefore && t != nil {
			r.traces = append(r.traces, t)
		}
	case row.seen:
		if row.check(r.decoder); r.errors == errorsBefore {
			r.addRow(&row)
		}
	case r.records == 1 && !r.named:
		r.stray, r.err, r.errors = true, errStop, 0
		r.problems = Problems{{File: r.path, Warning: true, Message: "passed over: it holds no Weka or Mooncake trace"}}
	default:
		r.fail(r.recordLine, "requests", "not a trace: a Weka trace has `requests`, and a row has `output_length` with `input_length` or `messages`")
	}
}
