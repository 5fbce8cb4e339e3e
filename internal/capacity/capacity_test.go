package capacity

import (
	"errors"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheSearchBracketsEveryCapacityInFewSteps(t *testing.T) {
	for _, limit := range []int{1, 2, 7, 8, 9, 100, 1024} {
		for truth := range limit + 2 {
			r, _ := Search(limit, func(users int) (bool, error) { return users <= truth, nil })
			want := "The capacity is"
			if truth == 0 {
				want = "Even one user"
			} else if truth >= limit {
				want = "never reached"
			}
			if r.Met > truth || 1.1*float64(r.Met) < float64(min(truth, limit)) || r.Steps > bits.Len(uint(limit))+2 || !strings.Contains(r.String(), want) {
				t.Fatalf("capacity %d, limit %d: %+v after %d steps", truth, limit, r, r.Steps)
			}
		}
	}
}

func TestTheSearchEndsOnAServerThatAnswersAtRandom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		if r, _ := Search(1024, func(int) (bool, error) { return random.IntN(2) == 0, nil }); r.Steps > 13 || r.Missed > 0 && r.Missed <= r.Met {
			t.Fatal(r, r.Steps)
		}
	}
	if _, err := Search(1024, func(int) (bool, error) { return false, errors.ErrUnsupported }); err == nil {
		t.Error("a failed run counted as a miss")
	}
}
