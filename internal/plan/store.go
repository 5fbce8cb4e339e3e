package plan

import (
	"errors"

	"reprise/internal/record"
)

// Write stores the result as an ordinary run directory.
func (r *Result) Write(dir string) error {
	running := r.Run
	running.State = record.Running
	w, err := record.Create(dir, &running)
	if err != nil {
		return err
	}
	for _, request := range r.Requests {
		w.Requests.Add(request)
	}
	for _, sample := range r.Samples {
		w.Samples.Add(sample)
	}
	return errors.Join(w.Close(&r.Run), r.Summary().Write(dir))
}
