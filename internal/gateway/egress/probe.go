package egress

import (
	"cmp"
	"context"
	"net"
	"net/http"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// Probe looks at a URL with a HEAD request, under the platform's timeouts. Any
// reply but a redirect passes, since a handler need not answer HEAD.
func (s *Sender) Probe(ctx context.Context, p *platform.Platform, url string) api.Probe {
	probe := api.Probe{Addresses: []string{}}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		probe.Problem = "the URL cannot be read"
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
		probe.Problem = failureWords(err)
		return probe
	}
	defer resp.Body.Close()
	leaf := resp.TLS.PeerCertificates[0]
	probe.CertificateIssuer, probe.CertificateExpiresAt, probe.StatusCode = leaf.Issuer.String(), leaf.NotAfter, resp.StatusCode
	if resp.StatusCode/100 == 3 {
		if location, err := resp.Location(); err == nil {
			probe.RedirectsTo = platform.RedactURL(location.String())
		}
		probe.Problem = "it answers " + StatusWords(resp.StatusCode) + ", and redirects are not followed: use the final URL"
	}
	probe.OK = probe.Problem == ""
	return probe
}
