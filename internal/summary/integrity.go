package summary

import (
	"reprise/internal/base/format"
	"reprise/internal/store"
)

// The checks here find runs whose figures look right and are not.

// integrity is their evidence.
type integrity struct {
	// records counts the lines of requests.jsonl. firstAgain says that its first two came again, as in a doubled file.
	records    int
	first      [2]requestKey
	previous   requestKey
	firstAgain bool
	// Of the replies that are long enough to tell, buffered came in a burst.
	streamed, buffered int
	// unforced counts the tokens that replies lack because the model ended them.
	unforced int64
}

type requestKey struct {
	user, play, stream, turn int
	start                    float64
}

const (
	// leastBurst is the fewest chunks that cannot have been generated at one moment.
	leastBurst = 8
	// These are ms for a token: a time that no server comes near, and that of the fastest.
	impossibleTPOT = 0.1
	fastestTPOT    = 1.0
)

func (b *Builder) addIntegrity(r *store.Request) {
	key := requestKey{r.User, r.Play, r.Stream, r.Turn, r.Start}
	if b.records < len(b.first) {
		b.first[b.records] = key
	} else if b.first == [2]requestKey{b.previous, key} && b.previous != key && !b.imported() {
		b.firstAgain = true
	}
	b.previous = key
	b.records++
	if r.Phase != store.Measure || r.Outcome != store.OK {
		return
	}
	if r.Finish != store.FinishLength {
		b.unforced += int64(max(0, r.PlannedOutput-r.Output))
	}
	if r.Chunks >= leastBurst {
		b.streamed++
		if b.isBuffered(r) {
			b.buffered++
		}
	}
}

// isBuffered reports whether something held back a reply's chunks: many came at once, after a wait that was long
// enough to generate them, and much longer than the wait for the preflight's short reply.
func (b *Builder) isBuffered(r *store.Request) bool {
	burst := r.FirstBurst
	if r.TPOT != nil && *r.TPOT < impossibleTPOT {
		burst = r.Chunks
	}
	ttft := or(r.TTFT, 0)
	return !b.imported() && burst >= leastBurst && ttft >= fastestTPOT*float64(burst) && ttft > 2*b.run.Server.ProbeMS
}

// tpotOf is a request's, and null where its tokens could not be timed.
func (b *Builder) tpotOf(r *store.Request) *float64 {
	if b.isBuffered(r) {
		return nil
	}
	return r.TPOT
}

// slowestTPOT is the most that a request's time for a token can have been. Where that could not be timed, only
// the whole reply bounds it.
func (b *Builder) slowestTPOT(r *store.Request) float64 {
	if r.Output > 0 && (r.Hidden || b.isBuffered(r)) {
		return r.E2E / float64(r.Output)
	}
	return or(r.TPOT, 0)
}

// isDamaged lets pass a torn last line. A run without a count of records, like a killed one, can show only doubling.
func (b *Builder) isDamaged() bool {
	missing := b.run.Records - b.records
	hasCount := b.run.Records > 0 && b.run.State != store.Running
	return b.firstAgain || hasCount && missing != 0 && !(b.torn && missing == 1)
}

func (b *Builder) judgeIntegrity(v *Verdict, s *Summary) {
	if b.firstAgain {
		v.Add(DamagedRecords, "The file requests.jsonl has some of its records twice.")
	} else if b.isDamaged() {
		v.Add(DamagedRecords, "The file requests.jsonl has %s, and the run wrote %s.",
			format.Plural(b.records, "record"), format.Count(b.run.Records))
	}
	if paused := b.run.Paused; paused > 0 {
		severity := Warning
		if paused > max(1, 0.02*s.Window) {
			severity = Invalid
		}
		v.addAs(severity, ClientPaused, "The client stood still for %.1f s of the %.1f s window, so throughput is too "+
			"low and latencies are off.", paused, s.Window)
	}
	// The preflight cannot always tell whether an engine forces replies in these APIs, and some do not.
	set, lacking := &b.run.Settings, percent(b.unforced, b.plannedOutput)
	if set.API != store.Chat && !set.NaturalStop && lacking > 1 {
		v.Add(UnforcedReplies, "The server does not force replies in the %s API, so it was spared %.1f%% of "+
			"the recorded output.", set.API.Name(), lacking)
	}
	if 10*b.buffered > b.streamed {
		severity := Warning
		if 2*b.buffered > b.streamed {
			severity = Invalid
		}
		v.addAs(severity, BufferedStream, "%s of %s came in a burst after a long wait, so something buffers "+
			"the stream and their TTFT and TPOT are not the server's.", format.Count(b.buffered), replies(b.streamed))
	}
}
