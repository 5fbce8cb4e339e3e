package size

import (
	"math"

	"reprise/internal/answer"
	"reprise/internal/config"
	"reprise/internal/store"
	"reprise/internal/trace"
)

// Without a count of users, a level is in thousandths of the recorded peak. Each replica then plays such a part of
// the peak's sessions, at their own times and with their own pauses.
const wholePeak = 1000

// TimesThePeak gives such a level as a multiple of the recorded load.
func TimesThePeak(level int) float64 { return float64(level) / wholePeak }

func levelAt(multiple float64) int { return int(math.Round(multiple * wholePeak)) }

// Recording is what traces on one clock say about the load over time.
type Recording struct {
	// Peak is the stretch that a fleet is sized for.
	Peak trace.Stretch `json:"peak"`
	// Days is its length, rounded up, since a recording of one working day stands for the night as well.
	Days int `json:"days"`
	// BusyHours is how many hours of the peak's input tokens a month of such days has.
	BusyHours float64 `json:"busy_hours"`
}

// A recording that was stopped up to overrun hours after a full day does not stand for another.
const (
	hoursPerDay = 24
	overrun     = 2
)

// newRecording takes the busiest hour, unless a stretch has been settled.
func newRecording(day *trace.Day, stretch store.Stretch) *Recording {
	r := &Recording{Days: max(1, int(math.Ceil((day.Length/trace.Hour-overrun)/hoursPerDay)))}
	if stretch.Length > 0 {
		r.Peak = day.Between(stretch.From, stretch.From+stretch.Length)
	} else {
		r.Peak = day.Peak()
	}
	all := day.Between(0, day.Length)
	r.BusyHours = r.inAMonth(float64(all.InputTokens)) / r.inAnHour(float64(max(1, r.Peak.InputTokens)))
	return r
}

// inAMonth scales an amount of the whole recording, and inAnHour one of its peak.
func (r *Recording) inAMonth(amount float64) float64 {
	return amount * answer.HoursPerMonth / float64(r.Days*hoursPerDay)
}

func (r *Recording) inAnHour(amount float64) float64 {
	return amount * trace.Hour / (r.Peak.To - r.Peak.From)
}

// sessionsAt is about how many are at work at a level.
func (r *Recording) sessionsAt(level int) float64 { return max(1, r.Peak.Agents) * TimesThePeak(level) }

// usage is an hour of the peak as it was recorded, times a load, of whose input a share is cached.
func (r *Recording) usage(load float64, hitRate *float64) *answer.Usage {
	hourly := func(count int64) float64 { return load * r.inAnHour(float64(count)) }
	u := &answer.Usage{Per: answer.ForAll}
	u.Requests, u.Input, u.Output = hourly(int64(r.Peak.Requests)), hourly(r.Peak.InputTokens), hourly(r.Peak.OutputTokens)
	if hitRate != nil {
		u.Cached, u.New = new(u.Input**hitRate), new(u.Input*(1-*hitRate))
	}
	return u
}

// runnable is the nearest level that a sweep can run, which takes whole percent of a recorded load.
func (s *Settings) runnable(level int) int {
	if !s.SizesPeak() {
		return level
	}
	const percent = wholePeak / 100
	return max(1, (level+percent/2)/percent) * percent
}

// cellName is that of a sweep's cell at such a level.
func (s *Settings) cellName(c *answer.Configuration, level int) string {
	if s.SizesPeak() {
		return store.NewDayCell(c.Deployment, TimesThePeak(level), 1).Name
	}
	return store.NewCell(c.Deployment, level, 1).Name
}

// playPeak has a sweep play the busiest hour at some levels, in place of so many users.
func playPeak(d *config.Settings) {
	for _, level := range d.Users {
		if level != config.Auto {
			d.Load = append(d.Load, TimesThePeak(level))
		}
	}
	d.Users, d.Stretch = nil, config.Stretch{Busiest: true}
}
