package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"reprise/internal/record"
	"reprise/internal/summary"
	"reprise/internal/textfile"
)

// Options are the reader's own inputs.
type Options struct {
	// GPUHourPrice is 0 for no costs.
	GPUHourPrice float64
	Version      string
	NoFigures    bool
}

// Report is results arranged for reading.
type Report struct {
	Options
	Results []*Result
	Configs []*Config
	// Cohorts are the sets of configurations that may be compared: one source, model and workload.
	Cohorts []*Cohort
	// PerGPU says that every usable result knows its GPUs.
	PerGPU bool
}

// Cohort is configurations whose points may share a frontier.
type Cohort struct {
	Name    string
	Source  record.Source
	Configs []*Config
}

// Config is results that differ only in users.
type Config struct {
	Name    string
	Cell    record.Cell
	Source  record.Source
	Cohort  *Cohort
	Results []*Result
	Answer
}

// New groups results, which are in the order that Load gives.
func New(results []*Result, opts Options) *Report {
	r := &Report{Options: opts, Results: results, PerGPU: true}
	serverOf := func(result *Result) string {
		c := result.Cell
		c.Name, c.Users, c.Repeat, c.Model = "", 0, 0, ""
		return fmt.Sprint(c, result.Source)
	}
	configs, cohorts, byServer := map[string]*Config{}, map[string]*Cohort{}, map[string]*Config{}
	// Results without figures come last: they have no workload, and join their neighbours.
	for _, figures := range []bool{true, false} {
		for _, result := range results {
			if s := result.Summary; figures != (s != nil) {
				continue
			}
			r.PerGPU = r.PerGPU && (!result.Usable() || result.Summary.PerGPU != nil)
			kind, key := fmt.Sprint(result.Source, result.Cell.Model), serverOf(result)
			config := byServer[key]
			if s := result.Summary; s != nil {
				kind += s.Workload.Fingerprint
				key += kind + fmt.Sprint(s.SLO.TTFT, s.SLO.Speed, s.SLO.Share, labelText(s), result.fingerprint)
				config = configs[key]
			}
			if config == nil {
				if cohorts[kind] == nil {
					cohorts[kind] = &Cohort{Source: result.Source}
					r.Cohorts = append(r.Cohorts, cohorts[kind])
				}
				config = &Config{Cell: result.Cell, Source: result.Source, Cohort: cohorts[kind]}
				configs[key], byServer[serverOf(result)] = config, config
				r.Configs, config.Cohort.Configs = append(r.Configs, config), append(config.Cohort.Configs, config)
			}
			config.Results = append(config.Results, result)
		}
	}
	for _, c := range r.Configs {
		slices.SortStableFunc(c.Results, func(a, b *Result) int { return a.Cell.Users - b.Cell.Users })
		c.Answer = answer(c, opts.GPUHourPrice)
	}
	r.name()
	return r
}

func (c *Config) first() *summary.Summary {
	for _, r := range c.Results {
		if r.Summary != nil {
			return r.Summary
		}
	}
	return nil
}

// name gives each configuration and cohort the words that tell it from the others.
func (r *Report) name() {
	varies := func(of func(*Config) string) func(*Config) string {
		if slices.ContainsFunc(r.Configs, func(c *Config) bool { return of(c) != of(r.Configs[0]) && c.first() != nil }) {
			return of
		}
		return func(*Config) string { return "" }
	}
	workloads := map[string]string{}
	for _, c := range r.Configs {
		if s := c.first(); s != nil && workloads[s.Workload.Fingerprint] == "" {
			workloads[s.Workload.Fingerprint] = fmt.Sprint("workload ", len(workloads)+1)
		}
	}
	ofSummary := func(of func(*summary.Summary) string) func(*Config) string {
		return func(c *Config) string {
			if s := c.first(); s != nil {
				return of(s)
			}
			return ""
		}
	}
	model, source := varies(func(c *Config) string { return c.Cell.Model }), varies(func(c *Config) string { return string(c.Source) })
	workload := varies(ofSummary(func(s *summary.Summary) string { return workloads[s.Workload.Fingerprint] }))
	engine, hardware := varies(func(c *Config) string { return c.Cell.Engine }), varies(func(c *Config) string { return c.Cell.Hardware })
	labels := varies(ofSummary(labelText))
	join := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ", ")
	}
	used := map[string]int{}
	for _, c := range r.Configs {
		c.Cohort.Name = join(model(c), workload(c), source(c))
		tp, offload := "", ""
		if c.Cell.TP > 0 {
			tp = fmt.Sprint("TP", c.Cell.TP)
		}
		if c.Cell.Offload.Label != "unknown" && c.Cell.Offload.Label != "" {
			offload = OffloadText(c.Cell.Offload)
		}
		c.Name = cmp.Or(join(engine(c), hardware(c), tp, offload, labels(c), c.Cohort.Name), "the server")
		if used[c.Name]++; used[c.Name] > 1 {
			c.Name += fmt.Sprintf(" (%d)", used[c.Name])
		}
	}
}

// OffloadText names an arm in words.
func OffloadText(o record.Offload) string {
	switch {
	case o.NoPrefix:
		return "no prefix cache"
	case o.IsOff():
		return "no offload"
	case o.Weights > 0:
		return fmt.Sprintf("%g GiB of weights moved", o.Weights)
	case o.DRAM == 0:
		return "offload " + cmp.Or(o.Label, "unknown")
	}
	text := fmt.Sprintf("%g GiB host", o.DRAM)
	if o.NVMe > 0 {
		text += fmt.Sprintf(" + %g GiB disk", o.NVMe)
	}
	if o.Backend != "" && o.Backend != "native" {
		text += " (" + o.Backend + ")"
	}
	return text
}

func labelText(s *summary.Summary) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		pairs = append(pairs, key+"="+s.Labels[key])
	}
	return strings.Join(pairs, " ")
}

func findingCodes(s *summary.Summary) string {
	var codes []string
	for _, f := range s.Verdict.Findings {
		codes = append(codes, f.Code)
	}
	return strings.Join(codes, " ")
}

// PageFile is the report itself.
const PageFile = "report.html"

const tableFile = "summary.csv"

// CheckOut refuses a directory whose summary.csv is not ours. InferenceX writes one too.
func CheckOut(dir string) error {
	path := filepath.Join(dir, tableFile)
	head, err := textfile.ReadAll(path, 4096)
	if err == nil && !bytes.Contains(head, []byte("ideal_hit_rate")) {
		return fmt.Errorf("%s is another tool's, and would be lost; name another directory with --out", path)
	}
	return nil
}

// Write puts the page, the tables and the figures into dir.
func (r *Report) Write(dir string) error {
	return errors.Join(
		textfile.Write(filepath.Join(dir, tableFile), func(w io.Writer) error { return CSV(w, r.Results) }),
		textfile.Write(filepath.Join(dir, "summary.md"), r.markdown),
		textfile.Write(filepath.Join(dir, PageFile), r.page),
		r.writeFigures(filepath.Join(dir, "figures")),
	)
}
