package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

var batchRules = fmt.Sprintf(`Each gets one attempt, at about one a second, in batches of up to %s; an endpoint takes %d batches an hour.
The gateway goes on sending if you stop waiting.`, number(api.MaxBatch), api.BulkResendsPerHour)

func resendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resend ENDPOINT", Short: "Resend an endpoint's failed messages",
		Long:    "Resend an endpoint's failed messages of the last 30 days, oldest first.\n" + batchRules,
		Example: "  payhook resend shop/orders --dry-run\n  payhook resend shop/orders --since 2d",
	}
	var since time.Time
	cmd.Flags().Var((*timeFlag)(&since), "since", `only those that failed since, such as "2h" or "2027-01-31"`)
	return batchCommand(cmd, func(ctx context.Context, c *client.Client, e api.Endpoint, dryRun bool) (client.Outcome, error) {
		if !e.Enabled {
			return client.Outcome{}, fmt.Errorf("%s is disabled (%s): enable it first", endpointPath(e), e.DisabledReason)
		}
		return c.Resend(ctx, e.ID, client.ResendOptions{Since: since, DryRun: dryRun})
	})
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay ENDPOINT --since TIME", Short: "Send an endpoint the stored events that it has not received",
		Long: "Send an endpoint its source's events that it has not received: unrouted, cancelled, failed, or from before it existed.\n" +
			batchRules,
		Example: "  payhook replay shop/orders --since 3d --dry-run\n  payhook replay shop/orders --since 2027-01-31",
	}
	var since time.Time
	cmd.Flags().Var((*timeFlag)(&since), "since", `the time of the earliest event to send, such as "2h" or "2027-01-31"`)
	require(cmd, "since")
	return batchCommand(cmd, func(ctx context.Context, c *client.Client, e api.Endpoint, dryRun bool) (client.Outcome, error) {
		return c.Replay(ctx, e.ID, client.ReplayOptions{Since: since, DryRun: dryRun})
	})
}

// batchReport is the result of a resend or a replay. Tally is there if the command waited.
type batchReport struct {
	client.Outcome
	DryRun bool `json:"dry_run"`
	*client.Tally
}

// batchCommand makes cmd one that queues batches and waits for them.
func batchCommand(cmd *cobra.Command, queue func(context.Context, *client.Client, api.Endpoint, bool) (client.Outcome, error)) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be sent, and send nothing")
	noWait := cmd.Flags().Bool("no-wait", false, "return once the messages are queued")
	return onEndpoint(cmd, func(ctx context.Context, s session, e api.Endpoint) error {
		outcome, err := queue(ctx, s.client, e, *dryRun)
		if err != nil && outcome.Queued > 0 {
			return fmt.Errorf("after %s were queued: %w", plural(outcome.Queued, "message"), err)
		}
		if err != nil {
			return err
		}
		report := batchReport{Outcome: outcome, DryRun: *dryRun}
		if !s.json {
			s.queued(e, report)
		}
		if len(outcome.BatchIDs) > 0 && !*noWait {
			if report.Tally, err = s.awaitBatches(ctx, e, outcome); err != nil {
				return err
			}
		}
		if err := s.show(report, func() { s.batchEnd(e, report) }); err != nil {
			return err
		}
		if outcome.Remaining > 0 && !*dryRun {
			return errQuota
		}
		return offUnless(report.Tally == nil || report.Failed == 0, nil)
	})
}

func (p *printer) queued(e api.Endpoint, r batchReport) {
	what := fmt.Sprintf("%s for %s, about %s of sending", plural(r.Queued, "message"), endpointPath(e), sendingTime(r.Queued))
	switch {
	case r.Queued == 0 && r.Remaining == 0:
		p.linef("Nothing to send to %s.", endpointPath(e))
	case r.Queued == 0:
	case r.DryRun:
		p.linef("Would queue %s.", what)
	default:
		p.linef("Queued %s.", what)
	}
}

func (p *printer) batchEnd(e api.Endpoint, r batchReport) {
	if r.Tally != nil {
		p.linef("%s delivered, %s failed.", number(r.Delivered), number(r.Failed))
		if r.Failed > 0 {
			p.linef("To see why: payhook messages list --status failed --endpoint %s", e.ID)
		}
	}
	if r.Remaining > 0 {
		when := "an hour later"
		if !r.RetryAt.IsZero() {
			when = "at " + moment(r.RetryAt.Add(time.Second))
		}
		p.linef("The limit of %d batches an hour leaves %s: run this again %s.", api.BulkResendsPerHour, plural(r.Remaining, "message"), when)
	}
}

func sendingTime(messages int) api.Duration {
	return api.Duration(time.Duration(messages) * api.ResendPace)
}

// awaitBatches shows a progress bar on a terminal while it waits.
func (s session) awaitBatches(ctx context.Context, e api.Endpoint, outcome client.Outcome) (*client.Tally, error) {
	bar := progressbar.NewOptions(outcome.Queued,
		progressbar.OptionSetWriter(s.errOut), progressbar.OptionSetVisibility(isTerminal(s.errOut)), progressbar.OptionSetWidth(30),
		progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
		progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish(), progressbar.OptionUseANSICodes(true))
	tally, err := s.client.AwaitBatches(ctx, e.ID, outcome.BatchIDs, func(t client.Tally) {
		// The pace is fixed, so it tells the time left better than the bar's own guess.
		bar.Describe(fmt.Sprintf("%s left%s", sendingTime(t.Waiting+t.Ahead), onlyIf(t.Failed > 0, ", "+number(t.Failed)+" failed")))
		_ = bar.Set(t.Delivered + t.Failed)
	})
	_ = bar.Clear()
	if errors.Is(err, context.Canceled) {
		s.notef("Stopped waiting. The gateway goes on sending.")
	}
	return &tally, err
}

func retryNowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "retry-now ENDPOINT", Short: "Make the messages that wait for a retry due at once",
		Long:    "Make an endpoint's pending messages due at once, after an outage. Each uses up the next step of its schedule.",
		Example: "  payhook retry-now shop/orders",
	}
	return onEndpoint(cmd, func(ctx context.Context, s session, e api.Endpoint) error {
		n, err := s.client.RetryNow(ctx, e.ID)
		if err != nil {
			return err
		}
		return s.show(api.Count{Count: n}, func() {
			if n == 0 {
				s.linef("No message for %[1]s waits for a retry. For failed ones: payhook resend %[1]s", endpointPath(e))
			} else {
				s.linef("Made %s due for %s.", plural(n, "waiting message"), endpointPath(e))
			}
		})
	})
}
