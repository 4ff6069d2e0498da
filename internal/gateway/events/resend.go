package events

import (
	"context"
	"errors"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// Resend queues one attempt at a message, for its own endpoint or another.
func (s *Service) Resend(ctx context.Context, messageID string, req api.SingleResend) (api.Message, error) {
	return store.Change(ctx, s.Store, func(tx *store.Tx) (api.Message, error) {
		m, err := tx.Message(messageID)
		if err != nil {
			return api.Message{}, err
		}
		target, err := resendTarget(&tx.View, m, req.EndpointID)
		if err != nil {
			return api.Message{}, err
		}
		key := store.MessageKey{EventID: m.Key.EventID, EndpointID: target.ID}
		if err := checkNotSent(&tx.View, key, req.Force); err != nil {
			return api.Message{}, err
		}
		quota, err := tx.Quota(target.ID)
		if err != nil {
			return api.Message{}, err
		}
		if quota.SingleRemaining == 0 {
			return api.Message{}, quotaSpent(tx.Catalog.Path(target), api.SingleResendsPerHour, "single resends", quota.SingleRetryAt)
		}
		if _, _, err := tx.QueueResend(store.SingleResend, target.ID, []int64{key.EventID}); err != nil {
			return api.Message{}, err
		}
		return audited(tx, "message.resend", key)
	})
}

// resendTarget returns the endpoint that a resend of m goes to, if the rules allow it.
func resendTarget(v *store.View, m store.Message, endpointID string) (*store.Endpoint, error) {
	own := v.Catalog.Endpoint(m.Key.EndpointID)
	if endpointID == "" {
		if own.Deleted() {
			return nil, notResendable("the endpoint of %s was deleted: name another endpoint to resend it to", m.ID)
		}
		endpointID = m.EndpointID
	}
	target, err := activeEndpoint(v.Catalog, endpointID)
	switch {
	case err != nil || target.ID == own.ID:
		return target, err
	case m.Origin == api.FromTest:
		return nil, notResendable("a test message cannot be sent to another endpoint: send that one a test of its own")
	case target.SourceID != own.SourceID:
		return nil, notResendable("%s is under another source than %s: a message can only be resent within its source", v.Catalog.Path(target), m.Endpoint)
	case !target.Takes(m.EventType):
		return nil, notResendable("%s does not take events of type %q: add it to its event_types first", v.Catalog.Path(target), m.EventType)
	case v.Now.Sub(m.ReceivedAt) > api.ResendWindow:
		return nil, notResendable("%s is more than 30 days old, too old to resend to another endpoint: replay it instead", m.ID)
	default:
		return target, nil
	}
}

// checkNotSent refuses a resend that would reach the receiver twice.
func checkNotSent(v *store.View, key store.MessageKey, force bool) error {
	m, err := v.Message(key.String())
	switch {
	case errors.Is(err, api.ErrNotFound):
		return nil
	case err != nil:
		return err
	case m.Status == api.Delivered && !force:
		return notResendable("%s has already received %s: force the resend to send it again", m.Endpoint, m.ID)
	case m.Status == api.Pending && (m.Leased || m.Queue != store.Retry):
		return notResendable("%s is already on its way: wait for that attempt", m.ID)
	default:
		return nil
	}
}

// RetryNow makes an endpoint's messages that wait for a retry due at once.
func (s *Service) RetryNow(ctx context.Context, endpointID string) (api.Count, error) {
	e, err := activeEndpoint(s.Store.Catalog, endpointID)
	if err != nil {
		return api.Count{}, err
	}
	// A repeated request must not use up one more step of each schedule.
	first := false
	_, err = store.Change(ctx, s.Store, func(tx *store.Tx) (struct{}, error) {
		first = true
		return struct{}{}, tx.AuditEndpoint("endpoint.retry_now", e)
	})
	if err != nil || !first {
		return api.Count{}, err
	}
	n, err := s.Store.MakeDue(context.WithoutCancel(ctx), e.ID)
	return api.Count{Count: n}, err
}

func activeEndpoint(catalog *store.Catalog, id string) (*store.Endpoint, error) {
	e, err := catalog.LiveEndpoint(id)
	if err == nil && !e.Active() {
		return nil, api.Errorf(api.ErrEndpointDisabled, "%s is disabled (%s): enable it first", catalog.Path(e), e.DisabledReason)
	}
	return e, err
}

func notResendable(format string, args ...any) error {
	return api.Errorf(api.ErrNotResendable, format, args...)
}

func quotaSpent(endpoint string, limit int, of string, retryAt time.Time) error {
	p := api.Errorf(api.ErrQuotaSpent, "%s has had its %d %s for the hour: try again at %s",
		endpoint, limit, of, retryAt.Add(time.Second-time.Millisecond).Format(time.RFC3339))
	p.RetryAt = retryAt
	return p
}

// audited records an action on a message, and returns the message as it now is.
func audited(tx *store.Tx, action string, key store.MessageKey) (api.Message, error) {
	if err := tx.AuditEndpoint(action, tx.Catalog.Endpoint(key.EndpointID), api.Change{Field: "message", To: key.String()}); err != nil {
		return api.Message{}, err
	}
	m, err := tx.Message(key.String())
	return m.Message, err
}
