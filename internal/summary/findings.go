package summary

import (
	"fmt"

	"reprise/internal/base/format"
)

// Code names a kind of finding. JSON and CSV keep it, for scripts to test.
type Code string

// Severity is how much a finding weighs.
type Severity string

const (
	Invalid Severity = "invalid"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// kind is what all findings with one code have in common.
type kind struct {
	severity Severity
	// title says in a few words what happened. advice ends the message, and is empty where it depends on the evidence.
	title, advice string
}

var kinds = map[Code]kind{}

func define(code Code, severity Severity, title, advice string) Code {
	kinds[code] = kind{severity, title, advice}
	return code
}

// Title is what a report shows in place of the code.
func (c Code) Title() string { return kinds[c].title }

// Title is the code's, with the run's own figure where a mild case would otherwise read like a grave one.
func (s *Summary) Title(c Code) string {
	switch n := s.Requests; {
	case c == ManySkipped && s.Workload.SkippedShare != nil:
		return "The figures leave out the " + format.Percent(*s.Workload.SkippedShare) +
			" of requests that were too long for the model"
	case (c == SomeFailures || c == ErrorRate) && n.Sent > 0:
		return fmt.Sprintf("%s of %s failed", format.Count(n.Failed), format.Plural(n.Sent, "request"))
	case c == FewSamples:
		return "Only " + format.Plural(n.OK, "request") + " completed"
	case c == Thrashing && s.Audit != nil:
		return "The cache overflows, and loses " + format.Percent(s.Audit.Share(s.Audit.Causes.Capacity)) + " of prompt tokens"
	}
	return c.Title()
}

const nameEachWorker = "Give each worker's own page with --metrics-url, or the name of a headless Service."

// These are all the kinds of finding. docs/diagnosis.md explains them, and a test holds it to this table.
var (
	// The figures cannot be trusted.
	Aborted          = define("aborted", Invalid, "The run stopped early", "See the server's log, then run again.")
	NothingCompleted = define("nothing_completed", Invalid, "No request completed", "")
	Stalled          = define("stalled", Invalid, "The server fell silent", "See its log for a hang.")
	ErrorRate        = define("error_rate", Invalid, "Too many requests failed", "")
	PromptLength     = define("prompt_length", Invalid, "Prompts had the wrong length",
		"It cuts prompts, or its tokenizer does not read a word as a token; check its settings.")
	LongReplies = define("long_replies", Invalid, "Replies were longer than asked",
		"It ignores the limit or miscounts; check its settings.")
	UnforcedReplies = define("unforced_replies", Invalid, "The model ended replies early",
		"Use --api chat, or --natural-stop to accept that.")
	NoOutput = define("no_output", Invalid, "Replies held no text",
		"Turn off the server's tool and reasoning parsers.")
	ImpossibleHits = define("impossible_hits", Invalid, "The server claims impossible cache hits", "")
	LateClient     = define("late_client", Invalid, "The load generator fell behind", "")
	ClientPaused   = define("client_paused", Invalid, "The load generator stood still",
		"Do not suspend it or its machine, and run again.")
	BufferedStream = define("buffered_stream", Invalid, "Replies came in bursts",
		"Turn off buffering in the proxy (in nginx, proxy_buffering off), or call the server itself.")
	DamagedRecords = define("damaged_records", Invalid, "The records are damaged",
		"Restore the file from a copy, or run again.")
	OffloadNotApplied = define("offload_not_applied", Invalid, "The server did not take the offload setting",
		"Check the recipe, `args` and the server's log.")

	// Warnings about the run.
	Partial       = define("partial", Warning, "The run did not end", "Run it to the end before quoting it.")
	BusyClient    = define("busy_client", Warning, "The load generator was busy", "")
	SomeFailures  = define("some_failures", Warning, "Some requests failed", "")
	PrimingFailed = define("priming_failed", Warning, "Some users began with a cold cache",
		"See requests.jsonl, or allow more --warmup.")
	ShortReplies = define("short_replies", Warning, "Replies were shorter than recorded", "")
	HiddenTokens = define("hidden_tokens", Warning, "Some replies could not be timed",
		"Turn off buffering in parsers and proxies.")
	NoUsage = define("no_usage", Warning, "Replies had no token counts",
		"Use a server that honours stream_options.include_usage.")
	ManySkipped = define("many_skipped", Warning, "Many requests were too long for the model",
		"Compare only with runs of the same workload fingerprint, or raise the limit.")
	FewSamples = define("few_samples", Warning, "Few requests completed", "Run longer.")
	Drifting   = define("drifting", Warning, "The load had not settled", "Allow more --warmup or --duration.")
	IdleUsers  = define("idle_users", Warning, "Some users had nothing to do",
		"With --duration, every user plays.")
	NoMetrics     = define("no_metrics", Warning, "The server's metrics are missing", "")
	ScrapesFailed = define("scrapes_failed", Warning, "Some of the server's metrics are missing",
		"Check --metrics-url.")
	RotatingMetrics = define("rotating_metrics", Warning, "Metrics came from changing workers",
		nameEachWorker)
	PartialMetrics = define("partial_metrics", Warning, "Metrics cover only some workers", nameEachWorker)
	WorkersChanged = define("workers_changed", Warning, "A worker joined or left",
		"The figures mix fleets of different sizes, so run again once it is steady.")
	ForeignTraffic = define("foreign_traffic", Warning, "Something else used the server",
		"Something else is using it; run alone.")
	Restart           = define("restart", Warning, "The server restarted", "See its log, and run again.")
	ContradictoryHits = define("contradictory_hits", Warning, "The counts of cache hits disagree",
		"Check that the metrics are those of all that serves this run and nothing else, and the server's version.")
	OffloadUnconfirmed = define("offload_unconfirmed", Warning, "Offload could not be confirmed",
		"Check its log, or run the sweep with --smoke.")
	NotComparable = define("not_comparable", Warning, "It is not comparable with kv-cache-tester", "")
	Imported      = define("imported", Warning, "Another tool measured it", "")
	OpenSLO       = define("open_slo", Warning, "Its totals do not settle the SLO", "The file of its single requests would settle that.")
	OffScenario   = define("off_scenario", Warning, "It departs from the AgentX rules", "")
	PoolDiffers   = define("pool_differs", Warning, "Its GPU cache differs from that without offload",
		"Pin the pool with `kv_cache`.")
	SharedMachine = define("shared_machine", Warning, "It shared its machine with other cells",
		"Run the winner again without --parallel.")
	SimulatorBehind = define("simulator_behind", Warning, "The simulator fell behind",
		"Give it a core of its own.")

	// What limits the server.
	Healthy    = define("healthy", Info, "The cache is healthy", "")
	KVPressure = define("kv_pressure", Warning, "The cache is nearly full", "")
	Thrashing  = define("thrashing", Warning, "The cache overflows", "")
	Routing    = define("routing", Warning, "Sessions move between workers", "")
	Imbalance  = define("imbalance", Warning, "The load on the workers is uneven",
		"A router that hashes does this when requests lack its key, so send one with --session-header or "+
			"--session-field, or use a policy that weighs load (sticky_least_loaded in vllm-router). "+
			"Check too that the router takes every worker for healthy.")
	Checkpoints     = define("checkpoints", Warning, "The model kept no state to resume from", "")
	UnexplainedLoss = define("unexplained_loss", Warning, "The cache lost prompts for an unknown reason", "")
	Overloaded      = define("overloaded", Warning, "The server is overloaded", "")
	MissedStretch   = define("missed_stretch", Warning, "The SLO was missed for a time", "")
	Queueing        = define("queueing", Warning, "Requests wait in a queue", "")
	TransferBound   = define("transfer_bound", Warning, "Loading from offload is slow",
		"Use a faster tier or link, an FP8 KV cache, or more GPUs.")
	OffloadTooSmall = define("offload_too_small", Warning, "The host tier is too small",
		"It holds copies of what the GPU has, so it adds almost nothing. Make it at least twice the pool.")
	OffloadNeverHit = define("offload_never_hit", Warning, "Offload was never used", "")

	// For information.
	RaisedPrompts = define("raised_prompts", Info, "Some prompts were lengthened",
		"A smaller --shrink leaves fewer.")
	NoCachedTokens   = define("no_cached_tokens", Info, "Replies do not count cache hits", "")
	Disaggregated    = define("disaggregated", Info, "Prompts and replies ran on different workers", "")
	PrefixCachingOff = define("prefix_caching_off", Info, "The cache is turned off",
		"This is the floor; turn it on to see the gain.")
)
