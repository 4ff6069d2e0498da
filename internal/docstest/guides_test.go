package docstest

import (
	"net/http"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
)

// reader follows a guide, with its own snippets, from an applied quickstart.
type reader struct {
	*site
	guide     page
	config    *config
	terraform *tftest.Workspace
}

func follow(t *testing.T, guide string) *reader {
	t.Helper()
	t.Parallel()
	r := &reader{site: newSite(t), guide: openPage(t, "docs/guides/"+guide), config: quickstart(t), terraform: tftest.Empty(t)}
	r.terraform.Connect(r.URL, string(r.Config.Token))
	for p, key := range r.keys {
		r.terraform.Setenv("TF_VAR_"+p.Name+"_secret", key.Text())
		r.terraform.Setenv("TF_VAR_"+p.Name+"_url", rig.SinkURL(p.Name))
	}
	r.add("")
	r.terraform.Init()
	r.terraform.Apply()
	for p := range r.keys {
		r.terraform.Unsetenv("TF_VAR_" + p.Name + "_secret")
	}
	return r
}

func (r *reader) add(snippet string) {
	r.t.Helper()
	r.config.merge(r.t, r.guide.name, snippet)
	r.terraform.Write("main.tf", r.config.String())
}

// apply applies the snippet under the heading, and requires that to leave nothing to do.
func (r *reader) apply(heading string) {
	r.t.Helper()
	r.add(r.guide.hcl(r.t, heading))
	r.terraform.Apply()
	r.terraform.Plan(0)
}

// secret is the bank endpoint's current secret.
func (r *reader) secret() platform.Key {
	r.t.Helper()
	secret, err := r.API.EndpointSecret(r.t.Context(), r.endpoint().ID)
	check(r.t, err)
	key, err := platform.Bank.ParseKey(string(secret.Value))
	check(r.t, err)
	return key
}

// changePlatformSecret is a change in the bank's dashboard, and in CI's variable. It returns the old secret.
func (r *reader) changePlatformSecret() platform.Key {
	old := r.keys[platform.Bank]
	r.keys[platform.Bank] = platform.Bank.NewKey()
	r.terraform.Setenv("TF_VAR_bank_secret", r.keys[platform.Bank].Text())
	return old
}

func (r *reader) refuses(why string) {
	r.t.Helper()
	if status := r.pay(platform.Bank); status != http.StatusUnauthorized {
		r.t.Fatalf("a webhook signed with %s got %d", why, status)
	}
}

// awaitFailure waits until the bank endpoint's latest attempt has failed.
func (r *reader) awaitFailure() {
	r.t.Helper()
	id := r.endpoint().ID
	check(r.t, rig.Await(r.t.Context(), "a failed attempt", func() (bool, error) {
		e, err := r.API.EndpointWithHealth(r.t.Context(), id)
		return err == nil && !e.Health.FailingSince.IsZero(), err
	}))
}

func TestGettingStartedKeepsHandlersWorking(t *testing.T) {
	r := follow(t, "getting-started.md")
	r.add(r.guide.hcl(t, "Apply the quickstart"))
	r.terraform.Plan(0)
	r.delivers(platform.Bank)
	r.delivers(platform.Bitsby)
}

func TestRotationGuide(t *testing.T) {
	r := follow(t, "rotation.md")
	r.apply("On a schedule")
	if r.secret().Equal(r.keys[platform.Bank]) {
		t.Fatal("the secret was not rotated")
	}
	r.delivers(platform.Bank)
	r.hold(platform.Bank, r.secret())
	r.delivers(platform.Bank)

	own := platform.Bank.NewKey()
	r.terraform.Setenv("TF_VAR_handler_secret", own.Text())
	r.apply("Your own secret")
	r.delivers(platform.Bank)
	r.hold(platform.Bank, own)

	r.changePlatformSecret()
	r.refuses("a secret not applied yet")
	r.apply("The platform's secret")
	r.delivers(platform.Bank)

	r.apply("A new URL")
	r.delivers(platform.Bank)

	r.apply("An endpoint's secret")
	r.accepts(1, func() {
		r.pay(platform.Bank)
		r.awaitFailure()
		r.hold(platform.Bank, r.secret())
		_, err := r.API.RetryNow(t.Context(), r.endpoint().ID)
		check(t, err)
	})

	leaked := r.changePlatformSecret()
	r.apply("A source's secret")
	r.delivers(platform.Bank)
	r.keys[platform.Bank] = leaked
	r.refuses("the leaked secret")
}

func TestDriftGuideNeedsOnlyAReadToken(t *testing.T) {
	r := follow(t, "drift-detection.md")
	r.add(openPage(t, "docs/guides/rotation.md").hcl(t, "On a schedule"))
	r.apply("Health in the plan")
	token, err := r.API.CreateToken(t.Context(), api.NewToken{Name: "nightly-drift", Scopes: []api.Scope{api.ScopeRead}})
	check(t, err)
	r.terraform.Connect(r.URL, string(token.Value))

	r.delivers(platform.Bank)
	r.keys[platform.Bank] = platform.Bank.NewKey()
	r.refuses("an unknown secret")
	check(t, rig.Await(t.Context(), "the check to fail", func() (bool, error) {
		return r.terraform.Plan(0).Says("A source is refusing signatures"), nil
	}))

	_, err = r.API.UpdateEndpoint(t.Context(), r.endpoint().ID, api.EndpointChange{Enabled: new(false)})
	check(t, err)
	r.terraform.Plan(2)
}

func TestOutageGuideResendsWhatFailed(t *testing.T) {
	r := follow(t, "outage-recovery.md")
	r.terraform.Setenv("TF_VAR_retry_schedule", "[]")
	r.terraform.Apply()
	r.down.Store(true)
	r.accepts(0, func() { r.pay(platform.Bank) })
	r.down.Store(false)
	r.accepts(1, func() { r.apply("Failed messages") })
}

// adopt starts over in a new folder, and requires the import to change nothing.
func (r *reader) adopt(prepare func(w *tftest.Workspace)) {
	r.t.Helper()
	w := tftest.Empty(r.t)
	w.Connect(r.URL, string(r.Config.Token))
	w.Write("provider.tf", r.guide.hcl(r.t, "Adopting a gateway"))
	w.Init()
	prepare(w)
	if result := w.Apply(); !result.Says("3 imported, 0 added, 0 changed, 0 destroyed") {
		r.t.Fatal(result)
	}
	w.Plan(0)
	if !r.secret().Equal(r.keys[platform.Bank]) {
		r.t.Fatal("the secret changed")
	}
}

func TestImportBlocksAdoptAGateway(t *testing.T) {
	r := follow(t, "adopting.md")
	r.adopt(func(w *tftest.Workspace) { w.Write("main.tf", r.guide.hcl(t, "With import blocks")) })
}

func TestQueryAdoptsAGateway(t *testing.T) {
	tftest.NeedActions(t)
	r := follow(t, "adopting.md")
	r.adopt(func(w *tftest.Workspace) {
		w.Write("adopt.tfquery.hcl", r.guide.hcl(t, "With terraform query"))
		w.Expect(0, "query", "-generate-config-out=generated.tf")
		if secret := strings.TrimPrefix(r.secret().Text(), "whsec_"); strings.Contains(w.Read("generated.tf"), secret) {
			t.Error("the generated configuration holds the secret")
		}
	})
}
