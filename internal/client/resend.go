package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
)

// ResendOptions narrows a [Client.Resend].
type ResendOptions struct {
	// MessageIDs are the messages to resend: nil means all, and empty none.
	// Those that are not resendable now are skipped.
	MessageIDs []string
	// Since leaves out messages that failed earlier. It applies only without MessageIDs.
	Since time.Time
	// DryRun works the outcome out, queues nothing and uses no quota.
	DryRun bool
	// Progress, if not nil, is called with the outcome so far after each batch is queued.
	Progress func(Outcome)
}

// ReplayOptions says what a [Client.Replay] sends.
type ReplayOptions struct {
	Since time.Time
	// DryRun and Progress are as in [ResendOptions].
	DryRun   bool
	Progress func(Outcome)
}

// Outcome is what a resend or a replay queued, or in a dry run would queue.
// Beside an error, it is what was queued before that.
type Outcome struct {
	Queued int `json:"queued"`
	// Skipped counts listed messages that were not resendable.
	Skipped int `json:"skipped"`
	// Remaining counts what the hour's quota had no room for.
	Remaining int `json:"remaining"`
	// RetryAt is when quota returns. It is zero when nothing remains, and in a
	// dry run that found quota left.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// FinishesAt is about when the last queued message will have been tried.
	FinishesAt time.Time `json:"finishes_at,omitzero"`
	BatchIDs   []string  `json:"batch_ids,omitempty"`
	Quota      api.Quota `json:"quota"`
}

// Resend queues an endpoint's failed messages, oldest first, in as many batches
// as the hour's quota allows. Spent quota is no error: see Remaining and RetryAt.
// A disabled endpoint has nothing to resend. A message of another endpoint is
// refused before anything is queued.
//
// The messages are chosen before the first batch, so one that fails again at
// once is not queued a second time.
func (c *Client) Resend(ctx context.Context, endpointID string, options ResendOptions) (Outcome, error) {
	var ids []string
	var outcome Outcome
	var err error
	if options.MessageIDs == nil {
		ids, outcome, err = c.chooseAll(ctx, endpointID, options)
	} else {
		ids, outcome, err = c.chooseListed(ctx, endpointID, options.MessageIDs)
	}
	if err != nil {
		return Outcome{}, err
	}
	if options.DryRun {
		return outcome.rehearsed(), nil
	}
	unlisted := max(0, outcome.Remaining-len(ids))
	return outcome.queue(options.Progress, func() (api.BatchResult, bool, error) {
		batch := ids[:min(len(ids), api.MaxBatch)]
		ids = ids[len(batch):]
		result, err := c.ResendBatch(ctx, endpointID, api.BulkResend{MessageIDs: append([]string{}, batch...)})
		result.Remaining = len(ids) + unlisted
		return result, len(ids) > 0, err
	})
}

// chooseAll counts an endpoint's resendable messages, and lists as many as the quota can take.
func (c *Client) chooseAll(ctx context.Context, endpointID string, options ResendOptions) ([]string, Outcome, error) {
	query := api.FailedQuery{EndpointID: endpointID, Since: options.Since, Resendable: true, Paging: api.Paging{Limit: api.MaxPageSize}}
	if options.DryRun {
		query.Limit = 1
	}
	var ids []string
	var outcome Outcome
	for {
		page, err := c.ListFailedMessages(ctx, query)
		if err != nil {
			return nil, outcome, err
		}
		if query.Cursor == "" && page.Quota != nil {
			outcome = Outcome{Remaining: page.Total, Quota: *page.Quota}
		}
		for _, message := range page.Items {
			ids = append(ids, message.ID)
		}
		if page.NextCursor == "" {
			ids = distinct(ids)
			outcome.Remaining = len(ids)
			return ids, outcome, nil
		}
		if options.DryRun || len(ids) >= outcome.Quota.BulkRemaining*api.MaxBatch {
			return distinct(ids), outcome, nil
		}
		query.Cursor = page.NextCursor
	}
}

