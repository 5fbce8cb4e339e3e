package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprise/internal/openai"
	"reprise/internal/record"
	"reprise/internal/scrape"
	"reprise/internal/sweep"
	"reprise/internal/sweep/guard"
)

// server is a cell's processes. Its context ends, with the reason, when one of them does.
type server struct {
	Target
	ctx   context.Context
	stops []func()
}

// Target is where a cell's load goes.
type Target struct {
	URLs, Metrics []string
}

func (s *server) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// start runs a cell's server, with its logs and files in dir, and waits until it is healthy.
func (r *Runner) start(ctx context.Context, c *sweep.Cell, dir string) (s *server, err error) {
	ctx, died := context.WithCancelCause(ctx)
	s = &server{Target: Target{URLs: c.URLs}, ctx: ctx, stops: []func(){func() { died(nil) }}}
	if c.Launch == nil {
		return s, nil
	}
	defer func(s *server) {
		if err != nil {
			s.stop()
		}
	}(s)
	site := sweep.Site{Unique: strings.ToLower(rand.Text()[:10]), HubCache: r.HubCache}
	site.Reprise = r.Self
	if site.Dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := reservePorts(&site, c.Port); err != nil {
		return nil, err
	}
	if err := r.checkRoom(c); err != nil {
		return nil, err
	}
	commands, files := c.Commands(&site)
	files["server.sh"] = r.Secrets.Hide(c.Script(site))
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			return nil, err
		}
	}
	if c.Runtime != "" {
		_ = os.MkdirAll(r.HubCache, 0o777) // or the mount fails, and says so
	}
	if site.DiskDir != "" {
		if err := os.Mkdir(site.DiskDir, 0o777); err != nil {
			return nil, err
		}
		s.stops = append(s.stops, func() { os.RemoveAll(site.DiskDir) })
	}
	deadline := time.Now().Add(time.Duration(c.StartTimeout * float64(time.Second)))
	for i, command := range commands {
		order := guard.Order{Args: command.Args, Env: command.Env, Cleanup: command.Cleanup}
		if i == 0 { // which is the one that writes there
			order.Remove = site.DiskDir
		}
		log, err := newLog(filepath.Join(dir, command.Name+".log"), r.Secrets)
		if err != nil {
			return nil, err
		}
		p, err := guard.Start(r.Self, order, log, r.Hold)
		if err != nil {
			return nil, errors.Join(err, log.Close())
		}
		s.stops = append(s.stops, func() { p.Stop(); log.Close() })
		go func() {
			<-p.Exited
			died(&death{fmt.Sprintf("the %s ended (%v); its log ends with:\n%s", command.Name, cmp.Or(p.Err, errors.New("exit status 0")), log.tail())})
		}()
		if err := awaitHealth(ctx, command.URL+command.Health, deadline); err != nil {
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the %s was not healthy within start_timeout (%g s); its log ends with:\n%s", command.Name, c.StartTimeout, log.tail()))
		}
		s.URLs, s.Metrics = []string{command.URL}, append(s.Metrics, command.URL)
	}
	return s, nil
}

// death is a server's ending by itself.
type death struct{ text string }

func (d *death) Error() string { return d.text }

// reservePorts finds free ports. A fixed one that is taken is an error, or the cell would measure a stranger.
func reservePorts(site *sweep.Site, fixed int) error {
	for _, port := range []*int{&site.Port, &site.HelperPort, &site.HelperHTTPPort} {
		l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(fixed))
		if err != nil {
			return fmt.Errorf("%w; stop what uses the port, or leave out `port`", err)
		}
		defer l.Close()
		*port, fixed = l.Addr().(*net.TCPAddr).Port, 0
	}
	return nil
}

func awaitHealth(ctx context.Context, address string, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// SGLang's check generates a token, so one may take a while.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 30 * time.Second}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	for pause := 10 * time.Millisecond; err == nil; pause = min(2*pause, 500*time.Millisecond) {
		if resp, err := client.Do(req); err == nil {
			if resp.Body.Close(); resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		err = sleep(ctx, pause)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// awaitIdle lets what the last cell cancelled drain. It reports false if the server stays busy.
func (s *server) awaitIdle() bool {
	var pages []openai.Options
	for _, address := range s.Metrics {
		u, _ := url.Parse(address) // made by us
		pages = append(pages, openai.Options{URL: u})
	}
	w := scrape.Watcher{Scraper: scrape.New(pages), Timeout: 5 * time.Second}
	defer w.Close()
	for range 600 {
		if v := w.Sample(s.ctx).Values; v[record.RunningCount]+v[record.WaitingCount] == 0 {
			return s.ctx.Err() == nil
		}
		if sleep(s.ctx, 200*time.Millisecond) != nil {
			break
		}
	}
	return false
}
