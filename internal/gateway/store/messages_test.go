package store

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
)

// pages reads a whole list.
func pages(f *fixture, read func(cursor string) (api.Page[api.Message], error)) (all []api.Message) {
	f.t.Helper()
	for cursor := ""; ; {
		page, err := read(cursor)
		f.ok(err)
		if all, cursor = append(all, page.Items...), page.NextCursor; cursor == "" {
			return all
		}
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// Each filter takes its own route through the indexes; all must agree with a plain scan.
func TestEveryFilterAgreesWithAScan(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		random, other := rand.New(rand.NewPCG(1, 2)), f.newSource("other")
		endpoints := []*Endpoint{f.newEndpoint(f.source), f.newEndpoint(f.source), f.newEndpoint(f.source), f.newEndpoint(other)}
		want := 0
		for range 80 {
			to := pick(random, endpoints[:1], endpoints[:3], endpoints[1:3], endpoints[3:])
			a := f.admission(to...)
			a.Type, want = pick(random, "paid", "paid", "refunded", ""), want+len(to)
			f.ok(f.Admit(t.Context(), a))
			f.settle(pick(random, endpoints...), pick(random, api.Delivered, api.Failed, api.Pending))
			f.advance(time.Minute)
		}
		list := func(filter MessageFilter) []api.Message {
			return pages(f, func(cursor string) (api.Page[api.Message], error) {
				filter.Cursor = cursor
				return f.view().Messages(filter)
			})
		}
		all := list(MessageFilter{})
		equal(t, "messages", len(all), want)

		for range 120 {
			sample := pick(random, all...)
			filter := MessageFilter{Endpoint: pick(random, 0, 0, pick(random, endpoints...).ID), Source: pick(random, 0, 0, f.source.ID, other.ID)}
			filter.Limit = pick(random, 2, 7, 100)
			filter.Status, filter.EventType = pick(random, "", sample.Status), pick(random, "", sample.EventType)
			filter.Since, filter.Until = pick(random, time.Time{}, sample.ReceivedAt), pick(random, time.Time{}, pick(random, all...).ReceivedAt)
			filter.Search = pick(random, "", "", "", "", pick(random, sample.ID, sample.EventID, sample.WebhookID, sample.Reference))
			expected := slices.DeleteFunc(slices.Clone(all), func(m api.Message) bool { return !filter.matches(m) })
			if got := list(filter); !slices.Equal(got, expected) {
				t.Fatalf("%+v: got %d messages, want %d", filter, len(got), len(expected))
			}
		}

		failed := slices.DeleteFunc(slices.Clone(all), func(m api.Message) bool { return m.Status != api.Failed })
		slices.Reverse(failed)
		got := pages(f, func(cursor string) (api.Page[api.Message], error) {
			page, err := f.view().Failed(endpoints, api.FailedQuery{Paging: api.Paging{Limit: 3, Cursor: cursor}})
			if cursor == "" {
				equal(t, "total", page.Total, len(failed))
			}
			return page.Page, err
		})
		if len(failed) < 10 || !slices.Equal(got, failed) {
			t.Errorf("the failed report has %d messages, want %d", len(got), len(failed))
		}
	})
}

func (f MessageFilter) matches(m api.Message) bool {
	return (f.Endpoint == 0 || m.EndpointID == EndpointKind.Format(f.Endpoint)) &&
		(f.Source == 0 || m.SourceID == SourceKind.Format(f.Source)) &&
		(f.Status == "" || m.Status == f.Status) && (f.EventType == "" || m.EventType == f.EventType) &&
		!m.ReceivedAt.Before(f.Since) && (f.Until.IsZero() || m.ReceivedAt.Before(f.Until)) &&
		(f.Search == "" || slices.Contains([]string{m.ID, m.EventID, m.WebhookID, m.Reference}, f.Search))
}
