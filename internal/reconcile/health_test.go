package reconcile_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/reconcile"
)

func TestEndpointAddedByHandIsReported(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	shop := s.endpoint("shop/orders").SourceID
	s.Source(platform.Bank, "not-ours").Endpoint("theirs", elsewhere)
	_, err := s.ClientWith(s.alice).CreateEndpoint(t.Context(), api.NewEndpoint{
		SourceID: shop, EndpointChange: api.EndpointChange{Name: new("debug"), URL: new(elsewhere)},
	})
	must(t, err)
	s.tf.Plan(0)

	r := s.reconcile(2, "--apply")
	r.wantCount(1)
	wantAuthor(t, r.find(reconcile.Open, reconcile.Unmanaged, "shop/debug").By, "alice")
	s.wantURL("shop/debug", elsewhere)

	// Another team's configuration adds an endpoint to the same source.
	team := s.workspace(strings.ReplaceAll(endpoint("ledger", s.receiver.URL), "payhook_bank_source.shop.id", fmt.Sprintf("%q", shop)))
	s.reconcile(2).find(reconcile.Open, reconcile.Unmanaged, "shop/ledger")
	wantText(t, s.run(0, "--dir", team.Dir, "--managed-elsewhere", " Shop/DEBUG").Stdout, "1 source and 2 endpoints")

	// That team answers for its own endpoint alone.
	s.tf = team
	wantText(t, s.run(0).Stdout, "1 source and 1 endpoint:")
}

func TestWhatNoPlanCanSeeIsReported(t *testing.T) {
	bitsby := bitsbytest.New(t, bitsbytest.Options{})
	s := newSite(t, func(c *gateway.Config) { c.BitsbyAPIURL = bitsby.URL })
	s.apply(shopSource + fmt.Sprintf(`
resource "payhook_bitsby_source" "store" {
  name                = "store"
  signature           = { content = "{timestamp}.{body}", encoding = "hex" }
  expect_event_within = "1h"
  project_id          = %q
  api_key_wo          = "a-key-that-was-revoked"
  api_key_wo_version  = 1
}
data "payhook_endpoints" "all" {}
check "has_endpoints" {
  assert {
    condition     = length(data.payhook_endpoints.all.endpoints) > 0
    error_message = "Nothing takes the webhooks."
  }
}`, bitsbytest.Project))
	s.shop.SendMany(2)
	if _, err := s.Sender(platform.Bank, "shop", platform.Bank.NewKey().Text()).TrySend(t.Context(), ""); err == nil {
		t.Fatal("a wrong signature was accepted")
	}
	closed := s.Source(platform.Bank, "closed")
	closed.Send()
	must(t, s.Client.DeleteSource(t.Context(), closed.ID, true))
	health := func(name string) *api.SourceHealth {
		sources, err := s.Client.ListSources(t.Context(), api.SourceQuery{Name: name, Health: true})
		must(t, err)
		return sources.Items[0].Health
	}
	s.Advance(2 * time.Hour)
	gatewaytest.Eventually(t, "the refusals to be recorded", func() bool {
		return health("shop").Refused > 0 && health("store").Backfill.Error != ""
	})

	r := s.reconcile(2)
	r.wantCount(6)
	if got := r.find(reconcile.Open, reconcile.Unrouted, "shop").Count; got != 2 {
		t.Errorf("%d unrouted events, want 2", got)
	}
	wantText(t, r.find(reconcile.Open, reconcile.Unrouted, "closed").Summary, "The source was deleted")
	r.find(reconcile.Open, reconcile.RefusedSignatures, "shop")
	r.find(reconcile.Open, reconcile.Silent, "store")
	wantText(t, r.find(reconcile.Open, reconcile.BackfillError, "store").Details[0], "key")
	wantText(t, r.find(reconcile.Open, reconcile.FailedCheck, "check.has_endpoints").Details[0], "Nothing takes the webhooks.")
}

func TestDeliberateSwitchOffAndDismissedFailuresAreNoFault(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt) + endpoint("later", s.receiver.URL, "enabled = false"))
	s.shop.Fail(s.receiver, 1)
	_, err := s.Client.DismissMessage(t.Context(), s.Messages(s.endpoint("shop/orders").ID, api.Failed)[0].ID)
	must(t, err)

	r := s.reconcile(0, "--resend")
	r.find(reconcile.Note, reconcile.Disabled, "shop/later")
	r.find(reconcile.Note, reconcile.Failing, "shop/orders")
}

func TestOutputHoldsNoSecretPayloadOrURLToken(t *testing.T) {
	s := newSite(t)
	config := shopSource + endpoint("orders", s.receiver.URL+"?token=HIDDEN1", oneAttempt) +
		endpoint("private", `${sensitive("https://pay.example.com/HIDDEN2")}`, "enabled = false")
	s.apply(strings.ReplaceAll(config, `\"`, `"`))
	s.receiver.Answer(http.StatusInternalServerError)
	_, err := s.Client.Publish(t.Context(), s.endpoint("shop/orders").SourceID, api.Publication{Type: "paid", Data: []byte(`{"content":"HIDDEN3"}`)})
	must(t, err)
	s.Settle()
	s.tamper("shop/orders", api.EndpointChange{URL: new(s.receiver.URL + "?token=HIDDEN4"), Description: new("\x1b[2J\n@everyone | <b>")})
	s.redirect("shop/private")
	_, err = s.Client.CreateEndpoint(t.Context(), api.NewEndpoint{
		SourceID: s.endpoint("shop/orders").SourceID, EndpointChange: api.EndpointChange{Name: new("debug"), URL: new(elsewhere + "?k=HIDDEN5")},
	})
	must(t, err)
	key := strings.TrimPrefix(s.shop.Key.Text(), "whsec_")
	wantClean := func(text string) {
		t.Helper()
		for _, secret := range []string{"HIDDEN", "\x1b", s.Token, key, strings.TrimPrefix(s.Secret(s.endpoint("shop/orders").ID), "whsec_")} {
			if strings.Contains(text, secret) {
				t.Errorf("%q is in:\n%s", secret, text)
			}
		}
	}

	for _, format := range []string{"text", "json", "markdown"} {
		out := s.run(2, "--resend", "--format", format).String()
		wantClean(out)
		wantText(t, out, "shop/debug", "(sensitive)", "1 message failed")
	}

	// Terraform's own text would quote these lines.
	s.tf.Write("bad.tf", endpoint("bad", "http://pay.example.com/x?token=HIDDEN6")+
		fmt.Sprintf("resource \"payhook_bank_source\" \"bad\" {\n name = \"bad\"\n secret_wo = \"v1,%s\"\n secret_wo_version = 1\n}", key))
	out := s.run(1, "--format", "markdown").String()
	wantClean(out)
	wantText(t, out, "bad.tf line 4", "https")
}
