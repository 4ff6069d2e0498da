package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

const (
	// patience is how long a pass waits for a trial or a batch. It outlasts an
	// attempt on any platform, with room for a busy endpoint.
	patience = time.Minute
	// trialsAtOnce is high because a trial of a dead receiver is mostly waiting.
	trialsAtOnce = 64
	// reservedSingles is how many of the hour's single resends are left for people.
	reservedSingles = 10
	// maxConsidered bounds the failed messages that a pass reads to fill its batches.
	maxConsidered = 20 * api.MaxBatch
)

// resend works on every endpoint that is owed messages, and reports whether there was one.
func (p *pass) resend(ctx context.Context, endpoints []api.Endpoint) bool {
	owed := slices.DeleteFunc(slices.Clone(endpoints), func(e api.Endpoint) bool {
		return !e.Enabled || e.Health.Resendable == 0 && e.Health.Pending == e.Health.Resending
	})
	type result struct {
		finding Finding
		err     error
	}
	// One endpoint's error is no reason to stop the others.
	results, _ := mapConcurrently(ctx, owed, trialsAtOnce, func(ctx context.Context, e api.Endpoint) (result, error) {
		f := Finding{Kind: Resend, State: Done, Name: nameOf(e), ID: e.ID}
		err := p.resendTo(ctx, e, &f)
		return result{f, err}, nil
	})
	for _, r := range results {
		if r.finding.Summary != "" {
			p.add(r.finding)
		}
		// Someone else may spend the quota, or deal with the endpoint or the message, at
		// any moment. The survey that follows shows where that, or a slow batch, has left things.
		harmless := slices.ContainsFunc([]error{errNoResult, api.ErrQuotaSpent, api.ErrEndpointDisabled, api.ErrNotResendable, api.ErrNotFound},
			func(code error) bool { return errors.Is(r.err, code) })
		if !harmless {
			p.fail(r.err)
		}
	}
	return len(owed) > 0
}

// resendTo tries one message and, if that arrives, releases the others. It
// writes what it did into f, whose Summary stays empty if there is nothing to say.
func (p *pass) resendTo(ctx context.Context, e api.Endpoint, f *Finding) error {
	health, batches := e.Health, p.batchesFor(e.Health)
	failing := !health.FailingSince.IsZero()
	switch {
	case p.endpoints[e.ID].after != nil && p.endpoints[e.ID].changes("url"):
		f.State, f.Summary = Note, "Nothing is resent while its URL differs from the configuration's"
		return nil
	case failing && health.Resending > 0:
		return nil // The batch under way is trial enough.
	case !failing && batches == 0 && health.Pending == health.Resending:
		return nil // A success would release nothing.
	case health.Quota.SingleRemaining <= reservedSingles:
		f.State, f.Summary = Note, fmt.Sprintf("No message was tried: the hour's last %d single resends are left for people", reservedSingles)
		return nil
	}

	groups, err := p.candidates(ctx, e)
	trial := pickTrial(groups)
	if err != nil || trial == nil {
		return err
	}
	queued, err := p.client.ResendMessage(ctx, trial.ID, api.SingleResend{})
	if err != nil {
		return err
	}
	result, err := within(ctx, func(ctx context.Context) (api.MessageDetail, error) { return p.client.AwaitAttempt(ctx, queued) })
	switch {
	case errors.Is(err, errNoResult):
		f.Summary = "Tried one message, which had no result within " + api.Duration(patience).String()
		return nil
	case err != nil:
		return err
	case result.Status != api.Delivered:
		f.Summary, f.Details = "Tried one message, which failed; the others were not sent", []string{result.LastResult}
		return nil
	}

	f.Summary = "Tried one message, which was delivered"
	return p.release(ctx, e, batches, f)
}

// release sends what a receiver that works again is owed, and adds that to f.
func (p *pass) release(ctx context.Context, e api.Endpoint, batches int, f *Finding) error {
	due, err := p.client.RetryNow(ctx, e.ID)
	if err != nil {
		return err
	}
	if due > 0 {
		f.Summary += "; made " + count(due, "waiting message") + " due"
	}
	outcome, err := p.queue(ctx, e.ID, batches)
	if f.Count = outcome.Queued; f.Count == 0 {
		return err
	}
	f.Summary += "; queued " + count(f.Count, "failed message")
	if err != nil || time.Duration(e.Health.Resending+f.Count)*api.ResendPace > patience {
		return err
	}
	// A short batch is seen through, so that the report has its result.
	_, err = within(ctx, func(ctx context.Context) (client.Tally, error) {
		return p.client.AwaitBatches(ctx, e.ID, outcome.BatchIDs, nil)
	})
	return err
}

