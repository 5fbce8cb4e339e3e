package cli

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"reprise/internal/answer/size"
	"reprise/internal/store"
	"reprise/test/mock"
)

type sized struct {
	*outcome
	size.File
}

func (l *lab) sizeFor(flags ...string) sized {
	l.Helper()
	dir := l.TempDir()
	s := sized{outcome: l.reprise(append([]string{"size", "--out", dir}, flags...)...).exits(0)}
	s.dir = dir
	l.decode(&s.File, dir, "size.json")
	return s
}

// smallQuestion has GPU pools that hold the contexts of about 7 users.
func (l *lab) smallQuestion(flags ...string) []string {
	return append([]string{
		"--model", "nvidia/Llama-3.3-70B-Instruct-FP8", "--traces", l.file("t.jsonl", agents), "--duration", "20", "--slo-ttft", "0.4",
		"--args=--num-gpu-blocks-override=480", "--max-dram", "80", "--max-users", "64", "--tp", "1,2",
	}, flags...)
}

func TestSizeWorksOfflineWithAModelAndACount(t *testing.T) {
	inLab(t, func(l *lab) {
		flags := []string{"size", "--agents", "3", "--model", "openai/gpt-oss-20b", "--tp", "1", "--duration", "5m"}
		first := l.reprise(flags...).exits(0, "(predicted) For 3 agents", "buy 1 ", "synthetic", "1 of 3")
		l.equal("the same answer again", l.reprise(flags...).stdout, first.stdout)
	})
}

func TestSizeFollowsAScenarioAndSoDoesItsSweep(t *testing.T) {
	inLab(t, func(l *lab) {
		traces := l.file("t.jsonl", mock.Sessions(2, 30, 8))
		s := l.sizeFor("--agents", "2", "--model", "Qwen/Qwen3-32B", "--hardware", "h200", "--tp", "1", "--traces", traces,
			"--scenario", "agentx", "--max-users", "4", "--duration", "15m")
		s.exits(0, "idle for at most 300 s")
		l.reprise("plan", filepath.Join(s.dir, "confirm.yaml"), "--max-users", "4", "--out", l.TempDir()).
			exits(0, "AgentX cell", "idle for at most 300 s")
	})
}

func TestSizeChoosesWhatAnExhaustivePlanWould(t *testing.T) {
	inLab(t, func(l *lab) {
		s := l.sizeFor(l.smallQuestion("--agents", "200", "--gpu-hour-price", "h200=3", "--dram-price", "20")...)
		best := s.Options[0]
		if best.Offload == "off" || best.NodeGiB > 80 || best.Replicas**best.UsersPerReplica < 200 {
			l.Fatalf("%+v", best)
		}
		least := math.Inf(1)
		for tp, sizes := range map[int]string{1: "off,5,6,7,8,9,10", 2: "off,6,8,10,12,14,16,18,20"} {
			flags := slices.Concat(l.smallQuestion()[:9], []string{"--tp", strconv.Itoa(tp), "--max-users", "64", "--users", "auto", "--offload", sizes, "--no-figures"})
			for _, c := range l.answer(l.plan(flags...).exits(0).dir) {
				if c.Capacity.Met == nil {
					continue
				}
				gib, _ := strconv.ParseFloat(*c.Offload, 64)
				replicas := math.Ceil(200 / math.Floor(0.8*float64(*c.Capacity.Met)))
				least = min(least, replicas*(float64(tp)*3*730+gib*20)/200)
			}
		}
		l.near("cost", best.PerUserMonth, least, 0.05*least)
	})
}

func TestMoreUsersOrAStricterSLOAreNeverCheaper(t *testing.T) {
	inLab(t, func(l *lab) {
		gpus := func(flags ...string) int {
			return l.sizeFor(l.smallQuestion(append(flags, "--hardware", "h200")...)...).Options[0].GPUs
		}
		var byUsers, byTTFT []int
		for _, users := range []string{"1", "9", "30", "55", "200"} {
			byUsers = append(byUsers, gpus("--agents", users))
		}
		for _, ttft := range []string{"30", "3", "1", "0.4"} {
			byTTFT = append(byTTFT, gpus("--agents", "200", "--slo-speed", "0", "--slo-ttft", ttft))
		}
		for _, list := range [][]int{byUsers, byTTFT} {
			if !slices.IsSorted(list) || list[0] == list[len(list)-1] {
				l.Error(byUsers, byTTFT)
			}
		}
	})
}

