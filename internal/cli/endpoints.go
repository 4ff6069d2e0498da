package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
)

func endpointsCommand() *cobra.Command {
	return group("endpoints", "List, inspect and try endpoints", endpointsList(), endpointsShow(), endpointsProbe(), endpointsTest())
}

func endpointsList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List endpoints and their health",
		Example: "  payhook endpoints list --source shop\n  payhook endpoints list --json | jq -r '.[].url'",
	}
	source := sourceFlag(cmd, "only those of this `source`")
	return remote(cmd, func(ctx context.Context, s session, _ []string) (err error) {
		query := api.EndpointQuery{Health: true}
		if query.SourceID, err = s.sourceID(ctx, *source); err != nil {
			return err
		}
		endpoints, _, err := client.Take(s.client.Endpoints(ctx, query), 0)
		if err != nil {
			return err
		}
		return s.show(endpoints, func() { s.endpoints(endpoints) })
	})
}

// endpoints prints a table of endpoints that have their health.
func (p *printer) endpoints(list []api.Endpoint) {
	table(p, "endpoints", "ENDPOINT,PLATFORM,STATE,PENDING,FAILED,ERRORS 24H,URL", list, func(e api.Endpoint) []string {
		h := e.Health
		return []string{endpointPath(e), e.Platform, endpointState(e), number(h.Pending), number(h.Failed), errorRate(h), platform.RedactURL(e.URL)}
	})
}

func endpointState(e api.Endpoint) string {
	switch {
	case !e.Enabled:
		return onlyIf(e.AutoDisabled, "auto-") + "disabled"
	case !e.Health.FailingSince.IsZero():
		return "failing"
	default:
		return "ok"
	}
}

func errorRate(h *api.EndpointHealth) string {
	return onlyIf(h.Attempts > 0, fmt.Sprintf("%s of %s", number(h.Errors), number(h.Attempts)))
}

func endpointsShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show ENDPOINT", Short: "Show an endpoint's settings and health", Example: "  payhook endpoints show shop/orders"}
	return onEndpoint(cmd, func(ctx context.Context, s session, e api.Endpoint) error {
		e, err := s.client.EndpointWithHealth(ctx, e.ID)
		if err != nil {
			return err
		}
		h, retries := e.Health, "the platform's"
		if e.RetrySchedule != nil {
			retries = cmp.Or(api.Joined(e.RetrySchedule), "none")
		}
		return s.show(e, func() {
			s.fields("Endpoint", endpointPath(e), "ID", e.ID, "Platform", e.Platform, "Description", e.Description, "URL", e.URL,
				"State", endpointState(e), "Reason", e.DisabledReason, "Failing since", moment(h.FailingSince), "Last error", h.LastError,
				"Pending", number(h.Pending), "Failed", fmt.Sprintf("%s (%s resendable)", number(h.Failed), number(h.Resendable)),
				"Errors in 24h", errorRate(h), "Resends left", fmt.Sprintf("%d bulk and %d single this hour", h.Quota.BulkRemaining, h.Quota.SingleRemaining),
				"Event types", cmp.Or(api.Joined(e.EventTypes), "all"), "Retries", retries, "Max in flight", number(e.MaxInFlight),
				"Reuse connections", strconv.FormatBool(e.ReuseConnections), "Disable after", cmp.Or(onlyIf(e.DisableAfter == 0, "never"), e.DisableAfter.String()),
				"Secret", describeSecret(e.Secret))
		})
	})
}

func endpointsProbe() *cobra.Command {
	cmd := &cobra.Command{
		Use: "probe ENDPOINT", Short: "Check an endpoint's DNS, certificate and redirects; sends no webhook",
		Example: "  payhook endpoints probe shop/orders",
	}
	return onEndpoint(cmd, func(ctx context.Context, s session, e api.Endpoint) error {
		probe, err := s.client.ProbeEndpoint(ctx, e.ID)
		if err != nil {
			return err
		}
		return offUnless(probe.OK, s.show(probe, func() {
			s.fields("URL", platform.RedactURL(e.URL), "Result", cmp.Or(probe.Problem, "reachable from the gateway"), "Addresses", api.Joined(probe.Addresses),
				"Certificate from", probe.CertificateIssuer, "Certificate expires", moment(probe.CertificateExpiresAt), "Redirects to", probe.RedirectsTo)
		}))
	})
}

// offUnless is err, or else errOff if what was printed is not good.
func offUnless(good bool, err error) error {
	if err == nil && !good {
		return errOff
	}
	return err
}

func endpointsTest() *cobra.Command {
	cmd := &cobra.Command{
		Use: "test ENDPOINT", Short: "Send a signed test message to a bank endpoint, and wait for the result",
		Example: "  payhook endpoints test shop/orders",
	}
	eventType := cmd.Flags().String("type", "", "the message's event `type` (default payhook.test)")
	return onEndpoint(cmd, func(ctx context.Context, s session, e api.Endpoint) error {
		queued, err := s.client.SendTest(ctx, e.ID, api.TestRequest{EventType: *eventType})
		if err != nil {
			return err
		}
		return s.awaitAttempt(ctx, queued)
	})
}
