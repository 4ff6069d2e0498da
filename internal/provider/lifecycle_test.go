package provider_test

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

const everything = `
resource "payhook_bank_source" "shop" {
  name                = "shop"
  description         = "Cửa hàng"
  overlap             = "2d"
  expect_event_within = "6H"
  secret_wo           = var.bank_secret
  secret_wo_version   = 1
}
resource "payhook_bitsby_source" "shop" {
  name               = "shop"
  description        = ""
  secret_wo          = var.bitsby_secret
  secret_wo_version  = 1
  signature          = { content = "{timestamp}.{body}", encoding = "HEX" }
  project_id         = "7b1c0c7e-0000-4000-8000-000000000001"
  backfill_since     = "2026-03-01T07:00:00+07:00"
  api_key_wo         = var.bitsby_secret
  api_key_wo_version = 1
}
resource "payhook_bank_endpoint" "ledger" {
  source_id         = payhook_bank_source.shop.id
  name              = "ledger"
  url               = "HTTPS://Sổ.Example.com:8443/x?k=1"
  description       = "Books"
  event_types       = ["b.two", "a.one"]
  enabled           = false
  retry_schedule    = ["90s", "1d"]
  reuse_connections = true
  max_in_flight     = 3
  disable_after     = "1440m"
  force_destroy     = true
}
each {
resource "payhook_$P_endpoint" "orders" {
  source_id = payhook_$P_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/$P"
}
resource "payhook_$P_secret" "orders" {
  endpoint_id     = payhook_$P_endpoint.orders.id
  rotate_after    = "30d"
  rotate_triggers = { n = 1 }
}
ephemeral "payhook_secret" "$P" {
  endpoint_id = payhook_$P_endpoint.orders.id
  version     = payhook_$P_secret.orders.version
  read_at     = timestamp()
}
data "payhook_failed_messages" "$P" { endpoint_id = payhook_$P_endpoint.orders.id }
resource "payhook_resend" "$P" {
  endpoint_id = payhook_$P_endpoint.orders.id
  message_ids = data.payhook_failed_messages.$P.ids
}
output "$P_ingest_url" { value = payhook_$P_source.shop.ingest_url }
}each
data "payhook_endpoints" "all" {}
data "payhook_sources" "all" {}
`

func TestEveryResourceSettlesAndChangesInPlace(t *testing.T) {
	t.Parallel()
	r := newRig(t, everything)
	receiver := r.gw.ReceiverAt("pay.example.com")
	r.Apply()

	ledger, bank, bitsby := r.endpoint(platform.Bank, "ledger"), r.source(platform.Bank), r.source(platform.Bitsby)
	equal(t, "ledger", fmt.Sprint(ledger.EndpointSettings), "{ledger HTTPS://Sổ.Example.com:8443/x?k=1 Books [a.one b.two] false [1m30s 24h] true 3 24h false true}")
	equal(t, "bank", fmt.Sprint(bank.Description, bank.Overlap, bank.ExpectEventWithin), "Cửa hàng48h 6h")
	equal(t, "backfill_since", bitsby.BackfillSince.UTC().Format(time.RFC3339), "2026-03-01T00:00:00Z")
	equal(t, "has an API key", bitsby.APIKeyVersion != 0, true)
	equal(t, "ingest_url", output[string](r, "bitsby_ingest_url"), "https://gateway.example.com/in/bitsby/shop")

	// Traffic, a retry that waits and passing time are not drift.
	for _, p := range platform.All() {
		r.sender(p).SendMany(3)
	}
	r.gw.Settle()
	equal(t, "deliveries", len(receiver.Accepted()), 6)
	r.sender(platform.Bitsby).Fail(receiver, 1)
	r.gw.Advance(time.Minute)
	r.takeRequests()
	r.driftPlan(0)
	r.edit(`["b.two", "a.one"]`, `["a.one", "b.two"]`, `"1440m"`, `"1d"`, `["90s", "1d"]`, `["1m30s", "24 h"]`, `"2d"`, `"48h"`, `"30d"`, `"720h"`,
		`"6H"`, `"360m"`, `"HEX"`, `"hex"`, `"2026-03-01T07:00:00+07:00"`, `"2026-03-01"`, `= "shop"`, `= "Shop"`)
	r.Plan(0)
	equal(t, "writes while planning", fmt.Sprint(r.takeWrites()), "[]")

	// Every option can be taken away again, and no key changes.
	keys := r.gw.Secret(ledger.ID) + r.gw.Secret(r.endpoint(platform.Bank, "orders").ID)
	r.configure(shops + `
resource "payhook_bank_endpoint" "ledger" {
  source_id = payhook_bank_source.shop.id
  name      = "books"
  url       = "https://books.example.com/"
}
each {
resource "payhook_$P_endpoint" "orders" {
  source_id      = payhook_$P_source.shop.id
  name           = "orders"
  url            = "https://pay.example.com/$P"
  retry_schedule = []
}
}each`)
	r.withoutSecrets()
	r.Apply()
	r.Plan(0)
	books, orders := r.endpoint(platform.Bank, "books"), r.endpoint(platform.Bank, "orders")
	equal(t, "id", books.ID, ledger.ID)
	equal(t, "books", fmt.Sprint(books.EndpointSettings), "{books https://books.example.com/  [] true [] false 16 120h false false}")
	equal(t, "all types and the platform's schedule", books.EventTypes == nil && books.RetrySchedule == nil, true)
	equal(t, "one attempt", orders.RetrySchedule != nil && len(orders.RetrySchedule) == 0, true)
	equal(t, "keys", r.gw.Secret(books.ID)+r.gw.Secret(orders.ID), keys)
	equal(t, "bank", r.source(platform.Bank).SourceSettings, api.SourceSettings{Overlap: api.DefaultOverlap})
	bitsby = r.source(platform.Bitsby)
	equal(t, "backfill is off", bitsby.APIKeyVersion == 0 && bitsby.ProjectID == "" && bitsby.BackfillSince.IsZero(), true)
}

