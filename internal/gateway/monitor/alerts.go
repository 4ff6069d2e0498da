package monitor

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-cleanhttp"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

const (
	postTimeout = 10 * time.Second
	// Posts go at once in a burst of up to postBurst, and then one each postInterval, which gathers what came between.
	postBurst    = 8
	postInterval = time.Minute
	// maxNotices is how many one post stands for.
	maxNotices = 10_000
)

// postsKey holds the pace of posts, for all replicas. Its QuietUntil is when the
// next may go, its Mark the Unix millisecond at which the burst is whole again,
// and its ChangedAt the start of the current run of failures, if State is failing.
var postsKey = store.AlertKey{Topic: "posts"}

// AlertConfig says where notices go.
type AlertConfig struct {
	// URL is a secret, since whoever has it can post.
	URL api.Secret
	// Roots is nil for the system's.
	Roots *x509.CertPool
}

// Alerter is one replica's part in posting notices. Each change is queued once,
// with the record that it was told, and stays queued until the URL takes it.
type Alerter struct {
	cfg    AlertConfig
	store  *store.Store
	log    *slog.Logger
	client *http.Client
}

// NewAlerter checks cfg and makes an alerter.
func NewAlerter(cfg AlertConfig, st *store.Store, log *slog.Logger) (*Alerter, error) {
	if u, err := url.Parse(string(cfg.URL)); err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("--alert-url is not an http or https URL: give the whole address of an incoming webhook, such as https://hooks.slack.com/services/…")
	}
	transport := cleanhttp.DefaultTransport()
	transport.TLSClientConfig = &tls.Config{RootCAs: cfg.Roots, MinVersion: tls.VersionTLS12}
	return &Alerter{cfg: cfg, store: st, log: log, client: &http.Client{
		Transport: transport, Timeout: postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Run looks for changes and posts them until ctx ends.
func (a *Alerter) Run(ctx context.Context) {
	for {
		rest, err := a.runOnce(ctx)
		if err = a.store.Classify(err); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrLeaseLost) {
			a.log.Error("cannot look for what to alert about", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(time.Second, rest)):
		}
	}
}

// runOnce returns how long to rest, so that looking takes little of the store's time.
func (a *Alerter) runOnce(ctx context.Context) (rest time.Duration, _ error) {
	if !a.store.Writable() {
		return 0, nil
	}
	start := time.Now()
	err := a.noteChanges(ctx)
	return restAfter(time.Since(start)), errors.Join(err, a.flush(ctx))
}

// flush posts the waiting notices as one message, if it is time and no other replica is at it.
func (a *Alerter) flush(ctx context.Context) error {
	if notices, _, err := a.postable(ctx, 1); len(notices) == 0 {
		return err
	}
	lease, err := a.store.TakeLease(ctx, "alerts", 3*postTimeout)
	if lease == nil {
		return err
	}
	defer lease.Release(ctx)
	notices, pace, err := a.postable(ctx, maxNotices)
	if len(notices) == 0 {
		return err
	}
	// A post that is cut short may have arrived, and would then be told twice.
	ctx = context.WithoutCancel(ctx)
	failure := a.post(ctx, compose(notices, a.store.Now()))
	if failure != nil && pace.State != failing {
		a.log.Warn("the alert URL does not take notices; they are kept, and it is tried again", "error", failure)
	}
	return lease.Update(ctx, func(tx *store.Tx) error {
		if failure != nil {
			return tx.ChangeAlerts([]store.AlertChange{{AlertKey: postsKey, AlertState: afterFailure(pace, tx.Now)}})
		}
		if err := tx.RemoveNotices(notices); err != nil {
			return err
		}
		return tx.ChangeAlerts([]store.AlertChange{{AlertKey: postsKey, AlertState: afterPost(pace, len(notices), tx.Now)}})
	})
}

// postable returns up to n notices if a post may go now.
func (a *Alerter) postable(ctx context.Context, n int) ([]store.Notice, store.AlertState, error) {
	v := a.store.View(ctx)
	pace, err := v.AlertState(postsKey)
	if err != nil || v.Now.Before(pace.QuietUntil) {
		return nil, pace, err
	}
	notices, err := v.Notices(n)
	if err != nil {
		return nil, pace, err
	}
	return notices, pace, nil
}

// afterPost charges the burst for each notice, so that a storm spends it in one post.
func afterPost(pace store.AlertState, notices int, now time.Time) store.AlertState {
	spent := max(time.UnixMilli(pace.Mark).Sub(now), 0) + time.Duration(notices)*postInterval
	whole := now.Add(min(spent, postBurst*postInterval))
	return store.AlertState{Version: pace.Version, Mark: whole.UnixMilli(), QuietUntil: whole.Add(-(postBurst - 1) * postInterval)}
}

// afterFailure waits as long again as the failures have lasted, from a second up to postInterval.
func afterFailure(pace store.AlertState, now time.Time) store.AlertState {
	if pace.State != failing {
		pace.State, pace.ChangedAt = failing, now
	}
	pace.QuietUntil = now.Add(min(max(now.Sub(pace.ChangedAt), time.Second), postInterval))
	return pace
}

// post sends a message. Its error holds no part of the URL.
func (a *Alerter) post(ctx context.Context, message slackMessage) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(a.cfg.URL), bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "Payhook/"+api.Release)
	resp, err := a.client.Do(req)
	if err != nil {
		return withoutAddress(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered HTTP %d", resp.StatusCode)
	}
	return nil
}

// withoutAddress gives only the kind of a transport's error, whose text names the URL or its host.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its name was not resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate was refused")
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return errors.New("it timed out")
	}
	return errors.New("the connection failed")
}
