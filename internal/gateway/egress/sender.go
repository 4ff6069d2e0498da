package egress

import (
	"bytes"
	"context"
	"crypto/x509"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	maxReplyHeader = 32 << 10
	// maxDrain is how much of a reply's body is read, and dropped, to keep its connection.
	maxDrain    = 64 << 10
	maxIdle     = 1024
	idleTimeout = 60 * time.Second
)

// Sender makes requests to receivers. It follows no redirect, uses no proxy,
// and keeps nothing of a reply's body. It is safe for concurrent use.
type Sender struct {
	dialer *dialer

	mu         sync.Mutex
	transports map[transportKind]*http.Transport
}

type transportKind struct {
	reuse          bool
	connectTimeout time.Duration
}

// New checks the configuration and makes a sender.
func New(c Config) (*Sender, error) {
	d, err := newDialer(c)
	if err != nil {
		return nil, err
	}
	return &Sender{dialer: d, transports: map[transportKind]*http.Transport{}}, nil
}

// Roots is the authorities that the sender trusts; nil means the system's.
func (s *Sender) Roots() *x509.CertPool { return s.dialer.roots }

// Close closes the idle connections.
func (s *Sender) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.transports {
		t.CloseIdleConnections()
	}
}

func (s *Sender) transport(kind transportKind) *http.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t, ok := s.transports[kind]; ok {
		return t
	}
	t := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, http.ErrSchemeMismatch },
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return s.dialer.connect(ctx, address, kind.connectTimeout)
		},
		DisableKeepAlives: !kind.reuse, DisableCompression: true, MaxResponseHeaderBytes: maxReplyHeader,
		MaxIdleConns: maxIdle, MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: idleTimeout,
	}
	s.transports[kind] = t
	return t
}

// Request is one POST. The sender may change Header.
type Request struct {
	URL    string
	Header http.Header
	Body   []byte
	// Reuse keeps the connection for later requests.
	Reuse                   bool
	ConnectTimeout, Timeout time.Duration
}

// Result is what came of a request.
type Result struct {
	// StatusCode is 0 when there was no reply.
	StatusCode int
	Words      string
	// RetryAfter is the wait that the receiver asked for, or 0.
	RetryAfter time.Duration
}

// OK reports whether the receiver answered 2xx.
func (r Result) OK() bool { return r.StatusCode/100 == 2 }

// Send makes a request and says what came of it.
func (s *Sender) Send(ctx context.Context, r Request) Result {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return Result{Words: "the URL cannot be read"}
	}
	if r.Header != nil {
		req.Header = r.Header
	}
	if r.Reuse {
		// Not sent; it lets net/http try again when the receiver had closed the idle connection.
		req.Header["Idempotency-Key"] = nil
	}
	resp, err := s.transport(transportKind{r.Reuse, r.ConnectTimeout}).RoundTrip(req)
	if err != nil {
		return Result{Words: failureWords(err)}
	}
	defer resp.Body.Close()
	if r.Reuse {
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrain)
	}
	return Result{StatusCode: resp.StatusCode, Words: StatusWords(resp.StatusCode), RetryAfter: retryAfter(resp.Header.Get("Retry-After"))}
}

// retryAfter reads a number of seconds or an HTTP date.
func retryAfter(value string) time.Duration {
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
