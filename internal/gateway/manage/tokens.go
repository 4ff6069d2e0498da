package manage

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

const (
	tokenPrefix = "phk_"
	// adminName is the actor of the token that the gateway is started with.
	adminName = "admin"
)

// NewAdminToken makes a token to start a gateway with.
func NewAdminToken() api.Secret { return api.Secret(tokenPrefix + strings.ToLower(rand.Text())) }

// Principal is the holder of a valid token.
type Principal struct {
	Name   string
	Scopes []api.Scope
}

// TokenHash is all that is kept of a token.
func TokenHash(token api.Secret) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(string(token))))
	return hex.EncodeToString(sum[:])
}

// Authenticate finds the holder of the token with a hash. It first syncs the
// catalog, so neither it nor the reads that follow miss another replica's change.
func (s *Service) Authenticate(ctx context.Context, hash string) (Principal, error) {
	if err := s.Store.Sync(ctx); err != nil {
		return Principal{}, err
	}
	if subtle.ConstantTimeCompare([]byte(hash), []byte(TokenHash(s.AdminToken))) == 1 {
		return Principal{adminName, []api.Scope{api.ScopeAdmin}}, nil
	}
	if t := s.Store.Catalog.TokenWithHash(hash); t != nil {
		return Principal{t.Name, t.Scopes}, nil
	}
	return Principal{}, api.Errorf(api.ErrUnauthorized, "the token is missing, wrong or revoked")
}

// Need returns a problem unless the principal may do what takes scope.
func (p Principal) Need(scope api.Scope) error {
	if api.Allows(p.Scopes, scope) {
		return nil
	}
	return api.Errorf(api.ErrForbidden, "this takes a token with the %s scope, and %q has only %s", scope, p.Name, api.Joined(p.Scopes))
}

// CreateToken makes a token. Its value is in the reply and nowhere else.
func (s *Service) CreateToken(ctx context.Context, req api.NewToken) (api.Token, error) {
	if err := api.CheckName(req.Name); err != nil {
		return api.Token{}, api.Invalid("name", "%v", err)
	}
	if store.SameName(req.Name, adminName) || store.SameName(req.Name, api.GatewayActor) {
		return api.Token{}, api.Invalid("name", "%q is reserved in the audit log: name the person or job that will hold the token", req.Name)
	}
	scopes, err := parseScopes(req.Scopes)
	if err != nil {
		return api.Token{}, err
	}
	// Derived from the idempotency key, so that a repeat can give the value again though it is not stored.
	seed := cmp.Or(store.CallerOf(ctx).IdempotencyKey, rand.Text())
	value := func(id string) api.Secret {
		return api.Secret(tokenPrefix + hex.EncodeToString(s.Store.Digest("token", id, seed)[:24]))
	}
	token, err := store.Change(ctx, s.Store, func(tx *store.Tx) (api.Token, error) {
		for _, t := range tx.Catalog.Tokens() {
			if !t.Deleted() && store.SameName(t.Name, req.Name) {
				return api.Token{}, api.Errorf(api.ErrNameTaken, "a token named %q already exists: revoke it, or choose another name", t.Name)
			}
		}
		t := &store.Token{Record: tx.NewRecord(), Name: req.Name, Scopes: scopes}
		shown := showToken(t)
		t.Hash = TokenHash(value(shown.ID))
		if err := tx.PutToken(t); err != nil {
			return shown, err
		}
		return shown, tx.Audit("token.create", shown.ID, t.Name, api.Change{Field: "scopes", To: api.Joined(scopes)})
	})
	if err != nil {
		return api.Token{}, err
	}
	token.Value = value(token.ID)
	return token, nil
}

func parseScopes(given []api.Scope) (scopes []api.Scope, err error) {
	for _, text := range given {
		scope := api.Scope(strings.ToLower(strings.TrimSpace(string(text))))
		if !slices.Contains(api.Scopes, scope) {
			return nil, api.Invalid("scopes", "%.40q is not one of %s", text, api.Joined(api.Scopes))
		}
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	if scopes == nil {
		return nil, api.Invalid("scopes", "give at least one of %s", api.Joined(api.Scopes))
	}
	return scopes, nil
}

func showToken(t *store.Token) api.Token {
	return api.Token{ID: store.TokenKind.Format(t.ID), Name: t.Name, Scopes: t.Scopes, CreatedAt: t.CreatedAt}
}

// Tokens lists the tokens that are not revoked, oldest first.
func (s *Service) Tokens() api.Page[api.Token] {
	page := api.Page[api.Token]{Items: []api.Token{}}
	for _, t := range s.Store.Catalog.Tokens() {
		if !t.Deleted() {
			page.Items = append(page.Items, showToken(t))
		}
	}
	return page
}

// RevokeToken ends a token at once, on every replica.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	_, err := store.Change(ctx, s.Store, func(tx *store.Tx) (none struct{}, err error) {
		tokens := tx.Catalog.Tokens()
		i, found := store.Position(tokens, store.TokenKind.Parse(id))
		if !found || tokens[i].Deleted() {
			return none, store.NotFound("token", id)
		}
		t := *tokens[i]
		t.DeletedAt = tx.Now
		if err := tx.PutToken(&t); err != nil {
			return none, err
		}
		return none, tx.Audit("token.revoke", store.TokenKind.Format(t.ID), t.Name)
	})
	return err
}
