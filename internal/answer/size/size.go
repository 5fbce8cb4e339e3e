// Package size says which fleet to buy for some agents or developers.
//
// It only chooses which servers to look at. Package plan models each, and package answer turns their capacities into
// fleets and ranks those.
//
// A layout (layouts.go) is one replica but for its offload, and an arm is a layout with one size of tier (tiers.go).
// A level is a replica's load: a count of sessions, or a part of a recorded peak (day.go). Only the levels of one
// ladder are predicted (ladder.go), each on as many replicas as it takes to judge the SLO (evidence.go). The search
// (search.go) asks of each arm only whether it carries the level with which it would beat the best fleet so far.
package size

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"reprise/internal/answer"
	"reprise/internal/answer/plan"
	"reprise/internal/base/format"
	"reprise/internal/base/system"
	"reprise/internal/config"
	"reprise/internal/deploy"
	"reprise/internal/store"
	"reprise/internal/sweep/capacity"
	"reprise/internal/trace"
)

// Sizer answers one question.
type Sizer struct {
	Settings
	Env *system.Env
	// Flags are those that the command line gave.
	Flags config.Flags

	modeller *plan.Modeller
	demand   answer.Demand
	ladder   ladder
	// firstLevel is where the search on each kind of GPU begins.
	firstLevel int
	// recording is nil unless the traces are on one clock. So is day, and also unless the fleet is for their peak.
	recording, day *Recording
	// served adds up the requests that all ranked models get.
	served trace.Totals
	models []Model
	// progress shows that a layout has been searched.
	progress func(*layout)
	// sharedLimit is the shortest context of ranked models whose contexts differ, and else 0.
	sharedLimit int
	layouts     []*layout
	excluded    []Exclusion
	measured    plan.Measured
	// calibrated counts those of them that are of a model and hardware in question.
	calibrated int
}

// The answer also says what these activities would take.
const half, twice = 0.5, 2

// Result is the answer.
type Result struct {
	Settings *Settings
	Demand   answer.Demand
	// Asked is the user's SLO. The options meet SLO, which is the nearest to it if nothing meets that.
	Asked, SLO store.SLO
	// Recording is nil unless the traces are one.
	Recording *Recording
	Models    []Model
	// Options has the best first. If it is empty, so is all that follows but Excluded.
	Options []*answer.Option
	// Fewest and Most are the best option at the good and at the bad end of its range.
	// They are nil if its capacity was measured, and Most also if it would then miss the SLO with one user.
	Fewest, Most *answer.Option
	// Rivals are the options on other GPUs that may be as good as the best.
	Rivals []*answer.Option
	// AtBest is set where nothing is expected to meet the SLO, but the best option's server might.
	AtBest *answer.Option
	// InWholeNodes is the option that would be cheaper than the best if whole nodes were paid for, or nil.
	InWholeNodes *answer.Option
	// Bill is nil without the prices of an API.
	Bill *answer.Bill
	// AtHalf and AtTwice are the best options at those activities. They and the saving are for the best one's model.
	AtHalf, AtTwice *answer.Option
	Saving          answer.Saving
	Excluded        []Exclusion
	// Confirm is a sweep file that would confirm the best option.
	Confirm      []byte
	ConfirmHours ConfirmHours
	// Unstartable says why there is none, if reprise cannot start that option's server.
	Unstartable error
	// Picks are the answers at other prices, if some are not known.
	Picks []Pick
}

// IsOpen reports whether the range of the best fleet is too wide to buy by.
func (r *Result) IsOpen() bool {
	return r.Fewest != nil && (r.Most == nil || (&answer.Range{Low: r.Fewest.Paid.GPUs, High: r.Most.Paid.GPUs}).IsWide())
}

// Node is that of the best option.
func (r *Result) Node() answer.Node { return r.Demand.Nodes[r.Options[0].Hardware] }

