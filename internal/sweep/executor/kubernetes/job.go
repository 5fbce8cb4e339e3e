package kubernetes

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"reprise/internal/deploy"
	"reprise/internal/sweep"
	"reprise/internal/sweep/executor/cluster"
	"reprise/internal/sweep/executor/kubernetes/keeper"
	"reprise/internal/sweep/executor/kubernetes/object"
	"reprise/internal/sweep/recipe"
)

const (
	// folder is where each pod has the program and its files.
	folder = "/reprise"
	// clientMemoryGiB holds the largest public corpus, and the replay of it.
	clientMemoryGiB = 4
	// scratchGiB is the disk for the traces and the records.
	scratchGiB = 10
	// sharedMemoryGiB is what a server's workers need beside a host tier.
	sharedMemoryGiB = 16
	// pullSeconds are added to a task's time limit, since that counts the pull of its image.
	pullSeconds = 3600
	// graceSeconds let a pod that is deleted stop its server, and deliver what it has.
	graceSeconds = 120
	// nobody is the user of the containers that run no engine.
	nobody = 65532
	// exclusiveLabel is on the pods that want no other like them on their node.
	exclusiveLabel = "reprise/exclusive"
)

// fetchProgram needs only BusyBox. It outlasts a keeper that moves to another node.
const fetchProgram = `program=` + keeper.ProgramPrefix + `$(uname -m)
for try in $(seq 120); do
  error=$(wget -q -Y off --header "Authorization: Bearer $` + keeper.TokenVariable + `" -O reprise \
    "$` + keeper.AddressVariable + `/files/$program" 2>&1) && exec chmod 755 reprise
  case $error in *" 404 "*) echo "this node is $(uname -m); give a build for it with --pod-program"; exit 1 ;; esac
  sleep 2
done
echo "the keeper cannot be reached ($error); a NetworkPolicy must let the sweep's pods reach it"
exit 1`

// jobOf is the Job of one task of a submission.
func (s *scheduler) jobOf(name string, number int, cells []*sweep.Cell, template object.Object) object.Object {
	task := fmt.Sprintf("%s-%d", name, number)
	pod := object.Clone(template)
	maps.Copy(object.Make(pod, "metadata", "labels"), object.Object{keeper.SweepLabel: name, keeper.TaskLabel: task})
	var names []string
	for _, c := range cells {
		names = append(names, c.Name)
	}
	object.Make(pod, "metadata", "annotations")["reprise/cells"] = strings.Join(names, " ")
	metadata := object.Clone(object.Map(pod, "metadata"))
	metadata["name"] = task
	keepInPlace(pod)

	spec := object.Map(pod, "spec")
	spec["restartPolicy"] = "Never"
	object.Default(spec, "activeDeadlineSeconds", 60*cluster.MinutesOf(cells)+pullSeconds)
	object.Default(spec, "terminationGracePeriodSeconds", graceSeconds)
	object.Default(spec, "automountServiceAccountToken", false)
	// A Service named vllm would set VLLM_PORT, which that engine reads.
	object.Default(spec, "enableServiceLinks", false)
	if spec["hostPID"] != true { // so that something reaps the processes that a server leaves
		object.Default(spec, "shareProcessNamespace", true)
	}
	s.addProgram(spec, name, task, cells[0])
	addResources(spec, cells[0])
	if cluster.ResourcesOf(cells[0]).GPUs > 0 && !s.NoExclusive {
		keepApart(pod)
	}
	return object.Object{
		"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata,
		"spec": object.Object{
			// A second try would be taken for the first, and the same command runs failed cells again.
			"backoffLimit":     0,
			"podFailurePolicy": keeper.EvictionPolicy(),
			"template":         pod,
		},
	}
}

// addProgram has the first container run the task, and another fetch the program for it before.
func (s *scheduler) addProgram(spec object.Object, name, task string, c *sweep.Cell) {
	secrets := object.Object{"secretRef": object.Object{"name": name}}
	main := object.List(spec, "containers")[0]
	main["name"] = keeper.Container
	main["image"] = s.HelperImage
	if c.Runtime == recipe.Pod {
		main["image"] = cmp.Or(c.Launch.Image, s.HelperImage)
	}
	main["command"] = []any{folder + "/reprise", "sweep", "pod", folder, task}
	main["terminationMessagePolicy"] = "FallbackToLogsOnError"
	object.Append(main, "envFrom", secrets)
	mount := addVolume(spec, "reprise", folder, object.Object{})
	fetcher := object.Object{
		"name": "fetch-reprise", "image": s.HelperImage, "command": []any{"sh", "-c", fetchProgram}, "workingDir": folder,
		"envFrom": []any{secrets}, "volumeMounts": []any{mount}, "resources": smallResources(),
		"terminationMessagePolicy": "FallbackToLogsOnError",
	}
	security := object.Clone(object.Map(main, "securityContext"))
	if object.Get(spec, "securityContext", "runAsUser") == nil { // BusyBox would run as root, which may be forbidden
		object.Default(security, "runAsUser", nobody)
	}
	fetcher["securityContext"] = security
	object.Append(spec, "initContainers", fetcher)
}

