package report

import (
	"fmt"
	"strings"

	"reprise/internal/answer"
	"reprise/internal/base/format"
	"reprise/internal/deploy"
	"reprise/internal/model/spec"
	"reprise/internal/store"
)

// rangeField sorts by the slow end.
func rangeField(c *answer.Configuration) field {
	if c.Range == nil {
		return words(format.Unknown)
	}
	return field{Text: span(c.Range.Low, c.Range.High), Value: new(float64(c.Range.Low))}
}

func span(low, high int) string {
	if low == high {
		return format.Count(low)
	}
	return format.Count(low) + " to " + format.Count(high)
}

// trustStatements say how far a cohort's predictions hold.
func trustStatements(k *answer.Cohort) (block []statement) {
	var texts, unmeasured []string
	for _, c := range k.Configurations {
		if p := c.Prediction(); p != nil {
			texts = appendNew(texts, rangesText(p))
			unmeasured = appendNew(unmeasured, p.Unmeasured...)
		}
	}
	for _, text := range texts {
		block = append(block, statement{Text: text, isMethod: true})
	}
	if text := unmeasuredText(unmeasured); text != "" {
		block = append(block, statement{Text: text})
	}
	return block
}

// narrowing follows a range that is too wide to decide by. Those who have measured the server are not sent to do so again.
func narrowing(p *store.Prediction) string {
	if p != nil && p.Evidence == deploy.SameServer {
		return "That already rests on your own measurements, so run agents against the server to narrow it."
	}
	return "To narrow that, run `reprise profile` on one replica for ten minutes, and give that to --calibrate."
}

var evidenceTexts = map[deploy.Evidence]string{
	deploy.SameServer:  "The prediction rests on your own measurements of this server.",
	deploy.OtherLayout: "The prediction is scaled from your own measurements of a server with another TP or other settings.",
	deploy.SameModel:   "The prediction rests on public runs of agents with this model, GPU and engine.",
	deploy.SameLayers:  "The prediction rests on other servers with these kinds of layer, on GPUs of the same maker.",
	deploy.NoEvidence:  "Nothing like this server was measured, and no data sheet shows a slow kernel.",
}

// evidenceText is empty for what is no prediction.
func evidenceText(p *store.Prediction) string {
	if p == nil {
		return ""
	}
	return evidenceTexts[p.Evidence]
}

func rangesText(p *store.Prediction) string {
	const text = "The KV cache is %s. Of the nearest measured runs, 80%% lie within %.2f to %.2f times the predicted " +
		"time to the first token, and %.2f to %.2f times that between tokens. " +
		"A capacity's range covers that error, the pool's, and the chance in which traces are drawn."
	return fmt.Sprintf(text, kvText(p.KVType), p.TTFT[0], p.TTFT[1], p.TPOT[0], p.TPOT[1])
}

func unmeasuredText(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "The error may be larger, since those measurements leave out: " + format.Some(names, 5, "; ") + "."
}

// kvText follows "the KV cache".
func kvText(kvType string) string {
	if kvType == spec.StatedKV {
		return "of the stated size"
	}
	return "in " + strings.ToUpper(kvType)
}
