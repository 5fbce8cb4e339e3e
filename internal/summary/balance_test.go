package summary

import "testing"

func TestALeadIsImbalanceOnlyWhereItMatters(t *testing.T) {
	for name, c := range map[string]struct {
		requests        []float64
		sessions, queue float64
		want            bool
	}{
		"all on one":                  {[]float64{100, 0, 0, 0}, 8, 0, true},
		"one session has one worker":  {[]float64{100, 0, 0, 0}, 1, 0, false},
		"twice its share, with ease":  {[]float64{50, 20, 15, 15}, 64, 0, false},
		"twice its share, with queue": {[]float64{50, 20, 15, 15}, 64, 3, true},
		"twice its share by chance":   {[]float64{50, 20, 15, 15}, 8, 3, false},
		"one is left out":             {[]float64{34, 33, 33, 0}, 64, 0, true},
	} {
		var workers []Worker
		for _, requests := range c.requests {
			workers = append(workers, Worker{Requests: &requests})
		}
		workers[0].Queue = &Gauge{Mean: c.queue}
		if text := imbalanceOf(workers, c.sessions); (text != "") != c.want {
			t.Errorf("%s: %q", name, text)
		}
	}
}
