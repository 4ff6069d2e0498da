package provider_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest"
)

func TestValidateNamesEachRuleWithoutAGateway(t *testing.T) {
	t.Parallel()
	block := func(kind string, base map[string]string) func(...string) string {
		return func(pairs ...string) string {
			attributes := maps.Clone(base)
			for pair := range slices.Chunk(pairs, 2) {
				attributes[pair[0]] = pair[1]
			}
			lines := []string{kind + ` "NAME" {`}
			for name, value := range attributes {
				lines = append(lines, name+" = "+value)
			}
			return strings.Join(lines, "\n") + "\n}"
		}
	}
	good := map[string]string{"source_id": `"src_1"`, "name": `"a"`, "url": `"https://pay.example.com/"`}
	bank, bitsby := block(`resource "payhook_bank_endpoint"`, good), block(`resource "payhook_bitsby_endpoint"`, good)
	source := block(`resource "payhook_bank_source"`, map[string]string{"name": `"a"`})
	store := block(`resource "payhook_bitsby_source"`, map[string]string{"name": `"a"`, "signature": `{ content = "{body}", encoding = "hex" }`})
	secret := block(`resource "payhook_bank_secret"`, map[string]string{"endpoint_id": `"ep_1"`})
	report := block(`data "payhook_failed_messages"`, map[string]string{"endpoint_id": `"ep_1"`})
	probe := block(`data "payhook_endpoint_probe"`, map[string]string{"platform": `"bank"`})

	// An empty want means that the block is valid.
	cases := []struct{ block, want string }{
		{bank("url", `"pay.example.com/x"`), "url: the URL has no scheme"},
		{bank("url", `"http://pay.example.com"`), "sends only over https"},
		{bitsby("url", `"https://203.0.113.9/x"`), "is an IP address"},
		{bitsby("url", `"https://[2001:db8::1]/x"`), "is an IP address"},
		{bank("url", `"https://pay.example.com:8080/x"`), "use port 443 or 8443"},
		{bitsby("url", `"https://pay.example.com:8080/x"`), ""},
		{bank("url", `"https://pay.example.com/x "`), "white space"},
		{bank("url", `"https://localhost/x"`), "is localhost"},
		{bank("url", `"https://a:b@pay.example.com/"`), "user info"},
		{bank("name", `"a/b"`), "holds a '/'"},
		{bank("source_id", `""`), "source_id: it is empty"},
		{bank("event_types", `[]`), "omit it to take all"},
		{bank("event_types", `["*"]`), "omit event_types to take all"},
		{bank("event_types", `["a", null]`), "null"},
		{bitsby("event_types", `["a"]`), "event_types"},
		{bank("retry_schedule", `["5m", "5"]`), `retry_schedule[1]: "5" is not a duration`},
		{bank("disable_after", `"-1h"`), "out of range"},
		{bank("max_in_flight", `0`), "between 1 and 256"},
		{source("name", `"my shop"`), "becomes part of the ingest URL"},
		{source("secret_wo", `"short"`, "secret_wo_version", "1"), "secret_wo: "},
		{source("secret_wo", fmt.Sprintf("%q", platform.Bank.NewKey().Text())), "secret_wo_version"},
		{source("secret_wo_version", "1"), ""},
		{store("signature", `{ content = "{timestamp}", encoding = "hex" }`), "must hold {body}"},
		{store("signature", `{ content = "{body}", encoding = "b64" }`), "use hex or base64"},
		{store("api_key_wo_version", "1"), "project_id"},
		{store("backfill_since", `"2027-01-01 09:00:00"`), "not a time with a zone"},
		{secret("rotate_after", `"0s"`), "would rotate at every apply"},
		{secret("rotate_after", `"30d"`, "secret_wo_version", "1"), "cannot be specified when"},
		{report("source_id", `"src_1"`), "one (and only one)"},
		{report("since", `"yesterday"`), "or a duration before now"},
		{probe("url", `"http://pay.example.com"`), "sends only over https"},
		{probe("url", `"https://pay.example.com"`, "platform", `"stripe"`), "bitsby"},
	}
	w := tftest.New(t, "")
	for i, c := range cases {
		w.Write(fmt.Sprint(i, ".tf"), strings.Replace(c.block, "NAME", fmt.Sprint("case_", i), 1))
	}
	var result tfjson.ValidateOutput
	check(t, json.Unmarshal([]byte(w.Expect(1, "validate", "-json").Stdout), &result))
	said := map[string]string{}
	for _, d := range result.Diagnostics {
		said[d.Range.Filename] += d.Detail + "\n"
	}
	for i, c := range cases {
		if got := said[fmt.Sprint(i, ".tf")]; !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s\ngave %q, want %q", c.block, got, c.want)
		}
	}
}

func TestURLProblemsFunction(t *testing.T) {
	t.Parallel()
	w := tftest.New(t, `
output "problems" {
  value = [for p in ["bank", "Bitsby"] : provider::payhook::url_problems(p, "http://pay.example.com:8080/")]
}
output "none" { value = length(provider::payhook::url_problems("bank", "https://pay.example.com/")) }`)
	w.Apply()
	var problems [][]string
	w.Output("problems", &problems)
	equal(t, "problems on each platform", fmt.Sprint(len(problems[0]), len(problems[1])), "2 1")
	equal(t, "problems with a good URL", w.Text("none"), "0")

	w.Write("main.tf", `output "x" { value = provider::payhook::url_problems("stripe", "https://pay.example.com/") }`)
	says(t, w.Plan(1), `"stripe"`, "bitsby")
}

func TestValuesUnknownUntilApply(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
resource "terraform_data" "made" {
  input = { url = "https://pay.example.com/", type = "a.b", wait = "1d", encoding = "hex", on = true, generation = 1 }
}
locals { made = terraform_data.made.output }
resource "payhook_bitsby_source" "shop" {
  name      = "shop"
  overlap   = local.made.wait
  signature = { content = "{body}", encoding = local.made.encoding }
}
resource "payhook_bank_source" "shop" {
  name              = "shop"
  secret_wo         = var.bank_secret
  secret_wo_version = local.made.generation
}
resource "payhook_bank_endpoint" "orders" {
  source_id      = payhook_bank_source.shop.id
  name           = "orders"
  url            = local.made.url
  event_types    = ["c.d", local.made.type]
  retry_schedule = ["5s", local.made.wait]
  enabled        = local.made.on
}
resource "payhook_bank_secret" "orders" {
  endpoint_id     = payhook_bank_endpoint.orders.id
  rotate_after    = local.made.wait
  overlap         = local.made.wait
  rotate_triggers = { generation = local.made.generation }
}`)
	r.Apply()
	e := r.endpoint(platform.Bank, "orders")
	equal(t, "event types", fmt.Sprint(e.EventTypes), "[a.b c.d]")

	// Everything is unknown again, and most turns out as it was.
	r.withoutSecrets()
	r.edit(`"a.b"`, `"e.f"`, `"1d"`, `"24h"`)
	r.Apply()
	after := r.endpoint(platform.Bank, "orders")
	equal(t, "event types", fmt.Sprint(after.EventTypes), "[c.d e.f]")
	equal(t, "secret", after.Secret, e.Secret)

	r.edit("https://", "http://")
	r.Plan(2, "-out=saved")
	r.takeWrites()
	says(t, r.Expect(1, "apply", "saved"), "url: the URL starts with http://")
	equal(t, "writes", fmt.Sprint(r.takeWrites()), "[]")
}
