package table

import (
	"bytes"
	"strings"
	"sync"
	"time"
)

const (
	second = int64(time.Second)
	minute = int64(time.Minute)
	hour   = int64(time.Hour)
	day    = 24 * hour

	// The years whose times fit in 64 bits of nanoseconds.
	firstYear, lastYear = 1678, 2261
)

// A stamp is what a cell says about a time.
type stamp struct {
	wall      int64          // nanoseconds since 1970, or since midnight if there is no date
	zone      *time.Location // nil when the cell states none
	shows     reading        // about the order of day and month
	hasDate   bool
	hasClock  bool
	shortYear bool // 24 for 2024
	oddZone   bool // an abbreviation, such as IST, that several zones share
}

var (
	// months maps the names of months in English, German and French, cut to any
	// length that is still unique, to their numbers.
	months = prefixes(
		"january januar janvier", "february februar février fevrier", "march märz mrz mars", "april avril",
		"may mai", "june juni juin", "july juli juillet", "august août aout", "september septembre",
		"october oktober octobre", "november novembre", "december dezember décembre")
	// fillers are the words that add nothing to a date.
	fillers = words("t at st nd rd th mon tue tues wed thu thur thurs fri sat sun " +
		"monday tuesday wednesday thursday friday saturday sunday")
	// offsets are in hours east of UTC.
	offsets = map[string]int64{
		"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "hkt": 8,
		"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
	}
	regions = map[string]string{"et": "America/New_York", "ct": "America/Chicago", "pt": "America/Los_Angeles"}
	zones   sync.Map // name → *time.Location, since loading one reads a file
)

func prefixes(spellings ...string) map[string]int {
	numbers := map[string]int{}
	for i, names := range spellings {
		for name := range strings.FieldsSeq(names) {
			for n := 3; n <= len(name); n++ {
				numbers[name[:n]] = i + 1
			}
		}
	}
	delete(numbers, "jui") // June or July
	return numbers
}

func loadZone(name string) *time.Location {
	zone, ok := zones.Load(name)
	if !ok {
		loaded, err := time.LoadLocation(name)
		if err != nil {
			return nil
		}
		zone, _ = zones.LoadOrStore(name, loaded)
	}
	known, _ := zone.(*time.Location)
	return known
}

// A stampParser gathers the parts of a written time, in whatever order they come.
type stampParser struct {
	stamp
	text         []byte // still to be read
	date, digits [3]int // the numbers of the date as written, and their lengths
	parts        int    // how many of them there are
	named        int    // the place among them, from 1, of a month's name
	clock        int64
	offset       int64
}

// parseStamp reads a written date, time of day, or both. A date that shows
// either order of day and month is read in the given one.
func parseStamp(cell []byte, order reading) (stamp, bool) {
	p := stampParser{text: cell}
	for len(p.text) > 0 {
		var ok bool
		switch c := p.text[0]; {
		case isDigit(c):
			ok = p.number()
		case (c == '+' || c == '-') && p.hasClock && len(p.text) > 1 && isDigit(p.text[1]):
			ok = p.zoneOffset()
		case isLetter(c):
			ok = p.word()
		default:
			ok = c == '-' || c == ' ' || c == '/' || c == '.' || c == ',' || c == ';' || c == '_'
			p.text = p.text[1:]
		}
		if !ok {
			return stamp{}, false
		}
	}
	if p.parts > 0 && !p.calendar(order) {
		return stamp{}, false
	}
	p.wall += p.clock - p.offset
	return p.stamp, p.hasDate || p.hasClock
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c >= 0x80 }

// integer takes the digits at the front.
func (p *stampParser) integer() (value, digits int) {
	for digits < len(p.text) && isDigit(p.text[digits]) {
		value = value*10 + int(p.text[digits]-'0')
		digits++
	}
	p.text = p.text[digits:]
	return value, digits
}

// skip takes c from the front if a digit follows it.
func (p *stampParser) skip(c byte) bool {
	if len(p.text) < 2 || p.text[0] != c || !isDigit(p.text[1]) {
		return false
	}
	p.text = p.text[1:]
	return true
}

