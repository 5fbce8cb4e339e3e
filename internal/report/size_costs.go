package report

import (
	"fmt"

	"reprise/internal/answer"
	"reprise/internal/base/format"
)

// amountsText takes a month's cost for each user, and for all.
func (s Size) amountsText(each, all string) string {
	if s.Settings.SizesPeak() {
		return all + " a month"
	}
	return fmt.Sprintf("%s%s and month, or %s a month in all", each, s.forEach(), all)
}

func (s Size) costText() string {
	best := s.Options[0]
	if best.Paid.PerMonth == nil {
		const text = "These are the fewest GPUs. With --gpu-hour-price for each kind, fleets are ranked by their cost."
		return sentences(text, s.wholeNodesText())
	}
	each, all, price := *best.Paid.PerUserMonth, *best.Paid.PerMonth, s.Demand.Prices.Of(best.Hardware)
	return sentences(s.pricedText(s.money(each), s.money(all), s.money(price)), s.wholeNodesText())
}

// pricedText takes a month's cost for each user and for all, and the price of a GPU-hour.
func (s Size) pricedText(each, all, price string) string {
	best := s.Options[0]
	prices := []string{price + " for a GPU-hour"}
	unpriced := ""
	if s.Demand.DRAMPrice > 0 {
		prices = append(prices, s.money(float64(s.Demand.DRAMPrice))+" for a GiB-month")
	} else if best.HostGiB > 0 {
		unpriced = "That leaves out the memory, which --dram-price would add."
	}
	if best.DiskGiB > 0 {
		prices = append(prices, s.money(float64(s.Demand.DiskPrice))+" for a GiB-month of disk")
	}
	return sentences(fmt.Sprintf("It costs %s, at %s.", s.amountsText(each, all), andList(prices)), unpriced)
}

// wholeNodesText has the cost that the fleet was not ranked by, where the two differ.
func (s Size) wholeNodesText() string {
	best := s.Options[0]
	gpus := func(c answer.Cost, hardware string) string {
		if c.PerMonth == nil {
			return gpusOf(c.GPUs, hardware)
		}
		return fmt.Sprintf("%s (%s a month)", gpusOf(c.GPUs, hardware), s.money(*c.PerMonth))
	}
	switch {
	case best.Whole.GPUs == best.GPUs:
		return ""
	case s.Demand.WholeNodes:
		return "That is for whole nodes, of which the replicas use " + gpus(best.Used, best.Hardware) + "."
	}
	text := "In whole nodes, it is " + gpus(best.Whole, best.Hardware) + "."
	if other := s.InWholeNodes; other != nil {
		text += " Another fleet would then be better: " + gpus(other.Whole, other.Hardware) + ". --whole-nodes ranks by those."
	}
	return text
}

func (s Size) billGist() string {
	if s.Bill.PerMonth == nil {
		return s.money(s.Bill.PerHour) + " a busy hour"
	}
	return s.money(*s.Bill.PerMonth) + " a month"
}

func (s Size) billText() string {
	b := s.Bill
	if b == nil {
		return ""
	}
	text := fmt.Sprintf("An API would take %s for a busy hour, which is one with all of this load.", s.money(b.PerHour))
	if b.Month == nil {
		return sentences(text, s.breakEvenText(), "With --busy-hours, you also get a month's tokens and bill.")
	}
	hours := format.Number(*b.BusyHours) + " busy hours"
	if s.Settings.BusyHours == 0 {
		hours += ", if the recording stands for " + format.Plural(s.Recording.Days, "day") + " and all are alike"
	}
	const month = "A month has %s. That makes %s new and %s cached input tokens and %s output tokens, and a bill of %s."
	return sentences(text, fmt.Sprintf(month, hours, roughly(b.Month.New), roughly(b.Month.Cached), roughly(b.Month.Output),
		s.money(*b.PerMonth)), s.breakEvenText())
}

func (s Size) breakEvenText() string {
	b := s.Bill
	if s.Options[0].Paid.PerMonth == nil {
		return "With --gpu-hour-price, you also get the busy hours from which owning is cheaper."
	}
	if b.BreakEven == nil {
		return ""
	}
	text := fmt.Sprintf("Owning is cheaper from %s busy hours a month", format.Number(*b.BreakEven))
	if *b.BreakEven > answer.HoursPerMonth {
		const never = "Owning is not cheaper, as that would take %s busy hours in a month of %d"
		text = fmt.Sprintf(never, format.Number(*b.BreakEven), answer.HoursPerMonth)
	}
	switch low, high := b.BreakEvenRange[0], b.BreakEvenRange[1]; {
	case low == nil || high != nil && *low == *high:
		return text + "."
	case high == nil:
		return fmt.Sprintf("%s. Over the range of the fleet, it takes %s or more.", text, format.Number(*low))
	default:
		return fmt.Sprintf("%s. Over the range of the fleet, it takes %s to %s.", text, format.Number(*low), format.Number(*high))
	}
}

func (s Size) savingText() string {
	best, saving := s.Options[0], s.Saving
	breakEven := ""
	if saving.BreakEven != nil {
		breakEven = fmt.Sprintf(" Offload stops paying when a GiB costs about %s a month.", s.money(*saving.BreakEven))
	}
	switch {
	case s.Node().MemoryGiB == 0:
		return ""
	case saving.Without == nil:
		return "No fleet meets the SLO without offload."
	case saving.With == nil:
		return "Offload saves nothing here."
	case best.HostGiB == 0:
		const text = "With offload, %s would do, but their %s GiB of memory cost more than that saves."
		return fmt.Sprintf(text, gpusText(saving.With), format.Count(int(saving.With.HostGiB))) + breakEven
	}
	saved := format.Plural(saving.Without.Paid.GPUs-best.Paid.GPUs, "GPU")
	if s.Demand.IsPriced() {
		saved = s.money(*saving.Without.Paid.PerMonth-*best.Paid.PerMonth) + " a month"
	}
	return fmt.Sprintf("Offload saves %s: the best fleet without it has %s.",
		saved, gpusText(saving.Without)) + breakEven
}
