// Package ingest takes the platforms' webhooks: it verifies the raw bytes,
// commits them to disk, and only then answers 2xx.
package ingest

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// Outcome is what became of a request, in one word that suits a metric's label.
type Outcome string

// The outcomes.
const (
	Accepted    Outcome = "accepted"
	Duplicate   Outcome = "duplicate"
	Refused     Outcome = "refused"
	TooLarge    Outcome = "too_large"
	Incomplete  Outcome = "incomplete"
	NotReady    Outcome = "not_ready"
	Unavailable Outcome = "unavailable"
)

// Outcomes lists every outcome.
var Outcomes = []Outcome{Accepted, Duplicate, Refused, TooLarge, Incomplete, NotReady, Unavailable}

// reply is an answer to the platform. It tells a stranger nothing about the source.
type reply struct {
	outcome Outcome
	status  int
	text    string
}

// Whatever may be ours to put right is a 503, so that the platform tries again.
var (
	accepted    = reply{Accepted, http.StatusOK, ""}
	duplicate   = reply{Duplicate, http.StatusOK, "duplicate\n"}
	refused     = reply{Refused, http.StatusUnauthorized, "the signature or its timestamp was refused; `payhook status` says why\n"}
	tooLarge    = reply{TooLarge, http.StatusRequestEntityTooLarge, "the body is over 256 KiB\n"}
	incomplete  = reply{Incomplete, http.StatusRequestTimeout, "the body did not arrive whole in time\n"}
	notReady    = reply{NotReady, http.StatusServiceUnavailable, "there is no source at this URL, or it has no secret yet\n"}
	unavailable = reply{Unavailable, http.StatusServiceUnavailable, "the event could not be stored; send it again later\n"}
)

// noSecret is the reason under which a source that has no secret yet counts its requests.
const noSecret = "no_secret"

// Handler serves POST /in/{platform}/{name}.
type Handler struct {
	events *events.Service
	log    *slog.Logger
	// Observe, if set before serving, is told of each request. The platform is nil if the URL names none.
	Observe func(*platform.Platform, Outcome)

	// These three keep a flood of bad requests cheap.
	syncs     singleflight.Group
	diagnoses *rate.Limiter
	logged    sync.Map // logKey to *rate.Sometimes
}

type logKey struct {
	sourceID int64
	reason   string
}

// New makes a handler.
func New(service *events.Service, log *slog.Logger) *Handler {
	return &Handler{events: service, log: log, diagnoses: rate.NewLimiter(10, 50)}
}

// Mount adds the handler's routes to mux.
func (h *Handler) Mount(mux *http.ServeMux) {
	mux.Handle("POST /in/{platform}/{name}", h)
	mux.Handle("POST /in/{platform}/{name}/{$}", h)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := notReady
	p, err := platform.ByName(r.PathValue("platform"))
	if err == nil {
		answer = h.receive(w, r, p)
	}
	if h.Observe != nil {
		h.Observe(p, answer.outcome)
	}
	if answer == accepted {
		return // an empty 200, which costs both sides least
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.text)
}

func (h *Handler) receive(w http.ResponseWriter, r *http.Request, p *platform.Platform) reply {
	body, err := readBody(w, r)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if err != nil {
		return incomplete
	}
	ctx, st := r.Context(), h.events.Store
	for {
		source := st.Catalog.SourceNamed(p, r.PathValue("name"))
		if answer, refusal := verify(source, r.Header, body, st.Now()); answer != accepted {
			// Another replica may just have made the source or changed its secret.
			if h.sync(ctx) != nil {
				return unavailable
			}
			if st.Catalog.SourceNamed(p, r.PathValue("name")) != source {
				continue
			}
			if refusal != nil {
				h.note(source, refusal, r.Header, body)
			}
			return answer
		}
		switch repeat, err := h.events.Accept(ctx, source, api.FromWebhook, r.Header, body); {
		case errors.Is(err, events.ErrSourceChanged):
		case err != nil:
			if !errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
				h.log.Error("cannot store an event", "platform", p.Name, "source", source.Name, "error", err)
			}
			return unavailable
		case repeat:
			return duplicate
		default:
			return accepted
		}
	}
}

// verify gives accepted for a good request, and a refusal if the source is to count it.
func verify(source *store.Source, header http.Header, body []byte, now time.Time) (reply, *platform.Refusal) {
	if source == nil || source.Deleted() {
		return notReady, nil
	}
	keys := keyring.Keys(source.Keys.Live(now))
	if len(keys) == 0 {
		return notReady, &platform.Refusal{Reason: noSecret, Detail: "the source has no secret yet: set its secret_wo to what the platform signs with"}
	}
	if refusal := source.Platform.Verify(header, body, keys, source.Layout(), now); refusal != nil {
		return refused, refusal
	}
	return accepted, nil
}

func (h *Handler) sync(ctx context.Context) error {
	_, err, _ := h.syncs.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		return nil, h.events.Store.Sync(ctx)
	})
	return err
}

// note counts a refusal on its source, and logs each reason once a minute.
func (h *Handler) note(source *store.Source, refusal *platform.Refusal, header http.Header, body []byte) {
	p, st := source.Platform, h.events.Store
	unverified := refusal.Reason == platform.BadSignature || refusal.Reason == platform.BadTimestamp
	if p.NeedsLayout && unverified && h.diagnoses.Allow() {
		if layout, ok := p.Diagnose(header, body, keyring.Keys(source.Keys.Live(st.Now()))); ok {
			refusal = platform.LayoutRefusal(layout)
		}
	}
	st.NoteRefusal(source.ID, refusal.Reason, refusal.Detail)
	entry, _ := h.logged.LoadOrStore(logKey{source.ID, refusal.Reason}, &rate.Sometimes{Interval: time.Minute})
	if sometimes, ok := entry.(*rate.Sometimes); ok {
		sometimes.Do(func() {
			h.log.Warn("refused a webhook", "platform", p.Name, "source", source.Name, "reason", refusal.Reason, "detail", refusal.Detail)
		})
	}
}

// trustedLength is the largest Content-Length for which memory is set aside before the bytes come.
const trustedLength = 32 << 10

// readBody reads up to the limit. Past it, the error is an *http.MaxBytesError.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	switch n := r.ContentLength; {
	case n > platform.MaxBodyBytes:
		w.Header().Set("Connection", "close")
		return nil, &http.MaxBytesError{Limit: platform.MaxBodyBytes}
	case n >= 0 && n <= trustedLength:
		body := make([]byte, n)
		_, err := io.ReadFull(r.Body, body)
		return body, err
	default:
		return io.ReadAll(http.MaxBytesReader(w, r.Body, platform.MaxBodyBytes))
	}
}
