package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"syscall"
	"time"
)

// The client gets one core and the mock another.
const clientCore, mockCore = "0", "1"

func onCore(core string, command ...string) *exec.Cmd {
	forgetPeakMemory()
	return exec.Command("taskset", append([]string{"-c", core}, command...)...)
}

// forgetPeakMemory keeps what an earlier part took out of a child's peak, which Linux starts at its parent's.
func forgetPeakMemory() {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		log.Fatal(err)
	}
}

type mock struct {
	url string
	cmd *exec.Cmd
}

func startMock(flags ...string) (*mock, error) {
	return startServer(append([]string{os.Args[0], "mock"}, flags...)...)
}

// startServer runs a command whose first line of output has its URL.
func startServer(command ...string) (*mock, error) {
	m := &mock{cmd: onCore(mockCore, command...)}
	m.cmd.Stderr = os.Stderr
	out, err := m.cmd.StdoutPipe()
	if err == nil {
		err = m.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	m.url = regexp.MustCompile(`http://[\d.]+:\d+`).FindString(line)
	return m, err
}

func (m *mock) stop() {
	m.cmd.Process.Kill()
	m.cmd.Wait()
}

// progress is when the first request came and how many have ended, preflights aside.
func (m *mock) progress() (first time.Time, served int, err error) {
	resp, err := http.Get(m.url + "/progress")
	if err != nil {
		return first, 0, err
	}
	defer resp.Body.Close()
	var nanos int64
	_, err = fmt.Fscan(resp.Body, &nanos, &served)
	return time.Unix(0, nanos), served, err
}

// cost is what a whole process took, start-up and results included.
type cost struct {
	started   time.Time
	cpu, wall time.Duration
	peakMB    float64
}

func measure(stdin io.Reader, command ...string) (cost, error) {
	var output bytes.Buffer
	cmd := onCore(clientCore, command...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &output, &output
	c := cost{started: time.Now()}
	err := cmd.Run()
	if err != nil {
		if err = fmt.Errorf("%v: %w\n%s", command, err, &output); cmd.ProcessState == nil {
			return c, err
		}
	}
	c.wall, c.cpu = time.Since(c.started), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	c.peakMB = peakMB(cmd)
	return c, err
}

func peakMB(ended *exec.Cmd) float64 {
	return float64(ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}
