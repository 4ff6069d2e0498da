package platform

import (
	"fmt"
	"net/http"
	"time"
)

// The reasons for a [Refusal].
const (
	MissingHeaders = "missing_headers"
	BadSignature   = "bad_signature"
	BadTimestamp   = "bad_timestamp"
	ClockSkew      = "clock_skew"
	WrongLayout    = "wrong_layout"
)

// Refusal says why a request is not accepted as the platform's.
type Refusal struct {
	Reason string // one of the constants above
	Detail string // in words; never a secret or text from the request
}

// Sign sets the platform's signature headers on h. keys must not be empty: all
// of them sign if the platform [Platform.SignsWithAllKeys], else the first. A
// platform ignores the layout or the id if it has no use for it.
func (p *Platform) Sign(h http.Header, keys []Key, layout Layout, webhookID string, body []byte, now time.Time) {
	p.sign(h, keys, layout, webhookID, body, now)
}

// Verify returns nil if one of the keys signed the request within the
// platform's tolerance of now. The signature is checked first, so [ClockSkew]
// always means a request that the platform did sign.
func (p *Platform) Verify(h http.Header, body []byte, keys []Key, layout Layout, now time.Time) *Refusal {
	signedAt, refusal := p.verify(h, body, keys, layout)
	if refusal != nil {
		return refusal
	}
	skew := now.Sub(signedAt)
	if skew.Abs() <= p.Tolerance {
		return nil
	}
	side := "behind"
	if skew < 0 {
		side = "ahead of"
	}
	return &Refusal{ClockSkew, fmt.Sprintf(
		"the signature is right, but its timestamp is %s %s this machine's clock and the limit is %s: check the clock, unless an old request was played again",
		skew.Abs().Round(time.Second), side, p.Tolerance)}
}

func missingHeaders(names string) *Refusal {
	return &Refusal{MissingHeaders, "the request lacks one of the headers " + names +
		": check that it is meant for this platform and that no proxy drops them"}
}
