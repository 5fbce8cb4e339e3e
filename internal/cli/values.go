package cli

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"reprise/internal/engine/spec"
)

// seconds is a flag that takes 90s, 30m, 1h30m or bare seconds.
type seconds float64

const maxSeconds = 365 * 24 * 3600

func (s *seconds) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		var d time.Duration
		d, err = time.ParseDuration(string(text))
		value = d.Seconds()
	}
	if err != nil || !(value >= 0 && value <= maxSeconds) {
		return fmt.Errorf("%q is not a duration from 0 to a year; write 90s, 30m or a number of seconds", text)
	}
	*s = seconds(value)
	return nil
}

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

func positive(flag string, value seconds) error {
	if value <= 0 {
		return fmt.Errorf("%s must be more than 0", flag)
	}
	return nil
}

// share is a flag that takes 0.9 or 90%.
type share float64

func (s *share) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(string(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		value /= 100
	}
	if err != nil || !(value >= 0 && value <= 1) {
		return fmt.Errorf("%q is not a share from 0 to 1; write it like 0.9 or 90%%", text)
	}
	*s = share(value)
	return nil
}

// shareRange is a flag that takes LOW:HIGH.
type shareRange [2]share

func (r *shareRange) UnmarshalText(text []byte) error {
	low, high, _ := strings.Cut(string(text), ":")
	if r[0].UnmarshalText([]byte(low)) != nil || r[1].UnmarshalText([]byte(high)) != nil || r[0] > r[1] {
		return fmt.Errorf("%q is not a range within 0 to 1; write it like 0:0.7", text)
	}
	return nil
}

func (r shareRange) String() string { return fmt.Sprint(r[0], ":", r[1]) }

// amount is a flag that takes a finite number that is not negative.
type amount float64

func (a *amount) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is not a number of 0 or more", text)
	}
	*a = amount(value)
	return nil
}

// gibibytes is a flag that takes a size in GiB, with or without the unit.
type gibibytes float64

func (g *gibibytes) UnmarshalText(text []byte) error {
	size, err := spec.ParseGiB(string(text))
	*g = gibibytes(size)
	return err
}

// offloadSize also takes the words of a sweep file.
type offloadSize struct {
	gibibytes
	noPrefix bool
}

func (o *offloadSize) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	if o.noPrefix = word == "noprefix"; o.noPrefix || word == "off" {
		return nil
	}
	return o.gibibytes.UnmarshalText(text)
}

// within checks an integer flag.
func within(flag string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s: %d is out of range; give %d to %d", flag, value, least, most)
	}
	return nil
}

// parseURL takes host:port as HTTP. Its error does not repeat the text, which may hold a password.
func parseURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") && strings.Contains(text, ":") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("not an HTTP address; write it like http://localhost:8000")
	}
	return u, nil
}
