package cli

type tracesCmd struct {
	Import   importCmd   `cmd:"" help:"Turn your own logs, spans or agent transcripts into traces that hold no text."`
	Stats    statsCmd    `cmd:"" help:"Describe the load in traces, or what a run really served."`
	Validate validateCmd `cmd:"" help:"Check that traces can be replayed, and list every problem."`
	Pressure pressureCmd `cmd:"" help:"Write a manifest of the traces that press hardest on a KV cache."`
	Synth    synthCmd    `cmd:"" help:"Write seeded synthetic agent traces."`
}
