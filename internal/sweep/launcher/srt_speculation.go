package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"reprise/internal/base/format"
	"reprise/internal/deploy"
)

// AcceptanceValue names the setting acceptance_length.
const AcceptanceValue = "acceptance_length"

// The engines take their speculation as flags of its own, or as one flag whose value is JSON or a mapping.
const (
	speculationFlag = "speculative-config"
	forcedLength    = "synthetic_acceptance_length"
)

// speculationConfig is nil for a role that has no such flag.
func (r srtRole) speculationConfig(recipe *yaml.Node) *yaml.Node {
	config := r.flag(recipe, speculationFlag)
	if config == nil || config.Kind != yaml.ScalarNode {
		return config
	}
	var document yaml.Node
	if yaml.Load([]byte(config.Value), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// speculation has no acceptance unless the recipe forces one.
func (r srtRole) speculation(recipe *yaml.Node) deploy.Speculation {
	config := r.speculationConfig(recipe)
	drafts := cmp.Or(At(config, "num_speculative_tokens"), At(config, "max_draft_len"), At(config, "num_nextn_predict_layers"),
		r.flag(recipe, "speculative-dspark-block-size"), r.flag(recipe, "speculative-num-steps"))
	var s deploy.Speculation
	s.Drafts, _ = strconv.Atoi(TextAt(drafts))
	s.Acceptance, _ = strconv.ParseFloat(TextAt(config, forcedLength), 64)
	forcing := deploy.EngineNamed(engineOf(recipe)).Acceptance
	text := cmp.Or(TextAt(recipe, "environment", forcing.Variable), TextAt(At(recipe, r.env...), forcing.Variable))
	if length, err := strconv.ParseFloat(text, 64); err == nil {
		s.Acceptance = length + forcing.Uncounted
	}
	return s
}

// forceAcceptance makes each step of the workers that speculate yield so many tokens on average.
func forceAcceptance(recipe *yaml.Node, length float64) error {
	forcing := deploy.EngineNamed(engineOf(recipe)).Acceptance
	most := 0
	for _, role := range rolesOf(recipe) {
		drafts := role.speculation(recipe).Drafts
		most = max(most, drafts)
		own := min(length, float64(drafts+1)) // prefill workers may draft less
		switch {
		case drafts == 0:
		case forcing.Variable != "":
			role.setVariable(recipe, forcing.Variable, strconv.FormatFloat(own-forcing.Uncounted, 'g', 12, 64))
		case forcing.InConfig:
			if err := role.forceInConfig(recipe, own); err != nil {
				return err
			}
		default:
			return errors.New("reprise cannot force the acceptance of its engine; leave out `acceptance_length`")
		}
	}
	if length > float64(most+1) {
		return fmt.Errorf("drafts %s a step, so `acceptance_length` cannot be %g; change one of them",
			format.Plural(most, "token"), length)
	}
	return nil
}

func (r srtRole) forceInConfig(recipe *yaml.Node, length float64) error {
	flag := r.flag(recipe, speculationFlag)
	var config map[string]jsontext.Value
	if flag == nil || json.Unmarshal([]byte(flag.Value), &config) != nil || config == nil {
		return errors.New(speculationFlag + " is not JSON in quotes, so `acceptance_length` cannot be added to it")
	}
	delete(config, "synthetic_acceptance_rates")
	config["rejection_sample_method"] = jsontext.Value(`"synthetic"`)
	config[forcedLength] = jsontext.Value(strconv.FormatFloat(length, 'f', -1, 64))
	text, err := json.Marshal(config, json.Deterministic(true))
	*flag = *textNode(string(text))
	return err
}
