package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// MissingRegistry has no image that can be pulled.
const MissingRegistry = "missing.invalid/"

// worker is the life of one pod.
type worker struct {
	Pod
	kubelet *Kubelet
	address string
	// deleted ends when the pod is to go.
	deleted context.Context
	delete  context.CancelFunc

	isReady, isGone atomic.Bool

	mu        sync.Mutex
	states    map[string]Map
	ready     map[string]bool
	processes map[string]*os.Process
	// killedFor is the reason that the containers are given for their end.
	killedFor string
}

func newWorker(k *Kubelet, pod Pod, address string) *worker {
	w := &worker{Pod: pod, kubelet: k, address: address}
	w.states, w.ready, w.processes = map[string]Map{}, map[string]bool{}, map[string]*os.Process{}
	w.deleted, w.delete = context.WithCancel(context.Background())
	return w
}

func (w *worker) path(resource, name string) string {
	return "/api/v1/namespaces/" + w.Metadata.Namespace + "/" + resource + "/" + name
}

func (w *worker) folder() string { return filepath.Join(w.kubelet.Folder, w.Metadata.UID) }

func (w *worker) logFile(container string) string { return filepath.Join(w.folder(), container+".log") }

func (w *worker) run(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { w.delete(); w.kill("Error") })()
	_ = os.MkdirAll(w.folder(), 0o777)
	var failed atomic.Bool
	for _, c := range w.Spec.InitContainers {
		if !failed.Load() && !w.runContainer(c, "Pending") {
			failed.Store(true)
		}
	}
	if !failed.Load() {
		var running sync.WaitGroup
		for _, c := range w.Spec.Containers {
			running.Go(func() {
				if !w.runWithRestarts(c) {
					failed.Store(true)
				}
			})
		}
		running.Wait()
	}
	phase := "Succeeded"
	if failed.Load() {
		phase = "Failed"
	}
	w.report(phase, "", nil, false)
	<-w.deleted.Done()
	w.isGone.Store(true)
	options := Map{"gracePeriodSeconds": 0, "preconditions": Map{"uid": w.Metadata.UID}}
	_ = w.kubelet.API.Call(http.MethodDelete, w.path("pods", w.Metadata.Name), options, nil) // it may be gone
	_ = os.RemoveAll(w.folder())
}

func (w *worker) runWithRestarts(c Container) bool {
	for {
		ok := w.runContainer(c, "Running")
		policy := w.Spec.RestartPolicy
		if w.deleted.Err() != nil || policy == "Never" || policy == "OnFailure" && ok {
			return ok
		}
		w.wait(c, "Running", "CrashLoopBackOff", "back-off restarting failed container")
	}
}

// wait reports why a container does not run, and lets a second pass.
func (w *worker) wait(c Container, phase, reason, message string) {
	w.report(phase, c.Name, Map{"waiting": Map{"reason": reason, "message": message}}, false)
	time.Sleep(time.Second)
}

// runContainer reports whether it ended well. The phase is the pod's while it runs.
func (w *worker) runContainer(c Container, phase string) bool {
	for w.deleted.Err() == nil {
		if strings.HasPrefix(c.Image, MissingRegistry) {
			w.wait(c, "Pending", "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.Image))
			continue
		}
		cmd, err := w.command(c, append(c.Command[:len(c.Command):len(c.Command)], c.Args...))
		if err != nil {
			w.wait(c, "Pending", "CreateContainerConfigError", err.Error())
			continue
		}
		code := w.execute(c, cmd, phase)
		output, _ := os.ReadFile(w.logFile(c.Name))
		ended := Map{"exitCode": code, "reason": "Completed"}
		if code != 0 {
			w.mu.Lock()
			ended["reason"], ended["message"] = cmp.Or(w.killedFor, "Error"), string(output[max(0, len(output)-2048):])
			w.mu.Unlock()
		}
		w.report(phase, c.Name, Map{"terminated": ended}, false)
		return code == 0
	}
	return false
}

// execute returns the exit code.
func (w *worker) execute(c Container, cmd *exec.Cmd, phase string) int {
	log, _ := os.Create(w.logFile(c.Name))
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(log, err)
		return 128
	}
	w.mu.Lock()
	w.processes[c.Name] = cmd.Process
	w.mu.Unlock()
	exited, exit := context.WithCancel(context.Background())
	go func() { _ = cmd.Wait(); exit() }()
	running := Map{"running": Map{"startedAt": time.Now().UTC().Format(time.RFC3339)}}
	w.report(phase, c.Name, running, c.ReadinessProbe == nil)
	for c.ReadinessProbe != nil && exited.Err() == nil && w.deleted.Err() == nil {
		if w.probe(c) {
			w.report(phase, c.Name, running, true)
			break
		}
		time.Sleep(500 * time.Millisecond)
	}
	select {
	case <-exited.Done():
	case <-w.deleted.Done():
		_ = cmd.Process.Signal(syscall.SIGTERM)
		select {
		case <-exited.Done():
		case <-time.After(time.Duration(w.Spec.TerminationGracePeriodSeconds) * time.Second):
		}
	}
	w.mu.Lock()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // a container's end is that of all its processes
	delete(w.processes, c.Name)
	w.mu.Unlock()
	<-exited.Done()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func (w *worker) probe(c Container) bool {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	get := c.ReadinessProbe.HTTPGet
	resp, err := client.Get(fmt.Sprintf("http://%s:%d%s", w.address, get.Port, get.Path))
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func (w *worker) kill(reason string) {
	w.mu.Lock()
	w.killedFor = reason
	w.mu.Unlock()
	w.signal(syscall.SIGKILL)
}

func (w *worker) signal(signal syscall.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, process := range w.processes {
		_ = syscall.Kill(-process.Pid, signal)
	}
}

// report gives a container a new state, if one is named, and the API server the pod's whole status.
func (w *worker) report(phase, container string, state Map, isReady bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.states[container], w.ready[container] = state, isReady
	statuses := func(containers []Container) (list []Map, allReady bool) {
		allReady = true
		for _, c := range containers {
			state := w.states[c.Name]
			if state == nil {
				state = Map{"waiting": Map{"reason": "PodInitializing"}}
			}
			list = append(list, Map{"name": c.Name, "image": c.Image, "state": state, "ready": w.ready[c.Name]})
			allReady = allReady && w.ready[c.Name]
		}
		return list, allReady
	}
	before, _ := statuses(w.Spec.InitContainers)
	main, allReady := statuses(w.Spec.Containers)
	w.isReady.Store(allReady)
	ready := Map{"type": "Ready", "status": "False", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	if allReady {
		ready["status"] = "True"
	}
	status := Map{
		"phase": phase, "podIP": w.address, "podIPs": []Map{{"ip": w.address}}, "conditions": []Map{ready},
		"initContainerStatuses": before, "containerStatuses": main,
	}
	patch := Map{"metadata": Map{"uid": w.Metadata.UID}, "status": status}
	err := w.kubelet.API.Call(http.MethodPatch, w.path("pods", w.Metadata.Name)+"/status", patch, nil)
	if err != nil && w.deleted.Err() == nil {
		fmt.Fprintln(os.Stderr, "kubelet:", err)
	}
}
