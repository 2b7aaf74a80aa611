package bars

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // sessions must work where the system has no zone files
)

// Session is a market's daily trading hours. A session belongs to the local date
// on which it closes. Holidays are unknown to it, and count as trading time.
type Session struct {
	zone        *time.Location
	open, close int // minutes after the midnight that starts the closing date
	weekends    bool
}

// NewSession returns the session between two local times such as "09:30". A close
// at or before the open falls on the next day. Unless weekends is set, no session
// closes on a Saturday or a Sunday.
func NewSession(zone, opens, closes string, weekends bool) (*Session, error) {
	if zone == "" || zone == "Local" {
		return nil, errors.New(`zone must be an IANA time zone, such as "America/New_York"`)
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return nil, fmt.Errorf("zone: %w", err)
	}
	s := &Session{zone: location, weekends: weekends}
	if s.open, err = minutes("open", opens); err != nil {
		return nil, err
	}
	if s.close, err = minutes("close", closes); err != nil {
		return nil, err
	}
	if s.close == 0 {
		s.close = 24 * 60
	}
	if s.close <= s.open {
		s.open -= 24 * 60
	}
	return s, nil
}

func minutes(name, clock string) (int, error) {
	t, err := time.Parse("15:04", clock)
	if err != nil {
		return 0, fmt.Errorf(`%s must be a time of day such as "09:30", not %q`, name, clock)
	}
	return t.Hour()*60 + t.Minute(), nil
}

func (s *Session) at(year int, month time.Month, day, minute int) int64 {
	return time.Date(year, month, day, 0, minute, 0, 0, s.zone).UnixNano()
}

// Hours returns the open and close of the first session that closes after t.
func (s *Session) Hours(t int64) (opens, closes int64) {
	local := time.Unix(0, t).In(s.zone)
	year, month, day := local.Date()
	for ahead := 0; ; ahead++ {
		weekday := (local.Weekday() + time.Weekday(ahead)) % 7
		if !s.weekends && (weekday == time.Saturday || weekday == time.Sunday) {
			continue
		}
		// A week always holds a session; the bound stops at the end of the clock's range.
		if closes = s.at(year, month, day+ahead, s.close); closes > t || ahead > 7 {
			return s.at(year, month, day+ahead, s.open), closes
		}
	}
}

// Clock says when bars close and how time passes in their market.
type Clock struct {
	Interval time.Duration
	// Session is nil if the trading hours are unknown. Then the market never
	// closes, and local time is UTC.
	Session *Session
}

// Intraday reports whether bars are shorter than a day.
func (c Clock) Intraday() bool { return c.Interval < Day }

// Local returns a bar's start in local time. For a daily or longer bar, only the
// date counts.
func (c Clock) Local(t int64) time.Time {
	utc := time.Unix(0, t).UTC()
	// A daily bar stamped at midnight UTC carries a plain date.
	if c.Session == nil || !c.Intraday() && t%int64(Day) == 0 {
		return utc
	}
	return utc.In(c.Session.zone)
}

// Close returns when the bar that starts at t closes: one interval later, or at
// the session's close if that ends it. With no session, a daily bar is taken to
// last its whole day, which never lets anything see its close too soon.
func (c Clock) Close(t int64) int64 {
	end := t + int64(c.Interval)
	switch months := int((c.Interval + 3*Day) / (30 * Day)); {
	case months > 0:
		return time.Unix(0, t).UTC().Add(Day/2).AddDate(0, months, 0).Add(-Day / 2).UnixNano()
	case c.Session == nil || c.Interval > Day:
		return end
	case c.Intraday():
		_, closes := c.Session.Hours(t)
		return min(end, closes)
	}
	year, month, day := c.Local(t).Date()
	if closes := c.Session.at(year, month, day, c.Session.close); closes > t {
		return closes
	}
	return c.Session.at(year, month, day+1, c.Session.close)
}

// EndOfDate returns the moment by which the date that starts at t is over, where
// it was written and in the session's zone.
func (c Clock) EndOfDate(t int64) int64 {
	end := t + int64(Day)
	if c.Session == nil {
		return end
	}
	year, month, day := time.Unix(0, t).UTC().Add(Day / 2).Date()
	return max(end, c.Session.at(year, month, day+1, 0))
}

// Exceeds reports whether more than limit of trading time passes between from
// and to.
func (c Clock) Exceeds(from, to int64, limit time.Duration) bool {
	if c.Session == nil {
		return time.Unix(0, to).Sub(time.Unix(0, from)) > limit
	}
	for from < to && limit >= 0 {
		opens, closes := c.Session.Hours(from)
		if closes <= from {
			return true
		}
		limit -= time.Duration(max(0, min(closes, to)-max(opens, from)))
		from = closes
	}
	return limit < 0
}

// Left returns how many more bars fit in the session after the intraday bar that
// starts at t. A bar outside the trading hours has none.
func (c Clock) Left(t int64) int {
	opens, closes := c.Session.Hours(t)
	if t+int64(c.Interval) <= opens {
		return 0
	}
	return int((closes - t - 1) / int64(c.Interval))
}

// Overnight reports whether the market closed between two consecutive intraday
// bars, so that the change from one to the other is not a bar's worth of trading.
func (c Clock) Overnight(previous, t int64) bool {
	if c.Session == nil || !c.Intraday() || t-previous <= int64(c.Interval) {
		return false
	}
	opens, closes := c.Session.Hours(previous)
	return t >= closes || previous+int64(c.Interval) <= opens
}
