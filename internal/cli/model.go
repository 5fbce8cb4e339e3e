package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/hub"
	"reprise/internal/textfile"
)

// findModel takes a config.json, a folder with one, or a Hub name, which need not be fetched if it is built in.
func (a *app) findModel(name, kvType string) (spec.Model, error) {
	model, err := a.readModel(name)
	model.KVBytes = cmp.Or(map[string]int{"bf16": 2, "fp8": 1}[kvType], model.KVBytes)
	return model, err
}

func (a *app) readModel(name string) (spec.Model, error) {
	path := name
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		path = filepath.Join(name, "config.json")
	} else if err != nil && !strings.HasSuffix(name, ".json") {
		if model, ok := spec.Builtin(name); ok {
			return model, nil
		}
		if err = errors.New("it is no file and no Hub name"); hub.IsRepo(name) {
			client, done := a.hub()
			path, err = client.Config(a.ctx, name)
			done()
		}
		if err != nil {
			return spec.Model{}, fmt.Errorf("--model %s: %w. Give the path of its config.json; built in are %s", name, err, spec.BuiltinNames)
		}
	}
	text, err := textfile.ReadAll(path, spec.MaxConfigBytes)
	if err != nil {
		return spec.Model{}, fmt.Errorf("--model: %w", err)
	}
	model, err := spec.Parse(path, text)
	model.Name = name
	return model, err
}
