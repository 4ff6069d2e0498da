package api

import "time"

// Defaults of an endpoint.
const (
	DefaultMaxInFlight  = 16
	DefaultDisableAfter = Duration(120 * time.Hour)
)

// Endpoint is a receiver's URL under a source: the reply of POST /v1/endpoints
// and of GET and PATCH /v1/endpoints/{id}. A GET of one endpoint or source takes
// ?health=true, and a DELETE ?force_destroy=true.
type Endpoint struct {
	ID         string `json:"id"`
	SourceID   string `json:"source_id"`
	SourceName string `json:"source_name"`
	Platform   string `json:"platform"`
	EndpointSettings
	DisabledReason string          `json:"disabled_reason,omitempty"`
	AutoDisabled   bool            `json:"auto_disabled,omitempty" doc:"The gateway disabled it, not a person."`
	Secret         SecretInfo      `json:"secret"`
	CreatedAt      time.Time       `json:"created_at"`
	Health         *EndpointHealth `json:"health,omitempty" doc:"Only when asked for with health=true."`
	Missed         *Missed         `json:"missed,omitempty" doc:"Only in the reply to a create."`
}

// EndpointSettings is what can be changed on an endpoint.
type EndpointSettings struct {
	Name             string     `json:"name"`
	URL              string     `json:"url" doc:"As it was written."`
	Description      string     `json:"description"`
	EventTypes       []string   `json:"event_types" doc:"Sorted. Null means all."`
	Enabled          bool       `json:"enabled"`
	RetrySchedule    []Duration `json:"retry_schedule" doc:"Null means the platform's; empty means one attempt."`
	ReuseConnections bool       `json:"reuse_connections"`
	MaxInFlight      int        `json:"max_in_flight"`
	DisableAfter     Duration   `json:"disable_after" doc:"0s means never."`
	Preflight        bool       `json:"preflight"`
	ForceDestroy     bool       `json:"force_destroy"`
}

// EndpointChange is the body of PATCH /v1/endpoints/{id}. A nil or unset field is left as it is.
type EndpointChange struct {
	Name             *string              `json:"name,omitempty"`
	URL              *string              `json:"url,omitempty"`
	Description      *string              `json:"description,omitempty"`
	EventTypes       Nullable[[]string]   `json:"event_types,omitzero" doc:"Null means all. An empty list is refused."`
	Enabled          *bool                `json:"enabled,omitempty"`
	RetrySchedule    Nullable[[]Duration] `json:"retry_schedule,omitzero" doc:"Null means the platform's; empty means one attempt."`
	ReuseConnections *bool                `json:"reuse_connections,omitempty"`
	MaxInFlight      *int                 `json:"max_in_flight,omitempty"`
	DisableAfter     *Duration            `json:"disable_after,omitempty"`
	Preflight        *bool                `json:"preflight,omitempty" doc:"Take a new url only if the probe passes."`
	ForceDestroy     *bool                `json:"force_destroy,omitempty"`
}

// NewEndpoint is the body of POST /v1/endpoints. It needs Name and URL.
type NewEndpoint struct {
	SourceID string `json:"source_id"`
	Platform string `json:"platform,omitempty" doc:"When given, a source of another platform is refused."`
	Secret   Secret `json:"secret_wo,omitempty" doc:"Omitted, the gateway generates one."`
	EndpointChange
}

// EndpointQuery is the query of GET /v1/endpoints, which lists oldest first.
type EndpointQuery struct {
	Paging
	SourceID   string   `query:"source_id"`
	SourceName string   `query:"source_name" doc:"Matched in any letter case."`
	Platform   string   `query:"platform"`
	Name       string   `query:"name" doc:"Matched in any letter case."`
	IDs        []string `query:"ids" maxItems:"100" doc:"Only these, separated by commas. Those that do not exist are left out."`
	Near       string   `query:"near" doc:"One page of the endpoints created closest to this one, itself included if it exists."`
	Health     bool     `query:"health"`
}

// EndpointHealth holds the numbers of an endpoint that move by themselves.
type EndpointHealth struct {
	Pending       int       `json:"pending"`
	Failed        int       `json:"failed"`
	Resendable    int       `json:"resendable" doc:"The failed messages that a bulk resend would take; 0 while disabled."`
	Resending     int       `json:"resending" doc:"The pending messages that wait in bulk resends and replays."`
	Attempts      int       `json:"attempts_24h"`
	Errors        int       `json:"errors_24h"`
	ErrorRate     float64   `json:"error_rate_24h" doc:"From 0 to 1."`
	FailingSince  time.Time `json:"failing_since,omitzero" doc:"The start of the current unbroken run of failures."`
	LastError     string    `json:"last_error,omitempty" doc:"The latest result of that run, in words."`
	Quota         Quota     `json:"quota"`
	DeleteRefusal string    `json:"delete_refusal,omitempty" doc:"Why a delete without force_destroy would be refused."`
}

// Missed counts the stored events that a new endpoint's predecessor, or its
// source, never delivered. A replay from Since sends them.
type Missed struct {
	Events int       `json:"events"`
	Since  time.Time `json:"since"`
}

// Probe is what the gateway finds at a URL without sending a webhook: the reply
// of GET /v1/endpoints/{id}/probe and of POST /v1/probes.
type Probe struct {
	OK                   bool      `json:"ok"`
	Problem              string    `json:"problem,omitempty" doc:"Why a delivery would fail, in words."`
	Addresses            []string  `json:"addresses"`
	CertificateIssuer    string    `json:"certificate_issuer,omitempty"`
	CertificateExpiresAt time.Time `json:"certificate_expires_at,omitzero"`
	StatusCode           int       `json:"status_code,omitempty"`
	RedirectsTo          string    `json:"redirects_to,omitempty" doc:"Without its query."`
}

// ProbeRequest is the body of POST /v1/probes.
type ProbeRequest struct {
	Platform string `json:"platform"`
	URL      string `json:"url"`
}

// TestRequest is the body of POST /v1/endpoints/{id}/test, which queues a test
// message for one attempt and replies with the [Message].
type TestRequest struct {
	EventType string `json:"event_type,omitempty" doc:"payhook.test when omitted."`
}
