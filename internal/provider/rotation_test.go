package provider_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

func vaultProvider(t *testing.T) tfrun.Provider {
	t.Helper()
	return tfrun.Provider{Address: "terraform.local/test/vault", Version: "0.1.0", Path: tftest.Build(t, "./internal/provider/testdata/vault", "terraform-provider-vault")}
}

// traffic sends steadily to both platforms' sources.
type traffic struct {
	// A send holds this, so that a test can move the clock between two.
	sync.Mutex
	sent map[*platform.Platform]int
	stop func()
}

func startTraffic(r *rig) *traffic {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	tr := &traffic{sent: map[*platform.Platform]int{}, stop: func() { cancel(); running.Wait() }}
	r.t.Cleanup(tr.stop)
	for _, p := range platform.All() {
		sender := r.sender(p)
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				tr.Lock()
				if _, err := sender.TrySend(context.WithoutCancel(ctx), ""); err != nil {
					r.t.Errorf("sending as %s: %v", p, err)
				}
				tr.sent[p]++
				tr.Unlock()
			}
		})
	}
	return tr
}

// flow waits until each platform has sent some more.
func (tr *traffic) flow(t *testing.T) {
	t.Helper()
	least := func() int {
		tr.Lock()
		defer tr.Unlock()
		return min(tr.sent[platform.Bank], tr.sent[platform.Bitsby])
	}
	goal := least() + 2
	gatewaytest.Eventually(t, "more traffic", func() bool { return least() >= goal })
}

func TestRotationUnderTrafficFailsNoMessage(t *testing.T) {
	t.Parallel()
	vault := t.TempDir()
	// With one attempt each, a single refused signature would show as a failed message.
	r := newRig(t, shops+`each {
variable "$P_own" {
  type      = string
  ephemeral = true
}
resource "payhook_$P_endpoint" "e" {
  for_each       = toset(["aged", "triggered", "own"])
  source_id      = payhook_$P_source.shop.id
  name           = each.key
  url            = "https://${each.key}.$P.example.com/"
  retry_schedule = []
  preflight      = true
}
resource "payhook_$P_secret" "e" {
  for_each          = payhook_$P_endpoint.e
  endpoint_id       = each.value.id
  rotate_after      = each.key == "aged" ? "30d" : null
  rotate_triggers   = each.key == "triggered" ? { generation = "first" } : null
  secret_wo         = each.key == "own" ? var.$P_own : null
  secret_wo_version = each.key == "own" ? 101 : null
}
ephemeral "payhook_secret" "$P" {
  for_each    = payhook_$P_secret.e
  endpoint_id = each.value.endpoint_id
  version     = each.value.version
  read_at     = timestamp()
}
resource "vault_secret" "$P" {
  for_each         = payhook_$P_secret.e
  file             = "`+filepath.ToSlash(vault)+`/${each.key}.$P"
  value_wo         = ephemeral.payhook_secret.$P[each.key].value
  value_wo_version = each.value.version
}
}each`, vaultProvider(t))

	type handler struct {
		p            *platform.Platform
		name, key    string
		first, moved *gatewaytest.Receiver
	}
	var handlers []*handler
	for _, p := range platform.All() {
		r.Setenv("TF_VAR_"+p.Name+"_own", p.NewKey().Text())
		for _, name := range []string{"aged", "triggered", "own"} {
			host := name + "." + p.Name + ".example."
			handlers = append(handlers, &handler{p: p, name: name, first: r.gw.ReceiverAt(host + "com"), moved: r.gw.ReceiverAt(host + "net")})
		}
	}
	// redeploy gives each handler the one key that the vault holds, and says whose changed.
	redeploy := func() (rotated []string) {
		for _, h := range handlers {
			key := string(must(os.ReadFile(filepath.Join(vault, h.name+"."+h.p.Name)))(t))
			equal(t, "the vault's key", key, r.gw.Secret(r.endpoint(h.p, h.name).ID))
			if key != h.key {
				rotated = append(rotated, h.name)
			}
			h.key = key
			h.first.Hold(h.p, key)
			h.moved.Hold(h.p, key)
		}
		return rotated
	}
	r.Apply()
	redeploy()
	tr := startTraffic(r)
	advance := func(d time.Duration) {
		tr.Lock()
		defer tr.Unlock()
		r.gw.Settle()
		r.gw.Advance(d)
	}

	// The aged keys fall due between this plan and its apply, which keeps to the plan.
	r.edit(`"first"`, `"second"`, "101", "102")
	for _, p := range platform.All() {
		r.Setenv("TF_VAR_"+p.Name+"_own", p.NewKey().Text())
	}
	advance(29 * 24 * time.Hour)
	r.Plan(2, "-out=saved")
	advance(2 * 24 * time.Hour)
	r.Apply("saved")
	tr.flow(t)
	equal(t, "rotated", fmt.Sprint(redeploy()), "[triggered own triggered own]")

	r.driftPlan(2)
	r.wantChanges(onEach(map[string]string{`payhook_$P_secret.e["aged"]`: "update", `vault_secret.$P["aged"]`: "update"}))
	r.applyDriftPlan()
	tr.flow(t)
	equal(t, "rotated", fmt.Sprint(redeploy()), "[aged aged]")

	r.edit("example.com", "example.net")
	r.Apply()
	advance(25 * time.Hour)
	tr.flow(t)
	equal(t, "rotated", fmt.Sprint(redeploy()), "[]")
	r.driftPlan(0)

	tr.stop()
	r.gw.Settle()
	for _, h := range handlers {
		first, moved := len(h.first.Accepted()), len(h.moved.Accepted())
		if failed := r.gw.Health(r.endpoint(h.p, h.name).ID).Failed; failed > 0 || moved == 0 || posts(h.first)+posts(h.moved) != tr.sent[h.p] {
			t.Errorf("%s %s: %d sent, %d accepted at the old URL and %d at the new, %d failed", h.p, h.name, tr.sent[h.p], first, moved, failed)
		}
	}
}

