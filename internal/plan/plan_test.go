package plan

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"reprise/internal/engine/spec"
	"reprise/internal/record"
	"reprise/internal/schedule"
	"reprise/internal/trace"
)

var weka struct {
	sync.Once
	*trace.Corpus
}

// realCell is half an hour of the full-size corpus on Llama 3.3 70B and eight H200s, whose pool is 932 GiB.
func realCell(t testing.TB, users int, edit func(*spec.Deployment)) Cell {
	folder := os.Getenv("REPRISE_TRACES")
	if folder == "" {
		t.Skip("needs the real traces in REPRISE_TRACES")
	}
	weka.Do(func() {
		if traces, problems := trace.ReadFiles(t.Context(), []string{filepath.Join(folder, "weka")}, trace.Options{}); problems == nil {
			weka.Corpus = trace.NewCorpus(traces)
		}
	})
	model, _ := spec.Builtin(spec.DefaultModel)
	d := spec.Deployment{Model: model, GPU: spec.GPUs[1], TP: 8}
	edit(&d)
	server, err := d.Resolve()
	if err != nil || weka.Corpus == nil {
		t.Fatal("no server or no traces:", err)
	}
	set := record.Settings{Users: users, Duration: 1800, Warmup: 180, Seed: 1, StartRange: [2]float64{0, 0.7}, Timing: record.TimingRecorded,
		MaxDelay: 60, TimeScale: 1, FirstTokenTimeout: 1200, Grace: 60, SLOTTFT: 5, SLOSpeed: 30, SLOShare: 0.9, MaxErrorRate: 0.01}
	w, err := schedule.NewWorkload(weka.Corpus, set, server.MaxContext)
	if err != nil {
		t.Fatal(err)
	}
	return Cell{Settings: set, Workload: w, Server: server}
}

func TestRealTracesFallOffACliffThatOnlyALargeTierMoves(t *testing.T) {
	type point struct{ hit, output float64 }
	curve := func(name string, edit func(*spec.Deployment)) (points []point) {
		for _, users := range []int{8, 24, 64, 256} {
			s := Predict(realCell(t, users, edit)).Summary()
			if !s.Verdict.Valid {
				t.Fatal(s.Verdict)
			}
			points = append(points, point{*s.Cache.HitRate, *s.Throughput.Output})
		}
		t.Logf("predicted, %-10s %.2f", name, points)
		return points
	}
	off := curve("off", func(*spec.Deployment) {})
	small := curve("small", func(d *spec.Deployment) { d.HostGiB = 450 })
	large := curve("large", func(d *spec.Deployment) { d.HostGiB = 3000 })
	floor := curve("noprefix", func(d *spec.Deployment) { d.NoPrefix = true })
	if off[1].hit < 0.85 || off[2].hit > 0.4 || off[2].output > off[1].output*0.7 {
		t.Error("no cliff between 24 and 64 users")
	}
	if large[2].hit < 0.85 || large[2].output < 2*off[2].output || large[3].hit > 0.4 {
		t.Error("a large tier does not move the cliff to between 64 and 256 users")
	}
	for i := range off {
		if small[i].hit > off[i].hit+0.05 || floor[i].hit > 0 || floor[i].output > off[i].output*1.05 {
			t.Errorf("point %d: a small tier helps, or noprefix is not the floor", i)
		}
	}
}

func BenchmarkCell256(b *testing.B) {
	for name, gib := range map[string]float64{"off": 0, "thrashing": 3000, "held": 20000} {
		cell := realCell(b, 256, func(d *spec.Deployment) { d.HostGiB = gib })
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Predict(cell).Summary()
			}
		})
	}
}
