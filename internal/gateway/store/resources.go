package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/platform"
)

// The JSON tags in this file are part of the database's format.

// Record is what sources, endpoints and tokens have in common. A record that
// came from the catalog is shared: change a copy.
type Record struct {
	ID        int64     `json:"-"`
	Revision  int64     `json:"-"`
	CreatedAt time.Time `json:"created_at"`
	DeletedAt time.Time `json:"deleted_at,omitzero"`
}

// Deleted reports whether the record is kept only for the log.
func (r *Record) Deleted() bool { return !r.DeletedAt.IsZero() }

func (r *Record) record() *Record { return r }

// Source is one shop or project on a platform.
type Source struct {
	Record
	PlatformName  string             `json:"platform"`
	Name          string             `json:"name"`
	Settings      api.SourceSettings `json:"settings"`
	APIKeyVersion int64              `json:"api_key_version,omitempty"`

	Platform *platform.Platform `json:"-"`
	Keys     keyring.Ring       `json:"-"`
	APIKey   api.Secret         `json:"-"`
}

// Layout is the source's signature block, or the zero one on a platform that needs none.
func (s *Source) Layout() platform.Layout {
	if s.Settings.Signature == nil {
		return platform.Layout{}
	}
	return *s.Settings.Signature
}

// Endpoint is a receiver's URL under a source.
type Endpoint struct {
	Record
	SourceID       int64                `json:"-"`
	Settings       api.EndpointSettings `json:"settings"`
	DisabledReason string               `json:"disabled_reason,omitempty"`
	AutoDisabled   bool                 `json:"auto_disabled,omitempty"`
	// AcceptedKey is the version of the key that the receiver last accepted, on
	// a platform that signs with one key at a time.
	AcceptedKey int64 `json:"accepted_key,omitempty"`
	// LastVersion is the version that a deleted endpoint's secret had.
	LastVersion int64 `json:"last_version,omitempty"`
	// Cleared is set once a deleted endpoint's messages have been dealt with.
	Cleared bool `json:"cleared,omitempty"`

	Keys keyring.Ring `json:"-"`
}

// Active reports whether attempts may be made.
func (e *Endpoint) Active() bool { return e.Settings.Enabled && !e.Deleted() }

// Takes reports whether the endpoint wants events of a type, in any letter case.
// An event whose type could not be read goes everywhere: when in doubt, deliver.
func (e *Endpoint) Takes(eventType string) bool {
	return e.Settings.EventTypes == nil || SameName(eventType, "") ||
		slices.ContainsFunc(e.Settings.EventTypes, func(t string) bool { return SameName(t, eventType) })
}

// Token is an API token. Only its hash is kept.
type Token struct {
	Record
	Name   string      `json:"name"`
	Scopes []api.Scope `json:"scopes"`
	Hash   string      `json:"hash"`
}

// secrets is the encrypted part of a row.
type secrets struct {
	Keys              []storedKey `json:"keys,omitempty"`
	RotatedAt         time.Time   `json:"rotated_at,omitzero"`
	PreviousExpiresAt time.Time   `json:"previous_expires_at,omitzero"`
	APIKey            api.Secret  `json:"api_key,omitempty"`
}

type storedKey struct {
	Text      api.Secret `json:"text"`
	Version   int64      `json:"version"`
	ExpiresAt time.Time  `json:"expires_at,omitzero"`
}

func secretsOf(ring keyring.Ring, apiKey api.Secret) secrets {
	s := secrets{RotatedAt: ring.RotatedAt, PreviousExpiresAt: ring.PreviousExpiresAt, APIKey: apiKey}
	for _, e := range ring.Entries {
		s.Keys = append(s.Keys, storedKey{api.Secret(e.Key.Text()), e.Version, e.ExpiresAt})
	}
	return s
}

func (s secrets) ring(p *platform.Platform) (keyring.Ring, error) {
	ring := keyring.Ring{RotatedAt: s.RotatedAt, PreviousExpiresAt: s.PreviousExpiresAt}
	for _, k := range s.Keys {
		key, err := p.ParseKey(string(k.Text))
		if err != nil {
			return ring, err
		}
		ring.Entries = append(ring.Entries, keyring.Entry{Key: key, Version: k.Version, ExpiresAt: k.ExpiresAt})
	}
	return ring, nil
}

// NewRecord starts a source, endpoint or token.
func (tx *Tx) NewRecord() Record { return Record{ID: tx.newID(), CreatedAt: tx.Now} }

// PutSource saves a source, which the caller must not change afterwards.
func (tx *Tx) PutSource(s *Source) error {
	s.PlatformName = s.Platform.Name
	return tx.put(SourceKind, s, 0, secretsOf(s.Keys, s.APIKey))
}

