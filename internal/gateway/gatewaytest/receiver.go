package gatewaytest

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-payhook/internal/localca"
	"terraform-provider-payhook/internal/platform"
)

// Request is one that a receiver got.
type Request struct {
	Method, Path string
	Header       http.Header
	Body         []byte
	// At is on the gateway's clock.
	At time.Time
	// Peer is the connection's remote address, which tells connections apart.
	Peer string
	// Status is the answer; 0 while there is none yet, and when a handler gave it.
	Status int
}

// WebhookID is the request's webhook-id header.
func (r Request) WebhookID() string { return r.Header.Get(platform.HeaderWebhookID) }

// Receiver is a merchant's HTTPS handler. It answers 200 until told otherwise.
// Its methods may be called from any goroutine.
type Receiver struct {
	// URL is https://Host/hook. Any path and port of Host reach the receiver.
	URL, Host string
	Server    *localca.Server

	g        *Gateway
	mu       sync.Mutex
	requests []Request
	status   int
	handler  http.HandlerFunc
	verifies func(http.Header, []byte) bool
}

var receivers atomic.Int64

// Receiver starts a receiver under a name of its own.
func (g *Gateway) Receiver() *Receiver {
	g.t.Helper()
	return g.ReceiverAt("shop" + strconv.FormatInt(receivers.Add(1), 10) + ".example.com")
}

// ReceiverAt starts a receiver under a name, in lower-case ASCII.
func (g *Gateway) ReceiverAt(host string) *Receiver {
	g.t.Helper()
	r := &Receiver{URL: "https://" + host + "/hook", Host: host, g: g, status: http.StatusOK}
	var err error
	r.Server, err = g.CA.Serve(r, host)
	g.check(err)
	g.Route(host, r.Server)
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	r.mu.Lock()
	status, handler := r.status, r.handler
	if r.verifies != nil && !r.verifies(req.Header, body) {
		status, handler = http.StatusUnauthorized, nil
	}
	r.requests = append(r.requests, Request{req.Method, req.URL.RequestURI(), req.Header, body, r.g.Now(), req.RemoteAddr, status})
	r.mu.Unlock()
	if handler != nil {
		handler(w, req)
	} else {
		w.WriteHeader(status)
	}
}

// Answer makes the receiver answer with a status from now on.
func (r *Receiver) Answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.handler = status, nil
}

// Handle makes handler answer from now on. The body has been read by then: see Requests.
func (r *Receiver) Handle(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.handler = 0, handler
}

// Hold makes the receiver hold one secret from now on, and answer 401 to what
// that did not sign. On a platform that needs a layout, it is [Layout].
func (r *Receiver) Hold(p *platform.Platform, secret string) {
	key, err := p.ParseKey(secret)
	if err != nil {
		r.g.t.Errorf("a receiver cannot hold this secret: %v", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verifies = func(h http.Header, body []byte) bool {
		return p.Verify(h, body, []platform.Key{key}, Layout, r.g.Now()) == nil
	}
}

// Requests lists what has come so far, oldest first.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Accepted lists the requests that Answer's status answered with a 2xx.
func (r *Receiver) Accepted() []Request {
	return slices.DeleteFunc(r.Requests(), func(req Request) bool { return req.Status/100 != 2 })
}