// chooseListed has the gateway vet the listed messages in dry runs, and drops
// the stale ones, which would take up room in batches and so waste quota.
func (c *Client) chooseListed(ctx context.Context, endpointID string, listed []string) ([]string, Outcome, error) {
	listed = distinct(listed)
	var outcome Outcome
	for batch := range slices.Chunk(listed, api.MaxBatch) {
		result, err := c.ResendBatch(ctx, endpointID, api.BulkResend{MessageIDs: batch, DryRun: true})
		if errors.Is(err, api.ErrEndpointDisabled) {
			return nil, Outcome{Skipped: len(listed)}, nil
		}
		if err != nil {
			return nil, outcome, err
		}
		outcome.Remaining += result.Queued
		outcome.Quota = result.Quota
	}
	outcome.Skipped = len(listed) - outcome.Remaining
	if outcome.Skipped == 0 || outcome.Remaining == 0 {
		return listed, outcome, nil
	}
	wanted := make(map[string]bool, len(listed))
	for _, id := range listed {
		wanted[id] = true
	}
	var ids []string
	for message, err := range c.FailedMessages(ctx, api.FailedQuery{EndpointID: endpointID, Resendable: true}) {
		if err != nil {
			return nil, outcome, err
		}
		if wanted[message.ID] {
			delete(wanted, message.ID)
			if ids = append(ids, message.ID); len(ids) == outcome.Remaining {
				break
			}
		}
	}
	outcome.Remaining, outcome.Skipped = len(ids), len(listed)-len(ids)
	return ids, outcome, nil
}

// Replay queues the source's events since a time that the endpoint has not
// received, under the same quota as [Client.Resend].
func (c *Client) Replay(ctx context.Context, endpointID string, options ReplayOptions) (Outcome, error) {
	trial, err := c.ReplayBatch(ctx, endpointID, api.Replay{Since: options.Since, DryRun: true})
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Remaining: trial.Queued + trial.Remaining, Quota: trial.Quota}
	if options.DryRun {
		return outcome.rehearsed(), nil
	}
	cursor, left := "", outcome.Remaining
	return outcome.queue(options.Progress, func() (api.BatchResult, bool, error) {
		result, err := c.ReplayBatch(ctx, endpointID, api.Replay{Since: options.Since, Cursor: cursor})
		// Only the dry run counts, and events may have come since.
		if cursor, left = result.NextCursor, left-result.Queued; cursor != "" {
			result.Remaining = max(left, 1)
		}
		return result, cursor != "", err
	})
}

// queue sends batches until nothing remains or the quota is spent. It watches
// the quota, so it meets a 429 only when another caller took the last of it.
func (o Outcome) queue(progress func(Outcome), next func() (result api.BatchResult, more bool, err error)) (Outcome, error) {
	for o.Remaining > 0 && o.Quota.BulkRemaining > 0 {
		result, more, err := next()
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.ErrQuotaSpent {
			o.Quota.BulkRemaining, o.Quota.BulkRetryAt = 0, problem.RetryAt
			break
		}
		if err != nil {
			return o, err
		}
		o.Queued += result.Queued
		o.Skipped += result.Skipped
		o.Remaining, o.Quota = result.Remaining, result.Quota
		if result.Queued > 0 {
			o.FinishesAt = result.FinishesAt
			o.BatchIDs = append(o.BatchIDs, result.BatchID)
			if progress != nil {
				progress(o)
			}
		}
		if !more {
			break
		}
	}
	if o.Remaining > 0 {
		o.RetryAt = o.Quota.BulkRetryAt
	}
	return o, nil
}

// rehearsed is what queue would make of o.
func (o Outcome) rehearsed() Outcome {
	o.Queued = min(o.Remaining, o.Quota.BulkRemaining*api.MaxBatch)
	if o.Remaining -= o.Queued; o.Remaining > 0 {
		o.RetryAt = o.Quota.BulkRetryAt
	}
	return o
}

// distinct returns the first of each id, in order.
func distinct(ids []string) []string {
	seen := make(map[string]bool, len(ids))
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		again := seen[id]
		seen[id] = true
		return again
	})
}
