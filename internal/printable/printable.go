// Package printable makes other people's text safe to show in a terminal or a
// log: it cannot move the cursor, set colours, forge a line or reorder its neighbours.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line writes control characters, line breaks, bidirectional controls and
// invalid UTF-8 as Go escapes, such as \n, \x1b and \u202e. All else is kept.
func Line(text string) string { return escape(text, "") }

// Lines is [Line] for text that may span lines: it keeps \n and \t.
func Lines(text string) string { return escape(text, "\n\t") }

// JSON is [Lines] for encoded JSON, which afterwards decodes to the same value.
// Encoders escape only the ASCII controls; this escapes the rest.
func JSON(encoded []byte) []byte {
	if !strings.ContainsFunc(string(encoded), hiddenFromJSON) {
		return encoded
	}
	var out []byte
	for _, r := range string(encoded) {
		if hiddenFromJSON(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func hiddenFromJSON(r rune) bool { return r > '~' && isControl(r) }

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text, keep string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if invalid := r == utf8.RuneError && size == 1; invalid || isControl(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
