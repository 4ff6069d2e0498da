package release_test

import (
	"encoding/json"
	"flag"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest"
)

var record = flag.String("record", "", "first save what this build stores, as testdata/`RELEASE`")

// The samples' made-up credentials. bankSecret serves both platforms.
const (
	encryptionKey = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	bankSecret    = "whsec_c2FtcGxlLXNlY3JldC1vZi0yNC1ieXRlcw=="
	contentsFile  = "contents.json"
)

// contents is what /v1 showed of a sample's store when it was saved.
type contents struct {
	At        time.Time           `json:"at"`
	ReadToken string              `json:"read_token"`
	Sources   []api.Source        `json:"sources"`
	Endpoints []api.Endpoint      `json:"endpoints"`
	Secrets   []string            `json:"secrets"`
	Messages  []api.MessageDetail `json:"messages"`
	Bodies    []string            `json:"bodies"`
	Audit     []api.AuditEntry    `json:"audit"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shop is the quickstart's gateway, receiver and workspace.
type shop struct {
	*gatewaytest.Gateway
	receiver *gatewaytest.Receiver
	tf       *tftest.Workspace
}

// openShop starts a gateway on SQLite in dir, with its clock set to a time.
func openShop(t *testing.T, dir string, at time.Time) shop {
	t.Helper()
	shift := time.Until(at)
	g := gatewaytest.New(t, gatewaytest.FastResends, func(c *gateway.Config) {
		c.DataDir, c.DatabaseURL, c.EncryptionKey, c.PublicURL = dir, "", encryptionKey, "https://hooks.example.com"
		c.Shift = func() time.Duration { return shift }
	})
	g.Advance(shift) // for the senders and receivers
	s := shop{g, g.ReceiverAt("pay.example.com"), tftest.Empty(t)}
	s.tf.Connect(g.URL, g.Token)
	s.tf.Setenv("TF_VAR_bank_url", s.receiver.URL)
	s.tf.Setenv("TF_VAR_bitsby_url", s.receiver.URL)
	s.tf.Setenv("TF_VAR_retry_schedule", "[]")
	return s
}

func (s shop) read(t *testing.T, at time.Time, token string) contents {
	t.Helper()
	ctx, reader := t.Context(), s.ClientWith(token)
	c := contents{
		At: at, ReadToken: token,
		Sources:   must(client.Collect(reader.Sources(ctx, api.SourceQuery{Health: true}))),
		Endpoints: must(client.Collect(reader.Endpoints(ctx, api.EndpointQuery{Health: true}))),
		Audit:     must(client.Collect(reader.Audit(ctx, api.AuditQuery{}))),
	}
	for _, e := range c.Endpoints {
		c.Secrets = append(c.Secrets, s.Secret(e.ID))
	}
	for _, m := range s.Messages("", "") {
		c.Messages = append(c.Messages, must(reader.Message(ctx, m.ID)))
		c.Bodies = append(c.Bodies, string(must(s.Client.MessageBody(ctx, m.ID))))
	}
	return c
}

// save applies the quickstart, brings messages into every state, and keeps the store and the Terraform state.
func save(t *testing.T, sample string) {
	t.Helper()

	dir, ctx := t.TempDir(), t.Context()
	// Early in an hour, so that the figures for the last 24 hours hold while the sample is read.
	s := openShop(t, dir, time.Now().Truncate(time.Hour))
	s.tf.Copy("examples/quickstart")
	s.tf.Setenv("TF_VAR_bank_secret", bankSecret)
	s.tf.Setenv("TF_VAR_bitsby_secret", bankSecret)
	s.tf.Init()
	s.tf.Apply()

	bank, bitsby := s.Sender(platform.Bank, "shop", bankSecret), s.Sender(platform.Bitsby, "store", bankSecret)
	bank.ID = must(s.Client.FindSource(ctx, "shop", "")).ID
	bank.Endpoint("held", s.receiver.URL, func(c *api.EndpointChange) { c.Enabled = new(false) })
	bitsby.Send()
	s.Settle()
	bitsby.Fail(s.receiver, 1)
	bank.Fail(s.receiver, 2)
	orders := must(s.Client.FindEndpoint(ctx, "shop/orders", "")).ID
	must(s.Client.Resend(ctx, orders, client.ResendOptions{}))
	s.Settle()
	must(s.Client.DismissMessage(ctx, s.Messages(orders, api.Failed)[0].ID))
	s.Source(platform.Bank, "unrouted").Send()

	token := s.NewToken("reader", api.ScopeRead)
	check(t, os.MkdirAll(sample, 0o750))
	check(t, os.WriteFile(filepath.Join(sample, contentsFile), must(json.MarshalIndent(s.read(t, s.Now(), token), "", "  ")), 0o600))
	check(t, store.Backup(ctx, dir, filepath.Join(sample, store.FileName)))
	for _, name := range append(must(fs.Glob(os.DirFS(s.tf.Dir), "*.tf")), "terraform.tfstate") {
		check(t, os.WriteFile(filepath.Join(sample, name), []byte(s.tf.Read(name)), 0o600))
	}
}

func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	if *record != "" {
		save(t, filepath.Join("testdata", *record))
	}
	for _, release := range must(os.ReadDir("testdata")) {
		t.Run(release.Name(), func(t *testing.T) {
			t.Parallel()
			sample, dir := os.DirFS(filepath.Join("testdata", release.Name())), t.TempDir()
			check(t, os.CopyFS(dir, sample))
			var want contents
			check(t, json.Unmarshal(must(fs.ReadFile(sample, contentsFile)), &want))
			s := openShop(t, dir, want.At)
			if got := must(json.Marshal(s.read(t, want.At, want.ReadToken))); !slices.Equal(got, must(json.Marshal(want))) {
				t.Errorf("the store does not show what %s has, but:\n%s", contentsFile, got)
			}

			// With no secret at hand, an apply has only the two failed messages to resend.
			check(t, os.CopyFS(s.tf.Dir, sample))
			s.tf.Init()
			s.tf.Apply()
			s.Settle()
			s.tf.Plan(0)
			resent := s.receiver.Accepted()
			for _, r := range resent {
				signed := slices.ContainsFunc(platform.All(), func(p *platform.Platform) bool {
					return p.Verify(r.Header, r.Body, []platform.Key{must(p.ParseKey(bankSecret))}, gatewaytest.Layout, r.At) == nil
				})
				if !signed || !slices.Contains(want.Bodies, string(r.Body)) {
					t.Errorf("resent %s with %v", r.Body, r.Header)
				}
			}
			status := must(s.Sender(platform.Bank, "shop", bankSecret).Post(t.Context(), "1", []byte("{}")))
			if len(resent) != 2 || status != http.StatusOK {
				t.Errorf("%d were resent, and ingest answered %d", len(resent), status)
			}
		})
	}
}
