package reconcile

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"terraform-provider-payhook/internal/api"
)

func TestEveryCandidateGetsItsTrial(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var messages []api.Message
		for i, second := range rapid.SliceOfN(rapid.Int64Range(0, 20), 1, 12).Draw(t, "last attempts") {
			messages = append(messages, api.Message{ID: strconv.Itoa(i), LastAttemptAt: time.Unix(second, 0)})
		}
		// The oldest and the newest overlap when there are few.
		page := rapid.IntRange((len(messages)+1)/2, len(messages)).Draw(t, "page")
		groups := [][]api.Message{messages[:page], messages[len(messages)-page:], nil}

		tried := map[string]bool{}
		for pass := range 2 * len(messages) {
			id := pickTrial(groups).ID
			tried[id] = true
			messages[slices.IndexFunc(messages, func(m api.Message) bool { return m.ID == id })].LastAttemptAt = time.Unix(100+int64(pass), 0)
		}
		if len(tried) != len(messages) {
			t.Fatalf("only %v of %d messages were tried", tried, len(messages))
		}
	})
}

func TestBatchesKeepAnEndpointBusyWithoutPilingUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                              string
		interval                          time.Duration
		failed, resending, quota, batches int
	}{
		{"a single pass uses the quota", 0, 12_000, 0, 5, 5},
		{"but no more batches than messages fill", 0, 1_001, 0, 5, 2},
		{"nor more than are left", 0, 12_000, 0, 2, 2},
		{"and counts what an earlier hour queued", 0, 12_000, 3_400, 5, 2},
		{"a watch queues one at a time", 5 * time.Minute, 12_000, 0, 5, 1},
		{"none while the queue outlasts two passes", 5 * time.Minute, 12_000, 700, 4, 0},
		{"and the next before the queue runs dry", 5 * time.Minute, 12_000, 400, 4, 1},
		{"a slow watch queues more", time.Hour, 12_000, 0, 5, 5},
	} {
		p := &pass{Reconciler: &Reconciler{config: Config{Interval: c.interval}}}
		health := &api.EndpointHealth{Resendable: c.failed, Resending: c.resending, Quota: api.Quota{BulkRemaining: c.quota}}
		if got := p.batchesFor(health); got != c.batches {
			t.Errorf("%s: %d batches, want %d", c.name, got, c.batches)
		}
	}
}
