// Package localca is a throw-away certificate authority, and HTTPS servers on
// loopback that it vouches for. It serves `payhook listen`, the demo, the
// benchmarks and the tests.
package localca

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
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

// CA is an authority whose key exists only in memory.
type CA struct {
	// PEM is its certificate, as --ca-file takes it.
	PEM []byte

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

const validity = 30 * 24 * time.Hour

// New makes an authority.
func New() (*CA, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Payhook throw-away CA"}, NotAfter: time.Now().Add(validity),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	cert, key, err := sign(template, nil)
	if err != nil {
		return nil, err
	}
	return &CA{PEM: certificatePEM(cert), cert: cert, key: key}, nil
}

// sign makes a key and its certificate, self-signed if issuer is nil.
func sign(template *x509.Certificate, issuer *CA) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if issuer == nil {
		issuer = &CA{cert: template, key: key}
	}
	template.NotBefore = time.Now().Add(-validity)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, &key.PublicKey, issuer.key)
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return cert, key, err
}

func certificatePEM(cert *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})
}

// WriteFile saves the authority's certificate.
func (ca *CA) WriteFile(path string) error { return os.WriteFile(path, ca.PEM, 0o600) }

// Pool trusts this authority alone.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.cert)
	return pool
}

// Issue makes a server certificate for names (wildcards too) and IP addresses.
func (ca *CA) Issue(hosts ...string) (tls.Certificate, error) {
	return ca.IssueUntil(time.Now().Add(validity), hosts...)
}

// IssueUntil is [CA.Issue] with an expiry, which may have passed.
func (ca *CA) IssueUntil(expiry time.Time, hosts ...string) (tls.Certificate, error) {
	template := &x509.Certificate{NotAfter: expiry, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	cert, key, err := sign(template, ca)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}, nil
}

// WritePair saves a certificate and its key, as --tls-cert and --tls-key take them.
func WritePair(cert tls.Certificate, certFile, keyFile string) error {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		return err
	}
	if err := os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600); err != nil {
		return err
	}
	return os.WriteFile(certFile, certificatePEM(cert.Leaf), 0o600)
}

// Server is an HTTPS server on a free loopback port.
type Server struct {
	// Addr is its ADDR:PORT, as --connect-to takes it.
	Addr string

	server *http.Server
}

// Serve starts a server with a certificate for hosts.
func (ca *CA) Serve(handler http.Handler, hosts ...string) (*Server, error) {
	cert, err := ca.Issue(hosts...)
	if err != nil {
		return nil, err
	}
	return Serve(handler, cert)
}

// Serve starts a server with any certificate.
func Serve(handler http.Handler, cert tls.Certificate) (*Server, error) {
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: socket.Addr().String(), server: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}}
	go func() {
		_ = s.server.Serve(tls.NewListener(socket, &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}))
	}()
	return s, nil
}

// Close stops the server and cuts its connections.
func (s *Server) Close() error { return s.server.Close() }
