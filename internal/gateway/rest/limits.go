package rest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"terraform-provider-payhook/internal/api"
)

// bufferBody reads a request's body within the limits, and leaves it to be read again as JSON.
func bufferBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := func() error {
		w.Header().Set("Connection", "close")
		return api.Errorf(api.ErrTooLarge, "the request's body is over the limit of %d KiB", api.MaxRequestBytes>>10)
	}
	if r.ContentLength > api.MaxRequestBytes {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxRequestBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff")) // as Windows editors save it
	switch {
	case err != nil:
		p := api.Errorf(api.ErrInvalid, "the request's body did not arrive whole in time")
		p.Status, p.Title = http.StatusRequestTimeout, http.StatusText(http.StatusRequestTimeout)
		return nil, p
	case nesting(body) > api.MaxNesting:
		return nil, api.Errorf(api.ErrInvalid, "the request's JSON is nested more than %d levels deep", api.MaxNesting)
	case !utf8.Valid(body):
		return nil, api.Errorf(api.ErrInvalid, "the request's body is not UTF-8: save it in that encoding")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Set("Content-Type", "application/json") // curl -d calls it a form
	return body, nil
}

// nesting is the depth of the arrays and objects in JSON text. It takes any bytes.
func nesting(text []byte) (deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}

// checkQuery refuses a query that would be read only in part, or that holds what no database takes as text.
func checkQuery(raw string) error {
	if _, err := url.ParseQuery(raw); err != nil {
		return api.Errorf(api.ErrInvalid, "the query cannot be read: percent-encode its values")
	}
	if text, _ := url.QueryUnescape(raw); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return api.Errorf(api.ErrInvalid, "the query holds a NUL or bytes that are not UTF-8: remove them")
	}
	return nil
}

// program is the first word of a User-Agent, cut to what is safe to keep.
func program(userAgent string) string {
	if end := strings.IndexFunc(userAgent, func(r rune) bool { return r <= ' ' || r > '~' }); end >= 0 {
		userAgent = userAgent[:end]
	}
	return userAgent[:min(len(userAgent), 64)]
}
