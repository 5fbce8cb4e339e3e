package trace

import (
	"bufio"
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// input counts the lines that the JSON decoder has taken, and keeps it from buffering without end.
//
// It also ends each read after the name of a list of ids, so that takeList can keep the list from the decoder.
// Checking those lists again and again would be four fifths of the time that reading takes.
type input struct {
	*bufio.Reader
	json     *jsontext.Decoder
	newlines int
	// standIn is given to the decoder in the place of a list that was taken.
	standIn string
	list    []byte
}

var idsName = []byte(`"hash_ids"`)

func (in *input) Read(p []byte) (int, error) {
	if in.standIn != "" {
		n := copy(p, in.standIn)
		in.standIn = in.standIn[n:]
		return n, nil
	}
	if len(in.json.UnreadBuffer()) > maxValueBytes {
		return 0, errTooLarge
	}
	if _, err := in.Peek(1); err != nil {
		return 0, err
	}
	text, _ := in.Peek(min(len(p), in.Buffered()))
	if i := bytes.Index(text, idsName); i >= 0 {
		text = text[:i+len(idsName)]
	}
	in.newlines += countLines(text)
	return in.Discard(copy(p, text))
}

// takeList reads the list after the name that the decoder has just read, if parse finds no fault in it.
// The decoder then gets an empty list. Otherwise it gets the text as it is, and words the error.
func (in *input) takeList(parse func(list []byte) (ok bool)) bool {
	if len(in.json.UnreadBuffer()) > 0 {
		return false
	}
	head, _ := in.Peek(4)
	start := bytes.IndexByte(head, '[')
	if start < 0 || string(bytes.Trim(head[:start], " ")) != ":" {
		return false
	}
	in.list = in.list[:0]
	err := bufio.ErrBufferFull
	for err == bufio.ErrBufferFull && len(in.list) <= maxValueBytes {
		var part []byte
		part, err = in.ReadSlice(']')
		in.list = append(in.list, part...)
	}
	if err == nil && len(in.list) <= maxValueBytes && parse(in.list[start:]) {
		in.standIn, in.newlines = ":[]", in.newlines+countLines(in.list)
		return true
	}
	var rest io.Reader = in.Reader
	if err != nil && err != bufio.ErrBufferFull {
		rest = failing{err}
	}
	in.Reader, in.list = bufio.NewReader(io.MultiReader(bytes.NewReader(in.list), rest)), nil
	return false
}

// failing repeats an error that was met while reading ahead.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func (in *input) hasPrefix(prefix string) bool {
	head, _ := in.Peek(len(prefix))
	return string(head) == prefix
}

func countLines(b []byte) int { return bytes.Count(b, []byte{'\n'}) }
