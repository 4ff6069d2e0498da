package provider_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/tftest"
)

const oneSource = `resource "payhook_bank_source" "shop" { name = "shop" }` + "\n"

func TestNewResourcesPlanWithoutAGateway(t *testing.T) {
	t.Parallel()
	w := tftest.New(t, oneSource+`
resource "payhook_bank_endpoint" "orders" {
  source_id = payhook_bank_source.shop.id
  name      = "orders"
  url       = "https://pay.example.com/"
}
resource "payhook_bank_secret" "orders" { endpoint_id = payhook_bank_endpoint.orders.id }
resource "payhook_resend" "orders" { endpoint_id = "ep_1" }`)
	says(t, w.Plan(2), "4 to add")
	says(t, w.Expect(1, "apply", "-auto-approve"), "the provider's url: it is not set", "PAYHOOK_URL")
}

func TestPlainHTTPIsRefusedBeyondLoopback(t *testing.T) {
	t.Parallel()
	w := tftest.New(t, oneSource) // whose plan makes no request, whatever the URL
	w.Connect("http://gateway.invalid", "token")
	says(t, w.Plan(1), "is plain http, which would expose the token")
}

func TestProviderSettingsAsUsersTypeThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, oneSource)
	r.Connect(r.proxy.URL+"/", r.gw.Token+"\n")
	r.Apply()

	secure := httptest.NewTLSServer(r.proxy.Config.Handler)
	defer secure.Close()
	r.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	r.Setenv("PAYHOOK_TOKEN", "overridden")
	r.configure(oneSource + fmt.Sprintf("provider \"payhook\" {\n url = %q\n token = %q\n ca_file = \"ca.pem\"\n}", secure.URL+"/v1", r.gw.Token+"\n"))
	r.Plan(0)
	r.edit(`"ca.pem"`, "null")
	says(t, r.Plan(1), "certificate", "ca_file")
}

func TestConnectionErrorsSayWhatToDoAndKeepState(t *testing.T) {
	t.Parallel()
	r := newRig(t, oneSource)
	r.Apply()

	r.Connect(r.proxy.URL, "wrong")
	says(t, r.Plan(1), "refused the token", "PAYHOOK_TOKEN")
	r.Connect(r.proxy.URL, "")
	says(t, r.Plan(1), "token: it is not set")

	// A 404 that is not the gateway's own must not plan to create everything again.
	r.Connect(r.proxy.URL+"/elsewhere", r.gw.Token)
	says(t, r.Plan(1), "not as a Payhook gateway does", "PAYHOOK_URL")

	r.asAdmin()
	r.interceptWith(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set(api.VersionHeader, "0")
		return true
	})
	says(t, r.Plan(1), "upgrade the gateway")

	r.proxy.Close()
	says(t, r.Plan(1), "cannot reach the gateway", "payhook serve")
}

const hundredEndpoints = `
resource "payhook_bank_endpoint" "e" {
  count     = 100
  source_id = payhook_bank_source.shop.id
  name      = "e${count.index}"
  url       = "https://pay.example.com/${count.index}"
}
`

func TestRateLimitedApplyCreatesEachEndpointOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, oneSource+hundredEndpoints)
	limit := rate.NewLimiter(10, 10)
	var first atomic.Bool
	r.interceptWith(func(w http.ResponseWriter, _ *http.Request) bool {
		switch {
		case first.CompareAndSwap(false, true):
			w.Header().Set("Retry-After", "2")
		case limit.Allow():
			return false
		}
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	r.Apply()
	equal(t, "endpoints", len(must(client.Collect(r.gw.Client.Endpoints(t.Context(), api.EndpointQuery{})))(t)), 100)
}

func TestInterruptEndsAWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, oneSource)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r.interceptWith(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "50")
		w.WriteHeader(http.StatusTooManyRequests)
		time.AfterFunc(100*time.Millisecond, interrupt)
		return true
	})
	result, _ := r.Workspace.Workspace.Run(ctx, "apply", "-auto-approve")
	equal(t, "exit code", result.ExitCode, 1)
	says(t, result, "Interrupted before the gateway answered")
	equal(t, "requests", len(r.takeRequests()), 1)
}
