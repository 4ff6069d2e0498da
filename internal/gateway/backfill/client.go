package backfill

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"
	"github.com/tidwall/gjson"

	"terraform-provider-payhook/internal/api"
)

// DefaultAPIURL is where Bitsby's API is.
const DefaultAPIURL = "https://api.bitsby.app"

const (
	// requestTimeout must stay under half of leaseLength, which is what a request starts with.
	requestTimeout = 20 * time.Second
	maxReplyBytes  = 4 << 20
	maxRetries     = 3
)

var errTooLarge = fmt.Errorf("the reply is over %d MiB", maxReplyBytes>>20)

// parseAPIURL refuses an address at which the key would cross a network in the clear.
func parseAPIURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return nil, fmt.Errorf("--bitsby-api-url is not a plain URL: write it like %s", DefaultAPIURL)
	}
	loopback := api.IsLoopback(u.Hostname())
	if u.Scheme != "https" && (u.Scheme != "http" || !loopback) {
		return nil, fmt.Errorf("--bitsby-api-url %q would expose the API key: use https, or http to loopback", u)
	}
	return u, nil
}

func newTransport(roots *x509.CertPool) *http.Transport {
	t := cleanhttp.DefaultPooledTransport()
	t.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return t
}

// pacedTransport makes one request at a time, each after its turn. It sits
// below the retries, so they keep the rate too.
type pacedTransport struct {
	next http.RoundTripper
	turn func(context.Context) error
}

// noTurnError is an error of ours, not of the API.
type noTurnError struct{ error }

func (e noTurnError) Unwrap() error { return e.error }

// wholeBody is a reply that has been read to its end.
type wholeBody struct {
	io.ReadCloser
	content []byte
}

// RoundTrip returns once the whole reply is in, so the next turn counts from then.
func (t pacedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.turn(req.Context()); err != nil {
		return nil, noTurnError{err}
	}
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxReplyBytes {
		return nil, errTooLarge
	}
	resp.Body = wholeBody{io.NopCloser(bytes.NewReader(content)), content}
	return resp, nil
}

// client calls the API with one key. It is not for concurrent use.
type client struct {
	base *url.URL
	key  api.Secret
	http *retryablehttp.Client
}

func newClient(base *url.URL, key api.Secret, transport pacedTransport, pace time.Duration) *client {
	return &client{base: base, key: key, http: &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax: maxRetries, RetryWaitMin: pace, RetryWaitMax: 30 * pace,
		CheckRetry: worthRetrying,
		Backoff: func(least, most time.Duration, attempt int, resp *http.Response) time.Duration {
			return min(retryablehttp.DefaultBackoff(least, most, attempt, resp), most) // Retry-After has no ceiling of its own
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}}
}

func worthRetrying(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if _, ours := errors.AsType[noTurnError](err); ours || errors.Is(err, errTooLarge) {
		return false, nil
	}
	if err == nil {
		if result, data := envelope(resp); result == "success" {
			return false, nil
		} else if tooFrequent(data) {
			return true, nil
		}
	}
	return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
}

// envelope reads a reply's result and data. The result is empty if it is not the API's JSON.
func envelope(resp *http.Response) (result string, data gjson.Result) {
	body, _ := resp.Body.(wholeBody)
	if !json.Valid(body.content) {
		return "", data
	}
	return gjson.GetBytes(body.content, "result").Str, gjson.GetBytes(body.content, "data")
}

func tooFrequent(data gjson.Result) bool {
	return strings.Contains(strings.ToLower(data.Str), "too frequent")
}

// list posts a form, and returns the data of a reply that says success. Its
// errors may hold the API's words: pass them through [client.describe].
func (c *client) list(ctx context.Context, path string, fields map[string]string) (gjson.Result, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range fields {
		_ = form.WriteField(name, value) // a buffer takes any write
	}
	_ = form.Close()
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath(path).String(), body.Bytes())
	if err != nil {
		return gjson.Result{}, err
	}
	req.Header.Set("Authorization", "Token "+string(c.key))
	req.Header.Set("Content-Type", form.FormDataContentType())
	req.Header.Set("User-Agent", "Payhook/"+api.Release)
	resp, err := c.http.Do(req)
	if err != nil {
		return gjson.Result{}, fmt.Errorf("no usable reply from Bitsby's API: %w", err)
	}
	defer resp.Body.Close()

	switch result, data := envelope(resp); {
	case result == "success" && (data.IsArray() || data.IsObject() || data.Raw == "null"):
		return data, nil
	case result == "error" && tooFrequent(data):
		return data, errors.New("the API says that requests are too frequent, so another program is using the key: give Payhook a key of its own")
	case result == "error":
		// The key goes before the cut, which could leave a part of it.
		return data, fmt.Errorf(`%s was refused with "%.200s": check the source's api_key_wo`, path, c.redact(data.String()))
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		return data, fmt.Errorf("%s was refused with HTTP %d: check the source's api_key_wo", path, resp.StatusCode)
	case resp.StatusCode/100 == 3:
		return data, fmt.Errorf("%s answered with a redirect (HTTP %d), which is not followed: check --bitsby-api-url", path, resp.StatusCode)
	default:
		return data, fmt.Errorf("%s answered HTTP %d with something other than a list: if this lasts, check --bitsby-api-url", path, resp.StatusCode)
	}
}

func (c *client) redact(text string) string {
	return strings.ReplaceAll(text, string(c.key), fmt.Sprint(c.key))
}

// describe makes an error fit to store and show: one short line without the key.
func (c *client) describe(err error) string {
	return fmt.Sprintf("%.500s", strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, c.redact(err.Error())))
}
