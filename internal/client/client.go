// Package client calls a gateway's /v1, for the provider, the command line and
// the reconciler.
//
// Every method retries what is worth retrying and is safe for concurrent use.
// An error from the gateway is an [api.Problem]: test it with errors.Is and an
// [api.Code]. Every error's text says what to do, and none holds a secret.
package client

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"terraform-provider-payhook/internal/api"
)

const (
	connectTimeout = 4 * time.Second
	// attemptTimeout leaves room for a probe, which waits on a receiver.
	attemptTimeout = 45 * time.Second
	// idleConnections covers Terraform at several times its usual parallelism.
	idleConnections = 128
)

// Config says which gateway to call, and as whom.
type Config struct {
	// URL is the gateway's address, with or without a trailing "/" or "/v1".
	URL string
	// Token is the bearer token. White space around it is ignored.
	Token api.Secret
	// CAFile names a PEM file of authorities to trust beside the system's.
	CAFile string
	// UserAgent is "program/version". The audit log shows it.
	UserAgent string
}

// Client calls one gateway.
type Client struct {
	base      string
	token     api.Secret
	userAgent string
	http      func() (*http.Client, error)
	backoff   time.Duration
}

// New checks the configuration and does no I/O: the first call reads CAFile.
// An error is an [api.Problem] whose Field is "url" or "token".
func New(config Config) (*Client, error) {
	base, err := ParseURL(config.URL)
	if err != nil {
		return nil, err
	}
	token, err := cleanToken(config.Token)
	if err != nil {
		return nil, err
	}
	return &Client{
		base:      base,
		token:     token,
		userAgent: cmp.Or(config.UserAgent, "payhook/"+api.Release),
		http:      sync.OnceValues(func() (*http.Client, error) { return NewHTTPClient(config.CAFile) }),
		backoff:   firstBackoff,
	}, nil
}

// URL is the gateway's address in its clean form.
func (c *Client) URL() string { return c.base }

// ParseURL returns the clean form of a gateway's address, or an [api.Problem]
// that says why a token must not be sent there.
func ParseURL(text string) (string, error) {
	const example = "such as https://payhook.example.com or http://127.0.0.1:8470"
	text = strings.TrimSpace(text)
	if text == "" {
		return "", api.Invalid("url", "it is not set: give the gateway's address, %s, or set PAYHOOK_URL", example)
	}
	// These may hold a credential, so the value is not quoted.
	if strings.ContainsAny(text, "@?#") {
		return "", api.Invalid("url", "it holds user info, a query or a fragment: give only the gateway's address, %s", example)
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", api.Invalid("url", "%q is not an http or https URL: give the gateway's address, %s", text, example)
	}
	u.Host = strings.ToLower(u.Host)
	if u.Scheme == "http" && !api.IsLoopback(u.Hostname()) {
		return "", api.Invalid("url", "%q is plain http, which would expose the token to the network: use https, or a tunnel to localhost", text)
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	if cut := len(u.Path) - len("/v1"); cut >= 0 && strings.EqualFold(u.Path[cut:], "/v1") {
		u.Path = strings.TrimRight(u.Path[:cut], "/")
	}
	return u.String(), nil
}

func cleanToken(token api.Secret) (api.Secret, error) {
	text := strings.TrimSpace(strings.TrimPrefix(string(token), "\ufeff"))
	if text == "" {
		return "", api.Invalid("token", "it is not set: set PAYHOOK_TOKEN to the gateway's admin token, or to one from `payhook tokens create`")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", api.Invalid("token", `it holds a space, a line break or a character outside ASCII: give the token alone, without "Bearer"`)
	}
	return api.Secret(text), nil
}

// NewHTTPClient makes the HTTP client under a [Client]: it follows no redirect,
// gives up on a silent server, and also trusts the authorities in caFile, if named.
func NewHTTPClient(caFile string) (*http.Client, error) {
	roots, err := api.LoadRoots(caFile)
	if err != nil {
		return nil, api.Invalid("ca_file", "%v", err)
	}
	return &http.Client{
		Timeout:       attemptTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: 2 * connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     time.Minute,
		},
	}, nil
}
