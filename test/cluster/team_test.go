package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reprise/test/cluster/kubelet"
)

// team is a user with a namespace and nodes of their own, and only the rights that the manual gives.
type team struct {
	*testing.T
	name, folder, kubeconfig string
}

var teams atomic.Int32

// newTeam makes a node for each count of GPUs. Somebody else has a Job in the namespace, and it must stay as it is.
func newTeam(t *testing.T, gpus ...int) *team {
	t.Parallel()
	u := &team{T: t, name: fmt.Sprint("team", teams.Add(1)), folder: t.TempDir()}
	u.kubeconfig = kubeconfig(u.name, plane.userToken, u.name)
	for i, n := range gpus {
		check(plane.kubelet.AddNode(fmt.Sprint(u.name, "-", i), u.name, n))
	}
	check(plane.api.Call(http.MethodPost, "/api/v1/namespaces", kubelet.Map{"metadata": kubelet.Map{"name": u.name}}, nil))
	for i := range 3 {
		check(plane.api.Call(http.MethodPost, "/api/v1/persistentvolumes", kubelet.Map{
			"metadata": kubelet.Map{"name": fmt.Sprint(u.name, "-", i)},
			"spec": kubelet.Map{
				"storageClassName": "folders", "capacity": kubelet.Map{"storage": "10Gi"},
				"accessModes": []string{"ReadWriteOnce"}, "hostPath": kubelet.Map{"path": u.folder},
			},
		}, nil))
	}
	u.apply(fromManual("kind: RoleBinding") + "\n---\n" + strangersJob)
	u.write("traces/a.jsonl", trace("a")+trace("b"))
	// A turn takes seconds on this GPU, so the delays of a busy machine do not make a run invalid.
	u.write("slow.yaml", "{like: h200, fp8_tflops: 20}")
	u.write("gpus.yaml", "{extends: sim, gpus: true}")
	u.write("pod.yaml", "spec: {nodeSelector: {pool: "+u.name+"}}")
	t.Cleanup(func() {
		if left := u.list("/apis/batch/v1", "jobs"); !t.Failed() && !slices.Equal(left, []string{"reprise-stranger"}) {
			t.Errorf("the Jobs that are left are %v", left)
		}
	})
	return u
}

// strangersJob looks as much like one of a sweep as it can.
const strangersJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: reprise-stranger, labels: {reprise/sweep: reprise-other, reprise/task: reprise-stranger}}
spec:
  backoffLimit: 0
  template:
    metadata: {labels: {reprise/sweep: reprise-other, reprise/task: reprise-stranger}}
    spec:
      restartPolicy: Never
      containers: [{name: reprise, image: busybox, command: [sleep, "9999"]}]
