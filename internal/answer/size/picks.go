package size

import (
	"slices"

	"reprise/internal/answer"
)

// Pick is an option that is the best at some prices, with the answer for it.
type Pick struct {
	answer.Pick[*answer.Option]
	// Result has that option first. It compares it only with those on the same GPUs, since no price changes that.
	Result *Result
}

// answerFor takes the answer without those prices.
func (s *Sizer) answerFor(p answer.Pick[*answer.Option], r Result, concluded *answer.Answer) Pick {
	rest := slices.DeleteFunc(slices.Clone(r.Options), func(o *answer.Option) bool { return o == p.Best })
	r.Options, r.Picks = slices.Insert(rest, 0, p.Best), nil
	s.weigh(&r, func(d answer.Demand) []*answer.Option {
		return slices.DeleteFunc(ofModel(concluded.Options(d), p.Best.Model), func(o *answer.Option) bool {
			return o.Hardware != p.Best.Hardware
		})
	})
	p.Challengers = s.demand.ChallengersOf(r.Options)
	return Pick{p, &r}
}

// MayMissCheaper reports whether a search by cost could find a fleet that this search, for the fewest GPUs, passed
// over. It looked at each kind of GPU by itself only for the best model, and at no smaller tier that takes more GPUs.
func (r *Result) MayMissCheaper() bool {
	return len(r.Models) > 1 || r.Demand.DRAMPrice+r.Demand.DiskPrice > 0
}
