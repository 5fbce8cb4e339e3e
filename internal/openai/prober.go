package openai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"reprise/internal/prefix"
	"reprise/internal/prompt"
	"reprise/internal/record"
)

type prober struct {
	*Client
	envelope prompt.Envelope
	salt     uint64
	// last is the latest probe that went well.
	last record.Request
}

// findEnvelope tries the ways to ask for running counts and to limit a reply, the best first. It returns the
// overhead of the probe that worked.
func (p *prober) findEnvelope(ctx context.Context) (int, error) {
	p.envelope.ContinuousUsage = true
	for {
		overhead, err := p.overhead(ctx, false, 0, probeWords)
		refused, ok := errors.AsType[*refusal](err)
		isBadRequest := ok && (refused.Status == http.StatusBadRequest || refused.Status == http.StatusUnprocessableEntity)
		refusesLimit := isBadRequest && limitField.MatchString(refused.Request.Error)
		ignoresLimit := err == nil && p.last.Output > probeReply
		switch {
		case ignoresLimit && !p.envelope.CompletionTokens:
			p.envelope.CompletionTokens = true
			_, err := p.overhead(ctx, false, 0, probeWords)
			p.envelope.CompletionTokens = err == nil && p.last.Output <= probeReply
			return overhead, nil
		case refusesLimit && !p.envelope.CompletionTokens:
			p.envelope.CompletionTokens = true
		case isBadRequest && p.envelope.ContinuousUsage:
			p.envelope.ContinuousUsage = false
		default:
			return overhead, err
		}
	}
}

var limitField = regexp.MustCompile(`max_(completion_)?tokens`)

// refusal is a test request that failed.
type refusal struct {
	record.Request
	server string
}

func (r *refusal) Error() string {
	what, hint := string(r.Kind), "see the server's log"
	if r.Status != 0 {
		what = fmt.Sprintf("HTTP %d", r.Status)
	}
	switch text := strings.ToLower(r.Request.Error); {
	case r.Status/100 == 3:
		hint = followRedirect
	case strings.Contains(text, "ignore_eos"):
		hint = "--natural-stop leaves out ignore_eos"
	case r.Status == http.StatusNotFound && strings.Contains(text, "model"):
		hint = "it does not know the model, so check --model"
	case r.Status == http.StatusNotFound:
		hint = "check --url"
	}
	return fmt.Sprintf("the server at %s failed a small test request (%s: %s); %s", r.server, what, r.Request.Error, hint)
}

// overhead sends a probe, and returns the tokens that the server counted beyond its words.
func (p *prober) overhead(ctx context.Context, system bool, exchanges, words int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p.salt = prefix.Mix(p.salt, 0)
	body := prompt.NewBuilder(p.envelope, record.Template{}).Probe(p.salt, system, exchanges, words)
	rec := record.Request{PlannedOutput: probeReply}
	p.Chat(ctx, &Call{Body: body, Origin: time.Now(), InWindow: func(time.Time) bool { return false }}, &rec)
	switch {
	case rec.Status == http.StatusUnauthorized || rec.Status == http.StatusForbidden:
		return 0, p.keyError(rec.Status)
	case rec.Kind == record.KindInterrupted:
		rec.Kind, rec.Error = record.KindFirstToken, fmt.Sprintf("no whole reply in %v", probeTimeout)
		fallthrough
	case rec.Outcome != record.OK:
		return 0, &refusal{rec, p.Name()}
	}
	p.last = rec
	return rec.Input - body.Tokens, nil
}

// learnTurns measures what a system message and an exchange add, and checks that the sums hold.
func (p *prober) learnTurns(ctx context.Context, t *record.Template, exact bool) error {
	var overheads [3]int
	for exchanges := range overheads {
		var err error
		if overheads[exchanges], err = p.overhead(ctx, true, exchanges, probeWords); err != nil {
			return fmt.Errorf("%w. If its template has no system or assistant messages, use --layout flat", err)
		}
	}
	t.System, t.Exchange = overheads[0]-t.Request, max(0, overheads[1]-overheads[0])
	if exact && overheads[2] != overheads[1]+t.Exchange {
		return fmt.Errorf("the chat template at %s adds %d tokens for the first exchange and %d for the second, so exact lengths are not possible; use --layout flat",
			p.Name(), overheads[1]-overheads[0], overheads[2]-overheads[1])
	}
	return nil
}
