package manage

import (
	"context"
	"strconv"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// A revoked key is barred from all endpoints of its source, or from the source
// itself. The two are apart because an endpoint may start with the platform's
// own secret, and leaving that behind is no reason to bar it from the source.
func inbound(sourceID int64) string  { return "inbound " + store.SourceKind.Format(sourceID) }
func outbound(sourceID int64) string { return "outbound " + store.SourceKind.Format(sourceID) }

func parseKey(p *platform.Platform, secret api.Secret) (platform.Key, error) {
	key, err := p.ParseKey(string(secret))
	if err != nil {
		return key, api.Invalid("secret_wo", "%v", err)
	}
	return key, nil
}

func keyOrNew(p *platform.Platform, secret api.Secret) (platform.Key, error) {
	if secret == "" {
		return p.NewKey(), nil
	}
	return parseKey(p, secret)
}

// install makes key, unless it is zero, the ring's current one. With no overlap it revokes all others.
func install(tx *store.Tx, scope string, ring keyring.Ring, key platform.Key, overlap api.Duration) (keyring.Ring, error) {
	if !key.IsZero() && !ring.IsCurrent(key) {
		revoked, err := tx.KeyRevoked(scope, key)
		if err != nil {
			return ring, err
		}
		if revoked {
			p := api.Errorf(api.ErrSecretRevoked, "secret_wo: this secret was revoked, and cannot be installed again: supply a new one")
			p.Field = "secret_wo"
			return ring, p
		}
		if ring, err = ring.Rotate(key, tx.Now, overlap.Std(), tx.Catalog.LastVersion()); err != nil {
			return ring, api.Invalid("overlap", "%v", err)
		}
	}
	if overlap != 0 {
		return ring, nil
	}
	ring, revoked := ring.Revoke(tx.Now)
	return ring, tx.RevokeKeys(scope, revoked)
}

func versionChange(field string, from, to int64) []api.Change {
	if from == to {
		return nil
	}
	return []api.Change{{Field: field, From: strconv.FormatInt(from, 10), To: strconv.FormatInt(to, 10)}}
}

// ringChanges describes a rotation or revocation for the audit log.
func ringChanges(before, after keyring.Ring) []api.Change {
	changes := versionChange("secret_version", before.Version(), after.Version())
	if len(after.Entries) == 1 && (len(before.Entries) > 1 || len(before.Entries) == 1 && changes != nil) {
		changes = append(changes, api.Change{Field: "earlier_secrets", To: "revoked"})
	}
	return changes
}

// Secret reads an endpoint's current secret.
func (s *Service) Secret(id string) (api.SecretValue, error) {
	e, err := s.Store.Catalog.LiveEndpoint(id)
	if err != nil {
		return api.SecretValue{}, err
	}
	return api.SecretValue{SecretInfo: e.Keys.Info(), Value: api.Secret(e.Keys.Entries[0].Key.Text())}, nil
}

// RotateSecret gives an endpoint a new secret. A supplied one may be just what
// the receiver holds, so installing it makes the waiting messages due.
func (s *Service) RotateSecret(ctx context.Context, id string, req api.Rotation) (api.SecretInfo, error) {
	overlap := api.DefaultOverlap
	set(&overlap, req.Overlap)
	before, _ := s.Store.Catalog.LiveEndpoint(id) // changeRing reports one that is missing
	info, err := s.changeRing(ctx, "secret.rotate", id, overlap, func(p *platform.Platform) (platform.Key, error) { return keyOrNew(p, req.Secret) })
	if err == nil && req.Secret != "" && before != nil && info.Version > before.Keys.Version() {
		_, err = s.Store.MakeDue(context.WithoutCancel(ctx), before.ID)
	}
	return info, err
}

// RevokeSecrets ends every secret of an endpoint but the current one.
func (s *Service) RevokeSecrets(ctx context.Context, id string) (api.SecretInfo, error) {
	return s.changeRing(ctx, "secret.revoke", id, 0, func(*platform.Platform) (platform.Key, error) { return platform.Key{}, nil })
}

func (s *Service) changeRing(ctx context.Context, action, id string, overlap api.Duration, newKey func(*platform.Platform) (platform.Key, error)) (api.SecretInfo, error) {
	return store.Change(ctx, s.Store, func(tx *store.Tx) (info api.SecretInfo, err error) {
		before, err := tx.Catalog.LiveEndpoint(id)
		if err != nil {
			return info, err
		}
		key, err := newKey(tx.Catalog.Source(before.SourceID).Platform)
		if err != nil {
			return info, err
		}
		e := *before
		if e.Keys, err = install(tx, outbound(e.SourceID), e.Keys, key, overlap); err != nil {
			return info, err
		}
		changes := ringChanges(before.Keys, e.Keys)
		if changes == nil {
			return e.Keys.Info(), nil
		}
		if err := tx.PutEndpoint(&e); err != nil {
			return info, err
		}
		return e.Keys.Info(), tx.AuditEndpoint(action, &e, changes...)
	})
}

// RevokeSourceSecrets ends every secret of a source but the current one.
func (s *Service) RevokeSourceSecrets(ctx context.Context, id string) (api.SecretInfo, error) {
	return store.Change(ctx, s.Store, func(tx *store.Tx) (info api.SecretInfo, err error) {
		before, err := tx.Catalog.LiveSource(id)
		if err != nil {
			return info, err
		}
		source := *before
		if source.Keys, err = install(tx, inbound(source.ID), source.Keys, platform.Key{}, 0); err != nil {
			return info, err
		}
		if err := tx.PutSource(&source); err != nil {
			return info, err
		}
		return source.Keys.Info(), tx.AuditSource("secret.revoke", &source, ringChanges(before.Keys, source.Keys)...)
	})
}
