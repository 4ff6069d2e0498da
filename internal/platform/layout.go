package platform

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Layout is the formula of a signature, for a platform whose formula is not
// built in: Prefix, then HMAC-SHA256 of Content in Encoding.
type Layout struct {
	Content         string `json:"content" doc:"What is signed. It holds {body}, and may hold {timestamp}."`
	Encoding        string `json:"encoding" doc:"hex or base64."`
	Prefix          string `json:"prefix,omitempty" doc:"What comes before the signature in its header."`
	TimestampFormat string `json:"timestamp_format,omitempty" doc:"unix (the default), unix_ms, rfc3339 or datetime."`
}

const (
	bodyField      = "{body}"
	timestampField = "{timestamp}"

	encodingHex    = "hex"
	encodingBase64 = "base64"

	formatUnix     = "unix"
	formatUnixMS   = "unix_ms"
	formatRFC3339  = "rfc3339"
	formatDateTime = "datetime" // "2006-01-02 15:04:05" in UTC, as in Bitsby's bodies

	maxContentBytes = 256
	maxPrefixBytes  = 64
)

// The values that a [Layout] takes, in any letter case. The first format is the default.
var (
	Encodings        = []string{encodingHex, encodingBase64}
	TimestampFormats = []string{formatUnix, formatUnixMS, formatRFC3339, formatDateTime}
)

// fieldLike also finds near misses, which would otherwise be signed as plain text.
var fieldLike = regexp.MustCompile(`\{\{?\s*[A-Za-z_-]+\s*\}`)

// Check reports the first fault in the layout, or nil.
func (l Layout) Check() error {
	if len(l.Content) > maxContentBytes || !utf8.ValidString(l.Content) {
		return fmt.Errorf(`content must be text of at most %d bytes: write a pattern such as "{timestamp}.{body}"`, maxContentBytes)
	}
	for _, field := range fieldLike.FindAllString(l.Content, -1) {
		if field != bodyField && field != timestampField {
			return fmt.Errorf("content holds %q, which stands for nothing: write exactly {body} or {timestamp}", field)
		}
	}
	switch {
	case strings.Count(l.Content, bodyField) != 1:
		return fmt.Errorf(`content %q must hold {body} once, so that the signature covers the payment: write a pattern such as "{timestamp}.{body}"`, l.Content)
	case !slices.Contains(Encodings, l.encoding()):
		return fmt.Errorf("encoding %q is not known: use %s", l.Encoding, either(Encodings))
	case !slices.Contains(TimestampFormats, l.timestampFormat()):
		return fmt.Errorf("timestamp_format %q is not known: use %s", l.TimestampFormat, either(TimestampFormats))
	case len(l.Prefix) > maxPrefixBytes:
		return fmt.Errorf("prefix has %d bytes: shorten it to %d", len(l.Prefix), maxPrefixBytes)
	case strings.HasPrefix(l.Prefix, " ") || strings.ContainsFunc(l.Prefix, func(r rune) bool { return r < ' ' || r > '~' }):
		return fmt.Errorf(`prefix %q cannot start a header: use printable ASCII with no leading space, such as "sha256="`, l.Prefix)
	}
	return nil
}

// String is the layout as it is written in Terraform.
func (l Layout) String() string {
	s := "signature = { content = " + quoteHCL(l.Content) + ", encoding = " + quoteHCL(l.Encoding)
	if l.Prefix != "" {
		s += ", prefix = " + quoteHCL(l.Prefix)
	}
	if l.TimestampFormat != "" {
		s += ", timestamp_format = " + quoteHCL(l.TimestampFormat)
	}
	return s + " }"
}

var templateEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")

func quoteHCL(text string) string { return templateEscapes.Replace(string(quoteJSON(text))) }

func (l Layout) encoding() string { return strings.ToLower(strings.TrimSpace(l.Encoding)) }

func (l Layout) timestampFormat() string {
	if format := strings.TrimSpace(l.TimestampFormat); format != "" {
		return strings.ToLower(format)
	}
	return formatUnix
}

// mac is the HMAC of the content with its fields filled in.
func (l Layout) mac(key Key, timestamp string, body []byte) []byte {
	before, after, _ := strings.Cut(l.Content, bodyField)
	h := hmac.New(sha256.New, key.Bytes())
	h.Write([]byte(strings.ReplaceAll(before, timestampField, timestamp)))
	h.Write(body)
	h.Write([]byte(strings.ReplaceAll(after, timestampField, timestamp)))
	return h.Sum(nil)
}

// signedBy reports whether mac is that of one of the keys.
func (l Layout) signedBy(keys []Key, mac []byte, timestamp string, body []byte) bool {
	return slices.ContainsFunc(keys, func(key Key) bool {
		return !key.IsZero() && hmac.Equal(mac, l.mac(key, timestamp, body))
	})
}

// encode writes a MAC as a header's value.
func (l Layout) encode(mac []byte) string {
	if l.encoding() == encodingBase64 {
		return l.Prefix + base64.StdEncoding.EncodeToString(mac)
	}
	return l.Prefix + hex.EncodeToString(mac)
}

// decode reads the MAC in a header's value, if it has the layout's form.
func (l Layout) decode(signature string) ([]byte, bool) {
	text, ok := strings.CutPrefix(signature, l.Prefix)
	if !ok {
		return nil, false
	}
	decode := hex.DecodeString
	if l.encoding() == encodingBase64 {
		decode = decodeBase64
	}
	mac, err := decode(text)
	return mac, err == nil && len(mac) == sha256.Size
}

// decodeBase64 reads standard base64, padded or not.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

func (l Layout) formatTime(t time.Time) string {
	switch l.timestampFormat() {
	case formatUnixMS:
		return strconv.FormatInt(t.UnixMilli(), 10)
	case formatRFC3339:
		return t.UTC().Format(time.RFC3339)
	case formatDateTime:
		return t.UTC().Format(time.DateTime)
	default:
		return strconv.FormatInt(t.Unix(), 10)
	}
}

// parseTime reads a timestamp in the layout's format. No text is in two formats.
func (l Layout) parseTime(text string) (time.Time, bool) {
	// As seconds this is the year 5138, and as milliseconds 1973.
	const firstMilli, lastMilli = 1e11, 1e14
	switch l.timestampFormat() {
	case formatRFC3339:
		t, err := time.Parse(time.RFC3339, text)
		return t, err == nil
	case formatDateTime:
		t, err := time.Parse(time.DateTime, text)
		return t, err == nil
	case formatUnixMS:
		n, err := strconv.ParseInt(text, 10, 64)
		return time.UnixMilli(n), err == nil && n >= firstMilli && n < lastMilli
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		return time.Unix(n, 0), err == nil && n >= 0 && n < firstMilli
	}
}

// withFormatOf returns the layout with the format that timestamp is in.
func (l Layout) withFormatOf(timestamp string) (Layout, bool) {
	for _, l.TimestampFormat = range TimestampFormats {
		if _, ok := l.parseTime(timestamp); ok {
			if l.TimestampFormat == formatUnix {
				l.TimestampFormat = ""
			}
			return l, true
		}
	}
	return Layout{}, false
}
