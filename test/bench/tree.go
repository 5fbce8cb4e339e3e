package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// memoryCapMB ends a client before it takes the machine with it.
const memoryCapMB = 18_000

// watched is what a client and all its child processes took. CPU and rate are from its first reply to its last.
type watched struct {
	toFirstRequest, peakMB float64
	cpuMS, rate            float64
}

type reading struct {
	at     time.Time
	cpu    float64
	served int
}

// watch runs a client on its core, and samples it and the mock from outside, so that all clients are measured alike.
// A client that exits with an error still has its figures.
func watch(m *mock, env []string, command ...string) (w watched, err error) {
	var output bytes.Buffer
	cmd := onCore(clientCore, command...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &output, &output
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return w, err
	}
	ended, sampled := make(chan struct{}), make(chan struct{})
	var first, last reading
	go func() {
		defer close(sampled)
		// Reading a large process's memory takes long, and must not hold up the mock. The thread ends with the goroutine.
		runtime.LockOSThread()
		syscall.Setpriority(syscall.PRIO_PROCESS, 0, 19)
		cpu := map[int]float64{} // a process that has ended keeps its last reading
		for tick := 0; ; tick++ {
			select {
			case <-ended:
				return
			case <-time.After(250 * time.Millisecond):
			}
			pids, now := family(cmd.Process.Pid), reading{at: time.Now()}
			for _, pid := range pids {
				cpu[pid] = max(cpu[pid], cpuSeconds(pid))
			}
			for _, seconds := range cpu {
				now.cpu += seconds
			}
			if _, now.served, _ = m.progress(); now.served > last.served {
				if last = now; first.served == 0 {
					first = now
				}
			}
			if tick%12 == 0 {
				w.peakMB = max(w.peakMB, memoryMB(pids))
			}
			for _, pid := range pids {
				if w.peakMB > memoryCapMB {
					syscall.Kill(pid, syscall.SIGKILL)
				}
			}
		}
	}()
	failure := cmd.Wait()
	close(ended)
	<-sampled
	end := output.Bytes()[max(0, output.Len()-4000):]
	if last.served == first.served {
		return w, fmt.Errorf("%v: too few requests to measure, and the exit was %v\n%s", command, failure, end)
	}
	arrived, _, err := m.progress()
	if err == nil && failure != nil {
		err = fmt.Errorf("%v: %w, after %d requests and %.0f MB\n%s", command, failure, last.served, w.peakMB, end)
	}
	requests := float64(last.served - first.served)
	w.toFirstRequest, w.peakMB = arrived.Sub(started).Seconds(), max(w.peakMB, peakMB(cmd))
	w.cpuMS, w.rate = 1000*(last.cpu-first.cpu)/requests, requests/last.at.Sub(first.at).Seconds()
	return w, err
}

// family is a process and its descendants.
func family(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			pids = append(pids, family(child)...)
		}
	}
	return pids
}

func cpuSeconds(pid int) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.ParseFloat(fields[11], 64)
	system, _ := strconv.ParseFloat(fields[12], 64)
	return (user + system) / 100
}

// memoryMB sums proportional set sizes, so that a page which the processes share counts once.
func memoryMB(pids []int) (sum float64) {
	for _, pid := range pids {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, rest, _ := strings.Cut(string(text), "\nPss:")
		var kiB float64
		fmt.Sscan(rest, &kiB)
		sum += kiB * 1024 / 1e6
	}
	return sum
}
