package gateway_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// raw posts to a path of the gateway, and returns the status.
func (s *shop) raw(path string, header http.Header, body io.Reader) int {
	req := must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+path, body))
	req.Header = header
	resp := must(http.DefaultClient.Do(req)) //nolint:bodyclose // closed on the next line
	defer resp.Body.Close()
	return resp.StatusCode
}

// signedAs posts a sample that is signed in any way.
func (s *shop) signedAs(key platform.Key, layout platform.Layout, at time.Time) int {
	p, header := s.source.Rules, http.Header{}
	id, body := p.Sample("", at)
	p.Sign(header, []platform.Key{key}, layout, id, body, at)
	return s.raw("/in/"+p.Name+"/shop", header, bytes.NewReader(body))
}

func (s *shop) storesNothing() {
	s.t.Helper()
	equal(s.t, "messages", len(s.Messages(s.endpoint.ID, "")), 0)
	equal(s.t, "no event was stored", s.sourceHealth().LastEventAt.IsZero(), true)
}

func TestWhatIsVerifiedArrivesByteForByte(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p)
		s.receiver.Hold(p, s.Secret(s.endpoint.ID))
		bodies := []string{
			"{ \"type\" : \"paid\",\r\n\t\"data\":{\"amount\":1.0e-6,\"content\":\"Nguy\\u1ec5n <b>đồng</b>\"} }\n",
			"", "not JSON", "\xff\x00\xfe", `{"type":"a\u0000b","data":{"transaction_id":"\u0000"},"invoice":{"id":["x"]}}`,
			strings.Repeat("[", platform.MaxBodyBytes),
		}
		for i, body := range bodies {
			equal(t, "status", s.post(fmt.Sprint(i), body), http.StatusOK)
			s.Settle()
			got := s.receiver.Accepted()
			if len(got) != i+1 || string(got[i].Body) != body {
				t.Fatalf("body %d did not arrive as it was sent", i)
			}
			equal(t, "content type", got[i].Header.Get("Content-Type"), "application/json")
			equal(t, "the stored body is the same", string(must(s.Client.MessageBody(t.Context(), s.latest().ID))) == body, true)
		}
	})
}

func TestABankDeliveryVerifiesWithTheOfficialLibrary(t *testing.T) {
	s := newShop(t, platform.Bank)
	for i, id := range []string{"9223372036854775807", "9999999999999999999"} {
		body, now := `{"type":"paid","id":"`+id+`","data":{"transaction_id":"`+id+`"}}`, time.Now()
		signature := must(must(standardwebhooks.NewWebhook(s.source.Key.Text())).Sign(id, now, []byte(body)))
		header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {fmt.Sprint(now.Unix())}, "Webhook-Signature": {signature}}
		equal(t, "status", s.raw("/in/Bank/SHOP/", header, strings.NewReader(body)), http.StatusOK)
		s.Settle()

		got := s.receiver.Requests()[i]
		equal(t, "verification", must(standardwebhooks.NewWebhook(s.Secret(s.endpoint.ID))).Verify(got.Body, got.Header), nil)
		equal(t, "webhook-id", got.WebhookID(), id)
		found := must(s.Client.ListMessages(t.Context(), api.MessageQuery{Search: id})).Items
		if len(found) != 1 || found[0].WebhookID != id || found[0].Reference != id {
			t.Errorf("a search for %s found %+v", id, found)
		}
	}
}

func TestDuplicatesAreAcknowledgedAndNotDeliveredAgain(t *testing.T) {
	type request struct {
		id, body  string
		delivered bool
	}
	requests := map[*platform.Platform][]request{
		platform.Bank: {
			{"1", `{"type":"in","data":{"transaction_id":"7"}}`, true},
			{"1", `{"type":"in","data":{"transaction_id":"8"}}`, false},
			{"2", `{"type":"in","id":"2","data":{"transaction_id":"7"}}`, false},
			{"3", `{"type":"out","data":{"transaction_id":"7"}}`, true},
			{"4", `{"type":"in","data":{"transaction_id":"7","amount":1}}`, true},
			{"5", `{"type":"in","data":{}}`, true},
			{"6", `{"type":"in","data":{}}`, true},
		},
		platform.Bitsby: {
			{"", `{"invoice":{"id":"a"},"payment":{"id":"p"}}`, true},
			{"", `{"payment":{"id":"p","amount":5},"invoice":{"id":"a"}}`, false},
			{"", `{"invoice":{"id":"a"},"payment":{"id":"q"}}`, true},
			{"", `{"invoice":{"id":"a"}}`, true},
			{"", `{"invoice":{"id":"a"}}`, false},
			{"", `{"invoice":{"id":"a"} }`, true},
		},
	}
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s, want := newShop(t, p), 0
		for _, r := range requests[p] {
			equal(t, "status", s.post(r.id, r.body), http.StatusOK)
			if s.Settle(); r.delivered {
				want++
			}
			equal(t, "deliveries after "+r.body, s.requests(), want)
		}

		s.Restart()
		first := requests[p][0]
		s.post(first.id, first.body)
		other := s.Source(p, "other")
		other.Endpoint("orders", s.receiver.URL)
		must(other.Post(t.Context(), first.id, []byte(first.body)))
		s.Settle()
		equal(t, "deliveries: none after a restart, one from another source", s.requests(), want+1)
	})
}

