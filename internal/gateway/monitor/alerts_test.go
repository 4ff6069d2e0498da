package monitor_test

import (
	"fmt"
	"html"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/monitor"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
)

func TestEachChangeOfAnEndpointIsToldOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.answer(http.StatusOK)
	s.wantLines()
	s.answer(http.StatusInternalServerError)
	s.wantLines("Payhook: bank endpoint `shop/orders` is failing: `500 Internal Server Error`")
	s.answer(http.StatusBadGateway)
	s.Restart()
	s.wantLines()
	s.answer(http.StatusGone)
	s.wantLines("is disabled, and its messages wait: `")
	s.change(api.EndpointChange{Enabled: new(true)})
	s.wantLines("is enabled again")
	s.answer(http.StatusOK)
	s.wantLines("has recovered")

	s.change(api.EndpointChange{Enabled: new(false)})
	s.wantLines("switched off by admin")
	s.change(api.EndpointChange{Enabled: new(true)})
	s.wantLines("is enabled again")
	s.answer(http.StatusOK)
	s.wantLines()
}

func TestNewURLIsNoRecoveryUntilItTakesAMessage(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.answer(http.StatusOK)
	s.answer(http.StatusInternalServerError)
	s.wantLines("is failing")
	s.change(api.EndpointChange{URL: new(s.receiver.URL + "/v2")})
	s.wantLines()
	s.Advance(48 * time.Hour)
	s.answer(http.StatusOK)
	s.wantLines("has recovered")
}

func TestDeletedEndpointHasNotRecovered(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.answer(http.StatusInternalServerError)
	s.wantLines("is failing")
	check(t, s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, true))
	s.wantLines()
}

func TestFlappingEndpointIsToldTwiceAnHour(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for range 20 {
		for _, status := range []int{http.StatusInternalServerError, http.StatusOK} {
			s.answer(status)
			s.alert(s.Store())
			s.Advance(time.Minute)
		}
	}
	s.wantLines("is failing", "has recovered", "is failing")
	s.Advance(time.Hour)
	s.wantLines("has recovered")
}

func TestManyFailingAtOnceMakeOneShortPost(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i := range 199 {
		s.source.Endpoint(fmt.Sprint("e", i), "https://unresolved.example.com/hook")
	}
	s.answer(http.StatusInternalServerError)
	s.wantLines("is failing", "is failing", "is failing", "is failing", "is failing", "…and 195 more failing")
	// The storm has spent the burst, so what follows is gathered for a minute.
	s.Advance(-time.Hour / 2)
	s.change(api.EndpointChange{Enabled: new(false)})
	s.wantLines()
	s.Advance(time.Hour/2 + time.Minute)
	s.wantLines("is disabled")
}

func TestSteadyChangesAreGatheredAfterABurst(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	start := time.Now()
	const changes = 30
	for i := range changes {
		s.change(api.EndpointChange{Enabled: new(i%2 == 1)})
		s.alert(s.Store())
	}
	if posts, most := len(s.channel.take()), 8+int(time.Since(start)/time.Minute); posts < 8 || posts > most {
		t.Errorf("%d changes made %d posts, want a burst of 8 and then one a minute", changes, posts)
	}
}

func TestNoticesWaitForAnAlertURLThatIsDown(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.channel.setDown(true)
	for _, status := range []int{http.StatusInternalServerError, http.StatusOK} {
		s.answer(status)
		s.wantLines()
		s.Advance(10 * time.Minute)
	}
	s.Restart()
	s.channel.setDown(false)
	s.wantLines("is failing: `500 Internal Server Error` (", "has recovered. (")

	s.channel.Close()
	s.answer(http.StatusGone)
	s.wantLines()
	log := s.log.String()
	if strings.Count(log, "does not take notices") != 2 || strings.Contains(log, "alert-url-secret") || strings.Contains(log, "127.0.0.1") {
		t.Errorf("the log must tell of each outage once, without the URL:\n%s", log)
	}
}

func TestRefusalsAreToldOnceForEachReasonAndSpell(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	refuse := func(sender *gatewaytest.Source) {
		t.Helper()
		if _, err := sender.TrySend(t.Context(), ""); err == nil {
			t.Fatal("a bad request was accepted")
		}
		s.Settle()
	}
	wrongKey := s.Sender(platform.Bank, "shop", platform.Bank.NewKey().Text())
	refuse(wrongKey)
	s.wantLines("bank source `shop` is refusing webhooks' signatures: `")
	for range 3 {
		s.Advance(40 * time.Minute)
		refuse(wrongKey)
		s.wantLines()
	}
	_, err := s.source.Post(t.Context(), "", []byte("{}"))
	check(t, err)
	s.Settle()
	s.wantLines("is refusing")
	s.Advance(2 * time.Hour)
	s.wantLines()
	refuse(wrongKey)
	s.wantLines("is refusing")
}

func TestReplicasTellAChangeOnce(t *testing.T) {
	t.Parallel()
	s := shopOn(t, gatewaytest.New(t, func(c *gateway.Config) { c.DatabaseURL = storetest.Postgres(t) }))
	var replicas []*gateway.Gateway
	for range 3 {
		config := s.Config
		config.Listen = "127.0.0.1:0"
		replica, err := gateway.Start(t.Context(), config)
		check(t, err)
		t.Cleanup(func() { check(t, replica.Close()) })
		replicas = append(replicas, replica)
	}
	for i := range 6 {
		s.change(api.EndpointChange{Enabled: new(i%2 == 1)})
		var all sync.WaitGroup
		for _, replica := range replicas {
			all.Go(func() { s.alert(replica.Store()) })
		}
		all.Wait()
		s.wantLines([]string{"is disabled", "is enabled again"}[i%2])
	}
}

func TestIdleAlerterWritesNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.answer(http.StatusInternalServerError)
	s.wantLines("is failing")
	s.Stop()
	st := openStore(t, s.Config)
	if s.Config.DatabaseURL != "" {
		<-st.Changed() // it has begun to listen
	}
	s.alert(st)
	if len(st.Changed()) > 0 {
		t.Error("a pass with nothing to tell wrote to the store")
	}
}

func TestNameCannotMentionOrLink(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.change(api.EndpointChange{Name: new("`<!channel> & <@U1|x>"), Enabled: new(false)})
	s.wantLines("`shop/'&lt;!channel&gt; &amp; &lt;@U1|x&gt;`")
}

func TestQuotedTextStaysInItsQuotes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching("[<>&`\n\r\u2028\u202ea]{0,900}")).Draw(t, "text")
		got := monitor.Quoted(text)
		if inside := got[1 : len(got)-1]; strings.ContainsAny(inside, "<>`\n\r\u2028\u202e") || len([]rune(html.UnescapeString(inside))) > 401 {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func TestBadAlertURLIsRefusedWithoutBeingRepeated(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"hooks.example.com/alert-url-secret", "https://hooks.example.com/%zz/alert-url-secret", "ftp://hooks.example.com/alert-url-secret"} {
		_, err := gateway.Start(t.Context(), gateway.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", AlertURL: url})
		if err == nil || !strings.Contains(err.Error(), "--alert-url") || strings.Contains(err.Error(), "alert-url-secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
