package answer

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"reprise/internal/config"
)

// follow reads the picks as the page does. It returns the best's place, and its challengers. The place is -1 without one.
func follow[T any](picks []Pick[T], prices config.Prices) (place int, rivals []T) {
	holds := func(l Limit) bool { return l.Lower.At(prices) <= l.Upper.At(prices) }
	for i, p := range picks {
		if slices.ContainsFunc(p.Limits, func(l Limit) bool { return !holds(l) }) {
			continue
		}
		for _, c := range p.Challengers {
			if holds(c.Limit) {
				rivals = append(rivals, c.Rival)
			}
		}
		return i, rivals
	}
	return -1, nil
}

// followed names the best and then its rivals.
func followed(picks []CohortPick, prices config.Prices) []string {
	var plain []Pick[*Configuration]
	for _, p := range picks {
		plain = append(plain, p.Pick)
	}
	place, challengers := follow(plain, prices)
	if place < 0 {
		return nil
	}
	names := []string{picks[place].Best.Name}
	for _, rival := range slices.Concat(picks[place].Cohort.Rivals, challengers) {
		names = append(names, rival.Name)
	}
	return names
}

func TestAPickChangesWhereTheCostsCross(t *testing.T) {
	// 4 b200 carry 80 to 99 users and 4 h200 carry 40 to 49, so they cost the same when a b200 costs two h200.
	picks := conclude(nil, b200.bracket(80, 100), tp4.bracket(40, 50)).Cohorts[0].Picks()
	const newer, older = "b200, TP4, no offload", "h200, TP4, no offload"
	for price, want := range map[config.Amount][]string{
		4.8: {newer}, 4.9: {newer, older}, 6.1: {older, newer}, 7.4: {older, newer}, 7.5: {older},
	} {
		same(t, followed(picks, config.Prices{"b200": price, "h200": 3}), want)
	}
}

func TestDearMemoryIsPickedOnlyWithDearGPUs(t *testing.T) {
	// The tier costs 8 an hour, and takes 4 GPUs from 40 users to 60. Both cost 0.40 a user if a GPU-hour costs 4.
	tier := server{"h200", 4, 0, 1460}
	results := slices.Concat(tp4.bracket(40, 41), tier.bracket(60, 61))
	PriceTiers(results, config.TierPrices{DRAMPrice: 4})
	picks := conclude(nil, results).Cohorts[0].Picks()
	for price, want := range map[config.Amount]float64{3: 0, 4: 0, 4.01: 1460, 50: 1460} {
		place, _ := follow([]Pick[*Configuration]{picks[0].Pick, picks[1].Pick}, config.Prices{"h200": price})
		same(t, picks[place].Best.Offload.DRAM, want)
	}
}

func TestMemoryThatGainsNothingDoesNotWinForItsBaseline(t *testing.T) {
	// For each GPU, TP4 carries 10 users, TP8 10.25, and TP4 with memory that gains nothing 10.5.
	a := conclude(nil, tp4.bracket(40, 42), tp4Host.bracket(42, 44), tp8.bracket(82, 86))
	same(t, ranking(a)[0], "TP8, no offload")
}

func TestPicksAgreeWithARankingAtAnyPrices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var results []*Result
		prices, tierPrice := config.Prices{}, rapid.SampledFrom([]float64{0, 4, 16}).Draw(t, "tier")
		for _, hardware := range []string{"h200", "b200", "b300"} {
			// Small whole numbers make ties.
			prices[hardware] = config.Amount(rapid.IntRange(1, 6).Draw(t, "price"))
			for _, s := range []server{{hardware, 2, 0, 0}, {hardware, 4, 0, 0}, {hardware, 4, 0, 500}} {
				met := 4 * rapid.IntRange(0, 6).Draw(t, "met")
				missed := rapid.SampledFrom([]int{0, met + 1, met + 8}).Draw(t, "missed")
				results = append(results, s.bracket(met, missed)...)
			}
		}
		if len(results) == 0 {
			return
		}
		// The tier of 500 GiB costs nothing, 4 or 16 an hour.
		for _, r := range results {
			r.tiersPerHour = r.Cell.Offload.DRAM / 500 * tierPrice
		}
		got, want := followed(conclude(nil, results).Cohorts[0].Picks(), prices), ranking(conclude(prices, results))
		if len(got) > 0 && len(want) > 0 {
			slices.Sort(got[1:])
			slices.Sort(want[1:])
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the picks give %q, and the ranking %q", got, want)
		}
	})
}

func TestTheFleetsPicksAgreeWithARankingAtAnyPrices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, prices := &Answer{}, config.Prices{}
		d := Demand{Users: 96, Sessions: 96, Nodes: map[string]Node{}}
		d.DRAMPrice = rapid.SampledFrom([]config.Amount{0, 4, 16}).Draw(t, "memory")
		for _, hardware := range []string{"h200", "b200", "b300"} {
			prices[hardware], d.Nodes[hardware] = config.Amount(rapid.IntRange(1, 6).Draw(t, "price")), Node{8, 2048, 0}
			for _, hostGiB := range []float64{0, 365, 730} {
				met := 4 * rapid.IntRange(1, 6).Draw(t, "met")
				c := carrying(hardware, 4, hostGiB, met)
				c.Range = &Range{Low: met - rapid.IntRange(0, 4).Draw(t, "less"), High: met + 2}
				a.Configurations = append(a.Configurations, c)
			}
		}
		picks := d.Picks(a.Options(d))
		place, _ := follow(picks, prices)
		priced := d
		priced.Prices = prices
		ranked := a.Options(priced)
		if got := picks[place].Best.Paid.Monthly.At(prices); got != *ranked[0].Paid.PerMonth {
			t.Fatalf("the pick costs %g, and the best %g", got, *ranked[0].Paid.PerMonth)
		}
		var unpriced []*Option
		for _, o := range ranked {
			fleet, _ := d.Buy(o.Configuration, o.Carries)
			unpriced = append(unpriced, fleet)
		}
		_, got := follow([]Pick[*Option]{{Challengers: d.ChallengersOf(unpriced)}}, prices)
		if !slices.EqualFunc(got, priced.RivalsOf(ranked), func(a, b *Option) bool { return a.Configuration == b.Configuration }) {
			t.Fatalf("%d challengers hold, and the ranking has %d rivals", len(got), len(priced.RivalsOf(ranked)))
		}
	})
}
