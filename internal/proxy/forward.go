// Package proxy passes requests on to one LLM server unchanged.
package proxy

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"
)

// Options say where requests go.
type Options struct {
	Upstream *url.URL
	// Dial replaces the network in tests.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// idleTimeout is below the 5 s after which vLLM, SGLang and llama.cpp close a connection.
const idleTimeout = 4 * time.Second

// quiet drops the messages of net/http, which may quote a request.
var quiet = log.New(io.Discard, "", 0)

// Serve forwards requests until the context ends.
func Serve(ctx context.Context, listener net.Listener, opts Options) error {
	transport := &http.Transport{
		DialContext:         opts.Dial,
		MaxIdleConnsPerHost: 1 << 20,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}
	defer transport.CloseIdleConnections()
	server := &http.Server{ErrorLog: quiet, Handler: &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { redirect(r, opts.Upstream) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  unreachable,
	}}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// redirect points a request at the upstream, whatever host it names.
func redirect(r *httputil.ProxyRequest, upstream *url.URL) {
	base := *upstream
	if strings.HasPrefix(r.In.URL.Path, "/v1/") {
		base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/v1")
	}
	// ReverseProxy has taken out odd parts of the query, and these headers.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	r.SetURL(&base)
}

// unreachable answers in the shape that the clients of all three APIs show to their users.
func unreachable(w http.ResponseWriter, _ *http.Request, _ error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadGateway)
	fmt.Fprint(w, `{"error":{"type":"api_error","message":"reprise record got no answer from its upstream"}}`)
}
