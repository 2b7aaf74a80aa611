package table

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A role is what a column means.
type role string

const (
	roleTime     role = "time"
	roleClock    role = "clock" // the time of day, when it has a column of its own
	roleSymbol   role = "symbol"
	roleOpen     role = "open"
	roleHigh     role = "high"
	roleLow      role = "low"
	roleClose    role = "close"
	roleAdjClose role = "adj_close"
	roleSplit    role = "split"
	roleVolume   role = "volume"
	roleSide     role = "side"
	roleID       role = "id"
	roleExitTime role = "exit_time"
	roleReturn   role = "net_return"
	roleText     role = "text"
	roleLabel    role = "label"

	// roleHasClock is no file's column: it is 1 where a headline has a time of day.
	roleHasClock role = "has_clock"
)

// byName reports whether a column with the role travels among the named ones.
func (r role) byName() bool { return r == "" || r == roleText || r == roleLabel }

// aliases are the keys of the usual names for each role, the likeliest first.
var aliases = map[role][]string{
	roleTime: keys("time timestamp datetime date opentime entrytime entrydate starttime start begin tsevent " +
		"windowstart timeperiodstart gmttime utctime timeutc dateutc datetimeutc localtime unixtimestamp unixtime unix epoch " +
		"tradedate dates day dt ts t dtyyyymmdd observationdate publishedat published publishedutc datum zeit fecha data"),
	roleClock:    keys("time clock timeofday entrytime hour uhrzeit zeit heure hora"),
	roleSymbol:   keys("symbol ticker sym instrument pair asset security ric tscode permno isin"),
	roleOpen:     keys("open openprice priceopen openingprice opening pxopen o eröffnung eroeffnung eröffn erster ouverture ouv apertura"),
	roleHigh:     keys("high highprice pricehigh pxhigh h max hoch höchst haut plushaut máximo"),
	roleLow:      keys("low lowprice pricelow pxlow l min tief tiefst bas plusbas mínimo"),
	roleClose:    keys("close closeprice priceclose closingprice closing closelast pxlast pxclose last lastprice c schluss schlusskurs zuletzt clôture cloture fermeture dernier cierre último settle price kurs cours"),
	roleAdjClose: keys("adjclose adjustedclose closeadj closeadjusted adjcloseprice adjusted"),
	roleSplit:    keys("split splits stocksplits splitcoefficient splitfactor splitratio"),
	roleVolume:   keys("volume vol pxvolume totalvolume volumetraded basevolume volumefrom sharestraded totaltradedquantity v volumen stücke tickvol tickvolume"),
	roleSide:     keys("side direction buysell action type"),
	roleID:       keys("id tradeid orderid ticket"),
	roleExitTime: keys("exittime exitdate exittimestamp closetime closedate"),
	roleReturn:   keys("netreturn return ret"),
	roleText:     keys("text headline headlines sentence title"),
	roleLabel:    keys("label sentiment"),
}

// key reduces a name to what its spellings share: its plain letters, in lower
// case, and its digits.
func key(name string) string { return strings.Join(nameWords(name), "") }

