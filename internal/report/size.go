package report

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"reprise/internal/answer"
	"reprise/internal/answer/size"
	"reprise/internal/base/format"
	"reprise/internal/base/forward"
	"reprise/internal/base/textfile"
	"reprise/internal/deploy"
)

// The files of a sizing.
const (
	sizePage    = "size.html"
	sizeFile    = "size.json"
	confirmFile = "confirm.yaml"
)

// Size shows a sizing.
type Size struct{ *size.Result }

// Write puts the page, the JSON and the sweep file into a directory.
func (s Size) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := forward.New(s.localPaths()...).WriteJSON(filepath.Join(dir, sizeFile), s.File()); err != nil {
		return err
	}
	if err := textfile.Write(filepath.Join(dir, sizePage), s.page); err != nil {
		return err
	}
	confirm := filepath.Join(dir, confirmFile)
	if s.Confirm == nil {
		_ = os.Remove(confirm) // if there is an earlier answer's, it must not stand beside this one
		return nil
	}
	return textfile.Write(confirm, func(w io.Writer) error {
		_, err := w.Write(s.Confirm)
		return err
	})
}

// Print shows what fits one screen, and leaves the rest to the page. The directory is empty if nothing was written.
func (s Size) Print(w io.Writer, dir string) error {
	var p terminal
	for _, text := range s.opening() {
		p.paragraph(text)
	}
	if len(s.Options) == 0 {
		p.list("What fell out:", s.reasons())
	} else {
		s.printFleet(&p)
	}
	switch {
	case s.Unstartable != nil:
		p.paragraph(s.confirmText(""))
	case s.Confirm != nil && dir != "":
		p.paragraph(s.confirmText(filepath.Join(dir, confirmFile)))
	case s.Confirm != nil:
		p.paragraph("With --out DIR, you also get a page with all options and assumptions, and a sweep to confirm this.")
	}
	if dir != "" {
		fmt.Fprintf(&p, "Page: %s\n", textfile.Plain(filepath.Join(dir, sizePage)))
	}
	return p.writeTo(w)
}

// runnersUp is how many options the terminal shows.
const runnersUp = 4

func (s Size) printFleet(p *terminal) {
	run := s.Options[0].Loaded
	p.WriteString("\n")
	for _, row := range [][2]string{
		{"Run", s.fleetText()},
		{"Cost", s.costText()},
		{"An API", s.billText()},
		{"Offload", s.savingText()},
		{"Growth", s.activityText()},
		{"Load", sentences(s.peakText(), s.usageText(), s.syntheticText())},
		{"Assumed", fmt.Sprintf("The SLO is %s. The replay has %s. %s", sloText(s.SLO), workloadText(&run.Workload), notApart)},
	} {
		if row[1] != "" {
			p.row(row[0], "%s", row[1])
		}
	}
	p.table(cmp.Or(s.modelTable(), s.shortTable()))
}

// confirmText offers a profile first, unless the best option rests on one.
func (s Size) confirmText(file string) string {
	if s.Unstartable != nil {
		const text = "reprise cannot start the best option, so it offers no sweep to confirm it (%s). " +
			"Start that server yourself, measure it with `reprise sweep run --url`, and give those runs to --calibrate."
		return fmt.Sprintf(text, sentences(s.Unstartable.Error()))
	}
	if p := s.Options[0].At.Prediction; p == nil || p.Evidence == deploy.SameServer {
		const text = "To confirm it under load, run `reprise sweep run %s --out measured` (%s GPU-hours), and ask again " +
			"with `--calibrate measured`."
		return fmt.Sprintf(text, file, format.Number(s.ConfirmHours.Runs))
	}
	const text = "To confirm it, run `reprise sweep run %s --profile --out measured` (%s GPU-hours), and ask again with " +
		"`--calibrate measured`. Without --profile, it is measured under load (%s GPU-hours)."
	return fmt.Sprintf(text, file, format.Number(s.ConfirmHours.Profile), format.Number(s.ConfirmHours.Runs))
}

func (s Size) reasons() []string { return size.Reasons(s.Excluded, len(s.Settings.Model) > 1) }

// optionName leaves out the model where there is only one.
func (s Size) optionName(o *answer.Option) string {
	model := ""
	if len(s.Settings.Model) > 1 {
		model = o.Model
	}
	return format.List(model, o.Hardware, o.Layout(), o.Offload.Words())
}

// shortTable has the first options, in as many columns as a terminal holds.
func (s Size) shortTable() *table {
	t := &table{Heading: []string{"Replica", "Source", "GPUs", "Nodes", "Tokens/s", s.Settings.Currency + "/month", "In whole nodes"}}
	options := s.Options[:min(runnersUp, len(s.Options))]
	isMixed := slices.ContainsFunc(options, func(o *answer.Option) bool { return o.At.Source != options[0].At.Source })
	for _, o := range options {
		source, whole := words(""), words("")
		if isMixed {
			source = words(string(o.At.Source))
		}
		if !s.Demand.WholeNodes {
			whole = figure(o.Whole.PerMonth, format.Number)
		}
		t.add(words(s.optionName(o)), source, count(o.Paid.GPUs), count(o.Nodes),
			figure(o.Loaded.Interactivity["p50"], format.Number), figure(o.Paid.PerMonth, format.Number), whole)
	}
	return t
}

func (s Size) level(level int) field {
	if s.Settings.SizesPeak() {
		return field{Text: fmt.Sprint(size.TimesThePeak(level)), Value: new(size.TimesThePeak(level))}
	}
	return count(level)
}

// skips is empty for an option that serves the workload.
func skips(o *answer.Option) field {
	if share := o.At.Workload.SkippedShare; share != nil && *share > size.MostSkipped {
		return figure(share, format.Percent)
	}
	return words("")
}

// modelTable has each model's best fleet, and is nil for a single model.
func (s Size) modelTable() *table {
	if len(s.Models) < 2 || len(s.Options) == 0 {
		return nil
	}
	t := &table{Heading: []string{"Model", "Too long", "Best fleet", s.Settings.Currency + "/month"}}
	for _, m := range s.Models {
		key, fleet, amount := "", "none meets the SLO", (*float64)(nil)
		if m.Best != nil {
			key = s.optionName(m.Best)
			fleet, amount = format.List(gpusText(m.Best), m.Best.Layout(), m.Best.Offload.Words()), m.Best.Paid.PerMonth
		} else if !m.IsRanked {
			fleet = "not ranked"
		}
		t.Rows = append(t.Rows, row{Key: key, IsBest: m.Best == s.Options[0], Fields: []field{
			words(m.Name), figure(&m.Skipped, format.Percent), words(fleet), figure(amount, format.Number),
		}})
	}
	return t
}
