package openai

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"reprise/internal/arrival"
	"reprise/internal/record"
)

// Body is a request body of known size that can be read more than once.
type Body interface {
	Size() int64
	Reader() io.Reader
}

// Call is one chat request.
type Call struct {
	Body Body
	// Headers are for this request alone, as names and values.
	Headers [][2]string
	// WorkerHeader is the one in which the reply names its worker. Without it, the common ones are tried.
	WorkerHeader string
	// Forced says that the reply will have its planned length.
	Forced bool
	// Origin is when the run began.
	Origin time.Time
	// InWindow reports whether output at that time counts toward throughput.
	InWindow func(time.Time) bool
}

// Cause is a reason for which the caller cancels a request's context.
type Cause record.Kind

func (c Cause) Error() string { return string(c) }

// drainTime is how long a server has after [DONE] to end its reply, so that the connection can be used again.
const drainTime = time.Second

var readBuffers = sync.Pool{New: func() any { return new([4 << 10]byte) }}

// exchange is a call in progress.
type exchange struct {
	*Client
	*Call
	tally
	rec      *record.Request
	watchdog *watchdog
	socket   atomic.Pointer[arrival.Conn]
}

// Chat makes the request and completes its record, in which the planned lengths must be set.
func (c *Client) Chat(ctx context.Context, call *Call, rec *record.Request) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	start := time.Now() // before the body is measured: making it is part of sending it
	x := exchange{Client: c, Call: call, tally: newTally(start), rec: rec, watchdog: newWatchdog(start, &c.opts, cancel)}
	defer x.watchdog.stop()
	rec.Start = record.Round(start.Sub(call.Origin).Seconds())

	kind, message := x.run(ctx)
	rec.Outcome = record.OK
	if kind != "" {
		rec.Outcome, rec.Kind, rec.Error = record.Failed, kind, c.opts.Secrets.Quote(message)
		if cut := kind == record.KindConnection || kind == record.KindTruncated; cut && ctx.Err() != nil {
			x.explain(context.Cause(ctx))
		}
	}
	x.fill(rec, time.Now(), call.InWindow)
	c.tokens.Add(int64(max(0, rec.Output-x.seen)))
}

// explain replaces the error of a request that this side ended.
func (x *exchange) explain(cause error) {
	r := x.rec
	known, ok := cause.(Cause)
	if !ok {
		known = Cause(record.KindInterrupted)
	}
	switch r.Kind = record.Kind(known); r.Kind {
	case record.KindStall:
		r.Error = fmt.Sprintf("no output for %v in mid-reply", x.opts.StallTimeout)
	case record.KindFirstToken:
		r.Error = fmt.Sprintf("no first token in %v", x.opts.FirstTokenTimeout)
		// A server that is busy with others is overloaded, which is a result. One that is silent has failed.
		if x.LastOutput().After(x.start) {
			r.Outcome = record.Cancelled
		}
	default:
		r.Outcome, r.Error = record.Cancelled, ""
	}
}

func (x *exchange) run(ctx context.Context) (record.Kind, string) {
	resp, err := x.send(ctx)
	if err != nil {
		return transportFailure(err)
	}
	defer resp.Body.Close()
	x.noteWorkerHeader(resp.Header)
	if resp.StatusCode != http.StatusOK {
		x.rec.Status = resp.StatusCode
		x.watchdog.drain()
		if resp.StatusCode/100 == 3 {
			return record.KindHTTP, "it " + redirectOf(resp)
		}
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is the error, whatever follows
		return kindOf(body, record.KindHTTP), cmp.Or(messageOf(body), resp.Status)
	}
	buf := readBuffers.Get().(*[4 << 10]byte)
	defer readBuffers.Put(buf)
	return x.read(&events{r: resp.Body, buf: buf[:], socket: x.socket.Load(), at: x.start, rest: x.rest})
}

// send retries once if a connection that had been idle fails before any reply: the server closed it meanwhile.
func (x *exchange) send(ctx context.Context) (*http.Response, error) {
	var reused, replied atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:              func(info httptrace.GotConnInfo) { reused.Store(info.Reused); x.socket.Store(socketOf(info.Conn)) },
		GotFirstResponseByte: func() { replied.Store(true) },
	})
	size := x.Body.Size()
	resp, err := x.pooled.RoundTrip(x.request(traced, size))
	if err != nil && reused.Load() && !replied.Load() && ctx.Err() == nil {
		x.rec.Retried = true
		return x.fresh.RoundTrip(x.request(traced, size))
	}
	return resp, err
}

