package report

import (
	"regexp"
	"slices"
	"strings"
)

// term is a word of ours, with what it means to somebody who has not read the manual.
type term struct {
	Word    string `json:"word"`
	Meaning string `json:"meaning"`
	// use matches the texts that need it explained.
	use *regexp.Regexp
}

func define(word, use, meaning string) term { return term{word, meaning, regexp.MustCompile(use)} }

var terms = []term{
	define("TP", `\bTP\d`, "is the number of GPUs that work together as one server, so TP4 has four."),
	define("DP", `\bDP\d`, "is the number of parts into which those GPUs split their cache."),
	define("EP", `\bEP\d`, "is the number of GPUs among which a model's experts are shared out."),
	define("Routing", `, (sticky|round-robin|cache-aware)\b`, "spreads requests over several servers: round-robin "+
		"takes them in turn, sticky keeps a session on one, and cache-aware looks for the one that has the prompt."),
	define("The KV cache", `\bKV\b`, "keeps what the server has worked out for a prompt, so that the next request "+
		"need not repeat that work."),
	define("Offload", `(?i)\boffload\b|GiB host`, "keeps prompts that no longer fit in the GPUs' cache in the "+
		"machine's ordinary memory. That store is the host tier, and \"100 GiB host\" gives its size."),
	define("Capacity", `^Capacity`, "is the most users that the server carries within the SLO. It is a span where "+
		"the counts between were not run."),
	define("Predicted range", `^Predicted range`, "is the capacity at both ends of the predicted times' error."),
	define("The cliff", `^Cliff`, "is the number of users from which their prompts no longer fit in the cache, so "+
		"that the server slows sharply."),
	define("User active", `^User active`, "is the share of the time in which a user waits for the server. For the "+
		"rest, the agent thinks or runs tools."),
	define("The gap cap", `^Gap cap`, "is the longest pause between requests. Longer recorded pauses are cut to it."),
	define("Skipped", `^Skipped`, "is the share of the recorded requests that are too long for the model."),
	define("TTFT", `\bTTFT\b`, "is the time from a request to the first token of its reply."),
	define("TPOT", `\bTPOT\b`, "is the time between a reply's tokens, and tokens/s is its inverse."),
	define("p90", `\bp90\b`, "is the figure that 90% of requests do as well as, or better. So p50 is the median."),
	define(">=", `^>=`, "marks a lower bound: some requests were still waiting when they were cancelled."),
	define("The hit rate", `(?i)\bhit rate\b`, "is the share of prompt tokens that the server found in its cache."),
	define("Ideal", `^Ideal$|an ideal`, "is the hit rate of a cache that never forgets."),
	define("Good", `^Good$`, "is the share of requests that were as fast as the SLO asks."),
}

// glossary explains each term once in a document, where it first stands.
type glossary struct{ explained []string }

// explain returns the terms in some texts that are new to the reader.
func (g *glossary) explain(texts ...string) []term {
	var found []term
	for _, t := range terms {
		if !slices.Contains(g.explained, t.Word) && slices.ContainsFunc(texts, t.use.MatchString) {
			g.explained = append(g.explained, t.Word)
			found = append(found, t)
		}
	}
	return found
}

// annotate gives a table its new terms, and returns it.
func (g *glossary) annotate(t *table) *table {
	if t != nil {
		t.Terms = g.explain(slices.Concat(t.texts()...)...)
	}
	return t
}

// termsText has a sentence for each term.
func termsText(terms []term) string {
	var sentences []string
	for _, t := range terms {
		sentences = append(sentences, t.Word+" "+t.Meaning)
	}
	return strings.Join(sentences, " ")
}
