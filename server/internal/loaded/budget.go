package loaded

import (
	"cmp"
	"slices"

	"github.com/metagate/metagate/engine"
)

// Cost is what a model counts for in the budget. Go lets the heap grow to twice what
// is in use before it collects.
func Cost(m *engine.Model) int64 { return 2 * m.Bytes() }

func size(routes map[string]target) (bytes int64) {
	counted := map[*Version]bool{}
	for _, v := range routes {
		if !counted[v.Version] {
			counted[v.Version] = true
			bytes += Cost(v.Model)
		}
	}
	return bytes
}

// evict removes the routes used longest ago, to a little below the budget so that
// the next load need not sort again. It spares the newcomer, the required routes,
// and any last good version, which could not be had again. The caller holds mu.
func (c *Cache) evict(newcomer *Version) {
	type candidate struct {
		route
		used int64
	}
	var candidates []candidate
	for name, m := range c.all {
		for ref, v := range m.versions() {
			if r := (route{name, ref}); v.Version != newcomer && !slices.Contains(c.required, r) && c.current(r, v) {
				candidates = append(candidates, candidate{r, v.used.Load()})
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.used, b.used) })
	for _, victim := range candidates {
		if c.bytes.Load() <= c.budget-c.budget/32 {
			return
		}
		c.set(victim.route, target{})
	}
}
