package report

import (
	"strings"

	"reprise/internal/store"
	"reprise/internal/summary"
)

// finding is one as the page and Markdown show it.
type finding struct {
	Severity summary.Severity `json:"severity"`
	Title    string           `json:"title"`
	// Text opens with the title, which is set in bold.
	Text string `json:"text"`
}

// newFinding does not repeat a title with which the message opens.
func newFinding(severity summary.Severity, title, message string) finding {
	if !strings.HasPrefix(message, title) {
		message = title + ". " + message
	}
	return finding{severity, title, message}
}

func findingsOf(s *summary.Summary) []finding {
	var list []finding
	for _, f := range s.Verdict.Findings {
		list = append(list, newFinding(f.Severity, s.Title(f.Code), f.Message))
	}
	return list
}

// concerns has a sentence for each finding that is more than a note.
func concerns(s *summary.Summary) string {
	var sentences []string
	for _, f := range s.Verdict.Findings {
		if f.Severity != summary.Info && f.Code != summary.Imported {
			sentences = append(sentences, s.Title(f.Code)+".")
		}
	}
	return strings.Join(sentences, " ")
}

// faultText says why a run is invalid. Its gravest finding is often the cause of the others.
func faultText(s *summary.Summary) string {
	if s.Verdict.Valid || len(s.Verdict.Findings) == 0 {
		return ""
	}
	return s.Verdict.Findings[0].Message
}

var errorKinds = map[store.Kind]string{
	store.KindConnection:  "No reply",
	store.KindClient:      "The load generator ran out of connections",
	store.KindHTTP:        "Refused by the server",
	store.KindOverflow:    "Too long for the model",
	store.KindStreamError: "Error during the reply",
	store.KindTruncated:   "Reply cut off",
	store.KindProtocol:    "Reply not readable",
	store.KindFirstToken:  "No first token in time",
	store.KindStall:       "Reply stalled",
	store.KindGrace:       "Unfinished when the run ended",
	store.KindInterrupted: "Interrupted",
}
