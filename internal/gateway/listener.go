package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// Limits on a request, which turn away slow and oversized ones.
const (
	headerTimeout  = 5 * time.Second
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
	// shutdownLimit is how long requests in progress may take once the gateway stops.
	shutdownLimit = requestTimeout + 2*time.Second
)

// listener is one address that the gateway serves.
type listener struct {
	socket net.Listener
	url    string
	server *http.Server
	// unused holds the connections that have sent no request yet, for which Shutdown would wait.
	unused sync.Map
}

// listen opens an address. Connections wait until serve is called.
func listen(ctx context.Context, address string, cert *certificate, log *slog.Logger) (*listener, error) {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	l := &listener{socket: socket, url: "http://" + socket.Addr().String(), server: &http.Server{
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	l.server.ConnState = l.track
	l.server.RegisterOnShutdown(l.closeUnused)
	if cert != nil {
		l.url = "https://" + socket.Addr().String()
		l.server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: cert.get}
	}
	return l, nil
}

func (l *listener) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.unused.Store(conn, nil)
	case http.StateActive, http.StateClosed:
		l.unused.Delete(conn)
	default:
	}
}

func (l *listener) closeUnused() {
	for key := range l.unused.Range {
		if conn, ok := key.(net.Conn); ok {
			_ = conn.Close()
		}
	}
}

// serve returns nil after close, or else why it could not go on.
func (l *listener) serve() (err error) {
	if l.server.TLSConfig != nil {
		err = l.server.ServeTLS(l.socket, "", "")
	} else {
		err = l.server.Serve(l.socket)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// close lets the requests in progress finish.
func (l *listener) close() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownLimit)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		_ = l.server.Close()
	}
}

// certificate is a key pair that follows its files through a renewal.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	checked time.Time
	failing bool
}

const certificateCheck = time.Second

func loadCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	return c, c.load()
}

func (c *certificate) load() error {
	c.checked = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("cannot load --tls-cert and --tls-key: %w", err)
	}
	c.current = &pair
	return nil
}

// get keeps the old pair while the files are half renewed or broken.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checked) >= certificateCheck {
		err := c.load()
		if err != nil && !c.failing {
			c.log.Warn("serving the previous certificate", "error", err)
		}
		c.failing = err != nil
	}
	return c.current, nil
}
