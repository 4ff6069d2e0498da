package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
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

// StatusWords is an HTTP status code with its meaning.
func StatusWords(code int) string {
	return strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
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
		return "certificate has expired or is not yet valid"
	}
	return "certificate is not valid"
}