// addResources asks for a cell's GPUs, its memory with the host tier, shared memory and disk.
func addResources(spec object.Object, c *sweep.Cell) {
	main := object.List(spec, "containers")[0]
	requests, limits := object.Make(main, "resources", "requests"), object.Make(main, "resources", "limits")
	need := cluster.ResourcesOf(c)
	memory := atLeast(float64(need.MemoryGiB+clientMemoryGiB), requests["memory"])
	requests["memory"], limits["memory"] = memory, atLeast(0, memory, limits["memory"])
	// There is no limit on the processor, since throttling would show as the server's latency.
	cpus, disk := 1, float64(scratchGiB)
	if need.GPUs > 0 {
		cpus = need.CPUs()
		gpu := object.NvidiaGPU
		if deploy.IsAMD(cmp.Or(c.Section.GPU.Like, c.Hardware)) {
			gpu = object.AMDGPU
		}
		limits[gpu] = need.GPUs
		replicas := float64(c.Replicas())
		if !isMounted(main, "/dev/shm") && spec["hostIPC"] != true { // a host tier may live there
			size := gib(c.Offload.DRAM*replicas + sharedMemoryGiB)
			addVolume(spec, "reprise-shm", "/dev/shm", object.Object{"medium": "Memory", "sizeLimit": size})
		}
		if c.Offload.NVMe > 0 && !isMounted(main, c.Offload.Path) {
			disk += c.Offload.NVMe * replicas
			addVolume(spec, "reprise-disk", c.Offload.Path, object.Object{})
		}
	}
	if limits["cpu"] == nil {
		object.Default(requests, "cpu", cpus)
	}
	requests["ephemeral-storage"] = atLeast(disk, requests["ephemeral-storage"])
}

// addVolume gives the first container an empty folder, and returns its mount.
func addVolume(spec object.Object, name, path string, emptyDir object.Object) object.Object {
	mount := object.Object{"name": name, "mountPath": path}
	object.Append(spec, "volumes", object.Object{"name": name, "emptyDir": emptyDir})
	object.Append(object.List(spec, "containers")[0], "volumeMounts", mount)
	return mount
}

// isMounted reports whether a path is on one of the container's volumes.
func isMounted(container object.Object, path string) bool {
	return slices.ContainsFunc(object.List(container, "volumeMounts"), func(mount object.Object) bool {
		return strings.HasPrefix(path+"/", strings.TrimSuffix(object.Text(mount, "mountPath"), "/")+"/")
	})
}

// keepApart gives a cell a node without other cells, with which it would share PCIe and memory.
func keepApart(pod object.Object) {
	object.Make(pod, "metadata", "labels")[exclusiveLabel] = "true"
	repulsion := object.Make(pod, "spec", "affinity", "podAntiAffinity")
	object.Append(repulsion, "requiredDuringSchedulingIgnoredDuringExecution", object.Object{
		"labelSelector": object.Object{"matchLabels": object.Object{exclusiveLabel: "true"}},
		"topologyKey":   "kubernetes.io/hostname",
	})
}

// keepInPlace asks the common autoscalers not to move a pod.
func keepInPlace(pod object.Object) {
	annotations := object.Make(pod, "metadata", "annotations")
	object.Default(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict", "false")
	object.Default(annotations, "karpenter.sh/do-not-disrupt", "true")
}

// smallResources has all that a quota may insist on.
func smallResources() object.Object {
	return object.Object{
		"requests": object.Object{"cpu": "100m", "memory": "256Mi"},
		"limits":   object.Object{"cpu": "1", "memory": "1Gi"},
	}
}

// atLeast is the largest of a size and some quantities, which may be nil.
func atLeast(sizeGiB float64, quantities ...any) string {
	most := gib(sizeGiB)
	for _, quantity := range quantities {
		if text := fmt.Sprint(quantity); object.Quantity(text) > object.Quantity(most) {
			most = text
		}
	}
	return most
}

func gib(size float64) string { return fmt.Sprintf("%.0fGi", math.Ceil(size)) }
