package platform_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"terraform-provider-payhook/internal/platform"
)

func TestIdsAreReadAsTextAndNeverRounded(t *testing.T) {
	t.Parallel()
	identify := func(id string) platform.Identity {
		return platform.Bank.Identify(http.Header{}, []byte(`{"type":"in","data":{"transaction_id":`+id+`}}`))
	}
	for _, id := range []string{`"9999999999999999999"`, `9999999999999999999`} {
		if got := identify(id); got.Reference != "9999999999999999999" || got.Fingerprint == identify(strings.Replace(id, "9", "8", 1)).Fingerprint {
			t.Errorf("%s: %+v", id, got)
		}
	}
}

func TestSamplesAreDistinctAndOfThePlatformsShape(t *testing.T) {
	t.Parallel()
	for _, p := range platform.All() {
		seen := map[string]bool{}
		for range 500 {
			id, body := p.Sample("", time.Now())
			got := p.Identify(http.Header{platform.HeaderWebhookID: {id}}, body)
			if !json.Valid(body) || got.Reference == "" || got.Fingerprint == "" || seen[got.Reference] || p.HasEventTypes && len(got.WebhookID) != 19 {
				t.Fatalf("%s: %+v from %s", p, got, body)
			}
			seen[got.Reference] = true
		}
	}
}

// at follows names through a body with the standard decoder.
func at(body []byte, path ...string) json.RawMessage {
	for _, name := range path {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(body, &object) // what is no object has no members
		body = object[name]
	}
	return body
}

func decoded(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return strings.ToLower(text)
}

// FuzzIdentify holds that any body gives an identity that can be stored, and
// that two bodies are duplicates only if the standard decoder agrees.
func FuzzIdentify(f *testing.F) {
	f.Add(`{"type":"a","data":{"transaction_id":"1"}}`, `{"type":"a","data":{"transaction_id":"1"},"data":{"transaction_id":"2"}}`)
	f.Add(`{"invoice":{"id":"a"},"payment":{"id":"\ud800"}}`, `{"invoice":{"id":"a"},"payment":{"id":"\ud801"}}`)
	f.Add(`{"invoice":{"id":"a"},"payment":{"id":"p"}}`, `{"payment":{"id":"p","x":1},"invoice":{"id":"a"}}`)
	f.Add(`{"type":"\u0000","data":{"transaction_id":"`+strings.Repeat("1", 600)+`"}}`, "{\"\xff")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, b := []byte(first), []byte(second)
		for _, p := range platform.All() {
			x, y := p.Identify(http.Header{platform.HeaderWebhookID: {second}}, a), p.Identify(http.Header{}, b)
			for _, field := range []string{x.WebhookID, x.Type, x.Reference, x.Fingerprint} {
				if len(field) > 520 || !utf8.ValidString(field) || strings.ContainsFunc(field, unicode.IsControl) {
					t.Errorf("%s: %q gives %q", p, a, field)
				}
			}
			if x.Fingerprint == "" || x.Fingerprint != y.Fingerprint || x.Reference != y.Reference || !json.Valid(a) || !json.Valid(b) {
				continue
			}
			same := bytes.Equal(at(a, "type"), at(b, "type")) && bytes.Equal(at(a, "data"), at(b, "data"))
			if p == platform.Bitsby {
				same = decoded(at(a, "invoice", "id")) == decoded(at(b, "invoice", "id")) && decoded(at(a, "payment", "id")) == decoded(at(b, "payment", "id"))
			}
			if !same {
				t.Errorf("%s takes %s for a duplicate of %s", p, a, b)
			}
		}
	})
}
