package api

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
)

// LoadRoots returns the system's certificate authorities and those in a PEM
// file. With no file it returns nil, which crypto/tls takes for the system's.
func LoadRoots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("%w: name a readable PEM file", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificate authorities: %w", err)
	}
	// A byte-order mark hides the block after it, and a bundle of joined files has several.
	if !roots.AppendCertsFromPEM(bytes.ReplaceAll(pem, []byte("\ufeff"), nil)) {
		return nil, fmt.Errorf("%q holds no certificate: name a PEM file with a BEGIN CERTIFICATE block", caFile)
	}
	return roots, nil
}

// RetryAfter is the wait that a reply asks for, in seconds or as a date, or 0.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// IsLoopback reports whether a URL's host is this machine, to which a credential may go over plain http.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