func TestDestroyKeepsUndeliveredMessagesUnlessForced(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
resource "payhook_bank_source" "shop" {
  name              = "shop"
  secret_wo         = var.bank_secret
  secret_wo_version = 1
  force_destroy     = false
}
resource "payhook_bank_endpoint" "orders" {
  source_id     = payhook_bank_source.shop.id
  name          = "orders"
  url           = "https://pay.example.com/"
  enabled       = false
  force_destroy = false
}`)
	r.Apply()
	id := r.endpoint(platform.Bank, "orders").ID
	r.sender(platform.Bank).SendMany(2)

	warnings := []string{"will refuse to delete bank endpoint shop/orders", "2 undelivered messages", "will refuse to delete bank source shop"}
	r.edit(`= "shop"`, `= "renamed"`)
	says(t, r.Plan(2), append(warnings, "must be replaced")...)
	r.edit(`= "renamed"`, `= "shop"`)
	says(t, r.Expect(1, "destroy", "-auto-approve"), append(warnings, "Cannot delete the endpoint")...)
	equal(t, "pending", r.gw.Health(id).Pending, 2)

	r.edit("force_destroy = false", "force_destroy = true", "force_destroy     = false", "force_destroy = true")
	r.Apply()
	r.Expect(0, "destroy", "-auto-approve")
	equal(t, "cancelled", len(r.gw.Messages(id, api.Cancelled)), 2)
	says(t, r.Apply(), "shop/orders has missed events", "2 undelivered events", "payhook replay ep_")
}

func TestSourceWarnsOfWhatWouldLoseWebhooks(t *testing.T) {
	t.Parallel()
	r := newRig(t, `resource "payhook_bank_source" "shop" { name = "shop" }`)
	local := gatewaytest.New(t)
	r.Connect(local.URL, local.Token)
	says(t, r.Apply(), "would refuse the ingest URL of bank source shop", "is an IP address", "--public-url", "has no secret yet")
}

func TestAResourceOfTheWrongPlatformIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+`
resource "payhook_bank_endpoint" "wrong" {
  source_id = payhook_bitsby_source.shop.id
  name      = "wrong"
  url       = "https://pay.example.com/"
}
resource "payhook_bank_endpoint" "orders" {
  source_id = payhook_bank_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/"
}
resource "payhook_bitsby_secret" "wrong" { endpoint_id = payhook_bank_endpoint.orders.id }`)
	says(t, r.Expect(1, "apply", "-auto-approve"), "shop is a bitsby source", "shop/orders is a bank endpoint: use payhook_bank_secret")
}
