package report

import (
	"slices"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/summary"
)

// table is what the terminal, the page and Markdown all show. A nil table is one with nothing to show.
type table struct {
	Heading []string `json:"heading"`
	Rows    []row    `json:"rows"`
	// Terms explain the words that first stand in it.
	Terms []term `json:"terms"`
}

type row struct {
	Fields []field `json:"fields"`
	// Link is what a click on the first field opens on the page.
	Link string `json:"link,omitzero"`
	// Key names a row without a link, so that the reader's prices can make it the best.
	Key        string `json:"key,omitzero"`
	IsBest     bool   `json:"is_best,omitzero"`
	IsUnusable bool   `json:"is_unusable,omitzero"`
}

// field has the text that is shown, and the value by which the page sorts it. Words have no value.
type field struct {
	Text  string   `json:"text"`
	Value *float64 `json:"value,omitzero"`
	// Cost is set for an amount of money whose price is not known, and which the page's reader can supply.
	Cost *answer.Charge `json:"cost,omitzero"`
}

func words(text string) field { return field{Text: text} }

func figure(value *float64, write func(float64) string) field {
	return field{Text: format.Maybe(value, write), Value: value}
}

func count(n int) field { return field{Text: format.Count(n), Value: new(float64(n))} }

// countIfKnown takes 0 for a count that is not known.
func countIfKnown(n int) field {
	if n == 0 {
		return words(format.Unknown)
	}
	return count(n)
}

// latency marks a figure that is only a lower bound.
func latency(d *summary.Distribution, percentile string) field {
	f := figure(d.At(percentile), format.Latency)
	if slices.Contains(d.LowerBounds, percentile) {
		f.Text = ">=" + f.Text
	}
	return f
}

func (f field) isEmpty() bool { return f.Text == "" || f.Text == format.Unknown }

func (t *table) add(fields ...field) { t.Rows = append(t.Rows, row{Fields: fields}) }

// orNil is nil for a table without rows.
func (t *table) orNil() *table {
	if len(t.Rows) == 0 {
		return nil
	}
	return t
}

// without leaves out some columns.
func (t *table) without(headings ...string) *table {
	if t == nil {
		return nil
	}
	rest := &table{Heading: slices.Clone(t.Heading), Rows: slices.Clone(t.Rows)}
	for _, heading := range headings {
		if at := slices.Index(rest.Heading, heading); at >= 0 {
			rest.Heading = slices.Delete(rest.Heading, at, at+1)
			for i, r := range rest.Rows {
				rest.Rows[i].Fields = slices.Concat(r.Fields[:at], r.Fields[at+1:])
			}
		}
	}
	return rest
}

// texts has the heading and then each row. It leaves out the columns in which nothing is known, as the page does.
func (t *table) texts() [][]string {
	if t == nil {
		return nil
	}
	lines := make([][]string, 1+len(t.Rows))
	for column, heading := range t.Heading {
		if !slices.ContainsFunc(t.Rows, func(r row) bool { return !r.Fields[column].isEmpty() }) {
			continue
		}
		lines[0] = append(lines[0], heading)
		for i, r := range t.Rows {
			lines[1+i] = append(lines[1+i], r.Fields[column].Text)
		}
	}
	return lines
}