func (x *exchange) request(ctx context.Context, size int64) *http.Request {
	req := x.newRequest(ctx, http.MethodPost, x.chat)
	req.Body, req.ContentLength = io.NopCloser(x.Body.Reader()), size
	req.Header.Set("Content-Type", "application/json")
	for _, header := range x.Headers {
		req.Header.Set(header[0], header[1])
	}
	return req
}

func (x *exchange) read(stream *events) (record.Kind, string) {
	for count := 0; ; count++ {
		data, name, err := stream.next()
		switch {
		case err != nil && count == 0 && len(stream.other) > 0:
			return kindOf(stream.other, record.KindProtocol), "the reply is not an event stream: " + messageOf(stream.other)
		case errors.Is(err, errEventTooLong):
			return record.KindProtocol, err.Error()
		case err != nil:
			return x.ending(err)
		case name == "error":
			return kindOf(data, record.KindStreamError), cmp.Or(messageOf(data), "the server sent an error event")
		case name != "" && name != "message": // a ping, or a gateway's own
			continue
		case bytes.HasPrefix(data, []byte("[DONE]")):
			x.watchdog.drain()
			_, _ = io.CopyN(io.Discard, stream.r, maxErrorBody) // only the connection is at stake now
			return x.ending(io.EOF)
		}
		c, ok := parseChunk(data)
		if !ok && stream.err != nil && stream.from == stream.to {
			return x.ending(io.ErrUnexpectedEOF)
		} else if !ok {
			return record.KindProtocol, "an event is not valid JSON: " + string(data[:min(len(data), maxErrorBody)])
		} else if c.failed {
			return kindOf(data, record.KindStreamError), messageOf(data)
		}
		if c.workers != nil {
			x.noteDynamoWorkers(c.workers)
		}
		if tokens, arrived := x.add(&c, stream.at, x.InWindow); arrived {
			x.watchdog.output(stream.at)
			x.lastOutput.Store(int64(stream.at.Sub(x.born)))
			x.tokens.Add(int64(tokens))
			// Or a server that ignores the limit could keep a run going for ever.
			if x.chunks > 4*x.rec.PlannedOutput+1024 {
				return record.KindProtocol, fmt.Sprintf("the reply went on for %d chunks, although max_tokens was %d", x.chunks, x.rec.PlannedOutput)
			}
		}
	}
}

// rest is how long the next chunks can wait to be read. Waking for each is most of a replay's work, yet only the times
// of the first and the last are kept, and which side of the window's ends each is on. So it never rests near one of those.
func (x *exchange) rest() time.Duration {
	const (
		longest = 100 * time.Millisecond
		// What is left of a reply is taken to come at 500 tokens a second, or four times its pace so far if that is more.
		quickest, speedUp = 2 * time.Millisecond, 4
	)
	if !x.Forced || !x.running || x.chunks < 4 || x.firstText.IsZero() {
		return 0
	}
	elapsed, now := x.last.Sub(x.first), time.Now()
	perToken := min(quickest, elapsed/time.Duration(speedUp*max(1, x.seen)))
	d := min(longest, x.opts.StallTimeout/4, perToken*time.Duration(x.rec.PlannedOutput-x.seen))
	if d <= elapsed/time.Duration(x.chunks) || x.InWindow(x.last) != x.InWindow(now.Add(d+d/2)) {
		return 0
	}
	return d
}

// ending judges a stream that has stopped.
func (x *exchange) ending(err error) (record.Kind, string) {
	switch {
	case x.finishReason == "abort" || x.finishReason == "error":
		return record.KindStreamError, "the server ended the reply with finish reason " + x.finishReason
	case x.finishReason == "":
		message := fmt.Sprintf("the stream ended after %d of %d tokens with no finish reason", x.seen, x.rec.PlannedOutput)
		if err != io.EOF {
			message += ": " + err.Error()
		}
		return record.KindTruncated, message
	case x.chunks == 0 && x.completion <= 0:
		return record.KindProtocol, "the reply finished without any output"
	}
	return "", ""
}
