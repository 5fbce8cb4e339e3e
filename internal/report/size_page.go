package report

import (
	"fmt"
	"io"
	"slices"

	"reprise/internal/answer"
	"reprise/internal/answer/size"
	"reprise/internal/base/format"
	"reprise/internal/store"
)

// sizeData is what web/size.js draws.
type sizeData struct {
	Note    string    `json:"note"`
	Prices  priceData `json:"prices"`
	Caveats []string  `json:"caveats"`
	// Brief and Table are null if nothing meets any SLO.
	Brief *brief `json:"brief"`
	Table *table `json:"table"`
	// Models is null unless there are several.
	Models *table `json:"models"`
	// CostLabel follows the currency, and says what the options' costs are.
	CostLabel string       `json:"cost_label"`
	Options   []optionData `json:"options"`
	Reasons   []string     `json:"reasons"`
	// Purchases begin with that for the given prices. The others are for the picks of the brief.
	Purchases []purchaseData `json:"purchases"`
}

type optionData struct {
	// Key is its name.
	Key    string     `json:"key"`
	IsBest bool       `json:"is_best"`
	Fleet  size.Entry `json:"fleet"`
	// GPUs and Cost are those that it is ranked by.
	GPUs int           `json:"gpus"`
	Cost answer.Charge `json:"cost"`
}

// purchaseData is what the page says of the best option outside the brief.
type purchaseData struct {
	Key         string   `json:"key"`
	Title       string   `json:"title"`
	Confirm     []string `json:"confirm"`
	Assumptions []string `json:"assumptions"`
}

func (s Size) page(w io.Writer) error {
	data := sizeData{
		Note:      sourceNotes[store.Predicted],
		Prices:    pricesOf(s.Demand.Prices, s.Settings.Currency),
		Caveats:   s.opening(),
		CostLabel: "a month" + s.forEach(),
		Models:    s.modelTable(),
		Reasons:   s.reasons(),
		Purchases: []purchaseData{{Title: fmt.Sprintf("%s on %s", s.who(), format.List(s.Settings.Model...))}},
	}
	if len(s.Options) > 0 {
		var g glossary
		data.Caveats = appendNew(nil, s.nearestText(), s.unrankedText(), s.thinText())
		data.Brief = new(g.annotateBrief(s.brief()))
		data.Table = g.annotate(s.pageTable())
		data.Purchases = s.purchases()
		if s.Options[0].At.Source != store.Predicted {
			data.Note = "Speeds are PREDICTED, and so is each capacity whose source says so"
		}
	}
	for i, o := range s.Options {
		data.Options = append(data.Options, optionData{s.optionName(o), i == 0, *s.EntryOf(o), o.Paid.GPUs, s.perUser(o)})
	}
	return writePage(w, data.Purchases[0].Title, data, "size.js", s.localPaths()...)
}

func (s Size) purchases() []purchaseData {
	steps := []string{s.rentText(), s.confirmText(confirmFile)}
	if s.Confirm != nil {
		steps[0] += " The file " + confirmFile + ", which was written beside this page, has what to measure on it."
	}
	all := []purchaseData{s.purchase(steps...)}
	for _, p := range s.Picks {
		if picked := (Size{p.Result}); p.Best == s.Options[0] {
			all = append(all, picked.purchase(steps...))
		} else {
			const again = "For a sweep that confirms this fleet, ask again with these prices in --gpu-hour-price."
			all = append(all, picked.purchase(picked.rentText(), again))
		}
	}
	return all
}

func (s Size) rentText() string {
	best := s.Options[0]
	return fmt.Sprintf("Rent one replica before you buy: %s at %s.", gpusOf(best.Configuration.GPUs(), best.Hardware), best.Layout())
}

func (s Size) purchase(confirm ...string) purchaseData {
	best := s.Options[0]
	return purchaseData{
		Key:         s.optionName(best),
		Title:       fmt.Sprintf("%s on %s: %s", s.who(), best.Model, s.gist()),
		Confirm:     confirm,
		Assumptions: slices.Insert(s.assumptions(), 2, s.activityText()),
	}
}

// pageTable has the GPUs and the costs first, where a phone shows them.
func (s Size) pageTable() *table {
	each := "Sessions each"
	if s.Settings.SizesPeak() {
		each = "Load each"
	}
	t := &table{Heading: []string{
		"Replica", "GPUs", "Cost per month", "Cost per " + s.user() + "-month", "In whole nodes", "Source", "Replicas", each,
		"Nodes", "Tokens/s", "TTFT p90", "Skips",
	}}
	for _, o := range s.Options {
		perUser, whole := words(""), words("")
		if !s.Settings.SizesPeak() {
			perUser = s.costField(s.perUser(o))
		}
		if !s.Demand.WholeNodes {
			whole = s.costField(o.Whole.Monthly)
		}
		t.Rows = append(t.Rows, row{Key: s.optionName(o), IsBest: o == s.Options[0], Fields: []field{
			words(s.optionName(o)),
			count(o.Paid.GPUs),
			s.costField(o.Paid.Monthly),
			perUser,
			whole,
			words(string(o.At.Source)),
			count(o.Replicas),
			s.level(o.UsersPerReplica),
			count(o.Nodes),
			figure(o.Loaded.Interactivity["p50"], format.Number),
			figure(o.Loaded.TTFT.P90, format.Latency),
			skips(o),
		}})
	}
	return t
}

func (s Size) costField(charge answer.Charge) field {
	return costField(charge, s.Demand.Prices, s.Settings.Currency)
}

// perUser is a month's cost for each user, or for all of a recorded peak.
func (s Size) perUser(o *answer.Option) answer.Charge {
	return o.Paid.Monthly.Per(float64(s.Demand.Users))
}
