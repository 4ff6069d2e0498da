package api

import (
	"encoding/json"
	"time"

	"terraform-provider-payhook/internal/platform"
)

// SourceQuietPeriod is how long a source must have had no event before it can
// be deleted without force_destroy.
const SourceQuietPeriod = 7 * 24 * time.Hour

// Source is one shop or project on a platform: the reply of POST /v1/sources
// and of GET and PATCH /v1/sources/{id}. Creating a source under the platform
// and name of a deleted one brings back its id and stored events, not its
// settings, secrets or endpoints.
type Source struct {
	ID        string `json:"id"`
	Platform  string `json:"platform"`
	Name      string `json:"name"`
	IngestURL string `json:"ingest_url"`
	SourceSettings
	Secret        SecretInfo    `json:"secret"`
	APIKeyVersion int64         `json:"api_key_version" doc:"Rises with each new API key; 0 when there is none."`
	CreatedAt     time.Time     `json:"created_at"`
	Deleted       bool          `json:"deleted,omitempty" doc:"Only in a list asked for with deleted=true."`
	Health        *SourceHealth `json:"health,omitempty" doc:"Only when asked for with health=true."`
}

// SourceSettings is what can be changed on a source, secrets aside.
type SourceSettings struct {
	Description       string           `json:"description"`
	Overlap           Duration         `json:"overlap"`
	ExpectEventWithin Duration         `json:"expect_event_within" doc:"0s when silence is no fault."`
	ForceDestroy      bool             `json:"force_destroy"`
	Signature         *platform.Layout `json:"signature,omitempty"`
	ProjectID         string           `json:"project_id,omitempty"`
	BackfillSince     time.Time        `json:"backfill_since,omitzero" doc:"Absent means the source's creation."`
}

// SourceChange is the body of PATCH /v1/sources/{id}. A nil field is left as it is.
type SourceChange struct {
	Description       *string              `json:"description,omitempty"`
	Overlap           *Duration            `json:"overlap,omitempty" doc:"How long a replaced secret is still accepted. 0s revokes every earlier one."`
	ExpectEventWithin *Duration            `json:"expect_event_within,omitempty"`
	ForceDestroy      *bool                `json:"force_destroy,omitempty"`
	Signature         *platform.Layout     `json:"signature,omitempty"`
	ProjectID         *string              `json:"project_id,omitempty"`
	BackfillSince     Nullable[*time.Time] `json:"backfill_since,omitzero"`
	Secret            Secret               `json:"secret_wo,omitempty" doc:"What the platform signs with. The current secret again changes nothing."`
	APIKey            *Secret              `json:"api_key_wo,omitempty" doc:"Turns backfill on, and needs project_id. Empty removes the key."`
}

// NewSource is the body of POST /v1/sources.
type NewSource struct {
	Platform string `json:"platform"`
	Name     string `json:"name"`
	SourceChange
}

// SourceQuery is the query of GET /v1/sources, which lists oldest first.
type SourceQuery struct {
	Paging
	Platform string `query:"platform"`
	Name     string `query:"name" doc:"Matched in any letter case."`
	Health   bool   `query:"health"`
	Deleted  bool   `query:"deleted" doc:"Also list deleted sources that still hold unrouted events."`
}

// SourceHealth is the platform's side of a source, which no plan can see.
type SourceHealth struct {
	LastEventAt    time.Time       `json:"last_event_at,omitzero"`
	Silent         bool            `json:"silent" doc:"No event for longer than expect_event_within."`
	Refused        int             `json:"refused_signatures" doc:"Requests refused in the last 24 hours."`
	Refusals       []Refusal       `json:"refusals" nullable:"false" doc:"The same by reason, latest first."`
	Unrouted       int             `json:"unrouted_events" doc:"Stored events that no endpoint has received or is going to."`
	OldestUnrouted time.Time       `json:"oldest_unrouted_at,omitzero"`
	Filtered       map[string]int  `json:"filtered_events" doc:"Events of the last 90 days that every endpoint's event_types left out, by type."`
	Backfill       *BackfillHealth `json:"backfill,omitempty" doc:"Only with an API key."`
	DeleteRefusal  string          `json:"delete_refusal,omitempty" doc:"Why a delete without force_destroy would be refused."`
}

// Refusal counts the requests that ingest turned away for one reason.
type Refusal struct {
	Reason string    `json:"reason"`
	Detail string    `json:"detail" doc:"The latest one in words, with the signature block that would match, if any."`
	Count  int       `json:"count"`
	LastAt time.Time `json:"last_at"`
}

// BackfillHealth is the state of the poll for missed payments.
type BackfillHealth struct {
	LastSweepAt time.Time `json:"last_sweep_at,omitzero" doc:"The end of the last sweep that succeeded."`
	Error       string    `json:"error,omitempty" doc:"Why the latest sweep failed, such as a refused key."`
	Waiting     int       `json:"waiting" doc:"Paid invoices still within the grace for their real webhook."`
	Recovered   int       `json:"recovered" doc:"Payments delivered by backfill."`
}

// Publication is the body of POST /v1/sources/{id}/events.
type Publication struct {
	Type      string          `json:"type,omitempty" doc:"Required on a platform with event types."`
	Data      json.RawMessage `json:"data" doc:"bank: the envelope's data. bitsby: the whole body."`
	Timestamp time.Time       `json:"timestamp,omitzero" doc:"bank: when it happened. A past time leaves out endpoints made since."`
}

// Receipt is the reply to a publication.
type Receipt struct {
	EventID   string `json:"event_id"`
	WebhookID string `json:"webhook_id,omitempty"`
	Duplicate bool   `json:"duplicate" doc:"The event was already stored, and is not delivered again."`
	Messages  int    `json:"messages"`
}

// Event is a stored event without its body: an item of
// GET /v1/sources/{id}/unrouted, which takes [Paging] and lists oldest first.
type Event struct {
	ID         string    `json:"id"`
	WebhookID  string    `json:"webhook_id,omitempty"`
	Reference  string    `json:"reference,omitempty" doc:"The transaction or invoice id."`
	EventType  string    `json:"event_type,omitempty"`
	ReceivedAt time.Time `json:"received_at"`
}

// Dismissal is the body of POST /v1/sources/{id}/dismiss, which gives up on
// unrouted events and replies with a [Count]. It takes one of its fields.
type Dismissal struct {
	EventIDs []string  `json:"event_ids,omitempty" maxItems:"1000"`
	Before   time.Time `json:"before,omitzero" doc:"Every unrouted event received before this time."`
}
