package report

import (
	"fmt"
	"io"
	"strings"

	"reprise/internal/textfile"
)

// markdownText leaves no markup, link or HTML to text from users or servers.
var markdownText = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;",
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "$", `\$`, "~", `\~`,
)

func escaped(text string) string {
	words := strings.Fields(markdownText.Replace(textfile.Plain(text)))
	for i, word := range words { // inside a word, as in a cell's name, _ is no markup
		if strings.Trim(word, "_") != word {
			words[i] = strings.ReplaceAll(word, "_", `\_`)
		}
	}
	return strings.Join(words, " ")
}

func markdownTable(w *strings.Builder, heading string, rows [][]string) {
	const longestCell = 400
	for i, row := range rows {
		if i == 0 {
			fmt.Fprintf(w, "\n## %s\n\n", heading)
		}
		for _, cell := range row {
			fmt.Fprintf(w, "| %s ", escaped(strings.ToValidUTF8(cell[:min(len(cell), longestCell)], "")))
		}
		w.WriteString("|\n")
		if i == 0 {
			w.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
}

func (r *Report) markdown(out io.Writer) error {
	var w strings.Builder
	w.WriteString("# reprise report\n\n")
	for _, s := range r.statements() {
		fmt.Fprintf(&w, "- %s\n", escaped(s.String()))
	}
	markdownTable(&w, "Capacity", r.answerTable())
	markdownTable(&w, "Predictions against runs", r.checkTable())
	markdownTable(&w, "AgentX", r.scenarioTable())
	markdownTable(&w, "Cells", r.cellTable())
	_, err := io.WriteString(out, w.String())
	return err
}
