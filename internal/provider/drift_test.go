package provider_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

func TestEachKindOfDriftIsPlannedAndRepaired(t *testing.T) {
	t.Parallel()
	drifts := map[string]api.EndpointChange{
		"untouched":   {},
		"url":         {URL: new("https://elsewhere.example.com/")},
		"name":        {Name: new("renamed")},
		"description": {Description: new("by hand")},
		"disabled":    {Enabled: new(false)},
		"schedule":    {RetrySchedule: api.Set([]api.Duration{})},
		"reuse":       {ReuseConnections: new(true)},
		"in_flight":   {MaxInFlight: new(1)},
		"never":       {DisableAfter: new(api.Duration(0))},
		"preflight":   {Preflight: new(true)},
		"force":       {ForceDestroy: new(true)},
		"types":       {EventTypes: api.Set([]string{"only.this"})},
	}
	names := must(json.Marshal(slices.Sorted(maps.Keys(drifts))))(t)
	r := newRig(t, shops+`each {
resource "payhook_$P_endpoint" "e" {
  for_each  = toset(`+string(names)+`)
  source_id = payhook_$P_source.shop.id
  name      = each.key
  url       = "https://pay.example.com/"
}
}each`)
	r.Apply()

	want, before := onEach(map[string]string{"payhook_$P_source.shop": "update"}), map[string]string{}
	for _, p := range platform.All() {
		for name, change := range drifts {
			if name == "untouched" || name == "types" && !p.HasEventTypes {
				continue
			}
			e := r.endpoint(p, name)
			before[e.ID] = fmt.Sprintf("%#v", e.EndpointSettings)
			must(r.gw.Client.UpdateEndpoint(t.Context(), e.ID, change))(t)
			want[fmt.Sprintf("payhook_%s_endpoint.e[%q]", p, name)] = "update"
		}
	}
	bank, bitsby := r.source(platform.Bank), r.source(platform.Bitsby)
	must(r.gw.Client.UpdateSource(t.Context(), bank.ID, api.SourceChange{ExpectEventWithin: new(api.Duration(time.Hour))}))(t)
	must(r.gw.Client.UpdateSource(t.Context(), bitsby.ID, api.SourceChange{Signature: &platform.Layout{Content: "{body}", Encoding: "base64", Prefix: "v="}}))(t)

	says(t, r.driftPlan(2), "switched off by")
	r.wantChanges(want)
	r.withoutSecrets()
	r.Apply()
	r.driftPlan(0)
	for id, settings := range before {
		equal(t, id, fmt.Sprintf("%#v", must(r.gw.Client.Endpoint(t.Context(), id))(t).EndpointSettings), settings)
	}
	equal(t, "bank", r.source(platform.Bank).SourceSettings, bank.SourceSettings)
	equal(t, "signature", *r.source(platform.Bitsby).Signature, *bitsby.Signature)
}

func TestAutoDisabledEndpointIsPlannedWithItsReason(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+`each {
resource "payhook_$P_endpoint" "orders" {
  source_id      = payhook_$P_source.shop.id
  name           = "orders"
  url            = "https://pay.example.com/"
  retry_schedule = ["2h", "2h", "2h"]
  disable_after  = "1h"
}
}each`)
	receiver := r.gw.ReceiverAt("pay.example.com")
	r.Apply()
	for _, p := range platform.All() {
		r.sender(p).Fail(receiver, 1)
	}
	r.gw.Advance(3 * time.Hour)
	r.gw.Settle()
	r.sender(platform.Bank).SendMany(2)

	plan := r.driftPlan(2)
	says(t, plan, "Enabling bank endpoint shop/orders", "sends 3 waiting messages", "sends 1 waiting message.")
	for _, p := range platform.All() {
		e := r.endpoint(p, "orders")
		equal(t, "auto-disabled", e.AutoDisabled, true)
		says(t, plan, "Why it is disabled: "+e.DisabledReason)
	}
	failures := len(receiver.Requests())
	r.applyDriftPlan()
	r.gw.Settle()
	equal(t, "further failures", len(receiver.Requests())-failures, 4)
	r.driftPlan(0)

	// A plan that did not see a switch-off leaves it alone.
	receiver.Answer(http.StatusOK)
	r.edit(`"1h"`, `"9h"`)
	r.Plan(2, "-out=saved")
	must(r.gw.Client.UpdateEndpoint(t.Context(), r.endpoint(platform.Bank, "orders").ID, api.EndpointChange{Enabled: new(false)}))(t)
	r.Apply("saved")
	equal(t, "enabled", r.endpoint(platform.Bank, "orders").Enabled, false)
}

const suppliedSecrets = `each {
resource "payhook_$P_endpoint" "orders" {
  source_id = payhook_$P_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/"
}
resource "payhook_$P_secret" "orders" {
  endpoint_id       = payhook_$P_endpoint.orders.id
  secret_wo         = var.$P_secret
  secret_wo_version = 1
}
}each
`

