package gateway_test

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// failed makes n failed messages, repairs the receiver, and returns their ids, oldest first.
func (s *shop) failed(n int) (ids []string) {
	s.source.Fail(s.receiver, n)
	s.receiver.Answer(http.StatusOK)
	for _, m := range slices.Backward(s.Messages(s.endpoint.ID, api.Failed)[:n]) {
		ids = append(ids, m.ID)
	}
	return ids
}

func (s *shop) bulk(ids ...string) (api.BatchResult, error) {
	return s.Client.ResendBatch(s.t.Context(), s.endpoint.ID, api.BulkResend{MessageIDs: ids})
}

func (s *shop) single(id string, how api.SingleResend) error {
	return errOf(s.Client.ResendMessage(s.t.Context(), id, how))
}

// slowResends makes the pace long enough that only the test's clock can end it.
func slowResends(c *gateway.Config) { c.ResendPace = time.Hour }

func TestBulkResendTakesOnlyRecentFailedMessagesForOneAttempt(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, oneAttempt)
		tooOld := s.failed(1)[0]
		s.deliver()
		s.after(2 * day)
		ids := s.failed(3)
		s.deliver()
		s.after(29 * day)
		must(s.Client.DismissMessage(t.Context(), ids[0]))
		s.change(enabled(false), schedule(time.Second, time.Second))
		refused(t, errOf(s.bulk()), api.ErrEndpointDisabled, "enable it")
		s.change(enabled(true))

		report := must(s.Client.ListFailedMessages(t.Context(), api.FailedQuery{SourceID: s.source.ID}))
		equal(t, "failed", report.Total, 3)
		equal(t, "the old one is resendable", report.Items[0].Resendable, false)
		s.receiver.Answer(http.StatusInternalServerError)
		result := must(s.bulk(tooOld, ids[0], ids[1], ids[2], ids[2]))
		equal(t, "queued and skipped", [2]int{result.Queued, result.Skipped}, [2]int{2, 2})
		s.Settle()
		s.after(time.Hour)
		m := s.message(ids[1])
		equal(t, "status", m.Status, api.Failed)
		equal(t, "attempts", m.Attempts, 2)
		equal(t, "the old one, singly", s.single(tooOld, api.SingleResend{}), nil)
	})
}

func TestBatchesGoOneMessageAPaceAndInOrder(t *testing.T) {
	s := newShopWith(t, slowResends, platform.Bank, oneAttempt)
	ids := s.failed(4)
	must(s.bulk(ids[2:]...))
	s.after(time.Second)
	must(s.bulk(ids[:2]...))
	s.Restart()
	equal(t, "a new event meanwhile", s.deliver().Status, api.Delivered)
	for sent, id := range []string{ids[2], ids[3], ids[0], ids[1]} {
		equal(t, "accepted", len(s.receiver.Accepted()), sent+2)
		equal(t, "the next in order", s.message(id).Status, api.Delivered)
		if sent == 2 {
			batches := must(s.Client.Batches(t.Context(), s.endpoint.ID))
			equal(t, "progress", [3]int{batches[1].Delivered, batches[0].Delivered, batches[0].Waiting}, [3]int{2, 1, 1})
		}
		s.after(5 * time.Hour) // a long gap earns no burst
	}
}

func TestTheDefaultPaceIsOneASecond(t *testing.T) {
	s := newShopWith(t, func(*gateway.Config) {}, platform.Bank, oneAttempt)
	s.failed(4)
	start := s.Now()
	must(s.bulk())
	gatewaytest.Eventually(t, "the batch", func() bool { return len(s.receiver.Accepted()) == 4 })
	between(t, "four messages", s.receiver.Accepted()[3].At.Sub(start), 2900*time.Millisecond, day)
}

func TestMoreThanAThousandGoAsTwoBatches(t *testing.T) {
	s := newShopWith(t, slowResends, platform.Bank, oneAttempt, func(c *api.EndpointChange) { c.ReuseConnections = new(true) })
	ids := s.failed(1205)
	refused(t, errOf(s.bulk(ids[:1001]...)), api.ErrInvalid, "message_ids")

	var seen []string
	for m, err := range s.Client.FailedMessages(t.Context(), api.FailedQuery{EndpointID: s.endpoint.ID, Paging: api.Paging{Limit: 500}}) {
		if seen = append(seen, must(m, err).ID); len(seen) == 600 {
			ids = append(ids, s.failed(2)...)
		}
	}
	equal(t, "each is reported once, with more arriving", slices.Equal(seen, ids), true)

	first := must(s.bulk())
	equal(t, "queued and remaining", [2]int{first.Queued, first.Remaining}, [2]int{1000, 207})
	equal(t, "the second batch", must(s.Client.Resend(t.Context(), s.endpoint.ID, client.ResendOptions{})).Queued, 207)
}

