package slurm

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprise/internal/record"
	"reprise/internal/secret"
	"reprise/internal/sweep"
)

// Tasks is what an array's tasks read: the cells as they were when submitted, whatever becomes of the sweep file.
type Tasks struct {
	Dir   sweep.Dir       `json:"dir"`
	Reuse bool            `json:"reuse"`
	Cells [][]*sweep.Cell `json:"cells"`
}

// Secrets travel in the job's environment. The file has their variables' names.
var secretName = regexp.MustCompile(`@(REPRISE_SECRET_\d+)@`)

func inner(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// writeTasks returns the variables that the job needs.
func writeTasks(path string, tasks Tasks, secrets *secret.Set) (env []string, err error) {
	names := map[string]string{}
	hide := json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, text string) error {
		return enc.WriteToken(jsontext.String(secrets.Replace(text, func(value string) string {
			if names[value] == "" {
				names[value] = fmt.Sprint("REPRISE_SECRET_", len(env))
				env = append(env, names[value]+"="+value)
			}
			return "@" + names[value] + "@"
		})))
	}))
	text, err := json.Marshal(tasks, hide)
	if err != nil {
		return nil, err
	}
	return env, record.WriteJSON(path, jsontext.Value(text))
}

// ReadTasks puts the secrets back.
func ReadTasks(path string, getenv func(string) string, secrets *secret.Set) (tasks Tasks, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return tasks, err
	}
	filled := secretName.ReplaceAllStringFunc(string(text), func(name string) string {
		value := getenv(strings.Trim(name, "@"))
		if secrets.Add(value); value == "" {
			err = fmt.Errorf("%s did not reach the job; do not give sbatch another --export", strings.Trim(name, "@"))
		}
		return inner(value)
	})
	if err != nil {
		return tasks, err
	}
	err = json.Unmarshal([]byte(filled), &tasks)
	return tasks, err
}
