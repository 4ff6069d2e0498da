package egress_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/localca"
	"terraform-provider-payhook/internal/platform"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func send(s *egress.Sender, url string, reuse bool) egress.Result {
	return s.Send(context.Background(), egress.Request{URL: url, Body: []byte("{}"), Reuse: reuse, ConnectTimeout: time.Minute, Timeout: time.Minute})
}

func noSuchHost(_ context.Context, host string) ([]netip.Addr, error) {
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

// newSender trusts ca, and reaches only what connectTo names.
func newSender(t *testing.T, ca *localca.CA, connectTo ...string) *egress.Sender {
	t.Helper()
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := ca.WriteFile(caFile); err != nil {
		t.Fatal(err)
	}
	s := must(egress.New(egress.Config{CAFile: caFile, ConnectTo: connectTo, Resolve: noSuchHost}))
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, cert tls.Certificate, handler http.HandlerFunc) string {
	t.Helper()
	server := must(localca.Serve(handler, cert))
	t.Cleanup(func() { _ = server.Close() })
	return server.Addr
}

// hijack writes text instead of a reply, and hangs up.
func hijack(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = r.Body.Read(make([]byte, 64))
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write([]byte(text))
			_ = conn.Close()
		}
	}
}

func TestEveryFailureHasItsWords(t *testing.T) {
	t.Parallel()
	const host = "pay.example.com"
	ca, stranger := must(localca.New()), must(localca.New())
	good, ok := must(ca.Issue(host)), func(http.ResponseWriter, *http.Request) {}
	plain := httptest.NewServer(http.HandlerFunc(ok))
	defer plain.Close()
	closed := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	addresses := map[string]string{
		"200 OK":                            serve(t, good, ok),
		"certificate not trusted":           serve(t, must(stranger.Issue(host)), ok),
		"certificate is for another name":   serve(t, must(ca.Issue("other.example.com")), ok),
		"certificate has expired":           serve(t, must(ca.IssueUntil(time.Now().Add(-time.Hour), host)), ok),
		"the port does not speak TLS":       plain.Listener.Addr().String(),
		"connection closed without a reply": serve(t, good, hijack("")),
		"no valid HTTP reply":               serve(t, good, hijack("hush \x1b[2J\r\n\r\n")),
		"503 Service Unavailable":           serve(t, good, hijack("HTTP/1.1 503 hush\r\nContent-Length: 4\r\n\r\nhush")),
		"connection refused":                closed.Addr().String(),
	}
	_ = closed.Close()
	for words, address := range addresses {
		got := send(newSender(t, ca, "Pay.Example.com = "+address), "https://"+host+"/x?hush", false)
		if !strings.HasPrefix(got.Words, words) || strings.Contains(got.Words, "hush") || got.OK() != (words == "200 OK") {
			t.Errorf("got %+v, want %q", got, words)
		}
	}
	if got := send(newSender(t, ca), "https://"+host, false); got.Words != "name not resolved: "+host {
		t.Errorf("got %+v", got)
	}
}

func TestAnInternationalNameIsDialledAndVerifiedInPunycode(t *testing.T) {
	t.Parallel()
	ca := must(localca.New())
	address := serve(t, must(ca.Issue("xn--bcher-kva.example")), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
	})
	s := newSender(t, ca, "bücher.example="+address)
	if got := send(s, "https://Bücher.example./", false); !got.OK() || got.RetryAfter.Round(10*time.Minute) != time.Hour {
		t.Errorf("got %+v", got)
	}
	if got := s.Probe(t.Context(), platform.Bank, "https://Bücher.example/"); !got.OK {
		t.Errorf("got %+v", got)
	}
}

func TestAReceiverThatClosesKeptConnectionsFailsNothing(t *testing.T) {
	t.Parallel()
	ca := must(localca.New())
	s := newSender(t, ca, "pay.example.com="+serve(t, must(ca.Issue("pay.example.com")), hijack("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")))
	for range 50 {
		if got := send(s, "https://pay.example.com/", true); !got.OK() {
			t.Fatalf("got %+v", got)
		}
	}
}

// dialled returns what a send to a name with these addresses tries to dial. No socket is opened.
func dialled(allow []string, addresses ...string) (tried []string, words string) {
	var mu sync.Mutex
	s := must(egress.New(egress.Config{
		AllowNets: allow,
		Resolve: func(context.Context, string) (addrs []netip.Addr, _ error) {
			for _, address := range addresses {
				addrs = append(addrs, netip.MustParseAddr(address))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			mu.Lock()
			defer mu.Unlock()
			tried = append(tried, address)
			return nil, syscall.ECONNREFUSED
		},
	}))
	defer s.Close()
	words = send(s, "https://pay.example.com:8443/", false).Words
	return tried, words
}

func TestInternalAddressesAreNeverDialledUnlessAllowed(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "224.0.0.1",
		"::1", "::", "fe80::1", "fc00::1", "::ffff:192.168.1.1", "2002:c0a8:101::1", "64:ff9b::a00:1",
	} {
		if tried, words := dialled(nil, address); tried != nil || !strings.Contains(words, "--allow-net") {
			t.Errorf("%s: dialled %v; %s", address, tried, words)
		}
	}
	tried, _ := dialled([]string{" 10.1.0.9/16", "fc00::1"}, "10.2.0.1", "::ffff:10.1.2.3", "fc00::1", "fc00::2", "93.184.216.34")
	if want := []string{"10.1.2.3:8443", "[fc00::1]:8443", "93.184.216.34:8443"}; !slices.Equal(tried, want) {
		t.Errorf("dialled %v, want %v", tried, want)
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	t.Parallel()
	for flag, config := range map[string]egress.Config{
		"--allow-net": {AllowNets: []string{"10.0.0.0/33"}}, "--connect-to": {ConnectTo: []string{"pay.example.com=10.0.0.5"}},
		"--ca-file": {CAFile: "egress_test.go"},
	} {
		if _, err := egress.New(config); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: %v", flag, err)
		}
	}
}
