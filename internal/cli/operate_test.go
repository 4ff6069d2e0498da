package cli_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

func TestThingsAreNamedByNameOrID(t *testing.T) {
	o := newOperator(t)
	for _, ref := range []string{o.endpoint.ID, "orders", " Shop/ORDERS ", "bank/shop/orders"} {
		o.run("endpoints", "show", ref).want(0, "ID: "+o.endpoint.ID, "Retries: none")
	}
	o.Source(platform.Bitsby, "shop").Endpoint("orders", o.receiver.URL)
	o.run("endpoints", "show", "shop/orders").want(1, "bank/shop/orders or bitsby/shop/orders")
	o.run("endpoints", "show", "nothing").want(1, `no endpoint "nothing"`)
	o.run("sources", "show", "bitsby/shop").want(0, "Ingest URL: "+o.URL+"/in/bitsby/shop", gatewaytest.Layout.String())
	if list := o.run("endpoint", "ls", "--source", o.source.ID).want(0, "shop/orders bank ok 0 0"); strings.Contains(list.out, "hush") {
		t.Errorf("the table shows a URL's query:\n%s", list.out)
	}
	run(t, "__complete", "resend", "--url", o.URL, "--token-file", o.tokenFile, "sh").want(0, "shop/orders")
}

func TestAnOutageIsListedAndRecoveredFrom(t *testing.T) {
	o := newOperator(t)
	events := o.source.Fail(o.receiver, 3)
	o.run("endpoints", "list").want(0, "shop/orders bank failing 0 3 3 of 3")
	o.run("messages", "list", "--status", "FAILED", "--since", "2h", "-n", "2").want(0, "failed 1 500 Internal Server Error", "There are more")
	o.run("messages", "show", events[0].WebhookID).want(0, "Webhook ID: "+events[0].WebhookID, "ATTEMPT AT TOOK RESULT 1")
	if body := o.run("messages", "show", events[0].WebhookID, "--body").out; body != string(events[0].Body) {
		t.Errorf("the body is not as it came: %q", body)
	}
	o.run("messages", "resend", events[0].WebhookID).want(2, "was not delivered", "500")
	o.run("resend", "orders").want(2, "Queued 3 messages", "0 delivered, 3 failed")

	o.receiver.Answer(http.StatusOK)
	o.run("resend", "orders", "--dry-run").want(0, "Would queue 3 messages for shop/orders, about 3s")
	o.run("dismiss", events[2].WebhookID).want(0, "Dismissed 1 message.")
	o.run("messages", "resend", events[0].WebhookID).want(0, "was delivered", "200 OK")
	report := decode[struct{ Queued, Delivered int }](o.run("resend", "orders", "--json").want(0))
	if report.Queued != 1 || report.Delivered != 1 || len(o.receiver.Accepted()) != 2 {
		t.Errorf("got %+v, and %d were accepted", report, len(o.receiver.Accepted()))
	}
	o.run("resend", "orders").want(0, "Nothing to send")
	o.run("replay", "orders", "--since", "1d").want(0, "1 delivered, 0 failed")
	o.run("audit", "--endpoint", "orders").want(0, "admin payhook/dev endpoint.replay shop/orders messages: 1")
}

func TestSpentQuotaReturnsAtOnceWithItsTime(t *testing.T) {
	o := newOperator(t)
	o.source.Fail(o.receiver, 1)
	for range api.BulkResendsPerHour {
		o.run("resend", "orders").want(2)
	}
	o.run("resend", "orders").want(3, "5 batches an hour leaves 1 message: run this again at 20")
}

