package cli

import (
	"cmp"
	"net"
	"os/exec"
	"slices"
	"strings"

	"reprise/internal/openai"
	"reprise/internal/scrape/gpu"
)

// telemetryFlags say which GPUs are the server's, and how to read them.
type telemetryFlags struct {
	GPUs         int      `group:"Server" name:"gpus" placeholder:"N" help:"GPUs behind all the URLs, for figures per GPU."`
	GPUIDs       []string `group:"Server" name:"gpu-ids" placeholder:"ID" help:"The server's GPUs by index or UUID, for power readings (default: all, if --gpus is their number)."`
	GPUTelemetry string   `group:"Server" name:"gpu-telemetry" default:"auto" help:"nvidia-smi, amd-smi, a DCGM exporter's URL, or off. auto takes a tool on PATH if the server is on this machine."`
}

// telemetry returns a nil source if there is none to read.
func (f *telemetryFlags) telemetry(a *app, servers []openai.Options) (gpu.Source, gpu.Selection, error) {
	selection := gpu.Selection{IDs: slices.Compact(slices.Sorted(slices.Values(f.GPUIDs))), Count: f.GPUs}
	if err := within("--gpus", f.GPUs, 0, 1<<20); err != nil {
		return nil, selection, badInput{err}
	}
	if n := len(selection.IDs); n > 0 && f.GPUs > 0 && n != f.GPUs {
		return nil, selection, badInputf("--gpu-ids names %d GPUs, but --gpus is %d; make them agree", n, f.GPUs)
	}
	switch choice := f.GPUTelemetry; {
	case choice == "off":
		return nil, selection, nil
	case choice == "auto":
		for _, tool := range []string{"nvidia-smi", "amd-smi"} {
			if _, err := exec.LookPath(tool); err == nil && !slices.ContainsFunc(servers, isRemote) && cmp.Or(f.GPUs, len(f.GPUIDs)) > 0 {
				return gpu.Tools[tool], selection, nil
			}
		}
		return nil, selection, nil
	case cmp.Or(f.GPUs, len(f.GPUIDs)) == 0:
		return nil, selection, badInputf("--gpu-telemetry needs --gpus or --gpu-ids, to know which GPUs are the server's")
	case gpu.Tools[choice] != nil:
		if _, err := exec.LookPath(choice); err != nil {
			return nil, selection, badInputf("--gpu-telemetry: %s is not on PATH", choice)
		}
		return gpu.Tools[choice], selection, nil
	}
	// The server's key and headers are not for the exporter.
	opts := a.connection()
	opts.Proxy = servers[0].Proxy
	exporter, err := at(opts, "--gpu-telemetry", []string{f.GPUTelemetry})
	if err != nil {
		return nil, selection, badInputf("--gpu-telemetry: give auto, off, nvidia-smi, amd-smi or a URL like http://localhost:9400")
	}
	return gpu.DCGM(exporter[0]), selection, nil
}

func isRemote(server openai.Options) bool {
	host := server.URL.Hostname()
	ip := net.ParseIP(host)
	return !strings.EqualFold(host, "localhost") && !ip.IsLoopback() && !ip.IsUnspecified()
}
