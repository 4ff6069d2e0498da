// Package gateway wires the store, the rules, delivery and the HTTP handlers into one server.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/backfill"
	"terraform-provider-payhook/internal/gateway/deliver"
	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/ingest"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/monitor"
	"terraform-provider-payhook/internal/gateway/rest"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/web"
)

// Gateway is a running server.
type Gateway struct {
	config     Config
	store      *store.Store
	sender     *egress.Sender
	manage     *manage.Service
	events     *events.Service
	dispatcher *deliver.Dispatcher
	metrics    *monitor.Metrics
	// main serves everything. ingest is the same listener unless the configuration names a second.
	main, ingest *listener

	failed chan error
	// closers undo Start, last first.
	closers   []func()
	closeOnce sync.Once
	closeErr  error
}

// Start opens the store and begins to serve and deliver. ctx bounds only the start.
func Start(ctx context.Context, config Config) (*Gateway, error) {
	if err := config.normalize(); err != nil {
		return nil, err
	}
	g := &Gateway{config: config, failed: make(chan error, 2)}
	if err := g.start(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *Gateway) start(ctx context.Context) (err error) {
	c := g.config
	if g.sender, err = egress.New(c.Egress); err != nil {
		return err
	}
	g.onClose(g.sender.Close)
	if g.store, err = openStore(ctx, c, true); err != nil {
		return err
	}
	g.onClose(func() { g.closeErr = g.store.Close() })
	token, err := adminToken(c)
	if err != nil {
		return err
	}
	if err := g.listen(ctx); err != nil {
		return err
	}
	g.manage = &manage.Service{Store: g.store, Sender: g.sender, PublicURL: cmp.Or(c.PublicURL, g.ingest.url), AdminToken: token}
	g.events = &events.Service{Store: g.store, Pace: c.ResendPace}

	g.metrics = monitor.NewMetrics(g.store, c.Logger)
	services, err := g.services()
	if err != nil {
		return err
	}
	g.dispatcher, err = deliver.Start(ctx, deliver.Config{Store: g.store, Sender: g.sender, Logger: c.Logger, Pace: c.ResendPace, Observe: g.metrics.ObserveAttempt})
	if err != nil {
		return err
	}
	g.onClose(g.dispatcher.Close)
	for _, run := range services {
		g.background(ctx, run)
	}
	g.serve()
	return nil
}

// services lists what runs beside delivery.
func (g *Gateway) services() ([]func(context.Context), error) {
	c := g.config
	poll, err := backfill.New(backfill.Config{
		APIURL: c.BitsbyAPIURL, Roots: g.sender.Roots(), Interval: c.BackfillInterval, Grace: c.BackfillGrace, Pace: c.BackfillPace,
	}, g.events, c.Logger)
	if err != nil {
		return nil, err
	}
	services := []func(context.Context){g.keepHouse, poll.Run}
	if c.AlertURL == "" {
		return services, nil
	}
	alerter, err := monitor.NewAlerter(monitor.AlertConfig{URL: api.Secret(c.AlertURL), Roots: g.sender.Roots()}, g.store, c.Logger)
	return append(services, alerter.Run), err
}

func (g *Gateway) onClose(closer func()) { g.closers = append(g.closers, closer) }

// background runs a service until the gateway closes.
func (g *Gateway) background(ctx context.Context, run func(context.Context)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	g.onClose(func() {
		stop()
		running.Wait()
	})
}

func (g *Gateway) listen(ctx context.Context) (err error) {
	c := g.config
	var cert *certificate
	if c.TLSCert != "" {
		if cert, err = loadCertificate(c.TLSCert, c.TLSKey, c.Logger); err != nil {
			return err
		}
	}
	open := func(address string) (*listener, error) {
		l, err := listen(ctx, address, cert, c.Logger)
		if err == nil {
			g.onClose(func() { _ = l.socket.Close() }) // for a start that fails before serving
		}
		return l, err
	}
	g.main, err = open(c.Listen)
	if g.ingest = g.main; err == nil && c.IngestListen != "" {
		g.ingest, err = open(c.IngestListen)
	}
	return err
}

func (g *Gateway) serve() {
	webhooks := ingest.New(g.events, g.config.Logger)
	webhooks.Observe = g.metrics.ObserveRequest
	for _, l := range slices.Compact([]*listener{g.main, g.ingest}) {
		mux := http.NewServeMux()
		webhooks.Mount(mux)
		mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
		mux.HandleFunc("GET /readyz", g.ready)
		if l == g.main {
			mux.Handle("GET /metrics", g.metrics)
			mux.Handle("/v1/", rest.New(g.manage, g.events, g.config.Logger))
			web.New(g.events, g.manage, g.config.Logger).Mount(mux)
		}
		l.server.Handler = mux
		var serving sync.WaitGroup
		serving.Go(func() {
			if err := l.serve(); err != nil {
				g.failed <- err
			}
		})
		g.onClose(func() {
			l.close()
			serving.Wait()
		})
	}
}

func (g *Gateway) ready(w http.ResponseWriter, r *http.Request) {
	if !g.store.Writable() || g.store.Sync(r.Context()) != nil {
		http.Error(w, "the store cannot write", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

// URL is the address that serves everything.
func (g *Gateway) URL() string { return g.main.url }

// IngestURL is the address that the platforms' webhooks are meant for.
func (g *Gateway) IngestURL() string { return g.ingest.url }

// Store is the gateway's store.
func (g *Gateway) Store() *store.Store { return g.store }

// Failed receives an error if the gateway can no longer accept connections.
func (g *Gateway) Failed() <-chan error { return g.failed }

// Settle does at once what the gateway would do in its own time, retention
// included, and returns when nothing is due or in flight.
func (g *Gateway) Settle(ctx context.Context) error {
	if err := g.dispatcher.Settle(ctx); err != nil {
		return err
	}
	return errors.Join(g.store.FlushRefusals(ctx), g.tidy(ctx))
}

// Close finishes the requests and attempts in progress, and stops.
func (g *Gateway) Close() error {
	g.closeOnce.Do(func() {
		for _, closer := range slices.Backward(g.closers) {
			closer()
		}
	})
	return g.closeErr
}
