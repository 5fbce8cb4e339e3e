// Package compat knows other tools' flags and result files, so that nothing else has to.
//
// TraceReplay turns kv-cache-tester's command line into ours, and WriteCSVs gives its files for one of our runs.
// Import reads a result folder of kv-cache-tester or AIPerf as a run. Aggregate is InferenceX's JSON for a run.
package compat
