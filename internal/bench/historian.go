package main

import (
	"context"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

const (
	historyLength = 18 * day
	seedBatch     = 10_000
)

// historian writes a seed into a store. It takes the place of delivery, as the store's [store.Handoff].
type historian struct {
	seed
	store *store.Store
	// behind is how far the store's clock is set back.
	behind atomic.Int64
	// jobs are the messages of the latest batch.
	jobs []store.Job
}

func (h *historian) shift() time.Duration { return -time.Duration(h.behind.Load()) }

func (h *historian) Reserve(*store.Endpoint) bool { return !h.waiting }
func (h *historian) Start(jobs []store.Job)       { h.jobs = append(h.jobs, jobs...) }
func (h *historian) Unreserve([]store.Job)        {}
func (h *historian) Queued(int64)                 {}

// addBystanders copies the first endpoint, under new names and keys.
func (h *historian) addBystanders(ctx context.Context) error {
	return h.store.Update(ctx, func(tx *store.Tx) (err error) {
		for n := 0; n < h.bystanders && err == nil; n++ {
			e := *tx.Catalog.Endpoints()[0]
			e.Record, e.Settings.Name = tx.NewRecord(), "bystander-"+strconv.Itoa(n)
			if e.Keys, err = (keyring.Ring{}).Rotate(platform.Bank.NewKey(), tx.Now, 0, 0); err == nil {
				err = tx.PutEndpoint(&e)
			}
		}
		return err
	})
}

func (h *historian) addMessages(ctx context.Context) error {
	endpoints := h.store.Catalog.Endpoints()
	for first := 0; first < h.messages; first += seedBatch {
		left := 1 - float64(first)/float64(h.messages)
		h.behind.Store(int64(h.age) + int64(left*float64(historyLength)))
		h.jobs = h.jobs[:0]
		err := h.store.Update(ctx, func(tx *store.Tx) (err error) {
			for n := first; n < min(first+seedBatch, h.messages) && err == nil; n++ {
				err = tx.Admit(admission(h.ids.Event(n, tx.Now), endpoints[n%h.sources]))
			}
			return err
		})
		if err != nil {
			return err
		}
		outcomes := make([]store.Outcome, len(h.jobs))
		for i, job := range h.jobs {
			outcomes[i] = h.outcome(first+i, job)
		}
		if _, err := h.store.Record(ctx, outcomes); err != nil {
			return err
		}
	}
	return nil
}

// outcome is how the one attempt at message n ended.
func (h *historian) outcome(n int, job store.Job) store.Outcome {
	job.Step++
	o := store.Outcome{Job: job, At: h.store.Now(), Duration: 40 * time.Millisecond, Status: api.Delivered, StatusCode: http.StatusOK}
	if n*h.failed%h.messages < h.failed {
		o.Status, o.StatusCode = api.Failed, http.StatusServiceUnavailable
	}
	o.Result = strconv.Itoa(o.StatusCode) + " " + http.StatusText(o.StatusCode)
	return o
}

// admission is an event as ingest would hand it to the store.
func admission(e rig.Event, to *store.Endpoint) *store.Admission {
	routing := store.Routing{State: store.Routed, Endpoints: []*store.Endpoint{to}}
	return &store.Admission{
		SourceID: to.SourceID,
		Identity: platform.Bank.Identify(http.Header{platform.HeaderWebhookID: {e.ID}}, e.Body),
		Origin:   api.FromWebhook,
		Body:     e.Body,
		Route:    func() (store.Routing, error) { return routing, nil },
	}
}
