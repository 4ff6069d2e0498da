package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"unicode"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// Probe looks at a URL with a HEAD request, under the platform's timeouts. Any
// reply but a redirect passes, since a handler need not answer HEAD.
func (s *Sender) Probe(ctx context.Context, p *platform.Platform, url string) api.Probe {
	probe := api.Probe{Addresses: []string{}}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	connected := false
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected = true }}
	req, err := newRequest(httptrace.WithClientTrace(ctx, trace), http.MethodHead, url, nil)
	if err != nil {
		probe.Problem = failureWords(err)
		return probe
	}
	req.Header.Set("User-Agent", "Payhook/"+api.Release+" (probe)")
	host, _ := platform.ASCIIHost(req.URL.Hostname())
	targets, err := s.dialer.targets(ctx, host, cmp.Or(req.URL.Port(), "443"))
	for _, target := range targets {
		address, _, _ := net.SplitHostPort(target)
		probe.Addresses = append(probe.Addresses, address)
	}
	var resp *http.Response
	if err == nil {
		resp, err = s.transport(transportKind{connectTimeout: p.ConnectTimeout}).RoundTrip(req)
	}
	if err != nil {
		if !connected {
			err = &connectError{err}
		}
		if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			describeCertificate(&probe, refused.UnverifiedCertificates[0])
		}
		probe.Problem = failureWords(err)
		return probe
	}
	defer resp.Body.Close()
	describeCertificate(&probe, resp.TLS.PeerCertificates[0])
	probe.StatusCode = resp.StatusCode
	if resp.StatusCode/100 == 3 {
		if location, err := resp.Location(); err == nil {
			probe.RedirectsTo = platform.RedactURL(location.String())
		}
		probe.Problem = "it answers " + StatusWords(resp.StatusCode) + ", and redirects are not followed: use the final URL"
	}
	probe.OK = probe.Problem == ""
	return probe
}

// describeCertificate keeps the issuer to one short line, since the receiver chose that text.
func describeCertificate(probe *api.Probe, leaf *x509.Certificate) {
	probe.CertificateExpiresAt = leaf.NotAfter
	probe.CertificateIssuer = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, fmt.Sprintf("%.200s", leaf.Issuer))
}
