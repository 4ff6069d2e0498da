package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// adopt writes state that holds only the attributes given, which a refresh
// completes. It spares a test the minutes that a large apply can take.
func adopt(r *rig, resources map[string][]string) {
	var blocks []string
	for kind, all := range resources {
		var instances []string
		for i, attributes := range all {
			instances = append(instances, fmt.Sprintf(`{"index_key":%d,"schema_version":0,"attributes":{%s}}`, i, attributes))
		}
		blocks = append(blocks, fmt.Sprintf(`{"mode":"managed","type":%q,"name":"e","provider":"provider[\"%s\"]","instances":[%s]}`,
			kind, tfrun.Address, strings.Join(instances, ",")))
	}
	r.Write("terraform.tfstate", `{"version":4,"terraform_version":"1.11.0","serial":1,"lineage":"test","resources":[`+strings.Join(blocks, ",")+`]}`)
}

func TestPlansMakeFewRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	var sources []*gatewaytest.Source
	var sourceState, endpointState, secretState, resendState []string
	for i := range 50 {
		sources = append(sources, r.gw.Source(platform.Bank, fmt.Sprint("s", i)))
		sourceState = append(sourceState, fmt.Sprintf(`"id":%q`, sources[i].ID))
	}
	for i := range 1000 {
		id := sources[i%50].Endpoint(fmt.Sprint("e", i), "https://pay.example.com/").ID
		endpointState = append(endpointState, fmt.Sprintf(`"id":%q`, id))
		secretState = append(secretState, fmt.Sprintf(`"id":%q,"endpoint_id":%[1]q,"overlap":"24h","rotate_after":"30d"`, id))
		resendState = append(resendState, fmt.Sprintf(`"id":%q,"endpoint_id":%[1]q,"queued":0,"remaining":0`, id))
	}
	plan := func(sources, endpoints, extras int) []string {
		r.configure(fmt.Sprintf(`
locals {
  source_ids   = payhook_bank_source.e[*].id
  endpoint_ids = payhook_bank_endpoint.e[*].id
}
resource "payhook_bank_source" "e" {
  count = %d
  name  = "s${count.index}"
}
resource "payhook_bank_endpoint" "e" {
  count     = %d
  source_id = local.source_ids[count.index %% 50]
  name      = "e${count.index}"
  url       = "https://pay.example.com/"
}
resource "payhook_bank_secret" "e" {
  count        = %d
  endpoint_id  = local.endpoint_ids[count.index]
  rotate_after = "30d"
}
data "payhook_failed_messages" "e" {
  count       = %[3]d
  endpoint_id = local.endpoint_ids[count.index]
}
resource "payhook_resend" "e" {
  count       = %[3]d
  endpoint_id = local.endpoint_ids[count.index]
}`, sources, endpoints, extras))
		adopt(r, map[string][]string{
			"payhook_bank_source": sourceState[:sources], "payhook_bank_endpoint": endpointState[:endpoints],
			"payhook_bank_secret": secretState[:extras], "payhook_resend": resendState[:extras],
		})
		r.Plan(0)
		return r.takeRequests()
	}

	if requests := plan(50, 1000, 0); len(requests) > 10 {
		t.Errorf("1,000 endpoints in 50 sources took %d requests: %q", len(requests), requests)
	}
	if requests := plan(50, 100, 100); len(requests) > 20 {
		t.Errorf("100 endpoints, each with a secret, a report and a resend, took %d requests: %q", len(requests), requests)
	}
	for _, request := range plan(3, 3, 3) {
		if strings.HasPrefix(request, "GET /v1/endpoints?") && !strings.Contains(request, "ids=") {
			t.Errorf("3 endpoints among 1,000 took a whole page: %s", request)
		}
	}
}
