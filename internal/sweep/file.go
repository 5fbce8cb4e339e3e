package sweep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"reprise/internal/textfile"
)

// Limits on a sweep file. Aliases count each time that they are used.
const (
	maxFileBytes = 1 << 20
	maxNodes     = 100_000
	maxDepth     = 32
)

// Value is a piece of a sweep file, or a flag's value: a scalar's text, a list or a map.
type Value struct {
	// Where is the file and line, or the flag.
	Where string
	Text  string
	List  []*Value
	Map   []Field
	Kind  Kind
	// Quoted tells the string "1" from the number, where that matters.
	Quoted bool
}

// Kind is the shape of a Value.
type Kind int

const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Field is a key with its value. Keys are compared in lower case, and with - for _.
type Field struct {
	Key   string
	Value *Value
}

func normal(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

// Items is a list's elements, or any other value alone.
func (v *Value) Items() []*Value {
	if v.Kind == List {
		return v.List
	}
	return []*Value{v}
}

func (v *Value) errorf(key, format string, args ...any) error {
	if strings.HasPrefix(v.Where, "--") {
		return fmt.Errorf("%s: %s", v.Where, fmt.Sprintf(format, args...))
	}
	return fmt.Errorf("%s: %s: %s", v.Where, key, fmt.Sprintf(format, args...))
}

// ReadFile reads a sweep file.
func ReadFile(path string) (*Value, error) {
	text, err := textfile.ReadAll(path, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("%w; give a sweep file, like those in examples/", err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: over 1 MiB, the limit for a sweep file", path)
	}
	return Parse(text, func(line int) string { return fmt.Sprintf("%s: line %d", path, line) })
}

var errorLine = regexp.MustCompile(`(?:line |L)(\d+)`)

// Parse reads YAML. Scalars keep their text, so on, off and 1.10 mean what they say.
func Parse(text []byte, where func(line int) string) (*Value, error) {
	var doc yaml.Node
	if err := yaml.Load(text, &doc); err != nil && len(strings.TrimSpace(string(text))) > 0 {
		line := 1
		if lines := errorLine.FindAllStringSubmatch(err.Error(), -1); lines != nil {
			fmt.Sscan(lines[len(lines)-1][1], &line)
		}
		return nil, fmt.Errorf("%s: invalid YAML (%v); indent with spaces, and put quotes around text with : or # in it", where(line), err)
	}
	c := converter{where: where}
	return c.convert(&doc, 0)
}

type converter struct {
	where func(int) string
	nodes int
}

func (c *converter) convert(n *yaml.Node, depth int) (v *Value, err error) {
	v = &Value{Where: c.where(max(1, n.Line))}
	if c.nodes++; c.nodes > maxNodes || depth > maxDepth {
		return nil, fmt.Errorf("%s: over %d values or %d levels, the limit; check the aliases", v.Where, maxNodes, maxDepth)
	}
	switch n.Kind {
	case yaml.DocumentNode:
		return c.convert(n.Content[0], depth)
	case yaml.AliasNode:
		return c.convert(n.Alias, depth+1)
	case yaml.ScalarNode:
		if n.ShortTag() != "!!null" {
			v.Kind, v.Text, v.Quoted = Scalar, n.Value, n.ShortTag() == "!!str"
		}
	case yaml.SequenceNode:
		v.Kind, v.List = List, make([]*Value, len(n.Content))
		for i := 0; i < len(n.Content) && err == nil; i++ {
			v.List[i], err = c.convert(n.Content[i], depth+1)
		}
	case yaml.MappingNode:
		v.Kind = Map
		err = c.convertMap(v, n, depth)
	}
	return v, err
}

func (c *converter) convertMap(v *Value, n *yaml.Node, depth int) error {
	var inherited []Field
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0].Value
		value, err := c.convert(pair[1], depth+1)
		if err != nil {
			return err
		}
		if value.Where = c.where(pair[0].Line); key == "<<" {
			for _, base := range value.Items() {
				inherited = append(inherited, base.Map...)
			}
		} else if seen[normal(key)] {
			return value.errorf(key, "given twice; remove one")
		} else {
			seen[normal(key)], v.Map = true, append(v.Map, Field{key, value})
		}
	}
	for _, f := range inherited {
		if !seen[normal(f.Key)] {
			seen[normal(f.Key)], v.Map = true, append(v.Map, f)
		}
	}
	return nil
}

// nearest is the choice that takes the fewest edits to reach.
func nearest(word string, choices []string) string {
	word = normal(word[:min(len(word), 40)])
	distance := func(choice string) int {
		row := make([]int, len(choice)+1)
		for j := range row {
			row[j] = j
		}
		for i := range len(word) {
			diagonal := row[0]
			row[0] = i + 1
			for j := range len(choice) {
				if word[i] != choice[j] {
					diagonal++
				}
				diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
			}
		}
		return row[len(choice)]
	}
	return slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
}
