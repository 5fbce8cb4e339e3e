package cluster

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"reprise/test/cluster/kubelet"
)

const (
	// The SLO is far from what a busy machine makes of these simulators.
	load       = " --traces traces --timing none --slo-ttft 10m --slo-speed 0.001 --no-figures"
	simulators = "sweep run --recipe gpus.yaml --hardware slow.yaml --engine sim --model Qwen/Qwen3-32B --tp 2" + load
	onCluster  = " --executor kubernetes --pod-template pod.yaml --out out"
	// once plays each trace once, and endless goes on until it is ended.
	once    = " --duration 0"
	endless = " --duration 1h --warmup 0 --start-range 0:0"
)

func TestASweepGivesTheLocalAnswerAlsoIfRepriseIsKilled(t *testing.T) {
	u := newTeam(t, 2, 2, 2)
	u.apply("{apiVersion: v1, kind: Secret, metadata: {name: hub}, stringData: {token: MADEUPHUB}}")
	u.write("pod.yaml", `
metadata: {labels: {team: inference}}
spec:
  nodeSelector: {pool: `+u.name+`}
  containers: [{env: [{name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}]}]`)
	const sweep = simulators + once + " --users 1,2 --offload 20,noprefix --header X-Key:MADEUPKEY"
	first := u.command(sweep + onCluster + " --parallel 2")
	first.Stderr = must(os.Create(u.path("first.log")))
	check(first.Start())
	u.await("the submission", func() bool {
		said := string(must(os.ReadFile(u.path("first.log"))))
		return strings.Contains(said, "submitted 4 tasks")
	})
	check(first.Process.Kill())
	_ = first.Wait()

	// The cells go on by themselves, two at a time although there is a node for a third.
	seen, most, manifests := map[string]kubelet.Pod{}, 0, ""
	u.await("four pods, and then none", func() bool {
		pods := u.pods("reprise/task,team=inference")
		for _, pod := range pods {
			seen[pod.Metadata.Annotations["reprise/cells"]] = pod
		}
		if len(pods) > 0 && manifests == "" {
			manifests = u.admin("", "get", "jobs,pods,services", "--output=yaml")
		}
		most = max(most, len(pods))
		return len(seen) == 4 && len(pods) == 0
	})
	u.equal("the most pods at once", most, 2)
	u.equal("a manifest has a secret", strings.Contains(manifests, "MADEUP"), false)
	// Each GPU has 24 GiB beside the tier of 20, and the client has 4.
	u.equal("limits", seen["tp2_users1_offload20"].Spec.Containers[0].Resources.Limits, "map[memory:72Gi nvidia.com/gpu:2]")

	// The results outlast the keeper's pod.
	u.admin("", "delete", "pod", u.pods("reprise/keeper")[0].Metadata.Name)
	u.reprise(sweep+onCluster, 0, "following the jobs")
	u.awaitNothingLeft("hub")
	u.reprise(sweep+" --out local", 0)
	for _, users := range []int{1, 2} {
		// Two traces have prompts of 640 + 1280 + 1920 tokens, of which the first two come back.
		for offload, cached := range map[string]int{"20": 2 * 1920, "noprefix": 0} {
			cell := fmt.Sprintf("/tp2_users%d_offload%s/", users, offload)
			for _, out := range []string{"out", "local"} {
				u.equal(out+cell+" input", u.read(out+cell+"summary.json", "tokens", "input"), 2*3840)
				u.equal(out+cell+" cached", u.read(out+cell+"summary.json", "tokens", "cached"), cached)
			}
			u.equal("fingerprint", u.read("out"+cell+"cell.json", "fingerprint"), u.read("local"+cell+"cell.json", "fingerprint"))
			u.equal("files", names(u.path("out", cell)), names(u.path("local", cell)))
		}
	}
	u.equal("capacities", u.capacities("out"), u.capacities("local"))
	u.equal("a file has a secret", exec.Command("grep", "-r", "MADEUP", u.path("out")).Run(), "exit status 1")
	u.reprise("sweep run --out out --header X-Key:MADEUPKEY", 0, "4 of 4 cells are done already")
}

func names(folder string) (list []string) {
	for _, entry := range must(os.ReadDir(folder)) {
		list = append(list, entry.Name())
	}
	return list
}

// capacities has what a sweep's answer says that each server carries.
func (u *team) capacities(out string) map[any]any {
	capacities := map[any]any{}
	for _, config := range u.read(out+"/answer.json", "configurations").([]any) {
		capacities[config.(kubelet.Map)["name"]] = config.(kubelet.Map)["capacity"]
	}
	u.Log(out, capacities)
	return capacities
}

func TestEachEndOfAPodGivesItsCauseAndFreesItsGPUs(t *testing.T) {
	u := newTeam(t, 2)
	u.reprise(simulators+endless+" --users 1,2,3,4 --offload off --parallel 1 --detach"+onCluster, 0)
	// Each of these cells can start only on the GPUs that the one before has given back.
	pods := "/api/v1/namespaces/" + u.name + "/pods/"
	check(plane.api.Call(http.MethodDelete, pods+u.awaitLoad("tp2_users1_offloadoff").Metadata.Name, nil, nil))
	plane.kubelet.KillForMemory(u.name, u.awaitLoad("tp2_users2_offloadoff").Metadata.Name)
	u.evict(u.awaitLoad("tp2_users3_offloadoff").Metadata.Name)

	// This pod is evicted and gone between two looks of the keeper.
	unseen := u.awaitLoad("tp2_users4_offloadoff").Metadata.Name
	keeper := u.pods("!reprise/task")[0].Metadata.Name
	plane.kubelet.Signal(u.name, keeper, syscall.SIGSTOP)
	u.evict(unseen)
	plane.kubelet.Signal(u.name, unseen, syscall.SIGKILL)
	u.await("the end of the evicted pod", func() bool { return len(u.pods("reprise/task")) == 0 })
	plane.kubelet.Signal(u.name, keeper, syscall.SIGCONT)

	u.reprise("sweep run --out out", 3)
	u.ended("tp2_users1_offloadoff", "partial", "its pod was deleted")
	u.ended("tp2_users2_offloadoff", "failed", "OOMKilled")
	u.ended("tp2_users3_offloadoff", "partial", "evicted")
	u.ended("tp2_users4_offloadoff", "failed", "evicted")
	u.equal("a deleted pod's records came back", u.read("out/tp2_users1_offloadoff/summary.json", "requests", "ok") != 0.0, true)
	u.awaitNothingLeft()
}