`

// fromManual returns the block of YAML that has some text.
func fromManual(text string) string {
	manual := string(must(os.ReadFile("../../docs/kubernetes.md")))
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	panic("the manual has no YAML with " + text)
}

// trace has three turns, of 640, 1280 and 1920 tokens. Each begins with the whole of the one before.
func trace(id string) string {
	var requests []kubelet.Map
	var blocks []int
	for turn := range 3 {
		for range 10 {
			blocks = append(blocks, len(blocks)+1)
		}
		requests = append(requests, kubelet.Map{
			"t": turn, "type": "n", "model": "m", "in": 64 * len(blocks), "out": 8, "hash_ids": slices.Clone(blocks),
		})
	}
	text := must(json.Marshal(kubelet.Map{"id": id, "block_size": 64, "hash_id_scope": "local", "requests": requests}))
	return string(text) + "\n"
}

func (u *team) path(names ...string) string { return filepath.Join(u.folder, filepath.Join(names...)) }

func (u *team) write(name, text string) {
	check(os.MkdirAll(filepath.Dir(u.path(name)), 0o777))
	check(os.WriteFile(u.path(name), []byte(text), 0o666))
}

// admin runs kubectl with all rights.
func (u *team) admin(stdin string, args ...string) string {
	u.Helper()
	where := []string{"--kubeconfig", inPlane("admin"), "--cache-dir", inPlane("cache"), "--namespace", u.name}
	cmd := exec.Command(installed("kubernetes/bin/kubectl"), append(where, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("kubectl %v: %s", args, out)
	}
	return string(out)
}

func (u *team) apply(manifests string) { u.admin(manifests, "create", "--filename=-") }

// command is the program as the user runs it.
func (u *team) command(args string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), os.Getenv("REPRISE"), strings.Fields(args)...)
	cmd.Dir = u.folder
	cmd.Env = []string{"KUBECONFIG=" + u.kubeconfig, "HOME=" + u.folder, "PATH=" + installed("kubernetes/bin")}
	return cmd
}

// reprise must end with an exit code, and say some things.
func (u *team) reprise(args string, code int, says ...string) string {
	u.Helper()
	cmd := u.command(args)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		u.Fatalf("reprise %s: exit code %d, want %d\n%s", args, cmd.ProcessState.ExitCode(), code, out)
	}
	for _, text := range says {
		if !strings.Contains(string(out), text) {
			u.Fatalf("reprise %s does not say %q:\n%s", args, text, out)
		}
	}
	return string(out)
}

func (u *team) await(what string, holds func() bool) {
	u.Helper()
	for start := time.Now(); !holds(); time.Sleep(300 * time.Millisecond) {
		if time.Since(start) > 6*time.Minute {
			u.Fatalf("never saw %s\n%s", what, u.admin("", "get", "jobs,pods,events"))
		}
	}
}

// list has the names of the namespace's objects of a kind.
func (u *team) list(group, resource string) (names []string) {
	var all struct {
		Items []struct{ Metadata kubelet.Metadata }
	}
	check(plane.api.Call(http.MethodGet, group+"/namespaces/"+u.name+"/"+resource, nil, &all))
	for _, item := range all.Items {
		names = append(names, item.Metadata.Name)
	}
	return names
}

// pods are those with a label, but for the stranger's.
func (u *team) pods(label string) []kubelet.Pod {
	var all struct{ Items []kubelet.Pod }
	path := "/api/v1/namespaces/" + u.name + "/pods?labelSelector=reprise/sweep!=reprise-other," + label
	check(plane.api.Call(http.MethodGet, path, nil, &all))
	return all.Items
}

func (u *team) evict(pod string) {
	eviction := kubelet.Map{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": kubelet.Map{"name": pod}}
	check(plane.api.Call(http.MethodPost, "/api/v1/namespaces/"+u.name+"/pods/"+pod+"/eviction", eviction, nil))
}

// awaitLoad returns the pod of a cell whose run has recorded a request.
func (u *team) awaitLoad(cell string) (pod kubelet.Pod) {
	u.Helper()
	u.await("the load of "+cell, func() bool {
		for _, pod = range u.pods("reprise/task") {
			path := filepath.Join(plane.kubelet.Folder, pod.Metadata.UID, "volumes/reprise/sweep", cell, "requests.jsonl")
			if info, err := os.Stat(path); err == nil && info.Size() > 0 {
				return true
			}
		}
		return false
	})
	return pod
}

// awaitNothingLeft also sees to it that the stranger's pod still runs.
func (u *team) awaitNothingLeft(others ...string) {
	u.Helper()
	u.await("an empty namespace", func() bool {
		var left []string
		for _, resource := range []string{"services", "secrets", "configmaps", "persistentvolumeclaims"} {
			left = append(left, u.list("/api/v1", resource)...)
		}
		return slices.Equal(left, others) && len(u.list("/apis/batch/v1", "jobs")) == 1 && len(u.list("/api/v1", "pods")) == 1
	})
	var all struct{ Items []kubelet.Pod }
	check(plane.api.Call(http.MethodGet, "/api/v1/namespaces/"+u.name+"/pods", nil, &all))
	if pod := all.Items[0]; pod.Metadata.Labels["reprise/task"] != "reprise-stranger" || pod.Status.Phase != "Running" {
		u.Errorf("the pod that is left is %s, and %s", pod.Metadata.Name, pod.Status.Phase)
	}
}

// read follows a path of keys into a JSON file.
func (u *team) read(file string, keys ...string) (value any) {
	u.Helper()
	text, err := os.ReadFile(u.path(file))
	if err != nil {
		u.Fatal(err)
	}
	check(json.Unmarshal(text, &value))
	for _, key := range keys {
		inner, ok := value.(kubelet.Map)[key]
		if !ok {
			u.Fatalf("%s has no %v:\n%s", file, keys, text)
		}
		value = inner
	}
	return value
}

func (u *team) equal(what string, got, want any) {
	u.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		u.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// ended checks a cell's status, and that its error has some words.
func (u *team) ended(cell, status, cause string) {
	u.Helper()
	state := u.read(filepath.Join("out", cell, "cell.json")).(kubelet.Map)
	if state["status"] != status || !strings.Contains(fmt.Sprint(state["error"]), cause) {
		u.Errorf("%s is %v (%v), want %s (%s)", cell, state["status"], state["error"], status, cause)
	}
}

func (u *team) text(file string) string { return string(must(os.ReadFile(u.path(file)))) }
