// Package spec turns a model and a GPU into an engine's configuration: how much KV fits, and how long a step takes.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Precision is how weights are stored.
type Precision string

const (
	BF16 Precision = "bf16"
	FP8  Precision = "fp8"
	FP4  Precision = "fp4"
	// Int4 weights are small to read, but are multiplied in 16 bits.
	Int4 Precision = "int4"
)

// bytes includes the scales of the 4-bit formats.
func (p Precision) bytes() float64 {
	return map[Precision]float64{BF16: 2, FP8: 1, FP4: 0.5625, Int4: 0.5625}[p]
}

// Model is the shape of a transformer.
type Model struct {
	Name      string
	Precision Precision
	KVBytes   int // of one number in the cache
	shape
}

// SetKVType takes bf16 or fp8. With any other word, the cache keeps the model's own type.
func (m *Model) SetKVType(name string) {
	m.KVBytes = cmp.Or(map[string]int{"bf16": 2, "fp8": 1}[name], m.KVBytes)
}

// shape has the fields of a Hugging Face config.json that matter here.
type shape struct {
	Type         string `json:"model_type"`
	Layers       int    `json:"num_hidden_layers"`
	Hidden       int    `json:"hidden_size"`
	Heads        int    `json:"num_attention_heads"`
	KVHeads      int    `json:"num_key_value_heads"`
	HeadDim      int    `json:"head_dim"`
	Intermediate int    `json:"intermediate_size"`
	Vocabulary   int    `json:"vocab_size"`
	Context      int    `json:"max_position_embeddings"`
	Tied         bool   `json:"tie_word_embeddings"`

	// Multi-head latent attention:
	KVRank  int `json:"kv_lora_rank"`
	QRank   int `json:"q_lora_rank"`
	RopeDim int `json:"qk_rope_head_dim"`
	NopeDim int `json:"qk_nope_head_dim"`
	VDim    int `json:"v_head_dim"`

	// Mixture of experts:
	Experts       int `json:"n_routed_experts"`
	ActiveExperts int `json:"num_experts_per_tok"`
	SharedExperts int `json:"n_shared_experts"`
	ExpertSize    int `json:"moe_intermediate_size"`
	DenseLayers   int `json:"first_k_dense_replace"`
}

// config adds the fields that only the parser needs.
type config struct {
	shape
	Text         *config      `json:"text_config"`
	NumExperts   int          `json:"num_experts"`
	LocalExperts int          `json:"num_local_experts"`
	SharedSize   int          `json:"shared_expert_intermediate_size"`
	Window       int          `json:"sliding_window"`
	UseWindow    *bool        `json:"use_sliding_window"`
	LayerTypes   []string     `json:"layer_types"`
	Quantization quantization `json:"quantization_config"`
}

// modelled are the types in which every layer attends to, and caches, the whole context.
var modelled = []string{"deepseek_v2", "deepseek_v3", "glm4_moe", "granite", "kimi_k2", "llama", "minimax_m2", "mistral", "mixtral",
	"olmo2", "phi3", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "seed_oss"}

// MaxConfigBytes limits a config.json.
const MaxConfigBytes = 4 << 20

// Parse reads a Hugging Face config.json.
func Parse(name string, text []byte) (Model, error) {
	if len(text) > MaxConfigBytes {
		return Model{}, fmt.Errorf("%s: over %d MiB, the limit; give the model's config.json", name, MaxConfigBytes>>20)
	}
	var outer config
	if err := json.Unmarshal(text, &outer, wholeNumbers); err != nil {
		return Model{}, describe(name, text, err)
	}
	c := cmp.Or(outer.Text, &outer)
	if err := c.check(); err != nil {
		return Model{}, fmt.Errorf("%s: %w", name, err)
	}
	m := Model{Name: name, Precision: BF16, KVBytes: 2, shape: c.shape}
	m.KVHeads, m.HeadDim = cmp.Or(m.KVHeads, m.Heads), cmp.Or(m.HeadDim, max(1, m.Hidden/m.Heads))
	m.Experts, m.ExpertSize = cmp.Or(m.Experts, c.NumExperts, c.LocalExperts), cmp.Or(m.ExpertSize, m.Intermediate)
	m.SharedExperts += c.SharedSize / m.ExpertSize
	if m.Experts > 0 && (m.ActiveExperts < 1 || m.ActiveExperts > m.Experts) {
		return Model{}, fmt.Errorf("%s: num_experts_per_tok: must be from 1 to the %d experts", name, m.Experts)
	}
	m.DenseLayers = min(m.DenseLayers, m.Layers)

	// The cache has the model's own type, and vLLM runs 32-bit checkpoints in 16.
	c.Quantization.applyTo(&m)
	outer.Quantization.applyTo(&m)
	return m, nil
}

