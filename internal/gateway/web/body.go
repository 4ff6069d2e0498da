package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Indenting multiplies a body's size by its depth, so one past either limit is shown as it came.
const (
	maxIndentDepth = 16
	maxIndentBytes = 64 << 10
)

// body is a payload made fit to read. No value in it is decoded, so every
// number and escape stays as the platform wrote it.
type body struct {
	Size int
	// Form says what was done to it.
	Form  string
	Spans []span
}

// span is a run of text. Class is empty, "key" or "escape".
type span struct{ Class, Text string }

func newBody(raw []byte) *body {
	b := &body{Size: len(raw)}
	var indented bytes.Buffer
	switch {
	case !utf8.Valid(raw):
		b.Form = "not UTF-8"
	case !json.Valid(raw):
		b.Form = "not JSON"
	case len(raw) > maxIndentBytes || depth(raw) > maxIndentDepth || json.Indent(&indented, bytes.TrimSpace(raw), "", "  ") != nil:
		b.Form = "too large or deep to indent"
	default:
		b.Form = "indented here"
		b.addIndented(indented.String())
		return b
	}
	b.add("", string(raw))
	return b
}

// depth is how deeply valid JSON nests.
func depth(text []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for level := 0; ; {
		token, err := decoder.Token()
		switch {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			level++
			deepest = max(deepest, level)
		case token == json.Delim('}') || token == json.Delim(']'):
			level--
		}
	}
}

// addIndented adds the output of json.Indent, in which only a member's name is both first on its line and before a colon.
func (b *body) addIndented(text string) {
	for line := range strings.Lines(text) {
		name := memberName.FindString(line)
		b.add("key", name)
		b.add("", line[len(name):])
	}
}

var memberName = regexp.MustCompile(`^ *"(?:[^"\\]|\\.)*":`)

// add spells out what a browser would drop, replace or obey: bytes that are
// not UTF-8, control characters, and invisible ones that reorder text.
func (b *body) add(class, text string) {
	for text != "" {
		plain := leading(text, false)
		hidden := leading(text[len(plain):], true)
		if plain != "" {
			b.Spans = append(b.Spans, span{class, plain})
		}
		if hidden != "" {
			quoted := strconv.QuoteToASCII(hidden)
			b.Spans = append(b.Spans, span{"escape", quoted[1 : len(quoted)-1]})
		}
		text = text[len(plain)+len(hidden):]
	}
}

// leading is the start of text in which every character is hidden, or none is.
func leading(text string, hidden bool) string {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		invalid := r == utf8.RuneError && size == 1
		if (invalid || r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)) != hidden {
			return text[:i]
		}
		i += size
	}
	return text
}

func (h *Handler) downloadBody(v *visit) error {
	view := h.store.View(v.Context())
	m, err := view.Message(v.PathValue("id"))
	if err != nil {
		return err
	}
	_, raw, err := view.EventBody(m.Key.EventID)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.json"`, m.ID))
	_, _ = v.w.Write(raw)
	return nil
}
