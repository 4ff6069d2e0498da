package platform_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"terraform-provider-payhook/internal/platform"
)

func keys(list ...platform.Key) []platform.Key { return list }

func TestBankSignaturesAgreeWithTheOfficialLibrary(t *testing.T) {
	t.Parallel()
	random, now := rand.NewChaCha8([32]byte{}), time.Now()
	for i := range 200 {
		raw, body := make([]byte, 24+i%41), make([]byte, i*7)
		_, _ = random.Read(raw)
		_, _ = random.Read(body)
		key, err := platform.Bank.ParseKey(base64.RawStdEncoding.EncodeToString(raw))
		if err != nil {
			t.Fatal(err)
		}
		official, err := standardwebhooks.NewWebhook(key.Text())
		if err != nil {
			t.Fatal(err)
		}
		header := http.Header{}
		platform.Bank.Sign(header, keys(platform.Bank.NewKey(), key), platform.Layout{}, "42", body, now)
		if err := official.Verify(body, header); err != nil {
			t.Fatalf("the library refuses ours: %v", err)
		}
		signature, _ := official.Sign("42", now, body)
		header.Set(platform.HeaderWebhookSignature, "v1a,other "+signature)
		if refusal := platform.Bank.Verify(header, body, keys(key), platform.Layout{}, now); refusal != nil {
			t.Fatalf("we refuse the library's: %+v", refusal)
		}
		if platform.Bank.Verify(header, []byte(string(body)+" "), keys(key), platform.Layout{}, now) == nil {
			t.Fatal("a changed body passes")
		}
	}
}

func TestABadBankSecretIsRefusedWithoutBeingQuoted(t *testing.T) {
	t.Parallel()
	good := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	for text, fault := range map[string]string{
		"v1," + good: `starts with "v1,"`, "whsec_" + good[:20]: "too short", "whsec_" + good[:40] + "!": "not base64",
		"whsec_" + strings.Repeat(good[:40], 3): "too long", "\t \n": "empty", "whsec_": "too short",
	} {
		if _, err := platform.Bank.ParseKey(text); err == nil || !strings.Contains(err.Error(), fault) || strings.Contains(err.Error(), good[:8]) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, text := range []string{"whsec_" + good + "\n", "\ufeffWHSEC_" + good + "\r\n", good} {
		if key, err := platform.Bank.ParseKey(text); err != nil || key.Text() != "whsec_"+good {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAKeyNeverPrints(t *testing.T) {
	t.Parallel()
	key := platform.Bitsby.NewKey()
	holder := struct{ Key, hidden platform.Key }{key, key}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %x", holder, holder, holder, key, key)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("key", "key", key, "holder", holder)
	if err := json.NewEncoder(&out).Encode(holder); err != nil || strings.Contains(out.String(), key.Text()) {
		t.Error(err, out.String())
	}
}

func TestALayoutSignsWhatItSays(t *testing.T) {
	t.Parallel()
	key, _ := platform.Bitsby.ParseKey("secret")
	// A body that looks like a field stays a body.
	header, body := http.Header{}, []byte("{timestamp}")
	layout := platform.Layout{Content: "v0:{timestamp}:{body}", Encoding: "HEX", Prefix: "v0=", TimestampFormat: "unix_ms"}
	platform.Bitsby.Sign(header, keys(key), layout, "", body, time.UnixMilli(1798761600123))
	mac := hmac.New(sha256.New, []byte("secret"))
	mac.Write([]byte("v0:1798761600123:{timestamp}"))
	if got, want := header.Get("X-Timestamp")+" "+header.Get("X-Signature"), "1798761600123 v0="+hex.EncodeToString(mac.Sum(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestABadLayoutNamesItsFault(t *testing.T) {
	t.Parallel()
	for layout, fault := range map[platform.Layout]string{
		{Content: "{timestamp}", Encoding: "hex"}:                       "must hold {body}",
		{Content: "{Timestamp}.{body}", Encoding: "hex"}:                "stands for nothing",
		{Content: "{body}", Encoding: "base32"}:                         "hex or base64",
		{Content: "{body}", Encoding: "hex", Prefix: "a\r\nb: "}:        "prefix",
		{Content: "{body}", Encoding: "hex", TimestampFormat: "rfc822"}: "timestamp_format",
	} {
		if err := layout.Check(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%+v: %v", layout, err)
		}
	}
}

func TestEveryCommonLayoutIsDiagnosed(t *testing.T) {
	t.Parallel()
	random, key, body, now := rand.New(rand.NewPCG(2, 2)), platform.Bitsby.NewKey(), []byte(`{"invoice":{}}`), time.Now()
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		header, layout := http.Header{}, platform.Layout{
			Content:  pick("{timestamp}.{body}", "{timestamp}{body}", "{body}", "{body}{timestamp}", "{timestamp}\n{body}"),
			Encoding: pick(platform.Encodings...), Prefix: pick("", "sha256=", "v1,"), TimestampFormat: pick("", "unix_ms", "rfc3339", "datetime"),
		}
		platform.Bitsby.Sign(header, keys(key), layout, "", body, now)
		if got, ok := platform.Bitsby.Diagnose(header, body, keys(platform.Bitsby.NewKey(), key)); !ok || got != layout {
			t.Fatalf("%s was diagnosed as %s", layout, got)
		}
		if got, ok := platform.Bitsby.Diagnose(header, body, keys(platform.Bitsby.NewKey())); ok {
			t.Fatalf("another key matches %s", got)
		}
	}
}

// FuzzLayout holds that any layout that passes its check signs the whole body, in a header that can be sent.
func FuzzLayout(f *testing.F) {
	f.Add("{timestamp}.{body}", "hex", "", "", []byte("{}"))
	f.Add("{{body}}{timestamp}", " Base64", "t= ", "DATETIME", []byte("{body}"))
	key, now := platform.Bitsby.NewKey(), time.Now()
	f.Fuzz(func(t *testing.T, content, encoding, prefix, format string, body []byte) {
		header, layout := http.Header{}, platform.Layout{Content: content, Encoding: encoding, Prefix: prefix, TimestampFormat: format}
		if layout.Check() != nil {
			return
		}
		platform.Bitsby.Sign(header, keys(key), layout, "", body, now)
		if value := header.Get(platform.HeaderSignature); strings.TrimSpace(value) != value || strings.ContainsAny(value, "\r\n\x00") {
			t.Errorf("%+v gives the header %q", layout, value)
		}
		if refusal := platform.Bitsby.Verify(header, body, keys(key), layout, now); refusal != nil {
			t.Errorf("%+v refuses its own signature: %+v", layout, refusal)
		}
		if platform.Bitsby.Verify(header, append(body, 0), keys(key), layout, now) == nil {
			t.Errorf("%+v passes a changed body", layout)
		}
	})
}

func TestRetryWaitsStayWithinTheirBounds(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		p := platform.All()[random.IntN(2)]
		wait, asked, draw := p.Schedule[random.IntN(len(p.Schedule))], time.Duration(random.Int64N(int64(30*time.Hour))), random.Float64()
		plain, spread := p.RetryWait(wait, 0, draw), time.Duration(0)
		if p == platform.Bank && wait >= 5*time.Minute {
			spread = wait / 5
		}
		if got := p.RetryWait(wait, asked, draw); (plain-wait).Abs() > spread || got != max(plain, min(asked, plain+time.Hour)) {
			t.Fatalf("%s, %v, asked %v: %v, and %v unasked", p, wait, asked, got, plain)
		}
	}
}
