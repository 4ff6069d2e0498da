package backfill

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/store"
)

// onPayments intercepts only requests for payments.
func (r *rig) onPayments(intercept bitsbytest.Interceptor) {
	r.bitsby.Intercept(func(w http.ResponseWriter, req *bitsbytest.Request) bool {
		return req.Path == "/payments/list" && intercept(w, req)
	})
}

func TestRefusedKeyShowsOnTheSourceWithoutTheKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var log bytes.Buffer
	r.log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	const wrong = "a-wrong-key-that-the-api-repeats"
	r.edit(func(s *store.Source) { s.APIKey = wrong })
	p := r.pay(0)
	r.run()
	r.wantError(`refused with "Invalid token [redacted]": check the source's api_key_wo`)
	if !strings.Contains(log.String(), "Invalid token") || strings.Contains(log.String(), wrong) {
		t.Errorf("the log must have the refusal, and not the key:\n%s", &log)
	}
	if n := len(r.bitsby.Requests()); n != 3 {
		t.Errorf("%d requests, want one for each job and no retry", n)
	}
	r.edit(func(s *store.Source) { s.APIKey, s.APIKeyVersion = bitsbytest.Key, 2 })
	r.wantError("")
	r.settleAfter(0)
	r.wantRecovered(p)
}

func TestMistypedProjectIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.edit(func(s *store.Source) { s.Settings.ProjectID = "9b2f6d1c" })
	r.run()
	r.wantError(`lists no project "9b2f6d1c"`)
}

func TestPaymentIsDeliveredWithoutItsTariff(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.bitsby.Intercept(func(w http.ResponseWriter, req *bitsbytest.Request) bool {
		if req.Path != "/billing/tarrifs" {
			return false
		}
		bitsbytest.Fail(w, "Not now")
		return true
	})
	p := r.pay(0)
	r.settleAfter(0)
	r.wantRecovered(p)
	r.wantError("Not now")
}

func TestPassingFaultsAreRetriedWithinTheRate(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	payments := r.payMany(10, 0)
	n := 0
	r.bitsby.Intercept(func(w http.ResponseWriter, _ *bitsbytest.Request) bool {
		switch n++; n % 4 {
		case 1:
			bitsbytest.Fail(w, "Requests too frequent")
		case 2:
			// Neither no wait nor a day's may be obeyed.
			w.Header().Set("Retry-After", []string{"0", "86400"}[n/4%2])
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			panic(http.ErrAbortHandler)
		}
		return n%4 != 0
	})
	r.run()
	r.wantError("")
	r.bitsby.Intercept(nil)
	r.after(DefaultGrace)
	r.wantRecovered(payments...)
}

func TestBadRepliesAreReportedAndThenOvercome(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	for name, c := range map[string]struct {
		status     int
		body, want string
	}{
		"page":         {200, "<html>Maintenance</html>", "HTTP 200 with something other than a list"},
		"cut off":      {200, `{"result":"success","data":[{"id":`, "something other than a list"},
		"no data":      {200, `{"result":"success"}`, "something other than a list"},
		"deep":         {200, strings.Repeat("[", 1<<20), "something other than a list"},
		"redirect":     {307, "", "redirect (HTTP 307)"},
		"unauthorised": {401, "", "HTTP 401: check the source's api_key_wo"},
		"outage":       {503, "", "HTTP 503"},
		"shared key":   {200, `{"result":"error","data":"Requests too frequent"}`, "another program is using the key"},
		"controls":     {400, `{"result":"error","data":"a\u0000b\u001b\nc"}`, `"a b  c"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			p := r.pay(0)
			r.onPayments(func(w http.ResponseWriter, _ *bitsbytest.Request) bool {
				w.Header().Set("Location", elsewhere.URL)
				w.WriteHeader(c.status)
				_, _ = w.Write([]byte(c.body))
				return true
			})
			r.run()
			r.wantError(c.want)
			r.bitsby.Intercept(nil)
			r.settleAfter(DefaultInterval)
			r.wantError("")
			r.wantRecovered(p)
		})
	}
}

func TestIgnoredOffsetEndsTheSweep(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payMany(10, day/2)
	p := r.pay(0)
	r.onPayments(func(_ http.ResponseWriter, req *bitsbytest.Request) bool {
		req.Offset = 0
		return false
	})
	r.settleAfter(0)
	r.wantError("the same rows whatever the offset")
	r.wantRecovered(p)
}

func TestEndlessListEndsTheSweep(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.maxPages = 10
	r.onPayments(func(w http.ResponseWriter, _ *bitsbytest.Request) bool {
		bitsbytest.List(w, r.payUnbound(0).Row())
		return true
	})
	r.run()
	r.wantError("had not ended")
}

func TestIgnoredStartDateDeliversNoHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pay(50 * day)
	r.run()
	r.onPayments(func(_ http.ResponseWriter, req *bitsbytest.Request) bool {
		req.StartDate = ""
		return false
	})
	r.settleAfter(day)
	r.wantRecovered()
}

func TestRowThatAlwaysFallsBetweenPagesIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	payments := r.payMany(12, 0)
	r.onPayments(func(_ http.ResponseWriter, req *bitsbytest.Request) bool {
		if req.Offset == 7 {
			req.Offset++
		}
		return false
	})
	r.run()
	r.settleAfter(DefaultInterval)
	r.wantRecovered(payments...)
}

func TestUnreadableRowIsReportedAndHidesNoOther(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]bitsbytest.Payment{
		"amount is not a number":   {Amount: `"five"`},
		"it is over 240 KiB":       {Description: strings.Repeat("x", 300<<10)},
		"over 4 MiB with that row": {Description: strings.Repeat("x", maxReplyBytes)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			before := r.pay(0)
			r.bitsby.Pay(bad)
			after := r.pay(0)
			r.settleAfter(0)
			r.wantRecovered(before, after)
			r.wantError(name)
		})
	}
}

func TestUnreadableRowThatIsNotOwedIsNoFault(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.bitsby.Pay(bitsbytest.Payment{Amount: `"five"`, ProjectID: bitsbytest.OtherProject})
	r.bitsby.Pay(bitsbytest.Payment{Amount: `"five"`, At: r.store.Now().Add(-time.Hour)})
	owed := r.bitsby.Pay(bitsbytest.Payment{Amount: `"five"`})
	r.run()
	r.wantError(owed.ID)
	r.webhook(owed)
	r.after(day)
	r.wantError("")
}

func TestAPIURLMustProtectTheKey(t *testing.T) {
	t.Parallel()
	for text, ok := range map[string]bool{
		DefaultAPIURL: true, "HTTPS://api.example.com/v2/": true, "http://127.0.0.1:9": true, "http://[::1]:9": true, "http://localhost:9": true,
		"http://api.example.com": false, "api.example.com": false, "ftp://127.0.0.1": false, "https://user:word@api.example.com": false,
	} {
		if _, err := parseAPIURL(text); (err == nil) != ok {
			t.Errorf("%q: %v", text, err)
		}
	}
}
