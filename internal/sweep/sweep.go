// Package sweep expands a sweep file into cells, and keeps their states in a directory so that a sweep can be
// resumed. Its subpackages run the cells: local on this machine, slurm as job arrays that call local.
package sweep

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/recipe"
	"reprise/internal/record"
)

const (
	defaultTraces = "hf://semianalysisai/cc-traces-weka-062126"
	maxCells      = 10_000
)

// Cell is all that is needed to run one.
type Cell struct {
	record.Cell
	// Launch is nil if the server runs already, at URLs.
	Launch *recipe.Launch `json:"launch"`
	URLs   []string       `json:"urls"`
	// Runtime is bare, Docker or pyxis.
	Runtime      string   `json:"runtime"`
	Mounts       []string `json:"mounts"`
	Port         int      `json:"port"`
	StartTimeout float64  `json:"start_timeout_s"`
	// PoolGiB is the GPU pool as estimated or set, and 0 if it is not known.
	PoolGiB float64 `json:"pool_gib"`
	// PoolInTier is the GiB that the pool's content takes in an offload tier.
	PoolInTier float64 `json:"pool_in_tier_gib"`
	// RunFlags are those of `reprise run`, which may hold secrets. Settings is what they come to.
	RunFlags    []string        `json:"run_flags"`
	Settings    record.Settings `json:"settings"`
	Fingerprint string          `json:"fingerprint"`
}

// Matches reports whether the cell's name fits one of the patterns.
func (c *Cell) Matches(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := filepath.Match(pattern, c.Name); return ok })
}

// Step is the cell of a capacity search that has so many users.
func (c Cell) Step(users int) *Cell {
	c.Users, c.Settings.Users = users, users
	c.Rename()
	return &c
}

// Source is what the cell's result will have.
func (c *Cell) Source() record.Source {
	if c.Engine == "sim" {
		return record.Simulated
	}
	return record.Measured
}

// Sweep is one key of a file, expanded.
type Sweep struct {
	Key   string
	Cells []*Cell
	Input *Input
}

// Input is a sweep file with the flags that override it.
type Input struct {
	// File is nil if there are only flags.
	File      *Value
	Path, Key string
	// Defaults stand where the file is silent, and Flags override it.
	Defaults, Flags []Field
	// TPs limits the sweep to these, and adds those that the file lacks.
	TPs     []int
	Runtime string

	// RunKeys are the flags of `reprise run`. CheckFlags parses some, and Settle all of a cell's.
	RunKeys    []string
	CheckFlags func(flags []string) error
	Settle     func(flags []string) (record.Settings, error)
	// Model finds a model without the network.
	Model func(name string) (spec.Model, bool)
}

var tpKey = regexp.MustCompile(`^tp-?(\d{1,4})$`)

// Expand makes the cells: by TP, then offload, then users, so that those of one server follow each other.
func Expand(in *Input) (*Sweep, error) {
	key, body, err := in.choose()
	if err != nil {
		return nil, err
	}
	var common []Field
	byTP, order := map[int][]Field{}, in.TPs
	for _, f := range body.Map {
		match := tpKey.FindStringSubmatch(normal(f.Key))
		if match == nil {
			common = append(common, f)
			continue
		}
		tp, _ := strconv.Atoi(match[1])
		if _, twice := byTP[tp]; tp == 0 || twice || f.Value.Kind != Map && f.Value.Kind != Null {
			return nil, f.Value.errorf(f.Key, "give each TP from 1 once, with settings under it, like tp2: {users: [8, 16]}")
		}
		if byTP[tp] = f.Value.Map; len(in.TPs) == 0 {
			order = append(order, tp)
		}
	}
	if len(order) == 0 {
		order = []int{0}
	}
	sw, seen := &Sweep{Key: key, Input: in}, map[string]bool{}
	var errs []error
	for _, tp := range order {
		s := in.gather(slices.Concat(in.Defaults, common, byTP[tp], in.Flags))
		if len(s.errs) == 0 {
			sw.Cells = append(sw.Cells, in.cells(s, tp, body)...)
		}
		for _, err := range s.errs {
			if !seen[err.Error()] {
				seen[err.Error()], errs = true, append(errs, err)
			}
		}
		if len(sw.Cells) > maxCells {
			return nil, fmt.Errorf("%s: over %d cells, the limit; split the sweep", body.Where, maxCells)
		}
	}
	if len(errs) == 0 && len(sw.Cells) == 0 {
		return nil, body.errorf("only", "matches no cell; their names are like tp2_users8_offloadoff")
	}
	return sw, errors.Join(errs...)
}

// choose finds the settings in a file, which may have several sweeps under keys of their own.
func (in *Input) choose() (key string, body *Value, err error) {
	if in.File == nil {
		return "", &Value{Where: "the command line"}, nil
	}
	if len(in.File.Map) == 0 {
		return "", nil, fmt.Errorf("%s: holds no sweep; write one like `name: {tp2: {users: [8, 16]}}`", in.Path)
	}
	var keys []string
	for _, f := range in.File.Map {
		if name := normal(f.Key); tpKey.MatchString(name) || f.Value.Kind != Map && (slices.Contains(ownKeys, name) || slices.Contains(in.RunKeys, name)) {
			if in.Key != "" {
				return "", nil, fmt.Errorf("%s has one sweep and no keys; leave out --key", in.Path)
			}
			return "", in.File, nil
		}
		if f.Key == in.Key || in.Key == "" && len(in.File.Map) == 1 {
			key, body = f.Key, f.Value
		}
		keys = append(keys, f.Key)
	}
	switch {
	case body == nil && in.Key == "":
		return "", nil, fmt.Errorf("%s has several sweeps; choose one with --key: %s", in.Path, strings.Join(keys, ", "))
	case body == nil:
		return "", nil, fmt.Errorf("%s has no key %q; did you mean %q?", in.Path, in.Key, nearest(in.Key, keys))
	case body.Kind != Map:
		return "", nil, body.errorf(key, "needs settings under it, like tp2: {users: [8, 16]}")
	}
	return key, body, nil
}

// gather lets later fields replace earlier ones, but args, env and mounts add up.
func (in *Input) gather(fields []Field) *settings {
	s := &settings{values: map[string]*Value{}, dir: filepath.Dir(in.Path)}
	for _, f := range fields {
		key, v := normal(f.Key), f.Value
		switch old := s.values[key]; {
		case !slices.Contains(ownKeys, key) && !slices.Contains(in.RunKeys, key):
			s.fail(v.errorf(f.Key, "not a setting; did you mean %q?", nearest(key, slices.Concat(ownKeys, in.RunKeys, []string{"tp8"}))))
		case v.Kind == Null || v.Kind == List && len(v.List) == 0 && key != "args" && key != "mounts":
			s.fail(v.errorf(f.Key, "has no value; give one, or remove the line"))
		case old != nil && key == "env":
			env := s.env()
			s.values[key] = v
			maps.Copy(env, s.env())
			s.values[key] = &Value{Where: v.Where, Kind: Map}
			for name, text := range env {
				s.values[key].Map = append(s.values[key].Map, Field{name, &Value{Text: text}})
			}
		case old != nil && (key == "args" || key == "mounts"):
			s.values[key] = &Value{Where: v.Where, Kind: List, List: slices.Concat(old.Items(), v.Items())}
		default:
			s.values[key] = v
		}
	}
	return s
}