func TestInterruptingAWaitLeavesTheBatchQueued(t *testing.T) {
	o := newOperator(t)
	o.source.Fail(o.receiver, 1)
	ctx, interrupt := context.WithCancel(t.Context())
	o.receiver.Handle(func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	execute(ctx, t, "resend", "orders", "--url", o.URL, "--token-file", o.tokenFile).want(130)
	if pending := o.Health(o.endpoint.ID).Pending; pending != 1 {
		t.Errorf("%d messages are pending", pending)
	}
}

func TestWaitingAndUnroutedEventsAreActedOn(t *testing.T) {
	o := newOperator(t)
	store := o.Source(platform.Bitsby, "store")
	store.SendMany(3)
	unrouted := decode[[]api.Event](o.run("sources", "unrouted", "store", "--json"))
	o.run("dismiss", "--source", "store", unrouted[0].ID).want(0, "Dismissed 1 unrouted event.")
	o.run("sources", "list").want(0, "0 2 "+store.IngestURL)
	o.run("dismiss", "--source", "store", "--before", "2999-01-01").want(0, "Dismissed 2 unrouted events.")
	o.run("dismiss", "--before", "now").want(1, "Usage:")

	store.Endpoint("paid", o.receiver.URL)
	store.Fail(o.receiver, 2)
	o.run("retry-now", "store/paid").want(0, "Made 2 waiting messages due")
	o.run("endpoints", "test", "store/paid").want(1, "no test message")
}

func TestProbeAndTestSayWhetherTheReceiverWorks(t *testing.T) {
	o := newOperator(t)
	o.run("endpoints", "probe", "orders").want(0, "reachable", "Certificate expires: 20")
	o.run("endpoints", "test", "orders").want(0, "was delivered")
	o.source.Endpoint("lost", "https://nowhere.example.com/")
	o.run("endpoints", "probe", "lost").want(2, "name not resolved")
	o.run("endpoints", "test", "lost").want(2, "name not resolved")
}

func TestSecretsAndTokens(t *testing.T) {
	o := newOperator(t)
	old := o.Secret(o.endpoint.ID)
	if shown := o.run("secret", "show", "orders").out; shown != old+"\n" {
		t.Errorf("got %q", shown)
	}
	if _, err := o.Client.RotateSecret(t.Context(), o.endpoint.ID, api.Rotation{}); err != nil {
		t.Fatal(err)
	}
	o.run("endpoints", "show", "orders").want(0, "an earlier one is live until")
	o.run("secret", "revoke", "orders").want(0, "Only the current secret")
	o.run("secret", "revoke", "--source", "shop").want(0, "Only the current secret of shop")
	o.receiver.Hold(platform.Bank, old)
	o.run("endpoints", "test", "orders").want(2, "401")

	reader := *o
	reader.tokenFile = file(t, o.run("tokens", "create", "nightly", "--scope", "Read").want(0).out)
	reader.run("endpoints", "list").want(0, "shop/orders")
	reader.run("secret", "show", "orders").want(1, "admin scope")
	o.run("tokens", "list").want(0, "nightly read")
	o.run("tokens", "revoke", "Nightly").want(0, "Revoked nightly")
	reader.run("endpoints", "list").want(1, "refused the token")
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	o := newOperator(t)
	const text = "a\x1b[2J\r\n\u009b\u202eb"
	e := o.source.Endpoint("name\u202e", o.receiver.URL, func(c *api.EndpointChange) { c.Description = new(text) })
	if _, err := o.source.Post(t.Context(), "1", []byte(`{"type":"\u001b[31m\u202e","data":{"transaction_id":"\u009b\u202e"}}`)); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"endpoints", "list"}, {"endpoints", "show", e.ID}, {"messages", "list"}, {"audit"}, {"endpoints", "show", text}} {
		for _, format := range []string{"--json=false", "--json"} {
			r := o.run(append(args, format)...)
			printed := r.out + r.errOut
			if strings.ContainsFunc(printed, func(c rune) bool { return c != '\n' && unicode.IsControl(c) || c == '\u202e' }) || !strings.Contains(printed, `\u202e`) {
				t.Errorf("%q printed %q", r.args, printed)
			}
		}
	}
}

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	o := newOperator(t)
	o.source.Send()
	before, after := time.Now().Add(-2*time.Minute), time.Now().Add(2*time.Minute)
	hanoi := time.FixedZone("", 7*3600)
	for since, want := range map[string]int{
		"2h": 1, "3D": 1, "90 m ago": 1, "2020-01-31": 1, "2999-01-31": 0,
		before.In(hanoi).Format(time.RFC3339): 1, after.In(hanoi).Format("2006-01-02 15:04Z07:00"): 0,
		before.UTC().Format("2006-01-02 15:04:05Z"): 1, after.UTC().Format("2006-01-02 15:04 UTC"): 0,
	} {
		if got := len(decode[[]api.Message](o.run("messages", "list", "--json", "--since", since))); got != want {
			t.Errorf("--since %q listed %d, want %d", since, got, want)
		}
	}
	o.run("messages", "list", "--since", "01/02/2027").want(1, `"01/02/2027" for "--since" flag: it is not a time`)
}

func TestMistakesExitWithTheUsage(t *testing.T) {
	t.Parallel()
	run(t, "endpoints", "lsit").want(1, "choose from list, probe, show, test")
	run(t, "resend").want(1, "an argument is missing", "payhook resend ENDPOINT")
	run(t, "resned", "x").want(1, "Did you mean this? resend")
	run(t, "audit", "--token-file", file(t, "\n")).want(1, "PAYHOOK_TOKEN")
	run(t, "audit", "--token-file", file(t, "token"), "--url", "http://gw.example.com").want(1, "https")
	run(t, "completion", "zsh").want(0, "compdef")
}
