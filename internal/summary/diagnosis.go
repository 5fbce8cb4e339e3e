package summary

import (
	"cmp"
	"fmt"
	"strings"

	"reprise/internal/base/format"
	"reprise/internal/deploy"
	"reprise/internal/store"
)

// Shares of all prompt tokens that were lost.
const (
	// CliffLoss is where a cache counts as thrashing.
	CliffLoss    = 0.10
	pressureLoss = 0.01
)

// judgeServer says what is missing from the server's account, and where that differs from ours.
func (b *Builder) judgeServer(v *Verdict, s *Summary) {
	c := &b.scrapes
	switch {
	case c.Scrapes == 0:
	case c.Failed > 0 && c.Engine == "":
		v.Add(NoMetrics, "The server's metrics could not be read (%s). Name the page with --metrics-url; %s.",
			c.lastError, metricsAdvice())
	case 10*c.Failed > c.Scrapes:
		v.Add(ScrapesFailed, "%s of %s failed (%s), so the server's figures may lack a worker or part of the "+
			"window.", format.Count(c.Failed), format.Plural(c.Scrapes, "scrape"), c.lastError)
	}
	b.judgeWorkers(v, s)
	if c.Restarts > 0 {
		v.Add(Restart, "The server's counters began again %s in the window: it or a worker restarted, "+
			"and lost its cache.", format.Plural(c.Restarts, "time"))
	}
	if behind := or(s.Server.Grew(store.SimBehind), 0); behind > s.Window/100 {
		v.Add(SimulatorBehind, "The simulator fell %.1f s behind its own clock, so latencies are too high.", behind)
	}
	edges := b.edgeShare(s)
	for _, count := range []struct {
		field store.Field
		ours  *float64
	}{{store.PromptTokens, s.Throughput.Input}, {store.Generated, s.Throughput.Output}} {
		theirs, ours := or(s.Server.Grew(count.field), 0), or(count.ours, 0)*s.Window
		if s.Requests.OK > 0 && b.run.State != store.Running && theirs > ours*(1.05+edges)+100 {
			v.Add(ForeignTraffic, "The server counted %s %s in the window, and this run accounts for %s.",
				format.Count(int(theirs)), strings.ReplaceAll(string(count.field), "_", " "), format.Count(int(ours)))
			break
		}
	}
	if s.Requests.OK > 0 && !b.cacheReported && !b.isSplit {
		flag := cachedTokensFlag(cmp.Or(c.Engine, b.run.Server.Engine))
		what := "its hit rate is unknown"
		if s.Audit != nil {
			what = "the cache audit rests on its counters, and cannot show loss against idle time"
		}
		v.Add(NoCachedTokens, "The server reports no cached tokens with its replies, so %s. Start it with %s.",
			what, flag)
	}
}

// metricsAdvice names the flag of each engine whose metrics are off by default.
func metricsAdvice() string {
	var needs []string
	for _, e := range deploy.Engines {
		if e.MetricsFlag != "" {
			needs = append(needs, e.Title+" "+e.MetricsFlag)
		}
	}
	return strings.Replace(strings.Join(needs, ", and "), " --", " needs --", 1)
}

// cachedTokensFlag is an engine's own, or else the flags of all that have one.
func cachedTokensFlag(engine string) string {
	var all []string
	for _, e := range deploy.Engines {
		if e.CachedTokensFlag != "" {
			all = append(all, fmt.Sprintf("%s (%s)", e.CachedTokensFlag, e.Title))
		}
	}
	return cmp.Or(deploy.EngineNamed(engine).CachedTokensFlag, strings.Join(all, " or "))
}

