package web

import (
	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// maxTargets is how many endpoints "resend to" offers as a list. With more, it takes a name.
const maxTargets = 50

// messageDetail is the page of one message.
type messageDetail struct {
	messageRow
	AttemptLog []api.Attempt
	// Held is true while it waits for its endpoint to be enabled.
	Held bool

	// The rest is only for those who may operate.
	Body        *body
	Quota       api.Quota
	Targets     []target
	MoreTargets bool
	// NoTargets says why there are none.
	NoTargets string
}

// target is an endpoint that a message can be resent to, and the single resends that it has left.
type target struct {
	ID, Name string
	Left     int
}

func (h *Handler) messagePage(v *visit) error {
	view := h.store.View(v.Context())
	m, err := view.MessageDetail(v.PathValue("id"))
	if err != nil {
		return err
	}
	page := messageDetail{messageRow: h.messageRow(m.Message), AttemptLog: m.AttemptLog}
	page.Held = m.Status == api.Pending && !page.Enabled && !page.Orphaned
	if v.operates() {
		key := store.ParseMessageID(m.ID)
		_, raw, err := view.EventBody(key.EventID)
		if err != nil {
			return err
		}
		page.Body = newBody(raw)
		if page.Quota, err = view.Quota(key.EndpointID); err != nil {
			return err
		}
		if err := page.offerTargets(view, key.EndpointID); err != nil {
			return err
		}
	}
	return h.render(v, "message", frame{Title: page.Title, Section: "messages", Notice: v.notice(), Moving: page.moving(view.Now), Page: page})
}

// offerTargets lists the endpoints worth offering. Whether a resend is allowed is decided when it is asked for.
func (page *messageDetail) offerTargets(view *store.View, ownID int64) error {
	switch {
	case page.Origin == api.FromTest:
		page.NoTargets = "A test message cannot be sent to another."
		return nil
	case view.Now.Sub(page.ReceivedAt) > api.ResendWindow:
		page.NoTargets = "It is too old to resend to another, but payhook replay can send it."
		return nil
	}
	page.NoTargets = "No enabled endpoint of its source takes this event."
	for _, e := range view.Catalog.EndpointsOf(store.SourceKind.Parse(page.SourceID)) {
		if e.ID == ownID || !e.Active() || !e.Takes(page.EventType) {
			continue
		}
		if page.MoreTargets = len(page.Targets) == maxTargets; page.MoreTargets {
			break
		}
		quota, err := view.Quota(e.ID)
		if err != nil {
			return err
		}
		page.Targets = append(page.Targets, target{store.EndpointKind.Format(e.ID), e.Settings.Name, quota.SingleRemaining})
	}
	return nil
}
