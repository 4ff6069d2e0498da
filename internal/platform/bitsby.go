package platform

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Bitsby is the crypto-invoice platform. The formula of its signature is not
// known, so each source has a [Layout].
var Bitsby = &Platform{
	Name:  "bitsby",
	Title: "Bitsby",
	Schedule: []time.Duration{
		5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
		time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
	},
	ConnectTimeout: 5 * time.Second,
	Timeout:        10 * time.Second,
	// A retry may keep its first timestamp, and the last comes 47 hours later.
	Tolerance:   72 * time.Hour,
	NeedsLayout: true,
	HasBackfill: true,

	parseKey: parseBitsbyKey,
	newKey:   hex.EncodeToString,
	sign:     signBitsby,
	verify:   verifyBitsby,
	identify: identifyBitsby,
	sample:   bitsbySample,
}

// Bitsby's headers.
const (
	HeaderTimestamp = "X-Timestamp"
	HeaderSignature = "X-Signature"
)

const maxBitsbyKeyBytes = 1024

// parseBitsbyKey takes any line of text as the HMAC key, because the secret's format is not known.
func parseBitsbyKey(text string) (Key, error) {
	switch {
	case len(text) > maxBitsbyKeyBytes:
		return Key{}, fmt.Errorf("the secret is too long: it has %d bytes, so use one of at most %d", len(text), maxBitsbyKeyBytes)
	case !printable(text):
		return Key{}, errors.New("the secret holds a line break, a control character or bytes that are not UTF-8: copy it again as one line of text")
	}
	return makeKey(text, text), nil
}

func signBitsby(h http.Header, keys []Key, layout Layout, _ string, body []byte, now time.Time) {
	timestamp := layout.formatTime(now)
	h.Set(HeaderTimestamp, timestamp)
	h.Set(HeaderSignature, layout.encode(layout.mac(keys[0], timestamp, body)))
}

func verifyBitsby(h http.Header, body []byte, keys []Key, layout Layout) (time.Time, *Refusal) {
	timestamp, signature := h.Get(HeaderTimestamp), h.Get(HeaderSignature)
	if timestamp == "" || signature == "" {
		return time.Time{}, missingHeaders("X-Timestamp and X-Signature")
	}
	if mac, ok := layout.decode(signature); !ok || !layout.signedBy(keys, mac, timestamp, body) {
		return time.Time{}, &Refusal{BadSignature,
			"X-Signature does not match: check the secret against the project's settings, and the signature block against Bitsby's page on verifying signatures"}
	}
	if signedAt, ok := layout.parseTime(timestamp); ok {
		return signedAt, nil
	}
	if match, ok := layout.withFormatOf(timestamp); ok {
		return time.Time{}, LayoutRefusal(match)
	}
	return time.Time{}, &Refusal{BadTimestamp, "the signature is right, but X-Timestamp is in none of the formats " + either(TimestampFormats)}
}

func identifyBitsby(_ http.Header, body []byte) Identity {
	top, sure := members(parseBody(body), "invoice", "payment")
	invoice, invoiceSure := members(top[0], "id")
	payment, paymentSure := members(top[1], "id")
	invoiceID, paymentID := foldUUID(idText(invoice[0])), foldUUID(idText(payment[0]))

	identity := Identity{Reference: label(strings.ToLower(invoiceID)), Fingerprint: label(paymentID)}
	switch {
	case !sure || !invoiceSure || !paymentSure || invoiceID == "" || paymentID == "":
		identity.Fingerprint = digest("", body)
	case identity.Reference != invoiceID || identity.Fingerprint != paymentID || escaped(invoice[0]) || escaped(payment[0]):
		// What is stored has lost some of what could tell two such ids apart.
		identity.Fingerprint = digest(invoice[0].Raw, []byte(payment[0].Raw))
	}
	return identity
}

// escaped reports whether a value has escapes, broken ones of which decode alike.
func escaped(value gjson.Result) bool { return strings.Contains(value.Raw, `\`) }

// foldUUID puts a UUID in lower case. In any other id, case may matter.
func foldUUID(id string) string {
	if len(id) == 36 && strings.Count(id, "-") == 4 && strings.Trim(id, "0123456789abcdefABCDEF-") == "" {
		return strings.ToLower(id)
	}
	return id
}
