package sweep

import (
	"cmp"
	"strconv"

	"reprise/internal/config"
	"reprise/internal/deploy"
	"reprise/internal/recipe"
	"reprise/internal/record"
	"reprise/internal/system"
)

// Cell is all that is needed to run one. A Slurm task reads it as JSON.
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
	// Replay may hold secrets. Settings is what a run stores of it.
	Replay      config.Replay   `json:"replay"`
	Settings    record.Settings `json:"settings"`
	Fingerprint string          `json:"fingerprint"`

	Section *config.Section `json:"-"`
	// Predicted says that no server will run.
	Predicted bool `json:"-"`
	// poolGiB is the GPU pool as estimated or set, and 0 if it is not known.
	poolGiB float64
	// poolInTier is the GiB that the pool's content takes in an offload tier.
	poolInTier float64
	// tierCopies is how many times the tier holds a cache that it could hold once.
	tierCopies float64
	// unpinned is the launch without an estimated pool, as a release that could not size the model made it.
	unpinned *recipe.Launch
	// corpus is the digest of the traces.
	corpus      string
	interleaved bool
}

// IsSearch reports whether the cell is a capacity search, whose steps are cells of their own.
func (c *Cell) IsSearch() bool { return c.Users == config.Auto }

// With returns the cell of the same server that has so many users.
func (c Cell) With(users int) *Cell {
	c.Cell = record.NewCell(c.Deployment, users, c.Repeat)
	c.Settings.Users = users
	return &c
}

// Source is what the cell's result will have.
func (c *Cell) Source() record.Source {
	switch {
	case c.Predicted:
		return record.Predicted
	case c.Engine == "sim":
		return record.Simulated
	}
	return record.Measured
}

func cellsOf(env *system.Env, s *config.Section) ([]*Cell, error) {
	var cells []*Cell
	for _, fleet := range s.Fleets() {
		for _, arm := range s.Offload {
			server := newCell(s, fleet, arm)
			if err := server.setLaunch(env); err != nil {
				return nil, err
			}
			cells = append(cells, server.loads()...)
		}
	}
	return matching(cells, s.Only), nil
}

// loads lists the server's cells.
func (c Cell) loads() []*Cell {
	var cells []*Cell
	for _, users := range c.Section.Users {
		for repeat := range c.Section.Repeat {
			c.Repeat = repeat + 1
			cells = append(cells, c.With(users))
		}
	}
	return cells
}

func newCell(s *config.Section, fleet config.Fleet, arm deploy.Offload) *Cell {
	c := &Cell{
		URLs:         s.URL,
		Mounts:       s.Mounts,
		Port:         s.Port,
		StartTimeout: float64(s.StartTimeout),
		Replay:       s.Replay,
		Settings:     s.Stored(0),
		Section:      s,
		Predicted:    s.IsPlan,
	}
	if s.Docker {
		c.Runtime = recipe.Docker
	} else if s.Pyxis {
		c.Runtime = recipe.Pyxis
	}
	group := deploy.NewGroup(s.TP, s.Count(), len(s.URL))
	if fleet.Replicas > 1 {
		group = deploy.NewGroup(s.TP, 0, fleet.Replicas)
	}
	group.EP, group.DP = s.EP, s.DP
	c.Deployment = deploy.Deployment{
		Engine:      string(s.Engine),
		Hardware:    s.GPU.Name,
		Model:       s.Model,
		Precision:   string(s.Precision),
		Groups:      []deploy.Group{group},
		Offload:     arm,
		Routing:     fleet.Routing,
		Speculation: s.Speculation.Deployed(),
	}
	return c
}

// setLaunch picks the recipe, and pins the GPU pool where its size can be worked out.
func (c *Cell) setLaunch(env *system.Env) error {
	s := c.Section
	if s.IsRunning() {
		return nil
	}
	r, err := recipeOf(s)
	if err != nil {
		return s.Origins.Errorf("recipe", "%v", err)
	}
	if _, can := r.When["pool"]; !can && s.KVCache > 0 {
		const message = "the recipe %s cannot set `kv_cache`; size the pool with the engine's own flag in `args`"
		return s.Origins.Errorf("kv-cache", message, r.Name)
	}
	if s.Recipe != "" {
		c.Engine = cmp.Or(r.Engine, c.Engine)
	}
	model, err := c.localModel(env)
	if err != nil {
		return err
	}
	c.SetCheckpoint(model)
	c.sizePool(model)
	if s.KVCache == 0 {
		if err := c.launchBy(r, 0); err != nil {
			return err
		}
		c.unpinned = c.Launch
	}
	if err := c.launchBy(r, c.pinnedGiB()); err != nil {
		return err
	}
	c.Launch.Masked(env.Secrets) // to note the recipe's secrets
	if c.Runtime != recipe.Bare && c.Launch.Image == "" {
		return system.BadInputf("the recipe %s names no image; set `image`, or run it without a container", r.Name)
	}
	return nil
}

func (c *Cell) launchBy(r *recipe.Recipe, poolGiB float64) error {
	s := c.Section
	var err error
	c.Launch, err = r.Launch(c.Deployment, s.RecipePrecision(), poolGiB)
	if err != nil {
		return system.BadInputf("%s: %w", c.Layout(), err)
	}
	c.Launch.OwnArgs = s.Args
	c.Launch.OwnEnv = s.Environment()
	c.Launch.Image = cmp.Or(s.Image, c.Launch.Image)
	if r.Engine == "sim" { // it has to model what a real server finds out for itself
		c.Launch.Values["hardware"] = string(s.Hardware)
		if s.KVBytesPerToken > 0 {
			c.Launch.Args = append(c.Launch.Args, "--kv-bytes-per-token", strconv.Itoa(s.KVBytesPerToken))
		}
	}
	if c.Routing == "" {
		return nil
	}
	return c.setRouter()
}

func recipeOf(s *config.Section) (*recipe.Recipe, error) {
	if s.Recipe != "" {
		return recipe.Read(s.Recipe)
	}
	r, err := recipe.For(string(s.Engine), cmp.Or(s.GPU.Like, s.GPU.Name))
	if err != nil && s.IsPlan { // the simulator's has the settings that the others have in common
		return recipe.For("sim", "")
	}
	return r, err
}
