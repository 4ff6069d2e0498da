package provider_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest"
)

// outage is an endpoint, made outside Terraform, whose messages fail at the first refusal.
type outage struct {
	*rig
	source   *gatewaytest.Source
	receiver *gatewaytest.Receiver
	id       string
}

// newOutage gives the configuration the endpoint's id as local.id.
func newOutage(t *testing.T, p *platform.Platform, config string) outage {
	t.Helper()
	o := outage{rig: newRig(t, config)}
	o.source, o.receiver = o.gw.Source(p, "shop"), o.gw.Receiver()
	o.id = o.source.Endpoint("orders", o.receiver.URL, gatewaytest.OneAttempt, func(c *api.EndpointChange) { c.ReuseConnections = new(true) }).ID
	o.Write("locals.tf", fmt.Sprintf("locals {\n id = %q\n source_id = %q\n}", o.id, o.source.ID))
	return o
}

// fail has n more messages fail, and repairs the receiver.
func (o outage) fail(n int) {
	o.source.Fail(o.receiver, n)
	o.receiver.Answer(http.StatusOK)
}

func (o outage) delivered() int {
	o.gw.Settle()
	return len(o.receiver.Accepted())
}

type resendResult struct {
	Queued, Remaining int
	RetryAt           time.Time `json:"retry_at"`
}

const resendListed = `
data "payhook_failed_messages" "orders" { endpoint_id = local.id }
resource "payhook_resend" "orders" {
  endpoint_id = local.id
  message_ids = data.payhook_failed_messages.orders.ids
}
` + resendOutput

const resendOutput = `output "resend" {
  value = { queued = payhook_resend.orders.queued, remaining = payhook_resend.orders.remaining, retry_at = payhook_resend.orders.retry_at }
}`

func TestResendConverges(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bitsby, resendListed)
	o.fail(2)
	says(t, o.Apply(), "2 failed messages to resend to bitsby endpoint shop/orders")
	equal(t, "delivered", o.delivered(), 2)
	equal(t, "result", output[resendResult](o.rig, "resend"), resendResult{Queued: 2})
	o.driftPlan(0)

	// The same message fails a second time.
	o.source.Fail(o.receiver, 1)
	o.Apply()
	o.gw.Settle()
	o.receiver.Answer(http.StatusOK)
	says(t, o.driftPlan(2), "1 failed message to resend")

	// A saved plan sends what it saw, whatever has failed or been sent since.
	o.fail(3)
	o.applyDriftPlan()
	equal(t, "delivered from the saved plan", o.delivered(), 3)
	o.driftPlan(2)
	must(o.gw.Client.Resend(t.Context(), o.id, client.ResendOptions{}))(t)
	equal(t, "delivered by someone else", o.delivered(), 6)
	o.applyDriftPlan()
	equal(t, "delivered from the overtaken plan", o.delivered(), 6)
	o.driftPlan(0)

	// An empty list means none, and a disabled endpoint has nothing to resend.
	o.fail(1)
	o.edit("data.payhook_failed_messages.orders.ids", "[]")
	o.Plan(0)
	o.edit("[]", "null")
	o.Plan(2, "-out=saved")
	must(o.gw.Client.UpdateEndpoint(t.Context(), o.id, api.EndpointChange{Enabled: new(false)}))(t)
	o.Apply("saved")
	o.Plan(0)
	equal(t, "delivered at the end", o.delivered(), 6)
}

func TestResendTakesSeveralBatchesWhileQuotaLasts(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, resendListed+`
output "report" {
  value = { ids = data.payhook_failed_messages.orders.ids, truncated = data.payhook_failed_messages.orders.truncated }
}`)
	o.source.Fail(o.receiver, 1205)
	// More fail while the report is being paged.
	o.interceptWith(func(_ http.ResponseWriter, req *http.Request) bool {
		if req.URL.Query().Has("cursor") {
			o.interceptWith(nil)
			for range 5 {
				if _, err := o.source.TrySend(context.WithoutCancel(req.Context()), ""); err != nil {
					t.Error(err)
				}
			}
		}
		return false
	})
	o.Plan(2, "-out=saved")
	o.gw.Settle()
	o.receiver.Answer(http.StatusOK)
	o.Apply("saved")
	report := output[struct {
		IDs       []string
		Truncated bool
	}](o.rig, "report")
	listed := len(report.IDs)
	slices.Sort(report.IDs)
	if listed < 1205 || len(slices.Compact(report.IDs)) != listed || report.Truncated {
		t.Errorf("%d ids, truncated %t; want at least 1205, each once", listed, report.Truncated)
	}
	equal(t, "delivered", o.delivered(), listed)
	equal(t, "batches left", o.gw.Health(o.id).Quota.BulkRemaining, 3)

	for range 3 {
		o.fail(1)
		must(o.gw.Client.Resend(t.Context(), o.id, client.ResendOptions{}))(t)
		o.gw.Settle()
	}
	o.configure(`resource "payhook_resend" "orders" { endpoint_id = local.id }` + "\n" + resendOutput)
	o.fail(4)
	retryAt := o.gw.Health(o.id).Quota.BulkRetryAt.UTC().Truncate(time.Second)
	warning := []string{"resend quota of bank endpoint shop/orders is spent", "5 bulk resends an hour", "4 failed messages", retryAt.Format(time.RFC3339)}
	says(t, o.Apply(), warning...)
	equal(t, "result", output[resendResult](o.rig, "resend"), resendResult{Remaining: 4, RetryAt: retryAt})
	says(t, o.driftPlan(0), warning...)

	o.gw.Advance(time.Hour)
	o.Apply()
	equal(t, "result", output[resendResult](o.rig, "resend"), resendResult{Queued: 4})
	equal(t, "delivered", o.delivered(), 1205+5+3+4)
}

