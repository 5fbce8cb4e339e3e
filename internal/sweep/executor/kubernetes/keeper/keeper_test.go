package keeper

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"reprise/internal/base/system"
	"reprise/internal/sweep"
	"reprise/internal/sweep/executor/kubernetes/object"
)

func parse(t *testing.T, text string) []object.Object {
	objects, err := object.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// These are statuses that only a real kubelet or a queue gives, so test/cluster has none of them.
func TestDiagnose(t *testing.T) {
	const mount = "{type: Warning, reason: FailedMount, message: no volume}"
	for _, c := range []struct {
		status, event string
		want          Severity
		cause         string
	}{
		{"phase: Failed, reason: Evicted, message: low on disk", "{}", Fatal, "low on disk"},
		{"phase: Failed, reason: DeadlineExceeded", "{}", Fatal, "activeDeadlineSeconds"},
		{"phase: Failed, reason: UnexpectedAdmissionError, message: unhealthy GPU", "{}", Fatal, "unhealthy GPU"},
		{"conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]", "{}", Fatal, "Preemption"},
		{"containerStatuses: [{lastState: {terminated: {reason: OOMKilled}}, state: {running: {}}}]", "{}", Fatal, "OOMKilled"},
		{"initContainerStatuses: [{state: {terminated: {exitCode: 1, message: aarch64}}}]", "{}", Fatal, "aarch64"},
		{"containerStatuses: [{image: A, state: {waiting: {reason: InvalidImageName}}}]", "{}", Fatal, "image A"},
		{"phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]", "{}", Held, "queue"},
		{"phase: Pending", mount, Stuck, "no volume"},
		{"phase: Running", mount, None, ""},
		{"phase: Pending", "{type: Normal, reason: Pulling}", None, ""},
		{"phase: Pending", "{type: Warning, reason: FailedScheduling}", None, ""},
	} {
		got := Diagnose(parse(t, "status: {"+c.status+"}")[0], parse(t, c.event)[0])
		if got.Severity != c.want || !strings.Contains(got.Text, c.cause) {
			t.Errorf("%s: %v", c.status, got)
		}
	}
}

func TestATaskEndsWellIfItsPodWasClearedAwayAfterItsWork(t *testing.T) {
	done := &task{}
	done.state.Phase = Running
	k := &keeper{env: &system.Env{}, tasks: []*task{done}}
	job := parse(t, "status: {conditions: [{type: Complete, status: 'True'}]}")[0]
	k.watch(t.Context(), done, view{job: job})
	if done.state.Phase != Leaving || done.state.Cause != "" {
		t.Errorf("it is %s, with the cause %q", done.state.Phase, done.state.Cause)
	}
}

func TestWaitingForTheSweepsOwnGPUsDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second, held := &task{}, &task{}, &task{}
		first.state.Phase, second.state.Phase, held.state.Phase = Running, Starting, Starting
		k := &keeper{env: &system.Env{}, plan: Plan{QueueTimeout: 600}, tasks: []*task{first, second, held}}
		wait := func(minutes int) string {
			for range minutes {
				time.Sleep(time.Minute)
				k.bear(t.Context(), held, view{}, Obstacle{Held, "queue"})
				k.bear(t.Context(), second, view{}, Obstacle{NoRoom, "no GPUs"})
			}
			return fmt.Sprint(second.state.Phase, " ", held.state.Phase)
		}
		whileRunning := wait(60)
		first.state.Phase = Ended
		got := fmt.Sprint([]string{whileRunning, wait(9), wait(1)})
		if got != "[starting starting starting starting leaving starting]" {
			t.Error(got)
		}
	})
}

func TestTheFirstPinHoldsAndOnlyTheSweepIsServed(t *testing.T) {
	k := &keeper{folder: t.TempDir(), progress: Progress{Pins: map[string]sweep.Pin{}}}
	call := func(token, method, body string) string {
		request, reply := httptest.NewRequest(method, "/pins/c", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		k.handler("ours").ServeHTTP(reply, request)
		if reply.Code != http.StatusOK {
			return fmt.Sprint(reply.Code)
		}
		text, _ := io.ReadAll(reply.Body)
		return string(text)
	}
	const first, second = `{"arm":"off","blocks":9}`, `{"arm":"20","blocks":7}`
	got := []string{call("other", "PUT", second), call("ours", "GET", ""), call("ours", "PUT", first), call("ours", "PUT", second)}
	if want := []string{"401", "null", first, first}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Error(got)
	}
}

func TestEachWorkerHasOnePage(t *testing.T) {
	const workers = `
metadata: {labels: {reprise/role: decode, leaderworkerset.sigs.k8s.io/worker-index: "0"}}
status: {podIP: 10.0.0.1}
spec:
  containers:
    - ports: [{name: http, containerPort: 8000}]
    - {resources: {limits: {nvidia.com/gpu: "8"}}, ports: [{containerPort: 5600}], readinessProbe: {httpGet: {port: 8200}}}
---
metadata: {labels: {reprise/role: decode, leaderworkerset.sigs.k8s.io/worker-index: "1"}}
---
metadata: {labels: {app: router}}
---
metadata: {labels: {reprise/role: prefill}, annotations: {prometheus.io/port: "9090"}}
status: {podIP: "fd00::2"}
spec: {containers: [{ports: [{name: http, containerPort: 8000}]}]}`
	got := fmt.Sprint(pagesOf(parse(t, workers)))
	if got != "[decode=http://10.0.0.1:8200/metrics prefill=http://[fd00::2]:9090/metrics]" {
		t.Error(got)
	}
	const portless = "\n---\n{metadata: {labels: {reprise/role: prefill}}, spec: {containers: [{}]}}"
	if pages := pagesOf(parse(t, workers+portless)); pages != nil {
		t.Error("a part of the workers is taken for all:", pages)
	}
}
