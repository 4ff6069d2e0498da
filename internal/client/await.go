package client

import (
	"context"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
)

// AwaitAttempt waits for the attempt that [Client.ResendMessage] or
// [Client.SendTest] queued, given their reply, and returns the message after it.
// Only ctx limits the wait.
func (c *Client) AwaitAttempt(ctx context.Context, queued api.Message) (api.MessageDetail, error) {
	var message api.MessageDetail
	err := poll(ctx, func() (done bool, err error) {
		message, err = c.Message(ctx, queued.ID)
		return message.Status != api.Pending || message.Attempts > queued.Attempts, err
	})
	return message, err
}

// Tally is how far some batches have come.
type Tally struct {
	Waiting   int `json:"waiting"`
	Delivered int `json:"delivered"`
	// Failed counts the messages that failed again or were cancelled.
	Failed int `json:"failed"`
	// Ahead counts the messages of other batches that go first.
	Ahead int `json:"-"`
}

// AwaitBatches waits until every message of the batches has had its attempt,
// calling progress, if not nil, about once a second. It ends with
// [api.ErrEndpointDisabled] if the endpoint is disabled while some still wait.
func (c *Client) AwaitBatches(ctx context.Context, endpointID string, batchIDs []string, progress func(Tally)) (Tally, error) {
	var tally Tally
	err := poll(ctx, func() (bool, error) {
		batches, err := c.Batches(ctx, endpointID)
		if err != nil {
			return false, err
		}
		before := tally
		tally = tallyOf(batches, batchIDs)
		if progress != nil {
			progress(tally)
		}
		if tally.Waiting == 0 || tally != before {
			return tally.Waiting == 0, nil
		}
		endpoint, err := c.Endpoint(ctx, endpointID)
		if err == nil && !endpoint.Enabled {
			err = api.Errorf(api.ErrEndpointDisabled, "%s/%s was disabled (%s) with %d still to send: they go out when it is enabled",
				endpoint.SourceName, endpoint.Name, endpoint.DisabledReason, tally.Waiting)
		}
		return false, err
	})
	return tally, err
}

func tallyOf(newestFirst []api.Batch, ids []string) Tally {
	var tally Tally
	for _, batch := range newestFirst {
		if slices.Contains(ids, batch.ID) {
			tally.Waiting += batch.Waiting
			tally.Delivered += batch.Delivered
			tally.Failed += batch.Failed
		} else if tally.Waiting > 0 {
			tally.Ahead += batch.Waiting
		}
	}
	return tally
}

// poll calls check until it is done or fails: often at first, then once a second.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