// PutEndpoint saves an endpoint, which the caller must not change afterwards.
func (tx *Tx) PutEndpoint(e *Endpoint) error {
	return tx.put(EndpointKind, e, e.SourceID, secretsOf(e.Keys, ""))
}

// PutToken saves a token, which the caller must not change afterwards.
func (tx *Tx) PutToken(t *Token) error { return tx.put(TokenKind, t, 0, secrets{}) }

// resource is a *Source, an *Endpoint or a *Token.
type resource interface{ record() *Record }

func (tx *Tx) put(kind Kind, res resource, sourceID int64, hidden secrets) error {
	if len(tx.saved) == 0 {
		if err := tx.checkKey(); err != nil {
			return err
		}
		tx.committed = append(tx.committed, func() { tx.Catalog.apply(tx.saved) })
	}
	tx.saved = append(tx.saved, res)

	r := res.record()
	r.Revision = tx.Catalog.Revision() + 1
	settings, err := json.Marshal(res)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(hidden) //nolint:gosec // sealed below
	if err != nil {
		return err
	}
	var deleted int64
	if r.Deleted() {
		deleted = 1
	}
	_, err = tx.each(`INSERT INTO resources (id, kind, source_id, deleted, revision, settings, secrets) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET deleted = excluded.deleted, revision = excluded.revision, settings = excluded.settings, secrets = excluded.secrets`,
		[][]any{{r.ID, string(kind), sourceID, deleted, r.Revision, string(settings), tx.store.sealer.seal(r.ID, plain)}})
	return err
}

// catchUp loads into the catalog every row that is newer than it.
func (s *Store) catchUp(v *View) error {
	var loaded []resource
	sources := map[int64]*Source{}
	// Sources come first, since an endpoint's keys are read by its source's platform.
	err := v.query(`SELECT id, kind, source_id, revision, settings, secrets FROM resources`+v.by("resources_by_revision")+`
		WHERE revision > $1 ORDER BY source_id <> 0, id`, []any{s.Catalog.Revision()}, func(scan scanner) error {
		var row resourceRow
		if err := scan(&row.id, &row.kind, &row.sourceID, &row.revision, &row.settings, &row.sealed); err != nil {
			return err
		}
		res, err := s.decode(row, sources)
		if err != nil {
			return fmt.Errorf("read %s: %w", row.kind.Format(row.id), err)
		}
		loaded = append(loaded, res)
		return nil
	})
	if err == nil {
		s.Catalog.apply(loaded)
	}
	return err
}

type resourceRow struct {
	id, sourceID, revision int64
	kind                   Kind
	settings, sealed       []byte
}

// decode reads a row. It adds a source to sources, and looks there first for an endpoint's.
func (s *Store) decode(row resourceRow, sources map[int64]*Source) (resource, error) {
	var hidden secrets
	plain, err := s.sealer.open(row.id, row.sealed)
	if err == nil {
		err = json.Unmarshal(plain, &hidden)
	}
	if err != nil {
		return nil, err
	}
	record := Record{ID: row.id, Revision: row.revision}
	switch row.kind {
	case SourceKind:
		src := &Source{Record: record, APIKey: hidden.APIKey}
		if err := json.Unmarshal(row.settings, src); err != nil {
			return nil, err
		}
		if src.Platform, err = platform.ByName(src.PlatformName); err != nil {
			return nil, err
		}
		sources[src.ID] = src
		src.Keys, err = hidden.ring(src.Platform)
		return src, err
	case EndpointKind:
		src, ok := sources[row.sourceID]
		if !ok {
			src = s.Catalog.Source(row.sourceID)
		}
		e := &Endpoint{Record: record, SourceID: row.sourceID}
		if e.Keys, err = hidden.ring(src.Platform); err != nil {
			return nil, err
		}
		return e, json.Unmarshal(row.settings, e)
	default:
		t := &Token{Record: record}
		return t, json.Unmarshal(row.settings, t)
	}
}

// RevokeKeys bars keys from being installed again within scope.
func (tx *Tx) RevokeKeys(scope string, keys []platform.Key) error {
	rows := make([][]any, len(keys))
	for i, key := range keys {
		rows[i] = []any{tx.keyFingerprint(scope, key)}
	}
	_, err := tx.each(`INSERT INTO revoked_keys (fingerprint) VALUES ($1) ON CONFLICT DO NOTHING`, rows)
	return err
}

// KeyRevoked reports whether key was revoked within scope.
func (v *View) KeyRevoked(scope string, key platform.Key) (bool, error) {
	return v.one(`SELECT 1 FROM revoked_keys WHERE fingerprint = $1`, []any{v.keyFingerprint(scope, key)}, new(int))
}

func (v *View) keyFingerprint(scope string, key platform.Key) []byte {
	return v.store.Digest("revoked key", scope, string(key.Bytes()))
}
