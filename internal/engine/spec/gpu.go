package spec

import (
	"fmt"
	"strings"
)

// GPU has a maker's figures. Rates are per second, and arithmetic is dense.
type GPU struct {
	Name      string
	Memory    float64 // bytes
	Bandwidth float64
	FP8, FP4  float64 // operations; FP4 is 0 where the chip has none, and 16-bit is half of FP8
	Link      float64 // bytes each way to the other GPUs
	AMD       bool
}

// GPUs are those that can be modelled.
var GPUs = []GPU{
	{"h100", 81559 << 20, 3.35e12, 1979e12, 0, 450e9, false},
	{"h200", 143771 << 20, 4.8e12, 1979e12, 0, 450e9, false},
	{"b200", 179 * GiB, 8e12, 4500e12, 9000e12, 900e9, false},
	{"mi300x", 192 * GiB, 5.3e12, 2615e12, 0, 448e9, true},
	{"mi325x", 256 * GiB, 6e12, 2615e12, 0, 448e9, true},
	{"mi355x", 288 * GiB, 8e12, 5000e12, 10000e12, 538e9, true},
}

// FindGPU ignores case.
func FindGPU(name string) (GPU, error) {
	var names []string
	for _, gpu := range GPUs {
		if strings.EqualFold(gpu.Name, name) {
			return gpu, nil
		}
		names = append(names, gpu.Name)
	}
	return GPU{}, fmt.Errorf("%q is not a GPU that is modelled; these are: %s", name, strings.Join(names, ", "))
}

func (g *GPU) operations(p Precision) float64 {
	switch {
	case p == FP4 && g.FP4 > 0:
		return g.FP4
	case p == FP8:
		return g.FP8
	}
	return g.FP8 / 2
}
