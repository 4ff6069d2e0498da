package manage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// CreateSource makes a source. Under the name of a deleted one it takes over
// that one's id, and with it the stored events and revoked keys.
func (s *Service) CreateSource(ctx context.Context, req api.NewSource) (api.Source, error) {
	p, err := platform.ByName(req.Platform)
	if err != nil {
		return api.Source{}, api.Invalid("platform", "%v", err)
	}
	if err := api.CheckSourceName(req.Name); err != nil {
		return api.Source{}, api.Invalid("name", "%v", err)
	}
	return store.Change(ctx, s.Store, func(tx *store.Tx) (api.Source, error) {
		source := store.Source{Record: tx.NewRecord(), Platform: p, Name: req.Name, Settings: api.SourceSettings{Overlap: api.DefaultOverlap}}
		if old := tx.Catalog.SourceNamed(p, req.Name); old != nil {
			if !old.Deleted() {
				return api.Source{}, nameTaken("a "+p.Name+" source", old.Name, store.SourceKind.Format(old.ID))
			}
			source.ID = old.ID
		}
		return s.saveSource(tx, "source.create", source, req.SourceChange)
	})
}

func nameTaken(what, name, id string) error {
	p := api.Errorf(api.ErrNameTaken, "%s named %q already exists (%s): import it, or choose another name", what, name, id)
	p.Field = "name"
	return p
}

// UpdateSource changes a source's settings, secret or API key.
func (s *Service) UpdateSource(ctx context.Context, id string, change api.SourceChange) (api.Source, error) {
	return store.Change(ctx, s.Store, func(tx *store.Tx) (api.Source, error) {
		source, err := tx.Catalog.LiveSource(id)
		if err != nil {
			return api.Source{}, err
		}
		return s.saveSource(tx, "source.update", *source, change)
	})
}

func (s *Service) saveSource(tx *store.Tx, action string, source store.Source, c api.SourceChange) (api.Source, error) {
	before, settings := source, &source.Settings
	set(&settings.Description, c.Description)
	set(&settings.Overlap, c.Overlap)
	set(&settings.ExpectEventWithin, c.ExpectEventWithin)
	set(&settings.ForceDestroy, c.ForceDestroy)
	set(&settings.ProjectID, c.ProjectID)
	if c.Signature != nil {
		settings.Signature = c.Signature
	}
	if c.BackfillSince.Set {
		settings.BackfillSince = time.Time{}
		set(&settings.BackfillSince, c.BackfillSince.Value)
	}
	if c.APIKey != nil {
		source.APIKey = api.Secret(strings.TrimSpace(string(*c.APIKey)))
	}
	if source.APIKey == "" {
		source.APIKeyVersion = 0
	} else if source.APIKey != before.APIKey {
		source.APIKeyVersion = keyring.NextVersion(before.APIKeyVersion, tx.Now)
	}
	if err := checkSource(&source); err != nil {
		return api.Source{}, err
	}

	var key platform.Key
	var err error
	if c.Secret != "" {
		if key, err = parseKey(source.Platform, c.Secret); err != nil {
			return api.Source{}, err
		}
	}
	if source.Keys, err = install(tx, inbound(source.ID), source.Keys, key, settings.Overlap); err != nil {
		return api.Source{}, err
	}

	changes, err := diff(before.Settings, source.Settings)
	changes = slices.Concat(changes, ringChanges(before.Keys, source.Keys), versionChange("api_key_version", before.APIKeyVersion, source.APIKeyVersion))
	if err != nil || len(changes) == 0 && source.Revision != 0 {
		return s.showSource(&source), err
	}
	if err := tx.PutSource(&source); err != nil {
		return api.Source{}, err
	}
	return s.showSource(&source), tx.AuditSource(action, &source, changes...)
}

func checkSource(source *store.Source) error {
	p, settings := source.Platform, source.Settings
	if err := api.CheckDescription(settings.Description); err != nil {
		return api.Invalid("description", "%v", err)
	}
	switch {
	case !p.NeedsLayout && settings.Signature != nil:
		return api.Invalid("signature", "%s's signature is built in: leave this out", p.Title)
	case p.NeedsLayout && settings.Signature == nil:
		return api.Invalid("signature", "it is required: take the formula from %s's page on verifying the webhook signature", p.Title)
	case !p.HasBackfill && (settings.ProjectID != "" || source.APIKey != "" || !settings.BackfillSince.IsZero()):
		return api.Invalid("project_id", "%s has no API to backfill from: leave out project_id, api_key_wo and backfill_since", p.Title)
	case source.APIKey != "" && strings.TrimSpace(settings.ProjectID) == "":
		return api.Invalid("project_id", "backfill needs it beside the API key, to tell this project's payments from others'")
	case !isWord(strings.TrimSpace(settings.ProjectID)):
		return api.Invalid("project_id", "it is not an id: copy the project's UUID from the dashboard")
	case !isWord(string(source.APIKey)):
		return api.Invalid("api_key_wo", "it is too long, or holds a space or a character outside ASCII: give the key alone")
	case p.NeedsLayout:
		if err := settings.Signature.Check(); err != nil {
			return api.Invalid("signature", "%v", err)
		}
	}
	return nil
}