// Run shows its progress as it goes.
func (s *Sizer) Run(ctx context.Context) (*Result, error) {
	// Predictions leave much garbage and keep little, so collecting less often saves time.
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	r := &Result{Settings: &s.Settings, Demand: s.demand, Asked: s.slo(), SLO: s.slo(), Excluded: s.excluded}
	r.Recording, r.Models = s.recording, s.models
	s.firstLevel = s.levelOf(judgedSessions / 2)
	concluded, err := s.searchUnder(ctx, r.Asked)
	if err == nil && len(concluded.Options(s.demand)) == 0 {
		var nearest store.SLO
		var ok bool
		if nearest, ok, err = s.nearestSLO(ctx); ok {
			s.Env.Say("nothing meets the SLO, so the nearest that something meets is searched")
			r.SLO, s.measured.Runs = nearest, nil // they were judged by the other
			s.firstLevel = s.levelOf(fewUsers)    // at which something is known to meet it
			concluded, err = s.searchUnder(ctx, nearest)
		}
	}
	if err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	r.Options = concluded.Options(s.demand)
	r.Excluded = append(r.Excluded, s.fallenOut(r.Options)...)
	if len(r.Options) == 0 {
		return r, nil
	}
	r.Options = bestOfTheirKind(r.Options)
	s.findBestOfModels(r)
	picks := s.demand.Picks(r.Options)
	if err := s.detail(ctx, r, picks); err != nil {
		return nil, err
	}
	s.weigh(r, func(d answer.Demand) []*answer.Option { return ofModel(concluded.Options(d), r.Options[0].Model) })
	for _, p := range picks {
		r.Picks = append(r.Picks, s.answerFor(p, *r, concluded))
	}
	r.Rivals = s.demand.RivalsOf(r.Options)
	if r.Unstartable = s.checkStart(r.Options[0]); r.Unstartable == nil {
		r.Confirm, r.ConfirmHours, err = s.confirm(r.Options[0], r.SLO)
	}
	return r, err
}

// weigh holds the best option against the ends of its range, an API, and the options under other conditions.
func (s *Sizer) weigh(r *Result, optionsFor func(answer.Demand) []*answer.Option) {
	best := r.Options[0]
	r.Fewest, r.Most = s.demand.Ends(best)
	r.Bill = s.bill(r)
	r.AtHalf, r.AtTwice = first(optionsFor(s.demand.Times(half))), first(optionsFor(s.demand.Times(twice)))
	r.Saving = answer.SavingOf(optionsFor(s.demand), s.demand)

	byNodes := s.demand
	byNodes.WholeNodes = true
	r.InWholeNodes = first(optionsFor(byNodes))
	if same, _ := byNodes.Buy(best.Configuration, best.Carries); same.TakesUpTo(1, r.InWholeNodes) {
		r.InWholeNodes = nil
	}
}

func (s *Sizer) findBestOfModels(r *Result) {
	for i := range r.Models {
		r.Models[i].Best = first(slices.DeleteFunc(slices.Clone(r.Options), func(o *answer.Option) bool {
			return s.layoutOf(o).model != r.Models[i].Name
		}))
	}
}

func first(options []*answer.Option) *answer.Option {
	if len(options) == 0 {
		return nil
	}
	return options[0]
}

func ofModel(options []*answer.Option, model string) []*answer.Option {
	return slices.DeleteFunc(slices.Clone(options), func(o *answer.Option) bool { return o.Model != model })
}

// bestOfTheirKind keeps the first of the options that differ only in the size of their tiers.
func bestOfTheirKind(options []*answer.Option) []*answer.Option {
	seen := map[string]bool{}
	return slices.DeleteFunc(options, func(o *answer.Option) bool {
		kind := fmt.Sprint(o.ServerKey(), o.HostGiB > 0, o.DiskGiB > 0)
		isRepeat := seen[kind]
		seen[kind] = true
		return isRepeat
	})
}

