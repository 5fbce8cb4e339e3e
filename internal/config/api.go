package config

import (
	"maps"
	"slices"
	"strings"

	"reprise/internal/openai"
	"reprise/internal/prompt"
	"reprise/internal/record"
	"reprise/internal/system"
)

// APIAt is the API that the setting names, or else the ends of some checked addresses. They must agree.
func (c *Connection) APIAt(addresses []string) (record.API, error) {
	api, isChosen := record.APINamed(c.API), c.API != ""
	for _, address := range addresses {
		u, _ := ParseURL(address)
		own, found := openai.APIOf(u)
		if !found {
			continue
		}
		if isChosen && own != api {
			const message = "--url: %s is of the %s API, but --api or another URL says %s; a run speaks one, so make them agree"
			return api, system.BadInputf(message, PublicURLs(address)[0], own.Name(), api.Name())
		}
		api, isChosen = own, true
	}
	return api, nil
}

// At returns checked settings with their API settled for some addresses. It refuses the body fields that this API
// needs for itself.
func (r Replay) At(addresses []string) (*Replay, error) {
	api, err := r.APIAt(addresses)
	r.API = api.Name()
	if err != nil {
		return &r, err
	}
	const reserved = "--%s: %q would change what is measured in the %s API; leave it out"
	form := openai.Form(api, &record.Server{})
	extra, _ := prompt.ParseExtra([]byte(r.ExtraBody)) // it was checked
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if form.Reserves(name) {
			return &r, system.BadInputf(reserved, "extra-body", name, r.API)
		}
	}
	name, _, _ := strings.Cut(r.SessionField, ".")
	if form.Reserves(name) {
		return &r, system.BadInputf(reserved, "session-field", name, r.API)
	}
	return &r, nil
}

// Stored is that of the replay, with the API that the URLs may name.
func (s *Settings) Stored(users int) record.Settings {
	replay, _ := s.At(s.URL) // a sweep reports this error before it runs a cell
	return replay.Stored(users)
}
