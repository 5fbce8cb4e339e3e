package size

import (
	"context"
	"math"

	"reprise/internal/base/format"
	"reprise/internal/base/system"
	"reprise/internal/model/predict"
	"reprise/internal/summary"
	"reprise/internal/trace/prefix"
)

// A replica with a few users sends a few requests from a few traces, which says little about a fleet of hundreds.
// A level is therefore judged on as many replicas as it takes, each with a draw of the traces of its own.

const (
	// A judgement needs so many requests that the SLO allows allowedMisses of them to be bad, up to mostRequests.
	allowedMisses = 20
	mostRequests  = 20_000
	// It also needs so many sessions. The load that a bill rests on needs more, as a few heavy sessions sway a mean.
	judgedSessions = 64
	billedSessions = 256
	// A small corpus has all been seen once each trace has been drawn drawsOfTrace times.
	drawsOfTrace = 8
	mostDraws    = 2000
	// A prediction ends early once it has hopeless times the bad requests that its whole length would allow.
	hopeless = 1.25
)

// LeastRequests is how many it takes to judge an SLO that wants some share of them to be good.
func LeastRequests(share float64) int {
	return int(math.Round(min(mostRequests, allowedMisses/(1-share))))
}

// sample says how much of a level is played.
type sample struct {
	sessions int
	// endsEarly is for a search, which needs no figures of a level that misses the SLO.
	endsEarly bool
}

// play predicts replicas at a level until they are evidence.
func (s *Sizer) play(ctx context.Context, c predict.Case, level int, of sample) (*summary.Tally, error) {
	sessions, most := float64(level), mostDraws
	if s.day != nil {
		sessions, most = s.day.sessionsAt(level), divideUp(wholePeak, level) // by then, all of the peak has been played
	}
	wanted := float64(min(of.sessions, drawsOfTrace*c.Workload.Traces))
	planned := min(most, max(1, int(math.Ceil(wanted/sessions))))
	share := c.Settings.SLOShare
	least := LeastRequests(share)

	tally, hasEnded := &summary.Tally{}, false
	for draw := 0; !hasEnded && (draw < planned || tally.Judged < least && draw < most); draw++ {
		isSettled := func(played float64) bool {
			progress := min(1, (float64(draw)+played)/float64(planned))
			expected := max(float64(least), float64(tally.Judged)/progress)
			hasEnded = of.endsEarly && float64(tally.Bad) > hopeless*(1-share)*expected
			return hasEnded
		}
		if err := predict.Tally(ctx, s.replica(c, level, draw), tally, isSettled); err != nil {
			return nil, err
		}
	}
	if s.day == nil && !hasEnded && tally.Judged < least {
		const message = "%d predictions of %g s hold only %s, and it takes %d to judge the SLO; give a longer --duration"
		return nil, system.BadInputf(message, most, c.Settings.Duration, format.Plural(tally.Judged, "request"), least)
	}
	return tally, nil
}

// replica is one of the draws of a case. The first is the one that a plan would predict.
func (s *Sizer) replica(c predict.Case, level, draw int) predict.Case {
	if s.day != nil {
		load := TimesThePeak(level)
		return c.Part(load, float64(c.Settings.Seed-s.Seed)*math.Phi+float64(draw)*load)
	}
	if draw > 0 {
		c = c.Drawn(prefix.Mix(c.Settings.Seed, uint64(draw)))
	}
	return c.With(level)
}

// judge returns the figures of the mean replica at a level.
func (s *Sizer) judge(ctx context.Context, c predict.Case, level int, of sample) (*summary.Summary, error) {
	tally, err := s.play(ctx, c, level, of)
	if err != nil {
		return nil, err
	}
	run := tally.Summary()
	run.Users = &level
	return run, nil
}
