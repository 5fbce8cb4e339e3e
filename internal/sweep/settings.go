package sweep

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/engine/spec"
)

// ownKeys are the settings of a sweep itself. Any other key must be a flag of `reprise run`.
var ownKeys = []string{"model", "hardware", "engine", "precision", "dram", "image", "recipe", "args", "env", "ep", "dp",
	"users", "offload", "kv-cache", "port", "start-timeout", "mounts", "repeat", "url", "only"}

// settings are those of one TP, by normal key. Reading them gathers errors, so that all are shown at once.
type settings struct {
	values map[string]*Value
	dir    string // of the file
	errs   []error
}

func (s *settings) fail(err error) {
	if err != nil {
		s.errs = append(s.errs, err)
	}
}

func (s *settings) text(key, otherwise string) string {
	v := s.values[key]
	if v == nil {
		return otherwise
	}
	if v.Kind != Scalar {
		s.fail(v.errorf(key, "takes one value"))
	}
	return v.Text
}

func (s *settings) choice(key string, choices ...string) string {
	if s.values[key] == nil {
		return choices[0]
	}
	word, err := choice(s.values[key], key, choices)
	s.fail(err)
	return word
}

func wholeNumber(v *Value, key string, least, most int) (int, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(v.Text), 64)
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
		return least, v.errorf(key, "%q is not valid; write a whole number from %d to %d", v.Text, least, most)
	}
	return int(n), nil
}

func (s *settings) number(key string, least, most int) int {
	if s.values[key] == nil {
		return least
	}
	n, err := wholeNumber(s.values[key], key, least, most)
	s.fail(err)
	return n
}

func (s *settings) size(key string, otherwise float64) float64 {
	if s.values[key] == nil {
		return otherwise
	}
	size, err := spec.ParseGiB(s.values[key].Text)
	if err == nil && size == 0 {
		err = errors.New("must be more than 0")
	}
	if err != nil {
		s.fail(s.values[key].errorf(key, "%v", err))
	}
	return size
}

func (s *settings) seconds(key string, otherwise float64) float64 {
	text := s.text(key, "")
	if text == "" {
		return otherwise
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d <= 0 {
		s.fail(s.values[key].errorf(key, "%q is not a duration; write 90s, 30m or a number of seconds", text))
	}
	return d.Seconds()
}

func (s *settings) list(key string) (list []string) {
	if v := s.values[key]; v != nil {
		for _, item := range v.Items() {
			if item.Kind != Scalar {
				s.fail(item.errorf(key, "takes a list of words; put quotes around JSON"))
			}
			list = append(list, item.Text)
		}
	}
	return list
}

// args refuses a command line in one string, since only a shell could split that.
func (s *settings) args() []string {
	list := s.list("args")
	if i := slices.IndexFunc(list, regexp.MustCompile(`^--?[\w.-]+\s`).MatchString); i >= 0 {
		s.fail(s.values["args"].errorf("args", "a flag and its value are two elements, as in [--max-model-len, 32768]"))
	}
	return list
}

var envName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s *settings) env() map[string]string {
	env, v := map[string]string{}, cmp.Or(s.values["env"], &Value{Kind: Map})
	for _, f := range v.Map {
		env[f.Key] = f.Value.Text
	}
	if v.Kind != Map {
		for _, pair := range s.list("env") {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				name = ""
			}
			env[name] = value
		}
	}
	for name := range env {
		if !envName.MatchString(name) {
			s.fail(v.errorf("env", "write it as {NAME: value}, with letters, digits and _ in a name"))
		}
	}
	return env
}

// path finds a file beside the sweep file, and else leaves its name as it is.
func (s *settings) path(v *Value, name string) string {
	beside := filepath.Join(s.dir, name)
	if exists(beside) && name != "" && !filepath.IsAbs(name) && !strings.HasPrefix(v.Where, "--") {
		return beside
	}
	return name
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

// flags turns a setting into flags of `reprise run`.
func (s *settings) flags(key string, v *Value) (flags []string) {
	add := func(text string) { flags = append(flags, "--"+key+"="+text) }
	switch {
	case key == "extra-body" && v.Kind == Map:
		add(v.json())
	case key == "start-range" && v.Kind == List:
		add(strings.Join(s.list(key), ":"))
	case v.Kind == Map && (key == "label" || key == "header"):
		for _, f := range v.Map {
			add(f.Key + "=" + f.Value.Text)
		}
	default:
		for _, text := range s.list(key) {
			if key == "traces" || key == "manifest-root" {
				text = s.path(v, text)
			}
			add(text)
		}
	}
	return flags
}

func (v *Value) json() string {
	quote := func(text string) string { quoted, _ := jsontext.AppendQuote(nil, text); return string(quoted) }
	var parts []string
	switch v.Kind {
	case Null:
		return "null"
	case List:
		for _, item := range v.List {
			parts = append(parts, item.json())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case Map:
		for _, f := range v.Map {
			parts = append(parts, quote(f.Key)+":"+f.Value.json())
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	if raw := jsontext.Value(v.Text); !v.Quoted && raw.IsValid() && strings.ContainsRune("0tf", rune(raw.Kind())) {
		return v.Text
	}
	return quote(v.Text)
}
