package report

import (
	"cmp"
	"fmt"

	"reprise/internal/answer"
	"reprise/internal/answer/size"
	"reprise/internal/store"
)

func (s Size) brief() brief {
	load := s.who()
	if !s.Settings.SizesPeak() {
		load += " at work at once"
	}
	workload := fmt.Sprintf("The load is %s, replayed from %s. %s The service target (SLO) is %s.",
		load, tracesText(s.Settings.Traces), sentences(s.peakText(), s.usageText()), sloText(s.SLO))
	return brief{Source: store.Predicted, Workload: workload, Points: s.points(s.costPoint(), s.rivalsText()), Choice: s.choice()}
}

func (s Size) costPoint() point {
	p := s.pricing()
	if s.Options[0].Paid.PerMonth != nil {
		p.Text = s.costText()
	}
	if len(s.Picks) > 1 {
		p.Text += " Not every kind of GPU has a price, so this is the fleet with the fewest GPUs."
	}
	return p.at(s.Demand.Prices, s.Settings.Currency)
}

func (s Size) points(cost point, rivals string) []point {
	points := []point{
		{Topic: "Buy", Gist: s.gist(), Text: sentences(s.purchaseText(), s.fleetText())},
		cost,
		s.offloadPoint(),
		s.confidencePoint(rivals),
	}
	if s.Bill != nil {
		points = append(points, point{Topic: "An API", Gist: s.billGist(), Text: s.billText()})
	}
	return points
}

// choice is nil unless prices could change the best.
func (s Size) choice() *choice {
	if len(s.Picks) < 2 {
		return nil
	}
	c := &choice{Kinds: answer.KindsOf(s.Options), Key: s.optionName(s.Options[0])}
	for _, p := range s.Picks {
		c.Picks = append(c.Picks, s.pickData(p))
	}
	return c
}

func (s Size) pickData(p size.Pick) pickData {
	picked := Size{p.Result}
	pricing := picked.pricing()
	pricing.Text = sentences(pricing.Text, "It is picked for the lowest cost.")
	for _, other := range s.Picks {
		pricing.compareWith(s.perUser(other.Best))
	}
	cost, doubt := pricing.at(nil, s.Settings.Currency), ""
	if s.MayMissCheaper() {
		doubt = "The options were searched for the fewest GPUs. With these prices in --gpu-hour-price, a cheaper one may be found."
	}
	data := pickData{
		Key:       s.optionName(p.Best),
		Limits:    p.Limits,
		Points:    picked.points(cost, doubt),
		Contested: picked.points(cost, sentences(mayDoAsWell("{challengers}"), doubt)),
	}
	for _, c := range p.Challengers {
		data.Challengers = append(data.Challengers, challengerData{gpusText(c.Rival), c.Rival.Hardware, c.Limit})
	}
	return data
}

func (s Size) pricing() *pricing {
	best := s.Options[0]
	p := newPricing(s.perUser(best))
	p.Gist, p.Amounts["fleet"] = "{user} a month"+s.forEach(), best.Paid.Monthly
	p.Text = s.pricedText("{user}", "{fleet}", "{price}")
	return p
}

func (s Size) offloadPoint() point {
	p := point{Topic: "Offload", Gist: "It does not pay"}
	p.Text = cmp.Or(s.savingText(), "Offload was left out, since --max-dram is 0.")
	if s.Options[0].HostGiB > 0 {
		p.Gist = "It pays"
	} else if s.Node().MemoryGiB == 0 {
		p.Gist = "Not tested"
	}
	return p
}

func (s Size) confidencePoint(rivals string) point {
	source := s.Options[0].At.Source
	text := "No server ran. Measure before you buy."
	if source != store.Predicted {
		text = fmt.Sprintf("A replica's capacity is %s, and the rest is predicted.", source)
	}
	return point{Topic: "How sure", Gist: sourceGists[source], Text: sentences(text, s.rangeText(), rivals)}
}
