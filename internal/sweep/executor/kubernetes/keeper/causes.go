package keeper

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"reprise/internal/sweep/executor/kubernetes/object"
)

// Severity says how long an obstacle is borne.
type Severity int

const (
	// None is no obstacle.
	None Severity = iota
	// Held is a Job that its queue has not admitted. It may wait for ever, as on Slurm.
	Held
	// NoRoom is a pod without a node. It holds no GPU.
	NoRoom
	// Stuck is a pod that has its GPUs and cannot start.
	Stuck
	// Fatal will not pass.
	Fatal
)

// Obstacle is what keeps a pod from its work. Its text follows "its pod".
type Obstacle struct {
	Severity Severity
	Text     string
}

// Patience is how long the obstacle is borne, given the user's limit on waiting.
func (o Obstacle) Patience(queueTimeout float64) time.Duration {
	// A registry that is away for a moment has some more tries in this time.
	const forStuck = 3 * time.Minute
	limit := time.Duration(min(queueTimeout, 1e9) * float64(time.Second))
	switch o.Severity {
	case NoRoom:
		return limit
	case Stuck:
		return min(limit, forStuck)
	case Fatal:
		return 0
	}
	return 1<<63 - 1
}

// disrupted is the condition of a pod that the cluster has evicted or preempted.
const disrupted = "DisruptionTarget"

// Diagnose reads a pod's status. The event is the pod's latest, and may be nil.
func Diagnose(pod, event object.Object) Obstacle {
	if disruption := condition(pod, disrupted); object.Text(disruption, "status") == "True" {
		return Obstacle{Fatal, "was evicted: " + explanation(disruption)}
	}
	switch status := object.Map(pod, "status"); object.Text(status, "reason") {
	case "":
	case "Evicted":
		return Obstacle{Fatal, "was evicted: " + object.Text(status, "message")}
	case "DeadlineExceeded":
		return Obstacle{Fatal, "ran out of time; activeDeadlineSeconds in --pod-template sets another limit"}
	default:
		if object.Text(status, "phase") == "Failed" {
			return Obstacle{Fatal, "failed: " + explanation(status)}
		}
	}
	containers := slices.Concat(
		object.List(pod, "status", "initContainerStatuses"), object.List(pod, "status", "containerStatuses"))
	if slices.ContainsFunc(containers, wasKilledForMemory) {
		return Obstacle{Fatal, "was killed for using more memory than its limit (OOMKilled); give it more"}
	}
	if object.Get(pod, "metadata", "deletionTimestamp") != nil {
		return Obstacle{Fatal, "was deleted"}
	}
	for _, container := range containers {
		if o := diagnoseContainer(container); o.Severity != None {
			return o
		}
	}
	if scheduled := condition(pod, "PodScheduled"); object.Text(scheduled, "status") == "False" {
		if object.Text(scheduled, "reason") == "SchedulingGated" {
			return Obstacle{Held, "is held by its queue"}
		}
		return Obstacle{NoRoom, "cannot be scheduled: " + object.Text(scheduled, "message")}
	}
	if IsPending(pod) && object.Text(event, "type") == "Warning" && object.Text(event, "reason") != "FailedScheduling" {
		return Obstacle{Stuck, "cannot start: " + explanation(event)}
	}
	return Obstacle{}
}

// EvictionPolicy has a Job note that its pod was evicted, since the pod may be gone before the keeper looks again.
func EvictionPolicy() object.Object {
	rule := object.Object{"action": "FailJob", "onPodConditions": []any{object.Object{"type": disrupted, "status": "True"}}}
	return object.Object{"rules": []any{rule}}
}

// DiagnoseJob is for a Job that has no pod. The event is the Job's latest, and may be nil.
func DiagnoseJob(job, event object.Object) Obstacle {
	switch {
	case object.Get(job, "spec", "suspend") == true:
		return Obstacle{Held, "is held by its queue"}
	case object.Text(condition(job, "Failed"), "reason") == "PodFailurePolicy":
		return Obstacle{Fatal, "was evicted"}
	case object.Text(condition(job, "Failed"), "status") == "True":
		return Obstacle{Fatal, "was deleted"}
	case object.Text(event, "reason") != "FailedCreate":
		return Obstacle{}
	}
	return refusal(object.Text(event, "message"))
}

// refusal is the obstacle of a pod that the cluster would not create. Only a quota comes free by itself.
func refusal(message string) Obstacle {
	if strings.Contains(message, "exceeded quota") {
		return Obstacle{NoRoom, "cannot be created: " + message}
	}
	return Obstacle{Stuck, "cannot be created: " + message}
}

func diagnoseContainer(status object.Object) Obstacle {
	ended := object.Map(status, "state", "terminated")
	if code := object.Text(ended, "exitCode"); code != "" && code != "0" {
		text := fmt.Sprintf("ended, as its container %s exited with %s", object.Text(status, "name"), code)
		if output := strings.TrimSpace(object.Text(ended, "message")); output != "" {
			text += ":\n" + output
		}
		return Obstacle{Fatal, text}
	}
	waiting := object.Map(status, "state", "waiting")
	image := object.Text(status, "image")
	switch object.Text(waiting, "reason") {
	case "InvalidImageName", "ErrImageNeverPull":
		return Obstacle{Fatal, "cannot pull its image " + image + ": " + explanation(waiting)}
	case "ErrImagePull", "ImagePullBackOff":
		return Obstacle{Stuck, "cannot pull its image " + image + ": " + explanation(waiting)}
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff":
		return Obstacle{Stuck, "cannot start: " + explanation(waiting)}
	}
	return Obstacle{}
}

func wasKilledForMemory(status object.Object) bool {
	reason := cmp.Or(object.Text(status, "state", "terminated", "reason"),
		object.Text(status, "lastState", "terminated", "reason"))
	return reason == "OOMKilled"
}

func explanation(o object.Object) string {
	return strings.TrimSuffix(object.Text(o, "reason")+": "+object.Text(o, "message"), ": ")
}

func condition(o object.Object, kind string) object.Object {
	return find(object.List(o, "status", "conditions"), "type", kind)
}

func find(list []object.Object, key, value string) object.Object {
	for _, item := range list {
		if object.Text(item, key) == value {
			return item
		}
	}
	return nil
}

// IsPending is true of a pod whose containers have not all been started.
func IsPending(pod object.Object) bool { return object.Text(pod, "status", "phase") == "Pending" }

// ProgramState is that of the container in which this program runs, with a key like running or terminated.
func ProgramState(pod object.Object) object.Object {
	return object.Map(find(object.List(pod, "status", "containerStatuses"), "name", Container), "state")
}

// Latest is the newest of some events, and nil if there is none.
func Latest(events []object.Object) object.Object {
	if len(events) == 0 {
		return nil
	}
	when := func(event object.Object) string {
		return cmp.Or(object.Text(event, "lastTimestamp"), object.Text(event, "eventTime")) + object.Name(event)
	}
	return slices.MaxFunc(events, func(a, b object.Object) int { return strings.Compare(when(a), when(b)) })
}
