package provider_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// rig is real Terraform and a real gateway, with a proxy between them that
// records requests and can stand in their way.
type rig struct {
	*tftest.Workspace
	t     *testing.T
	gw    *gatewaytest.Gateway
	proxy *httptest.Server
	// secrets is each platform's secret, as $PLATFORM_secret holds it.
	secrets map[*platform.Platform]string

	mu        sync.Mutex
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) (answered bool)
}

// newRig starts a gateway, and writes the configuration with [rig.configure].
func newRig(t *testing.T, config string, extra ...tfrun.Provider) *rig {
	t.Helper()
	r := &rig{t: t, secrets: map[*platform.Platform]string{}}
	r.gw = gatewaytest.New(t, gatewaytest.FastResends, func(c *gateway.Config) { c.PublicURL = "https://gateway.example.com" })
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(r.gw.URL))(t))
	r.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, req.Method+" "+req.URL.RequestURI())
		intercept := r.intercept
		r.mu.Unlock()
		if intercept == nil || !intercept(w, req) {
			forward.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(r.proxy.Close)

	r.Workspace = tftest.New(t, expand(config), extra...)
	r.Write("variables.tf", expand(`each {
variable "$P_secret" {
  type      = string
  ephemeral = true
  default   = null
}
}each`))
	for _, p := range platform.All() {
		r.secrets[p] = p.NewKey().Text()
	}
	r.asAdmin()
	return r
}

// expand repeats what stands between "each {" and "}each" for every platform,
// with $P as its name and $SIGNATURE as the attribute that its source may need.
func expand(config string) string {
	before, rest, found := strings.Cut(config, "each {\n")
	if !found {
		return config
	}
	part, after, _ := strings.Cut(rest, "}each")
	var parts strings.Builder
	for _, p := range platform.All() {
		signature := ""
		if p.NeedsLayout {
			signature = gatewaytest.Layout.String()
		}
		parts.WriteString(strings.NewReplacer("$P", p.Name, "$SIGNATURE", signature).Replace(part))
	}
	return before + parts.String() + expand(after)
}

// shops is a source named shop on each platform.
const shops = `each {
resource "payhook_$P_source" "shop" {
  name              = "shop"
  secret_wo         = var.$P_secret
  secret_wo_version = 1
  $SIGNATURE
}
}each
`

// configure replaces the configuration.
func (r *rig) configure(config string) { r.Write("main.tf", expand(config)) }

// edit replaces texts in the configuration, given as pairs of old and new.
func (r *rig) edit(pairs ...string) {
	r.t.Helper()
	config := r.Read("main.tf")
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(config, pair[0]) {
			r.t.Fatalf("the configuration has no %q", pair[0])
		}
		config = strings.ReplaceAll(config, pair[0], pair[1])
	}
	r.Write("main.tf", config)
}

// asAdmin gives later commands the admin token and the secrets.
func (r *rig) asAdmin() {
	r.Connect(r.proxy.URL, r.gw.Token)
	for p, secret := range r.secrets {
		r.Setenv("TF_VAR_"+p.Name+"_secret", secret)
	}
}

func (r *rig) withoutSecrets() {
	for p := range r.secrets {
		r.Unsetenv("TF_VAR_" + p.Name + "_secret")
	}
}

// driftPlan plans as a nightly job would, with a read token and no secrets, and saves the plan as "drift".
func (r *rig) driftPlan(code int) tfrun.Result {
	r.t.Helper()
	defer r.asAdmin()
	r.withoutSecrets()
	r.Connect(r.proxy.URL, r.gw.NewToken("drift-"+platform.NewWebhookID(nil), api.ScopeRead))
	return r.Plan(code, "-out=drift")
}

// applyDriftPlan applies what driftPlan saved. Terraform takes no variable then that the plan lacked.
func (r *rig) applyDriftPlan() {
	r.t.Helper()
	defer r.asAdmin()
	r.withoutSecrets()
	r.Apply("drift")
}

// wantCleanRefresh requires a refresh to change nothing, private state included.
func (r *rig) wantCleanRefresh() {
	r.t.Helper()
	result := r.Run("plan", "-refresh-only", "-detailed-exitcode")
	says(r.t, result, "No changes")
	// Terraform 1.11 exits with 2 here, even for a provider whose Read does nothing.
	if r.CLI.Kind == tfrun.OpenTofu || r.CLI.AtLeast("1.15") {
		equal(r.t, "exit code", result.ExitCode, 0)
	}
}

// wantChanges requires the drift plan to change just these addresses, each with its actions joined by "+".
func (r *rig) wantChanges(want map[string]string) {
	r.t.Helper()
	got := map[string]string{}
	for _, c := range r.SavedPlan("drift").ResourceChanges {
		if actions := c.Change.Actions; c.Mode == "managed" && !actions.NoOp() {
			got[c.Address] = strings.ReplaceAll(strings.Trim(fmt.Sprint(actions), "[]"), " ", "+")
		}
	}
	if !maps.Equal(got, want) {
		r.t.Errorf("the plan's changes are\n%v, want\n%v", got, want)
	}
}

// onEach repeats addresses that hold $P for every platform.
func onEach(changes map[string]string) map[string]string {
	all := map[string]string{}
	for address, action := range changes {
		for _, p := range platform.All() {
			all[strings.ReplaceAll(address, "$P", p.Name)] = action
		}
	}
	return all
}

func (r *rig) interceptWith(intercept func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// takeRequests returns Terraform's requests since the last call, each like "POST /v1/endpoints".
func (r *rig) takeRequests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *rig) takeWrites() []string {
	return slices.DeleteFunc(r.takeRequests(), func(line string) bool { return strings.HasPrefix(line, "GET ") })
}

// endpoint is the gateway's endpoint of this name in shop.
func (r *rig) endpoint(p *platform.Platform, name string) api.Endpoint {
	r.t.Helper()
	return must(r.gw.Client.FindEndpoint(r.t.Context(), "shop/"+name, p.Name))(r.t)
}

func (r *rig) source(p *platform.Platform) api.Source {
	r.t.Helper()
	return must(r.gw.Client.FindSource(r.t.Context(), "shop", p.Name))(r.t)
}

// sender stands in for the platform that sends to shop.
func (r *rig) sender(p *platform.Platform) *gatewaytest.Source {
	return r.gw.Sender(p, "shop", r.secrets[p])
}

// output decodes an output from the state file, which spares a run of the CLI.
func output[T any](r *rig, name string) (value T) {
	r.t.Helper()
	var state struct {
		Outputs map[string]struct{ Value json.RawMessage }
	}
	check(r.t, json.Unmarshal([]byte(r.Read("terraform.tfstate")), &state))
	check(r.t, json.Unmarshal(state.Outputs[name].Value, &value))
	return value
}

func says(t *testing.T, result tfrun.Result, texts ...string) {
	t.Helper()
	missing := slices.DeleteFunc(slices.Clone(texts), result.Says)
	if len(missing) > 0 {
		t.Errorf("the output lacks %q:\n%s", missing, result)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
