package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

const (
	// recordGap is the least time between two writes of outcomes. Under load
	// it keeps their pages out of most commits.
	recordGap = 10 * time.Millisecond
	// outageWait is the time between tries at recording while the store cannot write.
	outageWait = 100 * time.Millisecond
)

// record writes outcomes until ctx ends, and then those that are left. What it
// cannot write by then is attempted again after the next start.
func (d *Dispatcher) record(ctx context.Context) {
	writing := context.WithoutCancel(ctx)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-d.wakeRecorder:
		}
		pause := recordGap
		if !d.flush(writing) {
			pause = outageWait
			d.wakeRecorder.send()
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	d.flush(writing)
}

// flush writes all that waits. In an outage it keeps it, and reports false.
func (d *Dispatcher) flush(ctx context.Context) bool {
	d.mu.Lock()
	done, unsent := d.finished, d.unsent
	d.finished, d.unsent = make([]finished, 0, len(done)), nil
	d.mu.Unlock()

	recorded := len(done) == 0 || d.write(ctx, done)
	released := true
	if len(unsent) > 0 {
		err := d.Store.Release(ctx, unsent)
		released = !errors.Is(err, store.ErrUnavailable)
		d.report(ctx, "cannot give messages back to the queue; their leases will run out", err)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if !recorded {
		d.finished, done = append(done, d.finished...), nil
	}
	if !released {
		d.unsent, unsent = append(unsent, d.unsent...), nil
	}
	for i := range done {
		if d.forget(&done[i].Job); done[i].Status == api.Pending {
			d.markDue(done[i].EndpointID, store.Retry, done[i].RetryAt)
			d.wakeScheduler.send()
		}
	}
	for i := range unsent {
		d.forget(&unsent[i])
		d.markDue(unsent[i].EndpointID, unsent[i].Queue, longAgo)
		d.wakeScheduler.send()
	}
	return recorded && released
}

// write records outcomes, and reports false in an outage. Writing one twice is harmless: its lease is gone.
func (d *Dispatcher) write(ctx context.Context, done []finished) bool {
	outcomes := make([]store.Outcome, len(done))
	for i := range done {
		f := &done[i]
		if f.Status == api.Pending && d.Store.Catalog.Endpoint(f.EndpointID).Settings.URL != f.url {
			f.RetryAt = d.Store.Now() // it was in flight when the new URL made the others due
		}
		outcomes[i] = f.Outcome
	}
	failingSince, err := d.Store.Record(ctx, outcomes)
	switch {
	case err == nil:
		d.react(ctx, done, failingSince)
	case errors.Is(err, store.ErrUnavailable):
		return false
	case len(done) == 1:
		d.Logger.Error("cannot record an attempt; it will be made again", "message", done[0].String(), "error", err)
	default:
		for one := range slices.Chunk(done, 1) {
			if !d.write(ctx, one) {
				return false
			}
		}
	}
	return true
}

// react makes the changes to endpoints that recorded outcomes call for. One
// that is lost in a crash is called for again by the next attempt.
func (d *Dispatcher) react(ctx context.Context, done []finished, failingSince map[int64]time.Time) {
	accepted := map[int64]int64{}
	for i := range done {
		f := &done[i]
		if f.acceptedKey != 0 {
			accepted[f.EndpointID] = f.acceptedKey
		}
		if f.Status == api.Delivered {
			continue
		}
		e := d.Store.Catalog.Endpoint(f.EndpointID)
		if f.Status == api.Failed {
			d.Logger.Warn("message failed", "message", f.String(), "endpoint", d.Store.Catalog.Path(e), "attempts", f.Attempts+1, "result", f.Result)
		}
		if disableReason(e, f, failingSince[e.ID]) != "" {
			d.report(ctx, "cannot disable an endpoint", d.disable(ctx, f))
		}
	}
	for id, version := range accepted {
		if d.Store.Catalog.Endpoint(id).AcceptedKey == version {
			continue
		}
		d.report(ctx, "cannot note the key that a receiver accepted", d.Store.Update(ctx, func(tx *store.Tx) error {
			e := *tx.Catalog.Endpoint(id)
			e.AcceptedKey = version
			return tx.PutEndpoint(&e)
		}))
	}
}

// disableReason says why a failure disables its endpoint, or is empty.
func disableReason(e *store.Endpoint, f *finished, failingSince time.Time) string {
	limit := e.Settings.DisableAfter
	switch {
	case !e.Active() || e.Settings.URL != f.url || f.Origin == api.FromTest:
		return ""
	case f.gone:
		return "the receiver answered " + f.Result + ", which means stop sending"
	case limit > 0 && !failingSince.IsZero() && f.At.Add(f.Duration).Sub(failingSince) >= limit.Std():
		return fmt.Sprintf("every attempt failed for %s, from %s on; the last: %s", limit, failingSince.Format(time.RFC3339), f.Result)
	default:
		return ""
	}
}

// disable looks again within the transaction, since someone may just have enabled or moved the endpoint.
func (d *Dispatcher) disable(ctx context.Context, f *finished) error {
	return d.Store.Update(ctx, func(tx *store.Tx) error {
		e := *tx.Catalog.Endpoint(f.EndpointID)
		since, _, err := tx.FailureRun(e.ID)
		reason := disableReason(&e, f, since)
		if err != nil || reason == "" {
			return err
		}
		e.Settings.Enabled, e.AutoDisabled, e.DisabledReason = false, true, reason
		if err := tx.PutEndpoint(&e); err != nil {
			return err
		}
		d.Logger.Warn("disabling an endpoint; its messages wait until it is enabled", "endpoint", tx.Catalog.Path(&e), "reason", reason)
		return tx.AuditEndpoint("endpoint.disable", &e,
			api.Change{Field: "enabled", From: "true", To: "false"}, api.Change{Field: "disabled_reason", To: reason})
	})
}
