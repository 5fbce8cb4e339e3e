package report

import (
	"fmt"
	"slices"
	"strings"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/store"
)

// tuningPoints say by how much the best won, which settings mattered, and what a race left open.
func tuningPoints(k *answer.Cohort) []point {
	var points []point
	if k.Best != nil && len(k.Candidates()) > 1 {
		points = append(points, leadPoint(k))
		if factors := k.Factors(); len(factors) > 0 {
			points = append(points, settingsPoint(factors))
		}
	}
	if k.Race != nil {
		points = append(points, racePoint(k))
	}
	return points
}

func leadText(lead *answer.Lead) string {
	if lead.IsClose {
		return fmt.Sprintf("%.0f%%", 100*lead.Share)
	}
	return fmt.Sprintf("at least %d%%", int(100*lead.Share))
}

func leadPoint(k *answer.Cohort) point {
	p := point{Topic: "Lead", Gist: "Clear winner"}
	overNext, overLast := k.Leads()
	over := func(lead *answer.Lead) string {
		return fmt.Sprintf("%s over %s (%s)", leadText(lead), lead.Over.Name, usersText(lead.Over))
	}
	switch {
	case len(k.Rivals) > 0:
		p.Gist = "No clear winner"
		p.Text = fmt.Sprintf("There is no clear winner: the runs do not put it over 10%% ahead of %s.",
			format.Plural(len(k.Rivals), "other"))
	case overNext != nil:
		p.Gist = capitalised(leadText(overNext))
		p.Text = "It is the clear winner. It leads the next by " + over(overNext) + "."
	default:
		p.Text = "It is the clear winner."
	}
	if overLast != nil {
		p.Text += " Its widest lead in whole runs is " + over(overLast) + "."
	}
	return p
}

func settingsPoint(factors []answer.Factor) point {
	names := map[answer.Influence][]string{}
	var texts []string
	for _, f := range factors {
		names[f.Influence] = append(names[f.Influence], f.Name)
		if f.Influence == answer.Matters {
			texts = append(texts, factorText(f))
		}
	}
	add := func(influence answer.Influence, text string) {
		if len(names[influence]) > 0 {
			texts = append(texts, fmt.Sprintf(text, andList(names[influence])))
		}
	}
	add(answer.MattersNot, "The choice of %s does not matter: each value comes within 10%% of the best.")
	add(answer.MayMatter, "The runs do not settle whether the choice of %s matters.")
	add(answer.NotPredicted, "Only a measurement can tell whether the choice of %s matters.")
	gist := fmt.Sprintf("%d of %d known to matter", len(names[answer.Matters]), len(factors))
	return point{Topic: "Settings", Gist: gist, Text: sentences(texts...)}
}

func factorText(f answer.Factor) string {
	var behind []string
	for _, lag := range f.Behind {
		if lag.Lead != nil {
			behind = append(behind, lag.Value+" by "+leadText(lag.Lead))
		} else {
			behind = append(behind, lag.Value)
		}
	}
	return fmt.Sprintf("The choice of %s matters: %s beats %s.", f.Name, f.Best, fewOf(behind))
}

var fateTexts = map[store.Fate]string{
	store.Leads:     "leads",
	store.Level:     "not ahead, but may be level",
	store.Behind:    "behind in a whole run",
	store.Dropped:   "dropped after a short run",
	store.Unsettled: "not settled",
	store.Faulty:    "failed",
	store.Unlike:    "skips requests that others serve",
}

func racePoint(k *answer.Cohort) point {
	spent := fmt.Sprintf("%s of %g GPU-hours", format.Number(k.Race.Spent), k.Race.Budget)
	text := fmt.Sprintf("The race of %s took %s.", format.Plural(len(k.Race.Candidates), "candidate"), spent)
	if k.Source == store.Predicted {
		text = fmt.Sprintf("A race of %s would take %s, if a server starts in ten minutes.",
			format.Plural(len(k.Race.Candidates), "candidate"), spent)
	}
	var open []string
	for _, c := range k.Unsettled() {
		open = append(open, c.Name)
	}
	if len(open) > 0 {
		text += fmt.Sprintf(" It left %d unsettled, which may beat the best: %s.", len(open), someOf(open, 3, "; "))
	}
	return point{Topic: "Budget", Gist: spent, Text: text}
}

// raceTable has a row for each candidate of a race, the leader first.
func (r *Report) raceTable() *table {
	t := &table{Heading: []string{"Candidate", "Source", "In the race", "Capacity, users", "Short run, users", "Good in it"}}
	order := []store.Fate{store.Leads, store.Level, store.Unsettled, store.Behind, store.Dropped, store.Unlike, store.Faulty}
	for _, k := range r.Cohorts {
		raced := slices.DeleteFunc(k.Candidates(), func(c *answer.Configuration) bool { return c.Standing == nil })
		slices.SortStableFunc(raced, func(a, b *answer.Configuration) int {
			return slices.Index(order, a.Standing.Fate) - slices.Index(order, b.Standing.Fate)
		})
		for _, c := range raced {
			users, good := words(format.Unknown), words(format.Unknown)
			if short := c.Standing.Short; short != nil {
				users, good = count(short.Users), figure(&short.GoodShare, format.Percent)
			}
			t.add(words(c.Name), words(string(k.Source)), words(fateTexts[c.Standing.Fate]), capacityField(c), users, good)
		}
	}
	return t.orNil()
}

// serveStatements have the command of a tuned cohort's best.
func serveStatements(k *answer.Cohort) []statement {
	if !k.IsTuned() || k.Best == nil || k.Best.Serve() == "" {
		return nil
	}
	text := "This serves " + k.Best.Name + " on loopback, without what is only for measuring"
	if s := k.Best.Speculation; s.Drafts > 0 {
		text += fmt.Sprintf(". The runs forced %g tokens a step, which your traffic must reach by itself", s.Acceptance)
	}
	return []statement{{Text: text + ":", Command: strings.TrimSpace(k.Best.Serve())}}
}
