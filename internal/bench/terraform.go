package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// roundTrip is the wait that stands in for the network between CI and a gateway.
const roundTrip = 50 * time.Millisecond

// distant is a proxy that delays and counts the requests to a gateway.
type distant struct {
	url      string
	requests atomic.Int64
}

func (b *bench) distant(g *rig.Gateway) (*distant, error) {
	target, err := url.Parse(g.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: publishers}
	d := new(distant)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.requests.Add(1)
		time.Sleep(roundTrip)
		proxy.ServeHTTP(w, r)
	}))
	b.atEnd(func() error { server.Close(); return nil })
	d.url = server.URL
	return d, nil
}

// workspace is an initialised configuration. Its methods suit [timed].
type workspace struct {
	*tfrun.Workspace
	ctx context.Context //nolint:containedctx // lives for one job
}

// workspace points the payhook provider at gatewayURL.
func (b *bench) workspace(ctx context.Context, gatewayURL, config string, extra ...tfrun.Provider) (*workspace, error) {
	cli, err := tfrun.FindCLI(ctx)
	if err != nil {
		return nil, err
	}
	b.noteTool(cli.String())
	provider, err := tfrun.BuildProvider(ctx)
	if err != nil {
		return nil, err
	}
	base, err := os.MkdirTemp(b.scratch, "terraform")
	if err != nil {
		return nil, err
	}
	w, err := tfrun.NewWorkspace(cli, base, append([]tfrun.Provider{provider}, extra...)...)
	if err != nil {
		return nil, err
	}
	w.Setenv("PAYHOOK_URL", gatewayURL)
	w.Setenv("PAYHOOK_TOKEN", string(adminToken))
	if err := errors.Join(w.Write("versions.tf", tfrun.Requirements(extra...)), w.Write("main.tf", config)); err != nil {
		return nil, err
	}
	return &workspace{w, ctx}, w.Init(ctx)
}

// succeeds returns a run of the CLI that must exit 0.
func (w *workspace) succeeds(args ...string) func() error {
	return func() error {
		_, err := w.Expect(w.ctx, []int{0}, args...)
		return err
	}
}

func (w *workspace) apply() error { return w.succeeds("apply", "-auto-approve")() }

// planNothing fails unless the plan is empty.
func (w *workspace) planNothing() error { return w.succeeds("plan", "-detailed-exitcode")() }

// forEach defines local.items, which maps item-0, item-1 and so on to values.
// A literal map costs Terraform far less than an expression does.
func forEach(n int, value func(i int) string) string {
	var config strings.Builder
	config.WriteString("locals {\n  items = {\n")
	for i := range n {
		fmt.Fprintf(&config, "    item-%d = %q\n", i, value(i))
	}
	config.WriteString("  }\n}\n")
	return config.String()
}

func receiverURLs(n int) string {
	return forEach(n, func(i int) string { return rig.SinkURL(fmt.Sprint("item-", i)) })
}

// endpointsConfig manages n endpoints of a source, with any further arguments.
func endpointsConfig(sourceID string, n int, arguments string) string {
	return receiverURLs(n) + fmt.Sprintf(`
resource "payhook_bank_endpoint" "all" {
  for_each  = local.items
  source_id = %q
  name      = each.key
  url       = each.value
  %s
}`, sourceID, arguments)
}
