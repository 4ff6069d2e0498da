package rest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

const problemType = "application/problem+json"

// problem is an api.Problem as huma sends it.
type problem struct {
	api.Problem
	headers http.Header
}

func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) GetHeaders() http.Header   { return p.headers }
func (p *problem) ContentType(string) string { return problemType }

func (p *problem) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.headers)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p.Problem)
}

// problem maps any error to a reply. What is not already a problem is logged, not shown.
func (h *Handler) problem(ctx context.Context, err error) *problem {
	known, ok := errors.AsType[*api.Problem](h.store.Classify(err))
	if !ok {
		known = api.Errorf(api.ErrInternal, "the gateway failed; its log says why")
	}
	if known.Status >= http.StatusInternalServerError && err != store.ErrUnavailable && ctx.Err() == nil { //nolint:errorlint // the bare one has no cause to log
		h.log.Error("request failed", "error", err)
	}
	p := &problem{Problem: *known, headers: http.Header{}}
	switch {
	case !p.RetryAt.IsZero():
		p.headers.Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(p.RetryAt.Sub(h.store.Now()).Seconds())))))
	case p.Code == api.ErrUnauthorized:
		p.headers.Set("WWW-Authenticate", "Bearer")
	}
	return p
}

// maxFaults is how many of a request's faults one reply names.
const maxFaults = 5

// plainly replaces the one message of huma's that shows Go's layout of a time instead of a remedy.
func plainly(message string) string {
	if strings.HasPrefix(message, "invalid date/time") {
		return "it is not an RFC 3339 time: write it like 2027-01-31T09:00:00Z, and a zone's + as %2B"
	}
	return message
}

// huma has only this variable for the errors that it makes itself. Its own
// would echo the request, secrets included.
func init() { //nolint:gochecknoinits // must precede every use of huma
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		var faults []string
		field := ""
		for _, err := range errs[:min(len(errs), maxFaults)] {
			if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
				place := strings.TrimPrefix(strings.TrimPrefix(detail.Location, "body."), "query.")
				if field == "" && place != "body" {
					field, _, _ = strings.Cut(strings.ReplaceAll(place, "[", "."), ".")
				}
				faults = append(faults, place+": "+plainly(detail.Message))
			}
		}
		if len(faults) > 0 {
			message = strings.Join(faults, "; ")
		}
		code := api.ErrInvalid
		if status >= http.StatusInternalServerError {
			code = api.ErrInternal
		}
		p := api.Errorf(code, "%.1000s", message)
		p.Field = field
		return &problem{Problem: *p}
	}
}
