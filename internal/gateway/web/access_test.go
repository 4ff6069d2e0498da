package web_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/gateway/web"
)

// access is the scope that each route needs, if any, and its status for one who has it.
var access = map[string]struct {
	need   api.Scope
	status int
}{
	"GET ":                              {"", http.StatusNotFound},
	"GET static/{name}":                 {"", http.StatusOK},
	"GET sign-in":                       {"", http.StatusOK},
	"POST sign-in":                      {"", http.StatusUnauthorized},
	"POST sign-out":                     {"", http.StatusSeeOther},
	"GET {$}":                           {api.ScopeRead, http.StatusOK},
	"GET endpoints/{id}":                {api.ScopeRead, http.StatusOK},
	"GET messages":                      {api.ScopeRead, http.StatusOK},
	"GET messages/{id}":                 {api.ScopeRead, http.StatusOK},
	"GET sources":                       {api.ScopeRead, http.StatusOK},
	"GET sources/{id}":                  {api.ScopeRead, http.StatusOK},
	"GET messages/{id}/body":            {api.ScopeOperate, http.StatusOK},
	"POST messages/{id}/resend":         {api.ScopeOperate, http.StatusSeeOther},
	"POST endpoints/{id}/resend-failed": {api.ScopeOperate, http.StatusSeeOther},
	"POST endpoints/{id}/retry-now":     {api.ScopeOperate, http.StatusSeeOther},
}

// visitAll calls every route once, about a message that has failed.
func visitAll(s *site, v visitor, m api.Message, check func(route string, p *page)) {
	fill := strings.NewReplacer("{$}", "", "{name}", "style.css",
		"endpoints/{id}", "endpoints/"+m.EndpointID, "messages/{id}", "messages/"+m.ID, "sources/{id}", "sources/"+m.SourceID)
	for _, route := range web.Routes() {
		method, path, _ := strings.Cut(route, " ")
		if path == "" {
			path = "no/such/page"
		}
		check(route, v.do(method, v.base+fill.Replace(path), nil))
		s.Settle()
	}
}

func TestEveryRouteAgainstEveryScope(t *testing.T) {
	t.Parallel()
	equal(t, "routes", fmt.Sprint(slices.Sorted(slices.Values(web.Routes()))), fmt.Sprint(slices.Sorted(maps.Keys(access))))
	for _, scope := range []api.Scope{"", api.ScopeRead, api.ScopeOperate, api.ScopeAdmin} {
		t.Run("scope="+string(scope), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			m, v := s.failedMessage(), s.stranger()
			if scope != "" {
				v = s.signIn(s.token("someone", scope).Value)
			}
			secret, operates := s.Secret(m.EndpointID), scope == api.ScopeOperate || scope == api.ScopeAdmin
			visitAll(s, v, m, func(route string, p *page) {
				want := access[route]
				switch {
				case want.need != "" && scope == "":
					equal(t, route, p.location().Path, "/log/sign-in")
				case want.need == api.ScopeOperate && !operates:
					p.is(http.StatusForbidden).says("operate scope")
				case p.is(want.status).status == http.StatusSeeOther && want.need != "":
					p.follow().is(http.StatusOK).one("p", "role", "status")
				}
				if p.omits(secret); !operates {
					p.omits(payloadText, "/resend", "/retry-now", "Download")
				}
			})
			equal(t, "the message was sent again", s.message(m.ID).Attempts > 1, operates)
		})
	}
}

func TestEveryReplyCarriesTheProtections(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	visitAll(s, s.admin(), s.failedMessage(), func(route string, p *page) {
		policy := p.header.Get("Content-Security-Policy")
		for _, directive := range []string{"default-src 'none'", "frame-ancestors 'none'", "form-action 'self'", "script-src 'self';"} {
			equal(t, route+": "+directive, strings.Contains(policy, directive), true)
		}
		equal(t, route+": unsafe", strings.Contains(policy, "unsafe"), false)
		equal(t, route+": sniffing", p.header.Get("X-Content-Type-Options"), "nosniff")
		equal(t, route+": caching", p.header.Get("Cache-Control"), "no-store")
	})
}

func TestFormsFromAnotherOriginAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.failedMessage()
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
		visitAll(s, s.admin().with(header[0], header[1]), m, func(route string, p *page) {
			if strings.HasPrefix(route, http.MethodPost) {
				p.is(http.StatusForbidden).says("another site")
			} else {
				p.is(access[route].status)
			}
		})
	}
	equal(t, "attempts", s.message(m.ID).Attempts, 1)
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := string(s.token("support", api.ScopeRead).Value)
	try := func(token string) *page { return s.stranger().post("sign-in", url.Values{"token": {token}}) }

	for token, status := range map[string]int{
		"": http.StatusUnauthorized, token + "x": http.StatusUnauthorized, manage.TokenHash(api.Secret(token)): http.StatusUnauthorized,
		string(s.token("shop", api.ScopePublish).Value): http.StatusForbidden, strings.Repeat("x", 20_000): http.StatusRequestEntityTooLarge,
	} {
		equal(t, "cookie", try(token).is(status).omits("phk_").header.Get("Set-Cookie"), "")
	}
	s.stranger().post("sign-in?token="+token, nil).is(http.StatusUnauthorized)

	cookie := try(" " + token + "\r\n").cookie()
	equal(t, "HttpOnly", cookie.HttpOnly, true)
	equal(t, "SameSite", cookie.SameSite, http.SameSiteLaxMode)
	equal(t, "holds the token", strings.Contains(cookie.Value, token) || strings.Contains(cookie.Value, manage.TokenHash(api.Secret(token))), false)
	s.stranger().with("Authorization", "Bearer "+cookie.Value).do(http.MethodGet, s.URL+"/v1/info", nil).is(http.StatusUnauthorized)

	v := s.signIn(api.Secret(token))
	v.get("").is(http.StatusOK).says("support · read only")
	v.do(http.MethodGet, s.URL+"/v1/info", nil).is(http.StatusUnauthorized)
	equal(t, "sign-out's Max-Age", v.post("sign-out", nil).cookie().MaxAge, -1)
}

func TestSignInLeadsBackButNeverAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	after := func(next string) string {
		return s.stranger().post("sign-in", url.Values{"token": {s.Token}, "next": {next}}).location().String()
	}
	form := s.stranger().get("messages?status=failed&type=a+b").follow().is(http.StatusOK)
	equal(t, "back", after(attribute(form.one("input", "name", "next"), "value")), s.URL+"/log/messages?status=failed&type=a+b")
	for _, next := range []string{"", "https://other.example/", "//other.example", ".///other.example", `./\other.example`, "./../v1/info", "./%2e%2e/v1", "./?\r\nX: y"} {
		equal(t, next, after(next), s.URL+"/log/")
	}
}

func TestTheCookieSuitsTheWayIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	from := func(name, value string) *page {
		return s.stranger().with("Sec-Fetch-Site", "same-origin").with(name, value).post("sign-in", url.Values{"token": {s.Token}})
	}
	for origin, secure := range map[string]bool{"https://hooks.example.com": true, "http://localhost:8470": false, "http://127.0.0.1:8470": false, "http://[::1]:8470": false} {
		equal(t, origin, from("Origin", origin).cookie().Secure, secure)
	}
	equal(t, "by the proxy's word", from("X-Forwarded-Proto", "https").cookie().Secure, true)
	for _, origin := range []string{"http://hooks.example.com", "http://192.0.2.1:8470", "http://notlocalhost"} {
		equal(t, origin, from("Origin", origin).is(http.StatusForbidden).says("over https").header.Get("Set-Cookie"), "")
	}
}

func TestASessionEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := s.token("support", api.ScopeOperate)
	admin, support := s.admin(), s.signIn(token.Value)

	name, value, _ := strings.Cut(admin.header.Get("Cookie"), "=")
	_, foreign, _ := strings.Cut(newSite(t).admin().header.Get("Cookie"), "=")
	for _, value := range []string{"", "x", value[1:], value[:len(value)-4], strings.ToLower(value), foreign} {
		admin.with("Cookie", name+"="+value).get("").is(http.StatusSeeOther)
	}

	s.advance(11 * time.Hour)
	support.get("").is(http.StatusOK)
	s.revoke(token)
	s.token("support", api.ScopeOperate)
	support.get("").is(http.StatusSeeOther)

	admin.get("").is(http.StatusOK)
	s.advance(time.Hour)
	admin.get("").is(http.StatusSeeOther)
}

func TestASessionHoldsOnEveryReplica(t *testing.T) {
	t.Parallel()
	url := storetest.Postgres(t)
	first := newSite(t, func(c *gateway.Config) { c.DatabaseURL = url })
	second := first.replica()
	token, m := first.token("support", api.ScopeOperate), first.failedMessage()
	v := first.signIn(token.Value)
	form := v.get("messages/" + m.ID).form()
	v.post("messages/"+m.ID+"/resend", form).is(http.StatusSeeOther)

	v.base = second + "/log/"
	v.post("messages/"+m.ID+"/resend", form).follow().says("59 of 60")
	first.Settle()
	visitAll(first, v, m, func(route string, p *page) { p.is(access[route].status) })
	first.revoke(token)
	v.get("").is(http.StatusSeeOther)
}

func TestOnlyTheMainListenerHasThePages(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(c *gateway.Config) { c.IngestListen = "127.0.0.1:0" })
	ingest, _, _ := strings.Cut(s.source("shop").IngestURL, "/in/")
	for _, path := range []string{"/", "/log", "/log/"} {
		s.admin().do(http.MethodGet, ingest+path, nil).is(http.StatusNotFound)
	}
	for _, path := range []string{"/", "/log"} {
		s.admin().do(http.MethodGet, s.URL+path, nil).follow().is(http.StatusOK).says("No endpoints yet")
	}
}
