// Package backfill polls Bitsby for paid invoices whose webhook never came, and
// delivers them once the real webhook has had its grace.
//
// One replica at a time holds an API key, and makes all its requests in turn.
// Each page is committed with what it found, so any replica can go on from there.
package backfill

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/store"
)

// Defaults of [Config].
const (
	DefaultInterval = 5 * time.Minute
	DefaultGrace    = 15 * time.Minute
	// defaultPace is Bitsby's rate.
	defaultPace = time.Second
)

// Config says how to poll. A zero duration means the default.
type Config struct {
	// APIURL is empty for no polling at all, so that only a caller who asks reaches the real API.
	APIURL string
	// Roots is nil for the system's.
	Roots *x509.CertPool
	// Interval is the time between two short sweeps.
	Interval time.Duration
	// Grace is how long a payment waits for its real webhook, from when it is first seen.
	Grace time.Duration
	// Pace is the time between two requests with one key. Tests shorten it.
	Pace time.Duration
}

// Service is one replica's part in backfill.
type Service struct {
	cfg       Config
	store     *store.Store
	events    *events.Service
	log       *slog.Logger
	apiURL    *url.URL
	transport *http.Transport
	maxPages  int

	// busy holds the API keys that have a worker here.
	busy    sync.Map
	workers sync.WaitGroup
}

// New checks cfg and makes a service.
func New(cfg Config, admission *events.Service, log *slog.Logger) (_ *Service, err error) {
	if cfg.Interval < 0 || cfg.Grace < 0 {
		return nil, fmt.Errorf("--backfill-interval (%s) and --backfill-grace (%s) cannot be negative", cfg.Interval, cfg.Grace)
	}
	cfg.Interval, cfg.Grace, cfg.Pace = cmp.Or(cfg.Interval, DefaultInterval), cmp.Or(cfg.Grace, DefaultGrace), cmp.Or(cfg.Pace, defaultPace)
	s := &Service{cfg: cfg, store: admission.Store, events: admission, log: log, transport: newTransport(cfg.Roots), maxPages: maxPages}
	if cfg.APIURL != "" {
		s.apiURL, err = parseAPIURL(cfg.APIURL)
	}
	return s, err
}

// Run polls until ctx ends.
func (s *Service) Run(ctx context.Context) {
	if s.apiURL == nil {
		return
	}
	defer s.transport.CloseIdleConnections()
	defer s.workers.Wait()
	tick := time.NewTicker(s.cfg.Pace)
	defer tick.Stop()
	for {
		s.report(ctx, s.runOnce(ctx))
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// report logs an error unless it is in the ordinary run of things, or the store has logged it.
func (s *Service) report(ctx context.Context, err error) {
	if err = s.store.Classify(err); err != nil && ctx.Err() == nil &&
		!errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrLeaseLost) && !errors.Is(err, events.ErrSourceChanged) {
		s.log.Error("backfill was interrupted, and will go on", "error", err)
	}
}

// sources lists those that are to be polled.
func (s *Service) sources() (polled []*store.Source) {
	for _, source := range s.store.Catalog.Sources() {
		if source.Backfilled() {
			polled = append(polled, source)
		}
	}
	return polled
}

// runOnce delivers what has had its grace, and starts a worker for each key with something due.
func (s *Service) runOnce(ctx context.Context) error {
	sources := s.sources()
	if len(sources) == 0 || !s.store.Writable() {
		return nil
	}
	v := s.store.View(ctx)
	progress, err := v.Backfills(sources)
	if err != nil {
		return err
	}
	for i, source := range sources {
		if len(dueJobs(source, &progress[i], v.Now)) > 0 {
			s.startWorker(ctx, source.APIKey)
		}
		if progress[i].Terms == source.BackfillTerms() {
			s.report(ctx, s.deliver(ctx, source, gjson.Parse(progress[i].Tariff.Listing)))
		}
	}
	return nil
}

func (s *Service) startWorker(ctx context.Context, key api.Secret) {
	if _, running := s.busy.LoadOrStore(key, true); !running {
		s.workers.Go(func() {
			defer s.busy.Delete(key)
			s.report(ctx, s.work(ctx, key))
		})
	}
}

// deliver admits a source's payments whose grace is over. It needs no lease and
// no API: admission drops a duplicate, be it the real webhook's or a replica's.
func (s *Service) deliver(ctx context.Context, source *store.Source, tariff gjson.Result) error {
	v := s.store.View(ctx)
	overdue, err := v.Overdue(source.ID, v.Now.Add(-s.cfg.Grace))
	if err != nil {
		return err
	}
	for _, sighting := range overdue {
		body := payment{gjson.ParseBytes(sighting.Listing)}.webhook(tariff)
		if _, err := s.events.Accept(ctx, source, api.FromBackfill, nil, body); err != nil {
			return err
		}
		var recovered bool
		err := s.store.Update(ctx, func(tx *store.Tx) (err error) {
			recovered, err = tx.SettleSighting(source.ID, sighting.Identity)
			return err
		})
		if err != nil {
			return err
		}
		if recovered {
			s.log.Warn("backfill recovered a payment whose webhook never came", "source", source.Name, "invoice", sighting.Reference)
		}
	}
	return nil
}
