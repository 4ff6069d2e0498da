package monitor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-payhook/internal/gateway/store"
)

// The topics, and their states. Both are stored. A state that is told is also its notice's kind.
const (
	endpointTopic = "endpoint"
	healthy       = ""
	failing       = "failing"
	disabled      = "disabled"
	autoDisabled  = "auto_disabled"
	// onTrial was disabled for failing, is enabled again, and has had no attempt since.
	onTrial = "on_trial"

	refusalTopic = "refusal " // and the reason
	refusing     = "refusing"

	backfillTopic = "backfill"
)

// The kinds of notice that are not states.
const (
	recovered = "recovered"
	enabled   = "enabled"
)

const (
	// flapWindow is the least time between two notices that an endpoint has
	// recovered. Only good news is held back, so silence never hides a failure.
	flapWindow = time.Hour
	// refusalWindow is how long a source must refuse nothing for its next refusal to be news.
	refusalWindow = time.Hour
	// changeStep is how many changes one transaction saves before it lets traffic through.
	changeStep = 500
)

// comparison sets what is so against what has been told.
type comparison struct {
	*store.View
	told    map[store.AlertKey]store.AlertState
	changes []store.AlertChange
	gone    []int64
}

// noteChanges queues a notice for each change since the last look by any replica.
func (a *Alerter) noteChanges(ctx context.Context) error {
	// What was told is read first: the facts are then at least as new as those behind it.
	told, err := a.store.View(ctx).AlertStates()
	if err != nil {
		return err
	}
	if err := a.store.Sync(ctx); err != nil {
		return err
	}
	c := &comparison{View: a.store.View(ctx), told: told}
	for _, compare := range []func() error{c.endpoints, c.refusals, c.recoveries} {
		if err := compare(); err != nil {
			return err
		}
	}
	for changes := range slices.Chunk(c.changes, changeStep) {
		if err := a.store.Update(ctx, func(tx *store.Tx) error { return tx.ChangeAlerts(changes) }); err != nil {
			return err
		}
	}
	for gone := range slices.Chunk(c.gone, changeStep) {
		if err := a.store.Update(ctx, func(tx *store.Tx) error { return tx.ForgetAlerts(gone) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) tell(key store.AlertKey, next store.AlertState, kind, line string) {
	c.changes = append(c.changes, store.AlertChange{AlertKey: key, AlertState: next, Notice: store.Notice{Kind: kind, Line: line}})
}

func (c *comparison) endpoints() error {
	runs, err := c.FailureRuns()
	if err != nil {
		return err
	}
	for _, e := range c.Catalog.Endpoints() {
		key := store.AlertKey{SubjectID: e.ID, Topic: endpointTopic}
		state := c.told[key]
		if e.Deleted() {
			if state.Version != 0 {
				c.gone = append(c.gone, e.ID)
			}
			continue
		}
		lastError, fails := runs[e.ID]
		kind, news, err := c.nextState(e, &state, fails, lastError)
		if err != nil {
			return err
		}
		if kind == "" {
			continue
		}
		if kind == failing || kind == disabled {
			if holds, err := c.markTrouble(e, &state); err != nil {
				return err
			} else if !holds {
				continue
			}
		}
		c.tell(key, state, kind, fmt.Sprintf("%s endpoint %s %s", c.Catalog.Source(e.SourceID).Platform.Name, quoted(c.Catalog.Path(e)), news))
	}
	return nil
}

// markTrouble notes how many deliveries came before an endpoint's trouble, and
// reports whether that still holds: if not, they may include the one that ended it.
func (c *comparison) markTrouble(e *store.Endpoint, s *store.AlertState) (holds bool, err error) {
	s.ChangedAt = c.Now
	if s.Mark, _, err = c.Successes(e.ID, c.Now); err != nil || s.State != failing {
		return true, err
	}
	since, _, err := c.FailureRun(e.ID)
	return !since.IsZero(), err
}

// nextState moves an endpoint's state on and says what is new. The kind is empty if nothing is.
func (c *comparison) nextState(e *store.Endpoint, s *store.AlertState, fails bool, lastError string) (kind, news string, _ error) {
	was := s.State
	switch {
	case !e.Active() && (was == disabled || was == autoDisabled), e.Active() && fails && was == failing:
		return "", "", nil
	case !e.Active():
		if s.State = disabled; e.AutoDisabled {
			s.State = autoDisabled
		}
		return disabled, "is disabled, and its messages wait: " + quoted(e.DisabledReason), nil
	case fails:
		s.State = failing
		return failing, "is failing: " + quoted(lastError), nil
	case was == healthy:
		return "", "", nil
	case was == disabled:
		s.State = healthy
		return enabled, "is enabled again.", nil
	}
	// A new URL or enabling also ends a run of failures, so recovery takes a delivery.
	if !c.Now.Before(s.QuietUntil) {
		thatHour, after, err := c.Successes(e.ID, s.ChangedAt)
		if err != nil {
			return "", "", err
		}
		if thatHour > s.Mark || after > 0 {
			s.State, s.QuietUntil = healthy, c.Now.Add(flapWindow)
			return recovered, "has recovered.", nil
		}
	}
	if was == autoDisabled {
		s.State = onTrial
		return enabled, "is enabled again.", nil
	}
	return "", "", nil
}

// refusals goes by reason, so that a scanner's unsigned requests do not mask a wrong secret.
func (c *comparison) refusals() error {
	recent, err := c.RefusalsSince(c.Now.Add(-refusalWindow))
	if err != nil {
		return err
	}
	current := map[store.AlertKey]bool{}
	for _, r := range recent {
		key, source := store.AlertKey{SubjectID: r.SourceID, Topic: refusalTopic + r.Reason}, c.Catalog.Source(r.SourceID)
		if state := c.told[key]; source != nil && !current[key] && state.State != refusing {
			state.State = refusing
			c.tell(key, state, refusing, fmt.Sprintf("%s source %s is refusing webhooks' signatures: %s", source.Platform.Name, quoted(source.Name), quoted(r.Detail)))
		}
		current[key] = true
	}
	for key, state := range c.told {
		if strings.HasPrefix(key.Topic, refusalTopic) && state.State == refusing && !current[key] {
			state.State = healthy
			c.tell(key, state, "", "")
		}
	}
	return nil
}

func (c *comparison) recoveries() error {
	recoveries, err := c.Recoveries()
	for _, r := range recoveries {
		key, source := store.AlertKey{SubjectID: r.SourceID, Topic: backfillTopic}, c.Catalog.Source(r.SourceID)
		state := c.told[key]
		if source == nil || r.Total <= state.Mark {
			continue
		}
		what := "a missed payment, invoice"
		if n := r.Total - state.Mark; n > 1 {
			what = fmt.Sprintf("%d missed payments, the latest for invoice", n)
		}
		state.Mark = r.Total
		c.tell(key, state, backfillTopic, fmt.Sprintf("%s source %s: backfill found %s %s. Check the Webhook URL in the project's settings.",
			source.Platform.Name, quoted(source.Name), what, quoted(r.LastInvoice)))
	}
	return err
}
