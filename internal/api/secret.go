package api

import (
	"fmt"
	"io"
	"log/slog"
	"time"
)

// DefaultOverlap is how long a replaced secret stays live unless the caller says otherwise.
const DefaultOverlap = Duration(24 * time.Hour)

// Secret is secret text on the wire. It prints as redacted in fmt and slog;
// JSON carries it, so never log a request or reply whole.
type Secret string

const redacted = "[redacted]"

// Format implements fmt.Formatter.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue implements slog.LogValuer.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// SecretInfo describes the current secret of an endpoint or source without giving it away.
//
// It is the reply of POST /v1/endpoints/{id}/secret/rotate, and of
// POST /v1/endpoints/{id}/secret/revoke and POST /v1/sources/{id}/secret/revoke,
// which take no body and end every key but the current one.
type SecretInfo struct {
	Version           int64     `json:"version" doc:"Rises with each new key and never repeats. 0 when a source has no secret yet."`
	RotatedAt         time.Time `json:"rotated_at,omitzero"`
	PreviousExpiresAt time.Time `json:"previous_expires_at,omitzero" doc:"When the last earlier key ends, or ended. Passing time does not change it."`
}

// SecretValue is the reply of GET /v1/endpoints/{id}/secret.
type SecretValue struct {
	SecretInfo
	Value Secret `json:"value"`
}

// Rotation is the body of POST /v1/endpoints/{id}/secret/rotate. Supplying the
// key that is already current keeps it and its version.
type Rotation struct {
	Secret  Secret    `json:"secret_wo,omitempty" doc:"Your own secret; omitted, the gateway generates one."`
	Overlap *Duration `json:"overlap,omitempty" doc:"How long the replaced key stays live; 24h when omitted. 0s revokes every earlier key."`
}
