package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
)

func TestADoubleSubmitActsOnceInTheTokensName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.failedMessage()
	v := s.signIn(s.token("support", api.ScopeOperate).Value)
	for i, c := range []struct{ page, button, action, quota string }{
		{"messages/" + m.ID, "/resend", "message.resend", "59 of 60"},
		{"endpoints/" + m.EndpointID, "/resend-failed", "endpoint.resend", "4 of 5"},
	} {
		form := v.get(c.page).form()
		for range 2 {
			v.post(c.page+c.button, form).follow().is(http.StatusOK).says(c.quota)
			s.Settle()
		}
		equal(t, "attempts", s.message(m.ID).Attempts, 2+i)
		log, err := s.Store().View(t.Context()).AuditLog(api.AuditQuery{})
		ok(t, err)
		equal(t, "audit", log.Items[0].Actor+", "+log.Items[0].Via+", "+log.Items[0].Action, "support, delivery log, "+c.action)
		equal(t, "entered twice", log.Items[1].Action == c.action, false)
	}
}

func TestSpentQuotaIsRefusedWithTheTimeOfItsReturn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.failedMessage()
	v := s.admin()
	for _, c := range []struct {
		page, button string
		limit        int
	}{{"endpoints/" + m.EndpointID, "resend-failed", api.BulkResendsPerHour}, {"messages/" + m.ID, "resend", api.SingleResendsPerHour}} {
		for range c.limit {
			v.post(c.page+"/"+c.button, v.get(c.page).form()).is(http.StatusSeeOther)
			s.Settle()
		}
		p := v.post(c.page+"/"+c.button, nil).is(http.StatusTooManyRequests).says("try again at", fmt.Sprintf("0 of %d", c.limit), "is possible in")
		if wait, _ := strconv.Atoi(p.header.Get("Retry-After")); wait <= 0 || wait > 3600 {
			t.Errorf("Retry-After is %d", wait)
		}
		p.omits(`id="` + c.button + `">`)
	}
	s.advance(time.Hour)
	v.get("endpoints/" + m.EndpointID).says("5 of 5 bulk and 60 of 60 single")
}

func TestResendFailedReportsItsBatch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders")
	v, path := s.admin(), "endpoints/"+e.ID
	v.post(path+"/resend-failed", nil).follow().says("nothing to resend", "5 of 5")

	s.answer(e, http.StatusInternalServerError)
	s.pay(shop, 3)
	v.post(path+"/resend-failed", nil).follow().says("Queued 3 failed messages.")
	s.Settle()
	v.get(path).says("Resend of 3", "0 delivered, 3 not delivered")
	s.answer(e, http.StatusOK)
	v.post(path+"/resend-failed", nil).is(http.StatusSeeOther)
	s.Settle()
	v.get(path).says("3 delivered", "3 of 5", "Failed now 0").omits("data-refresh")
}

func TestRetryNowSendsWhatWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders", retryAfter(5*time.Hour))
	s.answer(e, http.StatusInternalServerError)
	s.pay(shop, 1)
	s.answer(e, http.StatusOK)
	v := s.admin()
	v.post("endpoints/"+e.ID+"/retry-now", v.get("endpoints/"+e.ID).says("Retry pending now").form()).follow().says("made due")
	s.Settle()
	equal(t, "status", s.messages(e)[0].Status, api.Delivered)
}

func TestADeliveredMessageIsResentOnlyByForce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	e := s.endpoint(shop, "orders")
	s.pay(shop, 1)
	v, path := s.admin(), "messages/"+s.messages(e)[0].ID
	form := v.get(path).form()
	v.post(path+"/resend", form).is(http.StatusConflict).says("has already received", payloadText)
	form.Set("force", "on")
	v.post(path+"/resend", form).is(http.StatusSeeOther)
	s.Settle()
	equal(t, "attempts", s.messages(e)[0].Attempts, 2)
}

func TestADeletedEndpointsMessageIsResentToAnother(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shop := s.source("shop")
	old := s.endpoint(shop, "old", disabled)
	s.send(shop, "9999999999999999999", bankBody("paid", "9999999999999999999", "1"))
	s.deleteEndpoint(old)
	v, path := s.admin(), "messages/"+s.messages(old)[0].ID
	v.get("").says("1 deleted endpoint")
	equal(t, "deleted", fmt.Sprint(v.get("?deleted=true").listed("endpoints")), "["+old.ID+"]")
	v.get("endpoints/"+old.ID).says("Deleted", "Cancelled", "9999999999999999999").omits("/resend-failed")
	v.get("messages").says("shop/old deleted")
	v.get(path).says("No enabled endpoint").omits("/resend")

	heir := s.endpoint(shop, "new")
	unfit := []api.Endpoint{
		s.endpoint(shop, "off", disabled),
		s.endpoint(shop, "refunds", refundsOnly),
		s.endpoint(s.source("other"), "elsewhere"),
	}
	p := v.get(path).says("new (60 left this hour)")
	for _, e := range unfit {
		p.omits(e.ID)
		v.post(path+"/resend", url.Values{"to": {e.ID}}).is(http.StatusConflict).says(e.Name)
	}
	v.post(path+"/resend", url.Values{"to": {heir.ID}}).follow().says("To shop/new", "59 of 60")
	s.Settle()
	sent := s.messages(heir)[0]
	equal(t, "resent", string(sent.Status)+" "+sent.WebhookID, "delivered 9999999999999999999")

	s.advance(31 * 24 * time.Hour)
	s.admin().get(path).says("too old").omits("/resend")
}
