package table

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Words for a value, in lower case.
var (
	missingWords = words("null nan na n/a none nil nat <na> #n/a #nv - -- .", "", "#n/a n/a")
	numberWords  = map[string]float64{
		"true": 1, "false": 0, "inf": math.Inf(1), "-inf": math.Inf(-1), "infinity": math.Inf(1), "-infinity": math.Inf(-1),
	}
	sideWords = map[string]float64{
		"buy": 1, "long": 1, "b": 1, "bot": 1, "sell": -1, "short": -1, "s": -1, "sld": -1, "flat": 0, "hold": 0, "neutral": 0,
	}
	labelWords = words("negative neutral positive")
	// suffixes scale a number by a power of ten.
	suffixes = map[rune]int{'%': -2, 'k': 3, 'K': 3, 'M': 6, 'B': 9, 'T': 12}
)

func words(spaced string, more ...string) map[string]bool {
	set := map[string]bool{}
	for _, word := range append(strings.Fields(spaced), more...) {
		set[word] = true
	}
	return set
}

// lookUp finds a short word in any letter case, without allocating.
func lookUp[V any](table map[string]V, word []byte) (value V, ok bool) {
	var lower [12]byte
	if len(word) > len(lower) {
		return value, false
	}
	for i, c := range word {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	value, ok = table[string(lower[:len(word)])]
	return value, ok
}

func isMissing(cell []byte) bool {
	missing, _ := lookUp(missingWords, cell)
	return missing
}

func isDigit(c byte) bool { return c-'0' <= 9 }

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseNumber returns the float nearest to a number as people write it, and what
// the cell shows about the decimal mark. A cell such as 1.234, which shows
// either, is read with a decimal point unless the mark is comma.
func parseNumber(cell []byte, mark reading) (value float64, shows reading, ok bool) {
	digits, sign := cell, 1.0
	if len(cell) > 1 && cell[0] == '-' {
		digits, sign = cell[1:], -1
	}
	var whole uint64
	dot := -1
	for i, c := range digits {
		switch {
		case isDigit(c):
			whole = whole*10 + uint64(c-'0')
		case c == '.' && dot < 0 && len(digits) > 1:
			dot = i
		default:
			return parseDressed(cell, mark)
		}
	}
	decimals := 0
	switch {
	case dot >= 0:
		decimals, shows = len(digits)-dot-1, point
		if couldGroup(digits, dot) {
			if shows = either; mark == comma {
				decimals = 0
			}
		}
	case len(digits) > 3:
		shows = ungrouped
	}
	if len(digits) < len(powersOfTen) { // Both operands are exact, so the quotient is rounded once.
		return sign * float64(whole) / powersOfTen[decimals], shows, len(digits) > 0
	}
	value, err := strconv.ParseFloat(string(cell), 64)
	return value, shows, err == nil
}

// couldGroup reports whether the only mark among digits could stand for thousands.
func couldGroup(digits []byte, at int) bool {
	return 1 <= at && at <= 3 && len(digits)-at == 4 && digits[0] != '0'
}

// parseDressed is parseNumber for cells with grouping, a decimal comma, a
// currency sign, a suffix, an exponent or accountants' brackets.
func parseDressed(cell []byte, mark reading) (value float64, shows reading, ok bool) {
	var scratch [48]byte
	plain := scratch[:0]
	if n := len(cell); n > 2 && cell[0] == '(' && cell[n-1] == ')' {
		plain, cell = append(plain, '-'), cell[1:n-1]
	}
	cell = bytes.TrimFunc(cell, isDressing)
	if sign, size := utf8.DecodeRune(cell); sign == '+' || sign == '-' || sign == '−' {
		if cell = bytes.TrimLeftFunc(cell[size:], isDressing); sign != '+' {
			plain = append(plain, '-')
		}
	}
	exponent, scientific := 0, false
	if last, size := utf8.DecodeLastRune(cell); suffixes[last] != 0 {
		cell, exponent = bytes.TrimRightFunc(cell[:len(cell)-size], isDressing), suffixes[last]
	} else if i := bytes.IndexAny(cell, "eE"); i > 0 && isDigit(cell[0]) {
		var err error
		if exponent, err = strconv.Atoi(string(cell[i+1:])); err != nil {
			return 0, none, false
		}
		cell, scientific = cell[:i], true
	}

	whole, fraction := cell, cell[:0]
	if i := bytes.LastIndexAny(cell, ".,"); i >= 0 {
		own, other := point, comma
		if cell[i] == ',' {
			own, other = comma, point
		}
		decimal := bytes.IndexByte(cell, cell[i]) == i
		switch {
		case !decimal:
			shows = other
		case couldGroup(cell, i) && !scientific:
			shows, decimal = either, (mark == comma) == (own == comma)
		default:
			shows = own
		}
		if decimal {
			whole, fraction = cell[:i], cell[i+1:]
		}
	}
	if plain, ok = appendUngrouped(plain, whole); !ok {
		return 0, none, false
	}
	plain = append(append(plain, '.'), fraction...)
	if bytes.IndexByte(fraction, '_') >= 0 { // ParseFloat would let it pass.
		return 0, none, false
	}
	value, err := strconv.ParseFloat(string(strconv.AppendInt(append(plain, 'e'), int64(exponent), 10)), 64)
	return value, shows, err == nil
}

func isDressing(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) }

// appendUngrouped appends the digits of a whole number. Any marks in it must be
// alike and set off thousands, as in 1,234,567 or the Indian 12,34,567.
func appendUngrouped(plain, whole []byte) (_ []byte, ok bool) {
	var mark rune
	run := 0
	for len(whole) > 0 {
		r, size := utf8.DecodeRune(whole)
		switch {
		case isDigit(whole[0]):
			plain, run = append(plain, whole[0]), run+1
		case !strings.ContainsRune(",.'’ \u00a0\u202f", r), run == 0, run > 3, mark != 0 && (r != mark || run == 1):
			return nil, false
		default:
			mark, run = r, 0
		}
		whole = whole[size:]
	}
	return plain, mark == 0 || run == 3
}
