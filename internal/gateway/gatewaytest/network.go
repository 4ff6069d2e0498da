package gatewaytest

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"terraform-provider-payhook/internal/localca"
)

// receiverNet holds the addresses that receivers' names resolve to. None is ever
// dialled: each stands for one server's port on 127.0.0.1.
const receiverNet = "127.1.0.0/16"

// network is the gateway's whole view of the outside.
type network struct {
	mu      sync.Mutex
	hosts   []string
	servers []*localca.Server
}

func (n *network) resolve(_ context.Context, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.Index(n.hosts, host)
	if i < 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 1, byte(i >> 8), byte(i)})}, nil
}

func (n *network) dial(ctx context.Context, kind, address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	switch {
	case err != nil || !target.Addr().IsLoopback():
		return nil, syscall.ENETUNREACH
	case netip.MustParsePrefix(receiverNet).Contains(target.Addr()):
		octets := target.Addr().As4()
		n.mu.Lock()
		address = n.servers[int(octets[2])<<8|int(octets[3])].Addr
		n.mu.Unlock()
	}
	return new(net.Dialer).DialContext(ctx, kind, address)
}

func (n *network) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.servers {
		_ = s.Close()
	}
}

// Route makes a name, on any port, lead to a server, which is closed when the test ends.
func (g *Gateway) Route(host string, server *localca.Server) {
	g.network.mu.Lock()
	defer g.network.mu.Unlock()
	g.network.hosts, g.network.servers = append(g.network.hosts, host), append(g.network.servers, server)
}
