package api

import "time"

// Status is the state of a message.
type Status string

// The states of a message.
const (
	Pending   Status = "pending"
	Delivered Status = "delivered"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Statuses lists every state.
var Statuses = []Status{Pending, Delivered, Failed, Cancelled}

// Message is one event for one endpoint. It holds no payload: that is the
// reply, as raw bytes, of GET /v1/messages/{id}/body.
//
// POST /v1/messages/{id}/dismiss cancels a pending or failed one and replies
// with it. POST /v1/endpoints/{id}/retry-now makes those that wait for a retry
// due and replies with a [Count]. Neither takes a body.
type Message struct {
	ID             string    `json:"id"`
	EventID        string    `json:"event_id"`
	EndpointID     string    `json:"endpoint_id"`
	SourceID       string    `json:"source_id"`
	Endpoint       string    `json:"endpoint" doc:"source-name/endpoint-name, also of a deleted endpoint."`
	WebhookID      string    `json:"webhook_id" doc:"Empty on a platform whose events have no id."`
	Reference      string    `json:"reference" doc:"The transaction or invoice id, when the body has one."`
	EventType      string    `json:"event_type"`
	Origin         Origin    `json:"origin"`
	Status         Status    `json:"status"`
	Attempts       int       `json:"attempts"`
	LastStatusCode int       `json:"last_status_code,omitempty"`
	LastResult     string    `json:"last_result,omitempty"`
	ReceivedAt     time.Time `json:"received_at"`
	LastAttemptAt  time.Time `json:"last_attempt_at,omitzero"`
	NextAttemptAt  time.Time `json:"next_attempt_at,omitzero" doc:"Absent during an attempt and in a paced resend."`
	FinishedAt     time.Time `json:"finished_at,omitzero" doc:"When it was delivered, failed or was cancelled."`
	Resendable     bool      `json:"resendable" doc:"A bulk resend would take it now."`
}

// Origin is the way an event came in.
type Origin string

// The ways in.
const (
	FromWebhook  Origin = "webhook"
	FromPublish  Origin = "publish"
	FromBackfill Origin = "backfill"
	FromTest     Origin = "test"
)

// MessageDetail is the reply of GET /v1/messages/{id}.
type MessageDetail struct {
	Message
	AttemptLog []Attempt `json:"attempt_log" nullable:"false" doc:"Oldest first; kept 30 days."`
}

// Attempt is one try at delivering a message.
type Attempt struct {
	Number     int       `json:"number"`
	At         time.Time `json:"at"`
	DurationMS int64     `json:"duration_ms"`
	StatusCode int       `json:"status_code,omitempty"`
	Result     string    `json:"result"`
}

// MessageQuery is the query of GET /v1/messages, which lists newest first.
type MessageQuery struct {
	Paging
	EndpointID string    `query:"endpoint_id"`
	SourceID   string    `query:"source_id"`
	Status     Status    `query:"status"`
	EventType  string    `query:"event_type" doc:"Matched in any letter case."`
	Since      time.Time `query:"since" doc:"Received at or after."`
	Until      time.Time `query:"until" doc:"Received before."`
	Search     string    `query:"search" doc:"A whole message, event, webhook, transaction or invoice id."`
}

// FailedQuery is the query of GET /v1/failed-messages. It needs EndpointID or SourceID.
type FailedQuery struct {
	Paging
	EndpointID string    `query:"endpoint_id"`
	SourceID   string    `query:"source_id"`
	Since      time.Time `query:"since" doc:"Failed at or after."`
	Resendable bool      `query:"resendable" doc:"Only those that a bulk resend would take now."`
}

// FailedPage is a page of failed messages, oldest first. Test messages and
// those of deleted endpoints are not among them.
type FailedPage struct {
	Page[Message]
	Total int    `json:"total" doc:"How many match; counted for the first page only."`
	Quota *Quota `json:"quota,omitempty" doc:"Only when asked by endpoint_id."`
}
