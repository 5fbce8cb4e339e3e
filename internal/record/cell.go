package record

import (
	"fmt"
	"path/filepath"
	"strconv"
)

// The files of a sweep: one in its directory, and one in each cell's beside the run.
const (
	SweepFile = "sweep.json"
	CellFile  = "cell.json"
)

// Cell is a run's place in a sweep.
type Cell struct {
	Name      string `json:"name"`
	Engine    string `json:"engine"`
	Hardware  string `json:"hardware"`
	Model     string `json:"model"`
	Precision string `json:"precision"`
	// TP is the server's GPUs, and 0 if that is not known. DP splits them for attention.
	TP      int     `json:"tp"`
	EP      int     `json:"ep,omitzero"`
	DP      int     `json:"dp,omitzero"`
	Offload Offload `json:"offload"`
	// Users is 0 for a capacity search, whose steps are cells of their own.
	Users  int `json:"users"`
	Repeat int `json:"repeat,omitzero"`
}

// Offload is one arm of a sweep. Sizes are GiB for the whole server, but Weights for each GPU.
type Offload struct {
	// Label is off, noprefix, on, a size, a backend with its sizes, or "unknown" for a server that ran already.
	Label    string  `json:"label"`
	Backend  string  `json:"backend,omitzero"`
	DRAM     float64 `json:"dram_gib,omitzero"`
	NVMe     float64 `json:"nvme_gib,omitzero"`
	Path     string  `json:"path,omitzero"`
	Weights  float64 `json:"weights_gib,omitzero"`
	NoPrefix bool    `json:"no_prefix,omitzero"`
}

// IsOff reports whether this is the baseline.
func (o Offload) IsOff() bool { return o.Label == "off" }

// Rename gives the cell the name that its settings make, which is safe for a file and for a CI artifact.
func (c *Cell) Rename() {
	users := "auto"
	if c.Users > 0 {
		users = strconv.Itoa(c.Users)
	}
	if c.Name = fmt.Sprintf("tp%d_users%s_offload%s", c.TP, users, c.Offload.Label); c.Repeat > 1 {
		c.Name += fmt.Sprintf("_repeat%d", c.Repeat)
	}
}

// Status is how far a cell has come.
type Status string

const (
	Pending    Status = "pending"
	InProgress Status = "running" // or killed
	Done       Status = "done"
	// Unusable is a cell that ran, but whose verdict is invalid.
	Unusable Status = "invalid"
	Partial  Status = "partial"
	Broken   Status = "failed"
)

// CellState is the content of cell.json.
type CellState struct {
	Schema int    `json:"schema"`
	Cell   Cell   `json:"cell"`
	Source Source `json:"source"`
	// Fingerprint covers all that decides the result.
	Fingerprint string `json:"fingerprint"`
	Status      Status `json:"status"`
	Error       string `json:"error,omitzero"`
	// Answer is that of a capacity search.
	Answer string `json:"answer,omitzero"`
}

// Sweep is the content of sweep.json.
type Sweep struct {
	Schema  int    `json:"schema"`
	Version string `json:"version"`
	Key     string `json:"key"`
	Source  Source `json:"source"`
	Cells   []Cell `json:"cells"`
}

// ReadCell reads a cell's state.
func ReadCell(dir string) (state CellState, err error) {
	err = readVersioned(filepath.Join(dir, CellFile), &state)
	return state, err
}

// ReadSweep reads a sweep's list of cells.
func ReadSweep(dir string) (sweep Sweep, err error) {
	err = readVersioned(filepath.Join(dir, SweepFile), &sweep)
	return sweep, err
}
