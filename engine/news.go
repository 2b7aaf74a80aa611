package engine

import (
	"cmp"
	"math"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/internal/parallel"
)

const (
	// NewsBars is how many bars a headline counts for.
	NewsBars          = 30
	maxOrderHeadlines = 10_000
)

// silenceColumn counts the bars since the last with a headline, up to NewsBars. It feeds no model.
const silenceColumn = "news_silence"

// newsColumns are the mean sentiment and the amount of recent news, each over the
// exponential span, in bars, that its name gives; and the silence.
var newsColumns = []column{
	{Name: "news_sentiment(2)", Derived: true, Aligned: true},
	{Name: "news_sentiment(10)", Derived: true, Aligned: true},
	{Name: "news_volume(10)", Derived: true, Meta: true},
	{Name: silenceColumn, Derived: true},
}

// news is scored headlines, earliest first.
type news struct {
	clock     bars.Clock
	headlines []headline
}

type headline struct {
	// known is the last moment at which it may have come out.
	known        int64
	symbol, text string
	score        float32
}

// read scores the headlines that the bars which start from first to last can see.
func (s *sources) read(h *pb.Headlines, clock bars.Clock, first, last int64) (*news, error) {
	n := len(h.GetTime())
	switch optional := func(length int) bool { return length == 0 || length == n }; {
	case s.sentiment == nil:
		return nil, nil
	case h == nil:
		return nil, invalid("headlines: the gate reads the news, so send them, or an empty message if there are none")
	case len(h.GetText()) != n || !optional(len(h.GetSymbol())) || !optional(len(h.GetDateOnly())):
		return nil, invalid("headlines: text, and symbol and date_only if given, must have a value for all %d times", n)
	}
	all := &news{clock: clock}
	from, to := all.cutoff(first), all.cutoff(last)
	for i, t := range h.GetTime() {
		item := headline{known: t, text: h.Text[i]}
		if len(h.GetDateOnly()) > 0 && h.DateOnly[i] {
			item.known = clock.EndOfDate(t) - 1
		}
		if len(h.GetSymbol()) > 0 {
			item.symbol = h.Symbol[i]
		}
		if from <= item.known && item.known < to {
			all.headlines = append(all.headlines, item)
		}
	}
	// One order, whatever the caller's, gives the sums one rounding.
	slices.SortFunc(all.headlines, func(a, b headline) int { return cmp.Or(cmp.Compare(a.known, b.known), cmp.Compare(a.text, b.text)) })
	parallel.Ranges(len(all.headlines), chunk, func(lo, hi int) {
		part := all.headlines[lo:hi]
		for i, score := range s.sentiment.predictor.(*sentimentModel).scores(each(part, func(h *headline) string { return h.text })) {
			part[i].score = score
		}
	})
	return all, nil
}

// cutoff returns the moment before which a headline is known to precede the close of
// the bar that starts at t. A daily bar with no session may close at any time of its day.
func (n *news) cutoff(t int64) int64 {
	if !n.clock.Intraday() && n.clock.Session == nil {
		return t
	}
	return n.clock.Close(t)
}

// columns returns newsColumns for bars lo to the last.
// A gate of the unnamed symbol reads every headline, whatever symbol an order names.
func (n *news) columns(s *bars.Series, lo int) []bars.Column {
	// Each headline belongs to the first bar that can see it.
	first := max(0, lo-NewsBars)
	scores, counts := make([]float64, s.Len()-first), make([]float64, s.Len()-first)
	bar, cutoff := first, n.cutoff(s.Time[first])
	for _, h := range n.headlines {
		for bar < s.Len() && h.known >= cutoff {
			if bar++; bar < s.Len() {
				cutoff = n.cutoff(s.Time[bar])
			}
		}
		if first < bar && bar < s.Len() && (h.symbol == "" || s.Symbol == "" || h.symbol == s.Symbol) {
			scores[bar-first], counts[bar-first] = scores[bar-first]+float64(h.score), counts[bar-first]+1
		}
	}
	decayed := func(values []float64, bar int, span float64) (sum float64) {
		for _, v := range values[max(0, bar-first+1-NewsBars) : bar-first+1] {
			sum = sum*(1-2/(span+1)) + v
		}
		return sum
	}
	columns := each(newsColumns, func(c *column) bars.Column { return bars.Column{Name: c.Name} })
	for bar := lo; bar < s.Len(); bar++ {
		silence := 0
		for silence < NewsBars && (bar-silence < first || counts[bar-silence-first] == 0) {
			silence++
		}
		// The 1 draws a few headlines' mean towards neutral.
		few, many := decayed(counts, bar, 2), decayed(counts, bar, 10)
		for j, v := range [...]float64{decayed(scores, bar, 2) / (1 + few), decayed(scores, bar, 10) / (1 + many), math.Log1p(many), float64(silence)} {
			columns[j].Numbers = append(columns[j].Numbers, v)
		}
	}
	return columns
}

// silences returns each bar's silence, from a symbol that the news is attached to.
func (s *symbol) silences() []float64 { return bars.Find(s.Extra, silenceColumn).Numbers }

// maxSilence returns the most bars without a headline that can pass for a quiet market:
// three times the longest step between bars with news. Bars before a symbol's first
// headline do not count, since archives of news are shorter than those of prices. It
// is 0, for no limit, if the history has too little news to tell, or if the limit is
// more than an order's headlines can show.
func (h *history) maxSilence() int {
	const fewestBars = 250
	if h.sources.sentiment == nil {
		return 0
	}
	limit := 0
	for i := range h.symbols {
		silences := h.symbols[i].silences()
		first := slices.Index(silences, 0)
		if first < 0 || len(silences)-first < fewestBars {
			return 0
		}
		limit = max(limit, 3*int(slices.Max(silences[first:])+1))
	}
	if limit >= NewsBars {
		return 0
	}
	return limit
}
