package plan

import (
	"fmt"
	"math"

	"reprise/internal/capacity"
	"reprise/internal/engine/spec"
	"reprise/internal/summary"
)

// With returns the cell with other users.
func (c Cell) With(users int) Cell {
	c.Settings.Users, c.Workload = users, c.Workload.With(users)
	return c
}

// lost is how far a prediction's hit rate is below the ideal. One in which nothing completed has lost everything.
func lost(s *summary.Summary) float64 {
	if s.Cache.HitRate == nil || s.Cache.IdealHitRate == nil {
		return 1
	}
	return *s.Cache.IdealHitRate - *s.Cache.HitRate
}

// Limits finds a server's capacity and cliff, also between and beyond a sweep's counts of users.
// The cliff is the result's Missed.
func Limits(c Cell) (slo, cliff capacity.Result) {
	seen := map[int]*summary.Summary{}
	search := func(holds func(*summary.Summary) bool) capacity.Result {
		result, _ := capacity.Search(c.Settings.MaxUsers, func(users int) (bool, error) { // a prediction cannot fail
			if seen[users] == nil {
				seen[users] = summary.Gather(Predict(c.With(users))).Summary()
			}
			return holds(seen[users]), nil
		})
		return result
	}
	return search(func(s *summary.Summary) bool { return s.SLO.Met }), search(func(s *summary.Summary) bool { return lost(s) <= summary.CliffLoss })
}

// Need is the offload that some users need for a hit rate.
type Need struct {
	TP      int     `json:"tp"`
	Users   int     `json:"users"`
	HitRate float64 `json:"hit_rate"`
	// Possible is false if no tier reaches the hit rate.
	Possible bool    `json:"possible"`
	HostGiB  float64 `json:"host_gib"`
	DiskGiB  float64 `json:"disk_gib"`
	SLOMet   bool    `json:"slo_met"`
}

// FindNeed grows the host tier up to mostHost, and then a disk tier, and bisects to within 5%.
func FindNeed(c Cell, d spec.Deployment, cal *Calibration, hitRate, mostHost float64) Need {
	need := Need{TP: d.TP, Users: c.Settings.Users, HitRate: hitRate}
	d.NoPrefix, d.WeightsGiB = false, 0
	enough := func(gib float64) bool {
		if d.HostGiB, d.DiskGiB = min(gib, mostHost), 0; gib > mostHost {
			d.DiskGiB = gib // it holds a copy of what the host has
		}
		server, err := cal.Resolve(d)
		if err != nil {
			return false
		}
		c.Server = server
		s := summary.Gather(Predict(c)).Summary()
		ok := s.Cache.HitRate != nil && *s.Cache.HitRate >= hitRate
		if ok {
			need.Possible, need.HostGiB, need.DiskGiB, need.SLOMet = true, d.HostGiB, d.DiskGiB, s.SLO.Met
		}
		return ok
	}
	if enough(0) {
		return need
	}
	low := float64(c.Server.Tokens()) * c.Server.TierBytes / spec.GiB
	high, doublings := 2*low, 0
	for ; !enough(high); doublings++ {
		if low, high = high, 2*high; doublings == 8 {
			return need
		}
	}
	for high > 1.05*low {
		if middle := math.Sqrt(low * high); enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return need
}

func (n Need) String() string {
	start := fmt.Sprintf("At TP%d, %d users at a hit rate of %.0f%%", n.TP, n.Users, 100*n.HitRate)
	var text string
	switch {
	case !n.Possible:
		return start + " are out of reach of any tier: the traces allow less, or the tiers cannot keep up."
	case n.HostGiB == 0:
		text = start + " need no offload."
	case n.DiskGiB == 0:
		text = fmt.Sprintf("%s need %.0f GiB of host memory and no disk.", start, math.Ceil(n.HostGiB))
	default:
		text = fmt.Sprintf("%s need %.0f GiB of host memory and %.0f GiB of disk.", start, math.Ceil(n.HostGiB), math.Ceil(n.DiskGiB))
	}
	if !n.SLOMet {
		text += " They miss the SLO all the same."
	}
	return text
}
