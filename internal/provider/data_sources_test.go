package provider_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// wantOutput compares parts of an output, named by gjson paths, with their JSON.
func wantOutput(r *rig, name string, want map[string]string) {
	r.t.Helper()
	value := output[json.RawMessage](r, name)
	for path, text := range want {
		equal(r.t, name+": "+path, gjson.GetBytes(value, path+"|@ugly").Raw, text)
	}
}

func TestFailedMessagesReport(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, `
data "payhook_failed_messages" "all" { endpoint_id = local.id }
data "payhook_failed_messages" "limited" {
  endpoint_id = local.id
  limit       = 2
}
data "payhook_failed_messages" "recent" {
  source_id = local.source_id
  since     = "1d"
}
data "payhook_failed_messages" "future" {
  endpoint_id = local.id
  since       = "2999-01-01"
}
output "all" { value = data.payhook_failed_messages.all }
output "limited" { value = data.payhook_failed_messages.limited }
output "recent" { value = data.payhook_failed_messages.recent }
output "future" { value = data.payhook_failed_messages.future }`)
	o.fail(2)
	o.source.Send() // ends the run of failures, which would disable the endpoint
	o.gw.Settle()
	o.gw.Advance(31 * 24 * time.Hour)
	event := o.source.Fail(o.receiver, 1)[0]
	newest := fmt.Sprintf("[%q]", o.gw.Messages(o.id, api.Failed)[0].ID)
	o.Connect(o.proxy.URL, o.gw.NewToken("reader", api.ScopeRead))
	o.Apply()

	wantOutput(o.rig, "all", map[string]string{
		"total": "3", "truncated": "false", "ids": newest, "messages.#.resendable": "[false,false,true]", "quota.bulk_remaining": "5",
		"messages.2.webhook_id": `"` + event.WebhookID + `"`, "messages.2.event_type": `"` + platform.SampleEventType + `"`,
		"messages.2.attempts": "1", "messages.2.last_status_code": "500", "messages.2.last_result": `"500 Internal Server Error"`,
	})
	wantOutput(o.rig, "limited", map[string]string{"total": "3", "truncated": "true", "messages.#": "2", "ids": newest})
	wantOutput(o.rig, "recent", map[string]string{"total": "1", "ids": newest, "quota": "null"})
	wantOutput(o.rig, "future", map[string]string{"total": "0", "ids": "[]", "messages": "[]"})
	equal(t, "state holds a payload", strings.Contains(o.Read("terraform.tfstate"), "transaction_id"), false)

	// A mistyped id must not read as all clear.
	o.configure(`
data "payhook_failed_messages" "a" { endpoint_id = "ep_typo" }
data "payhook_failed_messages" "b" { source_id = "src_typo" }
data "payhook_endpoints" "c" { source_id = "src_typo2" }`)
	says(t, o.Plan(1), "ep_typo", "src_typo", "src_typo2")
}

func TestHealthDataSources(t *testing.T) {
	t.Parallel()
	o := newOutage(t, platform.Bank, `
data "payhook_endpoints" "all" {}
data "payhook_endpoints" "some" {
  platform = "Bank"
  name     = "ORDERS"
}
data "payhook_sources" "all" {}
data "payhook_endpoint_probe" "endpoint" { endpoint_id = local.id }
data "payhook_endpoint_probe" "url" {
  for_each = toset(["moved", "nowhere"])
  platform = "bitsby"
  url      = "https://${each.key}.example.com/"
}
output "endpoints" { value = { all = data.payhook_endpoints.all.endpoints, some = data.payhook_endpoints.some.endpoints } }
output "sources" { value = data.payhook_sources.all.sources }
output "probes" { value = merge(data.payhook_endpoint_probe.url, { endpoint = data.payhook_endpoint_probe.endpoint }) }`)
	o.gw.ReceiverAt("moved.example.com").Handle(func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, "https://www.example.com/new?key=1", http.StatusMovedPermanently)
	})
	o.source.SendMany(3)
	o.gw.Settle()
	o.fail(1)

	store := o.gw.Source(platform.Bitsby, "store")
	store.Send()
	store.Endpoint("off", "https://off.example.com/?key=1", func(c *api.EndpointChange) { c.Enabled = new(false) })
	store.Send()
	store.Key = platform.Bitsby.NewKey()
	if _, err := store.TrySend(t.Context(), ""); err == nil {
		t.Fatal("a wrong signature was accepted")
	}
	o.gw.Settle()
	o.Apply()

	wantOutput(o.rig, "endpoints", map[string]string{
		"all.#.name": `["orders","off"]`, "some.#.name": `["orders"]`, "all.#.failed": "[1,0]", "all.#.pending": "[0,1]", "all.#.error_rate_24h": "[0.25,0]",
		"all.#.enabled": "[true,false]", "all.0.disabled_reason": "null", "all.0.last_error": `"500 Internal Server Error"`, "all.1.url": `"https://off.example.com/"`,
	})
	wantOutput(o.rig, "sources", map[string]string{
		"#.name": `["shop","store"]`, "#.refused_signatures": "[0,1]", "#.unrouted_events": "[0,1]", "1.refusals.#.reason": `["bad_signature"]`, "1.backfill": "null",
	})
	wantOutput(o.rig, "probes", map[string]string{
		"endpoint.ok": "true", "endpoint.problem": "null", "endpoint.addresses.#": "1", "nowhere.ok": "false", "nowhere.status_code": "null",
		"moved.ok": "false", "moved.status_code": "301", "moved.redirects_to": `"https://www.example.com/new"`,
	})
	expires := gjson.GetBytes(output[json.RawMessage](o.rig, "probes"), "endpoint.certificate_expires_at").Time()
	equal(t, "the certificate expires later", expires.After(time.Now()), true)
	equal(t, "webhooks", posts(o.receiver), 3)
}
