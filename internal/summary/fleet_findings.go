package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"reprise/internal/base/format"
	"reprise/internal/deploy"
	"reprise/internal/store"
)

// missesWorkers reports whether the scraped pages count far less than this run sent,
// as they do when other workers serve it too.
func (b *Builder) missesWorkers(s *Summary) bool {
	theirs := s.Server.Grew(store.PromptTokens)
	if theirs == nil || b.imported() || b.run.State == store.Running || s.Window == 0 {
		return false
	}
	scraped := (b.scrapes.to - b.scrapes.from) / s.Window
	ours := or(s.Throughput.Input, 0) * s.Window * min(1, scraped)
	return *theirs < ours*(0.75-b.edgeShare(s))
}

func (s *Summary) workersChanged() bool {
	return slices.ContainsFunc(s.Workers, Worker.changed)
}

func (w Worker) changed() bool { return w.Joined != nil || w.Left != nil || w.Away > 0 }

// judgeWorkers says where the fleet, or our view of it, was not the same throughout.
func (b *Builder) judgeWorkers(v *Verdict, s *Summary) {
	if name := b.workers.rotating; name != "" {
		v.Add(RotatingMetrics, "The metrics page of %s comes from a different worker each time, as behind "+
			"a load balancer, so its figures are left out.", name)
	} else if b.missesWorkers(s) && !s.workersChanged() && b.scrapes.Failed == 0 {
		v.Add(PartialMetrics, "The metrics count %s prompt tokens of the %s that this run sent, "+
			"so they are of only some of the workers.",
			format.Count(int(*s.Server.Grew(store.PromptTokens))), format.Count(int(or(s.Throughput.Input, 0)*s.Window)))
	}
	var changes []string
	for _, w := range s.Workers {
		if w.Joined != nil {
			changes = append(changes, fmt.Sprintf("%s joined at %.0f s", w.Name, *w.Joined))
		}
		if w.Away > 0 {
			changes = append(changes, fmt.Sprintf("%s was missing from its list for up to %.0f s", w.Name, w.Away))
		}
		if w.Left != nil {
			changes = append(changes, fmt.Sprintf("%s last answered at %.0f s", w.Name, *w.Left))
		}
	}
	if len(changes) > 0 && (len(s.Workers) > 1 || s.Workers[0].Away > 0) {
		const most = 5
		v.Add(WorkersChanged, "The fleet changed during the window: %s.",
			format.Some(changes, most, ", "))
	}
	if b.isSplit && s.Requests.OK > 0 {
		hits := "The hit rate is the prefill workers', by their counters."
		if s.Cache.HitRate == nil {
			hits = "The hit rate is unknown without their counters; give those with --metrics-url prefill=URL."
		}
		v.Add(Disaggregated, "Prefill workers compute the prompts and others decode, so the cached tokens "+
			"of the replies are not prefill saved, and are not used. %s", hits)
	}
}

// effectiveSessions is how many sessions of equal length would spread over workers as evenly as the run's unequal ones.
// It is at most twice those that are live at once, since a router may rightly give a light load to one worker.
func (b *Builder) effectiveSessions(s *Summary) float64 {
	var sum, squares float64
	for _, requests := range b.perPlay {
		sum += requests
		squares += requests * requests
	}
	live := s.Client.PeakInFlight
	if s.Users != nil {
		live = *s.Users
	}
	return max(1, min(or(ratio(sum*sum, squares), 1), 2*float64(live)))
}

// diagnoseBalance finds a worker with more of the load than chance would give it.
func (b *Builder) diagnoseBalance(v *Verdict, s *Summary) {
	sessions := b.effectiveSessions(s)
	for _, role := range []deploy.Role{deploy.PrefillAndDecode, deploy.Prefill, deploy.Decode} {
		workers := slices.DeleteFunc(slices.Clone(s.Workers), func(w Worker) bool {
			return w.Role != role || w.changed() || w.load() == nil
		})
		if text := imbalanceOf(workers, sessions); text != "" {
			v.Add(Imbalance, "The load is uneven: %s.", text)
			return
		}
	}
}

// load is in requests, or in prompt tokens where those are not counted.
func (w Worker) load() *float64 { return cmp.Or(w.Requests, w.InputTokens) }

func (w Worker) isStrained() bool {
	return w.Queue != nil && w.Queue.Mean >= 1 || w.PoolUse != nil && w.PoolUse.P90 > nearlyFull
}

