package manage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

var endpointDefaults = api.EndpointSettings{Enabled: true, MaxInFlight: api.DefaultMaxInFlight, DisableAfter: api.DefaultDisableAfter}

// CreateEndpoint makes an endpoint, with a secret from the start.
func (s *Service) CreateEndpoint(ctx context.Context, req api.NewEndpoint) (api.Endpoint, error) {
	source, err := parentSource(s.Store.Catalog, req)
	if err != nil {
		return api.Endpoint{}, err
	}
	settings, err := changed(source.Platform, endpointDefaults, req.EndpointChange)
	if err != nil {
		return api.Endpoint{}, err
	}
	key, err := keyOrNew(source.Platform, req.Secret)
	if err != nil {
		return api.Endpoint{}, err
	}
	if err := s.preflight(ctx, source.Platform, endpointDefaults, settings); err != nil {
		return api.Endpoint{}, err
	}
	missed, err := missedBy(s.Store.View(ctx), source.ID, settings.Name)
	if err != nil {
		return api.Endpoint{}, err
	}
	return store.Change(ctx, s.Store, func(tx *store.Tx) (shown api.Endpoint, err error) {
		if _, err := parentSource(tx.Catalog, req); err != nil {
			return shown, err
		}
		e := store.Endpoint{Record: tx.NewRecord(), SourceID: source.ID, Settings: endpointDefaults}
		if e.Keys, err = install(tx, outbound(source.ID), keyring.Ring{}, key, api.DefaultOverlap); err != nil {
			return shown, err
		}
		shown, err = saveEndpoint(ctx, tx, "endpoint.create", e, settings)
		shown.Missed = missed
		return shown, err
	})
}

func parentSource(catalog *store.Catalog, req api.NewEndpoint) (*store.Source, error) {
	source, err := catalog.LiveSource(req.SourceID)
	if err != nil {
		return nil, api.Invalid("source_id", "%v", err)
	}
	p, err := parsePlatform(req.Platform)
	if p != nil && p != source.Platform {
		return nil, api.Invalid("source_id", "%s is a %s source, and this is a %s endpoint: name a source of the same platform", source.Name, source.Platform.Name, p.Name)
	}
	return source, err
}

// missedBy counts what a new endpoint's namesake missed or, if it had none, the source's unrouted events.
func missedBy(v *store.View, sourceID int64, name string) (missed *api.Missed, err error) {
	var m api.Missed
	if old := v.Catalog.EndpointNamed(sourceID, name); old != nil && old.Deleted() {
		m.Events, m.Since, err = v.MissedBy(old)
	}
	if err == nil && m.Events == 0 {
		m.Events, m.Since, err = v.UnroutedCount(sourceID)
	}
	if m.Events > 0 {
		missed = &m
	}
	return missed, err
}

