// Package kubelet stands in for the kubelets of some made-up nodes, and for kube-proxy. It runs the commands of their
// pods as processes of this machine, and reports to a real API server what becomes of them.
//
// There is no image and no isolation. A volume is a folder, and an argument that names its mount is given that
// folder's path. Each pod and each Service has an address of its own on loopback. A pod whose image is BusyBox has
// only that program's commands on its PATH.
package kubelet

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"time"
)

// Kubelet serves every node that it has added.
type Kubelet struct {
	API *API
	// Folder takes the volumes and the logs. BusyBox is a folder with that program's commands.
	Folder, BusyBox string

	server *httptest.Server
	work   sync.WaitGroup

	mu       sync.Mutex
	pods     map[string]*worker
	services map[string]net.Listener
}

// Start runs the pods until stop is called, which kills them.
func (k *Kubelet) Start() (stop func()) {
	k.pods, k.services = map[string]*worker{}, map[string]net.Listener{}
	routes := http.NewServeMux()
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", k.serveExec)
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	k.server = httptest.NewTLSServer(routes)
	ctx, cancel := context.WithCancel(context.Background())
	k.work.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(400 * time.Millisecond) {
			k.syncServices()
			k.syncPods(ctx)
		}
	})
	return func() {
		cancel()
		k.work.Wait()
		for _, listener := range k.services {
			listener.Close()
		}
		k.server.Close()
	}
}

// AddNode makes up a node, with the label pool.
func (k *Kubelet) AddNode(name, pool string, gpus int) error {
	room := Map{
		"cpu": "128", "memory": "2Ti", "ephemeral-storage": "10Ti", "pods": "100", "nvidia.com/gpu": fmt.Sprint(gpus),
	}
	port := k.server.Listener.Addr().(*net.TCPAddr).Port
	return k.API.Call(http.MethodPost, "/api/v1/nodes", Map{
		"metadata": Map{"name": name, "labels": Map{"pool": pool, "kubernetes.io/hostname": name}},
		"status": Map{
			"capacity": room, "allocatable": room,
			"conditions":      []Map{{"type": "Ready", "status": "True"}},
			"addresses":       []Map{{"type": "InternalIP", "address": "127.0.0.1"}},
			"daemonEndpoints": Map{"kubeletEndpoint": Map{"Port": port}},
		},
	}, nil)
}

func (k *Kubelet) syncPods(ctx context.Context) {
	var all struct{ Items []Pod }
	if k.API.Call(http.MethodGet, "/api/v1/pods", nil, &all) != nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	stays := map[string]bool{}
	for _, pod := range all.Items {
		stays[pod.Metadata.UID] = pod.Metadata.DeletionTimestamp == ""
		if pod.Spec.NodeName != "" && k.pods[pod.Metadata.UID] == nil {
			w := newWorker(k, pod, fmt.Sprintf("127.64.%d.%d", len(k.pods)/250, 1+len(k.pods)%250))
			k.pods[pod.Metadata.UID] = w
			k.work.Go(func() { w.run(ctx) })
		}
	}
	for uid, w := range k.pods {
		if !stays[uid] {
			w.delete()
		}
	}
}

// find returns the pod of a name that has not been deleted yet.
func (k *Kubelet) find(namespace, name string) *worker {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.pods {
		if w.Metadata.Namespace == namespace && w.Metadata.Name == name && !w.isGone.Load() {
			return w
		}
	}
	return nil
}

// KillForMemory does to a pod's containers what the kernel does at their limit.
func (k *Kubelet) KillForMemory(namespace, name string) { k.find(namespace, name).kill("OOMKilled") }

// Signal reaches all processes of a pod.
func (k *Kubelet) Signal(namespace, name string, signal syscall.Signal) {
	k.find(namespace, name).signal(signal)
}

func (k *Kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	pod := k.find(r.PathValue("namespace"), r.PathValue("pod"))
	if pod == nil {
		http.NotFound(w, r)
		return
	}
	http.ServeFile(w, r, pod.logFile(r.PathValue("container")))
}
