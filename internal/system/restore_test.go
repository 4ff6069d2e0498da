package system

import (
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
)

// onEachStore runs a test on SQLite and on PostgreSQL.
func onEachStore(t *testing.T, test func(*testing.T, *site)) {
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(t, newSite(t))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		s.DatabaseURL, s.Dir = storetest.Postgres(t), ""
		test(t, s)
	})
}

func (s *site) setEnabled(g *rig.Gateway, enabled bool) {
	s.t.Helper()
	_, err := g.API.UpdateEndpoint(s.t.Context(), s.orders.ID, api.EndpointChange{Enabled: &enabled})
	check(s.t, err)
}

func TestBackupOfALiveStoreRestoresIntoAnEmptyFolder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Disabled, so that whatever arrives comes from the restored store.
	g := s.serveShop(api.EndpointChange{Enabled: new(false)})
	secret := s.secret(g)
	stop := s.traffic(g)
	s.awaitAcks(300)

	before, _ := s.counts()
	file := filepath.Join(t.TempDir(), "nightly.db")
	if out := s.run("backup", "--data", s.Dir, file); !strings.Contains(out, "key") {
		t.Errorf("backup does not say that the key must be kept too:\n%s", out)
	}
	s.awaitAcks(10)
	stop()
	g.Kill()
	if len(s.unacked) > 0 {
		t.Errorf("%d events were refused during the backup", len(s.unacked))
	}
	expectPrivate(t, file)
	expectNoSecretsIn(t, file, secret.Text(), s.platformKey.Text(), string(s.Token), string(s.Key))

	s.Dir, s.acked = t.TempDir(), s.acked[:before]
	check(t, os.Rename(file, filepath.Join(s.Dir, store.FileName)))
	restored := s.serve()
	s.setEnabled(restored, true)
	s.expectExactlyOnce(restored)
	s.expectSignedWith(restored, secret)
}

const shopConfig = `
variable "platform_secret" {
  type      = string
  ephemeral = true
}
variable "receiver_secret" {
  type      = string
  ephemeral = true
}
variable "url" {}

resource "payhook_bank_source" "shop" {
  name              = "shop"
  secret_wo         = var.platform_secret
  secret_wo_version = 1
}
resource "payhook_bank_endpoint" "orders" {
  source_id = payhook_bank_source.shop.id
  name      = "orders"
  url       = var.url
}
resource "payhook_bank_secret" "orders" {
  endpoint_id       = payhook_bank_endpoint.orders.id
  secret_wo         = var.receiver_secret
  secret_wo_version = 1
}
output "ingest_url" { value = payhook_bank_source.shop.ingest_url }
`

func TestTerraformAloneRebuildsALostGateway(t *testing.T) {
	t.Parallel()
	const publicURL = "https://hooks.example.com"
	s := newSite(t)
	s.Args = append(s.Args, "--public-url", publicURL)
	receiverKey := platform.Bank.NewKey()
	w := tftest.New(t, shopConfig)
	w.Setenv("TF_VAR_platform_secret", s.platformKey.Text())
	w.Setenv("TF_VAR_receiver_secret", receiverKey.Text())
	w.Setenv("TF_VAR_url", rig.SinkURL("orders"))

	// The second time the state is there, but nothing of the gateway: not even its key.
	for range 2 {
		s.Dir, s.Key = t.TempDir(), store.NewKey()
		g := s.serve()
		if status := s.offer(g, s.newEvent()); status != http.StatusServiceUnavailable {
			t.Errorf("before the apply ingest answered %d, want 503 so that the platform retries", status)
		}
		w.Connect(g.URL, string(s.Token))
		w.Apply()
		if got, want := w.Text("ingest_url"), publicURL+"/in/bank/shop"; got != want {
			t.Errorf("the ingest URL is %s, want %s", got, want)
		}
		s.expectSignedWith(g, receiverKey)
		w.Plan(0)
		g.Kill()
	}
}

// contents is what /v1 shows of a store.
type contents struct {
	Endpoints []api.Endpoint
	Messages  []api.MessageDetail
	Tokens    []api.Token
	Audit     []api.AuditEntry
}

func (s *site) contents(g *rig.Gateway) (c contents) {
	s.t.Helper()
	ctx := s.t.Context()
	var err error
	c.Endpoints, err = client.Collect(g.API.Endpoints(ctx, api.EndpointQuery{Health: true}))
	check(s.t, err)
	c.Tokens, err = g.API.Tokens(ctx)
	check(s.t, err)
	c.Audit, err = client.Collect(g.API.Audit(ctx, api.AuditQuery{}))
	check(s.t, err)
	for _, m := range s.messages(g) {
		detail, err := g.API.Message(ctx, m.ID)
		check(s.t, err)
		c.Messages = append(c.Messages, detail)
	}
	return c
}

func TestMigrateMovesAWholeStoreToPostgres(t *testing.T) {
	t.Parallel()
	s, databaseURL := newSite(t), storetest.Postgres(t)
	g := s.serveShop(oneAttempt())
	failed := s.fail(g, 3)
	_, err := g.API.ResendMessage(t.Context(), failed[0], api.SingleResend{})
	check(t, err)
	delivered := s.send(g, 20)
	s.drain(g)
	s.setEnabled(g, false)
	s.send(g, 20)
	_, err = g.API.CreateToken(t.Context(), api.NewToken{Name: "drift", Scopes: []api.Scope{api.ScopeRead}})
	check(t, err)
	secret, before := s.secret(g), s.contents(g)

	migrate := []string{"migrate", "--data", s.Dir, "--database-url", databaseURL}
	_, err = rig.Output(s.Command(t.Context(), migrate...))
	expectFailure(t, err, "in use")
	check(t, g.Stop())
	s.run(migrate...)
	_, err = rig.Output(s.Command(t.Context(), migrate...))
	expectFailure(t, err, "nothing was copied")

	s.DatabaseURL, s.Dir = databaseURL, ""
	moved := s.serve()
	if after := s.contents(moved); !reflect.DeepEqual(after, before) {
		t.Errorf("on PostgreSQL the store holds\n%+v\nwant\n%+v", after, before)
	}
	s.setEnabled(moved, true)
	s.offer(moved, delivered)
	_, err = moved.API.ResendBatch(t.Context(), s.orders.ID, api.BulkResend{})
	check(t, err)
	if repeats := s.expectNothingLost(moved); repeats != len(failed) {
		t.Errorf("%d arrivals were repeats, want only the %d resends", repeats, len(failed))
	}
	s.expectSignedWith(moved, secret)
}

func TestDatabaseFromANewerReleaseIsRefused(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, s *site) {
		g := s.serveShop(api.EndpointChange{})
		s.send(g, 1)
		check(t, g.Stop())

		s.execSQL(`INSERT INTO payhook_format (version_id, is_applied) VALUES (9999, true)`)
		s.expectRefusedStart(s.Config, "9999", "newer release")

		// The refusal changed nothing.
		s.execSQL(`DELETE FROM payhook_format WHERE version_id = 9999`)
		s.expectExactlyOnce(s.serve())
	})
}

func (s *site) execSQL(statement string) {
	s.t.Helper()
	driver, address := "pgx", s.DatabaseURL
	if address == "" {
		driver, address = "sqlite", filepath.Join(s.Dir, store.FileName)
	}
	db, err := sql.Open(driver, address)
	check(s.t, err)
	defer db.Close()
	_, err = db.ExecContext(s.t.Context(), statement)
	check(s.t, err)
}
