package report

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"reprise/internal/answer"
	"reprise/internal/answer/size"
	"reprise/internal/base/forward"
	"reprise/internal/config"
	"reprise/internal/store"
	"reprise/internal/summary"
	"reprise/internal/sweep/capacity"
)

func equal(t *testing.T, name string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: %s, want %s", name, text, want)
	}
}

func resultOf(source store.Source, output, hitRate float64) *answer.Result {
	s := &summary.Summary{Cache: summary.Cache{HitRate: &hitRate}}
	s.Throughput.Output = &output
	return &answer.Result{Source: source, Status: store.Done, Summary: s}
}

func TestEachFigureIsInItsColumn(t *testing.T) {
	r := resultOf(store.Measured, 200, 0.75)
	s := r.Summary
	s.TTFT.P90, s.TPOT.P90, s.E2E.P90 = new(300.0), new(20.0), new(4000.0)
	s.Cache.GPUHitRate, s.Cache.OffloadHitRate = new(0.5), new(0.25)
	s.Intervals = map[string]*summary.Interval{"throughput.output": {190, 215}}
	var text strings.Builder
	if err := writeCSV(&text, forward.New(), []*answer.Result{r}); err != nil {
		t.Fatal(err)
	}
	rows, _ := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	for name, want := range map[string]string{
		"p90_ttft_ms": "300", "p90_tpot_ms": "20", "p90_latency_ms": "4000", "p50_ttft_ms": "",
		"gpu_hit_rate": "50", "cpu_hit_rate": "25", "hit_rate": "75",
		"output_throughput_tps": "200", "output_throughput_tps_low": "190", "output_throughput_tps_high": "215",
	} {
		equal(t, name, rows[1][slices.Index(rows[0], name)], want)
	}
}

func TestAmountsFollowThePrice(t *testing.T) {
	// 8 GPUs carry 32 users, and a GPU-hour costs 3.
	server, prices := answer.NewCharge("h200", 8, 0), config.Prices{"h200": 3}
	p := new(Report).serverPricing(store.Cell{}, &answer.Costs{Users: 32, PerHour: server, PerUserHour: server.Per(32)})
	equal(t, "a user's hour", p.at(prices, "USD").Gist, "USD 0.750 a user-hour")
	inTable := costField(server.Per(32), prices, "USD")
	equal(t, "in a table", []any{inTable.Text, *inTable.Value}, "[USD 0.750 0.75]")

	// 16 GPUs for the 730 hours of a month and 960 for memory, among 80 users.
	fleet := &answer.Option{Paid: answer.Cost{Monthly: answer.NewCharge("h200", 16*730, 960)}, Replicas: 2}
	equal(t, "a user's month", Size{&size.Result{Demand: answer.Demand{Users: 80}}}.perUser(fleet).At(prices), "450")
}

func TestTheCliffLiesPastTheLastCountThatHeld(t *testing.T) {
	for want, cache := range map[string]capacity.Bracket{
		"17 to 32": {Met: 16, Missed: 32}, "17": {Met: 16, Missed: 17}, "beyond 16": {Met: 16}, "8 or fewer": {Missed: 8},
	} {
		equal(t, "the cliff", cliffField(&answer.Configuration{Cache: cache}).Text, want)
	}
}

func TestAPredictionsErrorIsAgainstTheRun(t *testing.T) {
	results := []*answer.Result{resultOf(store.Predicted, 250, 0.8), resultOf(store.Measured, 200, 0.9)}
	r := &Report{Answer: &answer.Answer{Results: results}}
	equal(t, "the row", r.checkTable().texts()[1], "[measured 90.0% 80.0% -10.0 points 200 250 +25.0%]")
}

func TestAValueIsInTheBinThatStartsAtOrBelowIt(t *testing.T) {
	h := histogramOf("", "", "", []float64{2, 4, 5, 9, 9, 20})
	equal(t, "edges and counts", h.Bins, "[[2 2] [5 3] [10 0] [20 1]]")
}
