// Package platform holds each payment platform's webhook rules as one value:
// which URLs and secrets it takes, how it signs, when it retries, and what
// makes two of its events the same. It does no I/O.
package platform

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// MaxBodyBytes is the size of the largest event of any platform.
const MaxBodyBytes = 256 << 10

// MaxRetryAfter is the most by which a receiver's Retry-After lengthens a wait.
const MaxRetryAfter = time.Hour

// Platform is one platform's rules. Callers must not change it.
type Platform struct {
	Name  string // in URLs, resource types and the API
	Title string // in sentences

	Ports          []int           // that a URL may have; nil means any
	Schedule       []time.Duration // the wait after each failed attempt
	ConnectTimeout time.Duration   // for name look-up, TCP and TLS
	Timeout        time.Duration   // for a whole attempt
	Tolerance      time.Duration   // how far a request's timestamp may be from the clock

	HasEventTypes    bool // events have a type and an id
	HasTests         bool // a receiver can tell a test message from a payment
	NeedsLayout      bool // the signature's formula is a setting: see [Layout]
	HasBackfill      bool // an API lists the payments whose webhook never came
	GoneDisables     bool // a 410 means stop sending
	SignsWithAllKeys bool // a request has room for a signature by every live key

	jitter     float64       // the largest change to a wait, as a fraction of it
	jitterFrom time.Duration // shorter waits are exact

	parseKey func(text string) (Key, error)
	newKey   func(random []byte) string
	sign     func(h http.Header, keys []Key, layout Layout, webhookID string, body []byte, now time.Time)
	verify   func(h http.Header, body []byte, keys []Key, layout Layout) (signedAt time.Time, _ *Refusal)
	identify func(h http.Header, body []byte) Identity
	envelope func(eventType, webhookID string, at time.Time, data []byte) ([]byte, error)
	sample   func(at time.Time) []byte
}

// All lists every platform.
func All() []*Platform { return []*Platform{Bank, Bitsby} }

// Names lists the name of every platform.
func Names() []string {
	var names []string
	for _, p := range All() {
		names = append(names, p.Name)
	}
	return names
}

// ByName finds a platform by its name in any letter case.
func ByName(name string) (*Platform, error) {
	for _, p := range All() {
		if strings.EqualFold(strings.TrimSpace(name), p.Name) {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%q is not a platform: use %s", name, either(Names()))
}

// String is the platform's name.
func (p *Platform) String() string { return p.Name }

// RetryWait is how long to wait for one step of a schedule. retryAfter is what
// the receiver asked for, or 0; it can only lengthen the wait, and by
// [MaxRetryAfter] at most. random, from 0 to 1, decides the jitter.
func (p *Platform) RetryWait(wait, retryAfter time.Duration, random float64) time.Duration {
	if wait >= p.jitterFrom {
		wait += time.Duration(float64(wait) * p.jitter * (2*random - 1))
	}
	return max(wait, min(retryAfter, wait+MaxRetryAfter))
}

// either joins choices as "a, b or c".
func either[T any](choices []T) string {
	var b strings.Builder
	for i, choice := range choices {
		switch i {
		case 0:
		case len(choices) - 1:
			b.WriteString(" or ")
		default:
			b.WriteString(", ")
		}
		fmt.Fprint(&b, choice)
	}
	return b.String()
}
