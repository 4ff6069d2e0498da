package store

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
)

func TestSecretsAreEncryptedAndSurviveARekey(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e, revoked := f.newEndpoint(f.source), platform.Bank.NewKey()
		f.update(func(tx *Tx) error { return tx.RevokeKeys("scope", []platform.Key{revoked}) })
		key := e.Keys.Entries[0].Key
		f.ok(f.view().query(`SELECT settings, secrets FROM resources`, nil, func(scan scanner) error {
			var settings, sealed []byte
			err := scan(&settings, &sealed)
			if row := slices.Concat(settings, sealed); bytes.Contains(row, []byte(key.Text()[6:])) || bytes.Contains(row, key.Bytes()) {
				t.Error("a row holds the secret in the clear")
			}
			return err
		}))

		next := NewKey()
		f.ok(f.Rekey(t.Context(), next))
		err := f.Update(t.Context(), func(tx *Tx) error { return tx.PutToken(&Token{Record: tx.NewRecord()}) })
		equal(t, "a write under the old key", err, ErrWrongKey)
		f.ok(f.Close())
		if _, err := Open(t.Context(), f.options); !errors.Is(err, ErrWrongKey) {
			t.Errorf("opening with the old key gave %v", err)
		}

		f.options.Key = withKey(next)
		f.Store = f.open()
		if got := f.Catalog.Endpoint(e.ID); !reflect.DeepEqual(got, e) {
			t.Errorf("got %+v, want %+v", got, e)
		}
		barred, err := f.view().KeyRevoked("scope", revoked)
		f.ok(err)
		equal(t, "still revoked", barred, true)
	})
}

func TestAFailedChangeLeavesNoTrace(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx, failure := WithCaller(t.Context(), Caller{Actor: "ci", IdempotencyKey: "k"}), errors.New("late failure")
		_, err := Change(ctx, f.Store, func(tx *Tx) (int, error) {
			source := &Source{Record: tx.NewRecord(), Platform: platform.Bank, Name: "second"}
			f.ok(tx.PutSource(source))
			f.ok(tx.AuditSource("source.create", source))
			return 0, failure
		})
		equal(t, "error", err, failure)
		equal(t, "sources", len(f.Catalog.Sources()), 1)
		log, err := f.view().AuditLog(api.AuditQuery{})
		f.ok(err)
		equal(t, "audit entries", len(log.Items), 0)
		equal(t, "idempotency records", f.count("idempotency"), 0)
	})
}

func TestATransactionSeesAnotherReplicasChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, storetest.Postgres(t))
	other := f.open()
	for want := 1; want <= 20; want++ {
		f.newEndpoint(f.source)
		a := f.admission()
		a.Route = func() (Routing, error) { return Routing{Routed, other.Catalog.EndpointsOf(f.source.ID)}, nil }
		f.ok(other.Admit(t.Context(), a))
		equal(t, "endpoints", len(a.Routing.Endpoints), want)
	}
}

func TestANameFollowsItsEndpointThroughARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		older, newer := f.newEndpoint(f.source), f.newEndpoint(f.source)
		f.deleteEndpoint(newer)
		f.update(func(tx *Tx) error {
			renamed := *older
			renamed.Settings.Name = newer.Settings.Name
			return tx.PutEndpoint(&renamed)
		})
		f.ok(f.Close())
		for _, catalog := range []*Catalog{f.Catalog, f.open().Catalog} {
			equal(t, "the name's owner", catalog.EndpointNamed(f.source.ID, " "+newer.Settings.Name).ID, older.ID)
			equal(t, "the old name's owner", catalog.EndpointNamed(f.source.ID, older.Settings.Name), nil)
			equal(t, "live endpoints", len(catalog.EndpointsOf(f.source.ID)), 1)
		}
	})
}
