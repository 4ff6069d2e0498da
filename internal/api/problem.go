package api

import (
	"fmt"
	"net/http"
	"time"
)

// Code is the stable name of a kind of error. Test for one with errors.Is.
type Code string

// Error codes of /v1.
const (
	// ErrNotFound alone means that the thing named does not exist.
	ErrNotFound Code = "not_found"
	// ErrUnknownRoute means that this gateway has no such operation.
	ErrUnknownRoute     Code = "unknown_route"
	ErrUnauthorized     Code = "unauthorized"
	ErrForbidden        Code = "forbidden"
	ErrInvalid          Code = "invalid"
	ErrTooLarge         Code = "too_large"
	ErrNameTaken        Code = "name_taken"
	ErrKeyReused        Code = "idempotency_key_reused"
	ErrSecretRevoked    Code = "secret_revoked"
	ErrPreflightFailed  Code = "preflight_failed"
	ErrNeedsForce       Code = "force_destroy_required"
	ErrEndpointDisabled Code = "endpoint_disabled"
	ErrNotResendable    Code = "not_resendable"
	// ErrQuotaSpent is an hourly resend limit; the problem has RetryAt.
	ErrQuotaSpent  Code = "quota_spent"
	ErrUnavailable Code = "unavailable"
	ErrInternal    Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Status is the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case ErrNotFound, ErrUnknownRoute:
		return http.StatusNotFound
	case ErrUnauthorized:
		return http.StatusUnauthorized
	case ErrForbidden:
		return http.StatusForbidden
	case ErrInvalid, ErrKeyReused, ErrSecretRevoked, ErrPreflightFailed:
		return http.StatusUnprocessableEntity
	case ErrTooLarge:
		return http.StatusRequestEntityTooLarge
	case ErrNameTaken, ErrNeedsForce, ErrEndpointDisabled, ErrNotResendable:
		return http.StatusConflict
	case ErrQuotaSpent:
		return http.StatusTooManyRequests
	case ErrUnavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Problem is an application/problem+json error. It never holds a secret or a payload.
type Problem struct {
	Status  int       `json:"status"`
	Title   string    `json:"title"`
	Code    Code      `json:"code" doc:"Stable; branch on this."`
	Detail  string    `json:"detail" doc:"What is wrong and what to do."`
	Field   string    `json:"field,omitempty" doc:"The attribute at fault, when there is one."`
	RetryAt time.Time `json:"retry_at,omitzero" doc:"When a spent quota returns."`
}

// Errorf makes a problem of the given kind.
func Errorf(code Code, format string, args ...any) *Problem {
	status := code.Status()
	return &Problem{Status: status, Title: http.StatusText(status), Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid makes an [ErrInvalid] problem about one attribute.
func Invalid(field, format string, args ...any) *Problem {
	p := Errorf(ErrInvalid, "%s: %s", field, fmt.Sprintf(format, args...))
	p.Field = field
	return p
}

func (p *Problem) Error() string { return p.Detail }

// Unwrap returns the code, so that errors.Is(err, ErrNotFound) works.
func (p *Problem) Unwrap() error { return p.Code }