// imbalanceOf allows for sessions that fall on the workers at random, and stay there.
func imbalanceOf(workers []Worker, sessions float64) string {
	var total float64
	for _, w := range workers {
		total += *w.load()
	}
	n := float64(len(workers))
	if n < 2 || total == 0 {
		return ""
	}
	byLoad := func(a, b Worker) int { return cmp.Compare(*a.load(), *b.load()) }
	busiest, idlest := slices.MaxFunc(workers, byLoad), slices.MinFunc(workers, byLoad)
	even := 1 / n
	// The largest of n shares is about sqrt(2 ln n) deviations above their mean, and seldom 1.4 more.
	byChance := even + (1.4+math.Sqrt(2*math.Log(n)))*math.Sqrt(even*(1-even)/sessions)
	// A router that weighs load rightly favours some workers while none is busy, so a lead matters less then.
	matters := min(2.5*even, 0.9)
	if busiest.isStrained() {
		matters = 1.5 * even
	}
	if share := *busiest.load() / total; share > max(matters, byChance) {
		return fmt.Sprintf("%s had %.0f%% of it, where each of %.0f workers should have %.0f%%",
			busiest.Name, 100*share, n, 100*even)
	}
	const unlikely = 0.01
	if *idlest.load() == 0 && n*math.Pow(1-even, sessions) < unlikely {
		return fmt.Sprintf("%s had none of it, where each of %.0f workers should have %.0f%%", idlest.Name, n, 100*even)
	}
	return ""
}

// affinityAdvice names the setting that would keep a session on one pool.
func (b *Builder) affinityAdvice(s *Summary) string {
	set := &b.run.Settings
	ranks := 0
	for _, w := range s.Workers {
		if strings.Contains(w.Name, " rank ") {
			ranks++
		}
	}
	switch {
	case b.run.Deployment != nil && b.run.Deployment.Routing == deploy.RoundRobin:
		return "Use `routing: sticky`."
	case ranks > 1 && b.run.Server.Router == "" && set.Ranks == 0:
		return fmt.Sprintf("Keep each user on one data-parallel rank with --dp-ranks %d.", ranks/max(1, len(set.URLs)))
	case b.run.Server.Router == store.DynamoRouter:
		return "Give Dynamo's front end --router-session-affinity-ttl-secs 600, and this run --session-header " +
			"x-session-id. --router-mode kv alone keeps most sessions in place, but moves some to even the load."
	case set.SessionHeader != "" || set.SessionField != "":
		return "The run sent a session id, but the router did not keep to it. Give it a policy that reads that id: " +
			"sticky_least_loaded or consistent_hash for x-session-id in vllm-router, or cache_aware in sglang-router."
	}
	return "Turn on session affinity: --policy sticky_least_loaded in vllm-router with --session-header x-session-id " +
		"here, or --policy cache_aware in sglang-router."
}

// diagnoseOtherLosses covers the lost tokens that more memory is not known to save.
func (b *Builder) diagnoseOtherLosses(v *Verdict, s *Summary) {
	a := s.Audit
	if share := a.Share(a.Causes.Routing); share > pressureLoss {
		v.Add(Routing, "Sessions move between workers: %.1f%% of prompt tokens were computed again because "+
			"a turn went to a worker that lacked its context. %s", 100*share, b.affinityAdvice(s))
	}
	if share := a.Share(a.Causes.Checkpoints); share > pressureLoss {
		v.Add(Checkpoints, "This model has windowed or linear layers, and the server keeps their state only "+
			"at the ends of prompts. So %.1f%% of prompt tokens were computed again while the pool had room for them. "+
			"Start %s.", 100*share, retentionAdvice())
	}
	if share := a.Share(a.Causes.Unknown); share > pressureLoss {
		v.Add(UnexplainedLoss, "The evidence does not settle why %.1f%% of prompt tokens were lost. "+
			"In all, %s. %s",
			100*share, cacheEvidence(s), b.howToExplain(s))
	}
}

// retentionAdvice names the flag with which an engine keeps a checkpoint at every block.
func retentionAdvice() string {
	var ways []string
	for _, e := range deploy.Engines {
		for flag, setting := range e.Flags {
			if setting == deploy.Retention {
				ways = append(ways, fmt.Sprintf("%s with %s None", e.Title, flag))
			}
		}
	}
	return strings.Join(ways, ", or ")
}

func (b *Builder) howToExplain(s *Summary) string {
	switch p := b.describePools(s); {
	case s.workersChanged() || s.Server != nil && s.Server.Restarts > 0:
		return "A worker that restarts, joins or leaves takes its cache with it, so run again once the fleet is steady."
	case !p.isWatched || b.missesWorkers(s):
		return "It may be a full pool, routing or a model's checkpoints. " +
			"The metrics of every worker would tell; give them with --metrics-url."
	case p.count > 1 && b.run.Server.FewCheckpoints:
		return "It may be routing or the model's checkpoints. A run against one worker would tell."
	case p.count > 1 && p.wasFull():
		return "It may be a full pool or routing. A run with fewer users would tell, " +
			"as would cached tokens in the replies."
	case p.wasFull():
		return "It may be a full pool or the model's checkpoints. A run with fewer users would tell."
	}
	return "No pool was full, so more memory would not help. Check whether the model has windowed or linear layers, " +
		"and whether the server expires its cache."
}
