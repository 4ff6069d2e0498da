package web

import (
	"net/url"
	"strconv"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

func (h *Handler) resend(v *visit) error {
	to, err := h.resendTarget(v)
	if err != nil {
		return h.refuse(v, err, h.messagePage)
	}
	m, err := h.events.Resend(v.changing(), v.PathValue("id"), api.SingleResend{EndpointID: to, Force: v.PostForm.Has("force")})
	if err != nil {
		return h.refuse(v, err, h.messagePage)
	}
	v.redirect(link("messages/"+m.ID, url.Values{"did": {"resend"}}))
	return nil
}

// resendTarget is the id of the endpoint that the form gives by id, name or
// source-name/endpoint-name. It is empty for the message's own.
func (h *Handler) resendTarget(v *visit) (string, error) {
	to, catalog := v.field("to"), h.store.Catalog
	own := catalog.Endpoint(store.ParseMessageID(v.PathValue("id")).EndpointID)
	if !v.Form.Has("to") || own == nil || catalog.Endpoint(store.EndpointKind.Parse(to)) != nil {
		return to, nil
	}
	source, name := catalog.Source(own.SourceID), to
	if sourceName, rest, found := strings.Cut(to, "/"); found && store.SameName(sourceName, source.Name) {
		name = rest
	}
	e := catalog.EndpointNamed(source.ID, name)
	if e == nil || e.Deleted() {
		return "", api.Errorf(api.ErrInvalid, "the source %s has no endpoint named %.80q: choose one of its endpoints", source.Name, to)
	}
	return store.EndpointKind.Format(e.ID), nil
}

func (h *Handler) resendFailed(v *visit) error {
	result, err := h.events.BulkResend(v.changing(), v.PathValue("id"), api.BulkResend{})
	if err != nil {
		return h.refuse(v, err, h.endpointPage)
	}
	v.redirect(link(v.pagePath(), url.Values{"did": {"resend-failed"}, "n": {strconv.Itoa(result.Queued)}, "left": {strconv.Itoa(result.Remaining)}}))
	return nil
}

func (h *Handler) retryNow(v *visit) error {
	if _, err := h.events.RetryNow(v.changing(), v.PathValue("id")); err != nil {
		return h.refuse(v, err, h.endpointPage)
	}
	// No count: the browser shows the second of a double submit, which finds nothing left to do.
	v.redirect(link(v.pagePath(), url.Values{"did": {"retry-now"}}))
	return nil
}

// noticeFields carry what a form did to the page that follows it.
var noticeFields = map[string]bool{"did": true, "n": true, "left": true}

// notice says what a form did. Its words are fixed, so a link cannot put any of its own on the page.
func (v *visit) notice() string {
	queued, _ := strconv.Atoi(v.field("n")) // anything else reads as none
	left, _ := strconv.Atoi(v.field("left"))
	switch did := v.field("did"); {
	case did == "resend":
		return "One more attempt was queued."
	case did == "retry-now":
		return "The messages that waited for a retry were made due."
	case did != "resend-failed":
		return ""
	case queued <= 0:
		return "There was nothing to resend, so no quota was used."
	case left > 0:
		return "Queued " + plural(queued, "failed message") + ". Resend again for the remaining " + number(left) + "."
	default:
		return "Queued " + plural(queued, "failed message") + "."
	}
}
