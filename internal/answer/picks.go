package answer

import (
	"math"
	"slices"
)

// A page's reader may type prices long after the ranking. So that the page needs no rule of its own, the ranking is
// asked here at which ratios of two charges its answer changes.

// farApart is a ratio of two charges that stands for any larger one.
const farApart = 1e15

// Limit holds at the prices at which one charge is no more than another.
type Limit struct {
	Lower Charge `json:"lower"`
	Upper Charge `json:"upper"`
}

// Pick is a configuration or a fleet that is the best at some prices.
type Pick[T any] struct {
	Best T
	// Limits must all hold for that. Where those of several picks do, the first of the picks is the best.
	Limits      []Limit
	Challengers []Challenger[T]
}

// Challenger is a rival of a pick for as long as a limit holds.
type Challenger[T any] struct {
	Rival T
	Limit Limit
}

// bid is an offer that takes a charge.
type bid struct {
	offer
	charge Charge
}

func (b bid) taking(amount float64) offer {
	b.takes = amount
	return b.offer
}

// outbids reports whether it is the better at every price. The earlier wins between two that are alike.
func (b bid) outbids(other bid, isEarlier bool) bool {
	if b.charge.Hardware != other.charge.Hardware || b.charge.Tiers/b.users > other.charge.Tiers/other.users {
		return false
	}
	order := b.taking(b.charge.GPUHours).compare(other.taking(other.charge.GPUHours))
	return order > 0 || order == 0 && isEarlier
}

// floor is the least that another must take for this one to be as good, as a multiple of what this one takes.
func (b bid) floor(other bid) float64 {
	below, _ := boundary(func(ratio float64) bool { return other.taking(ratio).compare(b.taking(1)) > 0 })
	return below
}

// picksAmong has one pick for each kind of GPU, or several where tiers have a price. They have no challengers yet.
func picksAmong[T comparable](candidates []T, bidOf func(T) bid) []Pick[T] {
	var kept []T
	for i, c := range candidates {
		isOutbid := false
		for j, other := range candidates {
			isOutbid = isOutbid || bidOf(other).outbids(bidOf(c), j < i)
		}
		if !isOutbid {
			kept = append(kept, c)
		}
	}
	atEqualCost := func(c T) offer { return bidOf(c).taking(bidOf(c).users) }
	slices.SortStableFunc(kept, func(a, b T) int { return atEqualCost(b).compare(atEqualCost(a)) })

	var picks []Pick[T]
	for _, c := range kept {
		pick, own := Pick[T]{Best: c}, bidOf(c)
		for _, other := range kept {
			if other != c {
				pick.Limits = append(pick.Limits, Limit{own.charge, bidOf(other).charge.Per(own.floor(bidOf(other)))})
			}
		}
		picks = append(picks, pick)
	}
	return picks
}

// boundary brackets the ratio at which something ceases to hold. The bracket is wider than any error of rounding, so
// that a tie falls inside it.
func boundary(holds func(ratio float64) bool) (below, above float64) {
	const slack = 1 + 1e-10
	low, high := 1/farApart, farApart
	for high > low*slack {
		if middle := math.Sqrt(low * high); holds(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low / slack, high * slack
}

// margins are how far the upper charge lies above the lower, in their GPU-hours and in their tiers.
func (l Limit) margins() (gpuHours, tiers float64) {
	return l.Upper.GPUHours/l.Upper.Among - l.Lower.GPUHours/l.Lower.Among,
		l.Upper.Tiers/l.Upper.Among - l.Lower.Tiers/l.Lower.Among
}

func (l Limit) alwaysHolds() bool {
	gpuHours, tiers := l.margins()
	return l.Lower.Hardware == l.Upper.Hardware && gpuHours >= 0 && tiers >= 0
}

func (l Limit) neverHolds() bool {
	gpuHours, tiers := l.margins()
	return l.Lower.Hardware == l.Upper.Hardware && gpuHours < 0 && tiers <= 0
}
