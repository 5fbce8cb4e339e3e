package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"reprise/internal/format"
	"reprise/internal/record"
	"reprise/internal/replay"
)

// plainEvery is the time between lines where there is no terminal, as in a log.
const plainEvery = 10 * time.Second

// statusLine redraws one line on a terminal, and elsewhere prints it now and then. It writes in the
// background: a terminal that is paused, or a full pipe, must not hold up a run.
type statusLine struct {
	file  *os.File // the terminal, if it is one
	queue *record.Queue[string]
	last  time.Time
}

func newStatusLine(w io.Writer) *statusLine {
	l := &statusLine{}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		l.file = f
	}
	l.queue = record.NewQueue(func(texts []string) error {
		_, err := io.WriteString(w, strings.Join(texts, ""))
		return err
	})
	return l
}

// quiet holds back the first plain line, so that a short task prints none.
func (l *statusLine) quiet() { l.last = time.Now() }

func (l *statusLine) show(text string) {
	if l.file != nil {
		if width, _, err := term.GetSize(int(l.file.Fd())); err == nil && width > 1 && len(text) >= width {
			text = text[:width-1] // a line that wraps cannot be redrawn
		}
		l.queue.Add("\r\x1b[K" + text)
	} else if time.Since(l.last) >= plainEvery-plainEvery/100 {
		l.last = time.Now()
		l.queue.Add(text + "\n")
	}
}

// interrupt writes whole lines above the status.
func (l *statusLine) interrupt(lines string) {
	if l.file != nil {
		lines = "\r\x1b[K" + lines
	}
	l.queue.Add(lines)
}

// clear ends the line's use.
func (l *statusLine) clear() {
	if l.file != nil {
		l.queue.Add("\r\x1b[K")
	}
	_ = l.queue.Close() // progress that could not be shown is no loss
}

// progressText puts first what matters most, as a narrow terminal cuts the end.
func progressText(s replay.Status, users int) string {
	var parts []string
	add := func(known bool, format string, args ...any) {
		if known {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	switch {
	case s.Total > 0:
		add(true, "%d/%d", s.Done, s.Total)
		add(s.Done > 0, "~%s left", format.Clock(s.Elapsed*float64(s.Total-s.Done)/float64(s.Done)))
	case math.IsNaN(s.Left):
		add(true, "%s %s", s.Stage, format.Clock(s.Elapsed))
	case s.Stage == "measuring":
		add(true, "%s left", format.Clock(s.Left))
	default:
		add(true, "%s %s left", s.Stage, format.Clock(s.Left))
	}
	add(users > 0, "%s", format.Plural(users, "user"))
	add(true, "%d in flight", s.InFlight)
	add(true, "%s", format.Plural(s.Errors, "error"))
	add(!math.IsNaN(s.TTFT), "TTFT %s", format.Latency(s.TTFT))
	add(!math.IsNaN(s.OutputRate), "%.0f tok/s", s.OutputRate)
	add(!math.IsNaN(s.HitRate), "hit %.0f%%", 100*s.HitRate)
	return strings.Join(parts, "  ")
}
