package egress_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/localca"
	"terraform-provider-payhook/internal/platform"
)

const receiverHost, receiverURL = "pay.example.com", "https://pay.example.com/"

// senderTo starts a receiver for receiverHost, and returns a sender that reaches it.
func senderTo(t *testing.T, handler http.HandlerFunc) *egress.Sender {
	t.Helper()
	ca := must(localca.New())
	return newSender(t, ca, receiverHost+"="+serve(t, must(ca.Issue(receiverHost)), handler))
}

func TestAReceiverThatReadsAndHangsUpGetsTwoCopiesAtMost(t *testing.T) {
	t.Parallel()
	const kept = 8
	var arrived, sent sync.WaitGroup
	var copies atomic.Int32
	arrived.Add(kept)
	s := senderTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/drop" {
			copies.Add(1)
			hijack("")(w, r)
			return
		}
		arrived.Done()
		arrived.Wait()
	})
	for range kept {
		sent.Go(func() { send(s, receiverURL, true) })
	}
	sent.Wait()
	if got := send(s, receiverURL+"drop", true); got.Words != "connection closed without a reply" || copies.Load() > 2 {
		t.Errorf("got %+v after %d copies", got, copies.Load())
	}
	copies.Store(0)
	if send(s, receiverURL+"drop", false); copies.Load() != 1 {
		t.Errorf("%d copies on a fresh connection", copies.Load())
	}
}

func TestAStalledReplyBodyIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	s := senderTo(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	got := s.Send(ctx, egress.Request{URL: receiverURL, Body: []byte("{}"), Reuse: true, ConnectTimeout: time.Hour, Timeout: time.Hour})
	if !got.OK() || ctx.Err() != nil {
		t.Errorf("got %+v, and the wait ended with %v", got, ctx.Err())
	}
}

func TestAURLGoesOutInASCII(t *testing.T) {
	t.Parallel()
	targets := make(chan string, 2)
	s := senderTo(t, func(_ http.ResponseWriter, r *http.Request) { targets <- r.RequestURI })
	const url, want = receiverURL + "đơn?b=cửa&a=%20+/", "/%C4%91%C6%A1n?b=c%E1%BB%ADa&a=%20+/"
	if !send(s, url, false).OK() || !s.Probe(t.Context(), platform.Bank, url).OK {
		t.Fatal("not received")
	}
	if sent, probed := <-targets, <-targets; sent != want || probed != want {
		t.Errorf("sent %s and probed %s, want %s", sent, probed, want)
	}
}

func TestATimeoutNamesItsStage(t *testing.T) {
	t.Parallel()
	const limit = 20 * time.Millisecond
	hung := must(egress.New(egress.Config{ConnectTo: []string{receiverHost + "=127.0.0.1:1"}, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}}))
	for range 10 {
		if got := hung.Send(t.Context(), egress.Request{URL: receiverURL, Body: []byte("{}"), ConnectTimeout: limit, Timeout: limit}); got.Words != "timed out while connecting" {
			t.Fatalf("got %+v", got)
		}
	}
	if got := hung.Probe(t.Context(), &platform.Platform{ConnectTimeout: limit, Timeout: limit}, receiverURL); got.Problem != "timed out while connecting" {
		t.Errorf("got %+v", got)
	}
	var arrived atomic.Bool
	silent := senderTo(t, func(http.ResponseWriter, *http.Request) {
		arrived.Store(true)
		<-t.Context().Done()
	})
	var got egress.Result
	for wait := limit; !arrived.Load(); wait *= 2 {
		got = silent.Send(t.Context(), egress.Request{URL: receiverURL, Body: []byte("{}"), ConnectTimeout: wait, Timeout: wait})
	}
	if got.Words != "timed out waiting for a reply" {
		t.Errorf("got %+v", got)
	}
}

func TestANAT64AddressCountsAsItsIPv4Host(t *testing.T) {
	t.Parallel()
	tried, _ := dialled([]string{"10.1.0.0/16"}, "64:ff9b::93.184.216.34", "64:ff9b::10.2.0.1", "64:ff9b::127.0.0.1", "64:ff9b::10.1.0.1")
	if want := []string{"[64:ff9b::5db8:d822]:8443", "[64:ff9b::a01:1]:8443"}; !slices.Equal(tried, want) {
		t.Errorf("dialled %v, want %v", tried, want)
	}
}

// selfSigned returns a certificate for receiverHost, and its authority's PEM.
func selfSigned(name string) (tls.Certificate, *localca.CA) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{receiverHost}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, &localca.CA{PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
}

func TestAProbeDescribesTheCertificateInPlainText(t *testing.T) {
	t.Parallel()
	ok := func(http.ResponseWriter, *http.Request) {}
	cert, ca := selfSigned("Cửa\x1b[2J\n\u202e" + strings.Repeat("x", 5000))
	got := newSender(t, ca, receiverHost+"="+serve(t, cert, ok)).Probe(t.Context(), platform.Bank, receiverURL)
	if issuer := got.CertificateIssuer; !got.OK || !strings.HasPrefix(issuer, "CN=Cửa") || strings.ContainsAny(issuer, "\x1b\n\u202e") || len(issuer) > 500 {
		t.Errorf("issuer %.40q of %d bytes; %s", issuer, len(issuer), got.Problem)
	}
	ca, expiry := must(localca.New()), time.Now().Add(-time.Hour).Truncate(time.Second)
	got = newSender(t, ca, receiverHost+"="+serve(t, must(ca.IssueUntil(expiry, receiverHost)), ok)).Probe(t.Context(), platform.Bank, receiverURL)
	if got.OK || !got.CertificateExpiresAt.Equal(expiry) || got.CertificateIssuer == "" || !strings.Contains(got.Problem, expiry.UTC().Format(time.DateOnly)) {
		t.Errorf("got %+v", got)
	}
}

func TestCAFilesSavedOnWindowsAndJoinedLoseNoCertificate(t *testing.T) {
	t.Parallel()
	cas, text := []*localca.CA{must(localca.New()), must(localca.New()), must(localca.New())}, ""
	for _, ca := range cas {
		text += "\ufeff" + strings.ReplaceAll(string(ca.PEM), "\n", "\r\n")
	}
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	roots := must(egress.New(egress.Config{CAFile: caFile})).Roots()
	for i, ca := range cas {
		if _, err := must(ca.Issue(receiverHost)).Leaf.Verify(x509.VerifyOptions{Roots: roots}); err != nil {
			t.Errorf("certificate %d: %v", i+1, err)
		}
	}
}

func TestEveryStatusCodeHasAMeaning(t *testing.T) {
	t.Parallel()
	for code := 100; code < 1000; code++ {
		if words := egress.StatusWords(code); len(words) < len("200 OK") {
			t.Fatalf("%d reads %q", code, words)
		}
	}
	if words := egress.StatusWords(522); !strings.Contains(words, "Timed Out") {
		t.Errorf("522 reads %q", words)
	}
}
