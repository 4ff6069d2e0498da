package client

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"terraform-provider-payhook/internal/api"
)

// Kinds of error that are not the gateway's own. Test for one with errors.Is.
var (
	// ErrUnreachable means that the gateway, or the way to it, is down.
	ErrUnreachable = errors.New("gateway unreachable")
	// ErrUntrusted means that the server's certificate was refused.
	ErrUntrusted = errors.New("certificate not trusted")
	// ErrNotGateway means that something other than a gateway's /v1 answered.
	ErrNotGateway = errors.New("not a gateway")
	// ErrOldGateway means that the gateway is older than this program.
	ErrOldGateway = errors.New("gateway too old")
	// ErrThrottled means that a proxy's rate limit outlasted the retries.
	ErrThrottled = errors.New("rate limited")
	// ErrAmbiguous means that a name fits more than one thing.
	ErrAmbiguous = errors.New("ambiguous name")
)

// failure is an error of one of the kinds above, in its own words.
type failure struct {
	kind error
	text string
}

func failf(kind error, format string, args ...any) error {
	return &failure{kind: kind, text: fmt.Sprintf(format, args...)}
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

const checkURL = "check the url setting or PAYHOOK_URL"

// explainTransport words the failure of an attempt that got no whole reply.
func (c *Client) explainTransport(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failf(ErrUntrusted, "the certificate of %s was refused (%v): %s; for a private authority, name its PEM file in ca_file or PAYHOOK_CA_FILE",
			c.base, refusal.Err, checkURL)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failf(ErrNotGateway, "%s answers in plain http: start the gateway with --tls-cert and --tls-key, or use http:// if it is on this machine", c.base)
	}
	return failf(ErrUnreachable, "cannot reach the gateway at %s (%v): see that `payhook serve` is running there, and %s", c.base, err, checkURL)
}

// explainReply returns nil for a gateway's 2xx, and words anything else. Only
// the gateway's own problems are quoted: another server's body may echo the request.
func (c *Client) explainReply(r request, resp *http.Response, body []byte) error {
	version, err := strconv.Atoi(resp.Header.Get(api.VersionHeader))
	if err != nil {
		return c.explainStranger(resp)
	}
	if version < api.Version {
		return failf(ErrOldGateway, "the gateway at %s has API version %d, and this program needs %d: upgrade the gateway to release %s or later",
			c.base, version, api.Version, api.Release)
	}
	if resp.StatusCode/100 == 2 {
		return nil
	}
	problem := new(api.Problem)
	if json.Unmarshal(body, problem) != nil || problem.Code == "" {
		return c.explainStranger(resp)
	}
	switch problem.Code {
	case api.ErrUnknownRoute:
		return failf(errors.Join(ErrOldGateway, problem), "the gateway at %s does not know %s /v1%s: upgrade it to release %s or later, and %s",
			c.base, r.method, r.route, api.Release, checkURL)
	case api.ErrUnauthorized:
		problem.Detail = fmt.Sprintf("the gateway at %s refused the token, which is mistyped, revoked or another gateway's: "+
			"set PAYHOOK_TOKEN to its admin token, or to one from `payhook tokens create`", c.base)
	default:
	}
	return problem
}

// explainStranger words a reply that did not come from a gateway's /v1.
func (c *Client) explainStranger(resp *http.Response) error {
	code := resp.StatusCode
	answered := fmt.Sprintf("%s answered %d %s", c.base, code, http.StatusText(code))
	if target, err := resp.Location(); err == nil && code/100 == 3 {
		return failf(ErrNotGateway, "%s and redirects to %s://%s%s, where the token is not sent: %s, which must be the gateway's own address",
			answered, target.Scheme, target.Host, target.EscapedPath(), checkURL)
	}
	switch {
	case code == http.StatusTooManyRequests:
		when := "later"
		if wait := api.RetryAfter(resp.Header); wait > 0 {
			when = fmt.Sprintf("in %s, at %s", api.Duration(wait.Round(time.Second)), time.Now().Add(wait).UTC().Format(time.RFC3339))
		}
		return failf(ErrThrottled, "%s, from a rate limit in front of the gateway: try again %s, or raise that limit", answered, when)
	case code >= http.StatusInternalServerError && code != http.StatusNotImplemented:
		return failf(ErrUnreachable, "%s, which came from a proxy or another server: see that `payhook serve` is running behind it, and %s", answered, checkURL)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return failf(ErrNotGateway, "%s, but not as a Payhook gateway does: %s, and that any proxy in front lets /v1 through", answered, checkURL)
	default:
		return failf(ErrNotGateway, "%s, but not as a Payhook gateway does: %s, which must reach the gateway's --listen address, not an ingest URL",
			answered, checkURL)
	}
}
