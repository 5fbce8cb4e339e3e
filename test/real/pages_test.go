//go:build real

package real

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// step is a fenced block of a page, or a comment that tells the test to do what the page leaves to its reader.
// CONTRIBUTING.md lists the comments.
type step struct {
	line int
	// kind is the block's language, or pressCtrlC.
	kind, text string

	notRun, shortened, keepsRunning, numbersVary bool
	savedAs                                      string
}

const pressCtrlC = "Ctrl-C"

var testComment = regexp.MustCompile(`^<!-- (not run|test[a-z ]*): (.+) -->$`)

func parsePage(text string) (steps []step, err error) {
	var next step
	number := 0
	for line := range strings.Lines(text) {
		number++
		bare := strings.TrimSpace(line)
		language, isFence := strings.CutPrefix(bare, "```")
		comment := testComment.FindStringSubmatch(bare)
		isWhole := false
		switch {
		case next.kind != "" && !isFence:
			next.text += line
		case next.kind != "":
			isWhole = true
		case isFence && language == "":
			return nil, fmt.Errorf("line %d: give the block a language: sh for commands, or text for output", number)
		case isFence:
			next.kind = language
			next.line = number
		case comment != nil:
			if err := next.mark(comment[1], comment[2]); err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			next.line = number
			isWhole = next.kind != ""
		case bare != "" && next != step{}:
			return nil, fmt.Errorf("line %d: a comment for the test must stand right above its block", next.line)
		}
		if isWhole {
			steps = append(steps, next)
			next = step{}
		}
	}
	if next != (step{}) {
		return nil, fmt.Errorf("line %d: the page ends before this block does", next.line)
	}
	return steps, nil
}

func (s *step) mark(name, value string) error {
	file, isSaved := strings.CutPrefix(value, "saved as ")
	switch {
	case name == "not run":
		s.notRun = true
	case name == "test runs" || name == "test starts":
		s.kind = "sh"
		s.text = value
		s.keepsRunning = name == "test starts"
	case name == "test presses" && value == pressCtrlC:
		s.kind = pressCtrlC
	case name == "test" && value == "shortened":
		s.shortened = true
	case name == "test" && value == "keeps running":
		s.keepsRunning = true
	case name == "test" && value == "numbers vary":
		s.numbersVary = true
	case name == "test" && isSaved:
		s.savedAs = file
	default:
		return fmt.Errorf("the test does not know the comment %q", name+": "+value)
	}
	return nil
}

// figure also takes what changes with a number's size or certainty: its unit of time or bytes, and a lower bound's
// sign. Digits inside a name, as in tp4 or p90, are no figure.
var figure = regexp.MustCompile(`(>= ?|[+-])?\b\d([\d,.]*\d)?[kM]?( (ms|s|min|[kKMG]i?B)\b)?`)

// missing returns the first part of the shown text that was not printed, or nothing if all were, in their order.
// "..." stands for anything, and one stretch of white space is as good as another.
func missing(shown, printed string, numbersVary bool) string {
	plain := func(text string) string {
		text = strings.Join(strings.Fields(text), " ")
		if numbersVary {
			return figure.ReplaceAllString(text, "#")
		}
		return text
	}
	// The spaces keep a part from matching inside a longer word or number.
	rest := " " + plain(printed) + " "
	for part := range strings.SplitSeq(shown, "...") {
		if plain(part) == "" {
			continue
		}
		_, after, found := strings.Cut(rest, " "+plain(part)+" ")
		if !found {
			return strings.TrimSpace(part)
		}
		rest = " " + after
	}
	return ""
}

func TestShownOutputIsHeldAgainstThePrinted(t *testing.T) {
	const printed = "Users  128\nTTFT p90  838 ms\nSLO met\n"
	for _, c := range []struct {
		shown       string
		numbersVary bool
		want        string
	}{
		{"Users 128\n...\nSLO met\n", false, ""},
		{"Users 12\n...\n", false, "Users 12"},
		{"Users 128\nSLO met\n", false, "Users 128\nSLO met"},
		{"SLO met\n...\nUsers 128\n", false, "Users 128"},
		{"TTFT p90 >= 1.2 s\n", false, "TTFT p90 >= 1.2 s"},
		{"TTFT p90 >= 1.2 s\n", true, ""},
		{"TTFT p50 838 ms\n", true, "TTFT p50 838 ms"},
		{"SLO missed\n", true, "SLO missed"},
	} {
		if got := missing(c.shown, printed, c.numbersVary); got != c.want {
			t.Errorf("%q: %q is missing, want %q", c.shown, got, c.want)
		}
	}
}
