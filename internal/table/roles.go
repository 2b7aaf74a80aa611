package table

import (
	"maps"
	"slices"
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
	roleClock:  keys("time clock timeofday entrytime hour uhrzeit zeit heure hora"),
	roleSymbol: keys("symbol ticker sym instrument pair asset security ric tscode permno isin"),
	roleOpen: keys("open openprice priceopen openingprice opening pxopen o " +
		"eröffnung eroeffnung eröffn erster ouverture ouv apertura"),
	roleHigh: keys("high highprice pricehigh pxhigh h max hoch höchst haut plushaut máximo"),
	roleLow:  keys("low lowprice pricelow pxlow l min tief tiefst bas plusbas mínimo"),
	roleClose: keys("close closeprice priceclose closingprice closing closelast pxlast pxclose last lastprice c schluss " +
		"schlusskurs zuletzt clôture cloture fermeture dernier cierre último settle price kurs cours"),
	roleAdjClose: keys("adjclose adjustedclose closeadj closeadjusted adjcloseprice adjusted"),
	roleSplit:    keys("split splits stocksplits splitcoefficient splitfactor splitratio"),
	roleVolume: keys("volume vol pxvolume totalvolume volumetraded basevolume volumefrom " +
		"sharestraded totaltradedquantity v volumen stücke tickvol tickvolume volumeto"),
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