func TestRefusalsAreCountedWithTheirReasons(t *testing.T) {
	tolerance := map[*platform.Platform]time.Duration{platform.Bank: 5 * time.Minute, platform.Bitsby: 72 * time.Hour}
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s, layout := newShop(t, p), gatewaytest.Layout
		equal(t, "unsigned", s.raw("/in/"+p.Name+"/shop", http.Header{}, strings.NewReader("{}")), http.StatusUnauthorized)
		equal(t, "another key", s.signedAs(p.NewKey(), layout, s.Now()), http.StatusUnauthorized)
		equal(t, "too old", s.signedAs(s.source.Key, layout, s.Now().Add(-tolerance[p]-time.Minute)), http.StatusUnauthorized)
		equal(t, "too new", s.signedAs(s.source.Key, layout, s.Now().Add(tolerance[p]+time.Minute)), http.StatusUnauthorized)
		s.storesNothing()

		counts := map[string]int{}
		for _, r := range s.sourceHealth().Refusals {
			counts[r.Reason] = r.Count
		}
		equal(t, "refusals", fmt.Sprint(counts), "map[bad_signature:1 clock_skew:2 missing_headers:1]")
		equal(t, "within the tolerance", s.signedAs(s.source.Key, layout, s.Now().Add(time.Minute-tolerance[p])), http.StatusOK)
		s.after(day + time.Hour)
		equal(t, "refusals a day later", s.sourceHealth().Refused, 0)
	})
}

func TestAWrongSignatureBlockIsDiagnosed(t *testing.T) {
	s := newShop(t, platform.Bitsby)
	actual := platform.Layout{Content: "{timestamp}{body}", Encoding: "base64", Prefix: "sha256="}
	equal(t, "status", s.signedAs(s.source.Key, actual, s.Now()), http.StatusUnauthorized)
	s.storesNothing()
	holds(t, "the source's refusal", s.sourceHealth().Refusals[0].Detail, actual.String())

	must(s.Client.UpdateSource(t.Context(), s.source.ID, api.SourceChange{Signature: &actual}))
	equal(t, "status with that block", s.signedAs(s.source.Key, actual, s.Now()), http.StatusOK)
	s.Settle()
	got, key := s.receiver.Requests()[0], must(platform.Bitsby.ParseKey(s.Secret(s.endpoint.ID)))
	equal(t, "the delivery, in the same block", platform.Bitsby.Verify(got.Header, got.Body, []platform.Key{key}, actual, s.Now()), nil)
}

func TestThePlatformIsAskedToRetryUntilTheSourceIsReady(t *testing.T) {
	s := newShop(t, platform.Bank)
	early := s.Sender(platform.Bank, "early", platform.Bank.NewKey().Text())
	post := func() int { return must(early.Post(t.Context(), "1", []byte("{}"))) }
	equal(t, "no source", post(), http.StatusServiceUnavailable)
	created := must(s.Client.CreateSource(t.Context(), api.NewSource{Platform: "bank", Name: "early"}))
	equal(t, "no secret", post(), http.StatusServiceUnavailable)
	must(s.Client.UpdateSource(t.Context(), created.ID, api.SourceChange{Secret: api.Secret(early.Key.Text() + "\r\n")}))
	equal(t, "ready", post(), http.StatusOK)
	equal(t, "ingest URL", created.IngestURL, s.URL+"/in/bank/early")
}

// headOnly sends the start of a request, never the rest, and returns the answer's status line.
func (s *shop) headOnly(text string) string {
	conn := must(new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Config.Listen))
	defer conn.Close()
	must(io.WriteString(conn, text))
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line
}

func TestOversizedRequestsAreRefusedBeforeTheirBodies(t *testing.T) {
	s := newShop(t, platform.Bank)
	equal(t, "one byte over", s.post("1", strings.Repeat("x", platform.MaxBodyBytes+1)), http.StatusRequestEntityTooLarge)
	unannounced := io.MultiReader(strings.NewReader(strings.Repeat("x", platform.MaxBodyBytes+1)))
	equal(t, "chunked", s.raw("/in/bank/shop", http.Header{}, unannounced), http.StatusRequestEntityTooLarge)
	for _, path := range []string{"/in/bank/shop", "/v1/sources"} {
		head := "POST " + path + " HTTP/1.1\r\nHost: gw\r\nAuthorization: Bearer " + s.Token + "\r\nContent-Length: 9000000000\r\n\r\n"
		holds(t, path, s.headOnly(head), "413")
	}
	nested := `{"type":"paid","data":{"a":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + `}}`
	header := http.Header{"Authorization": {"Bearer " + s.Token}}
	equal(t, "nested", s.raw("/v1/sources/"+s.source.ID+"/events", header, strings.NewReader(nested)), http.StatusUnprocessableEntity)
	s.storesNothing()
}

func TestSlowRequestsAreCutOff(t *testing.T) {
	s := newShop(t, platform.Bank)
	answers := make(chan string)
	for _, path := range []string{"/in/bank/shop", "/v1/sources"} {
		go func() {
			answers <- s.headOnly("POST " + path + " HTTP/1.1\r\nHost: gw\r\nAuthorization: Bearer " + s.Token + "\r\nContent-Length: 10\r\n\r\n{")
		}()
	}
	equal(t, "the answer to half a header", s.headOnly("POST /in/bank/shop HTTP/1.1\r\nHost: gw\r\n"), "")
	holds(t, "half a body", <-answers, "408")
	holds(t, "half a body", <-answers, "408")
	s.storesNothing()
}
