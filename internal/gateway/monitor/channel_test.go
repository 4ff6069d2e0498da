package monitor_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/monitor"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const channelPath = "/services/T000/B000/alert-url-secret"

// channel takes posts as Slack's incoming webhooks do.
type channel struct {
	*httptest.Server
	mu    sync.Mutex
	posts []string
	down  bool
}

func newChannel(t testing.TB) *channel {
	c := &channel{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil || message.Text == "" ||
			r.URL.Path != channelPath || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("a malformed post to %s: %q, %v", r.URL, message.Text, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.down {
			http.Error(w, "no service at "+r.URL.Path, http.StatusServiceUnavailable)
			return
		}
		c.posts = append(c.posts, message.Text)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *channel) setDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = down
}

// take returns the posts since it was last called.
func (c *channel) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	posts := c.posts
	c.posts = nil
	return posts
}

// logBuffer is a log at debug level.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// shop is a gateway with the endpoint shop/orders, whose alerter a test runs pass by pass.
type shop struct {
	*gatewaytest.Gateway
	t        *testing.T
	source   *gatewaytest.Source
	receiver *gatewaytest.Receiver
	endpoint api.Endpoint
	channel  *channel
	log      logBuffer
}

func shopOn(t *testing.T, g *gatewaytest.Gateway) *shop {
	s := &shop{Gateway: g, t: t, source: g.Source(platform.Bank, "shop"), receiver: g.Receiver(), channel: newChannel(t)}
	s.endpoint = s.source.Endpoint("orders", s.receiver.URL, gatewaytest.OneAttempt)
	return s
}

func newShop(t *testing.T) *shop { return shopOn(t, gatewaytest.New(t)) }

// answer has the receiver answer one new event with a status.
func (s *shop) answer(status int) {
	s.receiver.Answer(status)
	s.source.Send()
	s.Settle()
}

func (s *shop) change(change api.EndpointChange) {
	s.t.Helper()
	_, err := s.Client.UpdateEndpoint(s.t.Context(), s.endpoint.ID, change)
	check(s.t, err)
}

// alert runs one pass of a new alerter, which so can remember nothing but through the store.
func (s *shop) alert(st *store.Store) {
	a, err := monitor.NewAlerter(monitor.AlertConfig{URL: api.Secret(s.channel.URL + channelPath)}, st, s.log.logger())
	if err == nil {
		err = a.RunOnce(s.t.Context())
	}
	if err != nil {
		s.t.Error(err)
	}
}

// wantLines runs two passes, and checks that what they post has one line with each part, in order.
func (s *shop) wantLines(parts ...string) {
	s.t.Helper()
	s.alert(s.Store())
	s.alert(s.Store())
	lines := strings.FieldsFunc(strings.Join(s.channel.take(), "\n"), func(r rune) bool { return r == '\n' })
	ok := len(lines) == len(parts)
	for i := 0; ok && i < len(parts); i++ {
		ok = strings.Contains(lines[i], parts[i])
	}
	if !ok {
		s.t.Fatalf("posted %q, want %q", lines, parts)
	}
}
