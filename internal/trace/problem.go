package trace

import (
	"fmt"
	"strings"
)

// Problem is something wrong, or odd, at one place in a trace file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitzero"`
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
	// Warning says that the traces replay all the same.
	Warning bool `json:"-"`
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += fmt.Sprintf(": line %d", p.Line)
	}
	if p.Field != "" {
		place += ": " + p.Field
	}
	return place + ": " + p.Message
}

// Problems is an error that lists the first few of them.
type Problems []Problem

func (list Problems) Error() string {
	const shown = 5
	var lines []string
	for _, p := range list[:min(shown, len(list))] {
		lines = append(lines, p.String())
	}
	if len(list) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(list)-shown))
	}
	return strings.Join(lines, "\n")
}

// Split separates errors from warnings.
func (list Problems) Split() (errors, warnings Problems) {
	for _, p := range list {
		if p.Warning {
			warnings = append(warnings, p)
		} else {
			errors = append(errors, p)
		}
	}
	return errors, warnings
}