// UpdateEndpoint changes an endpoint. Enabling it, or giving it a new URL,
// forgets its run of failures and makes its waiting messages due.
func (s *Service) UpdateEndpoint(ctx context.Context, id string, change api.EndpointChange) (api.Endpoint, error) {
	prepare := func() (*store.Endpoint, api.EndpointSettings, error) {
		e, err := s.Store.Catalog.LiveEndpoint(id)
		if err != nil {
			return nil, api.EndpointSettings{}, err
		}
		settings, err := changed(s.Store.Catalog.Source(e.SourceID).Platform, e.Settings, change)
		return e, settings, err
	}
	e, settings, err := prepare()
	if err == nil {
		err = s.preflight(ctx, s.Store.Catalog.Source(e.SourceID).Platform, e.Settings, settings)
	}
	if err != nil {
		return api.Endpoint{}, err
	}
	var release bool
	shown, err := store.Change(ctx, s.Store, func(tx *store.Tx) (api.Endpoint, error) {
		current, settings, err := prepare()
		if err != nil {
			return api.Endpoint{}, err
		}
		next := *current
		if release = settings.Enabled && !current.Settings.Enabled || settings.URL != current.Settings.URL; release {
			if err := tx.EndFailureRun(current.ID); err != nil {
				return api.Endpoint{}, err
			}
		}
		if next.AutoDisabled && change.Enabled != nil && !*change.Enabled {
			// A person now wants it off, so nothing may switch it on unattended.
			next.Settings.Enabled = true
		}
		return saveEndpoint(ctx, tx, "endpoint.update", next, settings)
	})
	if err != nil || !release {
		return shown, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := s.Store.Demote(ctx, e.ID); err != nil {
		return shown, err
	}
	_, err = s.Store.MakeDue(ctx, e.ID)
	return shown, err
}

func saveEndpoint(ctx context.Context, tx *store.Tx, action string, e store.Endpoint, settings api.EndpointSettings) (api.Endpoint, error) {
	if other := tx.Catalog.EndpointNamed(e.SourceID, settings.Name); other != nil && !other.Deleted() && other.ID != e.ID {
		return api.Endpoint{}, nameTaken("an endpoint", tx.Catalog.Path(other), store.EndpointKind.Format(other.ID))
	}
	changes, err := diff(e.Settings, settings)
	if err != nil || len(changes) == 0 {
		return showEndpoint(tx.Catalog, &e), err
	}
	if settings.Enabled != e.Settings.Enabled {
		e.AutoDisabled, e.DisabledReason = false, ""
		if !settings.Enabled {
			e.DisabledReason = "switched off by " + store.CallerOf(ctx).Actor
		}
	}
	e.Settings = settings
	if err := tx.PutEndpoint(&e); err != nil {
		return api.Endpoint{}, err
	}
	return showEndpoint(tx.Catalog, &e), tx.AuditEndpoint(action, &e, changes...)
}

// changed applies a change to settings and checks the result.
func changed(p *platform.Platform, s api.EndpointSettings, c api.EndpointChange) (api.EndpointSettings, error) {
	set(&s.Name, c.Name)
	set(&s.URL, c.URL)
	set(&s.Description, c.Description)
	set(&s.Enabled, c.Enabled)
	set(&s.ReuseConnections, c.ReuseConnections)
	set(&s.MaxInFlight, c.MaxInFlight)
	set(&s.DisableAfter, c.DisableAfter)
	set(&s.Preflight, c.Preflight)
	set(&s.ForceDestroy, c.ForceDestroy)
	if c.EventTypes.Set {
		s.EventTypes = slices.Clone(c.EventTypes.Value)
		slices.Sort(s.EventTypes)
		s.EventTypes = slices.Compact(s.EventTypes)
	}
	if c.RetrySchedule.Set {
		s.RetrySchedule = c.RetrySchedule.Value
	}
	return s, checkEndpoint(p, s)
}

func checkEndpoint(p *platform.Platform, s api.EndpointSettings) error {
	if err := api.CheckName(s.Name); err != nil {
		return api.Invalid("name", "%v", err)
	}
	if err := checkURL(p, s.URL); err != nil {
		return err
	}
	if err := api.CheckDescription(s.Description); err != nil {
		return api.Invalid("description", "%v", err)
	}
	switch {
	case s.EventTypes != nil && !p.HasEventTypes:
		return api.Invalid("event_types", "%s's events have no types: leave this out", p.Title)
	case s.EventTypes != nil && len(s.EventTypes) == 0:
		return api.Invalid("event_types", "an empty list would take no event: use null to take all, or disable the endpoint")
	case len(s.EventTypes) > api.MaxEventTypes:
		return api.Invalid("event_types", "it lists %d types: the most is %d", len(s.EventTypes), api.MaxEventTypes)
	case len(s.RetrySchedule) > api.MaxRetrySteps:
		return api.Invalid("retry_schedule", "it has %d steps: the most is %d", len(s.RetrySchedule), api.MaxRetrySteps)
	case s.MaxInFlight < 1 || s.MaxInFlight > api.MaxInFlightLimit:
		return api.Invalid("max_in_flight", "%d is out of range: choose from 1 to %d", s.MaxInFlight, api.MaxInFlightLimit)
	}
	for _, t := range s.EventTypes {
		if err := api.CheckEventType(t); err != nil {
			return api.Invalid("event_types", "%v", err)
		}
	}
	return nil
}

func checkURL(p *platform.Platform, url string) error {
	if problems := p.URLProblems(url); len(problems) > 0 {
		return api.Invalid("url", "%s", strings.Join(problems, "; "))
	}
	return nil
}

// DeleteEndpoint deletes an endpoint and cancels its pending messages. Its log stays.
func (s *Service) DeleteEndpoint(ctx context.Context, id string, force bool) error {
	return s.deleting(ctx, func(tx *store.Tx) error {
		e, err := tx.Catalog.LiveEndpoint(id)
		if err != nil {
			return err
		}
		if !force && !e.Settings.ForceDestroy {
			health, err := endpointHealth(&tx.View, []*store.Endpoint{e})
			if err != nil {
				return err
			}
			if health[0].DeleteRefusal != "" {
				return needsForce(health[0].DeleteRefusal)
			}
		}
		return deleteEndpoint(tx, *e)
	})
}

// deleting commits a deletion, and then deals with the messages that it leaves.
func (s *Service) deleting(ctx context.Context, deletion func(*store.Tx) error) error {
	if _, err := store.Change(ctx, s.Store, func(tx *store.Tx) (struct{}, error) { return struct{}{}, deletion(tx) }); err != nil {
		return err
	}
	return s.Store.ClearDeleted(context.WithoutCancel(ctx))
}

func deleteEndpoint(tx *store.Tx, e store.Endpoint) error {
	e.DeletedAt, e.LastVersion, e.Keys = tx.Now, e.Keys.Version(), keyring.Ring{}
	if err := tx.PutEndpoint(&e); err != nil {
		return err
	}
	if err := tx.EndFailureRun(e.ID); err != nil {
		return err
	}
	return tx.AuditEndpoint("endpoint.delete", &e)
}

func needsForce(reason string) error {
	return api.Errorf(api.ErrNeedsForce, "%s: set force_destroy to delete it all the same", reason)
}

// undelivered is the reason not to delete something with n undelivered messages, or empty.
func undelivered(name string, n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s has %s", name, api.Plural(n, "undelivered message"))
}
