package system

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

// serveReplicas starts three gateways at once on an empty database.
func (s *site) serveReplicas(databaseURL string) []*rig.Gateway {
	s.t.Helper()
	s.DatabaseURL, s.Dir = databaseURL, ""
	replicas, errs := make([]*rig.Gateway, 3), make([]error, 3)
	var starting sync.WaitGroup
	for i := range replicas {
		starting.Go(func() {
			if replicas[i], errs[i] = s.Serve(s.t.Context()); errs[i] == nil {
				s.watch(replicas[i].Process)
			}
		})
	}
	starting.Wait()
	check(s.t, errors.Join(errs...))
	return replicas
}

// shopOnReplicas is a configured site with three gateways on a database of its own.
func shopOnReplicas(t *testing.T, options api.EndpointChange) (*site, []*rig.Gateway) {
	t.Helper()
	s := newSite(t)
	replicas := s.serveReplicas(storetest.Postgres(t))
	s.configure(replicas[0], options)
	return s, replicas
}

// fail makes n failed messages on an endpoint with one attempt, and repairs the receiver.
func (s *site) fail(g *rig.Gateway, n int) (ids []string) {
	s.t.Helper()
	s.answer(http.StatusInternalServerError)
	s.send(g, n)
	s.drain(g)
	s.answer(http.StatusOK)
	for _, m := range s.messages(g) {
		if m.Status == api.Failed {
			ids = append(ids, m.ID)
		}
	}
	if len(ids) != n {
		s.t.Fatalf("%d messages failed, want %d", len(ids), n)
	}
	return ids
}

func TestKillingAReplicaLosesNothing(t *testing.T) {
	t.Parallel()
	s, replicas := shopOnReplicas(t, api.EndpointChange{})

	// More attempts than two replicas have room for, so the one that dies holds leases.
	release := s.hold()
	stop := s.traffic(replicas...)
	await(t, "all three replicas to have attempts in flight", func() bool { return len(s.arrivals()) > 2*api.DefaultMaxInFlight })
	s.awaitAcks(200)
	replicas[0].Kill()
	release()
	s.awaitAcks(300)
	stop()

	if repeats := s.expectNothingLost(replicas[1]); repeats == 0 {
		t.Error("no other replica took over an attempt that was cut off")
	}
}

func TestPostgresCrashLosesNothing(t *testing.T) {
	t.Parallel()
	server := storetest.OwnServer(t)
	s := newSite(t)
	s.dawdle()
	replicas := s.serveReplicas(server.URL)
	s.configure(replicas[0], api.EndpointChange{})
	stop := s.traffic(replicas...)
	s.awaitAcks(300)

	check(t, server.Crash())
	for _, g := range replicas {
		if status := s.offer(g, s.newEvent()); status != http.StatusServiceUnavailable {
			t.Errorf("ingest answered %d without its database, want 503", status)
		}
		if status := statusOf(t, g.URL+"/readyz"); status != http.StatusServiceUnavailable {
			t.Errorf("/readyz answered %d without its database, want 503", status)
		}
	}
	check(t, server.Start(t.Context()))
	awaitReady(t, replicas...)
	s.awaitAcks(300)
	stop()

	for _, g := range replicas {
		s.send(g, 1)
	}
	s.expectNothingLost(replicas[2])
}

func TestReplicasDeliverOnceWithoutFaults(t *testing.T) {
	t.Parallel()
	// With little room, most messages wait in the database, where all three compete for them.
	s, replicas := shopOnReplicas(t, api.EndpointChange{MaxInFlight: new(2)})
	stop := s.traffic(replicas...)
	s.awaitAcks(1000)

	// The platform's own repeats may reach every replica at once.
	for range 20 {
		e := s.newEvent()
		var sending sync.WaitGroup
		for _, g := range replicas {
			sending.Go(func() { s.offer(g, e) })
		}
		sending.Wait()
	}
	stop()

	if len(s.unacked) > 0 {
		t.Errorf("%d events were not acknowledged", len(s.unacked))
	}
	s.expectExactlyOnce(replicas[1])
}

func TestResendPaceHoldsAcrossReplicas(t *testing.T) {
	t.Parallel()
	s, replicas := shopOnReplicas(t, oneAttempt())
	failed := s.fail(replicas[0], 6)

	start := time.Now()
	for i, batch := range slices.Collect(slices.Chunk(failed, 2)) {
		_, err := replicas[i].API.ResendBatch(t.Context(), s.orders.ID, api.BulkResend{MessageIDs: batch})
		check(t, err)
	}
	if repeats := s.expectNothingLost(replicas[0]); repeats != len(failed) {
		t.Fatalf("%d messages were resent, want %d", repeats, len(failed))
	}
	for i, a := range s.arrivals()[len(failed):] {
		// The store keeps whole milliseconds.
		if after, earliest := a.at.Sub(start), time.Duration(i)*(api.ResendPace-time.Millisecond); after < earliest {
			t.Errorf("resend %d arrived after %s, want at least %s", i+1, after, earliest)
		}
	}
}

