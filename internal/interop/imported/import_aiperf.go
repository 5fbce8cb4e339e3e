package imported

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"reprise/internal/load/scrape"
	"reprise/internal/store"
)

const (
	aiperfRecords = "profile_export.jsonl"
	aiperfSummary = "profile_export_aiperf.json"
	aiperfServer  = "server_metrics_export.json"
)

type aiperfMetric struct {
	Value *float64 `json:"value"`
	Unit  string   `json:"unit"`
}

// aiperfRecord is a line of profile_export.jsonl.
type aiperfRecord struct {
	Metadata struct {
		Session      string `json:"x_correlation_id"`
		Root         string `json:"root_correlation_id"`
		Conversation string `json:"conversation_id"`
		Turn         int    `json:"turn_index"`
		Depth        int    `json:"agent_depth"`
		Start        int64  `json:"request_start_ns"`
		End          int64  `json:"request_end_ns"`
		Phase        string `json:"benchmark_phase"`
		Cancelled    bool   `json:"was_cancelled"`
		Overflow     bool   `json:"context_overflow_skip"`
	} `json:"metadata"`
	Metrics struct {
		TTFT    aiperfMetric `json:"time_to_first_token"`
		Latency aiperfMetric `json:"request_latency"`
		TPOT    aiperfMetric `json:"inter_token_latency"`
		Input   aiperfMetric `json:"input_sequence_length"`
		Output  aiperfMetric `json:"output_sequence_length"`
		Usage   aiperfMetric `json:"usage_prompt_tokens"`
		Replied aiperfMetric `json:"usage_completion_tokens"`
		Cached  aiperfMetric `json:"usage_prompt_cache_read_tokens"`
	} `json:"metrics"`
	Error *struct {
		Code    int    `json:"code"`
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

// aiperfRun is the part of profile_export_aiperf.json that is not derived from the records.
type aiperfRun struct {
	Version   string `json:"aiperf_version"`
	Cancelled bool   `json:"was_cancelled"`
	Config    struct {
		Models struct {
			Items []struct {
				Name string `json:"name"`
			} `json:"items"`
		} `json:"models"`
		Datasets []map[string]any `json:"datasets"`
		Scenario any              `json:"scenario"`
		Phases   []struct {
			Name        string `json:"name"`
			Kind        string `json:"kind"`
			Concurrency int    `json:"concurrency"`
		} `json:"phases"`
		// Releases of AIPerf without phases have these:
		Endpoint struct {
			Models []string `json:"model_names"`
		} `json:"endpoint"`
		Input   map[string]any `json:"input"`
		Loadgen struct {
			Concurrency int `json:"concurrency"`
		} `json:"loadgen"`
	} `json:"input_config"`
}

func (im *importer) readAIPerf() error {
	if err := im.readAIPerfRun(); err != nil {
		return err
	}
	torn, err := store.ReadLines(filepath.Join(im.dir, aiperfRecords), maxRowBytes, im.addAIPerfRecord)
	if err != nil {
		return err
	} else if torn {
		im.Run.State = store.Running
	}
	im.setWindow()
	return im.readAIPerfServer()
}

func (im *importer) readAIPerfRun() error {
	im.depart("Its window runs from the first send to the last reply, ramp and drain included.")
	im.readAIPerfLoad()
	var run aiperfRun
	if err := store.ReadJSON(filepath.Join(im.dir, aiperfSummary), &run); errors.Is(err, fs.ErrNotExist) {
		im.Run.State = store.Running // it writes that file last
	} else if err != nil {
		return err
	} else if run.Cancelled {
		im.Run.State = store.Interrupted
	}
	c := &run.Config
	im.Run.Version = strings.TrimSpace("AIPerf " + run.Version)
	for _, model := range c.Models.Items {
		c.Endpoint.Models = append(c.Endpoint.Models, model.Name)
	}
	im.Run.Server.Model = strings.Join(c.Endpoint.Models, ", ")
	users := c.Loadgen.Concurrency
	for _, phase := range c.Phases {
		if cmp.Or(phase.Kind, phase.Name) != "profiling" {
			continue
		} else if users != 0 && users != phase.Concurrency {
			im.depart("Its phases have different counts of users, so the figures belong to no one count.")
			users = 0
			break
		}
		users = phase.Concurrency
	}
	im.setUsers(users)
	for _, dataset := range c.Datasets {
		delete(dataset, "entries") // it follows the count of requests
	}
	im.setWorkload("AIPerf", c.Datasets, c.Scenario, c.Input)
	return nil
}

func (im *importer) addAIPerfRecord(in *aiperfRecord) error {
	meta, m := &in.Metadata, &in.Metrics
	if meta.Start <= 0 || meta.End < meta.Start {
		return errors.New("metadata.request_start_ns: missing, or after request_end_ns")
	}
	var problem error
	value := func(name string, metric aiperfMetric, unit string) *float64 {
		if v := metric.Value; v != nil && (metric.Unit != unit || *v < 0 || *v > math.MaxInt32) {
			problem = cmp.Or(problem, fmt.Errorf("metrics.%s: must be from 0 to 2^31 %s", name, unit))
		}
		return metric.Value
	}
	count := func(name string, metric aiperfMetric) int {
		return int(*cmp.Or(value(name, metric, "tokens"), new(0.0)))
	}
	r := store.Request{
		Trace: meta.Conversation, Turn: meta.Turn, Stream: meta.Depth, Phase: store.Measure, Outcome: store.OK,
		Start: float64(meta.Start) / 1e9,
		E2E:   *cmp.Or(value("request_latency", m.Latency, "ms"), new(float64(meta.End-meta.Start)/1e6)),
		TTFT:  value("time_to_first_token", m.TTFT, "ms"), TPOT: value("inter_token_latency", m.TPOT, "ms"),
		Input: count("input_sequence_length", m.Input), Output: count("output_sequence_length", m.Output),
		Usage: m.Usage.Value != nil,
	}
	// AIPerf's own counts lack the chat template, and whatever the server does not stream as text.
	if r.Usage && *m.Usage.Value != 0 {
		r.Input = count("usage_prompt_tokens", m.Usage)
	}
	if replied := count("usage_completion_tokens", m.Replied); replied > 0 && replied != r.Output {
		r.TPOT = store.Scaled(r.TPOT, float64(max(1, r.Output-1))/float64(max(1, replied-1)))
		r.Output = replied
	}
	if m.Cached.Value != nil {
		r.Cached = new(count("usage_prompt_cache_read_tokens", m.Cached))
	}
	switch meta.Phase {
	case "", "profiling":
	case "warmup":
		r.Phase = store.Warmup
	default:
		return errors.New("metadata.benchmark_phase: must be warmup or profiling")
	}
	switch e := in.Error; {
	case meta.Cancelled:
		r.Outcome, r.Kind = store.Cancelled, store.KindInterrupted
	case meta.Overflow:
		r.Outcome, r.Kind, r.Error = store.Failed, store.KindOverflow, "the prompt exceeded the context"
	case e != nil:
		r.Outcome, r.Kind = store.Failed, store.KindConnection
		r.Error = fmt.Sprintf("%.300s", cmp.Or(e.Message, e.Type, "no reason was recorded"))
		if e.Code >= 400 {
			r.Kind, r.Status = store.KindHTTP, e.Code
		}
	case m.Input.Value == nil && !r.Usage || m.Output.Value == nil && m.Replied.Value == nil:
		return errors.New("metrics.input_sequence_length, output_sequence_length: " +
			"missing from a request without an error")
	case r.TTFT == nil: // without --streaming, the whole reply is the first sign of it
		r.TTFT = &r.E2E
	}
	if problem == nil {
		im.add(r, cmp.Or(meta.Root, meta.Session, meta.Conversation))
	}
	return problem
}

// readAIPerfServer takes the growth of the server's counters in the profiling phase. The file has no more of them.
func (im *importer) readAIPerfServer() error {
	var export struct {
		Metrics map[string]struct {
			Series []struct {
				Page   string            `json:"endpoint_url"`
				Labels map[string]string `json:"labels"`
				Stats  struct {
					Total *float64 `json:"total"`
				} `json:"stats"`
			} `json:"series"`
		} `json:"metrics"`
	}
	err := store.ReadLargeJSON(filepath.Join(im.dir, aiperfServer), 1<<30, &export)
	if errors.Is(err, fs.ErrNotExist) || im.Run.Window.Open == nil {
		return nil
	} else if err != nil {
		return err
	}
	pages := map[string]scrape.Page{}
	for name, metric := range export.Metrics {
		for _, series := range metric.Series {
			if series.Stats.Total == nil { // it is no counter
				continue
			}
			if pages[series.Page] == nil {
				pages[series.Page] = scrape.Page{}
			}
			growth := scrape.Series{Labels: series.Labels, Value: min(max(0, *series.Stats.Total), 1e18)}
			pages[series.Page][name] = append(pages[series.Page][name], growth)
		}
	}
	im.setGrowth(scrape.Totals(pages))
	return nil
}
