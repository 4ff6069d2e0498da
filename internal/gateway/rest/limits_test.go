package rest

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzNesting holds nesting to what the standard decoder sees.
func FuzzNesting(f *testing.F) {
	for _, seed := range []string{`{}`, `[[1],[[2]]]`, `{"a":"[[[\"{"}`, `["\\",[]]`, `"\`, `]]][`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := nesting(text)
		if !json.Valid(text) {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		depth, want := 0, 0
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
				want = max(want, depth)
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
		}
		if got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	})
}
