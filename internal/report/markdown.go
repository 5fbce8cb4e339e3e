package report

import (
	"fmt"
	"io"
	"strings"

	"reprise/internal/base/forward"
	"reprise/internal/base/textfile"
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

// document is Markdown. All text that goes into it is escaped, and loses the folders of its paths.
type document struct {
	strings.Builder
	paths *forward.Paths
}

func (d *document) text(text string) string { return escaped(d.paths.Hide(text)) }

func (d *document) heading(level int, text string) {
	fmt.Fprintf(d, "%s %s\n\n", strings.Repeat("#", level), d.text(text))
}

func (d *document) paragraph(text string) {
	if text != "" {
		fmt.Fprintf(d, "%s\n\n", d.text(text))
	}
}

// list has a bold lead before each item's text.
func (d *document) list(items [][2]string) {
	for _, item := range items {
		fmt.Fprintf(d, "- **%s:** %s\n", d.text(item[0]), d.text(item[1]))
	}
	d.WriteString("\n")
}

func (d *document) findings(all []finding) {
	if len(all) == 0 {
		return
	}
	d.heading(2, "Findings")
	for _, f := range all {
		title := d.text(f.Title)
		fmt.Fprintf(d, "- **%s**%s\n", title, strings.TrimPrefix(d.text(f.Text), title))
	}
	d.WriteString("\n")
}

func (d *document) table(heading string, t *table) {
	if t != nil {
		d.heading(2, heading)
	}
	d.rows(t)
}

func (d *document) rows(t *table) {
	if t == nil {
		return
	}
	const longestField = 400
	for i, line := range t.texts() {
		for _, text := range line {
			fmt.Fprintf(d, "| %s ", d.text(shortened(text, longestField)))
		}
		d.WriteString("|\n")
		if i == 0 {
			d.WriteString(strings.Repeat("|---", len(line)) + "|\n")
		}
	}
	d.WriteString("\n")
	d.paragraph(termsText(t.Terms))
}

func (d *document) brief(b brief) {
	if label := briefLabel(b.Source, b.Name); label != "" {
		d.heading(2, "The answer ("+label+")")
	}
	items := [][2]string{{"Workload", b.Workload}}
	for _, p := range b.Points {
		items = append(items, [2]string{p.Topic, p.Text})
	}
	d.list(items)
	d.paragraph(termsText(b.Terms))
}

func (d *document) overview(o overview) {
	d.heading(1, o.Title)
	for _, caveat := range o.Caveats {
		d.paragraph(caveat)
	}
	for _, b := range o.Briefs {
		d.brief(b)
	}
	d.table("Capacity", o.Answer)
	if len(o.Days) > 0 {
		d.heading(2, overTimeHeading)
	}
	for _, b := range o.Days {
		d.paragraph(b.Text)
		d.rows(b.Table)
	}
	for _, s := range o.Details {
		d.paragraph(s.Text)
		if s.Command != "" {
			fmt.Fprintf(d, "    %s\n\n", d.paths.Hide(strings.Join(s.commandLines(), "\n    ")))
		}
	}
	d.table("The race", o.Race)
	d.table("History", o.History)
	d.table("Predictions against runs", o.Checks)
	for _, b := range o.Besides {
		d.heading(2, besideHeading)
		d.paragraph(b.Text)
		d.rows(b.Table)
	}
	d.table("AgentX", o.Scenario)
	d.table("Cells", o.Cells)
}

func (d *document) run(a runAnswer) {
	d.heading(1, a.Title)
	d.brief(a.Brief)
	d.findings(a.Findings)
	d.table(overTimeHeading, a.Periods)
	d.table("Latency", a.Latency)
	d.table("Errors", a.Errors)
	d.table("Workers", a.Workers)
	d.heading(2, "The run")
	d.list(a.Facts)
}

func (r *Report) markdown(w io.Writer) error {
	d := document{paths: r.paths()}
	if r.Lone != nil {
		d.run(r.runAnswer(r.Lone))
	} else {
		d.overview(r.overview())
	}
	_, err := io.WriteString(w, strings.TrimSuffix(d.String(), "\n"))
	return err
}
