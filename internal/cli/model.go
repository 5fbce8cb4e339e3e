package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"reprise/internal/engine/spec"
	"reprise/internal/textfile"
)

// findModel takes a config.json, a folder with one, or a built-in model's name.
func (a *app) findModel(name string) (spec.Model, error) {
	path := name
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		path = filepath.Join(name, "config.json")
	} else if err != nil && !strings.HasSuffix(name, ".json") {
		if model, ok := spec.Builtin(name); ok {
			return model, nil
		}
		return spec.Model{}, fmt.Errorf("--model: %q is no file and not built in; give the path of its config.json, or one of %s", name, spec.BuiltinNames)
	}
	text, err := textfile.ReadAll(path, spec.MaxConfigBytes)
	if err != nil {
		return spec.Model{}, fmt.Errorf("--model: %w", err)
	}
	model, err := spec.Parse(path, text)
	model.Name = name
	return model, err
}