func nameWords(name string) []string {
	plain := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Latin, unicode.Mn) || r == unicode.ReplacementChar {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	return strings.FieldsFunc(plain, func(r rune) bool { return r != '%' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func keys(names string) []string {
	var all []string
	for name := range strings.FieldsSeq(names) {
		all = append(all, key(name))
	}
	return all
}

// A schema lists the roles in one kind of table.
type schema struct {
	roles    []role
	required []role
	// payload is the role without which a row says nothing.
	payload role
}

// knownNames returns the keys by which a header can be told from other lines.
func (r *reader) knownNames(s schema) map[string]bool {
	known := map[string]bool{}
	for _, role := range s.roles {
		for _, alias := range aliases[role] {
			known[alias] = len(alias) > 1 // A single letter is as likely to be a ticker.
		}
	}
	for _, name := range slices.Concat(r.Extra, r.Categorical, slices.Collect(maps.Values(r.Columns))) {
		known[key(name)] = true
	}
	return known
}

// A binding assigns a file's columns to roles.
type binding struct {
	*layout
	keys    []string
	columns map[role]int // -1 where the user says that there is none
}

// bind finds each role's column: by the options, by name, by content, or, in a
// file with no header, by position.
func (r *reader) bind(l *layout, s schema) (map[role]int, error) {
	b := binding{l, roleKeys(l.names), map[role]int{}}
	for _, role := range s.roles {
		if name, ok := r.Columns[string(role)]; ok {
			if b.columns[role] = l.find(name); b.columns[role] < 0 && name != "" {
				return nil, fmt.Errorf("--column %s=%s: no such column among %q", role, name, l.names)
			}
		}
	}
	for _, role := range s.roles {
		if b.has(role) || role == roleTime || role == roleClock || role == roleLabel && !b.has(roleText) {
			continue
		}
		if err := b.byName(role, s); err != nil {
			return nil, err
		}
	}
	b.findTime(slices.Contains(s.required, roleTime))
	if l.header == nil {
		if err := b.byPosition(s); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(b.columns, func(_ role, column int) bool { return column < 0 })
	if b.has(roleAdjClose) {
		delete(b.columns, roleSplit) // The adjusted close has taken splits in.
		if !b.has(roleClose) {
			b.columns[roleClose] = b.columns[roleAdjClose]
			delete(b.columns, roleAdjClose)
		}
	}
	for _, role := range s.required {
		if !b.has(role) {
			return nil, fmt.Errorf("no %s column among %.20q; name or number it with --column %[1]s=NAME", role, l.names[:min(len(l.names), 30)])
		}
	}
	return b.columns, nil
}

// find returns the column with a name, in any spelling, or a number; or -1.
func (l *layout) find(name string) int {
	if key(name) == "" {
		return -1
	}
	column := slices.Index(l.names, name)
	if column < 0 {
		column = slices.IndexFunc(l.names, func(other string) bool { return key(other) == key(name) })
	}
	if n, err := strconv.Atoi(name); column < 0 && err == nil && 1 <= n && n <= len(l.names) {
		column = n - 1
	}
	return column
}

// roleKeys returns the keys of the names. Where the only close is called, say,
// "SPY.Close" or "4. close", the words beside it are left out of every name.
func roleKeys(names []string) []string {
	var closes [][]string
	for _, name := range names {
		parts := nameWords(name)
		other := slices.ContainsFunc(parts, func(word string) bool { return otherCloses[word] })
		if slices.Contains(parts, "close") && !other {
			closes = append(closes, parts)
		}
	}
	all := make([]string, len(names))
	for i, name := range names {
		parts := nameWords(name)
		if len(closes) == 1 && len(closes[0]) > 1 {
			numbered := isNumber([]byte(closes[0][0]))
			parts = slices.DeleteFunc(parts, func(word string) bool {
				return word != "close" && slices.Contains(closes[0], word) || numbered && isNumber([]byte(word))
			})
		}
		all[i] = strings.Join(parts, "")
		if len(parts) == 2 && parts[0] == "volume" && parts[1] != "ma" && len(parts[1]) <= 4 && !slices.Contains(all[:i], "volumefrom") {
			all[i] = "volumefrom" // The first of "Volume BTC" and "Volume USDT".
		}
	}
	return all
}

// otherCloses are the words that make a "close" something other than the bar's last price.
var otherCloses = words("prev previous pre prior next adj adjusted time date change return to lag ma %")

func (b binding) has(r role) bool {
	_, ok := b.columns[r]
	return ok
}

// free returns the columns that have no role yet and pass a test.
func (b binding) free(test func(column int) bool) []int {
	taken := slices.Collect(maps.Values(b.columns))
	var columns []int
	for column := range b.names {
		if !slices.Contains(taken, column) && test(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// named returns the free columns that have one of a role's names, the likeliest first.
func (b binding) named(r role) []int {
	rank := func(column int) int { return slices.Index(aliases[r], b.keys[column]) }
	columns := b.free(func(column int) bool { return rank(column) >= 0 })
	slices.SortStableFunc(columns, func(x, y int) int { return rank(x) - rank(y) })
	return columns
}

func (b binding) byName(r role, s schema) error {
	columns := b.named(r)
	switch {
	case r == roleVolume: // Where there is no real volume, ticks stand in.
		zero := func(cell []byte) bool { return strings.Trim(string(cell), "0.,") == "" }
		if i := slices.IndexFunc(columns, func(c int) bool { return !b.mostly(c, zero) }); i > 0 {
			columns = columns[i:]
		}
	case r == roleSide && s.payload == roleClose: // Beside bars, only a "side" is a strategy's.
		columns = slices.DeleteFunc(columns, func(c int) bool { return b.keys[c] != "side" })
	}
	if len(columns) > 1 && b.keys[columns[0]] == b.keys[columns[1]] {
		return fmt.Errorf("columns %d and %d are both called %q; choose one with --column %s=%[1]d",
			columns[0]+1, columns[1]+1, b.names[columns[0]], r)
	}
	if len(columns) > 0 {
		b.columns[r] = columns[0]
	}
	return nil
}

// findTime takes as the time the best-named column that tells the most rows
// apart, or else the first column of dates. A table that can do without times
// is searched no further than its first column.
func (b binding) findTime(required bool) {
	if !b.has(roleTime) {
		clock := func(column int) bool { return b.mostly(column, isClock) }
		columns := slices.DeleteFunc(b.named(roleTime), clock)
		distinct := b.distinctDates
		slices.SortStableFunc(columns, func(x, y int) int { return distinct(y) - distinct(x) })
		if len(columns) == 0 || distinct(columns[0]) == 0 {
			dated := b.free(func(column int) bool {
				return distinct(column) > 0 && (required || column == 0) &&
					(b.header == nil || b.keys[column] == "" || b.mostly(column, isDate))
			})
			if !required && len(columns) > 0 && b.keys[columns[0]] != "time" && b.keys[columns[0]] != "date" {
				columns = nil
			}
			columns = append(dated, columns...)
		}
		if len(columns) == 0 {
			return
		}
		b.columns[roleTime] = columns[0]
	}
	date := b.columns[roleTime]
	if b.has(roleClock) || date < 0 || b.timeFormat(date).timed {
		return
	}
	clocks := slices.DeleteFunc(b.named(roleClock), func(c int) bool { return b.distinctDates(c) > 0 && b.timeFormat(c).unit != day })
	clocks = append(clocks, b.free(func(c int) bool { return c == date+1 && b.header == nil && b.mostly(c, isClock) })...)
	if len(clocks) > 0 && len(b.cells(clocks[0])) > 0 {
		b.columns[roleClock] = clocks[0]
	}
}

func isClock(cell []byte) bool {
	s, ok := parseStamp(cell, none)
	return ok && !s.hasDate
}

// distinctDates counts the different times among a column's sampled cells,
// leaving out counts too small to be a date.
func (l *layout) distinctDates(column int) int {
	format, seen := l.timeFormat(column), map[int64]bool{}
	for _, cell := range l.cells(column) {
		if s, ok := format.parse(cell, none); ok && s.hasDate && (s.zone == nil || max(s.wall, -s.wall) > 365*day) {
			seen[s.wall] = true
		}
	}
	return len(seen)
}

// byPosition reads a file with no header as its layout is commonest: a symbol
// before the time, then open, high, low, close and volume; or a text and its label.
func (b binding) byPosition(s schema) error {
	numeric := func(column int) bool { return b.mostly(column, isNumber) }
	texts := b.free(func(column int) bool { return !numeric(column) && len(b.cells(column)) > 0 })
	assign := func(columns []int, roles ...role) {
		for i, role := range roles[:min(len(roles), len(columns))] {
			if !b.has(role) && slices.Contains(s.roles, role) {
				b.columns[role] = columns[i]
			}
		}
	}
	if s.payload != roleClose {
		isLabel := func(cell []byte) bool { label, _ := lookUp(labelWords, cell); return label }
		assign(b.free(func(column int) bool { return b.mostly(column, isLabel) }), roleLabel)
		if texts = b.free(func(column int) bool { return slices.Contains(texts, column) }); len(texts) == 1 {
			assign(texts, roleText)
		}
		return nil
	}
	assign(slices.DeleteFunc(texts, func(column int) bool { return b.mostly(column, isValue) }), roleSymbol)
	numbers := b.free(func(column int) bool { return column > b.columns[roleTime] && numeric(column) })
	switch {
	case b.has(roleClose) || !b.has(roleTime):
	case len(numbers) == 1:
		assign(numbers, roleClose)
	case len(numbers) >= 4 && b.boundsPrices(numbers):
		assign(numbers, roleOpen, roleHigh, roleLow, roleClose, roleVolume)
	default:
		return fmt.Errorf("there is no header, and the columns are not open, high, low and close; "+
			"number them, as in --column close=%d", len(b.names))
	}
	return nil
}

// boundsPrices reports whether, in most sampled rows, the second and third of
// the columns are the high and low of the first four.
func (l *layout) boundsPrices(columns []int) bool {
	wrong := 0
	for _, row := range l.sample {
		var p [4]float64
		for i := range p {
			p[i], _, _ = parseNumber(row[columns[i]], point)
		}
		if p[1] < math.Max(p[0], p[3]) || p[2] > math.Min(p[0], p[3]) {
			wrong++
		}
	}
	return wrong <= len(l.sample)/5
}
