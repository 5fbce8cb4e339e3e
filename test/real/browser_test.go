//go:build real

package real

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"reprise/internal/mock"
)

type browser struct {
	*testing.T
	ctx context.Context
}

// newBrowser fails the test on any console message, and on any request for something other than the page.
func newBrowser(t *testing.T) *browser {
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	ctx, _ = chromedp.NewContext(ctx)
	messages, requests, done := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent), make(chan int)
	go func() {
		for m, err := range messages {
			if err == nil {
				t.Errorf("console %s: %s", m.Type, m.Text)
			}
		}
		done <- 0
	}()
	go func() {
		pages := 0
		for e, err := range requests {
			if err != nil || strings.HasPrefix(e.Request.URL, "data:") {
				continue
			}
			if pages++; !strings.HasPrefix(e.Request.URL, "file:") || !strings.HasSuffix(e.Request.URL, ".html") {
				t.Errorf("the page asked for %s", e.Request.URL)
			}
		}
		done <- pages
	}()
	t.Cleanup(func() {
		stop()
		cancel()
		if <-done+<-done == 0 {
			t.Error("no request was seen, not even the page's own")
		}
	})
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b *browser) eval(script string) string {
	b.Helper()
	// The pause lets a redraw after a change of size or of colours finish.
	time.Sleep(150 * time.Millisecond)
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.Fatal(script, err)
	}
	return text
}

func (b *browser) open(page string, texts ...string) {
	b.Helper()
	b.do(chromedp.Navigate("file://" + page))
	b.shows(texts...)
}

func (b *browser) shows(texts ...string) {
	b.Helper()
	all := b.eval("document.querySelector('main').innerText")
	for _, text := range texts {
		if !strings.Contains(all, text) {
			b.Errorf("the page lacks %q:\n%s", text, all)
		}
	}
	for _, junk := range []string{"undefined", "NaN", "[object", "null"} {
		if strings.Contains(all, junk) {
			b.Errorf("the page shows %q:\n%s", junk, all)
		}
	}
}

// changes checks that an action changes what the charts or the table show.
func (b *browser) changes(name string, action func()) {
	b.Helper()
	const shown = "JSON.stringify(charts.map((c) => c.getOption().series.map((s) => s.data))) + document.getElementById('cells')?.innerText"
	before := b.eval(shown)
	if action(); b.eval(shown) == before {
		b.Errorf("%s changes nothing", name)
	}
	b.shows()
}

// looks checks each theme and width for what sticks out, and keeps screenshots in $REPRISE_SHOTS.
func (b *browser) looks(view string) {
	const clipped = `[...document.querySelectorAll("svg text")].filter((text) => {
		const [t, s] = [text, text.closest("svg")].map((node) => node.getBoundingClientRect());
		return t.width && (t.left < s.left - 1 || t.right > s.right + 1 || t.top < s.top - 1 || t.bottom > s.bottom + 1);
	}).map((text) => text.textContent).concat(document.documentElement.scrollWidth > innerWidth ? "the page itself" : [])`
	for _, theme := range []string{"dark", "light"} {
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}}); err != nil {
			b.Fatal(err)
		}
		for _, width := range []int64{390, 1400} {
			b.do(chromedp.EmulateViewport(width, 900))
			if b.eval("charts.length") == "0" {
				b.Errorf("the %s view has no chart", view)
			}
			if out := b.eval(clipped); out != "" {
				b.Errorf("%s, %s, %d px: clipped: %s", view, theme, width, out)
			}
			if dir := os.Getenv("REPRISE_SHOTS"); dir != "" {
				png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				if err != nil || os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%s-%d.png", view, theme, width)), png, 0o666) != nil {
					b.Error("no screenshot", err)
				}
			}
		}
	}
}

