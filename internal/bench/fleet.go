package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/system/rig"
)

const usualEndpoints = 100

const secretsConfig = `
variable "round" { default = "first" }
resource "payhook_bank_secret" "all" {
  for_each        = local.items
  endpoint_id     = each.value
  rotate_after    = "720h"
  rotate_triggers = { round = var.round }
}`

const resendsConfig = `
resource "payhook_resend" "all" {
  for_each    = local.items
  endpoint_id = each.value
}`

const queryConfig = `
list "payhook_bank_endpoint" "all" {
  provider = payhook
  limit    = %d
}`

// fleet is a gateway with a number of endpoints that Terraform made.
type fleet struct {
	*bench
	gateway *rig.Gateway
	far     *distant
	// infra manages the endpoints.
	infra     *workspace
	endpoints []api.Endpoint
}

func (b *bench) fleet(ctx context.Context) error {
	usual := b.sized(usualEndpoints)
	for _, n := range []int{usual, 10 * usual} {
		f, err := b.newFleet(ctx, n)
		if err != nil {
			return err
		}
		for _, part := range []func(context.Context) error{f.commands, f.query, f.secrets, f.resends} {
			if err := part(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) newFleet(ctx context.Context, n int) (f *fleet, err error) {
	f = &fleet{bench: b}
	if f.gateway, err = b.serveEmpty(ctx, fmt.Sprint("fleet-", n)); err != nil {
		return nil, err
	}
	if f.far, err = b.distant(f.gateway); err != nil {
		return nil, err
	}
	source, err := f.gateway.AddSource(ctx, shop(0), platformKey)
	if err != nil {
		return nil, err
	}
	if f.infra, err = b.workspace(ctx, f.far.url, endpointsConfig(source.ID, n, "retry_schedule = []")); err != nil {
		return nil, err
	}
	if err := f.infra.apply(); err != nil {
		return nil, err
	}
	f.endpoints, err = client.Collect(f.gateway.API.Endpoints(ctx, api.EndpointQuery{}))
	return f, err
}

func (f *fleet) time(steps ...step) error {
	return f.measure(count(len(f.endpoints))+" endpoints", steps...)
}

// forEachEndpoint makes a workspace whose local.items holds the endpoints' ids.
func (f *fleet) forEachEndpoint(ctx context.Context, config string) (*workspace, error) {
	return f.workspace(ctx, f.far.url, forEach(len(f.endpoints), func(i int) string { return f.endpoints[i].ID })+config)
}

func (f *fleet) secrets(ctx context.Context) error {
	w, err := f.forEachEndpoint(ctx, secretsConfig)
	if err != nil {
		return err
	}
	return f.time(
		step{"Secret resources: create", 1, w.apply},
		step{"Secret resources: no-change plan", 1, w.planNothing},
		step{"Secret resources: rotate all", 1, w.succeeds("apply", "-auto-approve", "-var=round=second")},
	)
}

func (f *fleet) resends(ctx context.Context) error {
	w, err := f.forEachEndpoint(ctx, resendsConfig)
	if err != nil {
		return err
	}
	f.sink.handle(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	if err := send(ctx, f.gateway.BankURL(shop(0)), f.ids.Event(0, time.Now())); err != nil {
		return err
	}
	if err := f.expectFailed(ctx, len(f.endpoints)); err != nil {
		return err
	}
	f.sink.handle(nil)
	if err := f.time(step{"Resend resources: apply, a failed message each", 1, w.apply}); err != nil {
		return err
	}
	if err := f.expectFailed(ctx, 0); err != nil {
		return err
	}
	return f.time(step{"Resend resources: no-change plan", 1, w.planNothing})
}

func (f *fleet) expectFailed(ctx context.Context, want int) error {
	totals, err := f.gateway.Drain(ctx)
	if err == nil && totals.Failed != want {
		err = fmt.Errorf("%d messages have failed, not %d", totals.Failed, want)
	}
	return err
}

func (f *fleet) query(ctx context.Context) error {
	w, err := f.workspace(ctx, f.far.url, "")
	if err != nil {
		return err
	}
	if !w.CLI.HasActions() {
		log.Printf("  query is not measured: %s has none", w.CLI)
		return nil
	}
	if err := w.Write("all.tfquery.hcl", fmt.Sprintf(queryConfig, len(f.endpoints))); err != nil {
		return err
	}
	if err := f.time(step{"`terraform query`, generating config", 1, w.succeeds("query", "-generate-config-out=found.tf")}); err != nil {
		return err
	}
	config, err := os.ReadFile(filepath.Join(w.Dir, "found.tf"))
	if found := bytes.Count(config, []byte(`resource "`)); err == nil && found != len(f.endpoints) {
		err = fmt.Errorf("query generated %d resources, not %d", found, len(f.endpoints))
	}
	return err
}

func (f *fleet) commands(ctx context.Context) error {
	// They run where Terraform does, as far from the gateway.
	payhook := func(args ...string) func() error {
		return func() error {
			cmd := f.gateway.Command(ctx, args...)
			cmd.Env = f.infra.Env
			_, err := rig.Output(cmd)
			return err
		}
	}
	return f.time(
		step{"`payhook reconcile`, all in order", 1, payhook("reconcile", "--dir", f.infra.Dir, "--terraform", f.infra.CLI.Path)},
		step{"`payhook status`", 5, payhook("status")},
		step{"`payhook endpoints list`", 5, payhook("endpoints", "list")},
		step{"Command start-up: `payhook check-url`", 15, payhook("check-url", "--platform", "bank", rig.SinkURL("orders"))},
	)
}
