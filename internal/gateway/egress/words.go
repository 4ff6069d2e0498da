package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// resolveError means that a name gave no address.
type resolveError struct {
	host string
	err  error
}

func (e *resolveError) Error() string { return "name not resolved: " + e.host }
func (e *resolveError) Unwrap() error { return e.err }

// connectError is a failure before the request was sent.
type connectError struct{ err error }

func (e *connectError) Error() string { return e.err.Error() }
func (e *connectError) Unwrap() error { return e.err }

var errUnreadableURL = errors.New("the URL cannot be read")

// proxyStatuses are the codes by which Cloudflare reports trouble with the server behind it.
var proxyStatuses = map[int]string{
	520: "Unknown Error", 521: "Web Server Is Down", 522: "Connection Timed Out", 523: "Origin Is Unreachable",
	524: "Reply Timed Out", 525: "TLS Handshake Failed", 526: "Invalid Certificate",
}

var statusClasses = map[int]string{1: "Informational", 2: "Success", 3: "Redirect", 4: "Client Error", 5: "Server Error"}

// StatusWords is an HTTP status code with its meaning.
func StatusWords(code int) string {
	meaning := http.StatusText(code)
	if meaning == "" {
		meaning = cmp.Or(statusClasses[code/100], "Unknown Status")
		if trouble, ok := proxyStatuses[code]; ok {
			meaning = trouble + " (between a proxy and the receiver)"
		}
	}
	return strconv.Itoa(code) + " " + meaning
}

// failureWords says why there was no reply. It never quotes the error itself,
// which can hold the URL's query or bytes from the receiver.
func failureWords(err error) string {
	if e, ok := errors.AsType[*blockedError](err); ok {
		return e.Error()
	}
	if e, ok := errors.AsType[*resolveError](err); ok {
		return e.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateWords(err)
	}
	_, connecting := errors.AsType[*connectError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	netErr, _ := errors.AsType[net.Error](err)
	timedOut := errors.Is(err, context.DeadlineExceeded) || netErr != nil && netErr.Timeout()
	switch {
	case errors.Is(err, errUnreadableURL):
		return err.Error()
	case timedOut && connecting:
		return "timed out while connecting"
	case timedOut:
		return "timed out waiting for a reply"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH):
		return "host unreachable"
	case errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE):
		return "connection reset"
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return "connection closed without a reply"
	case notTLS:
		return "the port does not speak TLS"
	case connecting:
		return "could not make a TLS connection"
	default:
		return "no valid HTTP reply"
	}
}

func certificateWords(err error) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "certificate is for another name"
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "certificate not trusted: it is self-signed, lacks its chain, or needs --ca-file"
	}
	if e, ok := errors.AsType[x509.CertificateInvalidError](err); ok && e.Reason == x509.Expired {
		if time.Now().Before(e.Cert.NotBefore) {
			return "certificate is not valid before " + e.Cert.NotBefore.UTC().Format(time.RFC3339)
		}
		return "certificate has expired, on " + e.Cert.NotAfter.UTC().Format(time.DateOnly)
	}
	return "certificate is not valid"
}