// isWord reports whether text could be an id or a key: short, visible ASCII.
func isWord(text string) bool {
	return len(text) <= 1024 && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// DeleteSource deletes a source and its endpoints. Their log stays.
func (s *Service) DeleteSource(ctx context.Context, id string, force bool) error {
	return s.deleting(ctx, func(tx *store.Tx) error {
		source, err := tx.Catalog.LiveSource(id)
		if err != nil {
			return err
		}
		if !force && !source.Settings.ForceDestroy {
			health, err := sourceHealth(&tx.View, source)
			if err != nil {
				return err
			}
			if health.DeleteRefusal != "" {
				return needsForce(health.DeleteRefusal)
			}
		}
		for _, e := range tx.Catalog.EndpointsOf(source.ID) {
			if err := deleteEndpoint(tx, *e); err != nil {
				return err
			}
		}
		deleted := *source
		deleted.DeletedAt, deleted.Keys, deleted.APIKey, deleted.APIKeyVersion = tx.Now, keyring.Ring{}, "", 0
		if err := tx.PutSource(&deleted); err != nil {
			return err
		}
		return tx.AuditSource("source.delete", source)
	})
}

func sourceHealth(v *store.View, source *store.Source) (*api.SourceHealth, error) {
	health, err := v.SourceHealth(source)
	switch {
	case err != nil:
	case health.Unrouted > 0:
		health.DeleteRefusal = fmt.Sprintf("%s holds %s that no endpoint has received", source.Name, api.Plural(health.Unrouted, "event"))
	case v.Now.Sub(health.LastEventAt) < api.SourceQuietPeriod:
		health.DeleteRefusal = fmt.Sprintf("%s had an event at %s, within the last 7 days, so the platform may still be sending to it",
			source.Name, health.LastEventAt.Format(time.RFC3339))
	default:
		var n int
		n, err = v.Undelivered(source.ID)
		health.DeleteRefusal = undelivered(source.Name, n)
	}
	return &health, err
}

func (s *Service) showSource(source *store.Source) api.Source {
	return api.Source{
		ID: store.SourceKind.Format(source.ID), Platform: source.Platform.Name, Name: source.Name,
		IngestURL:      s.PublicURL + "/in/" + source.Platform.Name + "/" + source.Name,
		SourceSettings: source.Settings, Secret: source.Keys.Info(), APIKeyVersion: source.APIKeyVersion,
		CreatedAt: source.CreatedAt, Deleted: source.Deleted(),
	}
}

// Source reads one source.
func (s *Service) Source(ctx context.Context, id string, health bool) (api.Source, error) {
	source, err := s.Store.Catalog.LiveSource(id)
	if err != nil {
		return api.Source{}, err
	}
	return s.readSource(ctx, source, health)
}

func (s *Service) readSource(ctx context.Context, source *store.Source, health bool) (shown api.Source, err error) {
	if shown = s.showSource(source); health {
		_ = s.Store.FlushRefusals(ctx) // health must be readable while the store cannot write
		shown.Health, err = sourceHealth(s.Store.View(ctx), source)
	}
	return shown, err
}

// Sources lists sources, oldest first.
func (s *Service) Sources(ctx context.Context, q api.SourceQuery) (page api.Page[api.Source], err error) {
	p, err := parsePlatform(q.Platform)
	if err != nil {
		return page, err
	}
	after, err := store.SourceKind.Cursor(q.Cursor)
	if err != nil {
		return page, err
	}
	var items []api.Source
	for _, source := range s.Store.Catalog.Sources() {
		if source.ID <= after || p != nil && source.Platform != p || q.Name != "" && !store.SameName(q.Name, source.Name) || source.Deleted() && !q.Deleted {
			continue
		}
		if source.Deleted() {
			unrouted, _, err := s.Store.View(ctx).UnroutedCount(source.ID)
			if err != nil {
				return page, err
			}
			if unrouted == 0 {
				continue
			}
		}
		item, err := s.readSource(ctx, source, q.Health)
		if err != nil {
			return page, err
		}
		if items = append(items, item); len(items) > q.Size() {
			break
		}
	}
	return store.Paged(items, q.Size(), func(s api.Source) string { return s.ID }), nil
}