// posts counts the accepted deliveries, and no probes.
func posts(receiver *gatewaytest.Receiver) (n int) {
	for _, req := range receiver.Accepted() {
		if req.Method == http.MethodPost {
			n++
		}
	}
	return n
}

func TestOverlapWindowsAndRevocation(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
resource "payhook_bank_source" "shop" {
  name              = "shop"
  secret_wo         = var.bank_secret
  secret_wo_version = 1
  overlap           = "10h"
}
resource "payhook_bank_endpoint" "orders" {
  source_id = payhook_bank_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/"
}
resource "payhook_bank_secret" "orders" {
  endpoint_id     = payhook_bank_endpoint.orders.id
  rotate_triggers = { n = "1" }
  overlap         = "10h"
}
output "expires" { value = payhook_bank_secret.orders.previous_expires_at }`)
	receiver := r.gw.ReceiverAt("pay.example.com")
	liveKeys := func() int {
		r.sender(platform.Bank).Send()
		r.gw.Settle()
		requests := receiver.Requests()
		return len(strings.Fields(requests[len(requests)-1].Header.Get(platform.HeaderWebhookSignature)))
	}
	r.Apply()
	id := r.endpoint(platform.Bank, "orders").ID
	equal(t, "keys at first", liveKeys(), 1)

	r.edit(`"1"`, `"2"`)
	r.Apply()
	r.gw.Advance(6 * time.Hour)
	r.edit(`"2"`, `"3"`)
	r.Apply()
	equal(t, "keys after two rotations", liveKeys(), 3)
	equal(t, "previous_expires_at", output[time.Time](r, "expires").Sub(r.gw.Now()).Round(time.Hour), 10*time.Hour)
	r.gw.Advance(6 * time.Hour)
	equal(t, "keys after the first window", liveKeys(), 2)
	r.wantCleanRefresh()

	// The source takes both secrets until its overlap is cut.
	oldSender, leaked := r.sender(platform.Bank), r.secrets[platform.Bank]
	r.secrets[platform.Bank] = platform.Bank.NewKey().Text()
	r.asAdmin()
	r.edit("secret_wo_version = 1", "secret_wo_version = 2")
	r.Apply()
	oldSender.Send()
	key := r.gw.Secret(id)
	r.edit(`"10h"`, `"0s"`)
	r.Apply()
	equal(t, "keys after revoking", liveKeys(), 1)
	equal(t, "key after revoking", r.gw.Secret(id), key)
	if _, err := oldSender.TrySend(t.Context(), ""); err == nil {
		t.Error("the source still takes its revoked secret")
	}

	r.edit(`"3"`, `"4"`)
	r.Apply()
	equal(t, "keys after rotating with no overlap", liveKeys(), 1)
	equal(t, "rotated", r.gw.Secret(id) != key, true)
	r.driftPlan(0)

	r.Setenv("TF_VAR_bank_secret", leaked)
	r.edit("secret_wo_version = 2", "secret_wo_version = 3")
	says(t, r.Expect(1, "apply", "-auto-approve"), "was revoked, and cannot be installed again")
}

func TestRotationByAgeFollowsTheConfiguredAge(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bitsby, `
resource "payhook_bitsby_secret" "orders" {
  endpoint_id  = local.id
  rotate_after = "30d"
}`)
	key := o.gw.Secret(o.id)
	o.Apply()
	o.gw.Advance(29 * 24 * time.Hour)
	o.wantCleanRefresh()
	o.gw.Advance(2 * 24 * time.Hour)
	o.Apply("-refresh-only")

	// A longer age calls off a rotation that was due.
	o.edit("30d", "60d")
	o.Apply()
	o.driftPlan(0)
	equal(t, "key", o.gw.Secret(o.id), key)

	// So does a rotation by someone else.
	o.gw.Advance(30 * 24 * time.Hour)
	o.Apply("-refresh-only")
	o.driftPlan(2)
	must(o.gw.Client.RotateSecret(t.Context(), o.id, api.Rotation{}))(t)
	o.driftPlan(0)
}

func TestEphemeralSecretChecksItsVersion(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, `
ephemeral "payhook_secret" "orders" {
  endpoint_id = local.id
  version     = 1
}`)
	says(t, o.Plan(0), "The endpoint has a newer key")
	o.edit("= 1", fmt.Sprint("= ", o.endpoint(platform.Bank, "orders").Secret.Version+1))
	says(t, o.Plan(1), "The endpoint has no such key")
}

func TestPreflightKeepsTheOldURL(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+`
resource "payhook_bank_endpoint" "orders" {
  source_id = payhook_bank_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/"
  preflight = true
}`)
	r.gw.ReceiverAt("pay.example.com")
	r.Apply()
	r.edit("pay.example", "typo.example")
	says(t, r.Expect(1, "apply", "-auto-approve"), "Cannot update the endpoint", "not resolved")
	equal(t, "url", r.endpoint(platform.Bank, "orders").URL, "https://pay.example.com/")
	r.Plan(2, "-refresh=false")
}

func TestCutOverAndBackLeavesTheHandlerUnchanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+strings.Replace(suppliedSecrets, "pay.example", "$P.example", 1))
	handlers := map[*platform.Platform]*gatewaytest.Receiver{}
	for _, p := range platform.All() {
		handlers[p] = r.gw.ReceiverAt(p.Name + ".example.com")
		handlers[p].Hold(p, r.secrets[p])
	}
	sendDirect := func() {
		for p, handler := range handlers {
			id, body := p.Sample("", r.gw.Now())
			req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, handler.URL, bytes.NewReader(body))
			p.Sign(req.Header, []platform.Key{r.sender(p).Key}, gatewaytest.Layout, id, body, r.gw.Now())
			handler.ServeHTTP(httptest.NewRecorder(), req)
		}
	}

	sendDirect()
	r.Apply()
	sendDirect()
	for p, handler := range handlers {
		event := r.sender(p).Send()
		r.gw.Settle()
		equal(t, "body", string(handler.Requests()[2].Body), string(event.Body))
		equal(t, "delivered", len(r.gw.Messages(r.endpoint(p, "orders").ID, api.Delivered)), 1)
	}
	sendDirect()
	r.configure(shops)
	r.Apply()
	sendDirect()
	for _, handler := range handlers {
		equal(t, "requests", len(handler.Requests()), 5)
		equal(t, "accepted", len(handler.Accepted()), 5)
	}
}

func TestRotationThatFailedIsStillPlanned(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, `
resource "payhook_bank_secret" "orders" {
  endpoint_id     = local.id
  rotate_triggers = { n = "first" }
}`)
	o.Apply()
	key := o.gw.Secret(o.id)
	o.edit("first", "second")
	o.Connect(o.proxy.URL, o.gw.NewToken("reader", api.ScopeRead))
	says(t, o.Expect(1, "apply", "-auto-approve"), "Cannot rotate the secret")
	equal(t, "key", o.gw.Secret(o.id), key)

	o.asAdmin()
	o.Apply()
	equal(t, "rotated", o.gw.Secret(o.id) != key, true)
	o.Plan(0)
}
