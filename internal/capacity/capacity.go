// Package capacity finds the most users that meet an SLO, in few runs.
package capacity

import (
	"fmt"
	"math"
)

const (
	first = 8
	// closeEnough ends the bisection: runs vary by more than this.
	closeEnough = 1.1
)

// Result brackets the capacity.
type Result struct {
	// Met is the most users that met the SLO, and Missed the fewest that did not. Either is 0 if there was none.
	Met, Missed int
	Steps       int
}

// Search doubles the users until the SLO is missed or the limit is reached, and then bisects.
// It takes at most log2(limit)+3 steps. A run that fails ends it.
func Search(limit int, meets func(users int) (bool, error)) (r Result, err error) {
	for users := min(first, limit); ; {
		met, err := meets(users)
		if err != nil {
			return r, err
		}
		if r.Steps++; met {
			r.Met = users
		} else {
			r.Missed = users
		}
		switch {
		case r.Met == limit, r.Missed == r.Met+1, r.Missed > 0 && float64(r.Missed) <= closeEnough*float64(r.Met):
			return r, nil
		case r.Missed == 0:
			users = min(2*users, limit)
		case r.Met == 0:
			users /= 2
		default:
			users = max(r.Met+1, int(math.Sqrt(float64(r.Met*r.Missed))))
		}
	}
}

func (r Result) String() string {
	switch {
	case r.Met == 0:
		return "Even one user misses the SLO, so the capacity is 0. Look at that run's TTFT and speed."
	case r.Missed == 0:
		return fmt.Sprintf("The limit was never reached: all %d users of --max-users meet the SLO, so the capacity is at least that.", r.Met)
	}
	return fmt.Sprintf("The capacity is %d users: they meet the SLO and %d do not (%d runs).", r.Met, r.Missed, r.Steps)
}
