package api

import (
	"slices"
	"time"
)

// Scope is a set of things that a token may do.
type Scope string

// The scopes.
const (
	// ScopeRead is enough for a drift-detecting plan: no secrets and no payloads.
	ScopeRead Scope = "read"
	// ScopeOperate adds payloads, resend, replay, retry-now, dismiss and tests to ScopeRead.
	ScopeOperate Scope = "operate"
	// ScopePublish may publish events, and nothing else.
	ScopePublish Scope = "publish"
	// ScopeAdmin may do everything.
	ScopeAdmin Scope = "admin"
)

// Scopes lists every scope.
var Scopes = []Scope{ScopeRead, ScopeOperate, ScopePublish, ScopeAdmin}

// Allows reports whether a token with the held scopes may do what needs the other.
func Allows(held []Scope, need Scope) bool {
	return slices.ContainsFunc(held, func(s Scope) bool {
		return s == need || s == ScopeAdmin || s == ScopeOperate && need == ScopeRead
	})
}

// Token is an item of GET /v1/tokens, a single [Page]. DELETE /v1/tokens/{id} revokes it.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Scopes    []Scope   `json:"scopes"`
	CreatedAt time.Time `json:"created_at"`
	Value     Secret    `json:"value,omitempty" doc:"Only in the reply to a create."`
}

// NewToken is the body of POST /v1/tokens.
type NewToken struct {
	Name   string  `json:"name" doc:"Who or what holds it; the audit log shows this."`
	Scopes []Scope `json:"scopes"`
}

// GatewayActor is the actor of changes that the gateway makes by itself.
const GatewayActor = "gateway"

// AuditEntry records one change: an item of GET /v1/audit, which lists newest first.
type AuditEntry struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Actor    string    `json:"actor" doc:"The token's name, or gateway."`
	Via      string    `json:"via,omitempty" doc:"The program that the caller said it was."`
	Action   string    `json:"action" doc:"Kind and verb, such as endpoint.create, endpoint.update, endpoint.delete or secret.rotate."`
	TargetID string    `json:"target_id"`
	Target   string    `json:"target" doc:"The target's name at the time."`
	Changes  []Change  `json:"changes,omitempty"`
}

// Change is one attribute's part in an audit entry. It never holds a secret or a URL's query.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
}

// AuditQuery is the query of GET /v1/audit.
type AuditQuery struct {
	Paging
	TargetID string    `query:"target_id"`
	Since    time.Time `query:"since"`
}
