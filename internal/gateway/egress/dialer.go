// Package egress is the gateway's one way out to receivers. It checks every
// address when it is dialled, so that a URL cannot reach an internal network.
package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"code.dny.dev/ssrf"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// Config says whom the gateway may reach and trust.
type Config struct {
	// CAFile holds authorities to trust beside the system's.
	CAFile string
	// AllowNets are internal networks that may be dialled: CIDRs or single addresses.
	AllowNets []string
	// ConnectTo entries are HOST=ADDR:PORT: dial there for that host, and verify the certificate for HOST.
	ConnectTo []string
	// Resolve and Dial replace the system's resolver and dialer. Tests set them.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

type dialer struct {
	guard     *ssrf.Guardian
	allowed   []netip.Prefix
	connectTo map[string]string
	roots     *x509.CertPool
	resolve   func(context.Context, string) ([]netip.Addr, error)
	dial      func(context.Context, string, string) (net.Conn, error)
}

func newDialer(c Config) (*dialer, error) {
	d := &dialer{guard: ssrf.New(ssrf.WithAnyPort()), connectTo: map[string]string{}, resolve: c.Resolve, dial: c.Dial}
	if d.resolve == nil {
		d.resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if d.dial == nil {
		d.dial = new(net.Dialer).DialContext
	}
	for _, text := range c.AllowNets {
		text = strings.TrimSpace(text)
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--allow-net %q is not a network: write it like 10.0.0.0/8", text)
		}
		d.allowed = append(d.allowed, prefix.Masked())
	}
	for _, text := range c.ConnectTo {
		name, address, _ := strings.Cut(text, "=")
		host, hostErr := platform.ASCIIHost(strings.TrimSpace(name))
		address = strings.TrimSpace(address)
		if _, port, err := net.SplitHostPort(address); err != nil || hostErr != nil || port == "" {
			return nil, fmt.Errorf("--connect-to %q is not HOST=ADDR:PORT: write it like pay.example.com=10.0.0.5:8443", text)
		}
		d.connectTo[host] = address
	}
	var err error
	if d.roots, err = api.LoadRoots(c.CAFile); err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	return d, nil
}

// blockedError means that a name has no address that may be dialled.
type blockedError struct {
	host string
	addr netip.Addr
}

func (e *blockedError) Error() string {
	return fmt.Sprintf("blocked: %s resolves to the internal address %s; if that is meant, start the gateway with --allow-net or --connect-to", e.host, e.addr)
}

// targets returns the addresses to dial for a host in ASCII, all of them permitted.
func (d *dialer) targets(ctx context.Context, host, port string) (targets []string, err error) {
	if address, ok := d.connectTo[host]; ok {
		return []string{address}, nil
	}
	addrs, err := d.resolve(ctx, host)
	if err != nil || len(addrs) == 0 {
		return nil, &resolveError{host, err}
	}
	for _, addr := range addrs {
		if addr = addr.Unmap(); d.permits(addr) {
			targets = append(targets, net.JoinHostPort(addr.String(), port))
		}
	}
	if targets == nil {
		return nil, &blockedError{host, addrs[0].Unmap()}
	}
	return targets, nil
}

func (d *dialer) permits(addr netip.Addr) bool {
	for _, prefix := range d.allowed {
		if prefix.Contains(addr) {
			return true
		}
	}
	if ssrf.IPv6NAT64Prefix.Contains(addr) {
		// On an IPv6-only network this leads to the IPv4 address in its last four bytes.
		return d.permits(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])))
	}
	return d.guard.SafeAddr(addr) == nil
}

// connect makes a verified TLS connection to HOST:PORT within limit.
func (d *dialer) connect(ctx context.Context, address string, limit time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		host, err = platform.ASCIIHost(host)
	}
	if err != nil {
		return nil, err
	}
	targets, err := d.targets(ctx, host, port)
	if err != nil {
		return nil, err
	}
	raw, err := d.dialAny(ctx, targets)
	if err != nil {
		return nil, &connectError{err}
	}
	conn := tls.Client(raw, &tls.Config{ServerName: host, RootCAs: d.roots, MinVersion: tls.VersionTLS12})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, &connectError{err}
	}
	return conn, nil
}

// dialAny tries targets in turn. Each but the last has half of the time left, so that a dead one does not hide the rest.
func (d *dialer) dialAny(ctx context.Context, targets []string) (net.Conn, error) {
	last := len(targets) - 1
	for _, target := range targets[:last] {
		deadline, _ := ctx.Deadline()
		share, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
		conn, err := d.dial(share, "tcp", target)
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return d.dial(ctx, "tcp", targets[last])
}
