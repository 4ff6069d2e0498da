package store

import (
	"slices"
	"testing"

	"terraform-provider-payhook/internal/api"
)

func TestSkimStopsCounting(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e := f.newEndpoint(f.source)
		f.admitMany(2, e)
		f.settle(e, api.Failed)
		f.admitMany(9, e)
		first := f.admit()
		for range 5 {
			f.admit()
		}
		v := f.View(Skim(t.Context(), 4))
		health, err := v.EndpointHealth([]*Endpoint{e})
		f.ok(err)
		equal(t, "pending", health[0].Pending, 4)
		equal(t, "failed", health[0].Failed, 2)
		unrouted, oldest, err := v.UnroutedCount(f.source.ID)
		f.ok(err)
		equal(t, "unrouted", unrouted, 4)
		equal(t, "oldest", oldest, timeOf(first.EventID))
	})
}

func TestSkimmedPagesAddUpToTheWholeList(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		a, b := f.newEndpoint(f.source), f.newEndpoint(f.source)
		for i := range 40 {
			admission := f.admission([][]*Endpoint{{a, b}, {a}, {a}, {a}, {a}}[i%5]...)
			admission.Type = []string{"refund", "paid", "paid", "paid", "paid", "paid", "paid"}[i%7]
			f.ok(f.Admit(t.Context(), admission))
			if i == 20 {
				f.settle(a, api.Failed)
			}
		}
		list := func(v *View, filter MessageFilter) (ids []string, pages int) {
			for filter.Limit = 4; ; {
				page, err := v.Messages(filter)
				f.ok(err)
				for _, m := range page.Items {
					ids = append(ids, m.ID)
				}
				if pages, filter.Cursor = pages+1, page.NextCursor; filter.Cursor == "" {
					return ids, pages
				}
			}
		}
		extraPages := 0
		for _, eventType := range []string{"paid", "refund", "unknown"} {
			for _, status := range []api.Status{"", api.Pending, api.Failed, api.Delivered} {
				for _, endpoint := range []int64{0, a.ID, b.ID} {
					filter := MessageFilter{MessageQuery: api.MessageQuery{EventType: eventType, Status: status}, Endpoint: endpoint}
					want, wholePages := list(f.view(), filter)
					got, pages := list(f.View(Skim(t.Context(), 3)), filter)
					if extraPages += pages - wholePages; !slices.Equal(got, want) {
						t.Errorf("%+v: got %v, want %v", filter, got, want)
					}
				}
			}
		}
		if extraPages <= 0 {
			t.Error("no skimmed page was cut short")
		}
	})
}
