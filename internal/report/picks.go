package report

import (
	"cmp"
	"fmt"
	"slices"

	"reprise/internal/answer"
	"reprise/internal/sweep/capacity"
)

// choice lets a brief follow the prices that the page's reader types. Package answer has decided what holds at which
// prices, and the page only looks that up.
type choice struct {
	// Kinds are the kinds of GPU that need a price, before a pick is made by cost.
	Kinds []string `json:"kinds"`
	// Key is that of the best without those prices. A run's key is its link.
	Key   string     `json:"key"`
	Picks []pickData `json:"picks"`
}

// pickData is an answer.Pick in words.
type pickData struct {
	Key    string         `json:"key"`
	Limits []answer.Limit `json:"limits"`
	// Points hold while it has no challenger. Contested then takes their place, with {challengers} for their names.
	Points      []point          `json:"points"`
	Contested   []point          `json:"contested"`
	Challengers []challengerData `json:"challengers"`
}

type challengerData struct {
	Name     string       `json:"name"`
	Hardware string       `json:"hardware"`
	Limit    answer.Limit `json:"limit"`
}

// choiceOf is nil unless prices could change the cohort's best.
func (r *Report) choiceOf(k *answer.Cohort) *choice {
	if k.By != answer.ByUsersPerGPU || k.Best == nil {
		return nil
	}
	picks := k.Picks()
	if len(k.Kinds()) == 1 && len(picks) == 1 && len(picks[0].Challengers) == 0 {
		return nil
	}
	c := &choice{Kinds: k.Kinds(), Key: r.links[k.Best.AtCapacity()]}
	for _, p := range picks {
		c.Picks = append(c.Picks, r.pickData(p, picks))
	}
	return c
}

func (r *Report) pickData(p answer.CohortPick, all []answer.CohortPick) pickData {
	cost := r.serverPricing(p.Best.AtCapacity().Cell, p.Best.Costs())
	for _, other := range all {
		cost.compareWith(other.Best.Costs().PerUserHour)
	}
	// A lead over others changes with every price, so the points on tuning are left out.
	pointsOf := func(k *answer.Cohort, rivals string) []point {
		return []point{choicePoint(k), cost.at(nil, r.Currency), offloadPoint(k), confidencePoint(k, rivals)}
	}
	data := pickData{Key: r.links[p.Best.AtCapacity()], Limits: p.Limits, Points: pointsOf(p.Cohort, rivalsText(p.Cohort))}
	contested := *p.Cohort
	contested.Rivals = slices.Clone(contested.Rivals)
	slices.SortStableFunc(p.Challengers, func(a, b answer.Challenger[*answer.Configuration]) int { return byLead(a.Rival, b.Rival) })
	for _, c := range p.Challengers {
		contested.Rivals = append(contested.Rivals, c.Rival)
		data.Challengers = append(data.Challengers, challengerData{rivalName(c.Rival), c.Rival.Hardware, c.Limit})
	}
	const overlap = "At these prices, its cost overlaps that of {challengers}."
	data.Contested = pointsOf(&contested, sentences(rivalsText(p.Cohort), overlap))
	return data
}

func rivalName(c *answer.Configuration) string { return fmt.Sprintf("%s (%s)", c.Name, usersText(c)) }

// byLead puts first the configuration that carries the most users for each GPU.
func byLead(a, b *answer.Configuration) int {
	return cmp.Compare(*cmp.Or(b.UsersPerGPU, new(0.0)), *cmp.Or(a.UsersPerGPU, new(0.0)))
}

// namedRivals begins with the strongest rival on each other kind of GPU, so that a list which is cut short has those.
func namedRivals(k *answer.Cohort) []string {
	var firsts, others []string
	seen := map[string]bool{k.Best.Hardware: true}
	for _, rival := range slices.SortedStableFunc(slices.Values(k.Rivals), byLead) {
		if seen[rival.Hardware] {
			others = append(others, rivalName(rival))
		} else {
			firsts = append(firsts, rivalName(rival))
		}
		seen[rival.Hardware] = true
	}
	return append(firsts, others...)
}

// basisText says that the best was picked by its cost, where there was another to pick.
func basisText(k *answer.Cohort) string {
	if k.By != answer.ByCost || len(k.Configurations) < 2 {
		return ""
	}
	const text = "It is picked for the lowest cost for each user"
	if slices.ContainsFunc(k.Configurations, func(c *answer.Configuration) bool { return c.Effect == capacity.NoGain }) {
		return text + ", leaving out offload that gains nothing."
	}
	return text + "."
}
