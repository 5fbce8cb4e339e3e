package plan

import (
	"errors"

	"reprise/internal/record"
	"reprise/internal/summary"
)

// Write stores a prediction as an ordinary run directory, and returns its summary.
func Write(r *record.Stored, dir string) (*summary.Summary, error) {
	running := r.Run
	running.State = record.Running
	w, err := record.Create(dir, &running)
	if err != nil {
		return nil, err
	}
	for _, request := range r.Requests {
		w.Requests.Add(request)
	}
	for _, sample := range r.Samples {
		w.Samples.Add(sample)
	}
	s := summary.Gather(r).Summary()
	return s, errors.Join(w.Close(&r.Run), s.Write(dir))
}
