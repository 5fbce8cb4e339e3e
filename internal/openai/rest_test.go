package openai

import (
	"testing"
	"testing/synctest"
	"time"

	"reprise/internal/record"
)

func TestReadingRestsOnlyWhereNoTimeIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		now := time.Now()
		closesIn := func(d time.Duration) func(*exchange) {
			return func(x *exchange) { x.InWindow = func(at time.Time) bool { return at.Before(now.Add(d)) } }
		}
		for name, c := range map[string]struct {
			edit func(*exchange)
			want time.Duration
		}{
			"in mid-reply":               {func(*exchange) {}, 100 * ms},
			"30 tokens before the end":   {func(x *exchange) { x.rec.PlannedOutput = 130 }, 60 * ms},
			"5 tokens before the end":    {func(x *exchange) { x.rec.PlannedOutput = 105 }, 0},
			"on a very quick server":     {func(x *exchange) { x.first = now.Add(-40 * ms) }, 40 * ms},
			"if it may stop early":       {func(x *exchange) { x.Forced = false }, 0},
			"without running counts":     {func(x *exchange) { x.running = false }, 0},
			"before the first text":      {func(x *exchange) { x.firstText = time.Time{} }, 0},
			"with a short stall timeout": {func(x *exchange) { x.opts.StallTimeout = 200 * ms }, 50 * ms},
			"as the window closes":       {closesIn(120 * ms), 0},
			"long before it does":        {closesIn(time.Second), 100 * ms},
		} {
			// 100 of 500 tokens have come, one each 20 ms.
			x := &exchange{
				Client: &Client{opts: Options{StallTimeout: time.Minute}}, Call: &Call{Forced: true, InWindow: func(time.Time) bool { return true }},
				rec: &record.Request{PlannedOutput: 500}, tally: tally{running: true, chunks: 100, seen: 100, first: now.Add(-2 * time.Second), firstText: now, last: now},
			}
			if c.edit(x); x.rest() != c.want {
				t.Errorf("%s it rests %v, want %v", name, x.rest(), c.want)
			}
		}
	})
}