func TestAnSLOThatNothingMeetsGetsTheNearest(t *testing.T) {
	inLab(t, func(l *lab) {
		question := l.smallQuestion("--agents", "20", "--hardware", "h200", "--args=--num-gpu-blocks-override=2000")
		s := l.sizeFor(append(question, "--slo-speed", "500")...)
		s.exits(0, "Nothing meets the SLO")
		s.exits(0, "under the eased SLO", "misses the SLO even with 1 session")
		// Two H200s take 7.3 ms to read 70 GB of weights, which allows 137 tokens/s at most.
		if len(s.Options) > 0 || s.Nearest.SLO.Speed < 20 || s.Nearest.SLO.Speed > 137 {
			l.Fatalf("%+v", s.Nearest.SLO)
		}
		again := l.sizeFor(append(question, "--slo-speed", fmt.Sprint(s.Nearest.SLO.Speed), "--slo-ttft", fmt.Sprint(s.Nearest.SLO.TTFT))...)
		l.equal("GPUs when asked for that", again.Options[0].GPUs, s.Nearest.Options[0].GPUs)
	})
}

func TestDevelopersPauseAndMayKeepSeveralSessions(t *testing.T) {
	inLab(t, func(l *lab) {
		question := l.smallQuestion("--developers", "40", "--gpu-hour-price", "h200=3", "--warmup", "2", "--max-dram", "0")
		one, three := l.sizeFor(question...), l.sizeFor(append(question, "--sessions-per-developer", "3")...)
		one.exits(0, "gaps capped at 3600 s")
		best := three.Options[0]
		each := *best.UsersPerReplica
		l.equal("sessions", *three.Sessions, 120)
		l.equal("replicas", best.Replicas, (120+each-1)/each)
		l.is("cost of a developer", best.PerUserMonth, float64(best.GPUs)*3*730/40)
		l.equal("twice the activity", one.AtTwice.Replicas, (80+each-1)/each)
	})
}

// The simulator has a smaller pool than the prediction assumed, so its runs must lower the answer.
func TestSizeAnswersFromTheRunsThatItAskedFor(t *testing.T) {
	inLab(t, func(l *lab) {
		question := l.smallQuestion("--agents", "100", "--hardware", "h200", "--max-dram", "0")
		question[slices.Index(question, "1,2")] = "2"
		predicted := l.sizeFor(question...)
		best, confirm := predicted.Options[0], filepath.Join(predicted.dir, "confirm.yaml")
		planned := l.TempDir()
		l.reprise("plan", confirm, "--out", planned, "--no-figures").exits(0)
		// A plan has one draw of the traces, where size pools several.
		l.near("the plan's capacity", new(float64(*l.answer(planned)[0].Capacity.Met)), float64(*best.Capacity.Met), 0.2*float64(*best.Capacity.Met))

		l.sim("--tp", "2", "--kv-tokens", "26000", "--kv-cache-dtype", "fp8", "--max-num-batched-tokens", "8192")
		measured := l.TempDir()
		l.reprise("sweep", "run", confirm, "--url", serverURL, "--out", measured, "--no-figures").exits(0)
		met := l.answer(measured)[0].Capacity.Met
		answered := l.sizeFor(append(question, "--calibrate", measured)...).Options[0]
		if met == nil || *met >= *best.Capacity.Met || *answered.Capacity.Met != *met || answered.Source != store.Simulated {
			l.Errorf("predicted %d, simulated %v, answered %+v", *best.Capacity.Met, met, answered)
		}
	})
}

// These are the README's three commands. The server is a slower GPU than the one that the question names.
func TestSizeThenProfileThenSizeFindsTheServersOwnCapacity(t *testing.T) {
	inLab(t, func(l *lab) {
		load := []string{"--traces", l.file("t.jsonl", varied), "--duration", "40"}
		question := append([]string{"--developers", "200", "--gpu-hour-price", "h200=3", "--tp", "2", "--max-dram", "0"}, load...)
		before := l.sizeFor(append(question, "--model", "nvidia/Llama-3.3-70B-Instruct-FP8")...)
		l.sim("--tp", "2", "--hardware", l.file("slow.yaml", "like: h200\nfp8_tflops: 1000"))
		measured := l.TempDir()
		l.reprise("sweep", "run", filepath.Join(before.dir, "confirm.yaml"), "--profile", "--url", serverURL, "--out", measured).exits(0)
		after := l.sizeFor(append(question, "--calibrate", measured)...)

		spread := func(s sized) float64 { return float64(s.GPURange.High) / float64(s.GPURange.Low) }
		if after.Options[0].GPUs <= before.Options[0].GPUs || spread(after) >= spread(before) {
			l.Errorf("%d GPUs (%v) became %d (%v)", before.Options[0].GPUs, before.GPURange, after.Options[0].GPUs, after.GPURange)
		}
		carried := float64(*after.Options[0].Capacity.Met)
		for users, meets := range map[int]bool{int(0.8 * carried): true, int(1.25*carried) + 1: false} {
			run := l.run(varied, append(load[2:], "--users", strconv.Itoa(users))...).exits(0)
			l.equal(fmt.Sprint("the SLO with ", users, " users"), run.SLO.Met, meets)
		}
	})
}