func (s *Sizer) prepare(ctx context.Context) error {
	if err := s.loadMeasured(); err != nil {
		return err
	}
	if err := s.check(s.Env, s.Flags); err != nil {
		return err
	}
	s.modeller = plan.NewModeller(s.Env)
	s.demand = answer.Demand{
		Users: max(1, s.Users()), Sessions: s.sessions(), Headroom: float64(s.Headroom), Spares: s.Spares,
		Prices: s.GPUHourPrice, TierPrices: s.TierPrices, WholeNodes: s.WholeNodes, Nodes: map[string]answer.Node{},
	}
	if s.Developers > 0 {
		s.demand.SessionsPerDeveloper = float64(s.SessionsPerDeveloper)
	}
	limit := s.MaxUsers
	if s.SizesPeak() {
		limit = math.MaxInt
	}
	// No replica need carry more than twice all sessions.
	s.ladder = newLadder(max(fewUsers, twice*float64(s.demand.Sessions)/(1-s.demand.Headroom)), limit)
	if err := s.checkMeasured(); err != nil {
		return err
	}
	if err := s.findLayouts(ctx); err != nil {
		return err
	}
	if s.calibrated < s.measured.Len() {
		return system.BadInputf("--calibrate: some runs or profiles are of another model or hardware; name those too, or leave them out")
	}
	if len(s.layouts) == 0 {
		return system.BadInputf("no server can serve these traces:\n%s", strings.Join(Reasons(s.excluded, true), "\n"))
	}
	if len(s.GPUHourPrice) > 0 && !s.demand.IsPriced() {
		s.Env.Say("--gpu-hour-price: some hardware has no price, so fleets are ranked by their GPUs")
	}
	return nil
}

// levelOf is about that of so many sessions, and on the ladder.
func (s *Sizer) levelOf(sessions int) int {
	if s.day != nil {
		sessions = min(s.demand.Sessions, int(float64(sessions)/s.day.sessionsAt(1)))
	}
	return s.ladder[min(s.ladder.index(sessions), len(s.ladder)-1)]
}

// searchUnder finds each model's best fleet. For the best model, it also finds that on each kind of GPU, and those
// for other activities.
func (s *Sizer) searchUnder(ctx context.Context, slo store.SLO) (*answer.Answer, error) {
	s.progress = s.newProgress(slo)
	for _, l := range s.layouts {
		l.modelled.Settings.SetSLO(slo)
		l.arms = slices.DeleteFunc(s.measuredArms(l), func(a *arm) bool { return !a.offload.IsOff() })
		l.arm(deploy.Off)
	}
	search := func(layouts []*layout) error {
		if err := s.survey(ctx, layouts); err != nil {
			return err
		}
		return s.refine(ctx, layouts, s.demand)
	}
	layouts := s.layouts
	if models := grouped(layouts, ofAModel); len(models) > 1 {
		if err := each(models, search); err != nil {
			return nil, err
		}
		if best := bestOf(layouts, s.demand); best != nil {
			layouts = slices.DeleteFunc(slices.Clone(layouts), func(l *layout) bool { return l.cell.Model != best.Model })
		}
		s.progress = func(*layout) {} // all have been counted
	}
	if err := each(grouped(layouts, onHardware), search); err != nil {
		return nil, err
	}
	for _, activity := range []float64{half, twice} {
		if err := s.refine(ctx, layouts, s.demand.Times(activity)); err != nil {
			return nil, err
		}
	}
	return s.conclude(), nil
}

func ofAModel(l *layout) string   { return l.model }
func onHardware(l *layout) string { return l.model + " " + l.cell.Hardware }

// grouped cuts the layouts wherever their key changes.
func grouped(layouts []*layout, key func(*layout) string) [][]*layout {
	var groups [][]*layout
	for i, l := range layouts {
		if i == 0 || key(l) != key(layouts[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], l)
	}
	return groups
}

func (s *Sizer) newProgress(slo store.SLO) func(*layout) {
	var turn sync.Mutex
	done, under := 0, ""
	if slo != s.slo() {
		under = ", under the eased SLO"
	}
	return func(l *layout) {
		turn.Lock()
		defer turn.Unlock()
		done++
		found := "is behind the best so far"
		if b := l.arm(deploy.Off).capacity(); b.Met > 0 {
			found = "carries " + s.CapacityText(b)
		} else if b.Missed == 1 {
			found = "misses the SLO even with " + s.LevelText(1)
		}
		s.Env.Say("%d of %d%s: without offload, %s on %s %s", done, len(s.layouts), under, l.model, l.name(), found)
	}
}

