package web_test

import (
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save a picture of each page")

// shopDay plays a day at a made-up shop whose order handler was down for a
// while, and returns its pages by name. A bulk resend is under way.
func shopDay(s *site) map[string]string {
	shop, store, popup := s.source("shop"), s.Source(platform.Bitsby, "store"), s.source("pop-up")
	add := func(source *gatewaytest.Source, name, host string, options ...func(*api.EndpointChange)) api.Endpoint {
		r := s.ReceiverAt(host)
		e := source.Endpoint(name, r.URL, options...)
		s.receivers[e.ID] = r
		return e
	}
	orders := add(shop, "orders", "pay.example.com", retryAfter(5*time.Second), func(c *api.EndpointChange) { c.Description = new("Marks orders as paid") })
	ledger := add(shop, "ledger", "books.example.com", func(c *api.EndpointChange) { c.ReuseConnections = new(true) })
	add(store, "invoices", "crypto.example.com")
	add(store, "staging", "staging.example.com", disabled)
	// Its name and URL are as long as real ones get, and must wrap.
	long := add(popup, strings.Repeat("warehouse", 10), strings.Repeat("eu-west", 8)+".example.com", refundsOnly)
	popup.Send()
	for hour, n := range []int{9, 11, 8, 6, 4, 2, 1, 1, 2, 4, 7, 10, 13, 15, 12, 14, 17, 19, 16, 13, 12, 7, 10} {
		if s.Advance(time.Hour); hour == 21 {
			s.answer(orders, http.StatusBadGateway)
		}
		shop.SendMany(n)
		store.SendMany(n / 4)
		s.Settle()
		s.advance(6 * time.Second)
	}
	s.Advance(time.Hour)
	s.answer(ledger, http.StatusTooManyRequests)
	for i := range 5 {
		if s.Advance(time.Duration(47+i*i*9) * time.Second); i == 3 {
			s.answer(orders, http.StatusOK)
		}
		shop.Send()
		s.Settle()
		s.advance(6 * time.Second)
	}
	s.stranger().do(http.MethodPost, store.IngestURL, nil).is(http.StatusUnauthorized)
	s.Settle()
	s.answer(orders, http.StatusServiceUnavailable)
	s.admin().post("endpoints/"+orders.ID+"/resend-failed", nil).is(http.StatusSeeOther)
	for sent := range 12 {
		gatewaytest.Eventually(s.t, "the resend's next message", func() bool {
			s.Advance(s.Config.ResendPace / 4)
			s.change(shop, api.SourceChange{}) // wakes the gateway, which does not see its clock jump
			return s.Health(orders.ID).Pending < 20-sent
		})
		s.answer(orders, http.StatusOK)
	}
	return map[string]string{
		"endpoints": "", "endpoint": "endpoints/" + orders.ID, "long": "endpoints/" + long.ID, "messages": "messages",
		"message": "messages/" + s.messages(ledger)[0].ID, "sources": "sources", "source": "sources/" + store.ID,
		"sign-in": "sign-in", "missing": "messages/msg_1_1",
	}
}

// flaws lists what spills out of the screen or its card, controls without a
// name, and text whose contrast is below the 4.5 of WCAG's level AA.
const flaws = `(() => {
	const found = [];
	const luminance = color => color.match(/[\d.]+/g).slice(0, 3).map(c => c / 255)
		.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const background = e => {
		const color = getComputedStyle(e).backgroundColor;
		return color === "rgba(0, 0, 0, 0)" ? background(e.parentElement) : color;
	};
	for (const e of [document.documentElement, ...document.querySelectorAll(".card")]) {
		if (e.scrollWidth > e.clientWidth) found.push("too wide: " + e.className);
	}
	for (const e of document.querySelectorAll("input:not([type=hidden]), select")) {
		if (!e.labels.length && !e.ariaLabel) found.push("no label: " + e.name);
	}
	for (const e of document.querySelectorAll("body :not(svg *)")) {
		if (![...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
		const ratio = luminance(getComputedStyle(e).color) / luminance(background(e));
		if (Math.max(ratio, 1 / ratio) < 4.5) found.push("faint: " + e.textContent);
	}
	return found.join("\n");
})()`

func TestEveryPageFitsAndIsLegible(t *testing.T) {
	b, s := newTab(t), newSite(t, func(c *gateway.Config) { c.ResendPace = time.Second })
	b.open(s.URL)
	pages := shopDay(s)
	b.signIn(s.URL, string(s.token("support", api.ScopeOperate).Value))
	backgrounds := map[string]bool{}
	for _, name := range []string{"endpoint", "endpoints", "long", "messages", "message", "sources", "source", "sign-in", "missing"} {
		b.open(s.URL + "/log/" + pages[name])
		for _, screen := range []struct {
			name, scheme  string
			width, height int64
		}{{"desktop", "light", 1280, 872}, {"dark", "dark", 1280, 872}, {"tablet", "light", 1000, 1000}, {"phone", "light", 375, 1500}, {"small", "dark", 320, 1500}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
			})
			ok(t, err)
			b.do(chromedp.EmulateViewport(screen.width, screen.height, chromedp.EmulateScale(2)))
			equal(t, name+" on "+screen.name, eval[string](b, flaws), "")
			backgrounds[eval[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
			if *screenshots != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
				ok(t, err)
				ok(t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.name+".png"), picture, 0o644))
			}
		}
	}
	equal(t, "colour schemes", len(backgrounds), 2)
}
