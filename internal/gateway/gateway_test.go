package gateway_test

import (
	"bytes"
	"net/http"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

func TestFailedMessagesSurviveARestartAndAreResent(t *testing.T) {
	t.Parallel()
	for _, p := range platform.All() {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			g := gatewaytest.New(t, gatewaytest.FastResends)
			source, receiver := g.Source(p, "shop"), g.Receiver()
			endpoint := source.Endpoint("orders", receiver.URL, gatewaytest.OneAttempt)
			receiver.Hold(p, g.Secret(endpoint.ID))

			first := source.Send()
			g.Settle()
			if got := receiver.Accepted(); len(got) != 1 || !bytes.Equal(got[0].Body, first.Body) || got[0].WebhookID() != first.WebhookID {
				t.Fatalf("the receiver accepted %+v", got)
			}

			source.Fail(receiver, 200)
			g.Restart()
			receiver.Answer(http.StatusOK)
			outcome, err := g.Client.Resend(t.Context(), endpoint.ID, client.ResendOptions{})
			if err != nil || outcome.Queued != 200 {
				t.Fatal(outcome, err)
			}
			g.Settle()
			if accepted, delivered := len(receiver.Accepted()), len(g.Messages(endpoint.ID, api.Delivered)); accepted != 201 || delivered != 201 {
				t.Errorf("%d accepted and %d delivered, want 201", accepted, delivered)
			}
		})
	}
}
