package summary

import (
	"cmp"
	"slices"
)

type span struct{ from, to float64 }

// busyTime is the time in which a user had a request in flight.
type busyTime struct {
	spans []span
	// Spans up to the time reach are summed up already.
	summed, reach float64
}

// keptSpans is how many of a user's latest spans stay apart. Records come in the order in which they ended, so
// only a request that outlasts as many others could reach back to the summed ones.
const keptSpans = 256

func (b *busyTime) add(s span) {
	b.spans = append(b.spans, s)
	if len(b.spans) == 2*keptSpans {
		b.sumUp(keptSpans)
	}
}

// sumUp takes the spans that started first.
func (b *busyTime) sumUp(n int) {
	slices.SortFunc(b.spans, func(x, y span) int { return cmp.Compare(x.from, y.from) })
	for _, s := range b.spans[:n] {
		b.summed += max(0, s.to-max(s.from, b.reach))
		b.reach = max(b.reach, s.to)
	}
	b.spans = slices.Delete(b.spans, 0, n)
}

// addTo adds the whole time to a sum.
func (b *busyTime) addTo(sum float64) float64 {
	all := *b
	all.summed += sum
	all.spans = slices.Clone(b.spans)
	all.sumUp(len(all.spans))
	return all.summed
}
