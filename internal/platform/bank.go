package platform

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Bank is the Vietnamese bank-transaction platform, which signs as Standard Webhooks does.
var Bank = &Platform{
	Name:  "bank",
	Title: "the bank platform",
	Ports: []int{443, 8443},
	Schedule: []time.Duration{
		5 * time.Second, 5 * time.Minute, 30 * time.Minute,
		2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
	},
	ConnectTimeout:   15 * time.Second,
	Timeout:          15 * time.Second,
	Tolerance:        5 * time.Minute,
	HasEventTypes:    true,
	HasTests:         true,
	GoneDisables:     true,
	SignsWithAllKeys: true,

	jitter:     0.2,
	jitterFrom: 5 * time.Minute,
	parseKey:   parseBankKey,
	newKey:     bankKeyText,
	sign:       signBank,
	verify:     verifyBank,
	identify:   identifyBank,
	envelope:   bankEnvelope,
	sample:     bankSample,
}

// The bank platform's headers, in canonical form.
const (
	HeaderWebhookID        = "Webhook-Id"
	HeaderWebhookTimestamp = "Webhook-Timestamp"
	HeaderWebhookSignature = "Webhook-Signature"
)

const (
	bankKeyPrefix                    = "whsec_"
	minBankKeyBytes, maxBankKeyBytes = 24, 64
	bankSignaturePrefix              = "v1,"

	// bankBodyLimit keeps a body "under 20 KB" whichever kilobyte is meant.
	bankBodyLimit = 20_000
)

func bankKeyText(raw []byte) string { return bankKeyPrefix + base64.StdEncoding.EncodeToString(raw) }

func parseBankKey(text string) (Key, error) {
	if strings.HasPrefix(text, bankSignaturePrefix) {
		return Key{}, errors.New(`the secret starts with "v1,", which marks a signature: use the signing secret, which starts with "whsec_"`)
	}
	if n := len(bankKeyPrefix); len(text) >= n && strings.EqualFold(text[:n], bankKeyPrefix) {
		text = text[n:]
	}
	raw, err := decodeBase64(text)
	switch {
	case err != nil:
		return Key{}, errors.New(`the secret is not base64: after "whsec_" it may hold only A-Z, a-z, 0-9, "+", "/" and a closing "=", so copy it again, whole and without quotes`)
	case len(raw) < minBankKeyBytes:
		return Key{}, fmt.Errorf("the secret is too short: it decodes to %d bytes, so use one of %d to %d", len(raw), minBankKeyBytes, maxBankKeyBytes)
	case len(raw) > maxBankKeyBytes:
		return Key{}, fmt.Errorf("the secret is too long: it decodes to %d bytes, so use one of %d to %d", len(raw), minBankKeyBytes, maxBankKeyBytes)
	}
	return makeKey(bankKeyText(raw), string(raw)), nil
}

// appendBankSignature appends one key's "v1,…" entry.
func appendBankSignature(dst []byte, key Key, id, timestamp string, body []byte) []byte {
	buf := make([]byte, 0, 64)
	h := hmac.New(sha256.New, key.Bytes())
	h.Write(append(append(append(append(buf, id...), '.'), timestamp...), '.'))
	h.Write(body)
	return base64.StdEncoding.AppendEncode(append(dst, bankSignaturePrefix...), h.Sum(buf))
}

func signBank(h http.Header, keys []Key, _ Layout, id string, body []byte, now time.Time) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	signatures := make([]byte, 0, 128)
	for i, key := range keys {
		if i > 0 {
			signatures = append(signatures, ' ')
		}
		signatures = appendBankSignature(signatures, key, id, timestamp, body)
	}
	h.Set(HeaderWebhookID, id)
	h.Set(HeaderWebhookTimestamp, timestamp)
	h.Set(HeaderWebhookSignature, string(signatures))
}

func verifyBank(h http.Header, body []byte, keys []Key, _ Layout) (time.Time, *Refusal) {
	id, timestamp := h.Get(HeaderWebhookID), h.Get(HeaderWebhookTimestamp)
	signatures := strings.Join(h.Values(HeaderWebhookSignature), " ")
	if id == "" || timestamp == "" || signatures == "" {
		return time.Time{}, missingHeaders("webhook-id, webhook-timestamp and webhook-signature")
	}
	signedAt, ok := Layout{}.parseTime(timestamp)
	if !ok {
		return time.Time{}, &Refusal{BadTimestamp, "webhook-timestamp is not a time in Unix seconds, so the platform did not send this request"}
	}
	for _, key := range keys {
		want := appendBankSignature(make([]byte, 0, 64), key, id, timestamp, body)
		for got := range strings.FieldsSeq(signatures) {
			if !key.IsZero() && hmac.Equal([]byte(got), want) {
				return signedAt, nil
			}
		}
	}
	return time.Time{}, &Refusal{BadSignature,
		"no signature matches the secret: check that it is the one in the platform's dashboard, and that no proxy changes the body"}
}

func identifyBank(h http.Header, body []byte) Identity {
	id := h.Get(HeaderWebhookID)
	if len(id) > maxIDBytes || !printable(id) {
		id = NewWebhookID([]byte(id))
	}
	top, sure := members(parseBody(body), "type", "data")
	eventType, data := top[0], top[1]
	inData, _ := members(data, "transaction_id")
	identity := Identity{WebhookID: id, Type: label(eventType.Str), Reference: label(idText(inData[0]))}
	if sure && identity.Reference != "" {
		identity.Fingerprint = digest(eventType.Raw, []byte(data.Raw))
	}
	return identity
}

func bankEnvelope(eventType, id string, at time.Time, data []byte) ([]byte, error) {
	if eventType == "" {
		return nil, errors.New("type is empty: name the event's type")
	}
	body := bankBody(eventType, id, at, data)
	if len(body) >= bankBodyLimit {
		return nil, fmt.Errorf("%w: its body would have %d bytes and must stay under 20 KB (%d bytes), so send less data", ErrTooLarge, len(body), bankBodyLimit)
	}
	return body, nil
}

func bankBody(eventType, id string, at time.Time, data []byte) []byte {
	return fmt.Appendf(nil, `{"type":%s,"id":%s,"timestamp":"%s","data":%s}`,
		quoteJSON(eventType), quoteJSON(id), at.Format("2006-01-02T15:04:05.999999Z07:00"), data)
}