// LevelText is like "21 sessions" or "0.35 times the recorded peak".
func (s *Settings) LevelText(level int) string {
	if s.SizesPeak() {
		return fmt.Sprintf("%g times the recorded peak", TimesThePeak(level))
	}
	return format.Plural(level, "session")
}

// CapacityText is LevelText for a bracket.
func (s *Settings) CapacityText(b capacity.Bracket) string {
	switch {
	case b.Missed == 0:
		return "at least " + s.LevelText(b.Met)
	case b.IsClose() || s.SizesPeak():
		return s.LevelText(b.Met)
	}
	return fmt.Sprint(b, " sessions")
}

// each uses all cores.
func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func (s *Sizer) layoutOf(o *answer.Option) *layout {
	return s.layouts[slices.IndexFunc(s.layouts, func(l *layout) bool { return l.cell.ServerKey() == o.ServerKey() })]
}

// detail predicts each option at its own load. The picks and the best on each kind of GPU also get their ranges.
func (s *Sizer) detail(ctx context.Context, r *Result, picks []answer.Pick[*answer.Option]) error {
	mayBeBought := map[*answer.Option]bool{r.Options[0]: true}
	for _, p := range picks {
		mayBeBought[p.Best] = true
	}
	var jobs []func() error
	leaders := answer.Leaders(r.Options)
	for _, o := range r.Options {
		if mayBeBought[o] || slices.Contains(leaders, o) {
			jobs = append(jobs, func() error { return s.findRange(ctx, o) })
		}
	}
	if r.SLO != r.Asked {
		jobs = append(jobs, func() (err error) {
			r.AtBest, err = s.atBest(ctx, r.Options[0])
			return err
		})
	}
	for _, o := range r.Options {
		var of sample // a runner-up shows only its speeds, which need no more requests than the SLO does
		if mayBeBought[o] {
			of.sessions = billedSessions
		}
		jobs = append(jobs, func() error {
			modelled, err := s.layoutOf(o).with(o.Offload)
			if err == nil {
				o.Loaded, err = s.judge(ctx, modelled, o.Load(s.demand), of)
			}
			return err
		})
	}
	return each(jobs, func(job func() error) error { return job() })
}

// fallenOut says why the layouts that were searched gave no option, or none with offload.
func (s *Sizer) fallenOut(options []*answer.Option) []Exclusion {
	var all []Exclusion
	for _, l := range s.layouts {
		isOwn := func(o *answer.Option) bool { return s.layoutOf(o) == l }
		hasTier := slices.ContainsFunc(options, func(o *answer.Option) bool { return isOwn(o) && o.HostGiB > 0 })
		isOption, share := slices.ContainsFunc(options, isOwn), deploy.Host(s.hostShare(l))
		gain := l.implied(share, s.ladder[s.ladder.index(l.leastGain())])
		var reason string
		switch {
		case hasTier || isOption && share.IsOff():
			continue
		case !isOption && l.arm(deploy.Off).capacity().Missed == 1:
			reason = "it misses the SLO even with " + s.LevelText(1)
		case !isOption:
			reason = "it cannot carry enough to come near a better layout"
		case l.tierRefusal() != "":
			reason = "offload falls out: " + l.tierRefusal()
		case share.IsBelowPool(l.modelled.Server.PoolInTier()):
			reason = "offload falls out, since its share of a node's memory is no larger than its GPU pool"
		case gain != nil && !gain.SLO.Met:
			reason = "offload falls out, since a host tier adds no users within the SLO"
		default:
			reason = "offload falls out, since it would save no GPUs"
		}
		all = append(all, exclusion(l.cell, reason))
	}
	return all
}

// Reasons has a sentence for each reason, with the servers that it holds for.
func Reasons(excluded []Exclusion, withModel bool) []string {
	var reasons []string
	servers := map[string][]string{}
	for _, e := range excluded {
		if servers[e.Reason] == nil {
			reasons = append(reasons, e.Reason)
		}
		name := e.Hardware + " " + strings.ReplaceAll(e.Layout, ",", "")
		if withModel {
			name = e.Model + " on " + name
		}
		servers[e.Reason] = append(servers[e.Reason], name)
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s: %s.", format.Some(servers[reason], 8, ", "), reason)
	}
	return reasons
}
