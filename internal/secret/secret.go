// Package secret keeps keys and passwords out of files and messages. Values are masked where text is
// written, never in the settings that are sent.
package secret

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Mask stands in for a secret.
const Mask = "***"

// shortest is the least length of a value that is searched for: masking every "1" would ruin a message.
const shortest = 4

// Set is the secrets of one command. A nil Set holds none.
type Set struct {
	mu     sync.Mutex
	values []string
}

// Add notes a secret, and the forms in which a server may echo it.
func (s *Set) Add(value string) {
	quoted := strconv.Quote(value)
	forms := []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value)}
	// "Bearer KEY" and "a=KEY; b=KEY" are echoed in pieces too.
	for _, piece := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;,=", r) }) {
		if len(piece) > len("Bearer") || strings.HasSuffix(value, piece) {
			forms = append(forms, piece)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range forms {
		if len(form) >= shortest && !slices.Contains(s.values, form) {
			s.values = append(s.values, form)
		}
	}
	slices.SortFunc(s.values, func(a, b string) int { return len(b) - len(a) })
}

// AddURL notes a URL's credentials and query values.
func (s *Set) AddURL(u *url.URL) {
	if u.User != nil {
		password, ok := u.User.Password()
		if s.Add(password); !ok {
			s.Add(u.User.Username()) // a token in the user's place
		}
		s.Add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
	for _, values := range u.Query() {
		for _, value := range values {
			s.Add(value)
		}
	}
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|password|authorization|credentials?)$`)

// IsName reports whether a field or variable is named like a secret.
func IsName(name string) bool { return secretName.MatchString(name) }

// AddJSON notes the strings whose fields are named like secrets, and returns the object with them masked.
func (s *Set) AddJSON(object jsontext.Value) jsontext.Value {
	var fields map[string]jsontext.Value
	if json.Unmarshal(object, &fields) != nil || fields == nil {
		return object
	}
	for name, value := range fields {
		var text string
		if IsName(name) && value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
			s.Add(text)
			fields[name] = jsontext.Value(`"` + Mask + `"`)
		} else {
			fields[name] = s.AddJSON(value)
		}
	}
	masked, _ := json.Marshal(fields, json.Deterministic(true)) // it was valid a moment ago
	return masked
}

// Hide masks every secret in text.
func (s *Set) Hide(text string) string { return s.Replace(text, func(string) string { return Mask }) }

// Replace puts something else in the place of each secret.
func (s *Set) Replace(text string, with func(secret string) string) string {
	if s == nil {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var pairs []string
	for _, value := range s.values {
		if strings.Contains(text, value) {
			pairs = append(pairs, value, with(value))
		}
	}
	if len(pairs) == 0 {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Quote makes a server's words safe to store and print: no secrets, one short line, no terminal codes.
func (s *Set) Quote(text string) string {
	const most = 500
	text = strings.Join(strings.FieldsFunc(s.Hide(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > most {
		text = text[:most] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

// URL writes a URL without its credentials and query.
func URL(u *url.URL) string {
	plain := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if u.RawQuery != "" {
		plain.RawQuery = Mask
	}
	return plain.String()
}