func TestFiveBulkResendsInASlidingHour(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	equal(t, "left after one with nothing to send", must(s.bulk()).Quota.BulkRemaining, 5)
	ids := s.failed(7)
	for i, id := range ids[:5] {
		equal(t, "left", must(s.bulk(id)).Quota.BulkRemaining, 4-i)
		s.after(2 * time.Minute)
	}
	s.Restart()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/endpoints/"+s.endpoint.ID+"/resends", nil))
	req.Header.Set("Authorization", "Bearer "+s.Token)
	resp := must(http.DefaultClient.Do(req)) //nolint:bodyclose // closed on the next line
	defer resp.Body.Close()
	equal(t, "the sixth", resp.StatusCode, http.StatusTooManyRequests)
	between(t, "Retry-After", must(time.ParseDuration(resp.Header.Get("Retry-After")+"s")), 48*time.Minute, 50*time.Minute)
	refused(t, errOf(s.Client.ReplayBatch(t.Context(), s.endpoint.ID, api.Replay{Since: time.Unix(1, 0)})), api.ErrQuotaSpent, "5 bulk resends")

	s.after(50 * time.Minute)
	equal(t, "once the first is an hour old", must(s.bulk(ids[5])).Queued, 1)
	refused(t, errOf(s.bulk(ids[6])), api.ErrQuotaSpent, "try again at")
}

func TestABatchWithAnotherEndpointsMessageIsRefusedWhole(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	other := s.source.Endpoint("other", s.receiver.URL, oneAttempt)
	own := s.failed(1)[0]
	refused(t, errOf(s.bulk(own, s.Messages(other.ID, api.Failed)[0].ID)), api.ErrInvalid, "not a message of shop/orders")
	empty := must(s.Client.ResendBatch(t.Context(), s.endpoint.ID, api.BulkResend{MessageIDs: []string{}}))
	s.Settle()
	equal(t, "sent", len(s.receiver.Accepted()), 0)
	equal(t, "quota", empty.Quota.BulkRemaining, 5)
}

// succeeded runs n calls at once, and counts those without an error. Any but the expected errors fails the test.
func succeeded(t *testing.T, n int, call func(i int) error, expected ...api.Code) int {
	t.Helper()
	var count atomic.Int64
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if err := call(i); err == nil {
				count.Add(1)
			} else if !slices.ContainsFunc(expected, func(code api.Code) bool { return errors.Is(err, code) }) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	return int(count.Load())
}

func TestConcurrentResendsKeepTheLimitsAndSendNothingTwice(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	ids := s.failed(100)
	singles := succeeded(t, 160, func(i int) error { return s.single(ids[i/2], api.SingleResend{}) }, api.ErrQuotaSpent, api.ErrNotResendable)
	equal(t, "single resends", singles, 60)
	var batches atomic.Int64
	succeeded(t, 40, func(i int) error {
		result, err := s.bulk(ids[80+i/2])
		batches.Add(int64(result.Queued))
		return err
	}, api.ErrQuotaSpent)
	equal(t, "bulk resends", batches.Load(), 5)
	s.Settle()
	distinct := map[string]bool{}
	for _, r := range s.receiver.Accepted() {
		distinct[r.WebhookID()] = true
	}
	equal(t, "sent and distinct", [2]int{len(s.receiver.Accepted()), len(distinct)}, [2]int{65, 65})
	s.after(time.Hour)
	equal(t, "an hour later", s.single(s.Messages(s.endpoint.ID, api.Failed)[0].ID, api.SingleResend{}), nil)
}

func TestResendingAWaitingMessageCostsNoStepOfItsSchedule(t *testing.T) {
	s := newShop(t, platform.Bitsby)
	s.source.Fail(s.receiver, 1)
	before := s.latest()
	equal(t, "resend", s.single(before.ID, api.SingleResend{}), nil)
	s.Settle()
	equal(t, "attempts", s.latest().Attempts, 2)
	equal(t, "next attempt", s.latest().NextAttemptAt, before.NextAttemptAt)
	s.after(5 * time.Minute)
	between(t, "the wait after that", wait(s.latest()), 15*time.Minute-rounding, 15*time.Minute+rounding)
}

func TestADeliveredMessageIsSentAgainOnlyByForce(t *testing.T) {
	s := newShop(t, platform.Bank)
	m := s.deliver()
	refused(t, s.single(m.ID, api.SingleResend{}), api.ErrNotResendable, "already received")
	equal(t, "forced", s.single(m.ID, api.SingleResend{Force: true}), nil)
	s.Settle()
	equal(t, "requests", s.requests(), 2)
}

func TestADeletedEndpointsMessageIsResentToAnother(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	ids := s.failed(2)
	equal(t, "delete", s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, true), nil)
	receiver := s.Receiver()
	heir := s.source.Endpoint("heir", receiver.URL)
	receiver.Hold(platform.Bank, s.Secret(heir.ID))
	to := func(e api.Endpoint) api.SingleResend { return api.SingleResend{EndpointID: e.ID} }

	refused(t, s.single(ids[0], api.SingleResend{}), api.ErrNotResendable, "was deleted")
	refused(t, s.single(ids[0], to(s.source.Endpoint("off", receiver.URL, enabled(false)))), api.ErrEndpointDisabled, "")
	refused(t, s.single(ids[0], to(s.source.Endpoint("picky", receiver.URL, takes("other")))), api.ErrNotResendable, "does not take")
	refused(t, s.single(ids[0], to(s.Source(platform.Bank, "other").Endpoint("x", receiver.URL))), api.ErrNotResendable, "another source")
	equal(t, "resend", s.single(ids[0], to(heir)), nil)
	s.Settle()
	equal(t, "webhook-id", receiver.Accepted()[0].WebhookID(), s.message(ids[0]).WebhookID)
	equal(t, "the receiving endpoint's quota", s.Health(heir.ID).Quota.SingleRemaining, 59)
	equal(t, "events still unrouted", s.sourceHealth().Unrouted, 1)
	s.after(31 * day)
	refused(t, s.single(ids[1], to(heir)), api.ErrNotResendable, "30 days")
}
