package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// maxCategories bounds a column's categories. Rarer ones count as unseen.
const maxCategories = 1000

// A column is an input that the bars' prices do not give, as a gate reads it.
type column struct {
	Name    string `json:"name"`
	Primary bool   `json:"primary,omitempty"`
	Meta    bool   `json:"meta,omitempty"`
	// Aligned gives it to the meta-model times the trade's side.
	Aligned bool `json:"aligned,omitempty"`
	// Derived says that it comes from another model, and not from the user.
	Derived bool `json:"derived,omitempty"`
	// Codes numbers the categories seen in training from 1. It is nil for amounts.
	Codes map[string]int `json:"codes"`
}

// wantedColumns returns the columns that a spec names. With the user's own
// strategy there is only the meta-model to feed.
func wantedColumns(spec *pb.Spec) (columns []column) {
	names := slices.Concat(spec.GetFeatures(), spec.GetMetaFeatures())
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		c := column{Name: name, Primary: !ownSide(spec) && slices.Contains(spec.GetFeatures(), name)}
		c.Meta = ownSide(spec) || slices.Contains(spec.GetMetaFeatures(), name)
		if slices.Contains(spec.GetCategorical(), name) {
			c.Codes = map[string]int{}
		}
		columns = append(columns, c)
	}
	return append(columns, derivedColumns(spec)...)
}

func (c *column) levels() int {
	if c.Codes == nil {
		return 0
	}
	return len(c.Codes) + 1
}

// A source is where a column's values are: with the orders, or else with the bars.
type source struct {
	*bars.Column
	withOrders bool
}

func (c *column) find(s *bars.Series, extra []bars.Column) (source, error) {
	found := source{bars.Find(extra, c.Name), true}
	if found.Column == nil {
		found = source{bars.Find(s.Extra, c.Name), false}
	}
	switch {
	case found.Column == nil:
		have := each(slices.Concat(s.Extra, extra), func(c *bars.Column) string { return c.Name })
		return found, invalid("%s: there is no column %q; the extra columns are %q", where(s), c.Name, have)
	case c.Codes == nil && len(found.Texts) > 0:
		return found, invalid("%s: column %q holds text, and the spec does not list it under categorical", where(s), c.Name)
	}
	return found, nil
}

func (s source) row(o Order) int32 {
	if s.withOrders {
		return o.Row
	}
	return o.Bar
}

// category appends the name of an order's category, or nothing if it is missing.
// The number 1 and the text "1" are one category.
func (s source) category(name []byte, o Order) []byte {
	if len(s.Texts) > 0 {
		return append(name, s.Texts[s.row(o)]...)
	}
	if v := s.Numbers[s.row(o)]; !math.IsNaN(v) {
		return strconv.AppendFloat(name, v+0, 'f', -1, 64) // adding 0 turns -0 into 0
	}
	return name
}

// value returns an order's amount, or the code of its category.
func (c *column) value(s source, o Order) float32 {
	if c.Codes == nil {
		return float32(s.Numbers[s.row(o)])
	}
	var name [64]byte
	return float32(c.Codes[string(s.category(name[:0], o))])
}

// learn gives codes to a categorical column's commonest categories, and reports
// whether the column has any value at all.
func (c *column) learn(h *history) (filled bool, err error) {
	counts := map[string]int{}
	var name []byte
	for i := range h.symbols {
		s := &h.symbols[i]
		from, err := c.find(&s.Series, h.columns)
		if err != nil {
			return false, err
		}
		for _, o := range s.orders {
			if c.Codes == nil {
				filled = filled || !math.IsNaN(from.Numbers[from.row(o)])
			} else if name = from.category(name[:0], o); len(name) > 0 {
				filled = true
				counts[string(name)]++
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names[:min(len(names), maxCategories)] {
		c.Codes[name] = i + 1
	}
	return filled, nil
}
