// Package report shows summaries to people.
package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"reprise/internal/record"
)

// unknown stands for null.
const unknown = "-"

// Count groups thousands.
func Count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Number keeps three significant digits, or all the whole ones.
func Number(v float64) string {
	if v == 0 || math.Abs(v) >= 99.95 {
		return Count(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'f', min(4, 2-int(math.Floor(math.Log10(math.Abs(v))))), 64)
}

// Latency writes milliseconds in the unit that suits them.
func Latency(ms float64) string {
	if ms >= 999.5 {
		return Number(ms/1000) + " s"
	}
	return Number(ms) + " ms"
}

// Percent writes a share.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Clock writes seconds as 1h05m, 12m30s or 45s.
func Clock(seconds float64) string {
	switch s := int(math.Round(min(max(0, seconds), 1e9))); {
	case s >= 3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	case s >= 60:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case seconds < 10 && seconds > 0:
		return strconv.FormatFloat(math.Round(seconds*10)/10, 'f', -1, 64) + "s"
	default:
		return fmt.Sprintf("%ds", s)
	}
}

// show formats a value that may be null.
func show(v *float64, format func(float64) string) string {
	if v == nil {
		return unknown
	}
	return format(*v)
}

// Plural counts things with a regular plural.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// wrap breaks text into lines of at most width, all but the first indented.
func wrap(text string, width int, indent string) string {
	var out strings.Builder
	column := 0
	for word := range strings.FieldsSeq(text) {
		if column > 0 && column+1+len(word) > width {
			out.WriteString("\n" + indent)
			column = 0
		} else if column > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += len(word)
	}
	return out.String()
}

// sourceNote marks figures that were not measured here on a real server.
func sourceNote(source record.Source) string {
	switch source {
	case record.Simulated:
		return "SIMULATED: a model of a server, not a measurement"
	case record.Predicted:
		return "PREDICTED: no server ran"
	case record.Imported:
		return "IMPORTED: measured by another tool"
	}
	return ""
}