func (c *config) check() error {
	const remedy = "pick a model with full attention in every layer"
	if !slices.Contains(modelled, c.Type) {
		return fmt.Errorf("model_type: the architecture %q is not modelled; these are: %s", c.Type, strings.Join(modelled, ", "))
	}
	if i := slices.IndexFunc(c.LayerTypes, func(t string) bool { return t != "full_attention" }); i >= 0 {
		return fmt.Errorf("layer_types: %q layers are not modelled; %s", c.LayerTypes[i], remedy)
	}
	if c.Window > 0 && c.Window < c.Context && (c.UseWindow == nil || *c.UseWindow) {
		return fmt.Errorf("sliding_window: sliding-window attention is not modelled; %s", remedy)
	}
	var errs []error
	need := func(field string, value int) {
		if value == 0 {
			errs = append(errs, fmt.Errorf("%s: missing or 0; give the model's whole config.json", field))
		}
	}
	need("num_hidden_layers", c.Layers)
	need("hidden_size", c.Hidden)
	need("num_attention_heads", c.Heads)
	need("intermediate_size", cmp.Or(c.Intermediate, c.ExpertSize))
	need("vocab_size", c.Vocabulary)
	if c.KVRank > 0 {
		need("qk_rope_head_dim", c.RopeDim)
	}
	return cmp.Or(errs...)
}

var errRange = errors.New("must be a whole number from 0 to 100,000,000, without quotes")

// wholeNumbers reads 8.0 as 8, and keeps every product of sizes in range.
var wholeNumbers = json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, n *int) error {
	var f float64
	if json.Unmarshal(text, &f) != nil || f < 0 || f > 1e8 || f != float64(int(f)) {
		return errRange
	}
	*n = int(f)
	return nil
}))

func describe(name string, text []byte, err error) error {
	line := func(offset int64) int { return 1 + strings.Count(string(text[:min(int(offset), len(text))]), "\n") }
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%s: line %d: invalid JSON: %v; give the model's config.json", name, line(e.ByteOffset), e.Err)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		what := "has the wrong kind of value; give the model's config.json"
		if errors.Is(err, errRange) {
			what = errRange.Error()
		}
		return fmt.Errorf("%s: line %d: %s: %s", name, line(e.ByteOffset), cmp.Or(e.JSONPointer.LastToken(), "the file"), what)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// kvPerGPU is the bytes that a token takes on each GPU. KV heads are sharded, down to one a GPU;
// a latent cache is whole on each.
func (m *Model) kvPerGPU(tp int) float64 {
	if m.KVRank > 0 {
		return float64(m.Layers) * float64(m.KVRank+m.RopeDim) * float64(m.KVBytes)
	}
	return 2 * float64(m.Layers) * float64(max(1, m.KVHeads/tp)) * float64(m.HeadDim) * float64(m.KVBytes)
}

// KVPerToken is the bytes of one copy of a token's cache.
func (m *Model) KVPerToken() float64 { return m.kvPerGPU(1) }

// parameters counts those that every token uses, the routed experts', and the embeddings', which stay in 16 bits.
func (m *Model) parameters() (dense, experts, embeddings float64) {
	f := func(n int) float64 { return float64(n) }
	hidden, heads := f(m.Hidden), f(m.Heads)
	attention := 2 * hidden * f(m.HeadDim) * (heads + f(m.KVHeads))
	if m.KVRank > 0 {
		query := hidden * heads * f(m.NopeDim+m.RopeDim)
		if m.QRank > 0 {
			query = f(m.QRank) * (hidden + heads*f(m.NopeDim+m.RopeDim))
		}
		attention = query + hidden*f(m.KVRank+m.RopeDim) + f(m.KVRank)*heads*f(m.NopeDim+m.VDim) + heads*f(m.VDim)*hidden
	}
	sparse := 0.0
	if m.Experts > 0 {
		sparse = f(m.Layers - m.DenseLayers)
	}
	expert := 3 * hidden * f(m.ExpertSize)
	dense = f(m.Layers)*attention + (f(m.Layers)-sparse)*3*hidden*f(m.Intermediate) + sparse*f(m.SharedExperts)*expert
	if embeddings = hidden * f(m.Vocabulary); !m.Tied {
		embeddings *= 2
	}
	return dense, sparse * f(m.Experts) * expert, embeddings
}

// WeightBytes is the size of all weights.
func (m *Model) WeightBytes() float64 {
	dense, experts, embeddings := m.parameters()
	return (dense+experts)*m.Precision.bytes() + 2*embeddings
}