func TestTheDemoShowsACliffInABrowser(t *testing.T) {
	dir := t.TempDir()
	t.Logf("%s", reprise(t, 0, "demo", "--out", dir))
	if off, on := open(t, dir+"/tp4_users64_offloadoff"), open(t, dir+"/tp4_users64_offload100"); *off.Cache.HitRate > 0.5 || *on.Cache.HitRate < 0.8 {
		t.Errorf("at 64 users the hit rate is %.2f without offload and %.2f with it", *off.Cache.HitRate, *on.Cache.HitRate)
	}
	b := newBrowser(t)
	b.open(dir+"/report.html", "SIMULATED", "Offload helps", "Pareto frontiers", "The cache cliff", "Workload consistency")
	b.looks("sweep")
	for _, id := range strings.Fields("percentile-p50 percentile-p99 tokens-total tokens-input frontier-combined frontier-separate points-frontier hits-gpu hits-offload sort-0") {
		b.changes(id, func() { b.do(chromedp.Click("#" + id)) })
	}
	b.do(chromedp.Click(`#cells a[href="#run-6"]`))
	b.shows("tp4_users32_offload100", "Cache audit")
	b.looks("run")
}

func TestTheWorkloadViewInABrowser(t *testing.T) {
	page := filepath.Join(t.TempDir(), "workload.html")
	reprise(t, 0, "traces", "stats", filepath.Join(setting(t, "REPRISE_TRACES"), "weka"), "--html", page)
	b := newBrowser(t)
	b.open(page)
	b.looks("workload")
	b.changes("the trace", func() {
		b.eval("((s) => { s.selectedIndex = (s.selectedIndex + 1) % s.length; s.dispatchEvent(new Event('change')); })(document.getElementById('trace'))")
	})
}

func TestASizingInABrowser(t *testing.T) {
	dir := t.TempDir()
	reprise(t, 0, "size", "--agents", "100", "--model", "MiniMaxAI/MiniMax-M2.5", "--gpu-hour-price", "h200=3,b200=5",
		"--out", dir)
	var sized struct {
		Options []struct {
			Hardware string
			GPUs     int
		}
	}
	text, err := os.ReadFile(filepath.Join(dir, "size.json"))
	if err != nil || json.Unmarshal(text, &sized) != nil || len(sized.Options) == 0 {
		t.Fatalf("size.json has no options: %v\n%s", err, text)
	}
	best := sized.Options[0]
	b := newBrowser(t)
	b.open(filepath.Join(dir, "size.html"), fmt.Sprintf("buy %d %s GPUs", best.GPUs, best.Hardware), "predicted")
	if rows := b.eval("document.querySelectorAll('tbody tr').length"); rows != fmt.Sprint(len(sized.Options)) {
		t.Errorf("the table has %s rows for %d options", rows, len(sized.Options))
	}
	b.looks("size")
}

func TestThinAndOddResultsInABrowser(t *testing.T) {
	const odd = "</script><b id=x>bold"
	traces := filepath.Join(t.TempDir(), "traces.jsonl")
	if err := os.WriteFile(traces, []byte(mock.Trace(odd, mock.Request(0, 128, 5), mock.Request(0, 192, 5))), 0o666); err != nil {
		t.Fatal(err)
	}
	good, bad := t.TempDir(), t.TempDir()
	reprise(t, 0, "run", "--url", serveMock(t, nil), "--traces", traces, "--label", "note="+odd, "--out", good)
	reprise(t, 3, "run", "--url", serveMock(t, func(c *mock.Call) { c.Refuse(500, odd) }), "--traces", traces, "--out", bad)
	reprise(t, 0, "traces", "stats", traces, "--html", good+"/workload.html")
	mixed := t.TempDir()
	reprise(t, 3, "report", "../../internal/imported/testdata", good, "--out", mixed)
	b := newBrowser(t)
	for page, texts := range map[string][]string{
		good + "/report.html":        {odd, "metrics"},
		good + "/report.html#all":    {"Pareto frontiers"},
		mixed + "/report.html":       {"IMPORTED", "kv-cache-tester"},
		mixed + "/report.html#run-2": {"AIPerf 0.13.0", "engine died"},
		good + "/workload.html":      {odd},
		bad + "/report.html":         {"bold", "No request completed"},
		bad + "/report.html#all":     {"No run is whole and valid"},
	} {
		b.open(page, texts...)
		if b.eval("document.getElementById('x')") != "null" {
			t.Errorf("%s: text became markup", page)
		}
	}
}

func serveMock(t *testing.T, reply func(*mock.Call)) string {
	server := httptest.NewServer(&mock.Server{Reply: reply})
	t.Cleanup(server.Close)
	return server.URL
}
