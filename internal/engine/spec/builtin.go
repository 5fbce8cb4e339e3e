package spec

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

// DefaultModel is what the simulator runs unless told otherwise.
const DefaultModel = "nvidia/Llama-3.3-70B-Instruct-FP8"

// BuiltinNames is for messages.
const BuiltinNames = "Llama-3.3-70B, DeepSeek-R1 and Qwen3-32B"

// builtins match the last part of a Hub name, in lower case and without separators.
var builtins = []struct {
	name      *regexp.Regexp
	precision Precision
	shape     shape
}{
	// Llama 3.1 70B and R1's distillation into it have the same shape.
	{regexp.MustCompile(`^(meta)?llama3[13]70b|^deepseekr1distillllama70b|^llama70b`), BF16, shape{
		Type: "llama", Layers: 80, Hidden: 8192, Heads: 64, KVHeads: 8, HeadDim: 128, Intermediate: 28672, Vocabulary: 128256, Context: 131072,
	}},
	{regexp.MustCompile(`^(deepseekr1|dsr1)(0528)?(bf16|fp8|(nv|mx)?fp4|awq|gptq|int[48]|w[48]|quantized|$)`), FP8, shape{
		Type: "deepseek_v3", Layers: 61, Hidden: 7168, Heads: 128, KVHeads: 128, Intermediate: 18432, Vocabulary: 129280, Context: 163840,
		KVRank: 512, QRank: 1536, RopeDim: 64, NopeDim: 128, VDim: 128,
		Experts: 256, ActiveExperts: 8, SharedExperts: 1, ExpertSize: 2048, DenseLayers: 3,
	}},
	{regexp.MustCompile(`^qwen332b`), BF16, shape{
		Type: "qwen3", Layers: 64, Hidden: 5120, Heads: 64, KVHeads: 8, HeadDim: 128, Intermediate: 25600, Vocabulary: 151936, Context: 40960,
	}},
}

// Builtin finds a model by its Hub name, or that of a quantised variant.
func Builtin(name string) (Model, bool) {
	last := strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	squashed := strings.NewReplacer("-", "", "_", "", ".", "", " ", "").Replace(last)
	for _, b := range builtins {
		if b.name.MatchString(squashed) {
			return Model{Name: name, Precision: cmp.Or(precisionIn(last), b.precision), KVBytes: 2, shape: b.shape}, true
		}
	}
	return Model{}, false
}

// PrecisionOf is what a model's name says of its weights, and empty if it says nothing.
func PrecisionOf(name string) Precision {
	if model, ok := Builtin(name); ok {
		return model.Precision
	}
	return PrecisionInName(name)
}

// PrecisionInName goes by the last part of a name or path alone.
func PrecisionInName(name string) Precision { return precisionIn(strings.ToLower(path.Base(name))) }

// precisionIn reads the words by which quantised models are named, and is empty if there is none.
func precisionIn(text string) Precision {
	for _, c := range []struct {
		precision Precision
		words     string
	}{{FP4, "fp4"}, {FP8, "fp8 int8 w8a8"}, {Int4, "awq gptq int4 w4a 4bit"}, {BF16, "bf16"}} {
		for word := range strings.FieldsSeq(c.words) {
			if strings.Contains(text, word) {
				return c.precision
			}
		}
	}
	return ""
}
