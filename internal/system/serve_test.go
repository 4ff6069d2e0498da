package system

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/localca"
	"terraform-provider-payhook/internal/system/rig"
)

func TestCertificateIsReloadedOnRenewal(t *testing.T) {
	t.Parallel()
	ca, err := localca.New()
	check(t, err)
	dir := t.TempDir()
	caFile, certFile, keyFile := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(t, ca.WriteFile(caFile))
	renew := func() tls.Certificate {
		cert, err := ca.Issue("127.0.0.1")
		check(t, err)
		check(t, localca.WritePair(cert, certFile, keyFile))
		return cert
	}
	first := renew()
	s := newSite(t)
	s.Args = append(s.Args, "--tls-cert", certFile, "--tls-key", keyFile)
	g := s.serve()
	serves := func(want tls.Certificate) bool {
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: ca.Pool(), MinVersion: tls.VersionTLS12}}
		conn, err := dialer.DialContext(t.Context(), "tcp", strings.TrimPrefix(g.URL, "https://"))
		check(t, err)
		defer conn.Close()
		return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Equal(want.Leaf)
	}

	// A renewal caught halfway: the file is there, and still empty.
	check(t, os.Truncate(certFile, 0))
	await(t, "the gateway to notice the broken file", func() bool {
		if !serves(first) {
			t.Fatal("the gateway does not serve its first certificate")
		}
		return strings.Contains(g.Log(), "serving the previous certificate")
	})

	second := renew()
	await(t, "the renewed certificate", func() bool { return serves(second) })
	c, err := client.New(client.Config{URL: g.URL, Token: s.Token, CAFile: caFile})
	check(t, err)
	_, err = c.Info(t.Context())
	check(t, err)
}

func TestIngestListenExposesIngestAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Args = append(s.Args, "--ingest-listen", "127.0.0.1:0")
	g := s.serveShop(api.EndpointChange{})
	if g.IngestURL == g.URL || s.source.IngestURL != g.BankURL("shop") {
		t.Fatalf("the gateway serves %s and %s, and the source's ingest URL is %s", g.URL, g.IngestURL, s.source.IngestURL)
	}
	s.send(g, 1)
	s.expectExactlyOnce(g)

	for _, path := range []string{"/", "/v1/info", "/metrics", "/log/sign-in"} {
		if public, private := statusOf(t, g.IngestURL+path), statusOf(t, g.URL+path); public != http.StatusNotFound || private == http.StatusNotFound {
			t.Errorf("%s answered %d at the ingest address and %d at the main one, want 404 at the first alone", path, public, private)
		}
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Env = []string{
		"PAYHOOK_DATA=" + s.Dir,
		"PAYHOOK_LISTEN=127.0.0.1:0",
		"PAYHOOK_INGEST_LISTEN=127.0.0.1:0",
		"PAYHOOK_PUBLIC_URL=https://hooks.example.com/",
		"PAYHOOK_CA_FILE=" + s.sink.CAFile,
		"PAYHOOK_CONNECT_TO=other.example.com=" + s.sink.Addr + ", " + rig.SinkHost + "=" + s.sink.Addr,
	}
	serve := func(flags ...string) *rig.Gateway {
		p, err := rig.Launch(t.Context(), s.Command(t.Context(), append([]string{"serve"}, flags...)...))
		check(t, err)
		s.watch(p)
		c, err := client.New(client.Config{URL: p.URL, Token: s.Token})
		check(t, err)
		return &rig.Gateway{Process: p, API: c}
	}
	expectIngestURL := func(g *rig.Gateway, want string) {
		t.Helper()
		source, err := g.API.Source(t.Context(), s.source.ID)
		if check(t, err); source.IngestURL != want {
			t.Errorf("the ingest URL is %s, want %s", source.IngestURL, want)
		}
	}

	g := serve()
	if _, err := store.ExistingFile(s.Dir); err != nil || g.IngestURL == g.URL {
		t.Fatalf("the gateway serves %s and %s; its store: %v", g.URL, g.IngestURL, err)
	}
	s.configure(g, api.EndpointChange{})
	s.send(g, 1)
	s.expectExactlyOnce(g)
	expectIngestURL(g, "https://hooks.example.com/in/bank/shop")
	check(t, g.Stop())

	g = serve("--public-url", "https://flag.example.com")
	expectIngestURL(g, "https://flag.example.com/in/bank/shop")
	check(t, g.Stop())

	s.Env = append(s.Env, "PAYHOOK_BACKFILL_INTERVAL=often")
	s.expectRefusedStart(s.Config, "PAYHOOK_BACKFILL_INTERVAL", "often")
}
