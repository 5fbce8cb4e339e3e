package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"reprise/internal/openai"
)

// connectionFlags say how to reach a server.
type connectionFlags struct {
	APIKey string   `name:"api-key" group:"Server" placeholder:"KEY" help:"Bearer key. OPENAI_API_KEY is safer: other users can see a command line."`
	Header []string `group:"Server" sep:"none" placeholder:"'NAME: VALUE'" help:"Add a header to every request. Repeatable. Values are never stored."`
	Proxy  string   `group:"Server" placeholder:"URL" help:"Go through this proxy. HTTP_PROXY and HTTPS_PROXY are ignored."`
}

var (
	headerName  = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	headerValue = regexp.MustCompile(`^[^\x00-\x08\x0a-\x1f\x7f]*$`)
)

// connection is a plain one, with no key.
func (a *app) connection() openai.Options {
	return openai.Options{Header: http.Header{}, Secrets: a.secrets, Dial: a.Dial}
}

// options returns everything but the URL, and notes the secrets.
func (f *connectionFlags) options(a *app) (openai.Options, error) {
	opts := a.connection()
	for i, header := range f.Header {
		at := strings.IndexAny(header, ":=")
		if at < 0 || !headerName.MatchString(header[:at]) || !headerValue.MatchString(header) {
			return opts, badInputf("--header number %d is not a header; write it on one line, like 'X-Team: inference'", i+1)
		}
		value := strings.TrimSpace(header[at+1:])
		a.secrets.Add(value)
		opts.Header.Add(header[:at], value)
	}
	key := strings.TrimSpace(cmp.Or(f.APIKey, a.Getenv("OPENAI_API_KEY")))
	if a.secrets.Add(key); !headerValue.MatchString(key) {
		return opts, badInputf("the API key holds a line break or control character; check --api-key or OPENAI_API_KEY")
	}
	if key != "" && opts.Header.Get("Authorization") == "" {
		opts.Header.Set("Authorization", "Bearer "+key)
	}
	if opts.Header.Get("User-Agent") == "" {
		opts.Header.Set("User-Agent", "reprise/"+version())
	}
	if f.Proxy != "" {
		var err error
		if opts.Proxy, err = parseURL(f.Proxy); err != nil {
			return opts, badInputf("--proxy: %v", err)
		}
		a.secrets.AddURL(opts.Proxy)
	}
	return opts, nil
}

// at returns the options for each of the URLs that a flag gave.
func at(opts openai.Options, flag string, urls []string) (list []openai.Options, err error) {
	for _, text := range urls {
		if opts.URL, err = parseURL(text); err != nil {
			return nil, badInput{fmt.Errorf("%s: %w", flag, err)}
		}
		opts.Secrets.AddURL(opts.URL)
		list = append(list, opts)
	}
	return list, nil
}

func (f *connectionFlags) headerNames() (names []string) {
	for _, header := range f.Header {
		names = append(names, header[:strings.IndexAny(header, ":=")])
	}
	return names
}
