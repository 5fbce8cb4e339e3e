// Package scrape reads the Prometheus pages of vLLM, SGLang, LMCache and llama.cpp into engine-neutral samples.
//
// table.go maps names to fields. A counter is differenced series by series and only then summed, so restarts,
// series that appear late and several engines all come out right. A field that no page has is absent, never 0.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"reprise/internal/openai"
	"reprise/internal/record"
	"reprise/internal/secret"
)

// Scraper follows the endpoints of one server. One goroutine at a time may use it.
type Scraper struct {
	endpoints []*Endpoint
}

// Endpoint is one metrics page.
type Endpoint struct {
	client  *openai.Client
	url     *url.URL
	secrets *secret.Set
	counters
	size int
}

// NewEndpoint takes a server's base URL, or that of its page.
func NewEndpoint(opts openai.Options) *Endpoint {
	e := &Endpoint{client: openai.NewClient(opts), secrets: opts.Secrets}
	if e.url = e.client.Root(); strings.HasSuffix(e.url.Path, "/metrics/") {
		e.url.Path = strings.TrimSuffix(e.url.Path, "/")
	} else {
		e.url = e.url.JoinPath("metrics")
	}
	return e
}

// New counts an endpoint once, however often it is given.
func New(list []openai.Options) *Scraper {
	s, seen := &Scraper{}, map[string]bool{}
	for _, opts := range list {
		e := NewEndpoint(opts)
		key := strings.Replace(strings.ToLower(e.url.Host), "localhost", "127.0.0.1", 1) + e.url.RequestURI()
		if !seen[key] {
			seen[key], s.endpoints = true, append(s.endpoints, e)
		}
	}
	return s
}

// Close closes idle connections.
func (s *Scraper) Close() {
	for _, e := range s.endpoints {
		e.Close()
	}
}

// Close closes idle connections.
func (e *Endpoint) Close() { e.client.Close() }

// Bytes is the size of the latest pages.
func (s *Scraper) Bytes() (n int) {
	for _, e := range s.endpoints {
		n += e.size
	}
	return n
}

// Scrape reads all endpoints at once. Its failures are data: they are in the sample, which lacks its time.
func (s *Scraper) Scrape(ctx context.Context) record.Sample {
	readings, errs := make([]reading, len(s.endpoints)), make([]error, len(s.endpoints))
	var group sync.WaitGroup
	for i, e := range s.endpoints {
		group.Go(func() {
			var page Page
			if page, errs[i] = e.Fetch(ctx, wanted); errs[i] == nil {
				readings[i] = e.read(page)
			}
		})
	}
	group.Wait()

	sample := record.Sample{Increase: combine(readings, func(r reading) map[record.Field][]float64 { return r.increase })}
	var engines, failures []string
	whole := true
	for i, e := range s.endpoints {
		if errs[i] != nil {
			failures, whole = append(failures, errs[i].Error()), whole && e.scrapes == 0
		}
		if readings[i].restarted {
			sample.Restarts++
		}
		if name := strings.Replace(readings[i].engine, "reprise", "vllm", 1); name != "" && !slices.Contains(engines, name) {
			engines = append(engines, name)
		}
	}
	// A sum that lacks one of its workers would look like a drop in load.
	if whole {
		sample.Values = combine(readings, func(r reading) map[record.Field][]float64 { return r.values })
	}
	sample.Engine, sample.Error = strings.Join(engines, "+"), strings.Join(failures, "; ")
	return sample
}

var errNotFound = errors.New("HTTP 404")

// Fetch reads the wanted series. Where /metrics is missing or not text it tries TensorRT-LLM's path.
func (e *Endpoint) Fetch(ctx context.Context, wanted map[string]bool) (Page, error) {
	page, err := e.get(ctx, e.url, wanted)
	if e.scrapes == 0 && (errors.Is(err, ErrNotMetrics) || errors.Is(err, errNotFound)) {
		other := e.url.JoinPath("..", "prometheus", "metrics")
		if second, failed := e.get(ctx, other, wanted); failed == nil {
			e.url, page, err = other, second, nil
		}
	}
	if ctx.Err() != nil && err != nil {
		err = errors.New("no whole page in time")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", secret.URL(e.url), e.secrets.Quote(err.Error()))
	}
	return page, nil
}

func (e *Endpoint) get(ctx context.Context, target *url.URL, wanted map[string]bool) (page Page, err error) {
	resp, err := e.client.Get(ctx, target, "text/plain; version=0.0.4")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // to keep the connection
		if resp.StatusCode == http.StatusNotFound {
			return nil, errNotFound
		}
		return nil, fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	page, e.size, err = ReadPage(resp.Body, wanted)
	return page, err
}