func TestResendRefusesAnotherEndpointsMessage(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, strings.Replace(resendListed, "{ endpoint_id = local.id }", "{ source_id = local.source_id }", 1))
	other := o.source.Endpoint("other", o.receiver.URL, gatewaytest.OneAttempt)
	o.fail(1)
	says(t, o.Expect(1, "apply", "-auto-approve"), "Cannot resend", o.gw.Messages(other.ID, api.Failed)[0].ID)
	equal(t, "delivered", o.delivered(), 0)
	equal(t, "quota", o.gw.Health(o.id).Quota.BulkRemaining, api.BulkResendsPerHour)
}

func TestRepairAndResendInOneApply(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+`each {
resource "payhook_$P_endpoint" "orders" {
  source_id      = payhook_$P_source.shop.id
  name           = "orders"
  url            = "https://typo.example.com/"
  retry_schedule = []
}
data "payhook_failed_messages" "$P" { endpoint_id = payhook_$P_endpoint.orders.id }
resource "payhook_resend" "$P" {
  endpoint_id = payhook_$P_endpoint.orders.id
  message_ids = data.payhook_failed_messages.$P.ids
}
}each`)
	receiver := r.gw.ReceiverAt("pay.example.com")
	r.Apply()
	for _, p := range platform.All() {
		r.sender(p).SendMany(2)
	}
	r.gw.Settle()
	must(r.gw.Client.UpdateEndpoint(t.Context(), r.endpoint(platform.Bank, "orders").ID, api.EndpointChange{Enabled: new(false)}))(t)
	r.edit("typo.", "pay.")
	r.Apply()
	r.gw.Settle()
	equal(t, "delivered", len(receiver.Accepted()), 4)
	r.driftPlan(0)
}

func TestLongIDsStayText(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, resendListed+`
output "webhook_ids" { value = data.payhook_failed_messages.orders.messages[*].webhook_id }`)
	ids := []string{"9223372036854775807", "9999999999999999999"}
	o.receiver.Answer(http.StatusForbidden)
	for _, id := range ids {
		body := must(platform.Bank.Compose("t", id, o.gw.Now(), json.RawMessage(`{}`)))(t)
		equal(t, "status", must(o.source.Post(t.Context(), id, body))(t)/100, 2)
		o.gw.Settle()
	}
	o.receiver.Answer(http.StatusOK)
	o.Apply()
	equal(t, "in state", fmt.Sprint(output[[]string](o.rig, "webhook_ids")), fmt.Sprint(ids))
	equal(t, "delivered", o.delivered(), 2)
	resent := []string{o.receiver.Accepted()[0].WebhookID(), o.receiver.Accepted()[1].WebhookID()}
	slices.Sort(resent) // they may arrive in either order
	equal(t, "resent", fmt.Sprint(resent), fmt.Sprint(ids))
}

func TestActionsResendAndSendATest(t *testing.T) {
	t.Parallel()
	tftest.NeedActions(t)
	o := newOutage(t, platform.Bank, `
action "payhook_resend_failed" "orders" {
  config {
    endpoint_id = local.id
    wait        = true
  }
}
action "payhook_send_test" "orders" {
  config {
    endpoint_id = local.id
    event_type  = "smoke.test"
  }
}`)
	const resend, test = "-invoke=action.payhook_resend_failed.orders", "-invoke=action.payhook_send_test.orders"
	o.source.Fail(o.receiver, 3)
	says(t, o.Expect(1, "apply", "-auto-approve", test), "The test message failed", "500")
	says(t, o.Apply(resend), "3 messages failed again")

	o.receiver.Answer(http.StatusOK)
	says(t, o.Apply(resend), "Queued 3 messages", "3 delivered, 0 failed again, 0 waiting")
	says(t, o.Apply(resend), "Nothing was queued")
	says(t, o.Apply(test), "Delivered: 200")
	equal(t, "delivered", o.delivered(), 4)
	equal(t, "the test's type", strings.Contains(string(o.receiver.Accepted()[3].Body), `"smoke.test"`), true)

	bitsby := o.gw.Source(platform.Bitsby, "store").Endpoint("orders", o.receiver.URL)
	o.edit("local.id", fmt.Sprintf("%q", bitsby.ID))
	says(t, o.Expect(1, "apply", "-auto-approve", test), "Cannot send the test message")
	equal(t, "delivered", o.delivered(), 4)
}
