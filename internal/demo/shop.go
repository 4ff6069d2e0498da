package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"terraform-provider-payhook/internal/platform"
)

// layout is the signature block of examples/quickstart.
var layout = platform.Layout{Content: "{timestamp}.{body}", Encoding: "hex"}

// A payment is one webhook of a platform, and what became of it at the shop.
type payment struct {
	platform  *platform.Platform
	webhookID string
	body      []byte
	accepted  int // guarded by the shop's lock
}

// shop is the merchant's receiver. It accepts only a correctly signed copy, byte for byte, of a payment that was made.
type shop struct {
	keys map[*platform.Platform]platform.Key

	mu       sync.Mutex
	broken   bool
	payments []*payment
	faults   error
}

func newShop() *shop {
	s := &shop{keys: map[*platform.Platform]platform.Key{}}
	for _, p := range platform.All() {
		s.keys[p] = p.NewKey()
	}
	return s
}

// expect makes up a payment on the platform.
func (s *shop) expect(p *platform.Platform) *payment {
	s.mu.Lock()
	defer s.mu.Unlock()
	pay := &payment{platform: p}
	pay.webhookID, pay.body = p.Sample("", time.Now())
	s.payments = append(s.payments, pay)
	return pay
}

func (s *shop) setBroken(broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = broken
}

// check reports any bad request so far, and a payment that was not accepted so many times.
func (s *shop) check(pay *payment, accepted int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults == nil && pay.accepted != accepted {
		return fmt.Errorf("the shop accepted a %s payment %d times, expected %d", pay.platform, pay.accepted, accepted)
	}
	return s.faults
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	pay, err := s.recognise(r)
	if err != nil {
		s.faults = errors.Join(s.faults, err)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	pay.accepted++
}

func (s *shop) recognise(r *http.Request) (*payment, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	for _, pay := range s.payments {
		if strings.HasSuffix(r.URL.Path, pay.platform.Name) && bytes.Equal(body, pay.body) {
			return pay, s.verify(pay.platform, r.Header, body)
		}
	}
	return nil, errors.New("the receiver got a body that no platform sent")
}

func (s *shop) verify(p *platform.Platform, header http.Header, body []byte) error {
	if p == platform.Bank {
		official, err := standardwebhooks.NewWebhook(s.keys[p].Text())
		if err != nil {
			return err
		}
		return official.Verify(body, header)
	}
	if refusal := p.Verify(header, body, []platform.Key{s.keys[p]}, layout, time.Now()); refusal != nil {
		return errors.New(refusal.Detail)
	}
	return nil
}