// The range must be what a plan finds for the same server, with its times at either end. The window is so long that
// size pools no draws.
func TestTheRangeOfAFleetFollowsThatOfItsCapacity(t *testing.T) {
	inLab(t, func(l *lab) {
		flags := slices.Concat(l.smallQuestion()[:8], strings.Fields("--hardware h200 --tp 1 --max-users 64 --duration 300"))
		s := l.sizeFor(append(flags, "--agents", "1000", "--max-dram", "0", "--headroom", "0")...)
		capacity := l.answer(l.plan(append(flags, "--users", "auto", "--offload", "off", "--no-figures")...).exits(0).dir)[0].CapacityRange
		if capacity == nil || capacity.Low >= capacity.High {
			l.Fatal("the plan has no range:", capacity)
		}
		l.near("fewest", new(float64(s.GPURange.Low)), 1000/float64(capacity.High), 100/float64(capacity.High))
		l.near("most", new(float64(s.GPURange.High)), 1000/float64(capacity.Low), 100/float64(capacity.Low))
		l.equal("the choice is inside", s.GPURange.Low < s.Options[0].GPUs && s.Options[0].GPUs < s.GPURange.High, true)
	})
}

// A token of this model takes 163,840 bytes. So 100 MB on each GPU hold 610 tokens at TP 1, and 1,220 at TP 2.
func TestSizeLeavesOutAPoolThatWouldSkipPrompts(t *testing.T) {
	inLab(t, func(l *lab) {
		short := strings.Repeat(`{"t":0,"in":128,"out":4,"hash_ids":[1,2]},`, 500)
		traces := `{"id":"t","block_size":64,"requests":[` + short + `{"t":1,"in":900,"out":4,"hash_ids":[1,2]}]}`
		s := l.sizeFor("--agents", "1", "--model", "nvidia/Llama-3.3-70B-Instruct-FP8", "--hardware", "h200", "--tp", "1,2",
			"--traces", l.file("t.jsonl", traces), "--duration", "60", "--args=--kv-cache-memory-bytes=100000000")
		l.equal("the best TP", s.Options[0].TP, 2)
		for _, option := range s.Options {
			l.equal("the TP of an option", option.TP, 2)
		}
	})
}

func TestSizeRefusesWhatItCannotAnswer(t *testing.T) {
	inLab(t, func(l *lab) {
		ask := func(flags string) *outcome {
			return l.reprise(strings.Fields("size --model moonshotai/Kimi-K3 " + flags)...)
		}
		ask("").exits(2, "--agents")
		ask("--agents 0").exits(2, "--agents")
		ask("--agents 1 --developers 1").exits(2, "--developers")
		ask("--developers 1 --scenario agentx").exits(2, "--scenario", "--agents")
		ask("--agents 1 --dram-price 4").exits(2, "--gpu-hour-price")
		ask("--traces synth").exits(2, "--agents", "no peak")
		ask("--agents 1 --load 2").exits(2, "--load")
		ask("--agents 1 --api-price input=1,output=2").exits(2, "cached=")
		ask("--agents 1 --api-price input=1,cached=1,output=2 --busy-hours 731").exits(2, "--busy-hours")
		ask("--agents 1 --spares=-1").exits(2, "--spares")
		ask("--agents 1 --hardware h300").exits(2, "h200")
		ask("--agents 1 --hardware h100").exits(2, "does not fit")
		ask("--agents 1 --out "+filepath.Dir(l.file("confirm.yaml", "mine: {}"))).exits(2, "would be lost")
	})
}

// One agent sends five requests in a window of 20 s, and an SLO that allows 1 in 100 to be bad needs 2,000.
func TestSizeJudgesAnSLOOnEnoughRequests(t *testing.T) {
	inLab(t, func(l *lab) {
		question := l.smallQuestion("--agents", "800", "--hardware", "h200", "--max-dram", "0", "--slo-ttft", "2", "--slo-speed", "0")
		for _, o := range l.sizeFor(append(question, "--slo-share", "99%", "--max-users", "2")...).Options {
			if o.Evidence < 2000 {
				l.Errorf("%+v", o)
			}
		}
		l.reprise(append([]string{"size"}, append(question, "--duration", "0.01", "--max-users", "1")...)...).exits(2, "--duration")
	})
}

