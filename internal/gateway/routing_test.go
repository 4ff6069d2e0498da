package gateway_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
)

func (s *shop) replay(endpointID string, since time.Time) int {
	outcome := must(s.Client.Replay(s.t.Context(), endpointID, client.ReplayOptions{Since: since}))
	s.Settle()
	return outcome.Queued
}

func TestFilteredEventsAreCountedKeptAndNoFault(t *testing.T) {
	s := newShop(t, platform.Bank, takes("Money.In"))
	for _, eventType := range []string{"money.in", "money.out", "money.out"} {
		must(s.source.TrySend(t.Context(), eventType))
	}
	s.post("1", `{"data":"of no type"}`)
	s.Settle()
	equal(t, "deliveries: its type in any case, and one in doubt", s.requests(), 2)
	equal(t, "filtered", s.sourceHealth().Filtered["money.out"], 2)
	equal(t, "unrouted", s.sourceHealth().Unrouted, 0)
	equal(t, "replayed while it leaves them out", s.replay(s.endpoint.ID, time.Unix(1, 0)), 0)

	s.after(89 * day)
	late := s.source.Endpoint("late", s.receiver.URL, takes("MONEY.OUT"))
	dry := func() int {
		return must(s.Client.ReplayBatch(t.Context(), late.ID, api.Replay{Since: time.Unix(1, 0), DryRun: true})).Queued
	}
	equal(t, "replayable after 89 days", dry(), 3)
	s.after(2 * day)
	equal(t, "replayable after 91", dry(), 0)
	equal(t, "filtered types after 91", len(s.sourceHealth().Filtered), 0)
}

func TestEventTypesMatchInAnyLetterCaseEverywhere(t *testing.T) {
	s := newShop(t, platform.Bank, takes("Đã.Thu"))
	for _, eventType := range []string{"Đã.Thu", "ĐÃ.THU", "đã.thu", "đã.chi"} {
		must(s.source.TrySend(t.Context(), eventType))
	}
	s.Settle()
	equal(t, "routed", s.requests(), 3)
	for _, status := range []api.Status{"", api.Delivered} {
		listed := must(client.Collect(s.Client.Messages(t.Context(), api.MessageQuery{EventType: "đÃ.thU", Status: status})))
		equal(t, "listed", len(listed), 3)
	}
	equal(t, "replayed", s.replay(s.source.Endpoint("late", s.receiver.URL, takes("Đã.Thu")).ID, time.Unix(1, 0)), 3)
}

func TestUnroutedEventsStayUntilReplayedOrDismissed(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p)
		equal(t, "delete", s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, false), nil)
		s.source.SendMany(3)
		s.after(200 * day)
		unrouted := must(client.Collect(s.Client.Unrouted(t.Context(), s.source.ID, api.Paging{Limit: 2})))
		equal(t, "listed", len(unrouted), 3)
		equal(t, "dismissed", must(s.Client.DismissEvents(t.Context(), s.source.ID, api.Dismissal{EventIDs: []string{unrouted[0].ID}})), 1)
		s.Settle()
		equal(t, "reported", s.sourceHealth().Unrouted, 2)

		e := s.source.Endpoint("new", s.receiver.URL)
		s.Settle()
		equal(t, "history sent unasked", s.requests(), 0)
		equal(t, "missed", e.Missed.Events, 2)
		equal(t, "replayed", s.replay(e.ID, e.Missed.Since), 2)
		equal(t, "replayed again", s.replay(e.ID, e.Missed.Since), 0)
		equal(t, "deliveries", s.requests(), 2)
		equal(t, "reported afterwards", s.sourceHealth().Unrouted, 0)
	})
}

func TestAnEventKeptForOneEndpointIsNotReplayedToAnotherThatHasIt(t *testing.T) {
	s := newShop(t, platform.Bank)
	s.source.Endpoint("paused", s.Receiver().URL, enabled(false))
	s.deliver()
	s.after(91 * day)
	equal(t, "replayed", s.replay(s.endpoint.ID, time.Unix(1, 0)), 0)
}

func TestAReplayLeavesOutWhatTheSameEndpointGotBeforeItWasRecreated(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	s.source.Fail(s.receiver, 1)
	s.receiver.Answer(http.StatusOK)
	s.source.SendMany(5)
	s.Settle()
	recreate := func(id, url string) api.Endpoint {
		equal(t, "delete", s.Client.DeleteEndpoint(t.Context(), id, true), nil)
		return s.source.Endpoint("orders", url)
	}
	again := recreate(s.endpoint.ID, s.receiver.URL)
	equal(t, "missed", again.Missed.Events, 1)
	equal(t, "replayed", s.replay(again.ID, again.Missed.Since), 1)
	equal(t, "replayed to another URL", s.replay(recreate(again.ID, s.Receiver().URL).ID, time.Unix(1, 0)), 6)
}

func TestAReplayOfMoreThanABatchSendsEachOnce(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	s.source.Send()
	s.after(time.Hour)
	since := s.Now().Add(-time.Minute)
	s.change(enabled(false))
	s.source.SendMany(1005)
	late := s.source.Endpoint("late", s.receiver.URL)
	equal(t, "queued", must(s.Client.Replay(t.Context(), late.ID, client.ReplayOptions{Since: since})).Queued, 1005)
	health := s.Health(late.ID)
	equal(t, "bulk resends left", health.Quota.BulkRemaining, 3)
	equal(t, "messages", len(s.Messages(late.ID, "")), 1005)

	// With quota for one batch, the rest is counted. The receiver fails, so each replay finds the same event.
	last := s.source.Endpoint("last", "https://nowhere.example.com/", oneAttempt)
	since = s.Messages(late.ID, "")[0].ReceivedAt
	for range api.BulkResendsPerHour - 1 {
		s.replay(last.ID, since)
	}
	outcome := must(s.Client.Replay(t.Context(), last.ID, client.ReplayOptions{Since: time.Unix(1, 0)}))
	equal(t, "queued and remaining", [2]int{outcome.Queued, outcome.Remaining}, [2]int{1000, 6})
}

