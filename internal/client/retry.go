package client

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"terraform-provider-payhook/internal/api"
)

const (
	firstBackoff = 200 * time.Millisecond
	// maxFaults rides out a restart of about three seconds, and no more: a
	// gateway that is down must not hold up a plan.
	maxFaults   = 4
	maxTimeouts = 1
	// A rate limit is waited out for longer, since it lets everyone through in the end.
	maxThrottledTime = 5 * time.Minute
	maxThrottledWait = time.Minute
	// maxFaultWait is the longest Retry-After obeyed after a 5xx or a spent quota.
	maxFaultWait  = 5 * time.Second
	maxReplyBytes = 64 << 20
)

// exchange is the retry policy of one request, and what its attempts have met.
type exchange struct {
	client  *Client
	request request
	started time.Time

	faults, timeouts, throttles int

	// The outcome of the latest attempt, and the pause before the next.
	body []byte
	err  error
	wait time.Duration
}

func (x *exchange) run(httpClient *http.Client, req *retryablehttp.Request) ([]byte, error) {
	retrying := retryablehttp.Client{
		HTTPClient: httpClient,
		RetryMax:   math.MaxInt,
		CheckRetry: x.check,
		Backoff:    func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return x.wait },
		// Without this the library drops the last reply.
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	resp, err := retrying.Do(req)
	if resp != nil {
		_ = resp.Body.Close()
	}
	if stopped := req.Context().Err(); stopped != nil && (err != nil || x.err != nil) {
		return nil, stopped
	}
	return x.body, x.err
}

// check reads a whole reply, so that one cut short is retried like one that
// never came, and decides whether to try again.
func (x *exchange) check(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if err == nil {
		x.body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	}
	if err != nil {
		x.err = x.client.explainTransport(err)
		return ctx.Err() == nil && errors.Is(x.err, ErrUnreachable) && x.afterFault(err, 0), nil
	}
	x.err = x.client.explainReply(x.request, resp, x.body)
	asked := api.RetryAfter(resp.Header)
	switch {
	case x.err == nil || errors.Is(x.err, ErrOldGateway):
		return false, nil
	case resp.StatusCode == http.StatusTooManyRequests:
		return x.afterThrottle(asked), nil
	case resp.StatusCode >= http.StatusInternalServerError && resp.StatusCode != http.StatusNotImplemented:
		return x.afterFault(nil, asked), nil
	default:
		return false, nil
	}
}

func (x *exchange) afterFault(cause error, asked time.Duration) bool {
	if netErr, ok := errors.AsType[net.Error](cause); ok && netErr.Timeout() {
		x.timeouts++
	}
	x.wait = max(asked, x.backoff(x.faults))
	x.faults++
	return x.faults <= maxFaults && x.timeouts <= maxTimeouts && asked <= maxFaultWait
}

func (x *exchange) afterThrottle(asked time.Duration) bool {
	if errors.Is(x.err, api.ErrQuotaSpent) {
		return asked > 0 && x.afterFault(nil, asked)
	}
	// The backoff comes on top, or all who were refused would return together.
	x.wait = asked + x.backoff(x.throttles)
	x.throttles++
	return asked <= maxThrottledWait && time.Since(x.started) < maxThrottledTime
}

// backoff doubles three times, and varies by a quarter either way.
func (x *exchange) backoff(earlier int) time.Duration {
	step := x.client.backoff << min(earlier, 3)
	return step*3/4 + rand.N(step/2) //nolint:gosec // Jitter needs no secrecy.
}
