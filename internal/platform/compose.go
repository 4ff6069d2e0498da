package platform

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// ErrTooLarge is wrapped by the error for a body past a platform's limit.
var ErrTooLarge = errors.New("the event is too large")

// Compose builds the body of an event around data, a JSON object that is kept
// byte for byte. On a platform without event types the body is data itself.
func (p *Platform) Compose(eventType, webhookID string, at time.Time, data []byte) ([]byte, error) {
	switch {
	case len(data) > MaxBodyBytes:
		return nil, fmt.Errorf("%w: data has %d bytes and no event may have more than %d, so send less", ErrTooLarge, len(data), MaxBodyBytes)
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) || !json.Valid(data) || !utf8.Valid(data):
		return nil, errors.New("data is not a JSON object in UTF-8: send the object itself, not a string that holds it")
	case p.envelope == nil:
		return data, nil
	}
	return p.envelope(eventType, webhookID, at, data)
}

// NewWebhookID makes an id of 19 digits that also fits a signed 64-bit column.
// The same seed gives the same id, and an empty seed a random one.
func NewWebhookID(seed []byte) string {
	const first = 1e18
	if len(seed) == 0 {
		seed = randomBytes(16)
	}
	sum := sha256.Sum256(seed)
	return strconv.FormatUint(first+binary.BigEndian.Uint64(sum[:])%(math.MaxInt64-first), 10)
}

func quoteJSON(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return quoted
}