func TestAPublishedBankEventGetsThePlatformsEnvelope(t *testing.T) {
	s := newShop(t, platform.Bank)
	s.receiver.Hold(platform.Bank, s.Secret(s.endpoint.ID))
	publish := func(pub api.Publication) (api.Receipt, error) { return s.Client.Publish(t.Context(), s.source.ID, pub) }
	const data = `{"transaction_id":"9999999999999999999","amount":9007199254740993}`
	receipt := must(publish(api.Publication{Type: "paid", Data: []byte(data)}))
	s.Settle()
	got := s.receiver.Accepted()[0]
	var envelope struct {
		Type      string          `json:"type"`
		ID        string          `json:"id"`
		Timestamp time.Time       `json:"timestamp"`
		Data      json.RawMessage `json:"data"`
	}
	equal(t, "decoding", json.Unmarshal(got.Body, &envelope), nil)
	equal(t, "type and data", envelope.Type+string(envelope.Data), "paid"+data)
	equal(t, "19 digits", regexp.MustCompile(`^\d{19}$`).MatchString(envelope.ID), true)
	equal(t, "header and receipt", [2]string{got.WebhookID(), receipt.WebhookID}, [2]string{envelope.ID, envelope.ID})
	between(t, "the timestamp's age", got.At.Sub(envelope.Timestamp), -time.Second, time.Minute)

	again := must(publish(api.Publication{Type: "paid", Data: []byte(data)}))
	equal(t, "the same transaction again", again, api.Receipt{EventID: receipt.EventID, WebhookID: receipt.WebhookID, Duplicate: true})
	refused(t, errOf(publish(api.Publication{Type: "paid", Data: []byte(`{"a":"` + strings.Repeat("x", 20_000) + `"}`)})), api.ErrTooLarge, "20 KB")
	refused(t, errOf(publish(api.Publication{Data: []byte(`{}`)})), api.ErrInvalid, "type")

	s.Advance(time.Hour)
	happened := s.Now().Add(-15 * time.Minute)
	s.source.Endpoint("newer", s.receiver.URL)
	equal(t, "messages of a late event", must(publish(api.Publication{Type: "paid", Data: []byte(`{}`), Timestamp: happened})).Messages, 1)
	equal(t, "messages of a current one", must(publish(api.Publication{Type: "paid", Data: []byte(`{}`)})).Messages, 2)
}

func TestAPublishedBitsbyBodyIsSentAsItIs(t *testing.T) {
	s := newShop(t, platform.Bitsby)
	const body = `{"invoice":{"id":"a","amountFiat":1.0e-6},"payment":{"id":"p"}}`
	must(s.Client.Publish(t.Context(), s.source.ID, api.Publication{Data: []byte(body)}))
	s.Settle()
	equal(t, "body", string(s.receiver.Requests()[0].Body), body)
	refused(t, errOf(s.Client.Publish(t.Context(), s.source.ID, api.Publication{Type: "paid", Data: []byte(body)})), api.ErrInvalid, "no type")
	refused(t, errOf(s.Client.SendTest(t.Context(), s.endpoint.ID, api.TestRequest{})), api.ErrInvalid, "no test message")
}

func TestATestMessageIsOneAttemptAndLeavesNoMark(t *testing.T) {
	s := newShop(t, platform.Bank, takes("paid"))
	other := s.source.Endpoint("other", s.Receiver().URL)
	s.receiver.Answer(http.StatusGone)
	test := must(s.Client.AwaitAttempt(t.Context(), must(s.Client.SendTest(t.Context(), s.endpoint.ID, api.TestRequest{}))))
	s.after(day)
	equal(t, "the test", [3]string{string(test.Status), test.EventType, test.LastResult}, [3]string{"failed", "payhook.test", "410 Gone"})
	equal(t, "attempts", s.requests(), 1)
	equal(t, "messages elsewhere", len(s.Messages(other.ID, "")), 0)
	equal(t, "enabled", s.current().Enabled, true)
	equal(t, "failed messages", s.Health(s.endpoint.ID).Failed, 0)
	refused(t, errOf(s.Client.ResendMessage(t.Context(), test.ID, api.SingleResend{EndpointID: other.ID})), api.ErrNotResendable, "test message")
	equal(t, "replayed", s.replay(other.ID, time.Unix(1, 0)), 0)
}

func TestASourceIsSilentAfterItsExpectedTime(t *testing.T) {
	s := newShop(t, platform.Bank)
	must(s.Client.UpdateSource(t.Context(), s.source.ID, api.SourceChange{ExpectEventWithin: new(api.Duration(time.Hour))}))
	equal(t, "when new", s.sourceHealth().Silent, false)
	s.after(61 * time.Minute)
	equal(t, "an hour later", s.sourceHealth().Silent, true)
	s.deliver()
	equal(t, "after an event", s.sourceHealth().Silent, false)
}
