package egress

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	neturl "net/url"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"terraform-provider-payhook/internal/api"
)

const (
	maxReplyHeader = 32 << 10
	// A reply's body is read, and dropped, only while that is cheaper than a new connection.
	maxDrain     = 64 << 10
	maxDrainTime = 250 * time.Millisecond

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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(r.Timeout, func() { cancel(context.DeadlineExceeded) })
	defer timeout.Stop()
	// With no body to ask for again, net/http would not report a lost connection.
	r.Reuse = r.Reuse && len(r.Body) > 0
	resp, err := s.post(ctx, r)
	if errors.Is(err, errKeptConnectionLost) {
		r.Reuse = false
		resp, err = s.post(ctx, r)
	}
	if err != nil {
		return Result{Words: failureWords(err)}
	}
	defer resp.Body.Close()
	if r.Reuse && resp.Body != http.NoBody {
		timeout.Reset(maxDrainTime)
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrain)
	}
	return Result{StatusCode: resp.StatusCode, Words: StatusWords(resp.StatusCode), RetryAfter: api.RetryAfter(resp.Header)}
}

// errKeptConnectionLost means that the receiver may have closed an idle connection as the request went out.
var errKeptConnectionLost = errors.New("the kept connection was lost")

func (s *Sender) post(ctx context.Context, r Request) (*http.Response, error) {
	body := bytes.NewReader(r.Body)
	req, err := newRequest(ctx, http.MethodPost, r.URL, body)
	if err != nil {
		return nil, err
	}
	if r.Header != nil {
		req.Header = r.Header
	}
	if r.Reuse {
		// This header is not sent. It makes net/http ask for the body again when a kept
		// connection is lost, and the refusal stops it from trying every other one in turn.
		req.Header["Idempotency-Key"] = nil
		req.GetBody = func() (io.ReadCloser, error) { return nil, errKeptConnectionLost }
	}
	resp, err := s.transport(transportKind{r.Reuse, r.ConnectTimeout}).RoundTrip(req)
	if errors.Is(err, context.DeadlineExceeded) && len(r.Body) > 0 && body.Len() == len(r.Body) {
		err = &connectError{err} // nothing was sent
	}
	return resp, err
}

// newRequest also percent-encodes what is not ASCII in the query, which net/http does only for the path.
func newRequest(ctx context.Context, method, url string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, errUnreadableURL
	}
	if query := req.URL.RawQuery; strings.ContainsFunc(query, func(r rune) bool { return r >= utf8.RuneSelf }) {
		req.URL.RawQuery = notASCII.ReplaceAllStringFunc(query, neturl.QueryEscape)
	}
	return req, nil
}

var notASCII = regexp.MustCompile(`[[:^ascii:]]+`)