// diagnose says in plain words what limits the server.
func (b *Builder) diagnose(v *Verdict, s *Summary) {
	if !v.Valid {
		return
	}
	before := len(v.Findings)
	b.diagnoseBalance(v, s)
	if s.Audit == nil || v.Has(ContradictoryHits) {
		return
	}
	if or(s.Server.Mean(store.PrefixCaching), 1) == 0 {
		v.Add(PrefixCachingOff, "Prefix caching is off, so the %.1f%% of prompt tokens that were reusable were "+
			"computed again.", 100*s.Audit.LostShare)
	} else {
		b.diagnoseOtherLosses(v, s)
		diagnoseCache(v, s)
		diagnoseOffload(v, s)
	}
	diagnoseWaiting(v, s)
	diagnoseIdleOffload(v, s)
	if len(v.Findings) == before {
		next := ""
		if hasRoom(v, s) {
			next = " Try more users."
		} else if !s.SLO.Met {
			next = " The SLO is missed for another reason than the cache: try fewer users, or more or faster GPUs."
		}
		v.Add(Healthy, "The cache is healthy: %s.%s", cacheEvidence(s), next)
	}
}

// hasRoom reports whether more users may be advised. It comes after the findings whose advice is fewer.
func hasRoom(v *Verdict, s *Summary) bool {
	return s.SLO.Met && !v.Has(Overloaded, Queueing, KVPressure, Thrashing, UnexplainedLoss, BusyClient, LateClient)
}

func cacheEvidence(s *Summary) string {
	text := fmt.Sprintf("%.1f%% of prompt tokens were reusable yet computed again", 100*s.Audit.LostShare)
	if survival := s.Audit.Survival; survival != nil && *survival > 0 {
		text += fmt.Sprintf(", most contexts were gone after %g s idle", *survival)
	}
	if offload := or(s.Cache.OffloadHitRate, 0); offload > 0 {
		text += fmt.Sprintf(", %.1f%% came from offload", 100*offload)
	}
	if use, pool := s.fullestPool(func(g *Gauge) float64 { return g.Max }); pool != "" {
		text += fmt.Sprintf(", live requests held up to %.0f%% of %s", 100*use, pool)
	}
	if n := or(s.Server.Grew(store.Preemptions), 0); n > 0 {
		text += ", and the server counted " + format.Plural(int(n), "preemption")
	}
	return text
}

// fullestPool gives a figure of the pool in which it is highest, and names that pool. A fleet's mean would hide the
// one worker that has no room. The name is empty if no pool's use is known.
func (s *Summary) fullestPool(figure func(*Gauge) float64) (use float64, pool string) {
	for _, w := range s.Workers {
		if len(s.Workers) > 1 && w.PoolUse != nil && (pool == "" || figure(w.PoolUse) > use) {
			use, pool = figure(w.PoolUse), "the fullest GPU pool, that of "+w.Name
		}
	}
	if pool != "" || s.Server.Mean(store.KVUsage) == nil {
		return use, pool
	}
	use = figure(s.Server.Gauges[store.KVUsage])
	if most := s.Server.Gauges[store.KVUsageMax]; most != nil && figure(most) > use {
		return figure(most), "the fullest GPU pool"
	}
	return use, "the GPU pool"
}

// OffloadOn reports whether the server shows any sign of an offload tier.
func (s *Metrics) OffloadOn() bool {
	return or(s.Mean(store.HostCapacity), 0)+or(s.Mean(store.HostBytes), 0)+or(s.Mean(store.HostUsedBytes), 0)+
		or(s.Grew(store.StoreBytes), 0)+or(s.Grew(store.PromptOffload), 0) > 0 || s.hasDisk()
}

func (s *Metrics) hasDisk() bool {
	return s.Mean(store.DiskUsedBytes) != nil || or(s.Grew(store.DiskWriteBytes), 0)+or(s.Grew(store.PromptDisk), 0) > 0
}

func diagnoseCache(v *Verdict, s *Summary) {
	next := "Add a host tier of at least twice the GPU pool, or use fewer users or more GPUs."
	if s.Server.OffloadOn() {
		next = "Enlarge the offload tier, or use fewer users or more GPUs."
	}
	if v.Has(Imbalance) {
		next = "Spread the load first, since the other workers' pools may be room enough."
	} else if v.Has(Routing) {
		next = "Mend the routing first, since copies on several workers fill the pools. Then run again."
	}
	use, _ := s.fullestPool(func(g *Gauge) float64 { return g.P90 })
	switch lost := s.Audit.Share(s.Audit.Causes.Capacity); {
	case lost > CliffLoss:
		v.Add(Thrashing, "The cache is thrashing: %s. %s", cacheEvidence(s), next)
	case lost > pressureLoss:
		v.Add(KVPressure, "There is KV pressure, and the cliff is near: %s. %s", cacheEvidence(s), next)
	case use > nearlyFull || or(s.Server.Grew(store.Preemptions), 0) > 0:
		v.Add(KVPressure, "There is KV pressure from the running requests themselves: %s. "+
			"Offload cannot relieve that; use more GPUs, an FP8 KV cache or fewer users.", cacheEvidence(s))
	}
}

