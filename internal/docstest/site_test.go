package docstest

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
)

// What examples/quickstart calls each platform's source, and its signature block.
var (
	sourceNames = map[*platform.Platform]string{platform.Bank: "shop", platform.Bitsby: "store"}
	layout      = platform.Layout{Content: "{timestamp}.{body}", Encoding: "hex"}
)

// site is what a reader has: a real gateway, and for each platform a handler
// that holds one secret, at first the platform's own.
type site struct {
	*rig.Gateway
	t    *testing.T
	keys map[*platform.Platform]platform.Key

	held     sync.Map // platform name to platform.Key
	down     atomic.Bool
	accepted atomic.Int64
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, keys: map[*platform.Platform]platform.Key{}}
	for _, p := range platform.All() {
		s.keys[p] = p.NewKey()
		s.hold(p, s.keys[p])
	}
	sink, err := rig.StartSink(t.TempDir(), s)
	check(t, err)
	t.Cleanup(func() { sink.Close() })
	s.Gateway, err = rig.Config{
		Binary: tftest.Payhook(t), Dir: t.TempDir(), Token: api.Secret(rand.Text() + rand.Text()),
		Args: append(sink.Args(), "--public-url", "https://hooks.example.com"),
	}.Serve(t.Context())
	check(t, err)
	t.Cleanup(s.Kill)
	return s
}

// hold redeploys the platform's handler with a secret.
func (s *site) hold(p *platform.Platform, key platform.Key) { s.held.Store(p.Name, key) }

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, err := platform.ByName(path.Base(r.URL.Path))
	if err != nil || s.down.Load() {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	key, _ := s.held.Load(p.Name)
	body, err := io.ReadAll(r.Body)
	if err != nil || p.Verify(r.Header, body, []platform.Key{key.(platform.Key)}, layout, time.Now()) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.accepted.Add(1)
}

// pay sends a webhook as the platform would, and returns the gateway's status code.
func (s *site) pay(p *platform.Platform) int {
	s.t.Helper()
	id, body := p.Sample("", time.Now())
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.IngestURL+"/in/"+p.Name+"/"+sourceNames[p], bytes.NewReader(body))
	check(s.t, err)
	p.Sign(request.Header, []platform.Key{s.keys[p]}, layout, id, body, time.Now())
	reply, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer reply.Body.Close()
	return reply.StatusCode
}

// accepts requires the handlers to accept so many messages because of the action.
func (s *site) accepts(want int64, action func()) {
	s.t.Helper()
	before := s.accepted.Load()
	action()
	_, err := s.Drain(s.t.Context())
	check(s.t, err)
	if got := s.accepted.Load() - before; got != want {
		s.t.Fatalf("the handlers accepted %d messages, want %d", got, want)
	}
}

// delivers requires a payment on the platform to reach its handler.
func (s *site) delivers(p *platform.Platform) {
	s.t.Helper()
	s.accepts(1, func() { s.pay(p) })
}

// endpoint is the bank endpoint, as the gateway has it now.
func (s *site) endpoint() api.Endpoint {
	s.t.Helper()
	e, err := s.API.FindEndpoint(s.t.Context(), "shop/orders", "")
	check(s.t, err)
	return e
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