func (p *stampParser) number() bool {
	value, digits := p.integer()
	switch {
	case digits <= 2 && p.skip(':'):
		minutes, length := p.integer()
		seconds := 0
		if length == 2 && p.skip(':') {
			seconds, length = p.integer()
			p.fraction()
		}
		return length == 2 && p.setClock(value, minutes, seconds)
	case p.parts == 3 && digits <= 6: // H, HHMM or HHMMSS
		for ; digits < 5; digits += 2 {
			value *= 100
		}
		p.fraction()
		return p.setClock(value/1e4, value/100%100, value%100)
	case p.parts == 0 && digits == 8:
		p.date, p.digits, p.parts = [3]int{value / 1e4, value / 100 % 100, value % 100}, [3]int{4, 2, 2}, 3
		return true
	}
	return digits <= 4 && digits != 3 && p.addPart(value, digits)
}

func (p *stampParser) addPart(value, digits int) bool {
	if p.parts == len(p.date) {
		return false
	}
	p.date[p.parts], p.digits[p.parts] = value, digits
	p.parts++
	return true
}

// fraction takes any fraction of a second.
func (p *stampParser) fraction() {
	if !p.skip('.') && !p.skip(',') {
		return
	}
	for unit := second / 10; len(p.text) > 0 && isDigit(p.text[0]); unit /= 10 {
		p.clock += int64(p.text[0]-'0') * unit
		p.text = p.text[1:]
	}
}

func (p *stampParser) setClock(h, m, s int) bool {
	first := !p.hasClock
	p.hasClock = true
	p.clock += int64(h)*hour + int64(m)*minute + int64(s)*second
	return first && m < 60 && s < 60 && p.clock <= day
}

func (p *stampParser) zoneOffset() bool {
	west := p.text[0] == '-'
	p.text = p.text[1:]
	hours, digits := p.integer()
	minutes, length := 0, 0
	if digits > 2 {
		hours, minutes = hours/100, hours%100
	} else if p.skip(':') {
		minutes, length = p.integer()
	}
	if p.zone, p.offset = time.UTC, int64(hours)*hour+int64(minutes)*minute; west {
		p.offset = -p.offset
	}
	return digits <= 4 && length <= 2 && hours <= 14 && minutes < 60
}

func (p *stampParser) word() bool {
	n := 1
	for n < len(p.text) && (isLetter(p.text[n]) || p.hasClock && (p.text[n] == '/' || p.text[n] == '_')) {
		n++
	}
	word := p.text[:n]
	p.text = p.text[n:]
	if n == 1 && word[0] == 'T' {
		return true
	}
	if n == 1 && word[0] == 'Z' {
		p.zone = time.UTC
		return true
	}
	if month, ok := lookUp(months, word); ok && p.named == 0 {
		p.named = p.parts + 1
		return p.addPart(month, 2)
	}
	if pm := bytes.EqualFold(word, []byte("pm")); pm || bytes.EqualFold(word, []byte("am")) {
		ok := p.hasClock && p.clock < 13*hour
		if p.clock %= 12 * hour; pm {
			p.clock += 12 * hour
		}
		return ok
	}
	if hours, ok := lookUp(offsets, word); ok {
		p.zone, p.offset = time.UTC, hours*hour
		return true
	}
	if filler, _ := lookUp(fillers, word); filler {
		return true
	}
	name, ok := lookUp(regions, word)
	if !ok && bytes.IndexByte(word, '/') < 0 {
		p.oddZone = true
		return p.hasClock && n <= 4 && word[n-1] == 'T'
	}
	if !ok {
		name = string(word)
	}
	p.zone = loadZone(name)
	return p.zone != nil
}

// calendar turns the three parts of the date into a day.
func (p *stampParser) calendar(order reading) bool {
	a, b, year := p.date[0], p.date[1], p.date[2]
	month, date := a, b
	switch {
	case p.parts < 3 || p.named == 3:
		return false
	case p.digits[0] == 4 || p.digits[2] < 4 && order == yearFirst:
		year, month, date = a, b, p.date[2]
	case p.named == 1:
	case p.named == 2 || a == b:
		month, date = b, a
	case a > 12:
		month, date, p.shows = b, a, dayFirst
	case b > 12:
		p.shows = monthFirst
	default:
		if p.shows = either; order == dayFirst {
			month, date = b, a
		}
	}
	if p.shortYear = p.digits[0] < 4 && p.digits[2] < 4; p.shortYear {
		year = 1950 + (year+50)%100
	}
	p.wall, p.hasDate = midnight(year, month, date)
	return p.hasDate
}

// midnight returns the start of a day, if there is such a day.
func midnight(year, month, date int) (int64, bool) {
	t := time.Date(year, time.Month(month), date, 0, 0, 0, 0, time.UTC)
	ok := firstYear <= year && year <= lastYear && 1 <= month && month <= 12 && 1 <= date && (date <= 28 || t.Day() == date)
	return t.UnixNano(), ok
}
