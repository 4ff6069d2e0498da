package gateway_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

func (s *shop) rotate(secret string, overlap time.Duration) (api.SecretInfo, error) {
	return s.Client.RotateSecret(s.t.Context(), s.endpoint.ID, api.Rotation{Secret: api.Secret(secret), Overlap: new(api.Duration(overlap))})
}

// reaches reports whether an event gets, in one attempt, to a receiver that holds only this secret.
func (s *shop) reaches(secret string) bool {
	s.receiver.Hold(s.source.Rules, secret)
	m := s.deliver()
	equal(s.t, "attempts", m.Attempts, 1)
	return m.Status == api.Delivered
}

func TestEachOldSecretGetsItsOwnFullWindow(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, oneAttempt)
		live := func(secrets ...string) (got [3]bool) {
			for i, secret := range secrets {
				got[i] = s.reaches(secret)
			}
			return got
		}
		first := s.Secret(s.endpoint.ID)
		must(s.rotate("", day))
		second := s.Secret(s.endpoint.ID)
		s.Advance(12 * time.Hour)
		info := must(s.rotate("", day))
		third := s.Secret(s.endpoint.ID)
		s.Advance(11 * time.Hour)
		equal(t, "after 23 hours", live(first, second, third), [3]bool{true, true, true})
		s.Advance(2 * time.Hour)
		s.Restart()
		equal(t, "after 25", live(first, second, third), [3]bool{false, true, true})
		s.Advance(12 * time.Hour)
		equal(t, "after 37", live(first, second, third), [3]bool{false, false, true})
		equal(t, "the secret's description", s.current().Secret, info)
	})
}

func TestABankDeliveryCarriesEveryLiveSignature(t *testing.T) {
	s := newShop(t, platform.Bank)
	must(s.rotate("", day))
	s.deliver()
	equal(t, "requests", s.requests(), 1)
	equal(t, "signatures", len(strings.Fields(s.receiver.Requests()[0].Header.Get("webhook-signature"))), 2)
}

func TestBitsbySignsFirstWithTheKeyLastAccepted(t *testing.T) {
	s := newShop(t, platform.Bitsby, oneAttempt)
	cost := func(secret string) int {
		before := s.requests()
		equal(t, "delivered", s.reaches(secret), true)
		return s.requests() - before
	}
	old := s.Secret(s.endpoint.ID)
	cost(old)
	must(s.rotate("", day))
	s.Restart()
	equal(t, "requests while the receiver has the old one", cost(old), 1)
	equal(t, "once it has the new one", cost(s.Secret(s.endpoint.ID)), 2)
	equal(t, "from then on", cost(s.Secret(s.endpoint.ID)), 1)

	s.receiver.Answer(http.StatusServiceUnavailable)
	equal(t, "the result is the answer to the right key", s.deliver().LastStatusCode, http.StatusServiceUnavailable)
}

func TestARevokedSecretEndsAtOnceAndCannotComeBack(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, oneAttempt)
		first, second := s.Secret(s.endpoint.ID), p.NewKey().Text()
		installed := must(s.rotate(second+"\n", day))
		equal(t, "the same secret again", must(s.rotate(second, day)), installed)
		must(s.rotate("", 0))
		third := s.Secret(s.endpoint.ID)
		equal(t, "reach", [3]bool{s.reaches(first), s.reaches(second), s.reaches(third)}, [3]bool{false, false, true})

		rotated := must(s.rotate("", day))
		equal(t, "version after a revocation", must(s.Client.RevokeEndpointSecrets(t.Context(), s.endpoint.ID)).Version, rotated.Version)
		equal(t, "the revoked one reaches", s.reaches(third), false)

		equal(t, "delete", s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, true), nil)
		s.endpoint = s.source.Endpoint("orders", s.receiver.URL)
		equal(t, "a re-created endpoint's version is higher", s.endpoint.Secret.Version > rotated.Version, true)
		for _, secret := range []string{first, second, third} {
			refused(t, errOf(s.rotate(secret, day)), api.ErrSecretRevoked, "supply a new one")
		}
	})
}

func TestASourceAcceptsItsOldSecretForTheOverlap(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p)
		install := func(key platform.Key) error {
			return errOf(s.Client.UpdateSource(t.Context(), s.source.ID, api.SourceChange{Secret: api.Secret(key.Text())}))
		}
		accepts := func(key platform.Key) bool { return s.signedAs(key, gatewaytest.Layout, s.Now()) == http.StatusOK }
		first, second, third := s.source.Key, p.NewKey(), p.NewKey()
		equal(t, "install", install(second), nil)
		s.Advance(23 * time.Hour)
		equal(t, "within the overlap", accepts(first) && accepts(second), true)
		s.Advance(2 * time.Hour)
		equal(t, "after it", accepts(first), false)

		equal(t, "install", install(third), nil)
		must(s.Client.RevokeSourceSecrets(t.Context(), s.source.ID))
		equal(t, "after a revocation", [2]bool{accepts(second), accepts(third)}, [2]bool{false, true})
		refused(t, install(second), api.ErrSecretRevoked, "")
	})
}
