package report

import (
	"fmt"
	"io"
	"strings"

	"reprise/internal/format"
	"reprise/internal/summary"
	"reprise/internal/textfile"
)

// markdownText leaves no markup, link or HTML to text from users or servers.
var markdownText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "$", `\$`, "~", `\~`)

func escaped(text string) string {
	words := strings.Fields(markdownText.Replace(textfile.Plain(text)))
	for i, word := range words { // inside a word, as in a cell's name, _ is no markup
		if strings.Trim(word, "_") != word {
			words[i] = strings.ReplaceAll(word, "_", `\_`)
		}
	}
	return strings.Join(words, " ")
}

// cellTable has a heading, and a row for each result.
func (r *Report) cellTable() [][]string {
	rows := [][]string{{"Cell", "Source", "Status", "Output tokens/s", "per GPU", "TTFT p50", "TTFT p90", "Tokens/s p90", "Hit rate", "Ideal", "Good", "Notes"}}
	for _, result := range r.Results {
		s := result.Summary
		if s == nil {
			s = &summary.Summary{}
		}
		note := result.Error
		if note == "" {
			note = strings.TrimSpace(findingCodes(s) + " " + labelText(s))
		}
		rows = append(rows, []string{result.Cell.Name, string(result.Source), string(result.Status), format.Maybe(s.Throughput.Output, format.Number), format.Maybe(perGPU(s).Output, format.Number),
			bounded(&s.TTFT, "p50"), bounded(&s.TTFT, "p90"), format.Maybe(s.Interactivity["p90"], format.Number),
			format.Maybe(s.Cache.HitRate, format.Percent), format.Maybe(s.Cache.IdealHitRate, format.Percent), format.Maybe(s.SLO.GoodShare, format.Percent), note})
	}
	return rows
}

func (r *Report) markdown(out io.Writer) error {
	var w strings.Builder
	table := func(heading string, rows [][]string) {
		fmt.Fprintf(&w, "\n## %s\n\n", heading)
		for i, row := range rows {
			for _, cell := range row {
				fmt.Fprintf(&w, "| %s ", escaped(strings.ToValidUTF8(cell[:min(len(cell), 400)], "")))
			}
			if w.WriteString("|\n"); i == 0 {
				w.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
	}
	w.WriteString("# reprise report\n\n")
	for _, sentence := range r.Words() {
		fmt.Fprintf(&w, "- %s\n", escaped(sentence))
	}
	table("Capacity", r.AnswerTable())
	if rows := r.ErrorTable(); rows != nil {
		table("Predictions against runs", rows)
	}
	table("Cells", r.cellTable())
	_, err := io.WriteString(out, w.String())
	return err
}

// Text writes the answer for a terminal.
func (r *Report) Text(out io.Writer) error {
	for _, sentence := range r.Words() {
		fmt.Fprintf(out, "\n%s\n", format.Wrap(textfile.Plain(sentence), 100, ""))
	}
	fmt.Fprintln(out)
	if rows := r.ErrorTable(); rows != nil {
		format.Columns(out, rows)
		fmt.Fprintln(out)
	}
	return format.Columns(out, r.AnswerTable())
}
