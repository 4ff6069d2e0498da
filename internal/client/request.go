package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"terraform-provider-payhook/internal/api"
)

// request is one logical call, however many attempts it takes.
type request struct {
	method string
	// route is the path after /v1, with "{id}" standing for id.
	route string
	id    string
	// query is nil or a struct with `query` tags.
	query any
	body  any
}

// call makes the request and decodes its JSON reply.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var reply T
	body, err := c.do(ctx, r)
	if err != nil {
		return reply, err
	}
	// The decoder's error is left out, since it may quote a secret.
	if json.Unmarshal(body, &reply) != nil {
		return reply, failf(ErrNotGateway, "the reply from %s to %s /v1%s is not the JSON expected: check that nothing between here and the gateway rewrites replies",
			c.base, r.method, r.route)
	}
	return reply, nil
}

// do makes the request and returns the body of its 2xx reply.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	httpClient, err := c.http()
	if err != nil {
		return nil, err
	}
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	x := exchange{client: c, request: r, started: time.Now()}
	body, err := x.run(httpClient, req)
	// An earlier attempt may have done the deleting, and lost its reply.
	if r.method == http.MethodDelete && x.faults > 0 && errors.Is(err, api.ErrNotFound) {
		return nil, nil
	}
	return body, err
}

func (c *Client) build(ctx context.Context, r request) (*retryablehttp.Request, error) {
	if strings.Contains(r.route, "{id}") && (strings.Trim(r.id, ".") == "" || strings.Contains(r.id, "/")) {
		return nil, api.Errorf(api.ErrInvalid, "%q is not an id: ids look like ep_… or msg_…", r.id)
	}
	target := c.base + "/v1" + strings.Replace(r.route, "{id}", url.PathEscape(r.id), 1)
	if query := encodeQuery(r.query); query != "" {
		target += "?" + query
	}
	var body any
	if r.body != nil {
		// A published body keeps its "<", ">" and "&" as they were written.
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.body); err != nil {
			return nil, fmt.Errorf("encoding %s /v1%s: %w", r.method, r.route, err)
		}
		body = encoded.Bytes()
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+string(c.token))
	req.Header.Set("User-Agent", c.userAgent)
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.method == http.MethodPost {
		req.Header.Set(api.IdempotencyHeader, rand.Text())
	}
	return req, nil
}

// encodeQuery writes the fields that have a `query` tag and are not zero.
func encodeQuery(query any) string {
	if query == nil {
		return ""
	}
	values := url.Values{}
	fields := reflect.ValueOf(query)
	for _, field := range reflect.VisibleFields(fields.Type()) {
		name, value := field.Tag.Get("query"), fields.FieldByIndex(field.Index)
		if name == "" || value.IsZero() {
			continue
		}
		switch v := value.Interface().(type) {
		case time.Time:
			values.Set(name, v.UTC().Format(time.RFC3339Nano))
		case []string:
			values.Set(name, strings.Join(v, ","))
		default:
			values.Set(name, fmt.Sprint(v))
		}
	}
	return values.Encode()
}

// each yields the items of every page from start on, asking for the largest
// pages unless start sets a size. It ends after the first error.
func each[T any](start api.Paging, list func(api.Paging) (api.Page[T], error)) iter.Seq2[T, error] {
	if start.Limit == 0 {
		start.Limit = api.MaxPageSize
	}
	return func(yield func(T, error) bool) {
		for paging := start; ; {
			page, err := list(paging)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			paging.Cursor = page.NextCursor
		}
	}
}

// Collect gathers all that an iterator of this package yields.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all, _, err := Take(items, 0)
	return all, err
}

// Take gathers at most limit items, or all if limit is 0, and reports whether
// there are more. The slice is not nil unless there is an error.
func Take[T any](items iter.Seq2[T, error], limit int) (taken []T, more bool, err error) {
	taken = []T{}
	for item, err := range items {
		if err != nil {
			return nil, false, err
		}
		if limit > 0 && len(taken) == limit {
			return taken, true, nil
		}
		taken = append(taken, item)
	}
	return taken, false, nil
}