// batchesFor says how many bulk resends to add to an endpoint's queue. A batch
// cannot be called back, and each of its messages gets one attempt, so a watch
// queues only enough to keep the endpoint busy until it looks again. A single
// pass may be the only one for a day, and fills the queue to the hour's quota.
func (p *pass) batchesFor(health *api.EndpointHealth) int {
	wanted := api.BulkResendsPerHour * api.MaxBatch
	if p.config.Interval > 0 {
		wanted = min(wanted, max(int(2*p.config.Interval/api.ResendPace), api.MaxBatch/2))
	}
	inBatches := func(messages int) int { return (max(messages, 0) + api.MaxBatch - 1) / api.MaxBatch }
	return min(inBatches(wanted-health.Resending), inBatches(health.Resendable), health.Quota.BulkRemaining)
}

// candidates returns messages to try, in groups that are unlikely to share a
// fault: the oldest failed, the newest failed, and the newest that wait for a retry.
func (p *pass) candidates(ctx context.Context, e api.Endpoint) ([][]api.Message, error) {
	var groups [][]api.Message
	page := api.Paging{Limit: api.DefaultPageSize}
	if e.Health.Resendable > 0 {
		oldest, err := p.client.ListFailedMessages(ctx, api.FailedQuery{Paging: page, EndpointID: e.ID, Resendable: true})
		if err != nil {
			return nil, err
		}
		groups = append(groups, oldest.Items)
	}
	for _, status := range []api.Status{api.Failed, api.Pending} {
		newest, err := p.client.ListMessages(ctx, api.MessageQuery{Paging: page, EndpointID: e.ID, Status: status})
		if err != nil {
			return nil, err
		}
		groups = append(groups, slices.DeleteFunc(newest.Items, func(m api.Message) bool {
			waiting := m.Status == api.Pending && m.Attempts > 0 && m.NextAttemptAt.After(p.now)
			return m.Origin == api.FromTest || !m.Resendable && !waiting
		}))
	}
	return groups, nil
}

// pickTrial takes the group that has rested longest, and the message in it that
// has. A trial moves both to the back of the line, so messages that the
// receiver will never accept cannot keep the others from being tried.
func pickTrial(groups [][]api.Message) *api.Message {
	groups = slices.DeleteFunc(slices.Clone(groups), func(group []api.Message) bool { return len(group) == 0 })
	if len(groups) == 0 {
		return nil
	}
	group := slices.MinFunc(groups, func(a, b []api.Message) int {
		return byLastAttempt(slices.MaxFunc(a, byLastAttempt), slices.MaxFunc(b, byLastAttempt))
	})
	return new(slices.MinFunc(group, byLastAttempt))
}

func byLastAttempt(a, b api.Message) int { return a.LastAttemptAt.Compare(b.LastAttemptAt) }

var errNoResult = errors.New("no result yet")

// within cuts a wait short with errNoResult when patience runs out.
func within[T any](ctx context.Context, wait func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errNoResult)
	defer cancel()
	result, err := wait(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// queue fills batches with the failed messages that have rested longest. Taking
// the oldest would let a thousand that always fail use up every batch.
func (p *pass) queue(ctx context.Context, endpointID string, batches int) (client.Outcome, error) {
	if batches == 0 {
		return client.Outcome{}, nil
	}
	failed, _, err := client.Take(p.client.FailedMessages(ctx, api.FailedQuery{EndpointID: endpointID, Resendable: true}), maxConsidered)
	if err != nil || len(failed) == 0 {
		return client.Outcome{}, err
	}
	slices.SortStableFunc(failed, byLastAttempt)
	ids := make([]string, min(len(failed), batches*api.MaxBatch))
	for i := range ids {
		ids[i] = failed[i].ID
	}
	return p.client.Resend(ctx, endpointID, client.ResendOptions{MessageIDs: ids})
}
