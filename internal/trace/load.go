package trace

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Options change how files are read. The zero value suits every public corpus.
type Options struct {
	// BlockSize is for files that do not state one. By default Mooncake's is inferred and Weka's is 64.
	BlockSize int
	// MaxErrors ends the reading of a file. The default is 20.
	MaxErrors int
}

// Load reads files and folder trees. It returns the warnings, or all errors as Problems.
func Load(ctx context.Context, paths []string, opts Options) (*Corpus, Problems, error) {
	corpus, problems := Read(ctx, paths, opts)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	errors, warnings := problems.Split()
	if len(errors) > 0 {
		return nil, nil, errors
	}
	return corpus, warnings, nil
}

// Read is Load that goes on after errors. The corpus holds the traces that have none.
func Read(ctx context.Context, paths []string, opts Options) (*Corpus, Problems) {
	opts.MaxErrors = cmp.Or(opts.MaxErrors, 20)
	files, problems := find(paths)
	results := make([]*fileReader, len(files))
	var group errgroup.Group
	group.SetLimit(min(8, runtime.GOMAXPROCS(0)))
	for i, f := range files {
		group.Go(func() error {
			results[i] = readFile(ctx, f, globalScope+1+i, opts)
			return nil
		})
	}
	_ = group.Wait() // a file's errors are in its result

	corpus := &Corpus{}
	for _, r := range results {
		corpus.Traces = append(corpus.Traces, r.traces...)
		problems = append(problems, r.problems...)
	}
	if errors, _ := problems.Split(); len(corpus.Traces) == 0 && len(errors) == 0 {
		problems = append(problems, Problem{File: strings.Join(paths, ", "),
			Message: "no traces here; give a Weka or Mooncake file (.json or .jsonl, also .gz or .zst) or a folder of them"})
	}
	numberRepeatedIDs(corpus.Traces)
	markShared(corpus.Traces)
	return corpus, problems
}

// numberRepeatedIDs keeps traces apart in the records: several public corpora have a trace_0001.
func numberRepeatedIDs(traces []*Trace) {
	seen := make(map[string]int, len(traces))
	for _, t := range traces {
		seen[t.ID]++
		if n := seen[t.ID]; n > 1 {
			t.ID = fmt.Sprintf("%s#%d", t.ID, n)
		}
	}
}
