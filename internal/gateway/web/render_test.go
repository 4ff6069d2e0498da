package web

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"terraform-provider-payhook/internal/gateway/store"
)

// restore undoes the escapes of a body's spans.
func restore(t *rapid.T, b *body) []byte {
	var raw []byte
	for _, s := range b.Spans {
		text := s.Text
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r\x1b\u202e") {
			t.Fatalf("%q is not fit to show", text)
		}
		if s.Class == "escape" {
			var err error
			if text, err = strconv.Unquote(`"` + text + `"`); err != nil {
				t.Fatal(err)
			}
		}
		raw = append(raw, text...)
	}
	return raw
}

func TestShowingABodyChangesNothingButWhiteSpaceInJSON(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"{", "}", "[", "]", ":", ",", `"`, `\`, `"a"`, `"\":"`, "1.0e-6", "9999999999999999999", " ", "\n", "\r", "\x00", "\xff", "đ", "\u202e", "\ufffd"})
	rapid.Check(t, func(t *rapid.T) {
		raw := []byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		if rapid.Bool().Draw(t, "as JSON") {
			raw, _ = json.Marshal(map[string][]string{string(raw): {string(raw)}})
		}
		got := restore(t, newBody(raw))
		if json.Valid(raw) && utf8.Valid(raw) {
			raw, got = compact(t, raw), compact(t, got)
		}
		if !bytes.Equal(got, raw) {
			t.Fatalf("got %q, want %q", got, raw)
		}
	})
}

func compact(t *rapid.T, text []byte) []byte {
	var out bytes.Buffer
	if err := json.Compact(&out, text); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestBarsFitTheChartAndHideNoError(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		peak := rapid.IntRange(1, 50_000_000).Draw(t, "peak")
		hour := store.Hour{Attempts: rapid.IntRange(1, peak).Draw(t, "attempts")}
		hour.Errors = rapid.IntRange(0, hour.Attempts).Draw(t, "errors")
		foot, top := barHeights(hour, peak)
		if top > chartHeight || (foot > 0) != (hour.Errors > 0) || (top > foot) != (hour.Errors < hour.Attempts) {
			t.Fatalf("errors end at %d and successes at %d", foot, top)
		}
	})
}

func TestWords(t *testing.T) {
	t.Parallel()
	now := time.Now()
	for _, c := range [][2]string{
		{percent(0, 0), "–"},
		{percent(1, 1_000_000), "<0.1%"},
		{percent(999_999, 1_000_000), "99.9%"},
		{percent(1, 3), "33.3%"},
		{relative(now.Add(-90*time.Minute), now), "90 min ago"},
		{relative(now.Add(5*time.Hour), now), "in 5 h"},
		{relative(now.Add(-72*time.Hour), now), "3 days ago"},
		{count{1001, 1000}.of("event"), "1,000+ events"},
		{sentence("there is no page"), "There is no page."},
		{sentence("shop/orders is disabled"), "shop/orders is disabled."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
