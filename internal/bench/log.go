package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

const (
	smallLog, largeLog = 50_000, 5_000_000
	failedInLog        = 1_000
	logGrowthTarget    = 2
)

const failedConfig = `
data "payhook_failed_messages" "all" {
  endpoint_id = %q
  limit       = %d
  lifecycle {
    postcondition {
      condition     = length(self.ids) == %[2]d
      error_message = "Some failed messages are missing."
    }
  }
}`

func (b *bench) largeLog(ctx context.Context) error {
	small, large := b.sized(smallLog), b.sized(largeLog)
	failed := max(api.BulkResendsPerHour, min(failedInLog, small/2))
	var steps [2][]step
	for i, messages := range []int{small, large} {
		g, err := b.serveSeed(ctx, seed{sources: 1, messages: messages, age: 2 * day, ids: b.ids, failed: failed, once: true}, fmt.Sprint("log-", messages))
		if err != nil {
			return err
		}
		if steps[i], err = b.logSteps(ctx, g, failed); err != nil {
			return err
		}
	}
	for i, s := range steps[0] {
		err := b.compareSizes(count(large)+" messages: "+s.work, "with "+count(small), logGrowthTarget, s.runs, [2]func() error{s.run, steps[1][i].run})
		if err != nil {
			return err
		}
	}
	return nil
}

// logSteps lists what users ask of the gateway's one endpoint. The last step uses up its failed messages.
func (b *bench) logSteps(ctx context.Context, g *rig.Gateway, want int) ([]step, error) {
	endpoint, err := g.API.FindEndpoint(ctx, shop(0)+"/"+shop(0), "")
	if err != nil {
		return nil, err
	}
	failed, err := client.Collect(g.API.FailedMessages(ctx, api.FailedQuery{EndpointID: endpoint.ID}))
	if err != nil || len(failed) != want {
		return nil, errors.Join(err, fmt.Errorf("the seed has %d failed messages, not %d", len(failed), want))
	}
	w, err := b.workspace(ctx, g.URL, fmt.Sprintf(failedConfig, endpoint.ID, want))
	if err != nil {
		return nil, err
	}
	page, err := signIn(ctx, g)
	if err != nil {
		return nil, err
	}
	middle := failed[want/2]
	resend := func(batch api.BulkResend, want int) error {
		result, err := g.API.ResendBatch(ctx, endpoint.ID, batch)
		if err == nil && result.Queued != want {
			err = fmt.Errorf("%d messages were queued, not %d", result.Queued, want)
		}
		return err
	}
	const quick = 15
	share := want / api.BulkResendsPerHour
	return []step{
		{"plan with the failed-messages data source", 5, w.succeeds("plan")},
		{"`payhook status`", quick, command(ctx, g, exitSomethingOff, "status")},
		{"a page of `/v1/messages`, halfway down", quick, func() error {
			_, err := g.API.ListMessages(ctx, api.MessageQuery{EndpointID: endpoint.ID, Paging: api.Paging{Cursor: middle.ID}})
			return err
		}},
		{"the endpoints page", quick, page("")},
		{"an endpoint's page", quick, page("endpoints/" + endpoint.ID)},
		{"an endpoint's page, halfway down", quick, page("endpoints/" + endpoint.ID + "?cursor=" + middle.ID)},
		{"an endpoint's page, failed only", quick, page("endpoints/" + endpoint.ID + "?status=failed")},
		{"the messages page", quick, page("messages")},
		{"the messages page, failed only", quick, page("messages?status=failed")},
		{"the messages page, by type, halfway down", quick, page("messages?type=" + platform.SampleEventType + "&cursor=" + middle.ID)},
		{"the messages page, by time", quick, page("messages?until=" + middle.ReceivedAt.Add(time.Minute).Format("2006-01-02T15:04"))},
		{"the messages page, by transaction id", quick, page("messages?q=" + middle.Reference)},
		{"a message's page", quick, page("messages/" + middle.ID)},
		{"the sources page", quick, page("sources")},
		{"a source's page", quick, page("sources/" + endpoint.SourceID)},
		{"dry run of a bulk resend of " + count(want), quick, func() error { return resend(api.BulkResend{DryRun: true}, want) }},
		{"queueing a bulk resend of " + count(share), api.BulkResendsPerHour, func() error {
			var batch api.BulkResend
			for _, m := range failed[:share] {
				batch.MessageIDs = append(batch.MessageIDs, m.ID)
			}
			failed = failed[share:]
			return resend(batch, share)
		}},
	}, nil
}

// signIn opens a session on the delivery log. page returns a fetch of one path, which must not be redirected.
func signIn(ctx context.Context, g *rig.Gateway) (page func(path string) func() error, _ error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	browser := &http.Client{Jar: jar, Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	fetch := func(method, path string, form url.Values, want int) error {
		req, err := http.NewRequestWithContext(ctx, method, g.URL+"/log/"+path, strings.NewReader(form.Encode()))
		if err != nil {
			return err
		}
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		resp, err := browser.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != want {
			return fmt.Errorf("%s answered %s", req.URL, resp.Status)
		}
		_, err = io.Copy(io.Discard, resp.Body)
		return err
	}
	page = func(path string) func() error {
		return func() error { return fetch(http.MethodGet, path, nil, http.StatusOK) }
	}
	return page, fetch(http.MethodPost, "sign-in", url.Values{"token": {string(adminToken)}}, http.StatusSeeOther)
}
