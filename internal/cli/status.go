package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/reconcile"
)

// statusRows is the most rows that a table of status has.
const statusRows = 20

// gatewayStatus is what status prints under --json.
type gatewayStatus struct {
	Status    reconcile.Status    `json:"status"`
	Findings  []reconcile.Finding `json:"findings"`
	Sources   []api.Source        `json:"sources"`
	Endpoints []api.Endpoint      `json:"endpoints"`
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show sources, endpoints, and what needs attention",
		Long: `Show every source and endpoint, and what needs attention. It exits 2 when something does.

It needs no Terraform, and so cannot see drift: for that, run payhook reconcile.`,
		Example: "  payhook status\n  payhook status --json | jq -r '.findings[].summary'",
	}
	return remote(cmd, func(ctx context.Context, s session, _ []string) error {
		sources, _, err := client.Take(s.client.Sources(ctx, api.SourceQuery{Health: true, Deleted: true}), 0)
		if err != nil {
			return err
		}
		endpoints, _, err := client.Take(s.client.Endpoints(ctx, api.EndpointQuery{Health: true}), 0)
		if err != nil {
			return err
		}
		for i := range endpoints {
			endpoints[i].URL = platform.RedactURL(endpoints[i].URL)
		}
		report := reconcile.Health(sources, endpoints)
		err = s.show(gatewayStatus{report.Status, report.Findings, sources, endpoints}, func() {
			troubled := map[string]bool{}
			for _, f := range report.Findings {
				troubled[f.ID] = true
			}
			statusTable(s.printer, "source", sources, s.sources, func(source api.Source) bool { return !troubled[source.ID] })
			statusTable(s.printer, "endpoint", endpoints, s.endpoints, func(e api.Endpoint) bool { return !troubled[e.ID] })
			_, _ = io.WriteString(s.out, report.Text())
		})
		if err == nil && report.Status == reconcile.Off {
			return errOff
		}
		return err
	})
}

// statusTable prints a short list whole, and of a long one only what is in trouble.
func statusTable[T any](p *printer, noun string, all []T, table func([]T), healthy func(T) bool) {
	shown := all
	if len(all) > statusRows {
		shown = slices.DeleteFunc(slices.Clone(all), healthy)
		shown = shown[:min(len(shown), statusRows)]
	}
	if len(shown) > 0 {
		table(shown)
	}
	if left := len(all) - len(shown); left > 0 {
		p.linef("%s not shown: see `payhook %ss list`.", plural(left, noun), noun)
	}
	if len(all) > 0 {
		p.linef("")
	}
}
