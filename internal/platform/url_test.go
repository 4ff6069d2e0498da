package platform_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/platform"
)

func TestEachBadURLNamesItsOwnRule(t *testing.T) {
	t.Parallel()
	for raw, rule := range map[string]string{
		"":                        "empty",
		"pay.example.com/x":       "no scheme",
		"http://pay.example.com":  "only over https",
		"https://203.0.113.9/x":   "IP address",
		"https://[2001:db8::1]/x": "IP address",
		"https://２０３．０．１１３．９/":              "IP address",
		"https://pay.example.com/x ":        "ends with white space", //nolint:gocritic // The space is the fault.
		"https://pay.example.com/x\n":       "ends with white space",
		"https://pay.example.com/a\u200bb":  "invisible",
		"https://LocalHost./":               "localhost",
		"https://shop.localhost/":           "localhost",
		"https://intranet/":                 "one label",
		"https://pay..example.com/":         "not a valid domain name",
		"https://me:hush@pay.example.com/":  "user info",
		"https://pay.example.com/x?hush#a":  "fragment",
		"https://pay.example.com/100%?hush": "escape",
		"https:///x":                        "no host",
		"https://pay.example.com/" + strings.Repeat("x", platform.MaxURLBytes): "shorten",
	} {
		for _, p := range platform.All() {
			if got := p.URLProblems(raw); len(got) != 1 || !strings.Contains(got[0], rule) || strings.Contains(got[0], "hush") {
				t.Errorf("%s, %.60q: got %q, want one problem with %q", p, raw, got, rule)
			}
		}
	}
}

func TestGoodURLsPassHoweverTheyAreSpelt(t *testing.T) {
	t.Parallel()
	for _, raw := range []string{
		"https://pay.example.com", "HTTPS://Pay.Example.COM:443/Hooks?a=1&b=%20", "https://pay.example.com.:8443/", "https://cửahàng.vn/đơn",
		"https://xn--bcher-kva.example/", "https://r3---sn.my_shop.example.com/", "https://1.2.3.example.com/", "https://pay.example.com/@shop",
	} {
		for _, p := range platform.All() {
			if got := p.URLProblems(raw); len(got) != 0 {
				t.Errorf("%s, %q: %q", p, raw, got)
			}
		}
	}
}

func TestOnlyTheBankPlatformLimitsPorts(t *testing.T) {
	t.Parallel()
	const raw = "https://pay.example.com:8080/x"
	if got := platform.Bank.URLProblems(raw); len(got) != 1 || !strings.Contains(got[0], "443 or 8443") {
		t.Errorf("bank: %q", got)
	}
	if got := platform.Bitsby.URLProblems(raw); len(got) != 0 {
		t.Errorf("bitsby: %q", got)
	}
	if got := platform.Bitsby.URLProblems("https://pay.example.com:65536/"); len(got) != 1 {
		t.Errorf("a port out of range: %q", got)
	}
}

func TestNoSpellingOfAnAddressPasses(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		// One to four parts, each in any base; the last holds the bytes that are left.
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			value := random.Uint32() >> 24
			if i == len(parts)-1 {
				value = random.Uint32() >> (8 * i)
			}
			parts[i] = fmt.Sprintf([]string{"%d", "0x%x", "0X%X", "0%o"}[random.IntN(4)], value)
		}
		raw := "https://" + strings.Join(parts, ".") + []string{"", ".", ":443", ".:8443/x"}[random.IntN(4)]
		if got := platform.Bank.URLProblems(raw); len(got) != 1 || !strings.Contains(got[0], "IP address") {
			t.Fatalf("%q: %q", raw, got)
		}
	}
}

// FuzzURLRules holds that what passes is, to the library that will dial it, https to a name.
func FuzzURLRules(f *testing.F) {
	for _, seed := range []string{"https://pay.example.com:8443/a?b", "https://a@b#c", "https://[::1%25x]", "https://0x7f.1", `https://a.b\@c.d`, "https://a.b:/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if shown := platform.RedactURL(raw); strings.ContainsAny(shown, "?#\n\x1b") {
			t.Errorf("%q is shown as %q", raw, shown)
		}
		if len(platform.Bank.URLProblems(raw)) > 0 {
			return
		}
		u, err := url.Parse(raw)
		if err != nil {
			t.Fatalf("%q passes, but: %v", raw, err)
		}
		host, hostErr := platform.ASCIIHost(u.Hostname())
		_, notAddress := netip.ParseAddr(host)
		port := strings.TrimLeft(u.Port(), "0")
		if hostErr != nil || notAddress == nil || !strings.Contains(host, ".") || u.Scheme != "https" || u.User != nil || u.Fragment != "" ||
			u.Port() != "" && port != "443" && port != "8443" {
			t.Errorf("%q passes, and reads as %#v", raw, u)
		}
	})
}
