package reconcile_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/reconcile"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

func TestChangedURLIsReportedWithItsAuthorAndRepaired(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	wantText(t, s.run(0).Stdout, "Checked 1 source and 1 endpoint: nothing to put right.")

	s.redirect("shop/orders")
	writes, state := s.writes(), s.tf.Read("terraform.tfstate")
	s.tf.Setenv("PAYHOOK_TOKEN", s.NewToken("nightly", api.ScopeRead))
	wantText(t, s.run(2).Stdout, "shop/orders", "url is "+elsewhere+", should be "+s.receiver.URL, "changed by alice")
	if s.writes() != writes+1 || s.tf.Read("terraform.tfstate") != state {
		t.Error("a pass without --apply changed the gateway or the state")
	}

	// A saved refresh takes the drift out of later plans.
	s.tf.Apply("-refresh-only")
	s.tf.Setenv("PAYHOOK_TOKEN", s.Token)
	r := s.reconcile(0, "--apply")
	r.wantCount(1)
	wantAuthor(t, r.find(reconcile.Done, reconcile.Drift, "shop/orders").Differences[0].By, "alice")
	s.wantURL("shop/orders", s.receiver.URL)
	s.tf.Plan(0)
}

func TestApplyLeavesAloneWhatNeedsAPerson(t *testing.T) {
	s := newSite(t)
	url := s.receiver.URL
	kept := shopSource + endpoint("orders", url) + endpoint("paused", url) + endpoint("deleted", url) + `
resource "payhook_bank_secret" "orders" {
  endpoint_id  = payhook_bank_endpoint.orders.id
  rotate_after = "1h"
}
`
	s.apply(kept + endpoint("retired", url) + `resource "terraform_data" "app" { input = "first" }`)
	s.tf.Write("main.tf", kept+endpoint("added", url)+`resource "terraform_data" "app" { input = "second" }`)
	s.Advance(2 * time.Hour)
	s.redirect("shop/orders")
	s.tamper("shop/paused", api.EndpointChange{URL: new(elsewhere), Enabled: new(false)})
	must(t, s.ClientWith(s.alice).DeleteEndpoint(t.Context(), s.endpoint("shop/deleted").ID, false))
	writes := s.writes()

	r := s.reconcile(2, "--apply")
	r.wantCount(7)
	r.find(reconcile.Done, reconcile.Drift, "payhook_bank_endpoint.orders")
	r.wantHeld(reconcile.Drift, "shop/paused", "a person switched the endpoint off")
	r.wantHeld(reconcile.Drift, "shop/deleted", "only updates endpoints in place")
	wantAuthor(t, r.find(reconcile.Open, reconcile.Drift, "shop/deleted").By, "alice")
	r.wantHeld(reconcile.Unapplied, "payhook_bank_endpoint.retired", "only updates endpoints in place")
	r.wantHeld(reconcile.Unapplied, "payhook_bank_endpoint.added", "only updates endpoints in place")
	r.wantHeld(reconcile.Unapplied, "payhook_bank_secret.orders", "never touches a secret")
	r.wantHeld(reconcile.Unapplied, "terraform_data.app", "another provider")
	wantText(t, r.Text(), "would rotate the secret", "would destroy it")

	s.wantURL("shop/orders", url)
	if got := s.writes() - writes; got != 1 {
		t.Errorf("the gateway saw %d changes, want only the repair", got)
	}
	if strings.Contains(s.tf.Read("terraform.tfstate")+r.Text(), "second") {
		t.Error("another provider's new value was applied or shown")
	}
}

