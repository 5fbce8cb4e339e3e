package record

// Stored is a whole run in memory.
type Stored struct {
	Run      Run
	Requests []Request
	Samples  []Sample
}

// Write makes a run directory of it.
func (s *Stored) Write(dir string) error {
	running := s.Run
	running.State = Running
	w, err := Create(dir, &running)
	if err != nil {
		return err
	}
	for _, request := range s.Requests {
		w.Requests.Add(request)
	}
	for _, sample := range s.Samples {
		w.Samples.Add(sample)
	}
	return w.Close(&s.Run)
}
