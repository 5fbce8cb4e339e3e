package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/recipe"
	"reprise/internal/record"
	"reprise/internal/summary"
)

// base is what all cells of one TP share.
func (in *Input) base(s *settings, tp int, body *Value) Cell {
	c := Cell{URLs: s.list("url"), Runtime: in.Runtime, Mounts: s.list("mounts"), Port: s.number("port", 0, 65535), StartTimeout: s.seconds("start-timeout", 3600)}
	c.Engine, c.Precision = s.choice("engine", "vllm", "sglang", "llamacpp", "sim"), s.choice("precision", "fp8", "fp4", "bf16")
	c.Hardware, c.Model = strings.ToLower(s.text("hardware", "")), s.text("model", "")
	c.TP, c.EP, c.DP = tp, s.number("ep", 0, 1024), s.number("dp", 0, 1024)
	if v := s.values["model"]; v != nil {
		c.Model = s.path(v, c.Model)
	}
	if c.Engine == "sim" {
		c.Model, c.Hardware = cmp.Or(c.Model, spec.DefaultModel), cmp.Or(c.Hardware, "h200")
	}
	if v := s.values["hardware"]; v != nil && s.values["recipe"] == nil && c.Engine != "llamacpp" && len(c.URLs) == 0 {
		var names []string
		for _, gpu := range spec.GPUs {
			names = append(names, gpu.Name)
		}
		s.choice("hardware", names...)
	}
	missing := func(key, remedy string) { s.fail(body.errorf(key, "missing; %s", remedy)) }
	if len(c.URLs) == 0 {
		if c.Model == "" {
			missing("model", "set it in the file or with --model")
		}
		if c.Hardware == "" && c.Engine != "llamacpp" && s.values["recipe"] == nil {
			missing("hardware", "set it in the file or with --hardware")
		}
		if tp == 0 {
			missing("tpN", "add a key like tp8, or give --tp")
		}
		if strings.HasPrefix(c.Model, "-") {
			s.fail(s.values["model"].errorf("model", "starts with -, so the server would take it for a flag"))
		}
	} else if s.values["engine"] == nil {
		c.Engine, c.Precision = "", ""
	}
	if s.values["users"] == nil {
		missing("users", "list them under each TP, like users: [8, 16], or give --users")
	}
	if c.DP > 1 && tp%c.DP != 0 {
		s.fail(s.values["dp"].errorf("dp", "%d does not divide the %d GPUs", c.DP, tp))
	}
	if c.EP > 1 && c.EP != tp && c.Engine == "vllm" {
		s.fail(s.values["ep"].errorf("ep", "vLLM spreads experts over all %d GPUs; write that, or leave it out", tp))
	}
	in.settle(s, &c)
	return c
}

func (in *Input) settle(s *settings, c *Cell) {
	for key, text := range map[string]string{"traces": defaultTraces, "duration": "30m"} {
		s.values[key] = cmp.Or(s.values[key], &Value{Where: "--" + key, Kind: Scalar, Text: text})
	}
	before := len(s.errs)
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if v := s.values[key]; !slices.Contains(ownKeys, key) {
			flags := s.flags(key, v)
			if err := in.CheckFlags(flags); err != nil {
				s.fail(v.errorf(key, "%s", strings.TrimPrefix(err.Error(), "--"+key+": ")))
			}
			c.RunFlags = append(c.RunFlags, flags...)
		}
	}
	if len(s.errs) > before {
		return
	}
	var err error
	if c.Settings, err = in.Settle(c.RunFlags); err != nil {
		// The message starts with the flag that it is about.
		key, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "--"), " ")
		if v := s.values[strings.TrimSuffix(key, ":")]; v != nil && !strings.HasPrefix(v.Where, "--") {
			err = fmt.Errorf("%s: %w", v.Where, err)
		}
		s.fail(err)
	}
	if c.TP == 0 {
		c.TP = c.Settings.GPUs
	}
}

