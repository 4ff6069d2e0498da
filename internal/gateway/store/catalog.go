package store

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// Catalog is the whole configuration in memory. The records and slices that it
// returns are shared, and never change.
type Catalog struct {
	mu       sync.RWMutex
	revision int64

	// The slices are ordered by id, and include deleted records.
	sources   []*Source
	endpoints []*Endpoint
	tokens    []*Token

	live map[int64][]*Endpoint
	// sourceNames and endpointNames hold a name's live owner, or else the last one deleted.
	sourceNames   map[sourceName]*Source
	endpointNames map[endpointName]*Endpoint
	tokenHashes   map[string]*Token
	lastVersion   int64
}

type sourceName struct {
	platform *platform.Platform
	name     string
}

type endpointName struct {
	sourceID int64
	name     string
}

func nameOf(e *Endpoint) endpointName { return endpointName{e.SourceID, foldName(e.Settings.Name)} }

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// SameName reports whether two names are the same but for letter case and outer spaces.
func SameName(a, b string) bool { return foldName(a) == foldName(b) }

func newCatalog() *Catalog {
	return &Catalog{
		live: map[int64][]*Endpoint{}, sourceNames: map[sourceName]*Source{},
		endpointNames: map[endpointName]*Endpoint{}, tokenHashes: map[string]*Token{},
	}
}

func read[T any](c *Catalog, get func() T) T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return get()
}

// Revision rises with each change of configuration.
func (c *Catalog) Revision() int64 { return read(c, func() int64 { return c.revision }) }

// LastVersion is the highest version that a deleted endpoint's secret had.
func (c *Catalog) LastVersion() int64 { return read(c, func() int64 { return c.lastVersion }) }

// Sources lists every source, deleted ones too, oldest first.
func (c *Catalog) Sources() []*Source { return read(c, func() []*Source { return c.sources }) }

// Endpoints lists every endpoint, deleted ones too, oldest first.
func (c *Catalog) Endpoints() []*Endpoint { return read(c, func() []*Endpoint { return c.endpoints }) }

// Tokens lists every token, revoked ones too, oldest first.
func (c *Catalog) Tokens() []*Token { return read(c, func() []*Token { return c.tokens }) }

// EndpointsOf lists a source's live endpoints, oldest first.
func (c *Catalog) EndpointsOf(sourceID int64) []*Endpoint {
	return read(c, func() []*Endpoint { return c.live[sourceID] })
}

// Source returns a source, deleted or not, or nil.
func (c *Catalog) Source(id int64) *Source { return byID(c.Sources(), id) }

// Endpoint returns an endpoint, deleted or not, or nil.
func (c *Catalog) Endpoint(id int64) *Endpoint { return byID(c.Endpoints(), id) }

// SourceNamed returns the source with a name, which may be deleted, or nil.
func (c *Catalog) SourceNamed(p *platform.Platform, name string) *Source {
	return read(c, func() *Source { return c.sourceNames[sourceName{p, foldName(name)}] })
}

// EndpointNamed returns the live endpoint with a name, else the last one deleted, else nil.
func (c *Catalog) EndpointNamed(sourceID int64, name string) *Endpoint {
	return read(c, func() *Endpoint { return c.endpointNames[endpointName{sourceID, foldName(name)}] })
}

// TokenWithHash returns the live token with a hash, or nil.
func (c *Catalog) TokenWithHash(hash string) *Token {
	return read(c, func() *Token { return c.tokenHashes[hash] })
}

// LiveSource returns the source with an id as /v1 writes it, or a not-found problem.
func (c *Catalog) LiveSource(id string) (*Source, error) {
	if s := c.Source(SourceKind.Parse(id)); s != nil && !s.Deleted() {
		return s, nil
	}
	return nil, NotFound("source", id)
}

// LiveEndpoint returns the endpoint with an id as /v1 writes it, or a not-found problem.
func (c *Catalog) LiveEndpoint(id string) (*Endpoint, error) {
	if e := c.Endpoint(EndpointKind.Parse(id)); e != nil && !e.Deleted() {
		return e, nil
	}
	return nil, NotFound("endpoint", id)
}

// NotFound is the problem for an id that names nothing.
func NotFound(what, id string) error {
	return api.Errorf(api.ErrNotFound, "there is no %s with the id %.80q", what, id)
}

// Path is an endpoint's source-name/endpoint-name.
func (c *Catalog) Path(e *Endpoint) string { return c.Source(e.SourceID).Name + "/" + e.Settings.Name }

// Position is where id is, or would be, in a list that is ordered by id.
func Position[R resource](list []R, id int64) (index int, found bool) {
	return slices.BinarySearchFunc(list, id, func(r R, id int64) int { return cmp.Compare(r.record().ID, id) })
}

func byID[R resource](list []R, id int64) (r R) {
	if i, found := Position(list, id); found {
		return list[i]
	}
	return r
}

// apply takes in committed records. One older than the catalog's is passed over.
func (c *Catalog) apply(changed []resource) {
	if len(changed) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sources, endpoints, tokens := draft[*Source]{list: c.sources}, draft[*Endpoint]{list: c.endpoints}, draft[*Token]{list: c.tokens}
	live := map[int64]*draft[*Endpoint]{}
	have := c.revision
	for _, res := range changed {
		if res.record().Revision <= have {
			continue
		}
		c.revision = max(c.revision, res.record().Revision)
		switch r := res.(type) {
		case *Source:
			sources.put(r)
			c.sourceNames[sourceName{r.Platform, foldName(r.Name)}] = r
		case *Endpoint:
			c.nameEndpoint(byID(endpoints.list, r.ID), r)
			endpoints.put(r)
			if live[r.SourceID] == nil {
				live[r.SourceID] = &draft[*Endpoint]{list: c.live[r.SourceID]}
			}
			live[r.SourceID].put(r)
			c.lastVersion = max(c.lastVersion, r.LastVersion)
		case *Token:
			tokens.put(r)
			if c.tokenHashes[r.Hash] = r; r.Deleted() {
				delete(c.tokenHashes, r.Hash)
			}
		}
	}
	c.sources, c.endpoints, c.tokens = sources.list, endpoints.list, tokens.list
	for sourceID, d := range live {
		if slices.ContainsFunc(d.list, (*Endpoint).Deleted) {
			d.list = slices.DeleteFunc(slices.Clone(d.list), (*Endpoint).Deleted)
		}
		c.live[sourceID] = d.list
	}
}

// nameEndpoint indexes e, which replaces old (or nil), by name.
func (c *Catalog) nameEndpoint(old, e *Endpoint) {
	if old != nil && c.endpointNames[nameOf(old)] == old {
		delete(c.endpointNames, nameOf(old))
	}
	holder := c.endpointNames[nameOf(e)]
	if holder == nil || !e.Deleted() || holder.Deleted() && holder.DeletedAt.Before(e.DeletedAt) {
		c.endpointNames[nameOf(e)] = e
	}
}

// draft changes a list that readers may hold, copying it at most once.
type draft[R resource] struct {
	list   []R
	copied bool
}

func (d *draft[R]) put(r R) {
	i, found := Position(d.list, r.record().ID)
	// Readers do not see past their own length, so an append needs no copy.
	if i < len(d.list) && !d.copied {
		d.list, d.copied = slices.Clone(d.list), true
	}
	if found {
		d.list[i] = r
	} else {
		d.list = slices.Insert(d.list, i, r)
	}
}
