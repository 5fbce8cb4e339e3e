package keeper

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"reprise/internal/sweep/executor/kubernetes/object"
)

// Cancelled is the cause of a task that the user ended.
const Cancelled = "it was cancelled"

// leaveTime is how long deleted pods are waited for. Those of a node that is gone would stay for ever.
const leaveTime = 4 * time.Minute

type task struct {
	Task
	state TaskState
	// obstacle has been in its way from since on. For a task that is leaving, since is when it began to.
	obstacle Severity
	since    time.Time
	// created counts the objects of its Server that exist, and placed is when all their pods had nodes.
	created int
	placed  time.Time
}

// view is what the cluster has of a task. The job is nil if there is none.
type view struct {
	job  object.Object
	pods []object.Object
}

// pod is the Job's own, and nil if it has none.
func (v view) pod() object.Object {
	for _, pod := range v.pods {
		if object.Text(pod, "metadata", "labels", "batch.kubernetes.io/job-name") == taskOf(pod) {
			return pod
		}
	}
	return nil
}

// hasEndedWell goes by the Job if its pod is gone, as one that has ended may be cleared away at any time.
func (v view) hasEndedWell() bool {
	pod := v.pod()
	if pod == nil {
		return object.Text(condition(v.job, "Complete"), "status") == "True"
	}
	return object.Text(ProgramState(pod), "terminated", "exitCode") == "0" && !hasSuffered(pod)
}

// serverPods are those of the user's manifests that are to stay.
func (v view) serverPods() []object.Object {
	return slices.DeleteFunc(slices.Clone(v.pods), func(pod object.Object) bool {
		metadata := object.Map(pod, "metadata")
		return object.Get(metadata, "labels", ServerLabel) == nil || metadata["deletionTimestamp"] != nil
	})
}

func (k *keeper) advance(ctx context.Context, t *task, v view) error {
	switch t.state.Phase {
	case Queued:
		hasTurn := k.plan.Parallel == 0 || k.count(Deploying, Starting, Running, Leaving) < k.plan.Parallel
		if hasTurn && t.Server == nil {
			return k.start(ctx, t, v, t.Job)
		}
		if hasTurn && k.mayDeploy(t) {
			t.state.Phase = Deploying
		}
	case Deploying:
		return k.deploy(ctx, t, v)
	case Starting, Running:
		k.watch(ctx, t, v)
	}
	if t.state.Phase == Leaving {
		return k.remove(ctx, t, v)
	}
	return nil
}

func (k *keeper) start(ctx context.Context, t *task, v view, job object.Object) error {
	ok, err := k.create(ctx, t, v, job)
	if ok {
		t.state.Phase, t.state.Wait, t.obstacle = Starting, "", None
	}
	return err
}

// create reports whether one of a task's objects exists now. It returns an error if another try may go better, and
// ends the task if none would.
func (k *keeper) create(ctx context.Context, t *task, v view, o object.Object) (bool, error) {
	object.SetOwner(o, k.plan.Name, k.uid)
	_, err := k.api.create(ctx, o)
	switch code := codeOf(err); {
	case err == nil:
		return true, nil
	case code < http.StatusBadRequest || code >= http.StatusTooManyRequests || code == http.StatusUnauthorized:
		return false, err
	case strings.Contains(err.Error(), "exceeded quota"):
		k.bear(ctx, t, v, Obstacle{NoRoom, "its " + object.Title(o) + " cannot be created: " + err.Error()})
	default:
		k.leave(ctx, t, v, "its "+object.Title(o)+" was refused: "+err.Error())
	}
	return false, nil
}

func (k *keeper) watch(ctx context.Context, t *task, v view) {
	pod := v.pod()
	var o Obstacle
	switch change := serverChange(t, v); {
	case change != "":
		k.leave(ctx, t, v, change)
		return
	case v.hasEndedWell():
		k.leave(ctx, t, v, "")
		return
	case v.job == nil:
		k.leave(ctx, t, v, "its Job was deleted")
		return
	case pod == nil:
		o = DiagnoseJob(v.job, k.api.latestEvent(ctx, v.job))
	default:
		o = k.diagnose(ctx, pod)
	}
	o.Text = "its pod " + o.Text
	if ProgramState(pod)["running"] != nil {
		t.state.Phase = Running
	}
	k.bear(ctx, t, v, o)
}

// hasSuffered is true of a pod whose server was killed for memory, although the program beside it ended well.
func hasSuffered(pod object.Object) bool {
	return slices.ContainsFunc(object.List(pod, "status", "containerStatuses"), wasKilledForMemory)
}

func (k *keeper) diagnose(ctx context.Context, pod object.Object) Obstacle {
	o := Diagnose(pod, nil)
	if o.Severity == None && IsPending(pod) {
		return Diagnose(pod, k.api.latestEvent(ctx, pod))
	}
	return o
}

// bear ends a task whose obstacle has lasted too long. The time in which other tasks run does not count against one
// that has no room, since it may be waiting for their GPUs.
func (k *keeper) bear(ctx context.Context, t *task, v view, o Obstacle) {
	othersRun := slices.ContainsFunc(k.tasks, func(other *task) bool { return other != t && other.holdsRoom() })
	if o.Severity != t.obstacle || o.Severity == NoRoom && othersRun {
		t.obstacle, t.since = o.Severity, time.Now()
	}
	switch {
	case o.Severity == None:
		t.state.Wait = ""
	case time.Since(t.since) >= o.Patience(k.plan.QueueTimeout):
		k.leave(ctx, t, v, o.Text)
	default:
		t.state.Wait = o.Text
	}
}

// holdsRoom is true of a task that has its node, or will soon give it back.
func (t *task) holdsRoom() bool {
	return t.state.Phase != Queued && t.state.Phase != Ended && t.obstacle != NoRoom && t.obstacle != Held
}

func (k *keeper) cancel(ctx context.Context, t *task, v view) {
	if t.state.Phase != Leaving && t.state.Phase != Ended {
		k.leave(ctx, t, v, Cancelled)
	}
}

// leave stores a task's output while its pod is still there.
func (k *keeper) leave(ctx context.Context, t *task, v view, cause string) {
	t.state.Phase, t.state.Wait, t.state.Cause = Leaving, "", strings.ToValidUTF8(k.env.Secrets.Hide(cause), "?")
	t.since = time.Now()
	var output []byte
	for _, pod := range v.pods {
		for _, container := range object.List(pod, "spec", "containers") {
			name := object.Text(container, "name")
			text, err := k.api.log(ctx, pod, name)
			if err == nil && len(text) > 0 { // one that never started has none
				output = append(output, "==> "+object.Name(pod)+", "+name+"\n"...)
				output = append(output, k.env.Secrets.Hide(string(text))...)
			}
		}
	}
	t.state.HasLog = len(output) > 0 && write(k.path(LogsFolder, t.state.Name), output) == nil
}

// remove ends a task once its pods are gone, so that the next one finds their GPUs free.
func (k *keeper) remove(ctx context.Context, t *task, v view) error {
	isGone := len(v.pods) == 0
	var errs []error
	for _, o := range t.Objects() {
		gone, err := k.api.remove(ctx, o)
		if codeOf(err) != http.StatusForbidden { // such an object was not created
			isGone = isGone && gone
			errs = append(errs, err)
		}
	}
	err := errors.Join(errs...)
	if err == nil && (isGone || time.Since(t.since) > leaveTime) {
		t.state.Phase = Ended
	}
	return err
}
