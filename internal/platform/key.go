package platform

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode"
	"unique"
)

const redacted = "[redacted]"

// Key is a signing secret. It is comparable, and prints as redacted in fmt,
// slog and JSON. The zero Key is empty and verifies nothing.
type Key struct {
	// Handles compare by value but print as addresses, so the secret stays
	// hidden even in an unexported field, where fmt cannot call Format.
	text, raw unique.Handle[string]
}

func makeKey(text, raw string) Key { return Key{unique.Make(text), unique.Make(raw)} }

// ParseKey reads a secret as a user pasted or saved it. Its errors never quote it.
func (p *Platform) ParseKey(text string) (Key, error) {
	const byteOrderMark = '\ufeff'
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark })
	if text == "" {
		return Key{}, errors.New("the secret is empty: copy it from the platform's dashboard")
	}
	return p.parseKey(text)
}

// NewKey generates a secret of 256 random bits.
func (p *Platform) NewKey() Key {
	key, err := p.parseKey(p.newKey(randomBytes(32)))
	if err != nil {
		panic(fmt.Sprintf("platform %s refuses its own secret: %v", p.Name, err))
	}
	return key
}

// IsZero reports whether k holds no secret.
func (k Key) IsZero() bool { return k == Key{} }

// Text is the secret as a receiver holds it.
func (k Key) Text() string {
	if k.IsZero() {
		return ""
	}
	return k.text.Value()
}

// Bytes is the HMAC key.
func (k Key) Bytes() []byte {
	if k.IsZero() {
		return nil
	}
	return []byte(k.raw.Value())
}

// Equal compares the HMAC keys in constant time.
func (k Key) Equal(other Key) bool { return subtle.ConstantTimeCompare(k.Bytes(), other.Bytes()) == 1 }

// String hides the secret; [Key.Text] gives it.
func (Key) String() string { return redacted }

// Format implements fmt.Formatter.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue implements slog.LogValuer.
func (Key) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText hides the secret from JSON and other encodings.
func (Key) MarshalText() ([]byte, error) { return []byte(redacted), nil }

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // documented never to fail
	return b
}
