// Package loaded holds in memory the versions that a server answers from, under a
// budget, with what has been observed of each model since it was loaded.
//
// A route is a model's name with an alias or a number. The first call on a route
// waits for its version to load. After that the route changes only in Refresh,
// which loads the new version before it swaps, and keeps the old one if it cannot.
//
// A resume ends that grace. Whoever lifts a halt vouches for the versions that the
// store names then, and may have just rolled back from the one that a route holds.
package loaded

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/store"
)

// loadWait is how long RefreshAll waits for one route before it goes on to the next.
const loadWait = time.Second

// A Version is a loaded version. It stays usable after it is unloaded.
type Version struct {
	*engine.Model
	Number int32

	stored *store.Version
	drift  *drift
	used   atomic.Int64 // the cache's clock at the last call
}

// A target is where a route leads.
type target struct {
	*Version
	resumes uint64 // of the model, when the store last named this version
}

// A model is a name with at least one route.
type model struct {
	routes atomic.Pointer[map[string]target] // by alias or number; replaced, never changed
	stats  Stats
}

type route struct{ model, ref string }

// A Cache is safe for concurrent use. Calls on a loaded route take no lock.
type Cache struct {
	ctx      context.Context // bounds the loads, which outlive the calls that start them
	store    *store.Store
	log      *zap.Logger
	budget   int64
	required []route

	models   sync.Map           // of *model, by name
	clock    atomic.Int64       // advances with each change of route, and each RefreshAll
	loads    singleflight.Group // by file
	updates  singleflight.Group
	loading  chan struct{}
	failures sync.Map // of failure, by file
	unloaded Stats    // of calls about models that are not loaded

	mu    sync.Mutex // held to change routes
	bytes atomic.Int64
}

// New returns an empty cache that holds about budget bytes and loads until ctx
// ends. The required routes, each "model" or "model@ref", are loaded by RefreshAll
// and never unloaded.
func New(ctx context.Context, st *store.Store, log *zap.Logger, budget int64, required []string) *Cache {
	c := &Cache{ctx: ctx, store: st, log: log, budget: budget, loading: make(chan struct{}, loadsAtOnce)}
	for _, name := range required {
		name, ref, _ := strings.Cut(name, "@")
		c.required = append(c.required, newRoute(name, ref))
	}
	return c
}

// newRoute fills in the default alias, and spells each number one way.
func newRoute(name, ref string) route {
	if strings.HasPrefix(ref, "0") {
		if number, err := strconv.ParseUint(ref, 10, 64); err == nil {
			ref = strconv.FormatUint(number, 10)
		}
	}
	return route{name, cmp.Or(ref, store.Production)}
}

func (c *Cache) model(name string) *model {
	m, _ := c.models.Load(name)
	found, _ := m.(*model)
	return found
}

func (m *model) versions() map[string]target {
	if m == nil {
		return nil
	}
	return *m.routes.Load()
}

func (c *Cache) target(r route) target { return c.model(r.model).versions()[r.ref] }
func (c *Cache) holds(r route) bool    { return c.target(r).Version != nil }

// all yields the loaded models, by name.
func (c *Cache) all(yield func(string, *model) bool) {
	c.models.Range(func(name, m any) bool { return yield(name.(string), m.(*model)) })
}

func (c *Cache) resolve(r route) (*store.Version, error) {
	return c.store.Snapshot().Model(r.model).Resolve(r.ref)
}

// current reports whether t is what the store says that r names.
func (c *Cache) current(r route, t target) bool {
	want, err := c.resolve(r)
	return err == nil && want.File == t.stored.File
}

// answers reports whether t may answer for r, be it current or not.
func (c *Cache) answers(r route, t target) bool {
	return t.Version != nil && t.resumes == c.store.Snapshot().Model(r.model).Resumes()
}

// Get returns the version that answers for a model's alias or number, by default
// production. If ctx ends during a load, the load goes on for the next call.
func (c *Cache) Get(ctx context.Context, name, ref string) (*Version, error) {
	r := newRoute(name, ref)
	if t := c.target(r); c.answers(r, t) {
		if now := c.clock.Load(); t.used.Load() != now {
			t.used.Store(now)
		}
		return t.Version, nil
	}
	if _, err := c.resolve(r); err != nil {
		return nil, err
	}
	return await(ctx, c.startUpdate(r))
}

