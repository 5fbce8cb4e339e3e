package sweep

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/record"
)

var backends = []string{"native", "simple", "lmcache"}

// parseOffload reads one arm. dram is the size that "on" stands for.
func parseOffload(v *Value, dram float64) (record.Offload, error) {
	if v.Kind == Map {
		return parseTiers(v, dram)
	}
	switch word := strings.ToLower(strings.TrimSpace(v.Text)); word {
	case "off", "false": // tools that rewrite YAML 1.1 turn off and on into these
		return record.Offload{Label: "off"}, nil
	case "on", "true":
		return record.Offload{Label: "on", Backend: "native", DRAM: dram}, nil
	case "noprefix":
		return record.Offload{Label: word, NoPrefix: true}, nil
	}
	size, err := spec.ParseGiB(v.Text)
	if err != nil {
		return record.Offload{}, v.errorf("offload", "%q is not valid; did you mean %q? It takes off, on, noprefix, a size in GiB, {backend, dram, nvme, path} or {weights: N}",
			v.Text, nearest(v.Text, []string{"off", "on", "noprefix"}))
	}
	return labelled(record.Offload{Backend: "native", DRAM: size}), nil
}

func parseTiers(v *Value, dram float64) (o record.Offload, err error) {
	o.Backend, o.DRAM = "native", -1
	for _, f := range v.Map {
		size := map[string]*float64{"dram": &o.DRAM, "nvme": &o.NVMe, "weights": &o.Weights}[normal(f.Key)]
		switch key := normal(f.Key); {
		case size != nil:
			if *size, err = spec.ParseGiB(f.Value.Text); err != nil {
				return o, f.Value.errorf(key, "%v", err)
			}
		case key == "path":
			o.Path = f.Value.Text
		case key == "backend":
			if o.Backend, err = choice(f.Value, key, backends); err != nil {
				return o, err
			}
		default:
			return o, f.Value.errorf(f.Key, "not a key of an offload; did you mean %q?", nearest(key, []string{"backend", "dram", "nvme", "path", "weights"}))
		}
	}
	if o.Weights > 0 && len(v.Map) == 1 {
		return record.Offload{Label: fmt.Sprintf("weights%g", o.Weights), Weights: o.Weights}, nil
	}
	if o.DRAM < 0 {
		o.DRAM = dram
	}
	switch {
	case len(v.Map) == 0 || slices.ContainsFunc(v.Map, func(f Field) bool { return normal(f.Key) == "weights" }):
		err = v.errorf("offload", "give either {weights: N} with N above 0, or a KV tier as {backend, dram, nvme, path}")
	case o.DRAM == 0:
		err = v.errorf("dram", "a backend needs some host memory, also to stage a disk tier; write `off` for none")
	case (o.NVMe > 0) != (o.Path != ""):
		err = v.errorf("offload", "a disk tier needs both `nvme`, its GiB, and `path`, a folder on that disk")
	case o.Path != "" && !filepath.IsAbs(o.Path):
		err = v.errorf("path", "%q is relative; give the folder from /", o.Path)
	}
	return labelled(o), err
}

func labelled(o record.Offload) record.Offload {
	if o.DRAM == 0 {
		return record.Offload{Label: "off"}
	}
	if o.Label = fmt.Sprint(o.DRAM); o.Backend != "native" || o.NVMe > 0 {
		o.Label = cmp.Or(o.Backend, "native") + o.Label
	}
	if o.NVMe > 0 {
		o.Label += fmt.Sprint("-nvme", o.NVMe)
	}
	return o
}

func choice(v *Value, key string, choices []string) (string, error) {
	if word := strings.ToLower(v.Text); slices.Contains(choices, word) {
		return word, nil
	}
	return "", v.errorf(key, "%q is not valid; did you mean %q? It takes %s", v.Text, nearest(v.Text, choices), strings.Join(choices, ", "))
}
