package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/hub"
	"reprise/internal/system"
	"reprise/internal/textfile"
)

// Model takes a config.json, a folder with one, or a Hub name, which need not be fetched if it is built in.
func Model(ctx context.Context, env *system.Env, name string) (spec.Model, error) {
	model, err := LocalModel(name)
	if !errors.Is(err, errNotLocal) {
		return model, system.BadInput(err)
	}
	var path string
	if hub.IsRepo(name) {
		client, done := newHub(env)
		path, err = client.Config(ctx, name)
		done()
	}
	if err != nil {
		const message = "--model %s: %w. Give the path of its config.json; built in are %s"
		return model, system.BadInputf(message, name, err, spec.BuiltinNames)
	}
	model, err = readConfig(name, path)
	return model, system.BadInput(err)
}

var errNotLocal = errors.New("it is no file and no Hub name")

// LocalModel is Model without the network.
func LocalModel(name string) (spec.Model, error) {
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		return readConfig(name, filepath.Join(name, "config.json"))
	}
	if err == nil || strings.HasSuffix(name, ".json") {
		return readConfig(name, name)
	}
	if model, ok := spec.Builtin(name); ok {
		return model, nil
	}
	return spec.Model{}, errNotLocal
}

func readConfig(name, path string) (spec.Model, error) {
	text, err := textfile.ReadAll(path, spec.MaxConfigBytes)
	if err != nil {
		return spec.Model{}, fmt.Errorf("--model: %w", err)
	}
	model, err := spec.Parse(path, text)
	model.Name = name
	return model, err
}
