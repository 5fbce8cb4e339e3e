// Package simserver puts the engine behind the OpenAI chat API and vLLM's metric names, on the wall clock.
// A word is a token, and there is no chat template.
package simserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/engine/spec"
	"reprise/internal/openai"
)

// Options are all but the engine's.
type Options struct {
	Version string
	// Warn is told when the simulator falls behind its own clock.
	Warn func(string)
}

type server struct {
	*spec.Server
	Options
	loop    *loop
	started time.Time
}

// Serve answers on the listener until the context ends.
func Serve(ctx context.Context, listener net.Listener, engine *spec.Server, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{Server: engine, Options: opts, loop: newLoop(engine.Config, opts.Warn), started: time.Now()}
	stopped := make(chan struct{})
	go func() { s.loop.run(ctx); close(stopped) }()
	defer func() { cancel(); <-stopped }()

	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	mux.HandleFunc("POST /v1/chat/completions/render", s.render)
	mux.HandleFunc("GET /v1/models", s.models)
	mux.HandleFunc("GET /metrics", s.metrics)
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"version": opts.Version, "simulated": true})
	})
	web := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, IdleTimeout: 15 * time.Minute}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // a client that left needs no reply
}

func refuse(w http.ResponseWriter, status int, message string) {
	kind := "BadRequestError"
	if status == http.StatusNotFound {
		kind = "NotFoundError"
	}
	reply(w, status, object{"error": object{"message": message, "type": kind, "param": nil, "code": status}})
}

func (s *server) models(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, object{"object": "list", "data": []object{{
		"id": s.Model.Name, "object": "model", "created": s.loop.origin.Unix(), "owned_by": openai.SimulatorOwner,
		"max_model_len": s.MaxContext, "simulated": true,
	}}})
}