func TestHourlyLimitsHoldAcrossReplicas(t *testing.T) {
	t.Parallel()
	const singles, batches = api.SingleResendsPerHour + 15, api.BulkResendsPerHour + 7
	s, replicas := shopOnReplicas(t, oneAttempt())
	failed := s.fail(replicas[0], singles+batches)

	var single, bulk atomic.Int64
	var asking sync.WaitGroup
	for i, id := range failed {
		asking.Go(func() {
			var err error
			c, granted := replicas[i%len(replicas)].API, &single
			if i < singles {
				_, err = c.ResendMessage(t.Context(), id, api.SingleResend{})
			} else {
				granted = &bulk
				_, err = c.ResendBatch(t.Context(), s.orders.ID, api.BulkResend{MessageIDs: []string{id}})
			}
			if err == nil {
				granted.Add(1)
			} else if !errors.Is(err, api.ErrQuotaSpent) {
				t.Error(err)
			}
		})
	}
	asking.Wait()
	if single.Load() != api.SingleResendsPerHour || bulk.Load() != api.BulkResendsPerHour {
		t.Errorf("%d single and %d bulk resends were granted, want %d and %d", single.Load(), bulk.Load(), api.SingleResendsPerHour, api.BulkResendsPerHour)
	}
	s.drain(replicas[0])
	if resent, want := len(s.arrivals())-len(failed), api.SingleResendsPerHour+api.BulkResendsPerHour; resent != want {
		t.Errorf("%d resends arrived, want %d", resent, want)
	}
}

func TestChangesTakeEffectOnEveryReplica(t *testing.T) {
	t.Parallel()
	s, replicas := shopOnReplicas(t, api.EndpointChange{})
	for i, changer := range replicas {
		oldSecret, oldPlatformKey := s.secret(changer), s.platformKey
		path, secret, atOnce := fmt.Sprint("moved-", i), platform.Bank.NewKey(), new(api.Duration)
		s.platformKey = platform.Bank.NewKey()

		_, err := changer.API.UpdateEndpoint(t.Context(), s.orders.ID, api.EndpointChange{URL: new(rig.SinkURL(path))})
		check(t, err)
		_, err = changer.API.RotateSecret(t.Context(), s.orders.ID, api.Rotation{Secret: api.Secret(secret.Text()), Overlap: atOnce})
		check(t, err)
		_, err = changer.API.UpdateSource(t.Context(), s.source.ID, api.SourceChange{Secret: api.Secret(s.platformKey.Text()), Overlap: atOnce})
		check(t, err)

		for j, g := range replicas {
			if status, err := s.newEvent().Send(t.Context(), g.BankURL("shop"), oldPlatformKey); status != http.StatusUnauthorized {
				t.Errorf("replica %d answered %d (%v) to the source's revoked secret, want 401", j, status, err)
			}
			a := s.awaitArrival(s.send(g, 1).ID)
			if a.path != "/"+path || !a.signedWith(secret) || a.signedWith(oldSecret) {
				t.Errorf("after a change on replica %d, replica %d delivered to %s; signed with the new secret: %t, with the revoked one: %t",
					i, j, a.path, a.signedWith(secret), a.signedWith(oldSecret))
			}
		}
	}
}

func TestBitsbyRateHoldsAcrossReplicas(t *testing.T) {
	t.Parallel()
	bitsby := bitsbytest.New(t, bitsbytest.Options{})
	s := newSite(t)
	s.Args = append(s.Args, "--bitsby-api-url", bitsby.URL, "--backfill-interval", "1s", "--backfill-grace", "1s")
	replicas := s.serveReplicas(storetest.Postgres(t))

	// Two sources share the key, and so its rate.
	names := []string{"store", "outlet"}
	for i, name := range names {
		source, err := replicas[i].API.CreateSource(t.Context(), api.NewSource{Platform: platform.Bitsby.Name, Name: name, SourceChange: api.SourceChange{
			Secret:    api.Secret(platform.Bitsby.NewKey().Text()),
			Signature: &platform.Layout{Content: "{timestamp}.{body}", Encoding: "hex"},
			ProjectID: new(bitsbytest.Project),
		}})
		check(t, err)
		_, err = replicas[i].AddEndpoint(t.Context(), source.ID, name, api.EndpointChange{})
		check(t, err)
		_, err = replicas[i].API.UpdateSource(t.Context(), source.ID, api.SourceChange{APIKey: new(api.Secret(bitsbytest.Key))})
		check(t, err)
	}
	bitsby.Pay(bitsbytest.Payment{})

	await(t, "the missed payment to reach both endpoints", func() bool { return len(s.arrivals()) >= len(names) })
	polled := len(bitsby.Requests())
	await(t, "further sweeps", func() bool { return len(bitsby.Requests()) >= polled+6 })
	if n := bitsby.TooFrequent(); n > 0 {
		t.Errorf("%d of %d requests broke Bitsby's rate", n, len(bitsby.Requests()))
	}
	if got := s.arrivals(); len(got) != len(names) || got[0].path == got[1].path {
		t.Errorf("%d deliveries arrived, the first two at %s and %s; want one at each endpoint", len(got), got[0].path, got[1].path)
	}
}
