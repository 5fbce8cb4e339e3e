package sweep

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Narrowed writes a sweep file that runs only the named cells of this input, with its flags folded in.
// Paths are made absolute, since the file may be stored elsewhere, and the key and headers are left out.
func (in *Input) Narrowed(names []string) string {
	key, body, _ := in.choose() // it has been expanded before
	var text strings.Builder
	fmt.Fprintf(&text, "%s:\n", (&Value{Kind: Scalar, Text: cmp.Or(key, "suggested"), Quoted: true}).json())
	var common []Field
	byTP, tps := map[string][]Field{}, []string{}
	for _, f := range body.Map {
		if name := strings.ReplaceAll(normal(f.Key), "-", ""); tpKey.MatchString(name) {
			byTP[name] = f.Value.Map
		} else {
			common = append(common, f)
		}
	}
	for _, name := range names {
		if tp, _, _ := strings.Cut(name, "_"); !slices.Contains(tps, tp) {
			tps = append(tps, tp)
		}
	}
	for _, tp := range tps {
		s := in.gather(slices.Concat(in.Defaults, common, byTP[tp], in.Flags))
		fmt.Fprintf(&text, "  %s:\n", tp)
		for _, key := range slices.Concat(ownKeys, in.RunKeys) {
			if v := s.values[key]; v != nil && !slices.Contains([]string{"only", "api-key", "header"}, key) {
				fmt.Fprintf(&text, "    %s: %s\n", strings.ReplaceAll(key, "-", "_"), s.absolute(key, v).json())
			}
		}
		text.WriteString("    only:\n")
		for _, name := range names {
			if strings.HasPrefix(name, tp+"_") {
				fmt.Fprintf(&text, "      - %s\n", name)
			}
		}
	}
	return text.String()
}

func (s *settings) absolute(key string, v *Value) *Value {
	if !slices.Contains([]string{"traces", "model", "recipe", "manifest-root"}, key) {
		return v
	}
	out := *v
	out.List = nil
	for _, item := range v.List {
		out.List = append(out.List, s.absolute(key, item))
	}
	if path := s.path(v, v.Text); v.Kind == Scalar && exists(path) {
		out.Text, _ = filepath.Abs(path)
	}
	return &out
}