func TestCellsThatCannotStartSayWhyAndTheOthersRun(t *testing.T) {
	u := newTeam(t, 2)
	u.write("s.yaml", `
recipe: gpus.yaml
hardware: slow.yaml
engine: sim
model: Qwen/Qwen3-32B
users: 1
offload: off
tp1: {image: `+kubelet.MissingRegistry+`engine}
tp2: {}
tp4: {}`)
	u.reprise("sweep run s.yaml --queue-timeout 20s"+load+once+onCluster, 3, "tp4_users1_offloadoff waits")
	u.ended("tp1_users1_offloadoff", "failed", "cannot pull its image "+kubelet.MissingRegistry+"engine")
	u.ended("tp2_users1_offloadoff", "done", "")
	u.ended("tp4_users1_offloadoff", "failed", "Insufficient nvidia.com/gpu")
	u.awaitNothingLeft()

	// With a larger node, the same command runs what is missing.
	check(plane.kubelet.AddNode(u.name+"-large", u.name, 4))
	u.reprise("sweep run --out out --only tp2_*,tp4_*", 0, "1 of 2 cells are done already", "submitted 1 task")
	u.awaitNothingLeft()
}

func TestCancelKeepsWhatWasMeasured(t *testing.T) {
	u := newTeam(t, 2)
	const sweep = simulators + endless + " --users 1,2 --offload off --parallel 1" + onCluster
	u.reprise(sweep+" --detach", 0)
	u.awaitLoad("tp2_users1_offloadoff")
	u.await("the status", func() bool {
		return strings.Contains(u.reprise("sweep status out", 0, "Kubernetes has 2 tasks"), "running")
	})
	u.reprise("sweep cancel out", 0)
	u.ended("tp2_users1_offloadoff", "partial", "cancelled")
	u.ended("tp2_users2_offloadoff", "failed", "cancelled")
	u.awaitNothingLeft()

	following := u.command(sweep)
	check(following.Start())
	u.awaitLoad("tp2_users1_offloadoff")
	check(following.Process.Signal(syscall.SIGINT))
	u.equal("after Ctrl-C", following.Wait(), "exit status 130")
	u.ended("tp2_users1_offloadoff", "partial", "cancelled")
	u.awaitNothingLeft()
}

func TestASearchIsSubmittedAgainIfItsSubmissionWasCutOff(t *testing.T) {
	u := newTeam(t, 2)
	const sweep = simulators + " --duration 20 --warmup 0 --start-range 0:0 --users auto --offload off" + onCluster
	first := u.command(sweep + " --max-users 1")
	check(first.Start())
	u.await("the keeper's Job", func() bool { return len(u.list("/apis/batch/v1", "jobs")) == 2 })
	check(first.Process.Kill())
	_ = first.Wait()
	u.reprise(sweep+" --max-users 1", 0, "submitted 1 task", "never reached")
	// A wider search goes on from the stored step.
	step := string(must(os.ReadFile(u.path("out/tp2_users1_offloadoff/run.json"))))
	u.reprise(sweep+" --max-users 2", 0, "never reached")
	u.ended("tp2_users2_offloadoff", "done", "")
	u.equal("the first step", string(must(os.ReadFile(u.path("out/tp2_users1_offloadoff/run.json")))), step)
	u.awaitNothingLeft()
}

func TestWhatTheClusterRefusesIsSaidAtOnceAndLeavesNothing(t *testing.T) {
	u := newTeam(t, 2)
	const sweep = simulators + once + " --users 1 --offload off" + onCluster
	u.reprise(sweep+" --namespace default", 1, "forbidden", "docs/kubernetes.md")
	u.write("odd.yaml", "spec: {nodeSelecter: {pool: a}}")
	u.reprise(sweep+" --pod-template odd.yaml", 1, "nodeSelecter")
	u.admin("", "patch", "rolebinding", "reprise", "--patch", `{"subjects": [{"kind": "User", "name": "you@example.com"}]}`)
	u.reprise(sweep, 1, "the keeper may not do its work")
	u.awaitNothingLeft()
	u.reprise("sweep cancel out", 0, "has no jobs")
}

func TestAKeeperThatIsDeletedTakesItsCellsWithIt(t *testing.T) {
	u := newTeam(t, 2)
	u.write("pod.yaml", "spec: {terminationGracePeriodSeconds: 1, nodeSelector: {pool: "+u.name+"}}")
	u.reprise(simulators+endless+" --users 1 --offload off --detach"+onCluster, 0)
	u.admin("", "delete", "job", u.awaitLoad("tp2_users1_offloadoff").Metadata.Labels["reprise/sweep"])
	u.awaitNothingLeft()
	u.reprise("sweep run --out out", 3, "keeper was deleted")
}
