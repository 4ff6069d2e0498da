package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// behind returns a client of g whose nth request, from 1, is served by front.
func behind(t *testing.T, g *gatewaytest.Gateway, front func(n int64, w http.ResponseWriter, r *http.Request, gateway http.Handler)) *client.Client {
	t.Helper()
	var requests atomic.Int64
	gateway := httputil.NewSingleHostReverseProxy(must(url.Parse(g.URL)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front(requests.Add(1), w, r, gateway) }))
	t.Cleanup(proxy.Close)
	return must(client.New(client.Config{URL: proxy.URL, Token: api.Secret(g.Token)}))
}

func TestSpellingsOfURLAndTokenWorkAlike(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t)
	for _, suffix := range []string{"", "/", "/v1", "/V1/ \n"} {
		c := must(client.New(client.Config{URL: " " + g.URL + suffix, Token: api.Secret(g.Token + "\r\n")}))
		if info, err := c.Info(t.Context()); err != nil || info.Actor != "admin" {
			t.Errorf("%q: %+v, %v", suffix, info, err)
		}
	}
}

func TestTheTokenTravelsInTheClearOnlyToLoopback(t *testing.T) {
	t.Parallel()
	for address, allowed := range map[string]bool{
		"http://LOCALHOST:8470": true, "http://127.9.9.9": true, "http://[::1]:1": true, "https://gw.example.com": true,
		"http://gw.example.com": false, "http://127.0.0.1.example.com": false, "http://localhost@gw.example.com": false, "gw.example.com": false,
	} {
		if _, err := client.ParseURL(address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestALostReplyRepeatsNoChange(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t)
	source := g.Source(platform.Bank, "shop")
	c := behind(t, g, func(n int64, w http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if n%2 == 1 {
			gateway.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		gateway.ServeHTTP(w, r)
	})
	e := must(c.CreateEndpoint(t.Context(), api.NewEndpoint{SourceID: source.ID, EndpointChange: api.EndpointChange{Name: new("a"), URL: new(g.Receiver().URL)}}))
	must(c.RotateSecret(t.Context(), e.ID, api.Rotation{}))
	if err := c.DeleteEndpoint(t.Context(), e.ID, false); err != nil {
		t.Error(err)
	}
	if log := must(g.Client.ListAudit(t.Context(), api.AuditQuery{TargetID: e.ID})).Items; len(log) != 3 {
		t.Errorf("the gateway made these changes: %+v", log)
	}
}

func throttle(seconds string, times int64) func(int64, http.ResponseWriter, *http.Request, http.Handler) {
	return func(n int64, w http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if n > times {
			gateway.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", seconds)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestAShortWaitIsWaitedAndALongOneReturned(t *testing.T) {
	t.Parallel()
	g, start := gatewaytest.New(t), time.Now()
	if _, err := behind(t, g, throttle("2", 1)).Info(t.Context()); err != nil || time.Since(start) < 2*time.Second {
		t.Errorf("after %v: %v", time.Since(start), err)
	}
	if _, err := behind(t, g, throttle("3000", 1)).Info(t.Context()); !errors.Is(err, client.ErrThrottled) || !strings.Contains(err.Error(), "in 50m") {
		t.Errorf("got %v", err)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, interrupt)
	if _, err := behind(t, g, throttle("55", 1)).Info(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted: %v", err)
	}
}

func TestEachWayOfMissingTheGatewaySaysWhatToDo(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t)
	answer := func(status int, header, value string) *client.Client {
		return behind(t, g, func(_ int64, w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set(header, value)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(map[string]string{"code": "not_found", "detail": r.Header.Get("Authorization")})
		})
	}
	stopped := gatewaytest.New(t)
	stopped.Stop()
	for _, tc := range []struct {
		name   string
		client *client.Client
		kind   error
		advice string
	}{
		{"down", stopped.Client, client.ErrUnreachable, "payhook serve"},
		{"wrong token", g.ClientWith("wrong"), api.ErrUnauthorized, "PAYHOOK_TOKEN"},
		{"another server's 404", answer(404, "Server", "other"), client.ErrNotGateway, "PAYHOOK_URL"},
		{"a proxy's 502", answer(502, "Server", "other"), client.ErrUnreachable, "behind it"},
		{"redirect", answer(302, "Location", "/login?hush"), client.ErrNotGateway, "token is not sent"},
		{"old", answer(200, api.VersionHeader, fmt.Sprint(api.Version-1)), client.ErrOldGateway, "upgrade"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			_, err := tc.client.Endpoint(t.Context(), "ep_1")
			if !errors.Is(err, tc.kind) || errors.Is(err, api.ErrNotFound) || !strings.Contains(err.Error(), tc.advice) || strings.Contains(err.Error(), g.Token) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestResendStopsAtTheQuotaWithoutMeetingIt(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t, gatewaytest.FastResends)
	source, receiver := g.Source(platform.Bank, "shop"), g.Receiver()
	e := source.Endpoint("orders", receiver.URL, gatewaytest.OneAttempt, func(c *api.EndpointChange) { c.ReuseConnections = new(true) })
	source.Fail(receiver, 1010)
	receiver.Answer(http.StatusOK)
	failed := g.Messages(e.ID, api.Failed)
	for _, m := range failed[:4] {
		must(g.Client.Resend(t.Context(), e.ID, client.ResendOptions{MessageIDs: []string{m.ID, m.ID}}))
	}
	c := behind(t, g, func(_ int64, w http.ResponseWriter, r *http.Request, gateway http.Handler) {
		if r.Method == http.MethodPost && g.Health(e.ID).Quota.BulkRemaining == 0 {
			t.Error("a batch was sent with no quota left")
		}
		gateway.ServeHTTP(w, r)
	})
	for i, want := range [][2]int{{1000, 6}, {1000, 6}, {0, 6}} {
		got := must(c.Resend(t.Context(), e.ID, client.ResendOptions{DryRun: i == 0}))
		if [2]int{got.Queued, got.Remaining} != want || got.RetryAt.IsZero() != (i == 0) {
			t.Errorf("run %d: %+v", i, got)
		}
	}
}