func TestSuppliedSecretChangedElsewhereIsDrift(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+suppliedSecrets+`
resource "payhook_bitsby_source" "polled" {
  name               = "polled"
  signature          = { content = "{body}", encoding = "hex" }
  project_id         = "7b1c0c7e-0000-4000-8000-000000000001"
  api_key_wo         = var.bitsby_secret
  api_key_wo_version = 1
}
resource "payhook_bank_endpoint" "generated" {
  source_id = payhook_bank_source.shop.id
  name      = "generated"
  url       = "https://pay.example.com/"
}
resource "payhook_bank_secret" "generated" { endpoint_id = payhook_bank_endpoint.generated.id }`)
	r.Apply()

	ctx, c := t.Context(), r.gw.Client
	for _, p := range platform.All() {
		must(c.RotateSecret(ctx, r.endpoint(p, "orders").ID, api.Rotation{}))(t)
		must(c.UpdateSource(ctx, r.source(p).ID, api.SourceChange{Secret: api.Secret(p.NewKey().Text())}))(t)
	}
	must(c.RotateSecret(ctx, r.endpoint(platform.Bank, "generated").ID, api.Rotation{}))(t)
	polled := must(c.FindSource(ctx, "polled", ""))(t)
	must(c.UpdateSource(ctx, polled.ID, api.SourceChange{APIKey: new(api.Secret)}))(t)

	// Recording the new versions in state must not make them the wanted ones.
	r.Apply("-refresh-only")
	says(t, r.driftPlan(2), "changed outside Terraform")
	r.wantChanges(onEach(map[string]string{"payhook_$P_source.shop": "update", "payhook_$P_secret.orders": "update", "payhook_bitsby_source.polled": "update"}))

	r.withoutSecrets()
	r.takeWrites()
	says(t, r.Expect(1, "apply", "-auto-approve"), "has to be installed again, but secret_wo is null or empty", "api_key_wo is null or empty")
	equal(t, "writes without the secrets", fmt.Sprint(r.takeWrites()), "[]")

	r.asAdmin()
	r.Apply()
	r.driftPlan(0)
	r.gw.Advance(25 * time.Hour)
	for _, p := range platform.All() {
		equal(t, "key", r.gw.Secret(r.endpoint(p, "orders").ID), r.secrets[p])
		r.sender(p).Send()
	}
	equal(t, "has an API key", must(c.Source(ctx, polled.ID))(t).APIKeyVersion != 0, true)
}

func TestWhatWasDeletedIsCreatedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+suppliedSecrets+`each {
resource "payhook_resend" "$P" { endpoint_id = payhook_$P_endpoint.orders.id }
ephemeral "payhook_secret" "$P" {
  endpoint_id = payhook_$P_endpoint.orders.id
  version     = payhook_$P_secret.orders.version
}
}each`)
	r.Apply()
	old, source := r.endpoint(platform.Bank, "orders"), r.source(platform.Bitsby)
	check(t, r.gw.Client.DeleteEndpoint(t.Context(), old.ID, false))
	check(t, r.gw.Client.DeleteSource(t.Context(), source.ID, false))

	says(t, r.driftPlan(2), "The apply will need a secret")
	r.wantChanges(onEach(map[string]string{
		"payhook_bitsby_source.shop": "create", "payhook_$P_endpoint.orders": "create", "payhook_$P_secret.orders": "create", "payhook_resend.$P": "create",
	}))
	r.Apply()
	r.Plan(0)
	equal(t, "ingest_url", r.source(platform.Bitsby).IngestURL, source.IngestURL)
	equal(t, "the version rose", r.endpoint(platform.Bank, "orders").Secret.Version > old.Secret.Version, true)
	for _, p := range platform.All() {
		equal(t, "key", r.gw.Secret(r.endpoint(p, "orders").ID), r.secrets[p])
	}

	// Without read_at, a read token is refused and never handed a null.
	says(t, r.driftPlan(1), "Cannot read the secret", "read_at = timestamp()")

	// One source goes before the destroy is planned, and one after.
	check(t, r.gw.Client.DeleteSource(t.Context(), source.ID, true))
	r.withoutSecrets()
	r.Plan(2, "-destroy", "-out=destroy")
	check(t, r.gw.Client.DeleteSource(t.Context(), old.SourceID, true))
	r.Apply("destroy")
	equal(t, "state", r.Expect(0, "state", "list").Stdout, "")
}

func TestRebuiltGatewayIsFilledByOneApply(t *testing.T) {
	t.Parallel()
	r := newRig(t, everything)
	r.Apply()
	ingestURL := r.source(platform.Bank).IngestURL

	r.gw = gatewaytest.New(t, func(c *gateway.Config) { c.PublicURL = "https://gateway.example.com" })
	receiver := r.gw.ReceiverAt("pay.example.com")
	r.Connect(r.gw.URL, r.gw.Token)
	says(t, r.Apply(), "9 added, 0 changed, 0 destroyed")
	r.Plan(0)
	equal(t, "ingest_url", r.source(platform.Bank).IngestURL, ingestURL)
	r.sender(platform.Bank).Send()
	r.gw.Settle()
	equal(t, "delivered", len(receiver.Accepted()), 1)
}
