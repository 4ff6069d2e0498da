package provider_test

import (
	"net/http"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

const generatedSecret = shops + `
resource "payhook_bank_endpoint" "orders" {
  source_id = payhook_bank_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/"
  enabled   = false
}
resource "payhook_bank_secret" "orders" { endpoint_id = payhook_bank_endpoint.orders.id }
`

func TestReplaceAndTaintThatWouldBeRefusedFailThePlan(t *testing.T) {
	t.Parallel()
	r := newRig(t, generatedSecret)
	r.Apply()
	r.sender(platform.Bank).Send()

	says(t, r.Plan(1, "-replace=payhook_bank_endpoint.orders"), "will refuse to delete bank endpoint shop/orders")
	says(t, r.Plan(1, "-replace=payhook_bank_source.shop"), "will refuse to delete bank source shop")
	key := r.gw.Secret(r.endpoint(platform.Bank, "orders").ID)
	r.Apply("-replace=payhook_bitsby_source.shop", "-replace=payhook_bank_secret.orders")
	equal(t, "key", r.gw.Secret(r.endpoint(platform.Bank, "orders").ID), key)

	r.verbatim(0, "taint", "payhook_bank_endpoint.orders")
	says(t, r.Plan(1), "will refuse to delete bank endpoint shop/orders")
}

func TestMovingOrFailingToReplaceChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, generatedSecret)
	r.Apply()
	id := r.endpoint(platform.Bank, "orders").ID
	key := r.gw.Secret(id)

	r.configure(strings.NewReplacer(`" "orders"`, `" "moved"`, ".orders.", ".moved.", "enabled   = false", "enabled = false\nlifecycle { create_before_destroy = true }").Replace(generatedSecret) + `
moved {
  from = payhook_bank_endpoint.orders
  to   = payhook_bank_endpoint.moved
}
moved {
  from = payhook_bank_secret.orders
  to   = payhook_bank_secret.moved
}`)
	says(t, r.Apply(), "0 added, 0 changed, 0 destroyed")

	// Two endpoints of one name would each get every event.
	says(t, r.Expect(1, "apply", "-auto-approve", "-replace=payhook_bank_endpoint.moved"), "already exists")
	r.Apply()
	r.Plan(0)
	equal(t, "id", r.endpoint(platform.Bank, "orders").ID, id)
	equal(t, "key", r.gw.Secret(id), key)
}

func TestRecreatedEndpointDeliversWhatItSignedBeforeItsSecret(t *testing.T) {
	t.Parallel()
	for name, schedule := range map[string]string{"waiting": `["10h"]`, "failed": `[]`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, shops+strings.Replace(suppliedSecrets, `"https://pay.example.com/"`, "\"https://$P.example.com/\"\nretry_schedule = "+schedule, 1))
			for _, p := range platform.All() {
				r.gw.ReceiverAt(p.Name+".example.com").Hold(p, r.secrets[p])
			}
			r.Apply()
			rotations, proceed := make(chan string, 2), make(chan struct{})
			for _, p := range platform.All() {
				check(t, r.gw.Client.DeleteEndpoint(t.Context(), r.endpoint(p, "orders").ID, false))
			}
			r.interceptWith(func(_ http.ResponseWriter, req *http.Request) bool {
				if strings.HasSuffix(req.URL.Path, "/rotate") {
					rotations <- req.URL.Path
					select {
					case <-proceed:
					case <-t.Context().Done():
					}
				}
				return false
			})
			applied := make(chan error, 1)
			go func() {
				_, err := r.Workspace.Workspace.Apply(t.Context())
				applied <- err
			}()
			for range platform.All() {
				select {
				case <-rotations:
				case err := <-applied:
					t.Fatalf("the apply ended before it installed the secrets: %v", err)
				}
			}

			delivered := func() (n int) {
				r.gw.Settle()
				for _, p := range platform.All() {
					n += len(r.gw.Messages(r.endpoint(p, "orders").ID, api.Delivered))
				}
				return n
			}
			for _, p := range platform.All() {
				r.sender(p).SendMany(2)
			}
			equal(t, "delivered under the generated keys", delivered(), 0)
			close(proceed)
			check(t, <-applied)
			equal(t, "delivered after the apply", delivered(), 4)
		})
	}
}

func TestSuppliedSecretResendsNoOlderFailure(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, `
resource "payhook_bank_secret" "orders" {
  endpoint_id       = local.id
  secret_wo         = var.bank_secret
  secret_wo_version = 1
}`)
	o.fail(1)
	o.Apply()
	equal(t, "delivered", o.delivered(), 0)
}

func TestReplacingASourceNeedsItsSecretWhateverElseIsGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+suppliedSecrets+`
resource "payhook_bank_source" "other" {
  name              = "other"
  secret_wo         = var.bank_secret
  secret_wo_version = 1
  depends_on        = [payhook_bank_secret.orders]
}`)
	r.Apply()
	check(t, r.gw.Client.DeleteEndpoint(t.Context(), r.endpoint(platform.Bank, "orders").ID, false))
	r.withoutSecrets()
	says(t, r.Plan(1, "-replace=payhook_bank_source.other"), "Missing secret")
}
