// Package api holds the wire types and error codes of the gateway's /v1, which
// the gateway and its clients share. Each type's comment names its routes.
//
// Every request carries "Authorization: Bearer TOKEN". A POST may carry an
// Idempotency-Key: repeating it within a day returns the first reply and
// changes nothing. Errors are a [Problem].
package api

import "time"

// Version rises when /v1 gains something that clients of the same release rely
// on. Every /v1 reply, errors included, carries it in [VersionHeader].
const Version = 1

// Headers of /v1.
const (
	VersionHeader     = "Payhook-Api-Version"
	IdempotencyHeader = "Idempotency-Key"
)

// Release is the version of this build. The linker sets it.
var Release = "dev"

// Limits of /v1.
const (
	MaxRequestBytes = 512 << 10
	MaxNesting      = 32
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Page is one page of a list. NextCursor is empty on the last page.
type Page[T any] struct {
	Items      []T    `json:"items" nullable:"false"`
	NextCursor string `json:"next_cursor,omitempty"`
}

// Paging selects a page. Queries embed it; their `query` tags are the parameter names.
type Paging struct {
	Limit  int    `query:"limit" minimum:"0" maximum:"1000" doc:"Items per page; 100 when omitted."`
	Cursor string `query:"cursor" doc:"The next_cursor of the previous page."`
}

// Size is the page size to use.
func (p Paging) Size() int {
	if p.Limit <= 0 {
		return DefaultPageSize
	}
	return min(p.Limit, MaxPageSize)
}

// Info is the reply of GET /v1/info, which any valid token may call.
type Info struct {
	Release   string    `json:"release"`
	PublicURL string    `json:"public_url"`
	Actor     string    `json:"actor" doc:"The name of the calling token."`
	Scopes    []Scope   `json:"scopes"`
	Now       time.Time `json:"now" doc:"The gateway's clock."`
}

// Count is the reply of an operation that acts on a number of things.
type Count struct {
	Count int `json:"count"`
}