func diagnoseOffload(v *Verdict, s *Summary) {
	if !s.Server.OffloadOn() {
		return
	}
	host, pool := or(s.Server.Mean(store.HostCapacity), 0), or(s.Server.Mean(store.GPUCapacity), 0)
	if host > 0 && host <= pool && !s.Server.hasDisk() {
		v.Add(OffloadTooSmall, "The offload tier is no larger than the GPU pool: %s tokens against %s.",
			format.Count(int(host)), format.Count(int(pool)))
	}
	evicted := s.Audit.Share(s.Audit.Causes.Capacity)
	if isOffloadUnread(s) && evicted > pressureLoss {
		v.Add(OffloadNeverHit, "Offload is on but was never hit, although %.1f%% of prompt tokens "+
			"were lost. Contexts leave it before they are needed again, or it does not work; enlarge it, and see "+
			"the server's log.", 100*evicted)
	}
}

func isOffloadUnread(s *Summary) bool {
	// Some engines count their tier's hits among the GPU's, and show them only as bytes.
	wasHit := or(s.Cache.OffloadHitRate, or(s.Server.Grew(store.LoadBytes), 0)) > 0
	return s.Server.OffloadOn() && !wasHit && s.Cache.GPUHitRate != nil
}

// diagnoseIdleOffload is for a tier that had nothing to do.
func diagnoseIdleOffload(v *Verdict, s *Summary) {
	if !isOffloadUnread(s) || s.Audit.LostShare > pressureLoss || v.Has(PrefixCachingOff) {
		return
	}
	next := "The cache is not what limits this run."
	if hasRoom(v, s) {
		next = "This run says nothing about offload; use more users."
	}
	v.addAs(Info, OffloadNeverHit, "Offload is on but was never hit, as the GPU pool held nearly everything "+
		"(%.1f%% lost). %s", 100*s.Audit.LostShare, next)
}

// diagnoseWaiting splits the wait for a first token by Little's law: a mean count of requests in a state,
// times the window, is the time that they spent in it.
func diagnoseWaiting(v *Verdict, s *Summary) {
	waited := or(s.TTFT.Mean, 0) / 1000 * float64(s.TTFT.N)
	if or(s.TTFT.Mean, 0) < 100*s.SLO.TTFT { // a tenth of the target: nothing is holding them up
		return
	}
	copying := or(s.Server.Grew(store.LoadSeconds), 0) + or(s.Server.Grew(store.DiskReadTime), 0)
	loading := or(s.Server.Mean(store.LoadingCount), copying/s.Window) * s.Window
	if loading > waited/3 && copying > min(s.Window, waited)/3 {
		speed := or(ratio(or(s.Server.Grew(store.LoadBytes), 0)/1e9, copying), 0)
		v.Add(TransferBound, "The server is transfer-bound: loading KV from offload took %.0f%% of the wait for a "+
			"first token, at %.2g GB/s.", min(100, percent(loading, waited)), speed)
		return
	}
	queue := or(s.Server.Mean(store.WaitingCount), 0)
	if queue*s.Window > waited/2 && !v.Has(Thrashing, Routing, Imbalance) {
		next := "The cache is not the cause: use fewer users or more GPUs, or raise the server's limit on running " +
			"requests."
		if v.Has(KVPressure, UnexplainedLoss, Checkpoints) {
			next = "They wait for KV room or for prefills: use fewer users or more GPUs."
		}
		v.Add(Queueing, "Requests are queueing: %.1f waited on average, for %.0f%% of the time to their first token. "+
			"%s", queue, min(100, percent(queue*s.Window, waited)), next)
	}
}
