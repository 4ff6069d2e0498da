// Package bitsbytest stands in for Bitsby's HTTP API, on loopback. It is built
// from Bitsby's documents, and as awkward as they allow: multipart only, one
// request a second for each key, errors inside a 200, pages shorter than asked,
// newest first so that rows shift, and an endDate that is not inclusive.
package bitsbytest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The stand-in's account. It refuses any key but these two.
const (
	Key          = "stand-in-key-7Hq2xVd9"
	SecondKey    = "stand-in-key-Lm4wRz81"
	Project      = "9b2f6d1c-47a3-4e08-b5d9-1c6e83a0f274"
	OtherProject = "d4a81c37-09be-4f52-8e6a-75b3c9f1e02d"
	ProjectName  = "Stand-in shop"
)

// Options says how a stand-in behaves.
type Options struct {
	// Pace is the least time between two requests with one key: a second when zero.
	Pace time.Duration
	// PageSize is the most rows that a page holds, whatever was asked: 7 when zero.
	PageSize int
	// KeyedTariffs lists the projects in an object instead of an array.
	KeyedTariffs bool
}

// Request is a request that the stand-in took.
type Request struct {
	At            time.Time
	Key, Path     string
	StartDate     string
	Offset, Limit int
	// TooFrequent is set if it broke the rate, and was refused for that.
	TooFrequent bool

	endDate string
}

// Interceptor sees each request that keeps the rate and has a good key. It may
// change it, or answer it and return true.
type Interceptor func(w http.ResponseWriter, r *Request) (answered bool)

// Server is a running stand-in. It is safe for concurrent use.
type Server struct {
	URL  string
	opts Options

	mu        sync.Mutex
	payments  []Payment
	requests  []Request
	last      map[string]time.Time
	intercept Interceptor
}

// New starts a stand-in that ends with the test.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	opts.Pace, opts.PageSize = cmp.Or(opts.Pace, time.Second), cmp.Or(opts.PageSize, 7)
	s := &Server{opts: opts, last: map[string]time.Time{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Pay adds a payment, and returns it with its ids. No webhook is sent.
func (s *Server) Pay(p Payment) Payment {
	p = p.withDefaults()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.payments = append(s.payments, p)
	return p
}

// Match binds an unbound payment to its invoice, as a merchant does by hand.
func (s *Server) Match(p Payment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.payments[slices.IndexFunc(s.payments, func(q Payment) bool { return q.ID == p.ID })].Unbound = false
}

// Intercept sets the interceptor, or with nil removes it.
func (s *Server) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Requests lists the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// TooFrequent counts the requests that broke the rate.
func (s *Server) TooFrequent() int {
	return len(slices.DeleteFunc(s.Requests(), func(r Request) bool { return !r.TooFrequent }))
}

// Fail answers with an error, as the API does.
func Fail(w http.ResponseWriter, text string) {
	_, _ = fmt.Fprintf(w, `{"result":"error","data":%s}`, quote(text))
}

// List answers with rows, as the API does.
func List(w http.ResponseWriter, rows ...string) {
	_, _ = fmt.Fprintf(w, `{"result":"success","data":[%s]}`, strings.Join(rows, ","))
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const maxForm = 1 << 16
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	malformed := r.ParseMultipartForm(maxForm) != nil || r.Method != http.MethodPost //nolint:gosec // bounded just above
	req, intercept := s.note(r)
	switch {
	case req.TooFrequent:
		Fail(w, "Requests too frequent")
	case malformed:
		Fail(w, "Send a POST with multipart/form-data")
	case req.Key != Key && req.Key != SecondKey:
		// The real wording is not known. This one repeats the key, which a client must not pass on.
		Fail(w, "Invalid token "+req.Key)
	case intercept != nil && intercept(w, &req):
	case req.Path == "/payments/list":
		List(w, s.page(req)...)
	case req.Path == "/billing/tarrifs":
		s.tariffs(w)
	default:
		Fail(w, "Unknown method")
	}
}

func (s *Server) note(r *http.Request) (Request, Interceptor) {
	req := Request{Path: r.URL.Path, StartDate: r.PostFormValue("startDate"), endDate: r.PostFormValue("endDate")}
	if key, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Token "); ok {
		req.Key = key
	}
	req.Offset, _ = strconv.Atoi(r.PostFormValue("offset"))
	req.Limit, _ = strconv.Atoi(r.PostFormValue("limit"))

	s.mu.Lock()
	defer s.mu.Unlock()
	req.At = time.Now()
	req.TooFrequent = req.At.Sub(s.last[req.Key]) < s.opts.Pace
	s.last[req.Key] = req.At
	s.requests = append(s.requests, req)
	return req, s.intercept
}

func (s *Server) page(req Request) (rows []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size, skip := min(cmp.Or(req.Limit, 10), s.opts.PageSize), req.Offset
	for _, p := range slices.Backward(s.payments) {
		day := p.At.UTC().Format(time.DateOnly)
		if day < req.StartDate || req.endDate != "" && day >= req.endDate {
			continue
		}
		if skip--; skip < 0 && len(rows) < size {
			rows = append(rows, p.Row())
		}
	}
	return rows
}

func (s *Server) tariffs(w http.ResponseWriter) {
	other := fmt.Sprintf(`{"id":%q,"name":"Other shop","payer":"buyer","rate":"0.50"}`, OtherProject)
	own := fmt.Sprintf(`{"id":%q,"name":%q,"payer":"seller","rate":"1.00"}`, Project, ProjectName)
	if s.opts.KeyedTariffs {
		_, _ = fmt.Fprintf(w, `{"result":"success","data":{"0":%s,"1":%s}}`, other, own)
		return
	}
	List(w, other, own)
}
