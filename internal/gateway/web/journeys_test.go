package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"terraform-provider-payhook/internal/api"
)

// The tests in this file run one at a time, since each has a browser.

// gate makes an endpoint's receiver answer 200 to one request for each value sent on the result.
func (s *site) gate(endpointID string) chan<- struct{} {
	release := make(chan struct{}, 10)
	s.receivers[endpointID].Handle(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	})
	return release
}

func TestAnOutageIsPutRightByKeyboardAlone(t *testing.T) {
	b, s := newTab(t), newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders")
	s.answer(e, http.StatusBadGateway)
	s.send(shop, "9999999999999999999", bankBody("paid", "9999999999999999999", "9223372036854775807"))
	s.pay(shop, 2)
	release := s.gate(e.ID)
	token := s.token("support", api.ScopeOperate)

	b.signIn(s.URL, string(token.Value))
	b.tabTo(".skip")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(`document.activeElement.id === "main"`)
	b.tabTo("a.name")
	b.enter("")
	b.tabTo("#resend-failed")
	release <- struct{}{}
	b.enter("")
	b.says("Queued 3 failed messages")

	// Progress comes by itself, and leaves the focus and what is typed alone.
	b.tabTo("input[name=type]")
	b.do(chromedp.KeyEvent("pa"))
	release <- struct{}{}
	release <- struct{}{}
	b.until(`document.querySelector("[role=progressbar]").ariaValueNow === "3"`)
	b.do(chromedp.KeyEvent("id"))
	equal(t, "typed", eval[string](b, `document.activeElement.value`), "paid")

	b.tabTo("#find")
	b.enter("9223372036854775807")
	b.tabTo("a.name")
	b.enter("")
	b.says(`"id": "9999999999999999999"`)
	b.tabTo("#again input")
	b.do(chromedp.KeyEvent(" "))
	b.tabTo("#resend")
	b.enter("")
	b.says("Pending")

	// A page that keeps itself current does not outlive its token.
	s.revoke(token)
	b.until(`document.getElementById("token") !== null && document.readyState === "complete"`)
}

func TestARegionThatHasTheFocusWaits(t *testing.T) {
	b, s := newTab(t), newSite(t)
	m := s.failedMessage()
	release := s.gate(m.EndpointID)
	b.signIn(s.URL+"/log/endpoints/"+m.EndpointID, s.Token)
	b.load(chromedp.Click(chromedp.ID("resend-failed")))
	b.do(chromedp.Focus(chromedp.CSS("#log a.name")))
	close(release)
	b.until(`document.querySelector("[role=progressbar]").ariaValueNow === "1"`)
	equal(t, "focus", eval[bool](b, `document.activeElement.matches("#log a.name")`), true)
	b.do(chromedp.Focus(chromedp.ID("find")))
	b.until(`document.querySelector("#log .badge").textContent !== "Pending"`)
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `"'><img src=x onerror=alert(1)><i>{{.}}`
	b, s := newTab(t), newSite(t)
	shop, bare := s.source("shop"), s.source("bare")
	s.change(shop, api.SourceChange{Description: new(markup)})
	e := s.endpoint(shop, markup, func(c *api.EndpointChange) { c.Description, c.EventTypes = new(markup), api.Set([]string{markup}) })
	s.endpoint(shop, markup+"2")
	body := strings.Replace(bankBody(markup, "1", markup), payloadText, "</code></pre><script>alert(1)</script>", 1)
	s.send(shop, "1", body)
	s.send(bare, "1", body)

	b.signIn(s.URL, string(s.token(markup, api.ScopeOperate).Value))
	typed := url.QueryEscape(markup)
	for _, path := range []string{
		"", "?name=" + typed, "endpoints/" + e.ID, "messages", "messages?q=" + typed + "&type=" + typed, "messages?status=" + typed,
		"sources?name=" + typed, "sources/" + shop.ID, "sources/" + bare.ID, "messages/" + url.PathEscape(markup), "messages/" + s.messages(e)[0].ID,
	} {
		b.open(s.URL + "/log/" + path)
		equal(t, path+": shown as text", eval[bool](b, `document.querySelector("main").innerText.includes("><img src=x onerror=alert(1)>")`), true)
		equal(t, path+": elements made", eval[int](b, `document.querySelectorAll("i, [onerror], body script").length`), 0)
	}
	b.says("</code></pre><script>alert(1)</script>")
}

func TestItWorksWithoutScripts(t *testing.T) {
	b, s := newTab(t), newSite(t)
	m := s.failedMessage()
	s.copyEndpoint(m.EndpointID, 1)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	ok(t, err)
	b.signIn(s.URL+"/log/messages/"+m.ID, s.Token)
	b.tabTo("#to")
	b.do(chromedp.KeyEvent(kb.ArrowDown))
	b.tabTo("#resend-to")
	b.enter("")
	b.says("To shop/copy 1")
	b.tabTo(".who button")
	b.enter("")
	b.open(s.URL + "/log/messages")
	b.says("Sign in")
}

// proxy serves the gateway under /payhook/ and another Host, and says nothing of what it did.
func (s *site) proxy(start func(http.Handler) *httptest.Server) string {
	target, err := url.Parse(s.URL)
	ok(s.t, err)
	server := start(http.StripPrefix("/payhook", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}))
	s.t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", proxyHost, 1) + "/payhook/"
}

func TestBehindAProxy(t *testing.T) {
	b, s := newTab(t, chromedp.IgnoreCertErrors), newSite(t)
	m := s.failedMessage()
	b.open(s.proxy(httptest.NewServer))
	b.says("over plain http")
	equal(t, "the token's field is off", eval[bool](b, `document.getElementById("token").disabled`), true)

	address := s.proxy(httptest.NewTLSServer)
	b.signIn(address+"log/messages?status=failed", s.Token)
	b.load(chromedp.Click(chromedp.CSS("a.name")))
	s.receivers[m.EndpointID].Answer(http.StatusOK)
	b.load(chromedp.Click(chromedp.ID("resend")))
	b.until(`document.querySelector("h1 .badge").textContent === "Delivered"`)
	equal(t, "address", eval[string](b, `location.href`), address+"log/messages/"+m.ID+"?did=resend")
	equal(t, "styled", eval[string](b, `getComputedStyle(document.body).marginTop`), "0px")
	equal(t, "cookies that scripts see", eval[string](b, `document.cookie`), "")
}

func TestAnotherSiteCannotPressAButton(t *testing.T) {
	b, s := newTab(t), newSite(t)
	m := s.failedMessage()
	// Another port of the same host gets the cookie sent, so only the check of the origin stands in its way.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><form method="post" action="` + s.URL + `/log/messages/` + m.ID + `/resend"><button id="go">Go</button></form>`))
	}))
	t.Cleanup(other.Close)
	b.signIn(s.URL, s.Token)
	b.open(other.URL)
	b.load(chromedp.Click(chromedp.ID("go")))
	b.says("came from another site")
	s.Settle()
	equal(t, "attempts", s.message(m.ID).Attempts, 1)
}
