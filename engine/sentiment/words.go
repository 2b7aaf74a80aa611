package sentiment

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A text is cut short at this many bytes, and at this many words.
const maxBytes, maxWords = 4096, 256

// The words that stand for numbers, and for what comparing two of them shows.
const (
	number = "<number>"
	year   = "<year>"
	better = "<better>"
	worse  = "<worse>"
)

// token matches a number, a character of a script that has no spaces, a word, or a
// symbol. Tokenised corpora put a space before a decimal point.
var token = regexp.MustCompile(`(?:\B-)?\d+(?:(?: ?\.|,)\d+)*|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\pL\pM]+|[%\p{Sc}\p{So}]`)

var (
	negations  = strings.NewReplacer("n't", " not", "n’t", " not")
	bareDigits = strings.NewReplacer(",", "", " ", "")
)

// tokens returns a text's words in lower case. A number becomes one word for all, so
// what it says is added first: in "to 5 from 3", the 3 is followed by <better>.
func tokens(s string) (words []string) {
	s = negations.Replace(strings.ToLower(s[:min(len(s), maxBytes)]))
	found := token.FindAllString(s, maxWords)
	var c comparer
	for i, word := range found {
		if word[0] != '-' && (word[0] < '0' || word[0] > '9') {
			c.hear(word)
			words = append(words, word)
			continue
		}
		value, _ := strconv.ParseFloat(bareDigits.Replace(word), 64) // 1.2.3 counts as 0
		if len(word) == 4 && value >= 1900 && value < 2100 {
			words = append(words, year)
			continue
		}
		a := amount{value: value, before: found[max(i-1, 0)], after: found[min(i+1, len(found)-1)]}
		if words = append(words, number); value != 0 {
			words = append(words, c.compare(a)...)
		}
	}
	return words
}

// An amount is a number with the words on either side, which hold its unit.
type amount struct {
	value         float64
	before, after string
}

func (a amount) percent() bool {
	return slices.Contains([]string{"%", "percent", "pct", "per"}, a.after)
}

// distance is small between amounts that look like the same measure.
func (a amount) distance(b amount) float64 {
	return math.Abs(math.Log(math.Abs(a.value/b.value))) + 10*indicator(a.percent() != b.percent()) +
		indicator(a.before != b.before) + indicator(a.after != b.after)
}

// A comparer follows an English sentence for an amount and its earlier value.
type comparer struct {
	seen    []amount
	earlier []amount // those that came after "from" or the like, and still want a "to"
	cue     string   // "from" or "to", if one has come since the last amount
	loss    bool     // amounts are losses
}

func (c *comparer) hear(word string) {
	switch word {
	case "from", "compared", "versus", "vs", "against", "than":
		c.cue = "from"
	case "to":
		if c.cue == "" {
			c.cue = "to"
		}
	case "loss", "losses", "deficit", "negative":
		c.loss = true
	case "profit", "profits", "surplus", "positive", "earnings", "sales", "income":
		c.loss = false
	}
}

// compare returns <better> or <worse> if a completes a comparison.
func (c *comparer) compare(a amount) []string {
	const alike = 6
	if c.loss {
		a.value = -math.Abs(a.value)
	}
	others, direction := c.seen, 1.0
	if c.cue == "to" {
		others, direction = c.earlier, -1
	}
	cue := c.cue
	if c.cue = ""; cue != "" && len(others) > 0 {
		b := slices.MinFunc(others, func(x, y amount) int { return int(math.Copysign(1, a.distance(x)-a.distance(y))) })
		if change := direction * (b.value - a.value); a.distance(b) < alike && change != 0 {
			if c.seen, c.earlier = nil, nil; change > 0 {
				return []string{better}
			}
			return []string{worse}
		}
	}
	if cue == "from" {
		c.earlier = append(c.earlier, a)
	} else {
		c.seen = append(c.seen, a)
	}
	return nil
}
