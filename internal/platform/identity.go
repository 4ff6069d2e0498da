package platform

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Identity is what a verified request says about its event. Every field is at
// most about 512 bytes of valid UTF-8 without control characters, and may be empty.
//
// Two events of one source are the same if they have the same WebhookID, or
// the same Reference and Fingerprint. An empty WebhookID or Fingerprint
// matches nothing.
type Identity struct {
	WebhookID   string
	Type        string
	Reference   string // the transaction or invoice id, which people search by
	Fingerprint string
}

const (
	maxIDBytes    = 256
	maxLabelRunes = 128
)

// Identify reads an event's identity. It takes any bytes, and where they leave
// a doubt it tells events apart, since a duplicate does less harm than a loss.
func (p *Platform) Identify(h http.Header, body []byte) Identity { return p.identify(h, body) }

// parseBody does not validate, and nothing here recurses, so depth costs no stack.
func parseBody(body []byte) gjson.Result {
	return gjson.ParseBytes(bytes.TrimPrefix(bytes.TrimSpace(body), []byte("\ufeff")))
}

// members reads up to two members of an object in one pass. sure is false if
// another reader could see other values: a name is repeated, or text follows.
func members(object gjson.Result, names ...string) (values [2]gjson.Result, sure bool) {
	if !object.IsObject() {
		return values, false
	}
	sure = true
	end := 1
	object.ForEach(func(name, value gjson.Result) bool {
		if i := slices.Index(names, name.Str); i >= 0 {
			sure = sure && !values[i].Exists()
			values[i] = value
		}
		end = value.Index - object.Index + len(value.Raw)
		return true
	})
	return values, sure && end >= 0 && end <= len(object.Raw) && strings.TrimSpace(object.Raw[end:]) == "}"
}

// idText is a string's text or a number's digits as written, else empty.
func idText(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// printable reports whether text can be stored and shown as it is.
func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// label copies text out of a body, marking what cannot be stored or is too long.
func label(text string) string {
	var b strings.Builder
	b.Grow(min(len(text), maxLabelRunes))
	n := 0
	for _, r := range text {
		if n++; n > maxLabelRunes {
			b.WriteRune('…')
			break
		}
		if unicode.IsControl(r) {
			r = utf8.RuneError
		}
		b.WriteRune(r)
	}
	return b.String()
}

// digest is a 128-bit hash of a pair, as text.
func digest(first string, second []byte) string {
	var buf [sha256.Size]byte
	h := sha256.New()
	h.Write(binary.BigEndian.AppendUint64(buf[:0], uint64(len(first))))
	h.Write([]byte(first))
	h.Write(second)
	return hex.EncodeToString(h.Sum(buf[:0])[:16])
}