// startUpdate updates r in the background, unless it is already on its way to what the store now says.
func (c *Cache) startUpdate(r route) <-chan singleflight.Result {
	m := c.store.Snapshot().Model(r.model)
	want, _ := m.Resolve(r.ref)
	key := fmt.Sprintf("%s@%s %p %d", r.model, r.ref, want, m.Resumes())
	return c.updates.DoChan(key, func() (any, error) { return c.update(c.ctx, r, nil) })
}

// update points r at what the store says, or removes it if the store has no such route.
func (c *Cache) update(ctx context.Context, r route, ready *Version) (*Version, error) {
	for {
		var v *Version
		want, gone := c.resolve(r)
		if gone == nil {
			var err error
			// A version may be deleted while it is being read, once the route has moved on.
			if v, err = c.obtain(ctx, want, ready); err != nil {
				if now, _ := c.resolve(r); now == want {
					c.dropIfSilent(r)
					return nil, err
				}
				continue
			}
		}
		if old := c.target(r).Version; c.swap(r, want, v) {
			if old != nil && v != nil && old != v {
				c.log.Info("swapped", zap.String("model", r.model), zap.String("alias", r.ref), zap.Int32("version", v.Number))
			}
			return v, gone
		}
	}
}

// swap sets r to v, which was loaded as want, unless the store has moved on since.
func (c *Cache) swap(r route, want *store.Version, v *Version) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.store.Snapshot().Model(r.model)
	if now, _ := m.Resolve(r.ref); now != want {
		return false
	}
	if v != nil {
		v.used.Store(c.clock.Add(1) - 1) // so that any later call counts as more recent
	}
	c.set(r, target{v, m.Resumes()})
	if c.bytes.Load() > c.budget {
		c.evict(v)
	}
	return true
}

// dropIfSilent removes a route that may no longer answer, so that readiness and the metrics tell of it.
func (c *Cache) dropIfSilent(r route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answers(r, c.target(r)) {
		c.set(r, target{})
	}
}

// set points r at t, or removes it if t has no version. The caller holds mu.
func (c *Cache) set(r route, t target) {
	m := c.model(r.model)
	before, after := m.versions(), map[string]target{}
	maps.Copy(after, before)
	if after[r.ref] = t; t.Version == nil {
		delete(after, r.ref)
	}
	c.bytes.Add(size(after) - size(before))
	if len(after) == 0 {
		c.models.Delete(r.model)
		return
	}
	if m == nil {
		m = &model{}
	}
	m.routes.Store(&after)
	c.models.Store(r.model, m)
}

// lagging returns those of a model's routes that are behind the store's snapshot.
func (c *Cache) lagging(name string) (routes []route) {
	for ref, t := range c.model(name).versions() {
		if r := (route{name, ref}); !c.current(r, t) || !c.answers(r, t) {
			routes = append(routes, r)
		}
	}
	return routes
}

// Refresh brings a model's routes up to the store's snapshot. It uses ready, which
// may be nil, rather than load that version again.
func (c *Cache) Refresh(ctx context.Context, name string, ready *Version) {
	for _, r := range c.lagging(name) {
		_, _ = c.update(ctx, r, ready) // obtain logs a failure
	}
}

// RefreshAll refreshes every model, loads the required ones and ages the drift
// counts. It loads one version at a time, to spare the orders, but leaves a slow one
// to go on in the background. Call it about once a second, from one goroutine.
func (c *Cache) RefreshAll() {
	c.clock.Add(1)
	c.forgetOldFailures()
	routes := slices.DeleteFunc(slices.Clone(c.required), c.holds)
	for name, m := range c.all {
		routes = append(routes, c.lagging(name)...)
		if v := m.versions()[store.Production]; v.Version != nil {
			v.drift.age()
		}
	}
	for _, r := range routes {
		select {
		case <-c.startUpdate(r):
		case <-time.After(loadWait):
		}
	}
}

// Requires reports whether a model's alias or number, by default production, is a required route.
func (c *Cache) Requires(name, ref string) bool {
	return slices.Contains(c.required, newRoute(name, ref))
}

// Ready returns an error that names a required route that does not answer, if any.
func (c *Cache) Ready() error {
	for _, r := range c.required {
		if !c.holds(r) {
			return fmt.Errorf("the required model %s@%s is not loaded", r.model, r.ref)
		}
	}
	return nil
}

// Stats returns what has been observed of a model. Models that are not loaded
// share one Stats, so that callers cannot add series to the metrics.
func (c *Cache) Stats(name string) *Stats {
	if m := c.model(name); m != nil {
		return &m.stats
	}
	return &c.unloaded
}
