package deliver

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store"
)

// BackfillHeader marks a body that was rebuilt from the platform's API.
const BackfillHeader = "X-Payhook-Backfill"

const (
	// attemptLimit bounds an attempt that tries several keys.
	attemptLimit = 30 * time.Second
	// leaseNeeded is the least that must be left of a lease for an attempt to start.
	leaseNeeded = attemptLimit + 3*time.Second
)

var (
	contentType = []string{"application/json"}
	userAgent   = []string{"Payhook/" + api.Release}
)

// finished is an outcome, and what it says about its endpoint.
type finished struct {
	store.Outcome
	// url is where the attempt went; the endpoint's may have changed since.
	url  string
	gone bool
	// acceptedKey is the version of the one key that signed a delivered message, or 0.
	acceptedKey int64
}

// attempt sends a message with its endpoint's settings and keys as they are
// now. It reports false if the message is to go back to the queue untried.
func (d *Dispatcher) attempt(ctx context.Context, job store.Job) (finished, bool) {
	now, began := d.Store.Now(), time.Now()
	f := finished{Outcome: store.Outcome{Job: job, At: now}}
	e := d.Store.Catalog.Endpoint(job.EndpointID)
	if !e.Active() || !d.Store.Writable() || job.Lease.Sub(now) < leaseNeeded {
		return f, false
	}
	source := d.Store.Catalog.Source(e.SourceID)
	p := source.Platform

	var result egress.Result
	if keys := e.Keys.Live(now); p.SignsWithAllKeys {
		result = d.send(ctx, source, e, &job, keys)
	} else {
		result, f.acceptedKey = d.sendWithEachKey(ctx, source, e, &job, keys)
	}
	if result.StatusCode == 0 && ctx.Err() != nil {
		return f, false
	}

	f.Body, f.url = nil, e.Settings.URL
	f.Duration, f.StatusCode, f.Result = time.Since(began), result.StatusCode, result.Words
	f.gone = p.GoneDisables && result.StatusCode == http.StatusGone && job.Origin != api.FromTest
	f.Status = api.Failed
	switch wait, more := scheduledWait(source, e, job.Step); {
	case result.OK():
		f.Status = api.Delivered
	case !job.ResumeAt.IsZero():
		f.Status, f.RetryAt = api.Pending, job.ResumeAt
	case more && (job.Queue == store.Fresh || job.Queue == store.Retry):
		f.Step++
		f.Status = api.Pending
		f.RetryAt = now.Add(f.Duration + p.RetryWait(wait, result.RetryAfter, rand.Float64())) //nolint:gosec // jitter
	}
	if d.Observe != nil {
		d.Observe(p, result.OK(), f.Duration)
	}
	return f, true
}

// scheduledWait is the wait after a step of the endpoint's schedule, if there is one more.
func scheduledWait(source *store.Source, e *store.Endpoint, step int) (time.Duration, bool) {
	own, platform := e.Settings.RetrySchedule, source.Platform.Schedule
	switch {
	case step < len(own):
		return own[step].Std(), true
	case own == nil && step < len(platform):
		return platform[step], true
	default:
		return 0, false
	}
}

func (d *Dispatcher) send(ctx context.Context, source *store.Source, e *store.Endpoint, job *store.Job, keys []keyring.Entry) egress.Result {
	p := source.Platform
	header := http.Header{"Content-Type": contentType, "User-Agent": userAgent}
	if job.Origin == api.FromBackfill {
		header.Set(BackfillHeader, "true")
	}
	p.Sign(header, keyring.Keys(keys), source.Layout(), job.WebhookID, job.Body, d.Store.Now())
	return d.Sender.Send(ctx, egress.Request{
		URL: e.Settings.URL, Header: header, Body: job.Body, Reuse: e.Settings.ReuseConnections,
		ConnectTimeout: p.ConnectTimeout, Timeout: p.Timeout,
	})
}

// sendWithEachKey serves a platform whose request has room for one signature.
// It starts with the key that the receiver last accepted, and goes on to the
// others for as long as the receiver answers with an error.
func (d *Dispatcher) sendWithEachKey(ctx context.Context, source *store.Source, e *store.Endpoint, job *store.Job, keys []keyring.Entry) (result egress.Result, accepted int64) {
	if i := slices.IndexFunc(keys, func(k keyring.Entry) bool { return k.Version == e.AcceptedKey }); i > 0 {
		keys = slices.Concat(keys[i:i+1], keys[:i], keys[i+1:])
	}
	if len(keys) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, attemptLimit)
		defer cancel()
	}
	for i := range keys {
		reply := d.send(ctx, source, e, job, keys[i:i+1])
		if reply.OK() {
			return reply, keys[i].Version
		}
		// The answer to the right key says more than the refusal of a wrong one.
		if i == 0 || result.StatusCode == http.StatusUnauthorized || result.StatusCode == http.StatusForbidden {
			result = reply
		}
		if reply.StatusCode < http.StatusBadRequest {
			break
		}
	}
	return result, 0
}
