package report

import (
	"cmp"
	"fmt"
	"strings"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/config"
	"reprise/internal/store"
)

// pricing is a cost in words, with {name} in the place of each amount. The amount called "user" is each user's share.
type pricing struct {
	Gist    string                   `json:"gist"`
	Text    string                   `json:"text"`
	Amounts map[string]answer.Charge `json:"amounts"`
	// Others have each user's share on what may be the best of another kind of GPU.
	Others []answer.Charge `json:"others"`
}

// newPricing also has the amount called "price", which is that of a GPU-hour.
func newPricing(user answer.Charge) *pricing {
	return &pricing{Amounts: map[string]answer.Charge{"user": user, "price": answer.NewCharge(user.Hardware, 1, 0)}}
}

// at is the cost, or the question for its price if that is not among these.
func (p *pricing) at(prices config.Prices, currency string) point {
	if p.Amounts["price"].At(prices) == 0 {
		return point{
			Topic: "Cost", Gist: "Needs a price", Pricing: p,
			Text: "No price was given. Type one on the report's page, or give it with --gpu-hour-price.",
		}
	}
	var pairs []string
	for name, amount := range p.Amounts {
		pairs = append(pairs, "{"+name+"}", money(currency, amount.At(prices)))
	}
	amounts := strings.NewReplacer(pairs...)
	return point{Topic: "Cost", Gist: amounts.Replace(p.Gist), Text: amounts.Replace(p.Text)}
}

// compareWith adds the share of a user on other GPUs.
func (p *pricing) compareWith(user answer.Charge) {
	if user.Hardware != p.Amounts["user"].Hardware {
		p.Others = append(p.Others, user)
	}
}

// money keeps at least three digits, and the cents of an amount below 100.
func money(currency string, amount float64) string {
	if amount >= 1 && amount < 99.995 {
		return fmt.Sprintf("%s %.2f", currency, amount)
	}
	return currency + " " + format.Number(amount)
}

func unknownCost(why string) point { return point{Topic: "Cost", Gist: "Not known", Text: why} }

func costWithoutGPUs(source store.Source) point {
	if source == store.Imported {
		return unknownCost("The files do not say how many GPUs served, so there is no cost.")
	}
	return unknownCost("The number of GPUs was not given, so there is no cost. Give it to the next run with --gpus.")
}

func (r *Report) serverPricing(cell store.Cell, costs *answer.Costs) *pricing {
	p := newPricing(costs.PerUserHour)
	p.Gist, p.Amounts["server"] = "{user} a user-hour", costs.PerHour
	p.Text = fmt.Sprintf("At {price} for a GPU-hour, it costs {server} an hour. With %s, that is {user} for each "+
		"user and hour", format.Plural(costs.Users, "user"))
	if costs.PerMillionOutput != nil {
		p.Amounts["output"] = *costs.PerMillionOutput
		p.Text += ", or {output} per million output tokens"
	}
	p.Text += "."
	p.Text = sentences(p.Text, r.tierPricesText(cell))
	return p
}

// tierPricesText says whether a cost includes the offload of a cell.
func (r *Report) tierPricesText(cell store.Cell) string {
	o := cell.Offload
	switch {
	case o.GiB() == 0:
		return ""
	case r.DRAMPrice == 0 && (r.DiskPrice == 0 || o.NVMe == 0):
		return "The memory for offload is not priced."
	case r.DRAMPrice == 0:
		return "That includes the disk for offload, but not the memory."
	case o.NVMe > 0 && r.DiskPrice == 0:
		return "That includes the memory for offload, but not the disk."
	}
	return "That includes the memory for offload."
}

func (r *Report) cohortCost(k *answer.Cohort) point {
	if k.Best == nil {
		return unknownCost("There is no best configuration to price.")
	}
	costs := k.Best.Costs()
	if costs == nil {
		return costWithoutGPUs(k.Source)
	}
	p := r.serverPricing(k.Best.AtCapacity().Cell, costs)
	if k.By == answer.ByCost {
		p.Text = sentences(p.Text, r.otherKindsText(k))
	} else if len(k.Kinds()) > 1 {
		p.Text += " Not every kind of GPU has a price, so the best is that with the most users for each GPU."
	}
	return p.at(r.Prices, r.Currency)
}

// otherKindsText states the price of each kind of GPU that lost by its cost.
func (r *Report) otherKindsText(k *answer.Cohort) string {
	var texts []string
	for _, kind := range k.Kinds() {
		price := r.Prices.Of(kind)
		if kind == k.Best.Hardware {
			continue
		}
		outcome := "none meets the SLO"
		if best := k.BestOn(kind); best != nil {
			outcome = "the best costs " + money(r.Currency, *best.CostPerUserHour) + " a user"
		}
		texts = append(texts, fmt.Sprintf("On %s at %s, %s.", cmp.Or(kind, "other GPUs"), money(r.Currency, price), outcome))
	}
	return sentences(texts...)
}

func (r *Report) runCost(result *answer.Result) point {
	costs := result.Costs()
	switch {
	case costs != nil:
		return r.serverPricing(result.Cell, costs).at(r.Prices, r.Currency)
	case result.MetSLO():
		return costWithoutGPUs(result.Source)
	}
	return unknownCost("This run does not show that the server carries a number of users, " +
		"so there is no cost for each.")
}

// costFields are a configuration's cost for a user's hour, and for a million output tokens.
func (r *Report) costFields(c *answer.Configuration) []field {
	costs := cmp.Or(c.Costs(), &answer.Costs{})
	return []field{
		costField(costs.PerUserHour, r.Prices, r.Currency),
		costField(*cmp.Or(costs.PerMillionOutput, &answer.Charge{}), r.Prices, r.Currency),
	}
}

// costField follows the reader's price, if none was given. It takes an empty charge for one that is not known.
func costField(charge answer.Charge, prices config.Prices, currency string) field {
	amount := charge.At(prices)
	switch {
	case charge.GPUHours == 0:
		return words(format.Unknown)
	case amount == 0:
		return field{Text: format.Unknown, Cost: &charge}
	}
	return field{Text: money(currency, amount), Value: &amount}
}