func TestEachKindOfGPUHasItsOwnNodeMemory(t *testing.T) {
	inLab(t, func(l *lab) {
		own := l.file("card.yaml", "like: b200\nnode_memory_gib: 100")
		for flags, want := range map[string]float64{
			"gb200": 840, "gb200 --max-dram 2048": 840, "gb200 --max-dram 500": 500, "h200": 1437, "h200 --max-dram 2048": 2048, own: 100,
		} {
			question := slices.Concat(l.smallQuestion()[:6], strings.Fields("--agents 1 --tp 2 --max-users 1 --hardware "+flags))
			l.is(flags, l.sizeFor(question...).MaxDRAM, want)
		}
	})
}

// A node's 24 GiB leave each replica a host tier that is hardly larger than its GPU pool.
func TestSizeBuysADiskWhereItHasAPriceThatPays(t *testing.T) {
	inLab(t, func(l *lab) {
		question := l.smallQuestion("--agents", "200", "--gpu-hour-price", "h200=3", "--max-dram", "24", "--max-disk", "400")
		without, with := l.sizeFor(question...).Options[0], l.sizeFor(append(question, "--disk-price", "0.5")...)
		best := with.Options[0]
		if without.DiskGiB > 0 || best.DiskGiB == 0 || best.GPUs >= without.GPUs || best.NodeDiskGiB > 400 {
			l.Fatalf("%+v\n%+v", without, best)
		}
		l.is("cost", best.PerMonth, float64(best.GPUs)*3*730+float64(best.Replicas)*best.DiskGiB*0.5)
		l.reprise("plan", filepath.Join(with.dir, "confirm.yaml"), "--out", l.TempDir(), "--no-figures").exits(0, "GiB disk")
		l.equal("a dear disk", l.sizeFor(append(question, "--disk-price", "9999")...).Options[0].DiskGiB, 0.0)
	})
}

func TestAPlanPricesMemory(t *testing.T) {
	inLab(t, func(l *lab) {
		flags := slices.Concat(l.smallQuestion()[:9], strings.Fields("--hardware h200 --tp 2 --max-users 64 --users auto --offload off,40 --no-figures"))
		dir := l.plan(flags...).exits(0).dir
		for price, want := range map[float64]string{0.73: "40", 7300: "off"} {
			l.reprise("report", dir, "--no-figures", "--gpu-hour-price", "3", "--dram-price", fmt.Sprint(price)).exits(0)
			for _, c := range l.answer(dir) {
				gib, _ := strconv.ParseFloat(*c.Offload, 64)
				l.near("a user's hour", c.CostPerUserHour, (2*3+gib*price/730)/float64(*c.Capacity.Met), 1e-9)
				l.equal("best: "+*c.Offload, c.Best, *c.Offload == want)
			}
		}
	})
}

// Each replica is given its capacity whole. It has 2 GPUs, so a node holds 4 of them.
func TestSizePricesWholeNodesSparesAndAnAPI(t *testing.T) {
	inLab(t, func(l *lab) {
		flags := "--agents 9 --tp 2 --max-users 2 --max-dram 0 --headroom 0 --gpu-hour-price h200=3 --slo-ttft 5 " +
			"--api-price input=1,cached=0.1,output=4 --busy-hours 100"
		question := slices.Concat(l.smallQuestion()[:6], strings.Fields(flags))
		s := l.sizeFor(question...)
		best := s.Options[0]
		l.equal("replicas, GPUs, and those of the nodes", fmt.Sprint(best.Replicas, best.GPUs, best.WholeNodes.GPUs), "5 10 16")
		l.is("cost", best.PerMonth, 21_900)
		l.is("cost of the nodes", best.WholeNodes.PerMonth, 35_040)
		// Twice the agents take 9 replicas. That is shown as their total, and not as a price for each of the first 9.
		s.exits(0, "USD 39,420")
		use := best.Usage
		hour := 9 * (*use.New + 0.1**use.Cached + 4*use.Output) / 1e6
		l.near("the API's month", s.API.PerMonth, 100*hour, 1e-6)
		l.near("break-even hours", s.API.BreakEven, 21_900/hour, 1e-6)
		page, _ := os.ReadFile(filepath.Join(s.dir, "size.html"))
		for _, want := range []string{"USD 21,900", "USD 35,040", "USD 39,420", "reprise sweep run confirm.yaml"} {
			l.equal("the page has "+want, strings.Contains(string(page), want), true)
		}
		lines := strings.Split(s.stdout, "\n")
		if len(lines) > 36 {
			l.Errorf("the answer has %d lines:\n%s", len(lines), s.stdout)
		}

		s = l.sizeFor(append(question, "--spares", "4", "--whole-nodes")...)
		l.equal("replicas with the spares", s.Options[0].Replicas, 9)
		l.near("break-even hours of three nodes", s.API.BreakEven, 52_560/hour, 1e-6)
	})
}
