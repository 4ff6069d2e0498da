package api

import "time"

// The resend rules. They are the bank platform's, and hold for every platform.
const (
	ResendWindow         = 30 * 24 * time.Hour
	ResendPace           = time.Second
	MaxBatch             = 1000
	BulkResendsPerHour   = 5
	SingleResendsPerHour = 60
)

// Quota is what is left of an endpoint's resends in the sliding hour.
type Quota struct {
	BulkRemaining   int       `json:"bulk_remaining"`
	BulkRetryAt     time.Time `json:"bulk_retry_at,omitzero" doc:"When the next one returns, if none is left."`
	SingleRemaining int       `json:"single_remaining"`
	SingleRetryAt   time.Time `json:"single_retry_at,omitzero"`
}

// SingleResend is the optional body of POST /v1/messages/{id}/resend, which
// queues one attempt at once and replies with the queued [Message]. For a
// message that waits for a retry, the attempt is an extra one: it uses up no
// step of the schedule.
type SingleResend struct {
	EndpointID string `json:"endpoint_id,omitempty" doc:"Send to this endpoint of the same source instead."`
	Force      bool   `json:"force,omitempty" doc:"Send even if that endpoint has already received it."`
}

// BulkResend is the optional body of POST /v1/endpoints/{id}/resends.
type BulkResend struct {
	MessageIDs []string `json:"message_ids,omitzero" maxItems:"1000" doc:"Omitted means the oldest 1,000; empty means none. Those no longer resendable are skipped."`
	DryRun     bool     `json:"dry_run,omitempty"`
}

// Replay is the body of POST /v1/endpoints/{id}/replays, a bulk resend of the
// source's events that the endpoint has not received and is not about to.
type Replay struct {
	Since  time.Time `json:"since"`
	Cursor string    `json:"cursor,omitempty" doc:"The next_cursor of the previous batch."`
	DryRun bool      `json:"dry_run,omitempty"`
}

// BatchResult is the reply to a bulk resend or a replay. One with nothing to
// send, and a dry run, use no quota and are never refused for lack of it.
type BatchResult struct {
	BatchID    string    `json:"batch_id,omitempty"`
	Queued     int       `json:"queued" doc:"In a dry run, how many would be."`
	Skipped    int       `json:"skipped" doc:"Listed messages that are not resendable now."`
	Remaining  int       `json:"remaining" doc:"What is left for further batches; 0 when message_ids was given. A replay counts it only in a dry run."`
	NextCursor string    `json:"next_cursor,omitempty" doc:"Continues a replay that has more to send."`
	FinishesAt time.Time `json:"finishes_at,omitzero" doc:"About when the endpoint's queued batches end."`
	Quota      Quota     `json:"quota"`
}

// Batch is the progress of a bulk resend or replay: an item of
// GET /v1/endpoints/{id}/resends, which lists the latest 100, newest first.
type Batch struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind" enum:"resend,replay"`
	CreatedAt time.Time `json:"created_at"`
	Total     int       `json:"total"`
	Waiting   int       `json:"waiting"`
	Delivered int       `json:"delivered"`
	Failed    int       `json:"failed" doc:"Failed again, or cancelled."`
}
