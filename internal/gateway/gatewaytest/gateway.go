// Package gatewaytest runs the real gateway inside a test, on loopback, with a
// clock that the test moves and HTTPS receivers under made-up domain names.
//
// The store is SQLite, or PostgreSQL when PAYHOOK_TEST_STORE is postgres. The
// gateway can reach nothing but the test's own receivers: any other name fails
// to resolve, without a look-up.
package gatewaytest

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/localca"
)

// patience bounds every wait. It is long, since a machine that runs tests is busy.
const patience = 2 * time.Minute

// Gateway is a running gateway. Its methods fail the test on an error, so call them from the test's goroutine.
type Gateway struct {
	URL string
	// Token is the admin token, which Client uses.
	Token  string
	Client *client.Client
	// Config is what Restart starts with.
	Config gateway.Config
	// CA signs the receivers' certificates, and the gateway trusts it.
	CA *localca.CA

	t       testing.TB
	running *gateway.Gateway
	shift   atomic.Int64
	network network
}

// New starts a gateway, which stops when the test ends. Options may change its configuration.
func New(t testing.TB, options ...func(*gateway.Config)) *Gateway {
	t.Helper()
	g := &Gateway{t: t, Token: string(manage.NewAdminToken())}
	var err error
	g.CA, err = localca.New()
	g.check(err)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	g.check(g.CA.WriteFile(caFile))
	g.Config = gateway.Config{
		DataDir: t.TempDir(), DatabaseURL: storetest.DatabaseURL(t), Listen: "127.0.0.1:0",
		AdminToken: api.Secret(g.Token), EncryptionKey: store.NewKey(),
		Egress: egress.Config{CAFile: caFile, AllowNets: []string{receiverNet}, Resolve: g.network.resolve, Dial: g.network.dial},
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
		Shift:  func() time.Duration { return time.Duration(g.shift.Load()) },
	}
	for _, option := range options {
		option(&g.Config)
	}
	g.Restart()
	t.Cleanup(func() {
		g.network.close() // ends attempts that hang
		g.Stop()
	})
	g.URL = g.running.URL()
	_, g.Config.Listen, _ = strings.Cut(g.URL, "://")
	g.Client = g.ClientWith(g.Token)
	return g
}

// FastResends is an option that makes bulk resends go a millisecond apart instead of a second.
func FastResends(c *gateway.Config) { c.ResendPace = time.Millisecond }

func (g *Gateway) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// ClientWith makes a client with another token.
func (g *Gateway) ClientWith(token string) *client.Client {
	g.t.Helper()
	c, err := client.New(client.Config{URL: g.URL, Token: api.Secret(token), CAFile: g.Config.Egress.CAFile, UserAgent: "gatewaytest/1"})
	g.check(err)
	return c
}

// NewToken makes a token and returns its value.
func (g *Gateway) NewToken(name string, scopes ...api.Scope) string {
	g.t.Helper()
	token, err := g.Client.CreateToken(g.t.Context(), api.NewToken{Name: name, Scopes: scopes})
	g.check(err)
	return string(token.Value)
}

// Stop stops the gateway cleanly, if it is running.
func (g *Gateway) Stop() {
	g.t.Helper()
	if g.running != nil {
		g.check(g.running.Close())
		g.running = nil
	}
}

// Restart stops the gateway if need be, and starts it on the same address and data.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Stop()
	var err error
	g.running, err = gateway.Start(g.t.Context(), g.Config)
	g.check(err)
}

// Store is the running gateway's store.
func (g *Gateway) Store() *store.Store { return g.running.Store() }

// Now is the time on the gateway's clock.
func (g *Gateway) Now() time.Time { return time.Now().Add(time.Duration(g.shift.Load())) }

// Advance moves the gateway's clock, which keeps running. Call Settle to have it act on the new time at once.
func (g *Gateway) Advance(d time.Duration) { g.shift.Add(int64(d)) }

// Settle returns once nothing is due or in flight, and retention has been applied.
func (g *Gateway) Settle() {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), patience)
	defer cancel()
	g.check(g.running.Settle(ctx))
}

// Eventually waits until condition holds, and fails the test, naming what, if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
