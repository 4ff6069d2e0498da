package provider_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// populate makes shop/orders and shop/ledger on each platform through the API,
// and returns a function that describes their keys.
func populate(r *rig) (keys func() string) {
	for _, p := range platform.All() {
		source := r.gw.Source(p, "shop")
		r.secrets[p] = source.Key.Text()
		source.Endpoint("orders", "https://pay.example.com/")
		source.Endpoint("ledger", "https://ledger.example.com:8443/?a=${b}", func(c *api.EndpointChange) {
			c.Description, c.Enabled, c.MaxInFlight = new(`"Books"`), new(false), new(2)
			c.RetrySchedule = api.Set([]api.Duration{})
			if p.HasEventTypes {
				c.EventTypes, c.RetrySchedule = api.Set([]string{"b", "a"}), api.Set([]api.Duration{api.Duration(90 * time.Second)})
			}
		})
	}
	r.asAdmin()
	return func() (all string) {
		for _, p := range platform.All() {
			all += fmt.Sprint(r.source(p).Secret.Version, r.gw.Secret(r.endpoint(p, "orders").ID), r.gw.Secret(r.endpoint(p, "ledger").ID))
		}
		return all
	}
}

func TestImportedAndGeneratedConfigurationPlansClean(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	keys := populate(r)
	before := keys()
	var imports strings.Builder
	for _, p := range platform.All() {
		id := r.endpoint(p, "orders").ID
		for to, ref := range map[string]string{
			"source.shop": " Shop ", "endpoint.orders": id, "endpoint.ledger": "shop/Ledger", "secret.orders": "shop/orders",
		} {
			fmt.Fprintf(&imports, "import {\n to = payhook_%s_%s\n id = %q\n}\n", p, to, ref)
		}
		fmt.Fprintf(&imports, "import {\n to = payhook_resend.%s\n id = %q\n}\n", p, id)
	}
	r.configure(imports.String())
	says(t, r.Plan(2, "-generate-config-out=generated.tf"), "10 to import, 0 to add, 0 to change, 0 to destroy")
	says(t, r.Apply(), "10 imported, 0 added, 0 changed")
	r.driftPlan(0)
	equal(t, "writes", fmt.Sprint(r.takeWrites()), "[]")
	equal(t, "keys", keys(), before)
}

func TestImportChangesNoKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+suppliedSecrets+`
resource "payhook_bank_secret" "ledger" {
  endpoint_id     = var.ledger
  rotate_after    = "30d"
  rotate_triggers = { n = "first" }
}
variable "ledger" {}
each {
import {
  to = payhook_$P_source.shop
  id = "shop"
}
import {
  to = payhook_$P_endpoint.orders
  id = "shop/orders"
}
import {
  to = payhook_$P_secret.orders
  id = "shop/orders"
}
}each`)
	keys := populate(r)
	for _, p := range platform.All() {
		must(r.gw.Client.RotateSecret(t.Context(), r.endpoint(p, "orders").ID, api.Rotation{Secret: api.Secret(r.secrets[p])}))(t)
	}
	before, ledger := keys(), r.endpoint(platform.Bank, "ledger").ID
	r.Setenv("TF_VAR_ledger", ledger)

	says(t, r.importing(1, "payhook_bank_secret.ledger", "shop/typo"), `there is no endpoint "shop/typo"`)
	says(t, r.importing(1, "payhook_bank_secret.ledger", r.endpoint(platform.Bitsby, "ledger").ID), "is on the bitsby platform")
	r.importing(0, "payhook_bank_secret.ledger", "shop/ledger")
	says(t, r.Apply(), "These triggers do not rotate the key")
	r.driftPlan(0)
	equal(t, "keys after the import", keys(), before)

	r.edit(`rotate_triggers = { n = "first" }`, `overlap = "1h"`)
	r.Apply()
	equal(t, "keys after removing the triggers", keys(), before)
	r.edit(`overlap = "1h"`, `rotate_triggers = { n = "again" }`)
	r.Apply()
	equal(t, "new triggers rotate", keys() != before, true)
}

func TestQueryAdoptsAGateway(t *testing.T) {
	t.Parallel()
	tftest.NeedActions(t)
	r := newRig(t, "")
	keys := populate(r)
	before := keys()

	r.Write("main.tfquery.hcl", `
list "payhook_bank_endpoint" "first" {
  provider = payhook
  limit    = 1
}
list "payhook_bitsby_secret" "named" {
  provider = payhook
  config {
    source_name = "SHOP"
    name        = "ledger"
  }
}`)
	some := r.Expect(0, "query")
	says(t, some, "The list is incomplete", r.endpoint(platform.Bank, "orders").ID, r.endpoint(platform.Bitsby, "ledger").ID)
	equal(t, "results", strings.Count(some.Stdout, "shop/"), 2)

	r.Write("main.tfquery.hcl", expand(`each {
list "payhook_$P_source" "all" { provider = payhook }
list "payhook_$P_endpoint" "all" { provider = payhook }
list "payhook_$P_secret" "all" { provider = payhook }
}each`))
	r.Expect(0, "query", "-generate-config-out=generated.tf")
	says(t, r.Apply(), "10 imported, 0 added, 0 changed, 0 destroyed")
	r.driftPlan(0)
	equal(t, "writes", fmt.Sprint(r.takeWrites()), "[]")
	equal(t, "keys", keys(), before)

	// An identity written by hand may be a name.
	r.configure(fmt.Sprintf(`
import {
  to       = payhook_resend.orders
  identity = { endpoint_id = "bank/shop/orders" }
}
resource "payhook_resend" "orders" { endpoint_id = %q }`, r.endpoint(platform.Bank, "orders").ID))
	says(t, r.Apply(), "1 imported, 0 added, 0 changed")
	r.driftPlan(0)
}

func (r *rig) importing(code int, address, id string) tfrun.Result {
	r.t.Helper()
	return r.verbatim(code, "import", address, id)
}

// verbatim runs a command that takes no option after its arguments.
func (r *rig) verbatim(code int, command string, args ...string) tfrun.Result {
	r.t.Helper()
	cmd := r.Command(r.t.Context())
	cmd.Args = append([]string{cmd.Path, command, "-no-color"}, args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		r.t.Fatalf("%s %s exited with %d:\n%s", command, args, cmd.ProcessState.ExitCode(), out)
	}
	return tfrun.Result{Stdout: string(out)}
}
