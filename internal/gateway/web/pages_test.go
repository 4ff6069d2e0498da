package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

func TestEndpointsShowTheirStateWithTroubleFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop, other := s.source("shop"), s.source("other")
	idle, healthy := s.endpoint(other, "idle"), s.endpoint(shop, "healthy")
	failing := s.endpoint(shop, "failing", func(c *api.EndpointChange) { c.URL = new(*c.URL + "?key=hunter2") })
	off := s.endpoint(shop, "off", disabled)
	s.pay(shop, 3)
	s.answer(failing, http.StatusTooManyRequests)
	s.pay(shop, 1)

	v := s.admin()
	p := v.get("").is(http.StatusOK).omits("hunter2").says("4 endpoints, 2 in need of attention", "Failing429", "Too Many Requests", "25.0% 0 1", "Disabled", "– 4 0", "Idle", "Healthy")
	p.one("svg", "aria-label", "4 attempts, 1 error in the last 24 hours")
	equal(t, "order", fmt.Sprint(p.listed("endpoints")), fmt.Sprint([]string{failing.ID, off.ID, idle.ID, healthy.ID}))
	equal(t, "by name", fmt.Sprint(v.get("?name=+SHOP/Heal").listed("endpoints")), fmt.Sprint([]string{healthy.ID}))
	equal(t, "by source", fmt.Sprint(v.get("?source="+other.ID).listed("endpoints")), fmt.Sprint([]string{idle.ID}))
	v.get("endpoints/"+failing.ID).omits("hunter2").says("Every attempt since", "5 of 5 bulk and 60 of 60 single", "Resend 1 failed")
	v.get("endpoints/" + off.ID).says("Its messages wait").omits("/resend-failed")

	s.answer(failing, http.StatusOK)
	s.pay(shop, 1)
	s.advance(25 * time.Hour)
	p = s.admin().get("").says("Needs resend")
	equal(t, "charts that are empty a day later", len(p.all("svg", "aria-label", "0 attempts, 0 errors in the last 24 hours")), 4)
}

func TestMessagesAreFilteredAndFound(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders")
	// The first two differ only past a float's precision; the last is past an int64.
	s.send(shop, "9223372036854775807", bankBody("paid", "9223372036854775807", "9223372036854775805"))
	s.advance(time.Hour)
	s.answer(e, http.StatusBadGateway)
	s.send(shop, "9223372036854775806", bankBody("refunded", "9223372036854775806", "42"))
	s.advance(time.Hour)
	s.send(shop, "9999999999999999999", bankBody("paid", "9999999999999999999", "9999999999999999998"))
	all := s.messages(e)
	c, b, a := all[0].ID, all[1].ID, all[2].ID
	between := all[1].ReceivedAt.Add(-10 * time.Minute)

	v := s.admin()
	for query, want := range map[string][]string{
		"status=&type=&since=&until=": {c, b, a},
		"status=Failed":               {c, b},
		"status=canceled":             nil,
		"type=+paid+":                 {c, a},
		"type=paid&status=failed":     {c},
		"q=9223372036854775807":       {a},
		"q=9223372036854775805":       {a},
		"q=+9999999999999999998%0A":   {c},
		"q=" + strings.ToUpper(b):     {b},
		"q=922337203685477580":        nil,

		"since=" + between.Format("2006-01-02T15:04"):                          {c, b},
		"until=" + between.Format("2006-01-02+15:04:05"):                       {a},
		"until=" + between.In(time.FixedZone("", 7*3600)).Format(time.RFC3339): {a},
	} {
		for _, list := range []string{"messages?", "messages?source=" + shop.ID + "&", "endpoints/" + e.ID + "?"} {
			equal(t, list+query, fmt.Sprint(v.get(list+query).is(http.StatusOK).listed("messages")), fmt.Sprint(want))
		}
	}
	v.get("messages").says("9223372036854775807", "9223372036854775806", "9999999999999999999", "9999999999999999998", "Bad Gateway")
	v.get("messages/"+c).says(`"id": "9999999999999999999"`, `"amount": 9999999999999999999`, "Webhook id 9999999999999999999")
	v.get("messages?q=1").says("No message matches the id 1")

	crypto := s.Source(platform.Bitsby, "store")
	invoices := s.endpoint(crypto, "invoices")
	crypto.Send()
	invoice := s.messages(invoices)[0]
	v.get("messages?q="+strings.ToUpper(invoice.Reference)).says("Paid invoice", invoice.Endpoint)
}

func TestBadInputIsExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v := s.admin()
	for query, words := range map[string]string{
		"since=yesterday": `"yesterday" is not a time`, "until=2027-02-30": "is not a time", "status=lost": `"lost" is not one of`,
		"cursor=x": "cursor", "q=%00": "is not text", "type=%ff": "is not text", "q=%zz": "not properly encoded",
	} {
		v.get("messages?" + query).is(http.StatusUnprocessableEntity).says(words)
	}
	for _, path := range []string{"endpoints/ep_1", "messages/msg_1_1", "messages/x/body", "sources/x", "?source=x", "messages?source=x", "static/x"} {
		v.get(path).is(http.StatusNotFound).says("There is no")
	}
	for _, path := range []string{"messages/x/resend", "endpoints/x/resend-failed", "endpoints/x/retry-now"} {
		v.post(path, url.Values{"to": {"x"}}).is(http.StatusNotFound).says("There is no")
	}
	for _, cursor := range []string{"-1", "x", "9223372036854775807"} {
		v.get("?cursor=" + cursor).is(http.StatusOK)
	}
}

func TestAMessageShowsItsAttemptsForThirtyDays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders", retryAfter(time.Hour))
	s.answer(e, http.StatusServiceUnavailable)
	s.pay(shop, 1)
	path := "messages/" + s.messages(e)[0].ID
	s.admin().get(path).says("Pending", "last result: 503", "next attempt in")

	s.answer(e, http.StatusNoContent)
	s.advance(2 * time.Hour)
	p := s.admin().get(path).says("Delivered").omits("last result", "next attempt")
	for _, a := range s.message(s.messages(e)[0].ID).AttemptLog {
		p.says(fmt.Sprintf("%d %s %s", a.Number, a.At.Format(time.DateTime), a.Result))
	}
	equal(t, "attempts", len(p.all("td", "class", "result")), 2)

	s.advance(32 * 24 * time.Hour)
	s.admin().get(path).says("2 attempts in all. Details are kept for 30 days", payloadText)
}

func TestBodiesOfAnyKindAreShownAndDownloadedWhole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders")
	deep := strings.Repeat("[", 9000) + strings.Repeat("]", 9000)
	for i, c := range []struct{ body, shown, form string }{
		{`{"b":1.0e-6,"a":"\u1ec1 đơn","a":5.00}`, "{\n  \"b\": 1.0e-6,\n  \"a\": \"\\u1ec1 đơn\",\n  \"a\": 5.00\n}", "indented"},
		{"\namount=5&x=</pre>\r\n", "\namount=5&x=</pre>\\r\n", "not JSON"},
		{"{\"a\":\"caf\xe9\x00\"}", `{"a":"caf\xe9\x00"}`, "not UTF-8"},
		{"\"pay \u202e001\"", `"pay \u202e001"`, "indented"},
		{deep, deep, "too large or deep"},
		{"", "", "0 bytes"},
	} {
		s.send(shop, fmt.Sprint(i+1), c.body)
		path := "messages/" + s.messages(e)[0].ID
		equal(t, "shown", textOf(s.admin().get(path).says(c.form).one("pre", "id", "body")), c.shown)
		download := s.admin().get(path + "/body")
		equal(t, "download", download.raw, c.body)
		equal(t, "type", download.header.Get("Content-Type"), "application/octet-stream")
	}
}