func TestApplyWorksThroughModulesAndAvoidsWhatATargetWouldPullIn(t *testing.T) {
	s := newSite(t)
	module := tfrun.Requirements() + `
variable "name" {}
resource "payhook_bank_source" "this" { name = var.name }
resource "payhook_bank_endpoint" "this" {
  for_each  = { "a.b" = "first", "q\"[0] ư" = "second" }
  source_id = payhook_bank_source.this.id
  name      = each.value
  url       = "https://pay.example.com/${each.value}"
}`
	s.apply(`
module "shops" {
  source   = "./shop"
  for_each = toset(["north", "south"])
  name     = each.key
}
module "outlets" {
  source = "./shop"
  count  = 1
  name   = "outlet"
}`, "shop/main.tf", module)
	s.redirect("north/second")
	s.redirect("south/first")
	s.tamper("north/first", api.EndpointChange{Enabled: new(false)})
	s.redirect("outlet/first")
	_, err := s.ClientWith(s.alice).UpdateSource(t.Context(), s.endpoint("outlet/first").SourceID, api.SourceChange{Description: new("edited")})
	must(t, err)
	writes := s.writes()

	r := s.reconcile(2, "--apply")
	r.wantHeld(reconcile.Drift, "north/first", "a person switched the endpoint off")
	r.wantHeld(reconcile.Drift, "outlet", "only updates endpoints in place")
	r.wantHeld(reconcile.Drift, "outlet/first", "depends on a resource")
	s.wantURL("north/second", "https://pay.example.com/second")
	s.wantURL("south/first", "https://pay.example.com/first")
	if got := s.writes() - writes; got != 2 {
		t.Errorf("the gateway saw %d changes, want the two repairs", got)
	}
}

func TestApplyChecksTheNarrowedPlanToo(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	s.redirect("shop/orders")
	s.tf.Write("app.tf", `resource "terraform_data" "app" {}`)
	// This widens every plan behind the reconciler's back, as a dependency that it had missed would.
	s.tf.Setenv("TF_CLI_ARGS_plan", "-target=payhook_bank_endpoint.orders -target=terraform_data.app")

	s.reconcile(2, "--apply").wantHeld(reconcile.Drift, "shop/orders", "without a change that needs a person")
	s.wantURL("shop/orders", elsewhere)
}

func TestApplyMakesNoMoveOrImport(t *testing.T) {
	s := newSite(t)
	url := s.receiver.URL
	s.apply(shopSource + endpoint("orders", url) + `resource "terraform_data" "old" {}`)
	s.redirect("shop/orders")
	stray, err := s.Client.CreateEndpoint(t.Context(), api.NewEndpoint{
		SourceID: s.endpoint("shop/orders").SourceID, EndpointChange: api.EndpointChange{Name: new("stray"), URL: new(elsewhere)},
	})
	must(t, err)
	s.tf.Write("main.tf", shopSource+endpoint("orders", url)+endpoint("stray", url)+fmt.Sprintf(`
import {
  to = payhook_bank_endpoint.stray
  id = %q
}
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
resource "terraform_data" "new" {}`, stray.ID))
	state := s.tf.Read("terraform.tfstate")

	r := s.reconcile(2, "--apply")
	r.wantCount(3)
	r.wantHeld(reconcile.Drift, "shop/orders", "until a move has been applied")
	wantText(t, r.Text(), "would import it", "would move it")
	if s.tf.Read("terraform.tfstate") != state {
		t.Error("the state changed")
	}
}

func TestStaleCheckoutDoesNotUndoAnApply(t *testing.T) {
	s := newSite(t)
	stale := shopSource + endpoint("orders", "https://pay.example.com/v1")
	s.apply(stale)
	for _, url := range []string{"https://pay.example.com/v2", "https://pay.example.com/v3?key=a", "https://pay.example.com/v3?key=b"} {
		s.tf.Write("main.tf", shopSource+endpoint("orders", url))
		s.reconcile(0, "--apply")
	}
	s.redirect("shop/orders")
	s.reconcile(0, "--apply")

	s.tf.Write("main.tf", stale)
	s.reconcile(2, "--apply").wantHeld(reconcile.Unapplied, "shop/orders", "may be out of date")
	s.wantURL("shop/orders", "https://pay.example.com/v3?key=b")

	// Once a person has gone back to it, it is what drift is repaired to.
	s.tf.Apply()
	s.redirect("shop/orders")
	s.reconcile(0, "--apply")
}

func TestApplyLosesNoReplacementThatAnUpdateTriggers(t *testing.T) {
	s := newSite(t)
	const firewall = `resource "terraform_data" "firewall" {
  lifecycle { replace_triggered_by = [payhook_bank_endpoint.orders.url] }
}`
	s.apply(shopSource + endpoint("orders", s.receiver.URL) + firewall)
	s.tf.Write("main.tf", shopSource+endpoint("orders", elsewhere)+firewall)

	s.reconcile(2, "--apply").wantHeld(reconcile.Unapplied, "shop/orders", "replaces another resource")
	s.wantURL("shop/orders", s.receiver.URL)
}