func (in *Input) cells(s *settings, tp int, body *Value) (cells []*Cell) {
	base := in.base(s, tp, body)
	arms, repeats := s.arms(len(base.URLs) > 0), s.number("repeat", 1, 100)
	if len(s.errs) > 0 {
		return nil
	}
	users, only := s.users(), s.list("only")
	if len(arms)*len(users)*repeats > maxCells {
		s.fail(fmt.Errorf("%s: over %d cells, the limit; split the sweep", body.Where, maxCells))
		return nil
	}
	for _, arm := range arms {
		if base.Offload = arm; len(base.URLs) == 0 {
			if err := in.launch(s, &base); err != nil {
				s.fail(fmt.Errorf("%s: %w", cmp.Or(s.values["recipe"], s.values["offload"], body).Where, err))
			}
		}
		for _, n := range users {
			for repeat := range repeats {
				c := base
				c.Users, c.Repeat, c.Settings.Users = n, repeat+1, n
				if c.Rename(); len(only) == 0 || c.Matches(only...) {
					cells = append(cells, &c)
				}
			}
		}
	}
	return cells
}

// users has 0 for auto.
func (s *settings) users() (list []int) {
	for _, v := range s.values["users"].Items() {
		n, err := wholeNumber(v, "users", 1, summary.MaxUsers)
		if strings.EqualFold(v.Text, "auto") {
			n, err = 0, nil
		}
		if s.fail(err); !slices.Contains(list, n) {
			list = append(list, n)
		}
	}
	return list
}

func (s *settings) arms(running bool) (arms []record.Offload) {
	dram, v := s.size("dram", 100), s.values["offload"]
	if v == nil && running {
		return []record.Offload{{Label: "unknown"}}
	} else if v == nil {
		v = &Value{Kind: List, List: []*Value{{Text: "on"}, {Text: "off"}}}
	}
	for _, item := range v.Items() {
		arm, err := parseOffload(item, dram)
		if s.fail(err); err != nil || slices.Contains(arms, arm) {
			continue
		}
		if slices.ContainsFunc(arms, func(other record.Offload) bool { return other.Label == arm.Label }) {
			s.fail(item.errorf("offload", "two arms differ only in their path; put them in sweeps of their own"))
		}
		arms = append(arms, arm)
	}
	if running && len(arms) > 1 {
		s.fail(v.errorf("offload", "a server that runs already has one offload setting; give that alone with --offload, or leave out --url"))
	}
	return arms
}

// launch picks the recipe, and pins the GPU pool where its size can be worked out.
func (in *Input) launch(s *settings, c *Cell) (err error) {
	var r *recipe.Recipe
	if v := s.values["recipe"]; v != nil {
		r, err = recipe.Read(s.path(v, v.Text))
	} else {
		r, err = recipe.For(c.Engine, c.Hardware)
	}
	if err != nil {
		return err
	}
	c.Engine, c.PoolGiB = cmp.Or(r.Engine, c.Engine), 0
	copies := 1.0 // a tier keeps one copy of a latent cache that each GPU has
	gpu, noGPU := spec.FindGPU(c.Hardware)
	if model, ok := in.Model(c.Model); ok && noGPU == nil && c.DP <= 1 && c.Engine != "llamacpp" {
		// A model that seems not to fit is left to the server, which knows better.
		if server, err := (spec.Deployment{Model: model, GPU: gpu, TP: c.TP}).Resolve(); err == nil {
			c.PoolGiB = server.PoolGiB
			copies = float64(c.TP) * server.GPUBytes / server.TierBytes
		}
	}
	if c.PoolGiB = s.size("kv-cache", c.PoolGiB); c.PoolGiB > 0 {
		c.PoolGiB += c.Offload.Weights * float64(c.TP)
	}
	c.PoolInTier = c.PoolGiB / copies
	if _, can := r.When["pool"]; !can && s.values["kv-cache"] != nil {
		return fmt.Errorf("the recipe %s cannot set `kv_cache`; size the pool with the engine's own flag in `args`", r.Name)
	}
	if c.Launch, err = r.Launch(&c.Cell, c.PoolGiB); err != nil {
		return err
	}
	c.Launch.OwnArgs, c.Launch.OwnEnv, c.Launch.Image = s.args(), s.env(), s.text("image", c.Launch.Image)
	if c.Runtime != recipe.Bare && c.Launch.Image == "" {
		return fmt.Errorf("the recipe %s names no image; set `image`, or run it without a container", r.Name)
	}
	return nil
}