func TestSourcesShowTheirProblems(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	fine, bare, wrong := s.source("fine"), s.source("bare"), s.source("wrong")
	quiet := s.source("quiet")
	s.change(quiet, api.SourceChange{ExpectEventWithin: new(api.Duration(time.Hour))})
	s.endpoint(fine, "refunds", refundsOnly)
	s.pay(fine, 2)
	s.pay(bare, 30)
	s.stranger().do(http.MethodPost, wrong.IngestURL, nil).is(http.StatusUnauthorized)
	s.advance(2 * time.Hour)

	v := s.admin()
	v.get("").says("Source bare: 30 unrouted events", "wrong: 1 request refused", "quiet: no event for more than 1h").omits("fine</a>:", "More sources")
	equal(t, "order", fmt.Sprint(v.get("sources").listed("sources")), fmt.Sprint([]string{bare.ID, wrong.ID, quiet.ID, fine.ID}))
	equal(t, "by name", fmt.Sprint(v.get("sources?name=QUI").listed("sources")), fmt.Sprint([]string{quiet.ID}))
	v.get("sources/"+fine.ID).says("Healthy", "Filtered events", "paid 2")
	health, err := s.Store().View(t.Context()).SourceHealth(s.Store().Catalog.Source(store.SourceKind.Parse(wrong.ID)))
	ok(t, err)
	v.get("sources/"+wrong.ID).says(health.Refusals[0].Reason, health.Refusals[0].Detail[1:])
	first := v.get("sources/" + bare.ID)
	equal(t, "unrouted events on two pages", strings.Count(first.raw+first.next().raw, "evt_"), 30+2) // and a cursor in each
}

func TestARefusedBackfillKeyIsShownButNotTheKey(t *testing.T) {
	t.Parallel()
	vendor := bitsbytest.New(t, bitsbytest.Options{})
	vendor.Intercept(func(w http.ResponseWriter, _ *bitsbytest.Request) bool {
		bitsbytest.Fail(w, "Invalid token")
		return true
	})
	s := newSite(t, func(c *gateway.Config) { c.BitsbyAPIURL = vendor.URL })
	source := s.Source(platform.Bitsby, "store")
	s.change(source, api.SourceChange{ProjectID: new("6c1d84f7-2b90-4e35-8a7f-d3095be4c218"), APIKey: new(api.Secret("key-to-keep-quiet"))})
	v := s.admin()
	gatewaytest.Eventually(t, "the sweep to fail", func() bool { return strings.Contains(v.get("").text(), "Source store: backfill is failing") })
	v.get("sources/"+source.ID).says("Invalid token", "Last good sweep none yet").omits("key-to-keep-quiet")
}

func TestThousandsOfEndpointsComeInPages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	first := s.endpoint(shop, "orders", disabled)
	s.pay(shop, 1)
	want := append([]string{first.ID}, s.copyEndpoint(first.ID, 2000)...)

	v := s.admin()
	equal(t, "every endpoint once", slices.Equal(v.get("").says("2,001 endpoints").listed("endpoints"), want), true)
	path := "messages/" + s.messages(first)[0].ID
	equal(t, "suggestions", len(v.get(path).all("option", "", "")), 50)
	v.post(path+"/resend", url.Values{"to": {"copy 2001"}}).is(http.StatusUnprocessableEntity).says(`no endpoint named "copy 2001"`)
	v.post(path+"/resend", url.Values{"to": {""}}).is(http.StatusUnprocessableEntity)
	v.post(path+"/resend", url.Values{"to": {" Copy 1999 "}}).follow().says("To shop/copy 1999")
	v.post(path+"/resend", url.Values{"to": {"Shop/copy 1998"}}).follow().says("To shop/copy 1998")
}

func TestCountsStopAndListsGoOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders", disabled)
	shop.SendMany(1000)
	v := s.admin()
	v.get("").says("– 1,000 0")
	shop.SendMany(5)
	v.get("").says("– 1,000+ 0")
	ids := v.get("endpoints/" + e.ID + "?status=pending&type=" + platform.SampleEventType).says("Pending now 1,005").listed("messages")
	equal(t, "listed", len(ids), 1005)
	equal(t, "distinct", len(slices.Compact(slices.Sorted(slices.Values(ids)))), 1005)
}