func TestApplyHoldsAValueThatIsNotKnownYet(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, `enabled = timestamp() != ""`))
	s.tamper("shop/orders", api.EndpointChange{Enabled: new(false)})

	s.reconcile(2, "--apply").wantHeld(reconcile.Drift, "shop/orders", "not known until the apply")
}

func TestApplyInvokesNoAction(t *testing.T) {
	tftest.NeedActions(t)
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	s.tf.Write("main.tf", shopSource+endpoint("orders", s.receiver.URL, `lifecycle {
  action_trigger {
    events  = [after_update]
    actions = [action.payhook_send_test.orders]
  }
}`)+fmt.Sprintf("action \"payhook_send_test\" \"orders\" {\n  config { endpoint_id = %q }\n}", s.endpoint("shop/orders").ID))
	s.redirect("shop/orders")

	s.reconcile(2, "--apply").wantHeld(reconcile.Drift, "shop/orders", "invoke an action")
	s.wantURL("shop/orders", elsewhere)
}

func TestApplyEnablesWhatTheGatewayDisabledOnlyOnceTheReceiverIsBack(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	switchOff := func() {
		s.receiver.Answer(http.StatusGone)
		s.shop.Send()
		s.Settle()
	}

	switchOff()
	r := s.reconcile(2, "--apply")
	r.wantHeld(reconcile.Drift, "shop/orders", "still answers Gone")
	wantAuthor(t, r.find(reconcile.Open, reconcile.Drift, "shop/orders").Differences[0].By, api.GatewayActor)
	r.find(reconcile.Open, reconcile.Disabled, "shop/orders")

	s.receiver.Answer(http.StatusOK)
	s.reconcile(0, "--apply").find(reconcile.Done, reconcile.Drift, "shop/orders")
	s.Settle()

	switchOff()
	s.receiver.Answer(http.StatusOK)
	s.reconcile(2, "--apply").wantHeld(reconcile.Drift, "shop/orders", "twice in 24h")

	s.Advance(25 * time.Hour)
	s.tamper("shop/orders", api.EndpointChange{Enabled: new(false)})
	s.reconcile(2, "--apply").wantHeld(reconcile.Drift, "shop/orders", "a person switched the endpoint off")
	if s.endpoint("shop/orders").Enabled {
		t.Error("the endpoint was switched on")
	}
}

func TestOneRefusedUpdateHidesNothingElse(t *testing.T) {
	s := newSite(t)
	url := s.receiver.URL
	s.apply(shopSource + endpoint("orders", url) + endpoint("guarded", url, "preflight = true"))
	s.redirect("shop/orders")
	moving := s.Receiver()
	moving.Answer(http.StatusFound)
	s.tf.Write("main.tf", shopSource+endpoint("orders", url)+endpoint("guarded", moving.URL, "preflight = true"))

	r := s.reconcile(1, "--apply")
	wantText(t, strings.Join(r.Errors, "\n"), "apply failed", "redirects are not followed")
	r.find(reconcile.Done, reconcile.Drift, "shop/orders")
	r.find(reconcile.Open, reconcile.Unapplied, "shop/guarded")
}

func TestVariableFilesReachThePlanAndTheApply(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	s.tf.Write("main.tf", shopSource+`variable "path" {}`+"\n"+endpoint("orders", s.receiver.URL+"/${var.path}"))
	s.tf.Write("env/live.tfvars", fmt.Sprintf("path = \"v2\"\r\nbank_secret = %q\r\n", s.shop.Key.Text()))

	s.reconcile(0, "--apply", "--var-file", filepath.Join(s.tf.Dir, "env", "live.tfvars")).find(reconcile.Done, reconcile.Unapplied, "shop/orders")
	s.wantURL("shop/orders", s.receiver.URL+"/v2")
}

func TestSuppliedSecretChangedElsewhereIsReportedWithoutItsValue(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	_, err := s.ClientWith(s.alice).UpdateSource(t.Context(), s.endpoint("shop/orders").SourceID,
		api.SourceChange{Secret: api.Secret(s.shop.Rules.NewKey().Text())})
	must(t, err)

	r := s.reconcile(2, "--apply")
	r.wantHeld(reconcile.Drift, "shop", "only updates endpoints in place")
	wantAuthor(t, r.find(reconcile.Open, reconcile.Drift, "shop").By, "alice")
}
